"""The binary formats. Each is a module here, and one line of `REGISTRY`."""

from litesmith.core.targets import Slice
from litesmith.platforms.formats import elf, macho, pe, wasm
from litesmith.platforms.formats.protocol import BinaryFormat

REGISTRY: list[BinaryFormat] = [
    elf.Elf(),
    macho.MachO(),
    pe.Pe(),
    wasm.WebAssembly(),
]


def of_target(target: Slice) -> BinaryFormat:
    return {item.name: item for item in REGISTRY}[target.os.format]


def of_file(data: bytes) -> BinaryFormat | None:
    """The format of a linked file, by how it starts."""
    return next((item for item in REGISTRY if item.recognises(data)), None)
