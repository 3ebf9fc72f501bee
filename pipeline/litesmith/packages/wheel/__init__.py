"""Python wheels, one for each build."""

from functools import partial

from litesmith.audit.contents import Contents
from litesmith.audit.policy import Policy
from litesmith.audit.rules import Faults
from litesmith.core.manifest import Builds
from litesmith.core.settings import Settings
from litesmith.packages.protocol import Format, Package
from litesmith.packages.wheel import project, rules
from litesmith.packages.wheel.project import WheelSettings
from litesmith.sources.store import SourceStore


class Wheel(Format):
    """The `wheel` format."""

    name = "wheel"
    settings = WheelSettings
    audit_rules = rules.POLICY.rules

    def plan(self, settings: Settings, builds: Builds, sources: SourceStore) -> list[Package]:
        return [
            Package(
                project.wheel_name(settings, folder, built),
                {folder: built},
                partial(project.write_wheel, settings, folder, built),
            )
            for folder, built in project.eligible(builds).items()
        ]

    def audit(self, contents: Contents, policy: Policy) -> Faults:
        return rules.check(contents, policy)
