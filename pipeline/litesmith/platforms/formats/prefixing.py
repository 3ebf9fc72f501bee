"""Hides the symbols of a static library by a prefix, where no linker here can join its objects."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from litesmith.binaries import ar
from litesmith.platforms.formats.protocol import BinaryFormat

PREFIX = "litesmith_private_"


def members(
    binary_format: BinaryFormat,
    inputs: Sequence[Path],
    exports: Sequence[str],
    add_prefix: Callable[[bytes, Collection[str]], bytes],
) -> list[bytes]:
    """The objects among these objects and archives, with a prefix on all symbols but exports."""
    images: list[bytes] = []
    for content in map(Path.read_bytes, inputs):
        images += ar.members(content) if content.startswith(ar.MAGIC) else [content]
    tables = filter(None, map(binary_format.object_symbols, images))
    private = {name for table in tables for name in table.defined}.difference(exports)
    return [add_prefix(image, private) for image in images]
