"""The npm package for browsers and Node."""

from functools import partial

from litesmith.audit.contents import Contents
from litesmith.audit.policy import Policy
from litesmith.audit.rules import Faults
from litesmith.core.manifest import Builds
from litesmith.core.settings import Settings
from litesmith.packages.protocol import Format, Package
from litesmith.packages.web import rules, tarball
from litesmith.sources.store import SourceStore


class Web(Format):
    """The `web` format: one tarball, of the WebAssembly build."""

    name = "web"
    settings = tarball.WebSettings
    audit_rules = rules.POLICY.rules
    usual_targets = ("wasm32",)

    def plan(self, settings: Settings, builds: Builds, sources: SourceStore) -> list[Package]:
        return [
            Package(
                tarball.file_name(settings),
                {folder: built},
                partial(tarball.write, settings, folder, built),
            )
            for folder, built in builds.items()
            if built.target in self.usual_targets
        ]

    def audit(self, contents: Contents, policy: Policy) -> Faults:
        return rules.check(contents)
