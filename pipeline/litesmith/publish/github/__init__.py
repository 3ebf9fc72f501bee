"""GitHub Releases, which gets every file."""

import os
import re

from litesmith.core.settings import Section, Settings
from litesmith.publish.protocol import Channel, Client, check_address
from litesmith.publish.release import Asset, Release

_MAX_BYTES = 2 * 1024**3 - 1


class GitHubSettings(Section, frozen=True):
    """GitHub's keys of the `[release]` table."""

    TABLE = ("release",)

    github_api_url: str | None = None

    def __post_init__(self) -> None:
        check_address(self.github_api_url)

    def release_host(self) -> str:
        # GitHub Enterprise Server has its API under a path, and the others on a host of its own.
        return re.sub(r"/api/v\d/?$|(?<=//)api\.|/$", "", self.github_api_url or "")

    def api_url(self) -> str:
        return self.github_api_url or os.environ.get("GITHUB_API_URL", "https://api.github.com")


class GitHub(Channel):
    """The channel for GitHub Releases."""

    title = "GitHub"
    settings = GitHubSettings

    def takes(self, file_name: str, settings: Settings) -> bool:
        return True

    def connect(self, settings: Settings, release: Release) -> Client:
        # Imported late: every command loads the channels, and PyGithub is slow to load.
        from litesmith.publish.github.client import GitHubClient

        api = settings.section(GitHubSettings).api_url()
        return GitHubClient(api, settings.release.repository_name(), _token(), release)

    def missing_credentials(self, settings: Settings) -> list[str]:
        missing = []
        if not settings.release.repository_name():
            missing.append("There is nowhere to publish: set release.repository.")
        if not _token():
            missing.append("GITHUB_TOKEN is not set.")
        return missing

    def refusals(self, asset: Asset) -> list[str]:
        if asset.path.stat().st_size > _MAX_BYTES:
            return [f"{asset.name} is over GitHub's limit of 2 GiB."]
        return []


def _token() -> str:
    return (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
