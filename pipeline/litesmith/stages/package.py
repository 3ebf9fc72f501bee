"""Packs what has been built. A package appears only once it has passed the audit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from litesmith import files, manifest
from litesmith.bundle import c, wheel
from litesmith.config import Settings
from litesmith.errors import BuildError, InputError
from litesmith.manifest import Manifest
from litesmith.stages import auditing, proving, wheels

FOLDER = "packages"

Builds = Mapping[Path, Manifest]


def run(kinds: Sequence[str], settings: Settings) -> Iterator[Path]:
    builds = _shippable(settings)
    folder = next(iter(builds)).absolute().parent / FOLDER
    for kind in dict.fromkeys(kinds):
        with files.scratch_folder(folder / kind) as scratch:
            for path in _PACKERS[kind](scratch, settings, builds):
                if errors := auditing.errors([path], settings):
                    raise BuildError("\n".join([f"{path.name} failed the audit:", *errors]))
                yield path.replace(folder / path.name)


def wheel_project(folder: Path, settings: Settings) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} has other files, which would be deleted.", "Name a new folder.")
    builds = _shippable(settings)
    with files.replacing_folder(folder) as project:
        wheels.write_project(project, settings, builds)


def _shippable(settings: Settings) -> Builds:
    builds = {path: proving.intact(path) for path in manifest.built_folders(Path(settings.out))}
    for folder, built in builds.items():
        if manifest.failures(built.proofs):
            raise BuildError(f"{folder} has failed its proof.", "See `litesmith verify`.")
        if built.version != settings.version:
            raise BuildError(
                f"{folder} was built as version {built.version}, not {settings.version}.",
                "Build it again, or delete it.",
            )
    return builds


def _c_archives(scratch: Path, settings: Settings, builds: Builds) -> Iterator[Path]:
    name = settings.package.c.name
    for folder, built in builds.items():
        path = scratch / c.file_name(name, built)
        c.write(path, name, folder, built)
        yield path


def _wheels(scratch: Path, settings: Settings, builds: Builds) -> Iterator[Path]:
    wheels.write_project(scratch / "project", settings, builds)
    for built in builds.values():
        yield wheel.build(scratch / "project", built.target, scratch)


_PACKERS: dict[str, Callable[[Path, Settings, Builds], Iterator[Path]]] = {
    "c": _c_archives,
    "wheel": _wheels,
}
