"""Hashing, and writes that either happen completely or not at all."""

import glob
import hashlib
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from litesmith.system.errors import InputError

_LOCK_SUFFIX = ".litesmith-lock"


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def short_digest(*parts: str) -> str:
    """Names a cache entry after everything that went into it."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def walk(root: Path) -> list[str]:
    """The files under `root`, as sorted relative names with forward slashes."""
    return sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())


def is_pattern(path: Path) -> bool:
    """Whether a name has wildcards, and is not that of a file which has such characters."""
    return any(character in str(path) for character in "*?[") and not path.exists()


def matching(pattern: Path) -> list[Path]:
    """The files and folders that a pattern matches, sorted. There must be some."""
    # Folders that exist are taken literally: they may have brackets in their names.
    base = next((parent for parent in pattern.parents if parent.is_dir()), pattern.parent)
    names = glob.glob(str(pattern.relative_to(base)), root_dir=base, recursive=True)  # noqa: PTH207
    if not names:
        raise InputError(f"No file matches {pattern}.", "Check the pattern.")
    return [base / name for name in sorted(names)]


def put(path: Path, content: bytes) -> None:
    """Writes a file inside a folder that is itself still temporary."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def write(path: Path, content: str | bytes | memoryview) -> None:
    """Writes a file completely or not at all."""
    with replacing(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a name for a new file, which becomes `path` if the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path} is a folder.", "Name a file.")
    temporary = _temporary_name(path)
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def scratch_folder(beside: Path, mode: int = 0o777) -> Iterator[Path]:
    """A temporary folder on the same file system as `beside`, so that it can be renamed to it.

    A lock beside it shows that it is in use. Without that, the next run removes it.
    """
    import filelock  # Late, because it loads asyncio and most commands never lock.

    folder = _temporary_name(beside)
    remove_abandoned_folders(folder.parent)
    lock = folder.with_suffix(_LOCK_SUFFIX)
    try:
        with filelock.FileLock(lock):
            folder.mkdir(mode)
            try:
                yield folder
            finally:
                remove_tree(folder)
    finally:
        with suppress(OSError):  # On Windows, another run may have it open.
            lock.unlink()


def temporary_folder() -> AbstractContextManager[Path]:
    """A private folder among the system's temporary ones."""
    return scratch_folder(Path(tempfile.gettempdir(), "litesmith"), 0o700)


def remove_abandoned_folders(parent: Path) -> None:
    """Removes the scratch folders that killed runs have left in a folder."""
    import filelock

    for lock in parent.glob(f".*{_LOCK_SUFFIX}"):
        folder = lock.with_suffix(".tmp")
        # Without its folder, a lock may be about to be taken. It may also be another user's.
        with suppress(OSError):
            if folder.exists():
                with filelock.FileLock(lock, blocking=False):
                    remove_tree(folder)
                lock.unlink()


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yields an empty folder, which becomes `path` if the block succeeds. A link stays a link."""
    if path.is_symlink():
        path = path.resolve()
    with scratch_folder(path) as folder:
        yield folder
        previous = _temporary_name(path)
        if path.exists():
            path.rename(previous)
        try:
            folder.rename(path)
        except BaseException:
            if previous.exists():
                previous.rename(path)
            raise
        remove_tree(previous)


def remove_tree(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    if root.exists():  # git leaves read-only files, and Bazel read-only folders.
        for path in (path for path in root.rglob("*") if not path.is_symlink()):
            path.chmod(0o700)
        shutil.rmtree(root, ignore_errors=True)


def _temporary_name(path: Path) -> Path:
    path = path.absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    # Short, since these nest and Windows limits a path to 260 characters.
    return path.with_name(f".{path.name[:12]}.{secrets.token_hex(4)}.tmp")
