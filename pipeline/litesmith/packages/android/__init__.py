"""AARs for Android, each with its POM."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from litesmith.audit.contents import Contents
from litesmith.audit.policy import Policy
from litesmith.audit.rules import Faults
from litesmith.core.manifest import Builds
from litesmith.core.settings import Settings
from litesmith.core.targets import Target
from litesmith.delegates.protocol import JavaLibrary
from litesmith.packages.android import aar, rules
from litesmith.packages.protocol import Format, Package
from litesmith.sources.store import SourceStore
from litesmith.system import files


class Android(Format):
    """The `android` format."""

    name = "android"
    settings = aar.AndroidSettings
    audit_rules = rules.POLICY.rules
    usual_targets = aar.TARGETS

    def check_tools(self, chosen: Sequence[Target]) -> None:
        aar.check_jdk(chosen)

    def plan(self, settings: Settings, builds: Builds, sources: SourceStore) -> list[Package]:
        packages = []
        for library, own in aar.planned(builds).items():
            stem = aar.stem(library, settings)
            packages.append(Package(f"{stem}.aar", own, partial(_write_aar, library, own, sources)))
            packages.append(Package(f"{stem}.pom", own, partial(_write_pom, library, settings)))
        return packages

    def audit(self, contents: Contents, policy: Policy) -> Faults:
        return rules.check(contents, policy)


def _write_aar(library: JavaLibrary, builds: Builds, sources: SourceStore, path: Path) -> None:
    files.write(path, aar.pack(library, builds, sources))


def _write_pom(library: JavaLibrary, settings: Settings, path: Path) -> None:
    files.write(path, aar.pom(library, settings))
