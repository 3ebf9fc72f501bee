"""Checks that a package is what its users would take it for."""

from itertools import pairwise
from pathlib import Path

from litesmith.packages.protocol import Package
from litesmith.system import console, files
from litesmith.system.errors import BuildError


def check_tailored_alike(package: Package) -> None:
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


def warn_if_changed(old: Path, new: Path, version: str) -> None:
    """Warns when a package is about to be replaced by another of the same version."""
    if old.is_file() and files.sha256(old) != files.sha256(new):
        console.status(
            f"warning: {old.name} was already packed, with other bytes. If anyone has that one, "
            f"raise the version from {version}: installers take one version to be one file."
        )


def warn_if_partly_tailored(package: Package) -> None:
    """It is only a warning, since a team may want every op in its editor and few on phones."""
    tailored = [built.target for built in package.builds.values() if built.ops.tailored]
    if 0 < len(tailored) < len(package.builds):
        console.status(
            f"warning: {package.name} has every op for some targets, but is tailored for "
            f"{', '.join(tailored)}. A new model may run on the first and not there."
        )
