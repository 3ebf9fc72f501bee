"""The real twine, against the replies in Warehouse's source, which devpi does not give."""

import hashlib
import html
import json
import re
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from litesmith.publish import retry, upload
from litesmith.publish.pypi import client
from litesmith.publish.release import Asset
from litesmith.system import archive
from litesmith.system.errors import BuildError
from tests.support import servers

NAME = "acme-1.0-py3-none-any.whl"
METADATA = b"Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n"
# As Pyramid writes it.
ERROR_PAGE = """<html>
 <head>
  <title>{0} {1}</title>
 </head>
 <body>
  <h1>{0} {1}</h1>
  The server could not comply with the request since it is either malformed or otherwise incorrect.
  <br/><br/>
{1}
 </body>
</html>"""


class Warehouse(BaseHTTPRequestHandler):
    """Its simple API always lags, and its JSON for one version is current.

    A refusal's cause is only in its body: clients get the standard reason phrase.
    """

    def do_GET(self):
        if self.path in self.server.pages:
            return self.reply(200, self.server.pages[self.path])
        if self.path != "/pypi/acme/1.0/json" or not self.server.uploads:
            return self.reply(404)
        digest = re.search(rb'name="sha256_digest"\s+(\w+)', self.server.uploads[0])[1].decode()
        return self.reply(200, {"urls": [{"filename": NAME, "digests": {"sha256": digest}}]})

    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"]))
        refusal = self.server.refusals.pop(0) if self.server.refusals else None
        if refusal == "stall":
            return time.sleep(20)
        if not refusal:
            self.server.uploads.append(form)
            return self.reply(200)
        return self.reply(refusal[0], ERROR_PAGE.format(refusal[0], html.escape(refusal[1])))

    def reply(self, status, body=None):
        is_page = isinstance(body, str)
        content = (body if is_page else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if is_page else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def index(monkeypatch):
    monkeypatch.setenv("TWINE_USERNAME", "__token__")
    monkeypatch.setenv("TWINE_PASSWORD", "a-token")
    with servers.serving(Warehouse) as server:
        server.uploads, server.refusals, server.waits, server.pages = [], [], [], {}
        monkeypatch.setattr(retry, "sleep", server.waits.append)
        yield server


def connect(index, names, metadata=METADATA, attests=False):
    for name in names:
        archive.write_zip(Path(name), {"acme-1.0.dist-info/METADATA": metadata})
    assets = [Asset(Path(n), hashlib.sha256(Path(n).read_bytes()).hexdigest()) for n in names]
    root = f"http://127.0.0.1:{index.server_port}"
    return client.PyPiClient(f"{root}/legacy/", f"{root}/simple", "1.0", assets, attests)


def publish(index, metadata=METADATA, attests=False):
    upload.publish({"the index": connect(index, [NAME], metadata, attests)})


def test_the_survey_says_whose_each_name_is_and_uploads_nothing(index):
    roles = [{"role": "Owner", "user": "ada"}, {"role": "Maintainer", "user": "bot"}]
    old = {"filename": "acme-0.1.tar.gz", "hashes": {}, "size": 10 * 1024**3}
    index.pages["/simple/acme/"] = {"files": [old]}
    index.pages["/pypi/acme/json"] = {"ownership": {"roles": roles, "organization": None}}
    names = [NAME, "New_One-1.0.tar.gz"]
    assert connect(index, names, attests=True).survey() == [
        "On the index, acme belongs to ada.",
        "acme would pass the usual limit of 10 GiB for a project.",
        "The index has no project new-one yet.",
    ]
    names.append("second-1.0.tar.gz")
    assert "creates one project" in connect(index, names, attests=True).survey()[-1]
    assert "creates one project" not in connect(index, names).survey()[-1]
    assert index.uploads == []


def test_reading_back_does_not_wait_for_the_simple_api(index):
    publish(index)
    assert (len(index.uploads), index.waits) == (1, [])


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (
            (400, "This filename was previously used by a file that has since been deleted."),
            "twice",
        ),
        ((400, "Project size too large. Limit for project 'acme' total size is 10 GB."), "limit"),
        (
            (400, "File already exists ('acme-1.0-py3-none-any.whl', with blake2_256 hash)."),
            "twice",
        ),
        ((400, "Non-user identities cannot create new projects. " * 6 + "See:"), "Add another"),
        ((403, "The given token isn't allowed to upload to project 'acme'."), "credentials"),
        (
            (400, "Uploading new files to releases older than 14 days is not allowed."),
            "new version",
        ),
        ((400, "Invalid distribution file."), "Mend that file"),
        ((403, "Invalid or non-existent authentication information."), "credentials"),
        ((409, "Conflict"), "twice"),
        ((413, "Request Entity Too Large"), "limit"),
    ],
)
def test_each_refusal_has_its_own_remedy_and_is_not_retried(index, reply, remedy):
    index.refusals = [reply]
    with pytest.raises(BuildError, match=re.escape(reply[1])) as raised:
        publish(index)
    assert remedy in raised.value.remedy
    assert "a-token" not in raised.value.cause
    assert index.waits == []


def test_a_bad_distribution_is_not_retried(index):
    with pytest.raises(BuildError, match="InvalidDistribution"):
        publish(index, b"Metadata-Version: 2.1\n")
    assert index.waits == []


def test_a_stall_is_retried(index, monkeypatch):
    index.refusals = ["stall"]
    monkeypatch.setattr(client, "_UPLOAD_SECONDS", 8)
    publish(index)
    assert index.waits
    assert index.uploads


def test_a_failure_to_mint_a_token_is_retried_unless_it_has_reasons():
    def is_final(said):
        return any(re.search(pattern, said) for pattern, _ in client._REFUSALS)

    assert not is_final("TrustedPublishingFailure: The token-minting request returned invalid JSON")
    assert is_final("The token request failed; the index server gave the following reasons:")


def test_attestations_go_with_their_files(index, monkeypatch):
    def sign(paths):  # Signing needs a workflow's identity, and Sigstore.
        for path in paths:
            Path(f"{path}.publish.attestation").write_text('{"version": 1}')
        return [f"{path}.publish.attestation" for path in paths]

    monkeypatch.setattr(client, "_sign", sign)
    publish(index, attests=True)
    assert re.search(rb'name="attestations"\s+\[\{"version": 1\}\]', index.uploads[0])
