"""Packs what has been built. A package appears only once it has passed the audit."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from litesmith import packages
from litesmith.binaries import facts
from litesmith.core import manifest, targets
from litesmith.core.manifest import Builds
from litesmith.core.settings import Settings
from litesmith.packages.protocol import Package
from litesmith.stages import audit, freshness, prove, sources
from litesmith.system import archive, console, files
from litesmith.system.errors import BuildError, InputError

FOLDER = "packages"


def run(formats: Sequence[str], settings: Settings) -> Iterator[Path]:
    """Packs the builds in each format, and yields each file once it is in place."""
    builds = shippable(settings)
    folder = next(iter(builds)).absolute().parent / FOLDER
    by_format = {name: planned(name, settings, builds) for name in formats}
    for name, own in by_format.items():
        if not own:
            raise InputError(
                f"{settings.out} has no build that `package {name}` takes.",
                "Build such a target first.",
            )
    for name, own in by_format.items():
        yield from _write(name, own, folder, settings)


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
        _check_tailored_alike(package)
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
            _warn_if_partly_tailored(package)
            package.write(scratch / package.name)
        if errors := audit_errors([scratch / package.name for package in own], settings):
            raise BuildError("\n".join([f"The {name} package failed the audit:", *errors]))
        for package in only or own:
            _warn_if_changed(folder / package.name, scratch / package.name, settings.version)
        return [(scratch / item.name).replace(folder / item.name) for item in only or own]


def _warn_if_changed(old: Path, new: Path, version: str) -> None:
    if old.is_file() and files.sha256(old) != files.sha256(new):
        console.status(
            f"warning: {old.name} was already packed, with other bytes. If anyone has that one, "
            f"raise the version from {version}: installers take one version to be one file."
        )


def _warn_if_partly_tailored(package: Package) -> None:
    """It is only a warning, since a team may want every op in its editor and few on phones."""
    tailored = [built.target for built in package.builds.values() if built.ops.tailored]
    if 0 < len(tailored) < len(package.builds):
        console.status(
            f"warning: {package.name} has every op for some targets, but is tailored for "
            f"{', '.join(tailored)}. A new model may run on the first and not there."
        )


def _can_hold_code(path: Path) -> bool:
    return archive.is_archive_file(path) or facts.looks_binary(path.read_bytes())


def _check_tailored_alike(package: Package) -> None:
    """Refuses a package in which a model would run on one platform and not on another."""
    tailored = [built for built in package.builds.values() if built.ops.tailored]
    for one, other in pairwise(tailored):
        ops, others = (built.ops.builtin | built.ops.custom for built in (one, other))
        if different := sorted({name for name, _ in ops.items() ^ others.items()}):
            raise BuildError(
                f"{package.name} would hold builds that were tailored to different models: "
                f"{one.target} and {other.target} differ in {', '.join(different)}.",
                "Build every target again with the same models, or delete the older build.",
            )
