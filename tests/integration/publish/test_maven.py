"""A Maven repository that only stores files, as Nexus does. Gitea makes its own listings."""

import hashlib
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from litesmith.core.settings import Settings
from litesmith.packages.android import aar
from litesmith.publish import retry, upload
from litesmith.publish.maven.client import MavenClient
from litesmith.publish.release import Asset, Release
from litesmith.system.errors import BuildError
from tests.support import servers

FOLDER = "/litesmith/tensorflow-lite"


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200 if self.path in self.server.files else 404, self.server.files.get(self.path))

    def do_PUT(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.writes_left -= 1
        if self.server.writes_left >= 0:
            self.server.files[self.path] = content
        self.reply(201 if self.server.writes_left >= 0 else 502)

    def reply(self, status, content=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def repository(monkeypatch):
    monkeypatch.setattr(retry, "PAUSES", ())
    with servers.serving(Files) as server:
        server.files, server.writes_left = {}, 100
        yield server


def publish(repository, version):
    contents = {"a.pom": aar.pom(aar.CORE, Settings(version=version)), "a.aar": version.encode()}
    for name, content in contents.items():
        Path(name).write_bytes(content)
    assets = tuple(Asset(Path(n), hashlib.sha256(c).hexdigest()) for n, c in contents.items())
    address = f"http://127.0.0.1:{repository.server_port}"
    upload.publish({"it": MavenClient(address, ("a", "b"), Release(version, "", "", assets))})


def test_a_stop_at_any_write_ends_in_the_same_files(repository):
    publish(repository, "1.0.0")
    whole = repository.files
    assert len(whole) == 9
    for writes in range(len(whole)):
        repository.files, repository.writes_left = {}, writes
        with pytest.raises(BuildError, match="502"):
            publish(repository, "1.0.0")
        assert f"{FOLDER}/maven-metadata.xml" not in repository.files or writes > 6
        repository.writes_left = 100
        publish(repository, "1.0.0")
        assert repository.files == whole


def test_the_listing_keeps_earlier_versions(repository):
    for version in ("1.10.0", "1.9.1"):
        publish(repository, version)
    listing = repository.files[f"{FOLDER}/maven-metadata.xml"]
    assert b"<release>1.10.0</release>" in listing
    assert b"<version>1.9.1</version><version>1.10.0</version>" in listing
    checksum = repository.files[f"{FOLDER}/maven-metadata.xml.sha1"]
    assert checksum.decode() == hashlib.sha1(listing).hexdigest()
