"""Where GitHub Actions builds and proves a release."""

from collections.abc import Iterable

import msgspec

from litesmith.core import targets
from litesmith.core.plan import Build
from litesmith.core.settings import Settings
from litesmith.core.targets import Ci
from litesmith.system.errors import InputError


def jobs(build: Build, settings: Settings) -> Ci:
    """The machines that build and prove one build, and what must be installed there."""
    ci = build.target.ci
    if build.needs_bazel() and build.target.os.bazel_runner:
        ci = msgspec.structs.replace(ci, builder=build.target.os.bazel_runner, builder_packages="")
    if build.target in map(targets.named, settings.release.no_runner):
        return Ci(ci.builder, ci.builder, ci.builder_packages, ci.builder_packages)
    return ci


def check_provable(planned: Iterable[Build], settings: Settings) -> None:
    """Refuses a release that asks for evidence which no machine can give."""
    for build in planned:
        name = build.target.name
        if build.target.slices[0].needs_signed_app and settings.needs_evidence(name):
            raise InputError(
                f"The release needs models to have run on {name}, which takes a signed app.",
                f'Add "{name}" to release.never-run.',
            )
