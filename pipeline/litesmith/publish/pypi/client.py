"""The Python package index. twine uploads, and the simple API (PEP 691) says what is there."""

import html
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
from litesmith.publish.release import Asset, VersionTakenError, redact_secrets
from litesmith.publish.retry import TransientError
from litesmith.system import console, files, process
from litesmith.system.errors import BuildError

_UPLOAD_SECONDS = 900
_MAX_PROJECT_BYTES = 10 * 1024**3
_SIMPLE_JSON = "application/vnd.pypi.simple.v1+json"
_ONE_NAME_AT_A_TIME = (
    "A pending publisher creates one project. Add another for the name that is missing, "
    "and run the `publish` job again: the version is still good."
)
_NEW_VERSION = "It never takes a name twice. Release a new version."
_CREDENTIALS = "Check the credentials, and that they may publish this name."

# What twine prints for the faults that trying again cannot mend, and the remedy for each.
_REFUSALS = (
    (r"Non-user identities cannot create new projects", _ONE_NAME_AT_A_TIME),
    (r"isn't allowed to upload to project", _CREDENTIALS),
    (r"releases older than", "Release a new version."),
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
    is_trusted_publisher: bool = False
    """Whether it uploads as the workflow that is running, and so signs each file (PEP 740)."""

    def missing(self) -> list[Asset]:
        """What is yet to be uploaded. All that is there must have our bytes."""
        stored: dict[str, str] = {}
        for project in sorted(set(map(_project_of, self.assets))):
            stored |= self._in_simple_api(project) | self._in_json_api(project)
        for asset in self.assets:
            if stored.get(asset.name, asset.sha256) != asset.sha256:
                cause = f"The index already has {asset.name}, with other bytes."
                raise VersionTakenError(cause, _NEW_VERSION)
        return [asset for asset in self.assets if asset.name not in stored]

    def survey(self) -> list[str]:
        absent, remarks, new = self.missing(), [], []
        for project in sorted(set(map(_project_of, self.assets))):
            listing = _get_json(f"{self.simple_url}/{project}/", _SIMPLE_JSON)
            if not listing:
                new.append(project)
                remarks.append(f"The index has no project {project} yet.")
                continue
            if owners := self._owners(project):
                remarks.append(f"On the index, {project} belongs to {', '.join(owners)}.")
            size = sum(file.get("size", 0) for file in listing.get("files", ()))
            size += sum(a.path.stat().st_size for a in absent if _project_of(a) == project)
            if size > _MAX_PROJECT_BYTES:
                remarks.append(f"{project} would pass the usual limit of 10 GiB for a project.")
        if self.is_trusted_publisher and len(new) > 1:
            remarks.append(f"The upload will stop at the second new name. {_ONE_NAME_AT_A_TIME}")
        return remarks

    def upload(self) -> None:
        """Uploads whatever is missing. twine's --skip-existing would not compare the bytes."""
        absent = self.missing()
        if not absent:
            return
        with files.temporary_folder() as scratch:
            # Copies, since each attestation is written beside its file.
            paths = [str(shutil.copy(asset.path, scratch)) for asset in absent]
            if self.is_trusted_publisher and (attestations := _sign(paths)):
                paths += ["--attestations", *attestations]
            self._twine(paths)

    def _twine(self, arguments: Sequence[str]) -> None:
        command = [sys.executable, "-P", "-m", "twine", "--no-color", "upload"]
        # PyPI gives the cause of a refusal only in the reply's body, which needs --verbose.
        command += ["--non-interactive", "--disable-progress-bar", "--verbose"]
        command += ["--repository-url", self.upload_url, *sorted(arguments)]
        # A secret that is not set is empty in a workflow, and twine would log in with that.
        env = {name: os.environ.get(name) or None for name in ("TWINE_USERNAME", "TWINE_PASSWORD")}
        try:
            result = process.run(command, env=env | {"COLUMNS": "500"}, timeout=_UPLOAD_SECONDS)
        except process.TimedOutError:
            raise TransientError(f"The upload stalled for {_UPLOAD_SECONDS} s.") from None
        if not result.code:
            return
        printed = html.unescape(result.stdout + result.stderr)
        said = redact_secrets(_refusal_in(printed) or result.complaint(3))
        for pattern, remedy in _REFUSALS:
            if re.search(pattern, printed):
                raise BuildError(said, remedy)
        raise TransientError(said)

    def _in_simple_api(self, project: str) -> dict[str, str]:
        """The SHA-256 of each of a project's files, by its name."""
        listing = _get_json(f"{self.simple_url}/{project}/", _SIMPLE_JSON)
        files = listing.get("files", ())
        return {file["filename"]: file["hashes"].get("sha256", "") for file in files}

    def _in_json_api(self, project: str) -> dict[str, str]:
        """The same from PyPI's JSON for one version, since its simple API can lag by minutes."""
        listing = self._ask_json_api(f"{project}/{self.version}")
        return {file["filename"]: file["digests"]["sha256"] for file in listing.get("urls", ())}

    def _owners(self, project: str) -> list[str]:
        ownership = self._ask_json_api(project).get("ownership", {})
        users = [item["user"] for item in ownership.get("roles", ()) if item["role"] == "Owner"]
        return [name for name in (ownership.get("organization"), *users) if name]

    def _ask_json_api(self, path: str) -> dict[str, Any]:
        """What PyPI's own API says. Other indexes have none."""
        if not self.upload_url.endswith("/legacy/") or not self.simple_url.endswith("/simple"):
            return {}
        root = self.simple_url.removesuffix("/simple")
        return _get_json(f"{root}/pypi/{path}/json", "application/json")


def _project_of(asset: Asset) -> str:
    return canonicalize_name(asset.name.partition("-")[0])


def _refusal_in(printed: str) -> str:
    """The heading of the error page that twine has printed, if it has."""
    heading = re.search(r"(?s)<h1>(.*?)</h1>", printed)
    return "HTTP " + " ".join(heading[1].split()) if heading else ""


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
