"""Keeps the cache within a size, by deleting what has gone unused for longest."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from litesmith.system import documents, files
from litesmith.system.cache import Cache

LIMIT_VARIABLE = "LITESMITH_CACHE_LIMIT"
DEFAULT_LIMIT = "10 GB"

# What is deleted at once, as a pattern in each area, or else the whole area. Names that differ only
# after a dot go too.
_ENTRIES = {
    "downloads": "*",
    "sources": "*",
    "generated": "*",
    "objects": "*/*",
    "logs": "*",
    "rejected": "*",
    "ndk": "*",
    "zig": "",
    "bazel": "",
    "wine": "",
}
_CLOCK_SLACK_SECONDS = 2  # Some file systems keep times no finer.


@dataclass(frozen=True)
class Entry:
    """Files that are of use only together."""

    area: str
    paths: Sequence[Path]
    size: int
    last_used: float


def limit() -> int:
    """The size that builds keep the cache under."""
    return documents.parse_size(os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT, LIMIT_VARIABLE)


def keep_under(cache: Cache, size: int) -> None:
    """Prunes the cache to a size, unless nothing has been compiled since that was last done."""
    note = cache.area("running") / "limit"
    if note.exists() and note.read_bytes() == str(size).encode():
        # Whatever compiles writes a log.
        logs = cache.area("logs").glob("*.log")
        if all(log.stat().st_mtime_ns < note.stat().st_mtime_ns for log in logs):
            return
    with cache.locked_if_free() as is_free:
        if is_free:  # Otherwise the build that holds it will prune as it ends.
            prune(cache, size=size)
            files.write(note, str(size))


def entries(cache: Cache) -> Iterator[Entry]:
    """All that the cache holds."""
    for area, pattern in _ENTRIES.items():
        folder = cache.area(area)
        groups = defaultdict(list)
        for path in folder.glob(pattern) if pattern else [folder]:
            groups[path.parent, path.name.lstrip(".").partition(".")[0]].append(path)
        for paths in groups.values():
            with suppress(FileNotFoundError):  # Nothing is there, or a build has just renamed it.
                last_used = max(path.lstat().st_mtime for path in paths)
                yield Entry(area, paths, sum(map(_size, paths)), last_used)


def prune(cache: Cache, *, size: int | None = None, age: float | None = None) -> int:
    """Deletes down to a size, and what is older than some seconds. Returns the bytes freed.

    What any running command has used stays, even if the cache is then larger.
    """
    with cache.locked():
        files.remove_abandoned_folders(cache.area("running"))
        started = min(_start_times(cache), default=float("inf"))
        found = sorted(entries(cache), key=lambda entry: entry.last_used)
        before = left = sum(entry.size for entry in found)
        for entry in found:
            is_too_much = size is not None and left > size
            is_too_old = age is not None and entry.last_used < time.time() - age
            if entry.last_used >= started - _CLOCK_SLACK_SECONDS or not (is_too_much or is_too_old):
                break
            for path in entry.paths:
                _delete(path)
            left -= entry.size
    return before - left


def _start_times(cache: Cache) -> Iterator[float]:
    for mark in cache.area("running").glob(".*.tmp"):
        with suppress(FileNotFoundError):  # Its command has just ended.
            yield mark.stat().st_mtime


def _delete(path: Path) -> None:
    if not path.is_dir():
        path.unlink(missing_ok=True)
        return
    with files.scratch_folder(path) as scratch:  # An interruption must not leave half of it.
        path.rename(scratch / "old")


def _size(path: Path | str) -> int:
    try:
        with os.scandir(path) as found:
            return sum(
                _size(item.path)
                if item.is_dir(follow_symlinks=False)
                else item.stat(follow_symlinks=False).st_size
                for item in found
            )
    except NotADirectoryError:
        return os.lstat(path).st_size
