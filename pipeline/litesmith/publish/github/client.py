"""The GitHub release. It works with Gitea too, which has no digests and pages in its own way."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import requests
from github import Auth, Github, GithubException
from packaging.version import InvalidVersion, Version

from litesmith.publish import retry
from litesmith.publish.protocol import Client
from litesmith.publish.release import Asset, Release
from litesmith.publish.retry import TransientError
from litesmith.system.errors import BuildError

_PERMISSION = "Check release.repository, and that GITHUB_TOKEN may write its contents."
_NEW_VERSION = (
    "Nothing is overwritten. Publish the files that were first uploaded, or a new version."
)

_RENAMED = "Put its new name in release.repository."
_PAGE_SIZE = 100
_MOST_LISTED = 1000  # GitHub refuses to list more. Drafts and the newest releases come first.

Json = dict[str, Any]


class GitHubClient(Client):
    """One release on GitHub, which stays a draft until it is published."""

    def __init__(self, api: str, repository: str, token: str, release: Release) -> None:
        self._token = token
        self._release = release
        self._api = api.rstrip("/")
        self._path = f"/repos/{repository}/releases"
        self._client = Github(
            base_url=self._api,
            auth=Auth.Token(token),
            timeout=retry.TIMEOUT_SECONDS,
            retry=None,  # Its own would repeat a request that may have taken effect.
            seconds_between_requests=None,
            seconds_between_writes=None,
            lazy=True,
        )

    def missing(self) -> list[Asset]:
        self._check_tag()
        remote = self._find(self._listing(self._path))
        absent = self._missing_from(remote) if remote else list(self._release.assets)
        if absent and remote and remote.get("immutable"):
            raise BuildError(
                f"{self._release.tag} was published without {absent[0].name}, and is immutable.",
                "Release a new version. Push only its tag, or leave its release as a draft.",
            )
        return absent

    def survey(self) -> list[str]:
        remote = self._find(self._listing(self._path))
        if not self._may_write():
            raise BuildError("The token may not make releases there.", _PERMISSION)
        if remote is None:
            return []
        state = "has a draft" if remote["draft"] else "is already published"
        return [f"{self._release.tag} {state} on GitHub. Only the same files can be added to it."]

    def upload(self) -> None:
        remote = self._find(self._listing(self._path)) or self._create_draft()
        for asset in self._missing_from(remote):
            # Not through PyGithub, whose connection to the upload host has no time-out.
            with asset.path.open("rb") as content:
                reply = requests.post(
                    remote["upload_url"].partition("{")[0],
                    params={"name": asset.name},
                    data=content,
                    headers={"Content-Type": "application/octet-stream"},
                    auth=self._authorise,
                    timeout=retry.TIMEOUT_SECONDS,
                )
            retry.raise_for_status(reply, _PERMISSION)

    def publish(self) -> None:
        releases = self._listing(self._path)
        remote = self._find(releases)
        if remote is None:
            raise TransientError("The draft is not listed.")
        if remote["draft"]:
            changes: Json = {
                "tag_name": self._release.tag,  # Without it, a draft can lose its tag.
                "body": self._release.notes,
                "draft": False,
                "prerelease": self._release.prerelease,
                "make_latest": str(self._is_latest(releases)).lower(),
            }
        elif self._release.notes.strip() not in (theirs := remote.get("body") or ""):
            # It was published from the web page. What was written there stays.
            changes = {"body": f"{theirs}\n\n{self._release.notes}".lstrip()}
        else:
            return
        self._request("PATCH", f"{self._path}/{remote['id']}", input=changes)

    def _may_write(self) -> bool:
        """Asks for generated notes, which saves nothing and takes the right to make a release."""
        try:
            self._request(
                "POST", f"{self._path}/generate-notes", input={"tag_name": self._release.tag}
            )
        except BuildError as error:
            if error.cause.startswith("HTTP 403"):
                return False
            if not error.cause.startswith(("HTTP 404", "HTTP 405")):
                raise
            # Gitea has no such call. On GitHub, this says only what the token's owner may do.
            repository = self._request("GET", self._path.removesuffix("/releases"))
            return bool(repository.get("permissions", {}).get("push"))
        return True

    def _find(self, releases: list[Json]) -> Json | None:
        """The tag's release in a listing, which alone shows drafts. A published one comes first."""
        found = [item for item in releases if item["tag_name"] == self._release.tag]
        return min(found, key=lambda item: (item["draft"], item["id"]), default=None)

    def _create_draft(self) -> Json:
        draft = {
            "tag_name": self._release.tag,
            "name": self._release.tag,
            "body": self._release.notes,
            "draft": True,
            "prerelease": self._release.prerelease,
            "make_latest": "false",
        }
        return dict(self._request("POST", self._path, input=draft))

    def _missing_from(self, remote: Json) -> list[Asset]:
        """The files that a release lacks. All that it has is read back, and must be ours."""
        ours = {asset.name: asset for asset in self._release.assets}
        for stored in self._listing(f"{self._path}/{remote['id']}/assets"):
            if stored.get("state", "uploaded") != "uploaded":  # Left by an upload that failed.
                self._request("DELETE", f"{self._path}/assets/{stored['id']}")
            elif stored["name"] not in ours:
                cause = f"The release has {stored['name']}, which is unplanned or there twice."
                raise BuildError(cause, "Delete it there.")
            elif self._sha256(stored) != ours.pop(stored["name"]).sha256:
                cause = f"The release already has {stored['name']}, with other bytes."
                raise BuildError(cause, _NEW_VERSION)
        return list(ours.values())

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"token {self._token}"
        return request

    def _check_tag(self) -> None:
        """Checks that the repository has the tag, at the release's commit.

        For want of the tag, GitHub would make one, on the default branch.
        """
        tag, remedy = self._release.tag, "Run `litesmith release tag`."
        path = self._path.removesuffix("releases") + "commits"
        try:
            commits = self._request("GET", path, parameters={"sha": tag, "per_page": 1})
        except BuildError as error:
            if not error.cause.startswith(("HTTP 404", "HTTP 422")):
                raise
            raise BuildError(f"The repository has no tag {tag}: {error.cause}", remedy) from None
        if commits[0]["sha"] != self._release.commit:
            raise BuildError(f"In the repository, {tag} names another commit.", "Check it out.")

    def _is_latest(self, releases: list[Json]) -> bool:
        for other in (item for item in releases if not item["draft"] and not item["prerelease"]):
            with suppress(InvalidVersion):
                if Version(other["tag_name"]) > Version(self._release.version):
                    return False  # This is a back-port.
        return not self._release.prerelease

    def _listing(self, path: str) -> list[Json]:
        """Reads every item of a listing, until a page has nothing new.

        Servers differ in page size, and Gitea may not page.
        """
        found: dict[int, Json] = {}
        for page in range(1, _MOST_LISTED // _PAGE_SIZE + 1):
            items = self._request("GET", path, parameters={"per_page": _PAGE_SIZE, "page": page})
            if all(item["id"] in found for item in items):
                break
            found |= {item["id"]: item for item in items}
        return list(found.values())

    def _request(self, method: str, path: str, **details: Any) -> Any:
        with _translate_errors():
            headers, reply = self._client.requester.requestJsonAndCheck(method, path, **details)
        # PyGithub follows the 301 that a renamed repository gives a GET, and not this 307.
        if method != "GET" and "location" in headers and "id" not in (reply or {}):
            raise BuildError("The repository has been renamed or moved.", _RENAMED)
        return reply

    def _sha256(self, stored: Json) -> str:
        if (stored.get("digest") or "").startswith("sha256:"):
            return str(stored["digest"].removeprefix("sha256:"))
        address = stored.get("url") or stored["browser_download_url"]
        trusted = urlsplit(address)[:2] == urlsplit(self._api)[:2]
        with requests.get(
            address,
            headers={"Accept": "application/octet-stream"},
            auth=self._authorise if trusted else None,  # requests drops it on a redirect elsewhere.
            stream=True,
            timeout=retry.TIMEOUT_SECONDS,
        ) as reply:
            retry.raise_for_status(reply, _PERMISSION)
            digest = hashlib.sha256()
            for chunk in reply.iter_content(1 << 20):
                digest.update(chunk)
        return digest.hexdigest()


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except GithubException as error:
        raise retry.error_for_reply(
            error.status, error.headers or {}, str(error.data), _PERMISSION
        ) from None
