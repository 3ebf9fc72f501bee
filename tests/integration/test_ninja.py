"""What Ninja did is learnt from its exit code and its files, whatever it prints."""

from pathlib import Path

import pytest

from litesmith import toolchain
from litesmith.core import targets
from litesmith.system.errors import BuildError
from litesmith.toolchain.ninja import Ninja

GOOD = "int good;"


@pytest.fixture
def ninja(empty_cache):
    return Ninja(empty_cache, toolchain.find(), 1, Path("log").resolve(), lambda *_: None)


def compiling(ninja, code):
    source = f"{ninja.generated({'code.c': code})}/code.c"
    return ninja.step(targets.host(), "code-{}.o", ["clang", "-c", source])


@pytest.mark.parametrize("colour", ["0", "1"])
def test_a_failure_is_not_cached_and_a_success_beside_it_is(ninja, monkeypatch, colour):
    monkeypatch.setenv("CLICOLOR_FORCE", colour)
    good, bad = compiling(ninja, GOOD), compiling(ninja, "int bad = ;")
    ninja.run([good])
    written = ninja.path(good).stat().st_mtime_ns
    for _ in range(2):
        with pytest.raises(BuildError, match="error: expected expression"):
            ninja.run([good, bad, compiling(ninja, "int worse = ;")])
    assert ninja.path(good).stat().st_mtime_ns == written


def test_a_success_that_prints_like_a_failure_is_cached(ninja):
    step = compiling(ninja, '#pragma message "\\nFAILED: nothing\\nninja: error: none"\n' + GOOD)
    ninja.run([step])
    written = ninja.path(step).stat().st_mtime_ns
    ninja.run([step])
    assert "FAILED: nothing" in ninja.log.read_text()
    assert ninja.path(step).stat().st_mtime_ns == written


def test_a_deleted_object_is_made_again(ninja):
    step = compiling(ninja, GOOD)
    ninja.run([step])
    ninja.path(step).unlink()
    ninja.run([step])
    assert ninja.path(step).exists()


def test_what_a_killed_run_had_finished_is_kept(ninja, monkeypatch):
    step = compiling(ninja, GOOD)
    with monkeypatch.context() as killed:
        killed.setattr(Ninja, "_write_receipts", lambda self: None)
        ninja.run([step])
    written = ninja.path(step).stat().st_mtime_ns
    ninja.run([step])
    assert ninja.path(step).stat().st_mtime_ns == written
