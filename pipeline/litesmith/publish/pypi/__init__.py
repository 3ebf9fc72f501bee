"""PyPI or another Python package index, which gets the wheels and `release.also`."""

import os
import re

from litesmith.core.settings import Section, Settings
from litesmith.publish.protocol import (
    Channel,
    Client,
    check_address,
    has_workflow_identity,
    missing_variables,
)
from litesmith.publish.release import Asset, Release

# An empty wheel under a name of Google's is for `pip --find-links` only.
_STAND_IN = re.compile(r"(tflite_runtime|ai_edge_litert)-.*-any\.whl")
_MAX_BYTES = 100 * 1024**2


class PyPiSettings(Section, frozen=True):
    """The index's keys of the `[release]` table."""

    TABLE = ("release",)

    index: bool = False
    index_upload_url: str | None = None
    index_url: str | None = None

    def __post_init__(self) -> None:
        check_address(self.index_upload_url)
        check_address(self.index_url)
        if bool(self.index_upload_url) != bool(self.index_url):
            raise ValueError("index-upload-url and index-url go together")

    def is_pypi(self) -> bool:
        """Whether it is PyPI or TestPyPI. twine does trusted publishing only for those."""
        from twine.utils import DEFAULT_REPOSITORY, TEST_REPOSITORY  # Late, as below.

        address = self.index_upload_url or DEFAULT_REPOSITORY
        return address.startswith((DEFAULT_REPOSITORY, TEST_REPOSITORY))


class PyPi(Channel):
    """The channel for a Python package index."""

    title = "the index"
    settings = PyPiSettings

    def takes(self, file_name: str, settings: Settings) -> bool:
        is_distribution = file_name.endswith(".whl") or file_name in settings.extra_release_files()
        if _STAND_IN.fullmatch(file_name):
            return False
        return settings.section(PyPiSettings).index and is_distribution

    def connect(self, settings: Settings, release: Release) -> Client:
        # Imported late: every command loads the channels, and twine is slow to load.
        from twine.repository import WAREHOUSE_WEB
        from twine.utils import DEFAULT_REPOSITORY

        from litesmith.publish.pypi.client import PyPiClient

        own = settings.section(PyPiSettings)
        return PyPiClient(
            own.index_upload_url or DEFAULT_REPOSITORY,
            (own.index_url or f"{WAREHOUSE_WEB}simple").rstrip("/"),
            settings.python_version(),
            release.assets,
            is_trusted_publisher=own.is_pypi() and not os.environ.get("TWINE_PASSWORD"),
        )

    def can_be_asked(self, settings: Settings) -> bool:
        return True  # Its listings are public.

    def missing_credentials(self, settings: Settings) -> list[str]:
        if not settings.section(PyPiSettings).is_pypi():
            return missing_variables("TWINE_USERNAME", "TWINE_PASSWORD")
        if os.environ.get("TWINE_PASSWORD") or has_workflow_identity():
            return []
        return ["TWINE_PASSWORD is not set, and this is not a job with `id-token: write`."]

    def refusals(self, asset: Asset) -> list[str]:
        if asset.path.stat().st_size > _MAX_BYTES:
            return [f"{asset.name} is over the index's limit of {_MAX_BYTES >> 20} MiB."]
        return []
