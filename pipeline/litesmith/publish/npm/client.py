"""An npm registry, spoken to as `npm publish` does."""

import base64
import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

import requests
from packaging.version import InvalidVersion, Version

from litesmith.publish import retry
from litesmith.publish.protocol import Client
from litesmith.publish.release import Asset, Release, VersionTakenError
from litesmith.system import archive, documents
from litesmith.system.errors import BuildError

_DESCRIPTION = "package/package.json"
_PERMISSION = "Check release.npm-registry, and that NPM_TOKEN may publish this name."
_TRUSTED_PUBLISHER = (
    "On npm, give the package a trusted publisher for this repository, workflow and environment, "
    "and allow it `npm publish`."
)

Json = dict[str, Any]


@dataclass(frozen=True)
class NpmClient(Client):
    """One release's packages in an npm registry."""

    registry: str
    token: str
    """Empty for trusted publishing, which gets a token for each package."""
    release: Release

    def missing(self) -> list[Asset]:
        absent = []
        for asset in self.release.assets:
            package = _description(asset)
            stored = self._listing(package["name"]).get("versions", {}).get(package["version"])
            if stored is None:
                absent.append(asset)
            elif not _is_the_same(stored["dist"], _digests(asset.path.read_bytes())):
                raise VersionTakenError(
                    f"The registry already has {asset.name}, with other bytes.",
                    "It never takes a version twice. Release a new version.",
                )
        return absent

    def survey(self) -> list[str]:
        remarks = []
        for asset in self.missing():
            name = _description(asset)["name"]
            listing = self._listing(name)
            if not listing and not self.token:
                raise BuildError(
                    f"The registry has no package {name}, and trusted publishing cannot create it.",
                    "Publish one version by hand, or set NPM_TOKEN for this release.",
                )
            if not listing:
                remarks.append(f"The npm registry has no package {name} yet.")
            elif maintainers := [person["name"] for person in listing.get("maintainers", ())]:
                remarks.append(f"On the npm registry, {name} belongs to {', '.join(maintainers)}.")
        return remarks

    def upload(self) -> None:
        for asset in self.missing():
            package, content = _description(asset), asset.path.read_bytes()
            name, version = package["name"], package["version"]
            file_name = f"{name}-{version}.tgz"
            dist = _digests(content) | {"tarball": f"{self.registry}/{name}/-/{file_name}"}
            attachment = {
                "content_type": "application/octet-stream",
                "data": base64.b64encode(content).decode(),
                "length": len(content),
            }
            document = {
                "_id": name,
                "name": name,
                "description": package.get("description", ""),
                "dist-tags": {self._tag(name): version},
                "versions": {version: package | {"_id": f"{name}@{version}", "dist": dist}},
                "_attachments": {file_name: attachment},
            }
            token = self.token or self._exchange_identity(name)
            reply = _request("PUT", self._address(name), token, json=document)
            retry.raise_for_status(reply, _PERMISSION if self.token else _TRUSTED_PUBLISHER)

    def _exchange_identity(self, name: str) -> str:
        """Trades the workflow's identity for a token that may publish one package."""
        registry = urlsplit(self.registry)
        reply = _request(
            "GET",
            os.environ["ACTIONS_ID_TOKEN_REQUEST_URL"],
            os.environ["ACTIONS_ID_TOKEN_REQUEST_TOKEN"],
            params={"audience": f"npm:{registry.hostname}"},
        )
        retry.raise_for_status(reply, "Give the job `id-token: write`.")
        path = f"/-/npm/v1/oidc/token/exchange/package/{quote(name, safe='@')}"
        reply = _request("POST", registry._replace(path=path).geturl(), reply.json()["value"])
        retry.raise_for_status(reply, _TRUSTED_PUBLISHER)
        return str(reply.json()["token"])

    def _tag(self, name: str) -> str:
        """The tag to give this version. A plain `npm install` gets the one tagged `latest`."""
        if self.release.prerelease:
            return "next"
        latest = self._listing(name).get("dist-tags", {}).get("latest", "")
        with suppress(InvalidVersion):
            if Version(latest) > Version(self.release.version):
                return "backport"
        return "latest"

    def _listing(self, name: str) -> Json:
        # With this, npm's own registry answers from its database and not from a cache.
        reply = _request("GET", self._address(name), self.token, params={"write": "true"})
        if reply.status_code == requests.codes.not_found:
            return {}
        retry.raise_for_status(reply, _PERMISSION)
        return dict(reply.json())

    def _address(self, name: str) -> str:
        return f"{self.registry}/{quote(name, safe='@')}"


def _request(method: str, address: str, token: str, **details: Any) -> requests.Response:
    def authorise(request: requests.PreparedRequest) -> requests.PreparedRequest:
        if token:
            request.headers["Authorization"] = f"Bearer {token}"
        return request

    return requests.request(
        method, address, auth=authorise, timeout=retry.TIMEOUT_SECONDS, **details
    )


def _description(asset: Asset) -> Json:
    members = archive.walk(asset.path, _DESCRIPTION.__eq__)
    if not members:
        raise BuildError(f"{asset.name} has no {_DESCRIPTION}.", "Give it another suffix.")
    return dict(documents.parse_json(members[_DESCRIPTION], asset.name))


def _digests(content: bytes) -> dict[str, str]:
    sha512 = base64.b64encode(hashlib.sha512(content).digest()).decode()
    return {"integrity": f"sha512-{sha512}", "shasum": hashlib.sha1(content).hexdigest()}


def _is_the_same(stored: Json, ours: dict[str, str]) -> bool:
    """Compares the stronger of the digests that a registry has kept."""
    kind = "integrity" if "integrity" in stored else "shasum"
    return bool(stored.get(kind) == ours[kind])
