"""A release, as the channels see it."""

import os
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from litesmith.core.manifest import Evidence
from litesmith.system.errors import BuildError

_SECRET_VARIABLES = ("_TOKEN", "_PASSWORD")


class VersionTakenError(BuildError):
    """A channel already has this version, with other bytes."""


@dataclass(frozen=True)
class Asset:
    """One file of a release."""

    path: Path
    sha256: str
    evidence: Evidence | None = None
    """The evidence for the weakest library in it, if it has any."""

    @property
    def name(self) -> str:
        return self.path.name


@dataclass(frozen=True)
class Release:
    """One version to publish, with its notes and its files."""

    version: str
    commit: str
    notes: str
    assets: tuple[Asset, ...]

    @property
    def tag(self) -> str:
        return tag_of(self.version)

    @property
    def prerelease(self) -> bool:
        return Version(self.version).is_prerelease


def tag_of(version: str) -> str:
    return f"v{version}"


def redact_secrets(text: str) -> str:
    """A text without the environment's secrets, which servers and tools sometimes repeat."""
    for name, value in os.environ.items():
        if name.endswith(_SECRET_VARIABLES) and value.strip():
            text = text.replace(value.strip(), "***")
    return text
