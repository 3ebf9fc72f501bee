"""The Python package index. twine uploads, and the simple API (PEP 691) says what is there."""

import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import requests
from packaging.utils import canonicalize_name

from litesmith.publish import retry
from litesmith.publish.protocol import Client
from litesmith.publish.release import Asset, redact_secrets
from litesmith.publish.retry import TransientError
from litesmith.system import console, files, process
from litesmith.system.errors import BuildError

_UPLOAD_SECONDS = 900
_NEW_VERSION = "It never takes a name twice. Release a new version."
_CREDENTIALS = "Check the credentials, and that they may publish this name."

# What twine prints for the faults that trying again cannot mend, and the remedy for each.
_REFUSALS = (
    (r"HTTPError: 409|File already exists|previously (been )?used", _NEW_VERSION),
    (r"HTTPError: 413|too large", "Ask the index for a higher limit, or release smaller files."),
    (r"HTTPError: 40[13]|Credential not found", _CREDENTIALS),
    (r"HTTPError: 404", "Check release.index-upload-url."),
    (r"HTTPError: 400|InvalidDistribution", "Mend that file, and release a new version."),
    # A 5xx while a token is minted gives another message, without reasons.
    (r"gave the following reasons|Unable to retrieve an OIDC", "Check the trusted publisher."),
)


@dataclass(frozen=True)
class PyPiClient(Client):
    """One release's files on a Python package index."""

    upload_url: str
    simple_url: str
    version: str
    assets: Sequence[Asset]
    attests: bool = False
    """Whether to sign each file as the workflow that is running (PEP 740)."""

    def missing(self) -> list[Asset]:
        """What is yet to be uploaded. All that is there must have our bytes."""
        stored: dict[str, str] = {}
        for project in sorted({canonicalize_name(a.name.partition("-")[0]) for a in self.assets}):
            stored |= self._in_simple_api(project) | self._in_json_api(project)
        for asset in self.assets:
            if stored.get(asset.name, asset.sha256) != asset.sha256:
                cause = f"The index already has {asset.name}, with other bytes."
                raise BuildError(cause, _NEW_VERSION)
        return [asset for asset in self.assets if asset.name not in stored]

    def upload(self) -> None:
        """Uploads whatever is missing. twine's --skip-existing would not compare the bytes."""
        absent = self.missing()
        if not absent:
            return
        with files.temporary_folder() as scratch:
            # Copies, since each attestation is written beside its file.
            paths = [str(shutil.copy(asset.path, scratch)) for asset in absent]
            if self.attests and (attestations := _sign(paths)):
                paths += ["--attestations", *attestations]
            self._twine(paths)

    def _twine(self, arguments: Sequence[str]) -> None:
        command = [sys.executable, "-P", "-m", "twine", "--no-color", "upload"]
        command += ["--non-interactive", "--disable-progress-bar"]
        command += ["--repository-url", self.upload_url, *sorted(arguments)]
        # A secret that is not set is empty in a workflow, and twine would log in with that.
        env = {name: os.environ.get(name) or None for name in ("TWINE_USERNAME", "TWINE_PASSWORD")}
        try:
            result = process.run(command, env=env | {"COLUMNS": "500"}, timeout=_UPLOAD_SECONDS)
        except process.TimedOutError:
            raise TransientError(f"The upload stalled for {_UPLOAD_SECONDS} s.") from None
        if not result.code:
            return
        said = redact_secrets(result.complaint(3))
        for pattern, remedy in _REFUSALS:
            if re.search(pattern, result.stdout + result.stderr):
                raise BuildError(said, remedy)
        raise TransientError(said)

    def _in_simple_api(self, project: str) -> dict[str, str]:
        """The SHA-256 of each of a project's files, by its name."""
        listing = _get_json(f"{self.simple_url}/{project}/", "application/vnd.pypi.simple.v1+json")
        files = listing.get("files", ())
        return {file["filename"]: file["hashes"].get("sha256", "") for file in files}

    def _in_json_api(self, project: str) -> dict[str, str]:
        """The same from PyPI's JSON for one version, since its simple API can lag by minutes."""
        if not self.upload_url.endswith("/legacy/") or not self.simple_url.endswith("/simple"):
            return {}
        root = self.simple_url.removesuffix("/simple")
        listing = _get_json(f"{root}/pypi/{project}/{self.version}/json", "application/json")
        return {file["filename"]: file["digests"]["sha256"] for file in listing.get("urls", ())}


def _get_json(address: str, media_type: str) -> dict[str, Any]:
    headers = {"Accept": media_type, "Cache-Control": "max-age=0"}
    reply = requests.get(address, headers=headers, timeout=retry.TIMEOUT_SECONDS)
    if reply.status_code == requests.codes.not_found:
        return {}
    remedy = "Check that release.index-url is a simple API that serves JSON."
    retry.raise_for_status(reply, remedy)
    if "json" not in reply.headers.get("Content-Type", ""):
        raise BuildError(f"{reply.url} did not answer with JSON.", remedy)
    return dict(reply.json())


def _sign(paths: Sequence[str]) -> list[str]:
    """Signs files with the workflow's identity, and returns the attestations."""
    if importlib.util.find_spec("pypi_attestations") is None:
        console.status("warning: The files get no attestations without litesmith[attest].")
        return []
    command = [sys.executable, "-P", "-m", "pypi_attestations", "sign", *paths]
    result = process.run(command, timeout=_UPLOAD_SECONDS)
    if result.code:
        raise TransientError(f"Signing failed: {redact_secrets(result.complaint(2))}")
    return [f"{path}.publish.attestation" for path in paths]
