"""Finishes Mach-O libraries on any host, as `strip`, `codesign`, `lipo` and their like would.

The layouts are those of Apple's <mach-o/loader.h>, <mach-o/fat.h> and <kern/cs_blobs.h>.
"""

import hashlib
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

MAGIC, _UNIVERSAL_MAGIC = b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"
_HEADER_SIZE = 32
_LOCAL_SYMBOL = 0x80000000
_FIRST_FLAG = 0x40000000  # An indirect symbol from here on is no index.
_LC_SYMTAB = 0x02
_LC_DYSYMTAB = 0x0B
_LC_ID_DYLIB = 0x0D
_LC_LOAD_DYLINKER = 0x0E
_LC_SEGMENT_64 = 0x19
_LC_UUID = 0x1B
_LC_CODE_SIGNATURE = 0x1D
_LC_ENCRYPTION_INFO_64 = 0x2C
_LC_BUILD_VERSION = 0x32
_DYLIB = 6
_ARM64 = 0x0100000C
_SLICE_ALIGNMENT_LOG2 = 14
_PAGE_LOG2 = 12

_SYMBOL = struct.Struct("<IBBHQ")
_SUPER_BLOB = struct.Struct(">5I")  # With one entry: its type and offset.
_CODE_DIRECTORY = struct.Struct(">9I4B4I4Q")  # Version 0x20400.
_AD_HOC_BY_A_LINKER = 0x20002  # Unlike other signatures, `strip` and `codesign` may replace it.
_SHA256 = 2


class Symbol(NamedTuple):
    """An entry of the symbol table."""

    name: bytes
    type: int
    section: int
    description: int
    address: int

    def is_external(self) -> bool:
        """Whether other objects can refer to it, even if only inside one library."""
        return self.type & 0xE1 == 0x01


class Segment(NamedTuple):
    """A part of a linked file that the loader maps."""

    name: str
    address: int
    memory_size: int
    offset: int
    file_size: int


class Layout(NamedTuple):
    """How a linker has arranged a thin library."""

    page_size: int
    segments: list[Segment]
    encrypted: range | None
    """The offsets of the bytes that the App Store will encrypt."""
    names_loader: bool
    """Whether it has LC_LOAD_DYLINKER, which is for programs."""


def is_library(image: bytes) -> bool:
    """Whether a thin file is a 64-bit dynamic library."""
    return image[:4] == MAGIC and image[12:16] == struct.pack("<I", _DYLIB)


def platform(image: bytes) -> int:
    """Apple's number for the platform of a thin file, or 0 if it has none."""
    at = dict(_load_commands(image)).get(_LC_BUILD_VERSION)
    return struct.unpack_from("<I", image, at + 8)[0] if at else 0


def layout(image: bytes) -> Layout:
    segments, encrypted, names_loader = [], None, False
    for kind, at in _load_commands(image):
        if kind == _LC_SEGMENT_64:
            name, *numbers = struct.unpack_from("<16s4Q", image, at + 8)
            segments.append(Segment(name.rstrip(b"\0").decode("latin-1"), *numbers))
        elif kind == _LC_ENCRYPTION_INFO_64:
            start, size = struct.unpack_from("<2I", image, at + 8)
            encrypted = range(start, start + size)
        elif kind == _LC_LOAD_DYLINKER:
            names_loader = True
    is_arm = struct.unpack_from("<I", image, 4)[0] == _ARM64
    return Layout(16384 if is_arm else 4096, segments, encrypted, names_loader)


def with_apples_layout(image: bytes) -> bytes:
    """A thin library in whole pages, that names no loader. One of Apple's linker stays as it is.

    zig starts each segment on a page too, so only sizes change, and nothing moves.
    """
    before, result = layout(image), bytearray(image)

    def whole(size: int) -> int:
        return size + -size % before.page_size

    for segment in before.segments[:-1]:  # The last one ends with the file.
        end, size = segment.offset + segment.file_size, whole(segment.file_size)
        assert not any(image[end : segment.offset + size]), "variables would not start as zero"
        at = _segment(image, segment.name.encode()) + 32
        struct.pack_into("<3Q", result, at, whole(segment.memory_size), segment.offset, size)
    if before.encrypted is not None:
        at = _command(image, _LC_ENCRYPTION_INFO_64) + 12
        struct.pack_into("<I", result, at, whole(len(before.encrypted)))
    if before.names_loader:
        _remove_command(result, _command(image, _LC_LOAD_DYLINKER))
    return bytes(result)


