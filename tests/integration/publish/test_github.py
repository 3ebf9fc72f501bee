import hashlib
import json
import os
import subprocess
import time
from pathlib import Path

import jsonschema
import pytest

from litesmith.publish import retry, upload
from litesmith.publish.github.client import GitHubClient
from litesmith.publish.release import Asset, Release
from litesmith.system import archive
from litesmith.system.errors import BuildError
from tests.support.github import COMMIT, REPOSITORY, TOKEN, Description, FakeGitHub

FILES = [("SHA256SUMS", b"sums"), ("a.tar.gz", b"first"), ("b.whl", b"second")]
BAD_GATEWAY = (502, {}, {"message": "Bad Gateway"})


@pytest.fixture(scope="module")
def description(need, tmp_path_factory):
    folder = tmp_path_factory.mktemp("openapi")
    command = [need("npm"), "pack", "--silent", "@octokit/openapi@24.0.0"]
    name = subprocess.check_output(command, cwd=folder, text=True).strip()
    members = archive.read_tar(
        archive.read_chunks(folder / name), name, lambda name: name.endswith("/api.github.com.json")
    )
    return Description(json.loads(next(members)[1]))


@pytest.fixture
def hub(description, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    with FakeGitHub(description) as fake:
        yield fake
    assert not fake.violations


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(retry, "sleep", asked.append)
    return asked


def publish(hub, version="1.2.0", files=FILES):
    for name, content in files:
        Path(name).write_bytes(content)
    assets = tuple(Asset(Path(name), hashlib.sha256(data).hexdigest()) for name, data in files)
    release = Release(version, COMMIT, "Notes", assets)
    upload.publish(
        {"GitHub": GitHubClient(hub.url, REPOSITORY, os.environ["GITHUB_TOKEN"], release)}
    )


def assert_complete(hub):
    assert [*hub.releases.values()] == [
        {"tag_name": "v1.2.0", "draft": False, "prerelease": False, "body": "Notes"}
    ]
    assert hub.files("v1.2.0") == FILES
    assert hub.latest == "v1.2.0"
    assert all(state == ("v1.2.0", FILES) for state in hub.public_states)


@pytest.mark.parametrize("dies", [True, False], ids=["rerun", "retried"])
@pytest.mark.parametrize("reply", [BAD_GATEWAY, None], ids=["502", "no reply"])
@pytest.mark.parametrize("takes_effect", [False, True], ids=["before", "after"])
def test_a_fault_at_any_request_ends_in_the_same_release(
    hub, monkeypatch, takes_effect, reply, dies
):
    if dies:
        monkeypatch.setattr(retry, "PAUSES", ())
    hub.digests = False  # So that downloads are among the requests.
    publish(hub)
    count = len(hub.requests)
    assert count > 10
    for number in range(count):
        hub.reset()
        hub.digests, hub.faults = False, {number: (takes_effect, reply)}
        if dies:
            with pytest.raises(BuildError, match="Could not"):
                publish(hub)
        publish(hub)
        assert_complete(hub)


def test_a_finished_release_is_only_read(hub):
    publish(hub)
    hub.requests.clear()
    publish(hub)
    assert {method for method, _ in hub.requests} == {"GET"}
    assert_complete(hub)


@pytest.mark.parametrize("digests", [True, False])
def test_other_bytes_under_the_same_name_stop_it(hub, digests):
    hub.digests = digests
    hub.add_asset(hub.add_release("v1.2.0", draft=True), "b.whl", b"other")
    with pytest.raises(BuildError, match=r"already has b\.whl, with other bytes"):
        publish(hub)
    assert hub.files("v1.2.0") == [("b.whl", b"other")]
    assert not hub.public_states


@pytest.mark.parametrize(("tagged", "complaint"), [(None, "no tag"), ("d" * 40, "another commit")])
def test_the_pushed_tag_must_be_this_commit(hub, tagged, complaint):
    hub.tagged = tagged
    with pytest.raises(BuildError, match=complaint):
        publish(hub)
    assert not hub.releases


def test_an_unplanned_file_stops_it(hub):
    hub.add_asset(hub.add_release("v1.2.0", draft=True), "old.zip", b"old")
    with pytest.raises(BuildError, match=r"old\.zip, which is unplanned"):
        publish(hub)


@pytest.mark.parametrize(
    ("version", "latest"), [("2.1.0", "v2.1.0"), ("1.9.1", None), ("3.0.0-rc.1", None)]
)
def test_only_the_highest_final_version_becomes_latest(hub, version, latest):
    hub.add_release("v2.0.0")
    hub.add_release("nightly")
    hub.add_release("v4.0.0rc1", prerelease=True)
    publish(hub, version)
    assert hub.latest == latest
    assert [*hub.releases.values()][-1]["prerelease"] == ("rc" in version)


def test_a_draft_and_its_files_are_found_past_the_first_page(hub):
    files = sorted((f"{number}.zip", b"x") for number in range(102))
    draft = hub.add_release("v1.2.0", draft=True)
    for name, content in files[:-1]:
        hub.add_asset(draft, name, content)
    for number in range(100):
        hub.add_release(f"v0.{number}", draft=True)
    publish(hub, files=files)
    assert hub.files("v1.2.0") == files
    assert len(hub.releases) == 101


def test_rate_limits_are_waited_out(hub, waits):
    limited = {"message": "You have exceeded a secondary rate limit"}
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 500}
    hub.faults = {
        0: (False, (429, {"Retry-After": 42}, limited)),
        1: (False, (403, {}, limited)),
        2: (False, (403, spent, {"message": "API rate limit exceeded"})),
    }
    publish(hub)
    assert waits == [42, 60, pytest.approx(500, abs=60)]
    assert_complete(hub)


