"""Finds the runtimes that models are checked against."""

from pathlib import Path, PurePosixPath

from litesmith.core import manifest, opset
from litesmith.core.manifest import Manifest
from litesmith.core.opset import RuntimeOps
from litesmith.models import locate
from litesmith.platforms import facts
from litesmith.system import archive, documents
from litesmith.system.errors import InputError

_NAME_A_BUILD = "Name a build, its manifest or a package."


def runtimes_in(path: Path) -> list[RuntimeOps]:
    """What each runtime can run, in a bare library or in anything that has manifests."""
    if not _is_library(path):
        return [built.ops for built in manifests_in(path)]
    if described := opset.described_in(path.read_bytes()):
        return described
    raise InputError(
        f"{path} does not list its ops, so another tool or an earlier Litesmith has built it.",
        "Name the folder or the package that has its manifest.",
    )


def manifests_in(path: Path) -> list[Manifest]:
    """Reads the manifests of an output folder, a build's folder, a manifest file or a package."""
    if path.is_dir():
        return [manifest.read(folder) for folder in manifest.built_folders(path)]
    if not path.is_file():
        raise InputError(f"{path} does not exist.", _NAME_A_BUILD)
    if _is_library(path):
        raise InputError(f"{path} is a library.", "Name the folder or the package that it is in.")
    with path.open("rb") as stream:
        start = stream.read(512)
    if locate.is_model_or_bundle(start) or path.suffix.lower() in locate.SUFFIXES:
        raise InputError(
            f"{path} is a model, and not a build.",
            "To check a model against a build, run `litesmith inspect MODEL --against BUILD`.",
        )
    if not archive.is_archive(start):
        if b"\0" in start and path.suffix.lower() != ".json":
            raise InputError(f"{path} is not a build.", _NAME_A_BUILD)
        return [manifest.parse(documents.read_json(path), str(path))]
    members = archive.walk(path, lambda name: PurePosixPath(name).name == manifest.NAME)
    if not members:
        raise InputError(f"{path} has no {manifest.NAME}.", "Name a package that Litesmith made.")
    return [
        manifest.parse(documents.parse_json(content, f"{path}/{name}"), f"{path}/{name}")
        for name, content in members.items()
    ]


def _is_library(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(4096)
    return facts.looks_binary(start) or facts.is_static_library(start)
