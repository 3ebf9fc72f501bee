import os
import shutil
from pathlib import Path

from litesmith.core import targets
from litesmith.system import cache, files
from tests.support import sources


def test_clearing_the_cache_spares_what_is_not_ours(cli, empty_cache):
    named, digest = Path(os.environ["LITESMITH_CACHE"]), "0123456789abcdef"
    theirs = [
        *(f"{area}/mine" for area in cache.AREAS),
        *("downloads/gcc_12.orig.tar.xz", "downloads/.a.tmp", "logs/linux-x86_64.log"),
        *(f"sources/app-{digest}/main.c", f"sources/app-{digest}.seal", f"generated/{digest}/a"),
        *(f"objects/t/a-{digest}.o", f"objects/t/a-{digest}.o.done", "bazel/workspace/BUILD"),
    ]
    for name in theirs:
        files.put(named / name, b"mine")
    files.put(empty_cache.area("objects") / "target/a.o", bytes(2000))
    assert "Freed 2.0 kB" in cli("cache", "--clear").out
    assert {*files.walk(named)} - {f"{cache.OWN_FOLDER}/lock"} == {*theirs}


def test_a_cache_that_lies_directly_in_the_named_folder_is_taken_in(empty_cache):
    named, digest = Path(os.environ["LITESMITH_CACHE"]), "0123456789abcdef"
    ours = {
        f"sources/pristine-ruy-{digest}/LICENSE": b"text",
        f"sources/pristine-ruy-{digest}.seal": b'{"./LICENSE": 4}',
        f"objects/t/a-{digest}.o": b"code",
        f"objects/t/a-{digest}.o.done": b'{"sizes": {"a.o": 4}, "printed": ""}',
        f"objects/t/link-{digest}/lib.so": b"code",
        f"objects/t/link-{digest}/lib.so.done": b'{"sizes": {"lib.so": 4}, "printed": "map"}',
    }
    for name, content in ours.items():
        files.put(named / name, content)
    with empty_cache.locked():
        assert {*files.walk(empty_cache.root)} - {"lock"} == {*ours}


def test_only_this_machines_target_is_sure_to_run_natively(cli):
    listed = {entry["name"]: entry for entry in cli("targets", "--json").json()["targets"]}
    assert listed.keys() == targets.known().keys()
    assert listed[targets.host().name]["evidence_here"] == "ran"


def test_doctor_exits_3_when_sources_cannot_be_had(cli, empty_cache, monkeypatch):
    assert "zig 0.17.1" in cli("doctor").out
    monkeypatch.setattr(shutil, "which", lambda name: None)
    assert sources.store().chosen_route() == "git"
    result = cli("doctor")
    assert result.code == 3
    assert "git is needed" in result.err
