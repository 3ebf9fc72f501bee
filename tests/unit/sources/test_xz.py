import lzma
import random
import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from litesmith.sources import xz

CONTENT = random.Random(1).randbytes(3000)


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """A stream of several blocks, which Python's lzma reads but cannot write."""
    blocks, index = b"", b"\0" + varint(5)
    for start in range(0, len(CONTENT), 700):
        stream = lzma.compress(CONTENT[start : start + 700])
        own_index = len(stream) - 12 - (struct.unpack("<I", stream[-8:-4])[0] + 1) * 4
        blocks += stream[12:own_index]
        index += stream[own_index + 2 : own_index + 6]  # Two sizes of two bytes each.
    index += bytes(-len(index) % 4)
    footer = struct.pack("<I", len(index) // 4) + stream[6:8]
    checks = (struct.pack("<I", zlib.crc32(part)) for part in (index, footer))
    whole = stream[:12] + blocks + index + b"".join(checks) + footer + b"YZ"
    assert lzma.decompress(whole) == CONTENT
    path = tmp_path_factory.mktemp("xz") / "blocks.xz"
    path.write_bytes(whole)
    return path


@given(st.integers(0, len(CONTENT)), st.integers(1, len(CONTENT)))
def test_any_span_is_what_the_whole_has_there(path, start, length):
    assert b"".join(xz.read_span(path, start, start + length)) == CONTENT[start : start + length]
