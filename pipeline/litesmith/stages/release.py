"""Checks a release, and publishes it. It never builds."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from litesmith import packages, publish
from litesmith.core import manifest
from litesmith.core.manifest import Builds, Manifest
from litesmith.core.settings import Settings
from litesmith.publish import changelog, notes, repository, sbom, upload
from litesmith.publish.protocol import Channel
from litesmith.publish.release import Asset, Release, VersionTakenError
from litesmith.publish.retry import with_retries
from litesmith.stages import inspection, optional, package, plan, prove, sources
from litesmith.system import archive, console, files
from litesmith.system.errors import BuildError

_GENERATED_FOLDER = "release"


class _Generated(NamedTuple):
    """The names of the files that a release adds to its packages."""

    sources: str
    symbols: str
    sbom: str
    checksums: str


@dataclass(frozen=True)
class Checked:
    """A release that has passed every check, and has yet to be published."""

    commit: str
    changes: str
    packages: tuple[Asset, ...]
    builds: tuple[Manifest, ...]
    symbols: Mapping[str, Path]
    """Each symbol file, by its name in the release's archive of them."""


def check(settings: Settings, *, credentials: bool = True, before_tag: bool = False) -> Checked:
    """Checks all that can be known before uploading, and reports every file's faults at once.

    With `before_tag`, what only a tagged release needs gives a warning.
    """
    settings.python_version()  # Refuses a version that cannot be published.
    changes = ""
    with _only_warning(before_tag):
        changes = changelog.section(settings.version)
    with _only_warning(before_tag):
        repository.tagged_commit(settings.version)
    builds = package.of_release(settings)
    planned = {
        item.name: item.builds
        for name in settings.release.packages
        for item in package.planned(name, settings, builds)
    }
    names, folder = {*planned, *settings.extra_release_files()}, Path(settings.out, package.FOLDER)
    assets = tuple(
        Asset(
            folder / name,
            files.sha256(folder / name),
            evidence=manifest.weakest(planned[name].values()) if planned.get(name) else None,
        )
        for name in sorted(names)
        if (folder / name).is_file()
    )
    faults: list[str] = []
    unset = list(_credential_faults(settings, [*names, *_generated(settings)]))
    if credentials and before_tag:
        for sentence in unset:
            console.status(f"warning: {sentence}")
    elif credentials:
        faults += unset
    faults += _build_faults(settings, builds)
    if builds and not any(planned.values()):
        formats = ", ".join(settings.release.packages)
        faults.append(f"release.packages has {formats}, which takes none of these builds.")
    faults += _folder_faults(folder, names)
    symbols = {
        built.target + name.removeprefix(manifest.SYMBOLS_FOLDER): at / name
        for at, built in builds.items()
        for name in built.symbols
    }
    faults += (f"{path} is missing." for path in symbols.values() if not path.is_file())
    for asset in assets:
        faults += _asset_faults(settings, asset, planned.get(asset.name))
    faults += package.audit_errors([asset.path for asset in assets], settings)
    if faults:
        raise BuildError("\n".join(["This cannot be released:", *faults]))
    return Checked(repository.head_commit(), changes, assets, tuple(builds.values()), symbols)


def survey(settings: Settings, checked: Checked, *, before_tag: bool = False) -> Iterator[str]:
    """Asks each channel what it can say beforehand, and yields that. Raises for all faults at once.

    With `before_tag`, a version that is taken gives a warning, since it has yet to be raised.
    """
    release, faults = Release(settings.version, checked.commit, "", checked.packages), []
    for channel, own in _by_channel(settings, release):
        if not channel.can_be_asked(settings):
            yield f"Without credentials, {channel.title} was not asked."
            continue
        try:
            yield from with_retries(f"ask {channel.title}", channel.connect(settings, own).survey)
        except BuildError as error:
            if before_tag and isinstance(error, VersionTakenError):
                console.status(f"warning: {error.cause}")
            else:
                faults.append(f"{error.cause} {error.remedy}")
    if faults:
        raise BuildError("\n".join(["This cannot be released:", *faults]))


def generated_names(settings: Settings, checked: Checked) -> list[str]:
    """The names of the files that `prepare` writes."""
    names = _generated(settings)
    if checked.symbols:
        return list(names)
    return [name for name in names if name != names.symbols]


def channels_for(file_name: str, settings: Settings) -> list[Channel]:
    """The channels that a file goes to."""
    return [channel for channel in publish.REGISTRY if channel.takes(file_name, settings)]


