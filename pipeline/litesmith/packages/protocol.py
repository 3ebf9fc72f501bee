"""What a package format must tell the pipeline. docs/architecture.md shows how to add one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Protocol

import msgspec

from litesmith.audit.contents import Contents
from litesmith.audit.policy import Policy, Rule
from litesmith.audit.rules import Faults
from litesmith.core.manifest import Builds
from litesmith.core.settings import Section, Settings
from litesmith.core.targets import Target
from litesmith.sources.store import SourceStore

# Release hosts rewrite other characters in the names of files.
FileName = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9])?\Z")]


class PackageSettings(Section, frozen=True):
    """The base of each format's table under `[package]`."""

    name: FileName = "litesmith-runtime"


@dataclass(frozen=True)
class Package:
    """One file of the packages folder, before it is written."""

    name: str
    builds: Builds
    """The builds that go into it."""
    write: Callable[[Path], None]
    """Writes it to a path. The packages that were planned before it are already beside that."""


class Format(Protocol):
    """What the pipeline asks of a package format. Each inherits this; audit rules are optional."""

    name: str
    """Its name, as `litesmith package` and `release.packages` have it."""
    settings: type[PackageSettings]
    other_settings: tuple[type[Section], ...] = ()
    """Any of its settings that are outside its own table."""
    audit_rules: Mapping[str, Rule] = {}
    usual_targets: tuple[str, ...] = ()
    """What `build --package` builds for it, when nothing names a target."""

    def check_tools(self, chosen: Sequence[Target]) -> None:
        """Raises if this machine lacks a tool that packing builds of these targets needs."""
        return

    def plan(self, settings: Settings, builds: Builds, sources: SourceStore) -> list[Package]:
        """The packages that it makes of these builds: none, if it takes none of them."""

    def audit(self, contents: Contents, policy: Policy) -> Faults:
        """Finds the faults that only this kind of package can have, in anyone's files."""
        return iter(())
