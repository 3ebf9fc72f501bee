"""Reads and writes archives. No member can lead outside the folder that it is unpacked to."""

import gzip
import io
import lzma
import shutil
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from litesmith.system import files
from litesmith.system.errors import InputError

MAX_EXPANDED_BYTES = 2 * 1024**3
MAX_MEMBERS = 100_000
MAX_DEPTH = 4
SUFFIXES = (
    *(".aab", ".aar", ".apk", ".ipa", ".jar", ".task", ".whl", ".zip"),
    *(".tar", ".tar.bz2", ".tar.gz", ".tar.xz", ".tgz"),
)

# Fixed, so that the same files make the same archive. This is 1980, as in zip files.
_TIMESTAMP = 315532800

_ZIP_END = struct.Struct("<12xII2x")  # The central directory's size and offset.
_ZIP_ENTRY = struct.Struct("<28xHHH12x")  # The lengths of the name, extra field and comment.
_ZIP_LOCAL_HEADER = struct.Struct("<26xHH")  # The lengths of the name and the extra field.
_COMPRESSED = (b"\x1f\x8b", b"\xfd7zXZ", b"BZh")
_UNPACK = "Unpack it yourself, and name the files that matter."

# zipfile raises RuntimeError for encryption and unknown methods, and ValueError for bad offsets.
READ_ERRORS = (
    *(tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, struct.error),
    *(EOFError, OSError, RuntimeError, ValueError),
)

Member = tuple[str, bytes]


def read_tar(
    chunks: Iterable[bytes], origin: str, wanted: Callable[[str], bool] = lambda name: True
) -> Iterator[Member]:
    """The regular files of a tar stream, compressed or not, that `wanted` picks."""
    limits = _SizeLimits(origin)
    with _reporting_damage(origin):
        yield from _tar_members(io.BufferedReader(_Chunks(chunks)), limits, wanted)