def run(settings: Settings, checked: Checked) -> None:
    """Publishes a checked release on each channel that takes any of its files."""
    parts = _by_channel(settings, prepare(settings, checked))
    upload.publish({channel.title: channel.connect(settings, own) for channel, own in parts})


def prepare(settings: Settings, checked: Checked) -> Release:
    """Writes the files that `generated_names` lists, and returns the release."""
    folder = Path(settings.out, _GENERATED_FOLDER)
    bundle, symbols, bill, sums = (folder / name for name in _generated(settings))
    sources.store_for(settings).write_bundle(bundle, plan.all_traits(settings))
    name = settings.section(packages.RELEASE_NAME).name
    files.write(bill, sbom.text(name, settings.version, checked.packages, checked.builds))
    written = [bundle]
    if checked.symbols:  # Bazel's builds have none.
        members = {name: path.read_bytes() for name, path in checked.symbols.items()}
        archive.write_zip(symbols, members)
        written.append(symbols)
    written.append(bill)
    assets = [*checked.packages, *(Asset(path, files.sha256(path)) for path in written)]
    files.write(sums, notes.checksums(assets))
    assets.append(Asset(sums, files.sha256(sums)))
    absent = optional.absent(settings, checked.builds)
    text = notes.text(checked.changes, assets, checked.builds, absent)
    return Release(settings.version, checked.commit, text, tuple(assets))


def _by_channel(settings: Settings, release: Release) -> Iterator[tuple[Channel, Release]]:
    """Each channel that takes any of a release's files, and the release with only those."""
    for channel in publish.REGISTRY:
        assets = tuple(asset for asset in release.assets if channel.takes(asset.name, settings))
        if assets:
            yield channel, replace(release, assets=assets)


@contextmanager
def _only_warning(is_allowed: bool) -> Iterator[None]:
    try:
        yield
    except BuildError as error:
        if not is_allowed:
            raise
        console.status(f"warning: {error.cause} {error.remedy}")


def _generated(settings: Settings) -> _Generated:
    stem = f"{settings.section(packages.RELEASE_NAME).name}-{settings.version}"
    return _Generated(
        f"{stem}-sources.tar.gz", f"{stem}-symbols.zip", f"{stem}.cdx.json", "SHA256SUMS"
    )


def _build_faults(settings: Settings, builds: Builds) -> Iterator[str]:
    by_target = {built.target: built for built in builds.values()}
    required = settings.release.evidence
    for wanted in plan.builds(settings.for_release()):
        name = wanted.target.name
        if name not in by_target:
            yield f"{name} has not been built."
            continue
        built = by_target[name]
        promised = {text.partition(":")[0].strip().lower() for text in settings.release.delegates}
        for delegate in sorted(promised.intersection(wanted.features.delegate_names())):
            if delegate not in built.delegates:
                yield f"{name} lacks the {delegate} delegate: build it with --release."
        if not settings.needs_evidence(name):
            continue
        yield from prove.not_compared(built.proofs)
        if not manifest.is_at_least(built.evidence, required):
            yield f"{name} is {built.evidence}, and release.evidence is {required}."
    if any(built.ops.tailored for built in builds.values()):
        for name in settings.release.packages:
            section = packages.by_name()[name].settings
            has_builds = any(item.builds for item in package.planned(name, settings, builds))
            if has_builds and settings.section(section).name == section().name:
                yield f"A tailored package needs a name of yours: set package.{name}.name."


def _folder_faults(folder: Path, names: set[str]) -> Iterator[str]:
    present = {path.name for path in folder.glob("[!.]*")}
    yield from (f"{name} has not been packed." for name in sorted(names - present))
    yield from (f"{name} is not part of this release." for name in sorted(present - names))


def _asset_faults(settings: Settings, asset: Asset, builds: Builds | None) -> Iterator[str]:
    for channel in channels_for(asset.name, settings):
        yield from channel.refusals(asset)
    if not builds or not archive.is_archive_file(asset.path):
        return
    # The audit holds a package to its own manifests. This holds those to the builds'.
    packed = {inside.target: inside for inside in inspection.manifests_in(asset.path)}
    for built in builds.values():
        inside = packed.get(built.target)
        if not inside or (inside.version, inside.identity()) != (built.version, built.identity()):
            yield f"{asset.name} was not packed from the present {built.target} build."


def _credential_faults(settings: Settings, names: Collection[str]) -> Iterator[str]:
    for channel in publish.REGISTRY:
        if any(channel.takes(name, settings) for name in names):
            yield from channel.missing_credentials(settings)
