"""The ways to get sources, with real git and a small source of our own."""

from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import msgspec
import pytest

from litesmith.core.plan import traits_of
from litesmith.core.settings import Settings
from litesmith.delegates.armnn.settings import ArmNnSettings
from litesmith.sources import bundle as bundles
from litesmith.sources import checkout, debian, git, pins
from litesmith.sources.pins import Pin
from litesmith.stages import plan
from litesmith.system import archive, files, resources
from litesmith.system.cache import Cache
from litesmith.system.errors import BuildError, InputError
from tests.support import origins, servers, sources

PATCH = b"Why.\n\n--- a/src/a.c\n+++ b/src/a.c\n@@ -1,1 +1,2 @@\n one\n+patched\n"


@pytest.fixture
def pin(tmp_path, monkeypatch, need):
    need("git")
    contents = {
        "LICENSE": b"Free",
        "src/a.c": b"one\r\n",
        "src/a_test.c": b"",
        "src/experiment.c": b"",
        "src/lists.cmake": b"SET(SHIPPED src/a.c)\nSET(NON_PROD_X\n  src/experiment.c)",
    }
    for name, content in contents.items():
        files.put(tmp_path / "upstream é" / name, content)
    keep = ("/LICENSE", "/src/", "!*_test.c")
    small = Pin("small", "", "", "MIT", "small/LICENSE", keep, "small", (0, 10**6), "NON_PROD_")
    small = origins.repository(small, tmp_path / "upstream é")
    origins.pin_to(monkeypatch, small)
    files.put(tmp_path / "patches" / "small" / "fixes" / "0001-add.patch", PATCH)
    monkeypatch.setattr(resources, "PATCHES", tmp_path / "patches")
    return small


def test_git_gives_only_what_builds_need_patched_once(pin, empty_cache):
    for _ in range(2):
        tree = sources.store(empty_cache, "git").prepare()["small"]
        assert files.walk(tree.path) == ["LICENSE", "src/a.c", "src/lists.cmake"]
        assert (tree.path / "src/a.c").read_bytes() == b"one\npatched\n"
    assert (tree.origin, tree.commit, tree.licence_files[0].read_text()) == (
        "git",
        pin.commit,
        "Free",
    )


def test_the_fetch_is_shallow_and_sparse(pin, tmp_path):
    folder = tmp_path / "fetched"
    folder.mkdir()
    git._fetch(pin, folder)
    assert origins.git(folder, "rev-parse", "--is-shallow-repository") == "true"
    objects = origins.git(folder, "rev-list", "--objects", "--missing=print", "HEAD").split("\n")
    large = origins.git(tmp_path / "upstream é", "rev-parse", "HEAD:unwanted/large.bin")
    assert f"?{large}" in objects


def test_a_commit_that_is_not_there_is_an_error(pin, empty_cache, monkeypatch):
    origins.pin_to(monkeypatch, msgspec.structs.replace(pin, commit="1" * 40))
    with pytest.raises(BuildError, match="git could not get small"):
        sources.store(empty_cache, "git").prepare()
    assert files.walk(empty_cache.root) in ([], ["lock"])


def test_a_changed_patch_makes_a_new_tree_and_a_broken_one_none(pin, empty_cache):
    first = sources.store(empty_cache, "git").prepare()["small"].path
    patch = resources.PATCHES / "small" / "fixes" / "0001-add.patch"
    patch.write_bytes(PATCH.replace(b"patched", b"again"))
    assert (
        sources.store(empty_cache, "git").prepare()["small"].path / "src/a.c"
    ).read_text() == "one\nagain\n"
    assert (first / "src/a.c").read_text() == "one\npatched\n"
    patch.write_bytes(PATCH.replace(b" one", b" two"))
    with pytest.raises(BuildError, match=r"patches/small/fixes/0001-add\.patch does not apply"):
        sources.store(empty_cache, "git").prepare()
    assert len([*empty_cache.area("sources").glob("small-*/")]) == 2


def test_git_takes_over_when_debian_has_moved_on(pin, empty_cache, monkeypatch):
    def gone(self, path):
        raise debian.NotOfferedError("Not there.")

    monkeypatch.setattr(debian, "mirror", lambda suites: "http://127.0.0.1/debian")
    monkeypatch.setattr(debian._Download, "_download", gone)
    with pytest.raises(debian.NotOfferedError):
        sources.store(empty_cache, "apt").prepare()
    assert sources.store(empty_cache).prepare()["small"].origin == "git"


def test_a_download_with_another_checksum_is_deleted(pin, empty_cache):
    download = empty_cache.area("downloads") / pins.load().debian[0].file
    files.put(download, b"half a file")
    with pytest.raises(BuildError, match="pinned SHA-256"):
        sources.store(empty_cache, "apt").prepare()
    assert not download.exists()


