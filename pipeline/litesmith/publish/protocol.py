"""What a channel must tell the pipeline. docs/architecture.md shows how to add one."""

import os
from collections.abc import Sequence
from typing import Protocol
from urllib.parse import urlsplit

from litesmith.core.settings import Section, Settings
from litesmith.publish.release import Asset, Release

_LOOPBACK = ("127.0.0.1", "::1", "localhost")


class Client(Protocol):
    """One release on one channel. Any method may be called again after it has failed."""

    def missing(self) -> list[Asset]:
        """Lists what is there, and returns what is not. Raises if a file has other bytes.

        It may clear away what a failed upload has left.
        """

    def survey(self) -> list[str]:
        """Asks what can be known before a release, and changes nothing.

        Returns what a maintainer should know, as sentences. Raises if uploading would fail.
        """
        self.missing()
        return []

    def upload(self) -> None:
        """Uploads whatever is missing."""

    def publish(self) -> None:
        """Makes the release public, where uploading has not already done so."""
        return


class Channel(Protocol):
    """What the pipeline asks of a place that releases go to. Each channel inherits this."""

    title: str
    """Its name in a sentence, after "upload to"."""
    settings: type[Section] | None = None

    def takes(self, file_name: str, settings: Settings) -> bool:
        """Whether a file of the release goes to this channel."""

    def connect(self, settings: Settings, release: Release) -> Client:
        """Makes the client for a release, which has only the files that this channel takes."""

    def can_be_asked(self, settings: Settings) -> bool:
        """Whether it answers questions with the credentials that are set."""
        return not self.missing_credentials(settings)

    def missing_credentials(self, settings: Settings) -> Sequence[str]:
        """What is not set that uploading will need, as sentences."""
        return ()

    def refusals(self, asset: Asset) -> Sequence[str]:
        """Why it would refuse a file, as sentences."""
        return ()


def check_address(address: str | None) -> None:
    """Refuses a setting that would show credentials to the network, or in a log."""
    if not address:
        return
    parts = urlsplit(address)
    private = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)
    if not private or "@" in parts.netloc:
        raise ValueError("An address must be https, or http on this machine, with no password")


def has_workflow_identity() -> bool:
    """Whether this is a job with `id-token: write`, which may do trusted publishing."""
    return bool(os.environ.get("ACTIONS_ID_TOKEN_REQUEST_TOKEN"))


def missing_variables(*variables: str) -> list[str]:
    """A sentence for each of these environment variables that is not set, or is empty."""
    return [f"{name} is not set." for name in variables if not os.environ.get(name, "").strip()]
