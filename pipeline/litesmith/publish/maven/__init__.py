"""A Maven repository, from which Gradle installs. It gets the AARs and their POMs."""

import os

from litesmith.core.settings import Section, Settings
from litesmith.publish.protocol import Channel, Client, check_address, missing_variables
from litesmith.publish.release import Release


class MavenSettings(Section, frozen=True):
    """The repository's key of the `[release]` table."""

    TABLE = ("release",)

    maven_repository: str | None = None

    def __post_init__(self) -> None:
        check_address(self.maven_repository)


class Maven(Channel):
    """The channel for a Maven repository that takes plain uploads."""

    title = "the Maven repository"
    settings = MavenSettings

    def takes(self, file_name: str, settings: Settings) -> bool:
        is_set = bool(settings.section(MavenSettings).maven_repository)
        return is_set and file_name.endswith((".aar", ".pom"))

    def connect(self, settings: Settings, release: Release) -> Client:
        # Imported late: every command loads the channels, and requests is slow to load.
        from litesmith.publish.maven.client import MavenClient

        repository = (settings.section(MavenSettings).maven_repository or "").rstrip("/")
        login = (os.environ["MAVEN_USERNAME"].strip(), os.environ["MAVEN_PASSWORD"].strip())
        return MavenClient(repository, login, release)

    def missing_credentials(self, settings: Settings) -> list[str]:
        return missing_variables("MAVEN_USERNAME", "MAVEN_PASSWORD")
