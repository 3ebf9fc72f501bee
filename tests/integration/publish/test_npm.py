"""npm's trusted publishing, against the two calls in its client's `lib/utils/oidc.js`."""

import json
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from litesmith.core.settings import Settings
from litesmith.publish import npm, upload
from litesmith.publish.npm.client import NpmClient
from litesmith.publish.release import Asset, Release
from litesmith.system import archive
from litesmith.system.errors import BuildError
from tests.support import servers

EXCHANGE = "/-/npm/v1/oidc/token/exchange/package/@acme%2Fruntime"


class Registry(BaseHTTPRequestHandler):
    """Also the workflow's source of identity tokens."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = (self.command, self.path, self.headers.get("Authorization"))
        self.server.requests.append(asked)
        reply = None
        if asked == ("GET", "/identity?api=2&audience=npm%3A127.0.0.1", "Bearer for-the-runner"):
            reply = {"value": "identity"}
        elif asked == ("POST", EXCHANGE, "Bearer identity") and self.server.trusts:
            reply = {"token": "for-the-package"}
        elif asked == ("PUT", "/@acme%2Fruntime", "Bearer for-the-package"):
            self.server.listing["versions"] = json.loads(body)["versions"]
            reply = {"ok": True}
        elif asked == ("GET", "/@acme%2Fruntime?write=true", None):
            reply = self.server.listing
        content = json.dumps(reply or {"message": "Not found"}).encode()
        self.send_response(200 if reply else 404)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = answer  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def registry(monkeypatch):
    with servers.serving(Registry) as server:
        server.requests, server.trusts = [], True
        server.listing = {"maintainers": [{"name": "ada"}]}
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_URL", f"{address}/identity?api=2")
        monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "for-the-runner")
        description = b'{"name": "@acme/runtime", "version": "1.0.0"}'
        archive.write_tar_gz(Path("a.tgz"), {"package/package.json": description})
        server.client = NpmClient(
            address, "", Release("1.0.0", "", "", (Asset(Path("a.tgz"), ""),))
        )
        yield server


def test_a_workflow_publishes_with_no_stored_token(registry):
    upload.publish({"npm": registry.client})
    assert [*registry.listing["versions"]] == ["1.0.0"]


def test_a_workflow_that_is_not_trusted_is_told_what_to_set_up(registry):
    registry.trusts = False
    with pytest.raises(BuildError) as raised:
        upload.publish({"npm": registry.client})
    assert "give the package a trusted publisher" in raised.value.remedy


def test_the_survey_only_reads_and_knows_that_the_package_must_exist(registry):
    assert registry.client.survey() == ["On the npm registry, @acme/runtime belongs to ada."]
    registry.listing = {}
    with pytest.raises(BuildError, match="trusted publishing cannot create it"):
        registry.client.survey()
    assert {method for method, _, _ in registry.requests} == {"GET"}


def test_only_npms_own_registry_does_without_a_token(monkeypatch):
    def missing(host):
        settings = Settings(sections=(npm.NpmSettings(npm_registry=f"https://{host}/"),))
        return npm.Npm().missing_credentials(settings)

    (own,) = npm._HOSTS_WITH_TRUSTED_PUBLISHING
    monkeypatch.setenv("NPM_TOKEN", "")
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "")
    assert missing(own) == ["NPM_TOKEN is not set."]
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "set")
    assert (missing(own), missing("registry.test")) == ([], ["NPM_TOKEN is not set."])
