"""Notices when a file in a folder of the cache has been deleted or changed."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from litesmith.system import files


def seal(folder: Path) -> None:
    """Notes, beside a folder, a checksum of each file in it."""
    sums: dict[str, int] = {}
    for parent, _, names in os.walk(folder):
        prefix = Path(parent).relative_to(folder).as_posix()
        sums |= {f"{prefix}/{name}": _checksum(f"{parent}/{name}") for name in names}
    files.write(_checksums_file(folder), msgspec.json.encode(sums))


def is_sealed(folder: Path) -> bool:
    return _checksums_file(folder).exists()


def is_intact(folder: Path) -> bool:
    """Whether a folder still has all that it was sealed with. Asking counts as using it."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        sums = msgspec.json.decode(_checksums_file(folder).read_bytes(), type=dict[str, int])
        os.utime(_checksums_file(folder))
        return folder.is_dir() and all(_checksum(f"{folder}/{n}") == s for n, s in sums.items())
    return False


def _checksums_file(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.sums")


def _checksum(path: str) -> int:
    # A Path for each of a tree's files would take far longer.
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
        return zlib.crc32(stream.read())
