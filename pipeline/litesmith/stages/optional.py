"""A release's optional delegates, which are built apart so that their failure stops nothing."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from litesmith import delegates
from litesmith.core import manifest
from litesmith.core.manifest import Manifest
from litesmith.core.plan import Build
from litesmith.core.settings import Settings
from litesmith.packages import notices
from litesmith.stages import audit, plan, prove
from litesmith.system import console, files
from litesmith.system.errors import BuildError, InputError, LitesmithError


def builds(settings: Settings) -> list[Build]:
    """A build for each optional delegate on each of the release's targets that can have it."""
    planned = []
    for text in settings.release.optional_delegates:
        alone = msgspec.structs.replace(settings.for_release(), delegates=(text,))
        for build in plan.builds(alone):
            if build.features.delegates and not build.delegate_products:
                raise InputError(
                    f"{text} is built along with the runtime, and so cannot be optional.",
                    "Move it from release.optional-delegates to release.delegates.",
                )
            if build.features.delegates:
                planned.append(build)
    return planned


def absent(settings: Settings, released: Iterable[Manifest]) -> list[str]:
    """Names each optional delegate that one of these builds lacks, with the target."""
    has = {built.target: built.delegates for built in released}
    return [
        f"The {delegates.by_name()[name].title} for {build.target.name}"
        for build in builds(settings)
        for name in build.features.delegate_names()
        if name not in has.get(build.target.name, ())
    ]


def attach(settings: Settings, source: Path) -> Iterator[str]:
    """Adds the delegates in `source/<delegate>/<target>` to the output folder's builds.

    Yields a sentence for each. One that is damaged or fails the audit is left out, with a warning.
    """
    for build in builds(settings):
        (name,) = build.features.delegate_names()
        donor = source / name / build.target.name
        if not (donor.is_dir() and build.folder.is_dir()):
            continue
        what = f"{delegates.by_name()[name].title} for {build.target.name}"
        stored = prove.intact(build.folder)
        try:
            if name not in stored.delegates:
                _add_delegate(build, stored, donor, settings)
        except LitesmithError as error:
            console.status(f"warning: The {what} is left out. {error.cause}")
        else:
            yield f"Attached the {what}."


def _add_delegate(build: Build, stored: Manifest, donor: Path, settings: Settings) -> None:
    """Copies only what Bazel made. The runtime stays the one that was built without it."""
    other = prove.intact(donor)
    if (other.target, other.version) != (stored.target, stored.version):
        raise BuildError(f"{donor} is a build of version {other.version} for {other.target}.")
    suffix = build.target.os.library_suffix
    libraries = [product.file.format(suffix) for product in build.delegate_products]
    added = [f"lib/{name}" for name in libraries]
    added += (f"include/{product.header}" for product in build.delegate_products if product.header)
    if lacking := {*added} - {file.path for file in other.files}:
        raise BuildError(f"{donor} has no {min(lacking)}.")
    with files.replacing_folder(build.folder) as folder:
        shutil.copytree(build.folder, folder, dirs_exist_ok=True)
        for path in added:
            files.put(folder / path, (donor / path).read_bytes())
        files.put(folder / manifest.NOTICES, notices.joined({build.folder: stored, donor: other}))
        paths = sorted({*(file.path for file in stored.files), *added})
        fetched = (source for source in other.sources if source.origin == "bazel")
        joined = msgspec.structs.replace(
            stored,
            files=tuple(manifest.describe(folder, path) for path in paths),
            delegates=tuple(sorted({*stored.delegates, *build.features.delegate_names()})),
            companions=stored.companions | {name: other.companions[name] for name in libraries},
            sources=tuple(dict.fromkeys((*stored.sources, *fetched))),
            toolchain=stored.toolchain | {"bazel": other.toolchain.get("bazel", "")},
            ops=msgspec.structs.replace(stored.ops, custom=other.ops.custom | stored.ops.custom),
        )
        manifest.write(folder, joined)
        if errors := audit.errors([folder], settings):
            raise BuildError(" ".join(errors))