@pytest.fixture
def bundle(pin, tmp_path):
    sources.store(Cache(tmp_path / "online"), "git").write_bundle(tmp_path / "sources.tar.gz")
    return tmp_path / "sources.tar.gz"


def test_a_bundle_gives_the_same_tree_and_the_same_bundle(bundle, empty_cache, tmp_path):
    offline = sources.store(empty_cache, str(bundle)).prepare()["small"]
    online = sources.store(Cache(tmp_path / "online")).prepare()["small"]
    assert (offline.origin, offline.path.name) == ("bundle", online.path.name)
    sources.store(empty_cache).write_bundle(tmp_path / "again.tar.gz")
    assert (tmp_path / "again.tar.gz").read_bytes() == bundle.read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"small/src/a.c": b"altered"}, "small/src/a.c fails its check"),
        ({"small/src/extra.c": b""}, "small/src/extra.c fails its check"),
        ({"bundle.json": None}, "not a source bundle"),
    ],
)
def test_an_altered_bundle_is_refused(bundle, empty_cache, change, message):
    members = archive.walk(bundle) | change
    archive.write_tar_gz(bundle, {name: data for name, data in members.items() if data is not None})
    with pytest.raises(InputError, match=message):
        sources.store(empty_cache, str(bundle)).prepare()


def test_a_bundle_is_downloaded_unless_it_is_absent_or_too_large(bundle, empty_cache, monkeypatch):
    with servers.serving(SimpleHTTPRequestHandler) as server:
        address = f"http://127.0.0.1:{server.server_port}/{bundle.name}"
        with pytest.raises(BuildError, match="Could not download the source bundle: 404"):
            sources.store(empty_cache, f"{address}.absent").prepare()
        monkeypatch.setattr(bundles, "_MAX_BYTES", bundle.stat().st_size - 1)
        with pytest.raises(InputError, match="The download is over"):
            sources.store(empty_cache, address).prepare()
        monkeypatch.setattr(bundles, "_MAX_BYTES", bundle.stat().st_size)
        assert sources.store(empty_cache, address).prepare()["small"].origin == "bundle"
    assert files.walk(empty_cache.area("downloads")) == []


def test_a_bundle_without_a_source_is_refused(pin, bundle, empty_cache, monkeypatch):
    origins.pin_to(monkeypatch, msgspec.structs.replace(pin, name="other"))
    with pytest.raises(InputError, match="lacks other"):
        sources.store(empty_cache, str(bundle)).prepare()


@pytest.fixture
def digest(bundle, tmp_path):
    return sources.store(Cache(tmp_path / "online")).prepare()["small"].sha256


def test_a_bundle_outlives_a_new_commit_with_the_same_files(pin, digest, empty_cache, monkeypatch):
    origins.pin_to(monkeypatch, msgspec.structs.replace(pin, commit="1" * 40, sha256=(digest,)))
    tree = sources.store(empty_cache, "sources.tar.gz").prepare()["small"]
    assert (tree.commit, tree.sha256) == ("1" * 40, digest)


def test_a_bundle_cannot_vouch_for_itself(pin, digest, empty_cache, monkeypatch):
    origins.pin_to(monkeypatch, msgspec.structs.replace(pin, sha256=(digest,)))
    forged = [(pin, "LICENSE", b"Free"), (pin, "src/a.c", b"one\nmore\n")]
    bundles.write(Path("forged.tar.gz"), forged)
    with pytest.raises(InputError, match="bundle gave for small are not the pinned ones"):
        sources.store(empty_cache, "forged.tar.gz").prepare()
    assert sources.store(empty_cache, "sources.tar.gz").prepare()["small"].sha256 == digest


@pytest.mark.parametrize("route", ["git", "apt"])
def test_every_route_is_held_to_the_pinned_digest(pin, empty_cache, monkeypatch, route):
    origins.pin_to(monkeypatch, msgspec.structs.replace(pin, sha256=("0" * 64,)))
    monkeypatch.setattr(debian.Apt, "read", lambda self, own: [(own[0], "LICENSE", b"Free")])
    with pytest.raises(InputError, match=f"{route} gave for small are not the pinned ones"):
        sources.store(empty_cache, route).prepare()
    assert sources.store(empty_cache).missing()


def test_files_that_debian_lacks_are_left_out(pin, digest, empty_cache, tmp_path, monkeypatch):
    files.put(tmp_path / "upstream é/src/android.c", b"")
    commit = origins.commit_all(tmp_path / "upstream é")
    origins.pin_to(monkeypatch, msgspec.structs.replace(pin, commit=commit, sha256=(digest,)))
    files.put(tmp_path / "source-files/small.txt", b"LICENSE\nsrc/a.c\nsrc/lists.cmake\n")
    monkeypatch.setattr(resources, "TOOLCHAINS", tmp_path)
    assert sources.store(empty_cache, "git").prepare()["small"].sha256 == digest