def walk(path: Path, wanted: Callable[[str], bool] = lambda name: True) -> dict[str, bytes]:
    """The files of a zip or tar archive that `wanted` picks, with those of archives inside it.

    A nested file is named `outer.aar/inner.so`. The limits are for all the levels together.
    """
    found: dict[str, bytes] = {}
    limits = _SizeLimits(str(path))

    def visit(stream: IO[bytes], prefix: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise InputError(f"{path} nests archives over {MAX_DEPTH} deep.", _UNPACK)
        for name, content in _members(
            stream, limits, lambda name: wanted(name) or name.lower().endswith(SUFFIXES)
        ):
            if wanted(name):
                found[prefix + name] = content
            if name.lower().endswith(SUFFIXES) and is_archive(content):
                visit(io.BytesIO(content), f"{prefix}{name}/", depth + 1)

    with path.open("rb") as stream:
        visit(stream, "", 1)
    return found


def is_archive(start: bytes) -> bool:
    return _is_zip(start) or start.startswith(_COMPRESSED) or start[257:262] == b"ustar"


def is_archive_file(path: Path) -> bool:
    """Whether a file is a zip or tar archive, by its name or else by its content."""
    if path.name.lower().endswith(SUFFIXES):
        return True
    with path.open("rb") as stream:
        return _is_zip(stream.read(8)) or tarfile.is_tarfile(path)


def appended_zip_offsets(data: memoryview) -> list[int]:
    """Where a zip at the end of `data` holds 32-bit offsets from the start of `data`.

    Empty if there is none, or if its offsets count from its own start.
    """
    tail = max(len(data) - _ZIP_END.size - 0xFFFF, 0)  # The end record may have a comment.
    found = bytes(data[tail : len(data) - _ZIP_END.size + 4]).rfind(b"PK\x05\x06")
    if found < 0:
        return []
    end = tail + found
    size, at = _ZIP_END.unpack_from(data, end)
    if at + size != end:
        return []
    positions = [end + 16]
    while at + _ZIP_ENTRY.size <= end:
        positions.append(at + 42)
        at += _ZIP_ENTRY.size + sum(_ZIP_ENTRY.unpack_from(data, at))
    return positions


def stored_offsets(data: bytes) -> dict[str, int]:
    """Where each uncompressed member of a zip starts. Empty for anything else."""
    offsets = {}
    with suppress(*READ_ERRORS), zipfile.ZipFile(io.BytesIO(data)) as packed:
        for info in packed.infolist():
            if info.compress_type == zipfile.ZIP_STORED:
                lengths = _ZIP_LOCAL_HEADER.unpack_from(data, info.header_offset)
                offsets[info.filename] = info.header_offset + _ZIP_LOCAL_HEADER.size + sum(lengths)
    return offsets


def member_sizes(end: bytes) -> dict[str, int]:
    """The size of each member of a zip, from the end of its file. Empty for anything else."""
    with suppress(*READ_ERRORS), zipfile.ZipFile(io.BytesIO(end)) as packed:
        return {info.filename: info.file_size for info in packed.infolist()}
    return {}


def read_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            yield chunk


def write_tar_gz(path: Path, members: Mapping[str, bytes]) -> None:
    with (
        files.replacing(path) as temporary,
        temporary.open("wb") as raw,
        gzip.GzipFile("", "wb", 6, raw, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as tar,
    ):
        for name, content in sorted(members.items()):
            info = tarfile.TarInfo(name)
            info.size, info.mtime = len(content), _TIMESTAMP
            tar.addfile(info, io.BytesIO(content))


def unpack_trusted_zip(path: Path, folder: Path) -> None:
    """Unpacks a zip with its file modes and links, and with no limit on its size.

    Use it only for a file that has its pinned checksum.
    """
    with _reporting_damage(str(path)), zipfile.ZipFile(path) as packed:
        for info in (info for info in packed.infolist() if not info.is_dir()):
            place, mode = folder / safe_name(info.filename, str(path)), info.external_attr >> 16
            place.parent.mkdir(parents=True, exist_ok=True)
            if stat.S_ISLNK(mode):
                place.symlink_to(packed.read(info).decode())
            else:
                place.write_bytes(packed.read(info))
                place.chmod(0o755 if mode & stat.S_IXUSR else 0o644)


def write_zip(path: Path, members: Mapping[str, bytes]) -> None:
    files.write(path, zipped(members))


def zipped(members: Mapping[str, bytes], links: Mapping[str, str] | None = None) -> bytes:
    """The bytes of a zip of these files and symbolic links. They are the same on every run."""
    entries = {name: (stat.S_IFREG | 0o644, content) for name, content in members.items()}
    entries |= {name: (stat.S_IFLNK | 0o755, to.encode()) for name, to in (links or {}).items()}
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as packed:
        for name, (mode, content) in sorted(entries.items()):
            info = zipfile.ZipInfo(name)  # Its date is fixed by default.
            info.create_system, info.external_attr = 3, mode << 16  # Unix, on every host.
            packed.writestr(info, content, zipfile.ZIP_DEFLATED, 9)
    return stream.getvalue()


def safe_name(name: str, origin: str) -> str:
    """A member's name, if it stays inside the archive on every system."""
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or name[1:2] == ":":
        raise InputError(
            f"{origin} names a path outside itself: {name!r}.", "Do not use this archive."
        )
    return path.as_posix()


@dataclass
class _SizeLimits:
    origin: str
    members: int = 0
    expanded: int = 0

    def count_member(self, name: str, size: int) -> str:
        """Counts a member before it is read, and returns its checked name."""
        self.members += 1
        self.expanded += size
        if self.members > MAX_MEMBERS or self.expanded > MAX_EXPANDED_BYTES:
            raise InputError(
                f"{self.origin} holds over {MAX_MEMBERS} files or {MAX_EXPANDED_BYTES >> 30} GiB.",
                _UNPACK,
            )
        return safe_name(name, self.origin)


def _is_zip(start: bytes) -> bool:
    # MediaPipe pads the start of its bundles, to align the models in them.
    return start[:8].lstrip(b"\0").startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _members(
    stream: IO[bytes], limits: _SizeLimits, wanted: Callable[[str], bool]
) -> Iterator[Member]:
    read = _zip_members if _is_zip(stream.read(8)) else _tar_members
    stream.seek(0)
    with _reporting_damage(limits.origin):
        yield from read(stream, limits, wanted)


def _zip_members(
    stream: IO[bytes], limits: _SizeLimits, wanted: Callable[[str], bool]
) -> Iterator[Member]:
    with zipfile.ZipFile(stream) as packed:
        # All are counted first, so that a bomb is refused before any of it is expanded.
        listing = [(limits.count_member(i.filename, i.file_size), i) for i in packed.infolist()]
        for name, info in listing:
            if not info.is_dir() and wanted(name):
                with packed.open(info) as member:
                    yield name, _content(member)


def _tar_members(
    stream: IO[bytes], limits: _SizeLimits, wanted: Callable[[str], bool]
) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode="r|*") as tar:
        for member in tar:
            name = limits.count_member(member.name, member.size)
            if member.isreg() and wanted(name) and (content := tar.extractfile(member)):
                yield name, _content(content)


def _content(member: IO[bytes]) -> bytes:
    """Reads a member in pieces. At one go, it would be in memory twice."""
    whole = io.BytesIO()
    shutil.copyfileobj(member, whole)
    return whole.getvalue()


@contextmanager
def _reporting_damage(origin: str) -> Iterator[None]:
    try:
        yield
    except READ_ERRORS as error:
        raise InputError(f"{origin} is damaged: {error}.", "Get the file again.") from None


class _Chunks(io.RawIOBase):
    """A sequence of byte strings, read as one file."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if not self._rest:
            self._rest = memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count] = self._rest[:count]
        self._rest = self._rest[count:]
        return count
