"""An npm registry, from which Unity's Package Manager installs. It gets the Unity package."""

import os
from urllib.parse import urlsplit

from litesmith.core.settings import Section, Settings
from litesmith.publish.protocol import (
    Channel,
    Client,
    check_address,
    has_workflow_identity,
    missing_variables,
)
from litesmith.publish.release import Release

_HOSTS_WITH_TRUSTED_PUBLISHING = ("registry.npmjs.org",)


class NpmSettings(Section, frozen=True):
    """The registry's key of the `[release]` table."""

    TABLE = ("release",)

    npm_registry: str | None = None

    def __post_init__(self) -> None:
        check_address(self.npm_registry)


class Npm(Channel):
    """The channel for an npm registry."""

    title = "the npm registry"
    settings = NpmSettings

    def takes(self, file_name: str, settings: Settings) -> bool:
        return bool(settings.section(NpmSettings).npm_registry) and file_name.endswith(".tgz")

    def connect(self, settings: Settings, release: Release) -> Client:
        # Imported late: every command loads the channels, and requests is slow to load.
        from litesmith.publish.npm.client import NpmClient

        registry = (settings.section(NpmSettings).npm_registry or "").rstrip("/")
        return NpmClient(registry, os.environ.get("NPM_TOKEN", "").strip(), release)

    def missing_credentials(self, settings: Settings) -> list[str]:
        host = urlsplit(settings.section(NpmSettings).npm_registry or "").hostname
        if host in _HOSTS_WITH_TRUSTED_PUBLISHING and has_workflow_identity():
            return []
        return missing_variables("NPM_TOKEN")