def symbols(image: bytes) -> list[Symbol]:
    """The symbol table of a thin file. An object that defines and needs nothing has none."""
    if all(kind != _LC_SYMTAB for kind, _ in _load_commands(image)):
        return []
    at, count, names = struct.unpack_from("<3I", image, _command(image, _LC_SYMTAB) + 8)
    return [
        Symbol(image[names + name_at : image.index(0, names + name_at)], *rest)
        for name_at, *rest in _SYMBOL.iter_unpack(image[at : at + count * _SYMBOL.size])
    ]


def stored_sections(image: bytes) -> dict[int, range]:
    """The addresses of each section that takes room in the file, by its number."""
    starts: list[int] = []
    for kind, at in _load_commands(image):
        if kind == _LC_SEGMENT_64:
            count = struct.unpack_from("<I", image, at + 64)[0]
            starts += range(at + 72, at + 72 + 80 * count, 80)
    rows = enumerate((struct.unpack_from("<2QI", image, at + 32) for at in starts), 1)
    return {number: range(start, start + size) for number, (start, size, at) in rows if at}


def uuid(image: bytes) -> bytes:
    at = _command(image, _LC_UUID) + 8
    return image[at : at + 16]


def stripped(image: bytes) -> bytes:
    """A thin library without its local symbols, and without its signature."""
    symtab, dysymtab = _command(image, _LC_SYMTAB), _command(image, _LC_DYSYMTAB)
    _, dropped, _, exports, _, imports = struct.unpack_from("<6I", image, dysymtab + 8)
    indirect_at, count = struct.unpack_from("<2I", image, dysymtab + 56)
    indirect = [
        _without_locals(index, dropped)
        for index in struct.unpack_from(f"<{count}I", image, indirect_at)
    ]
    entries, names = _symbol_table(symbols(image)[dropped:])

    # Linkers end the file with the symbols, the indirect ones, the names and the signature.
    result = bytearray(image[: struct.unpack_from("<I", image, symtab + 8)[0]]) + entries
    struct.pack_into("<6I", result, dysymtab + 8, 0, 0, 0, exports, exports, imports)
    struct.pack_into("<I", result, dysymtab + 56, len(result))
    result += _padded(struct.pack(f"<{count}I", *indirect), 8)
    struct.pack_into("<3I", result, symtab + 12, exports + imports, len(result), len(names))
    kind, at = [*_load_commands(image)][-1]
    if kind == _LC_CODE_SIGNATURE:
        _remove_command(result, at)
    result += names
    _end_last_segment(result, len(result))
    return bytes(result)


def with_symbols(image: bytes, table: Sequence[Symbol]) -> bytes:
    """An object file with the same symbols under other names."""
    command = _command(image, _LC_SYMTAB)
    at, _, names_at, size = struct.unpack_from("<4I", image, command + 8)
    entries, names = _symbol_table(table)
    result = bytearray(image[:names_at] if names_at + size == len(image) else image)
    result[at : at + len(entries)] = entries
    struct.pack_into("<2I", result, command + 16, len(result), len(names))
    return bytes(result + names)


def signed(image: bytes, identifier: str) -> bytes:
    """A thin library with a valid ad hoc signature."""
    for kind, at in _load_commands(image):
        if kind == _LC_CODE_SIGNATURE:
            return _hashed_again(image, struct.unpack_from("<I", image, at + 8)[0])
    code = bytearray(_padded(image, 16))
    page, name = 1 << _PAGE_LOG2, identifier.encode() + b"\0"
    starts = range(0, len(code), page)
    hashes_at = _CODE_DIRECTORY.size + len(name)
    directory_size = hashes_at + 32 * len(starts)
    size = _SUPER_BLOB.size + directory_size

    # The load commands are signed too, so they must describe the signature before it is made.
    count, length = struct.unpack_from("<2I", code, 16)
    end = _commands_end(image)
    assert not any(code[end : end + 16]), "the linker left no room for another load command"
    struct.pack_into("<2I", code, 16, count + 1, length + 16)
    struct.pack_into("<4I", code, end, _LC_CODE_SIGNATURE, 16, len(code), size)
    _end_last_segment(code, len(code) + size)

    text_start, text_size = struct.unpack_from("<2Q", code, _segment(image, b"__TEXT") + 40)
    directory = _CODE_DIRECTORY.pack(
        *(0xFADE0C02, directory_size, 0x20400, _AD_HOC_BY_A_LINKER),
        *(hashes_at, _CODE_DIRECTORY.size, 0, len(starts), len(code)),
        *(32, _SHA256, 0, _PAGE_LOG2),
        *(0, 0, 0, 0, 0, text_start, text_size, 0),
    )
    index = _SUPER_BLOB.pack(0xFADE0CC0, size, 1, 0, _SUPER_BLOB.size)
    return b"".join((code, index, directory, name, _page_hashes(bytes(code), page)))


