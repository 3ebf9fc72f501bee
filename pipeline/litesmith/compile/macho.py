"""What `codesign -s -` and `lipo -create` do, on any host.

The layouts are those of Apple's <mach-o/loader.h>, <mach-o/fat.h> and <kern/cs_blobs.h>.
"""

import hashlib
import struct
from collections.abc import Iterator, Sequence

_HEADER_SIZE = 32
_LC_SEGMENT_64 = 0x19
_LC_CODE_SIGNATURE = 0x1D
_SLICE_ALIGNMENT_LOG2 = 14
_PAGE_LOG2 = 12

_SUPER_BLOB = struct.Struct(">5I")  # With one entry: its type and offset.
_CODE_DIRECTORY = struct.Struct(">9I4B4I4Q")  # Version 0x20400.
_AD_HOC_BY_A_LINKER = 0x20002  # Unlike other signatures, `strip` and `codesign` may replace it.
_SHA256 = 2


def signed(image: bytes, identifier: str) -> bytes:
    """A thin library with an ad hoc signature. zig signs arm64 only, and that is kept as it is."""
    commands = list(_load_commands(image))
    if any(kind == _LC_CODE_SIGNATURE for kind, _ in commands):
        return image
    segments = {
        image[at + 8 : at + 24].rstrip(b"\0"): at for k, at in commands if k == _LC_SEGMENT_64
    }
    code = bytearray(_padded(image, 16))
    page, name = 1 << _PAGE_LOG2, identifier.encode() + b"\0"
    starts = range(0, len(code), page)
    hashes_at = _CODE_DIRECTORY.size + len(name)
    directory_size = hashes_at + 32 * len(starts)
    size = _SUPER_BLOB.size + directory_size

    # The load commands are signed too, so they must describe the signature before it is made.
    count, length = struct.unpack_from("<2I", code, 16)
    end = _HEADER_SIZE + length
    assert not any(code[end : end + 16]), "the linker left no room for another load command"
    struct.pack_into("<2I", code, 16, count + 1, length + 16)
    struct.pack_into("<4I", code, end, _LC_CODE_SIGNATURE, 16, len(code), size)
    sizes_at = segments[b"__LINKEDIT"] + 32
    _, start, _ = struct.unpack_from("<3Q", code, sizes_at)
    stored = len(code) + size - start
    struct.pack_into("<3Q", code, sizes_at, stored + -stored % page, start, stored)

    text_start, text_size = struct.unpack_from("<2Q", code, segments[b"__TEXT"] + 40)
    directory = _CODE_DIRECTORY.pack(
        *(0xFADE0C02, directory_size, 0x20400, _AD_HOC_BY_A_LINKER),
        *(hashes_at, _CODE_DIRECTORY.size, 0, len(starts), len(code)),
        *(32, _SHA256, 0, _PAGE_LOG2),
        *(0, 0, 0, 0, 0, text_start, text_size, 0),
    )
    hashes = (hashlib.sha256(code[at : at + page]).digest() for at in starts)
    index = _SUPER_BLOB.pack(0xFADE0CC0, size, 1, 0, _SUPER_BLOB.size)
    return b"".join((code, index, directory, name, *hashes))


def joined(images: Sequence[bytes]) -> bytes:
    """One universal file. Each slice is copied unchanged, so its signature holds."""
    header = struct.pack(">2I", 0xCAFEBABE, len(images))
    alignment = 1 << _SLICE_ALIGNMENT_LOG2
    body = bytes(alignment)
    for image in images:
        body = _padded(body, alignment)
        cpu = struct.unpack_from("<2I", image, 4)
        header += struct.pack(">5I", *cpu, len(body), len(image), _SLICE_ALIGNMENT_LOG2)
        body += image
    return header + body[len(header) :]


def _load_commands(image: bytes) -> Iterator[tuple[int, int]]:
    at = _HEADER_SIZE
    for _ in range(struct.unpack_from("<I", image, 16)[0]):
        kind, size = struct.unpack_from("<2I", image, at)
        yield kind, at
        at += size


def _padded(data: bytes, alignment: int) -> bytes:
    return data + bytes(-len(data) % alignment)