def test_a_server_that_hangs_is_left(hub, monkeypatch):
    handle = hub.handle
    hung = []

    def hang_on_the_first_upload(method, address, *rest):
        if "name=" in address and not hung:
            hung.append(address)
            return time.sleep(60)
        return handle(method, address, *rest)

    monkeypatch.setattr(hub, "handle", hang_on_the_first_upload)
    monkeypatch.setattr(retry, "TIMEOUT_SECONDS", 1)
    publish(hub)
    assert hung
    assert_complete(hub)


def test_a_refused_token_is_not_retried_or_shown(hub, monkeypatch, waits):
    monkeypatch.setenv("GITHUB_TOKEN", "ghs_wrong")
    with pytest.raises(BuildError, match=r"401.*token \*\*\*") as raised:
        publish(hub)
    assert "ghs_wrong" not in str(raised.value)
    assert not waits


def test_the_description_catches_a_wrong_request_and_a_wrong_reply(description):
    route = "/repos/{owner}/{repo}/releases"
    with pytest.raises(jsonschema.ValidationError):
        description.check_request("POST", route, {}, {"tag_name": "v1", "make_latest": False})
    with pytest.raises(jsonschema.ValidationError):
        description.check_reply("GET", route, 200, [{"id": 1}])


def test_the_tag_is_checked_even_if_there_is_a_draft(hub):
    hub.tagged = None
    hub.add_release("v1.2.0", draft=True)
    with pytest.raises(BuildError, match="no tag"):
        publish(hub)
    assert not hub.public_states


def test_a_release_from_the_web_page_keeps_its_text_and_gets_the_notes(hub):
    number = hub.add_release("v1.2.0", body="By hand")
    for _ in range(2):
        publish(hub)
        assert hub.releases[number]["body"] == "By hand\n\nNotes"


def test_an_immutable_release_is_named_as_the_cause(hub):
    hub.releases[hub.add_release("v1.2.0")]["immutable"] = True
    with pytest.raises(BuildError, match="is immutable") as raised:
        publish(hub)
    assert "new version" in raised.value.remedy


def test_a_renamed_repository_is_named_as_the_cause(hub):
    hub.renamed = True
    with pytest.raises(BuildError, match="renamed"):
        publish(hub)


def test_no_more_is_listed_than_github_allows(hub, description, monkeypatch):
    for number in range(1001):
        hub.add_release(f"v0.{number}", draft=True)
    monkeypatch.setattr(description, "check_reply", lambda *_: None)  # It would take a minute.
    publish(hub)
    assert hub.files("v1.2.0") == FILES


def test_the_survey_tries_the_token_and_changes_nothing(hub):
    hub.tagged = None
    client = GitHubClient(hub.url, REPOSITORY, TOKEN, Release("1.2.0", COMMIT, "", ()))
    assert (client.survey(), hub.releases) == ([], {})
    hub.add_release("v1.2.0")
    assert "v1.2.0 is already published" in client.survey()[0]
    hub.may_write = False
    with pytest.raises(BuildError, match="may not make releases"):
        client.survey()
