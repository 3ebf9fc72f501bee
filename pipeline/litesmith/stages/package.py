"""Packs what has been built. A package appears only once it has passed the audit."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from litesmith import packages
from litesmith.core import manifest, targets
from litesmith.core.manifest import Builds
from litesmith.core.settings import Settings
from litesmith.core.targets import Target
from litesmith.packages import consistency
from litesmith.packages.protocol import Package
from litesmith.platforms import facts
from litesmith.stages import audit, freshness, prove, sources
from litesmith.system import archive, files
from litesmith.system.errors import BuildError, InputError

FOLDER = "packages"


def run(formats: Sequence[str], settings: Settings) -> Iterator[Path]:
    """Packs the builds in each format, and yields each file once it is in place."""
    builds = shippable(settings)
    folder = next(iter(builds)).absolute().parent / FOLDER
    check_tools(formats, [targets.named(built.target) for built in builds.values()])
    by_format = {name: planned(name, settings, builds) for name in formats}
    for name, own in by_format.items():
        if not own:
            raise InputError(
                f"{settings.out} has no build that `package {name}` takes.",
                "Build such a target first.",
            )
    for name, own in by_format.items():
        yield from _write(name, own, folder, settings)


def check_tools(formats: Iterable[str], chosen: Sequence[Target]) -> None:
    """Raises if a tool is missing that these formats need for these targets."""
    for name in formats:
        packages.by_name()[name].check_tools(chosen)


def complete(settings: Settings) -> Iterator[Path]:
    """Packs what a release has and the packages folder lacks, and yields each file."""
    builds, folder = of_release(settings), Path(settings.out, FOLDER).absolute()
    for name in settings.release.packages:
        own = planned(name, settings, builds)
        if absent := [package for package in own if not (folder / package.name).exists()]:
            yield from _write(name, own, folder, settings, only=absent)


def of_release(settings: Settings) -> Builds:
    """The shippable builds that are of the release's targets."""
    wanted = [targets.named(name).name for name in settings.release_targets()]
    wanted = wanted or [targets.host().name]
    return {path: built for path, built in shippable(settings).items() if built.target in wanted}


def planned(format_name: str, settings: Settings, builds: Builds) -> list[Package]:
    """The packages that one format makes of some builds."""
    own = packages.by_name()[format_name].plan(settings, builds, sources.store_for(settings))
    for package in own:
        consistency.check_tailored_alike(package)
    return own


def audit_errors(paths: Sequence[Path], settings: Settings) -> list[str]:
    """Audits the archives and libraries among some files, whatever they are named."""
    return audit.errors(filter(_can_hold_code, paths), settings)


def shippable(settings: Settings) -> Builds:
    """The builds in the output folder. Each must be intact, proved and of this version."""
    builds = {path: prove.intact(path) for path in manifest.built_folders(Path(settings.out))}
    for folder, built in builds.items():
        if manifest.failures(built.proofs):
            raise BuildError(f"{folder} has failed its proof.", "See `litesmith verify`.")
        if built.version != settings.version:
            raise BuildError(
                f"{folder} was built as version {built.version}, not {settings.version}.",
                "Build it again, or delete it.",
            )
    freshness.check(builds, settings, to_ship=True)
    return builds


def _write(
    name: str,
    own: Sequence[Package],
    folder: Path,
    settings: Settings,
    only: Sequence[Package] | None = None,
) -> list[Path]:
    """Writes and audits one format's packages, and moves them, or `only` some, to `folder`."""
    with files.scratch_folder(folder / name) as scratch:
        for package in own:
            consistency.warn_if_partly_tailored(package)
            package.write(scratch / package.name)
        if errors := audit_errors([scratch / package.name for package in own], settings):
            raise BuildError("\n".join([f"The {name} package failed the audit:", *errors]))
        for package in only or own:
            consistency.warn_if_changed(
                folder / package.name, scratch / package.name, settings.version
            )
        return [(scratch / item.name).replace(folder / item.name) for item in only or own]


def _can_hold_code(path: Path) -> bool:
    return archive.is_archive_file(path) or facts.looks_binary(path.read_bytes())