def test_every_pin_has_a_digest():
    assert [pin.name for pin in pins.load().source if not pin.sha256] == []


@pytest.mark.parametrize(
    ("file", "line", "version"),
    [
        ("tf_version.bzl", 'TF_VERSION = "2.20.0"', "2.20.0"),
        ("tf_version.bzl", 'TF_VERSION = "3.22.0"', "3.22.0"),
        ("tensorflow.bzl", 'VERSION = "2.14.1"', "2.14.1"),
    ],
)
def test_a_checkout_far_from_the_pin_is_refused_with_both_versions(file, line, version):
    files.put(Path("tf/tensorflow", file), line.encode())
    with pytest.raises(InputError, match=rf"{version}, too far from the pinned 2\.22\.0"):
        checkout.Checkout(Path("tf")).check(pins.load().source[0])


def test_a_revision_may_be_a_tag_a_branch_or_a_commit(pin, empty_cache, tmp_path):
    upstream = tmp_path / "upstream é"

    def commit(content):
        (upstream / "src/b.c").write_text(content)
        return origins.commit_all(upstream)

    def get(revision):
        tree = sources.store(empty_cache, "apt", revisions={"small": revision}).prepare()["small"]
        return tree.commit, (tree.path / "src/b.c").read_text()

    tagged = commit("tagged")
    origins.git(upstream, "-c", "tag.gpgsign=false", "tag", "--annotate", "--message=Two", "v2")
    origins.git(upstream, "checkout", "--quiet", "-b", "branches/next")
    for content in ("first", "moved"):
        newest = commit(content)
        assert get("branches/next") == (newest, content)
    assert get("v2") == (tagged, "tagged")
    with pytest.raises(InputError, match="no tag or branch next"):
        get("next")
    upstream.rename("offline")
    assert get(tagged.upper()) == (tagged, "tagged")


def test_a_checkout_is_only_read_and_its_edits_are_seen(pin, empty_cache, tmp_path, monkeypatch):
    origins.pin_to(monkeypatch, msgspec.structs.replace(pin, marker="src/a.c"))
    mine = tmp_path / "upstream é"
    for content in ("one", "two"):
        (mine / "src/b.c").write_text(content)
        tree = sources.store(empty_cache, "apt", checkouts={"small": mine}).prepare()["small"]
        assert (tree.origin, tree.commit) == ("checkout", "")
        assert (tree.path / "src/b.c").read_text() == content
    assert origins.git(mine, "status", "--short") == "?? src/b.c"


@pytest.mark.parametrize(
    ("delegate", "target", "backends", "needed"),
    [
        ("gpu", "linux-aarch64", ("CpuAcc",), set()),
        ("armnn", "linux-x86_64", ("CpuAcc", "CpuRef"), {"armnn"}),
        ("armnn", "linux-aarch64", ("GpuAcc",), {"armnn", "compute-library"}),
    ],
)
def test_only_builds_that_need_arms_sources_get_them(
    empty_cache, delegate, target, backends, needed
):
    settings = Settings(
        targets=(target,), delegates=(delegate,), sections=(ArmNnSettings(backends),)
    )
    absent = sources.store(empty_cache).missing(traits_of(plan.builds(settings)))
    assert {pin.name for pin in absent if pin.debian.startswith("arm")} == needed


def test_an_optional_patch_that_does_not_fit_is_left_out_aloud(
    pin, empty_cache, monkeypatch, capsys
):
    origins.pin_to(monkeypatch, msgspec.structs.replace(pin, optional_patches=True))
    files.put(resources.PATCHES / "small/hooks/0000-other.patch", PATCH.replace(b" one", b" two"))
    tree = sources.store(empty_cache, "git").prepare()["small"]
    assert (tree.path / "src/a.c").read_text() == "one\npatched\n"
    assert "0000-other.patch does not apply" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("edited", "same_headers"), [("src/b.c", True), ("src/b.h", False), ("src/included.c", False)]
)
def test_only_a_file_that_others_can_include_changes_the_headers_digest(
    pin, empty_cache, tmp_path, monkeypatch, edited, same_headers
):
    origins.pin_to(monkeypatch, msgspec.structs.replace(pin, marker="src/a.c"))
    mine = tmp_path / "upstream é"
    (mine / "src/c.c").write_text('#include "src/included.c"')
    digests = set()
    for content in ("one", "two"):
        (mine / edited).write_text(content)
        tree = sources.store(empty_cache, checkouts={"small": mine}).prepare()["small"]
        digests.add(tree.headers_digest)
    assert (len(digests) == 1) == same_headers