def joined(images: Sequence[bytes]) -> bytes:
    """One universal file. Each slice is copied unchanged, so its signature holds."""
    if len(images) == 1:
        return images[0]
    header = _UNIVERSAL_MAGIC + struct.pack(">I", len(images))
    alignment = 1 << _SLICE_ALIGNMENT_LOG2
    body = bytes(alignment)
    for image in images:
        body = _padded(body, alignment)
        # A static library has the CPU of its first object.
        cpu = struct.unpack_from("<2I", image, image.index(MAGIC) + 4)
        header += struct.pack(">5I", *cpu, len(body), len(image), _SLICE_ALIGNMENT_LOG2)
        body += image
    return header + body[len(header) :]


def slices(image: bytes) -> list[bytes]:
    """Splits a universal file into its thin ones. A thin file gives itself."""
    if not image.startswith(_UNIVERSAL_MAGIC):
        return [image]
    entries = image[8 : 8 + 20 * int.from_bytes(image[4:8])]
    return [image[at : at + size] for _, _, at, size, _ in struct.iter_unpack(">5I", entries)]


def renamed(image: bytes, install_name: str) -> bytes:
    """A thin library that programs will look for under another name. It must be signed again."""
    at = _command(image, _LC_ID_DYLIB)
    size, name_at = struct.unpack_from("<2I", image, at + 4)
    command = bytearray(_padded(image[at : at + name_at] + install_name.encode() + b"\0", 8))
    struct.pack_into("<I", command, 4, len(command))
    end = _commands_end(image)
    head = bytearray(image[:at] + command + image[at + size : end])
    struct.pack_into("<I", head, 20, len(head) - _HEADER_SIZE)
    assert not any(image[end : len(head)]), "the linker left no room for a longer name"
    return bytes(head.ljust(end, b"\0")) + image[max(end, len(head)) :]


def _without_locals(index: int, dropped: int) -> int:
    """An indirect symbol, once so many local ones have gone from the start of the table."""
    if index >= _FIRST_FLAG:
        return index
    return _LOCAL_SYMBOL if index < dropped else index - dropped


def _symbol_table(table: Sequence[Symbol]) -> tuple[bytes, bytes]:
    """The entries of a symbol table, and the names that they point to."""
    entries, names = bytearray(), bytearray(b" \0")
    for symbol in table:
        entries += _SYMBOL.pack(len(names), *symbol[1:])
        names += symbol.name + b"\0"
    return bytes(entries), _padded(bytes(names), 8)


def _remove_command(image: bytearray, at: int) -> None:
    count, length = struct.unpack_from("<2I", image, 16)
    size, end = struct.unpack_from("<I", image, at + 4)[0], _HEADER_SIZE + length
    image[at:end] = image[at + size : end] + bytes(size)
    struct.pack_into("<2I", image, 16, count - 1, length - size)


def _end_last_segment(image: bytearray, end: int) -> None:
    at = _segment(bytes(image), b"__LINKEDIT") + 32
    start = struct.unpack_from("<Q", image, at + 8)[0]
    size = end - start
    struct.pack_into("<3Q", image, at, size + -size % (1 << _SLICE_ALIGNMENT_LOG2), start, size)


def _segment(image: bytes, name: bytes) -> int:
    segments = (at for kind, at in _load_commands(image) if kind == _LC_SEGMENT_64)
    return next(at for at in segments if image[at + 8 : at + 24].rstrip(b"\0") == name)


def _command(image: bytes, wanted: int) -> int:
    return next(at for kind, at in _load_commands(image) if kind == wanted)


def _hashed_again(image: bytes, signature_at: int) -> bytes:
    directory_at = signature_at + _SUPER_BLOB.unpack_from(image, signature_at)[4]
    fields = _CODE_DIRECTORY.unpack_from(image, directory_at)
    hashes, start = _page_hashes(image[:signature_at], 1 << fields[12]), directory_at + fields[4]
    return image[:start] + hashes + image[start + len(hashes) :]


def _page_hashes(code: bytes, page: int) -> bytes:
    starts = range(0, len(code), page)
    return b"".join(hashlib.sha256(code[at : at + page]).digest() for at in starts)


def _commands_end(image: bytes) -> int:
    return _HEADER_SIZE + int(struct.unpack_from("<I", image, 20)[0])


def _load_commands(image: bytes) -> Iterator[tuple[int, int]]:
    at = _HEADER_SIZE
    for _ in range(struct.unpack_from("<I", image, 16)[0]):
        kind, size = struct.unpack_from("<2I", image, at)
        yield kind, at
        at += size


def _padded(data: bytes, alignment: int) -> bytes:
    return data + bytes(-len(data) % alignment)
