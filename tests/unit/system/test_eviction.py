import os
import time

from litesmith.system import files, seals

DAY = 24 * 60 * 60


def add(cache, name, size, days_ago):
    path = cache.root / name
    files.put(path, bytes(size))
    for each in (path, path.parent):
        os.utime(each, (time.time() - days_ago * DAY,) * 2)
    return path


def test_the_longest_unused_go_first_and_what_belongs_together_goes_together(cli, empty_cache):
    paths = [
        add(empty_cache, "objects/t/a.o", 4000, 90),
        add(empty_cache, "objects/t/a.o.done", 0, 1),
        add(empty_cache, "generated/0123456789abcdef/file", 4000, 40),
        add(empty_cache, "objects/t/c.o", 4000, 5),
        add(empty_cache, "objects/t/c.json", 0, 50),
    ]
    assert "Freed 4.0 kB" in cli("cache", "--older-than", "30").out
    assert [path.exists() for path in paths] == [True, True, False, True, True]
    assert cli("cache", "--max-size", "5 kB").code == 0
    assert [path.exists() for path in paths] == [True, True, False, False, False]
    assert cli("cache", "--max-size", "lots").code == 2


def test_what_a_running_command_has_used_stays(cli, empty_cache):
    old = add(empty_cache, "objects/t/old.o", 10, 1)
    with empty_cache.in_use():
        used = add(empty_cache, "objects/t/used.o", 10, 0)
        cli("cache", "--clear")
        assert (old.exists(), used.exists()) == (False, True)
    cli("cache", "--clear")
    assert not used.exists()


def test_a_seal_notices_a_file_that_is_lost_or_changed(tmp_path):
    folder = tmp_path / "tree"
    files.put(folder / "deep/file", b"text")
    assert not seals.is_intact(folder)
    seals.seal(folder)
    assert seals.is_intact(folder)
    (folder / "deep/file").write_bytes(b"test")
    assert not seals.is_intact(folder)
    (folder / "deep/file").unlink()
    assert not seals.is_intact(folder)


def test_a_killed_runs_scratch_folder_goes_and_a_living_ones_stays(tmp_path):
    files.put(tmp_path / ".a.1234.tmp/model.tflite", b"")
    files.put(tmp_path / ".a.1234.litesmith-lock", b"")
    with files.scratch_folder(tmp_path / "b") as living, files.scratch_folder(tmp_path / "c"):
        assert living.exists()
    assert [*tmp_path.iterdir()] == []


def test_a_cache_path_that_the_compiler_cannot_take_is_refused(cli, monkeypatch):
    monkeypatch.setenv("LITESMITH_CACHE", 'a "cache"')
    result = cli("cache")
    assert result.code == 2
    assert "its path has a double quote" in result.err
