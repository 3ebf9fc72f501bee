"""The Unity package, and the `Plugins` folder of an existing one."""

from collections.abc import Sequence
from functools import partial

from litesmith.audit.contents import Contents
from litesmith.audit.policy import Policy
from litesmith.audit.rules import Faults
from litesmith.core.manifest import Builds
from litesmith.core.settings import Settings
from litesmith.core.targets import Target
from litesmith.packages.android import aar
from litesmith.packages.protocol import Format, Package
from litesmith.packages.unity import plugins, refresh, rules, tarball
from litesmith.packages.unity.policy import POLICY
from litesmith.sources.store import SourceStore


class Unity(Format):
    """The `unity` format: one tarball for all the builds."""

    name = "unity"
    settings = tarball.UnitySettings
    other_settings = (refresh.RefreshSettings,)
    audit_rules = POLICY.rules
    usual_targets = (
        "linux-x86_64",
        "windows-x86_64",
        "macos-universal2",
        *aar.TARGETS,
        "ios-arm64",
    )

    def check_tools(self, chosen: Sequence[Target]) -> None:
        aar.check_jdk(chosen)

    def plan(self, settings: Settings, builds: Builds, sources: SourceStore) -> list[Package]:
        own = plugins.eligible(
            builds, simulators=settings.section(tarball.UnitySettings).ios_simulators
        )
        if not own:
            return []
        write = partial(tarball.write, settings, own, sources)
        return [Package(tarball.file_name(settings), own, write)]

    def audit(self, contents: Contents, policy: Policy) -> Faults:
        return rules.check(contents, policy)
