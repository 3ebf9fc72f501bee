"""A Maven repository, spoken to as `mvn deploy` does."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from xml.etree import ElementTree

import requests
from packaging.version import InvalidVersion, Version

from litesmith.publish import retry
from litesmith.publish.protocol import Client
from litesmith.publish.release import Asset, Release, VersionTakenError

_LISTING = "maven-metadata.xml"
_CHECKSUMS = ("sha1", "md5")
_PERMISSION = "Check release.maven-repository, and that MAVEN_USERNAME may write to it."


@dataclass(frozen=True)
class _Artifact:
    group: str
    name: str
    version: str

    @property
    def folder(self) -> str:
        return f"{self.group.replace('.', '/')}/{self.name}"


@dataclass(frozen=True)
class MavenClient(Client):
    """One release's files in a Maven repository."""

    repository: str
    login: tuple[str, str]
    release: Release

    def missing(self) -> list[Asset]:
        absent = []
        for asset in self.release.assets:
            stored = self._get(_path_of(asset))
            if stored is None:
                absent.append(asset)
            elif hashlib.sha256(stored).hexdigest() != asset.sha256:
                raise VersionTakenError(
                    f"The repository already has {asset.name} of this version, with other bytes.",
                    "Gradle keeps the bytes that it first got. Release a new version.",
                )
        return absent

    def upload(self) -> None:
        absent = self.missing()
        # A POM is what makes a version visible, so those go last.
        for asset in sorted(self.release.assets, key=lambda asset: asset.path.suffix == ".pom"):
            path, content = _path_of(asset), asset.path.read_bytes()
            if asset in absent:
                self._put(path, content)
            for name, checksum in _checksums(path, content).items():
                if self._get(name) is None:  # Some servers make them, and a run may have stopped.
                    self._put(name, checksum)

    def publish(self) -> None:
        """Adds the version to each artifact's listing, unless the server has done so."""
        for artifact in dict.fromkeys(map(_artifact_of, self.release.assets)):
            path = f"{artifact.folder}/{_LISTING}"
            stored = self._get(path)
            known = ElementTree.fromstring(stored or b"<metadata/>").iterfind(".//{*}versions/*")
            versions = [item.text or "" for item in known]
            listing = stored or b""
            if artifact.version not in versions:
                listing = _listing(artifact, [*versions, artifact.version])
                self._put(path, listing)
            for name, checksum in _checksums(path, listing).items():
                if (self._get(name) or b"").strip() != checksum:
                    self._put(name, checksum)

    def _get(self, path: str) -> bytes | None:
        address = f"{self.repository}/{path}"
        reply = requests.get(address, auth=self.login, timeout=retry.TIMEOUT_SECONDS)
        if reply.status_code == requests.codes.not_found:
            return None
        retry.raise_for_status(reply, _PERMISSION)
        return reply.content

    def _put(self, path: str, content: bytes) -> None:
        address = f"{self.repository}/{path}"
        reply = requests.put(address, content, auth=self.login, timeout=retry.TIMEOUT_SECONDS)
        retry.raise_for_status(reply, _PERMISSION)


def _artifact_of(asset: Asset) -> _Artifact:
    """The coordinates in a POM, or in the POM beside an AAR."""
    project = ElementTree.parse(asset.path.with_suffix(".pom"))
    names = ("groupId", "artifactId", "version")
    return _Artifact(*(project.findtext(f"{{*}}{name}", "") for name in names))


def _path_of(asset: Asset) -> str:
    own = _artifact_of(asset)
    return f"{own.folder}/{own.version}/{own.name}-{own.version}{asset.path.suffix}"


def _checksums(path: str, content: bytes) -> dict[str, bytes]:
    return {f"{path}.{n}": hashlib.new(n, content).hexdigest().encode() for n in _CHECKSUMS}


def _listing(artifact: _Artifact, versions: list[str]) -> bytes:
    root = ElementTree.Element("metadata")
    ElementTree.SubElement(root, "groupId").text = artifact.group
    ElementTree.SubElement(root, "artifactId").text = artifact.name
    versioning = ElementTree.SubElement(root, "versioning")
    with suppress(InvalidVersion):
        versions = sorted(versions, key=Version)
    for name in ("latest", "release"):
        ElementTree.SubElement(versioning, name).text = versions[-1]
    listed = ElementTree.SubElement(versioning, "versions")
    for version in versions:
        ElementTree.SubElement(listed, "version").text = version
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))
