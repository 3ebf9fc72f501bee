"""XCFrameworks for iOS and macOS, and their Swift package."""

from functools import partial
from pathlib import Path

from litesmith.audit.contents import Contents
from litesmith.audit.policy import Policy
from litesmith.audit.rules import Faults
from litesmith.core.manifest import Builds
from litesmith.core.settings import Settings
from litesmith.packages.apple import frameworks, rules, swift
from litesmith.packages.protocol import Format, Package
from litesmith.sources.store import SourceStore
from litesmith.system import files


class Apple(Format):
    """The `apple` format."""

    name = "apple"
    settings = swift.AppleSettings
    audit_rules = rules.POLICY.rules
    usual_targets = ("macos-universal2", "ios-arm64", "ios-simulator-arm64", "ios-simulator-x86_64")

    def plan(self, settings: Settings, builds: Builds, sources: SourceStore) -> list[Package]:
        planned = frameworks.planned(builds)
        packages = [
            Package(swift.zip_name(name, settings), own, partial(_write_xcframework, name, own))
            for name, own in planned.items()
        ]
        if planned:
            own = planned[frameworks.CORE]
            packages.append(Package("Package.swift", own, partial(_write_swift, settings, own)))
        return packages

    def audit(self, contents: Contents, policy: Policy) -> Faults:
        return rules.check(contents, policy)


def _write_xcframework(name: str, builds: Builds, path: Path) -> None:
    files.write(path, frameworks.xcframework(name, builds))


def _write_swift(settings: Settings, builds: Builds, path: Path) -> None:
    checksums = {
        name: files.sha256(path.with_name(swift.zip_name(name, settings)))
        for name in frameworks.planned(builds)
    }
    files.write(path, swift.package_swift(settings, builds, checksums))
