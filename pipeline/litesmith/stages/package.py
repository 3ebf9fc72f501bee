"""Packs what has been built. A package appears only once it has passed the audit."""

from collections.abc import Iterator
from pathlib import Path

from litesmith import files, manifest
from litesmith.bundle import c
from litesmith.config import Settings
from litesmith.errors import BuildError
from litesmith.stages import auditing, proving

FOLDER = "packages"


def c_archives(settings: Settings) -> Iterator[Path]:
    out, name = Path(settings.out), settings.package.c.name
    builds = {folder: proving.intact(folder) for folder in manifest.built_folders(out)}
    for folder, built in builds.items():
        if manifest.failures(built.proofs):
            raise BuildError(f"{folder} has failed its proof.", "See `litesmith verify`.")
        if built.version != settings.version:
            raise BuildError(
                f"{folder} was built as version {built.version}, not {settings.version}.",
                "Build it again, or delete it.",
            )
    for folder, built in builds.items():
        path = (out.parent if folder == out else out) / FOLDER / c.file_name(name, built)
        with files.scratch_folder(path) as scratch:
            c.write(scratch / path.name, name, folder, built)
            if errors := auditing.errors([scratch / path.name], settings):
                raise BuildError("\n".join([f"{path.name} failed the audit:", *errors]))
            (scratch / path.name).replace(path)
        yield path
