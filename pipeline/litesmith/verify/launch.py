"""The ways in which this machine can run a slice's programs."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass, field

from litesmith import targets
from litesmith.manifest import Evidence
from litesmith.targets import Slice


@dataclass(frozen=True)
class Launcher:
    evidence: Evidence
    cpu: str
    prefix: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)


def find(target: Slice) -> tuple[list[Launcher], str]:
    """The launchers, and what to install for any that are missing."""
    if target == targets.host():
        return [Launcher("ran", f"native {platform.machine()}")], ""
    return [], f"Run `litesmith verify` on a {target.name} machine."
