"""Reads part of an xz file without decompressing what comes before it.

The file's index lists its independent blocks: see sections 2.1.2 and 4 of "The .xz File Format".
"""

import lzma
import os
import struct
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

_HEADER_BYTES = _FOOTER_BYTES = 12
_MAX_THREADS = 8  # Each holds a whole block in memory.


@dataclass(frozen=True)
class _Block:
    packed_start: int
    packed_size: int
    start: int
    size: int


def read_span(path: Path, start: int, end: int) -> Iterator[bytes]:
    """Bytes `start` to `end` of the content, in order, decompressed on several cores."""

    def unpack(block: _Block) -> bytes:
        with path.open("rb") as stream:
            header = stream.read(_HEADER_BYTES)
            stream.seek(block.packed_start)
            content = lzma.LZMADecompressor().decompress(header + stream.read(block.packed_size))
        return content[max(start - block.start, 0) : end - block.start]

    threads = min(os.cpu_count() or 1, _MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[bytes]] = deque()
        for block in _blocks(path):
            if block.start < end and start < block.start + block.size:
                ahead.append(pool.submit(unpack, block))
                if len(ahead) > threads:
                    yield ahead.popleft().result()
        for pending in ahead:
            yield pending.result()


def _blocks(path: Path) -> Iterator[_Block]:
    with path.open("rb") as stream:
        stream.seek(-_FOOTER_BYTES, os.SEEK_END)
        index_size = (struct.unpack_from("<I", stream.read(), 4)[0] + 1) * 4
        stream.seek(-_FOOTER_BYTES - index_size, os.SEEK_END)
        numbers = _varints(stream.read(index_size)[1:])
    packed_start, start = _HEADER_BYTES, 0
    for _ in range(next(numbers)):
        packed_size, size = (next(numbers) + 3) // 4 * 4, next(numbers)
        yield _Block(packed_start, packed_size, start, size)
        packed_start, start = packed_start + packed_size, start + size


def _varints(data: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield value
            value = shift = 0
