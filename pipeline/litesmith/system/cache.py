"""The cache: where it is, what lives in it, and who may write to it."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from litesmith.system import cache_upgrade, console, files
from litesmith.system.errors import InputError

if TYPE_CHECKING:
    import filelock

OWN_FOLDER = "litesmith.cache"
AREAS = {
    "downloads": "archives that have not been unpacked yet",
    "sources": "pinned sources, as fetched and as patched",
    "generated": "generated and tailored source files",
    "objects": "compiled objects and linked libraries",
    "zig": "the compiler's C and C++ libraries",
    "ndk": "the Android NDK, if it was downloaded",
    "bazel": "TensorFlow's whole tree, and what Bazel made of it",
    "wine": "the Windows that Wine runs proofs in",
    "logs": "compiler logs",
    "rejected": "the last build of each target that failed its checks",
    "running": "a mark for each command that is using the cache",
}


def note_use(path: Path) -> Path:
    """Marks an entry as just used, if it exists, since pruning takes the oldest first."""
    with suppress(FileNotFoundError):
        os.utime(path)
    return path


@dataclass(frozen=True)
class Cache:
    """The folder that holds sources, objects and logs between builds."""

    root: Path
    """All that is in it is Litesmith's, and may be deleted."""

    @classmethod
    def default(cls) -> "Cache":
        """The cache inside the folder that LITESMITH_CACHE names, or else the user's own."""
        root = Path(platformdirs.user_cache_dir("litesmith", appauthor=False)).resolve()
        if named := os.environ.get("LITESMITH_CACHE"):
            chosen = Path(named).expanduser().resolve()
            if chosen != root:  # It may hold the user's files too, under any name.
                root = chosen / OWN_FOLDER
        if '"' in str(root):  # zig lists a file's headers in a form that has no escape for it.
            raise InputError(
                f"The compiler cannot work in {root}, because its path has a double quote.",
                "Set LITESMITH_CACHE to another folder.",
            )
        return cls(root)

    def area(self, name: str) -> Path:
        """The folder of one of the `AREAS`."""
        assert name in AREAS
        return self.root / name

    def in_use(self) -> AbstractContextManager[Path]:
        """Keeps pruning away from whatever is used from now on, until the block ends."""
        return files.scratch_folder(self.area("running") / "mark")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Holds the cache's lock, waiting for it if need be, so that there is one writer.

        A build uses every core, so a second gains nothing by starting.
        """
        lock = self._lock()
        if not self._try_acquire(lock):
            console.status(f"Waiting for another Litesmith that is using {self.root}")
            lock.acquire()
        try:
            if lock.lock_counter == 1:  # It can be taken again by whoever holds it.
                self._remove_leftovers()
                self._upgrade()
            yield
        finally:
            lock.release()

    @contextmanager
    def locked_if_free(self) -> Iterator[bool]:
        """Holds the cache's lock if that takes no waiting, and yields whether it does."""
        lock = self._lock()
        is_free = self._try_acquire(lock)
        try:
            yield is_free
        finally:
            if is_free:
                lock.release()

    def _upgrade(self) -> None:
        """Takes in the sources and objects that lie directly in the folder that the user named."""
        if self.root.name == OWN_FOLDER:
            cache_upgrade.move(self.root.parent, self.root)

    def _lock(self) -> "filelock.BaseFileLock":
        import filelock  # Late, because it loads asyncio and most commands never lock.

        self.root.mkdir(parents=True, exist_ok=True)
        return filelock.FileLock(self.root / "lock", is_singleton=True)

    @staticmethod
    def _try_acquire(lock: "filelock.BaseFileLock") -> bool:
        try:
            lock.acquire(blocking=False)
        except TimeoutError:
            return False
        return True

    def _remove_leftovers(self) -> None:
        """Removes what a killed run left half-written."""
        for name in ("downloads", "sources"):
            for leftover in self.area(name).glob(".*.tmp"):
                files.remove_tree(leftover)
