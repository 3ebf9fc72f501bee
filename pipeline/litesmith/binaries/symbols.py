"""The symbols that an object file defines and needs."""

import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from litesmith.binaries import macho
from litesmith.system import files
from litesmith.system.errors import BuildError

if TYPE_CHECKING:
    import lief
else:
    from litesmith.binaries import late_lief as lief


_COFF_MACHINES = (b"\x64\x86", b"\x64\xaa")
_COFF_SYMBOL = struct.Struct("<8sIH2xBB")
_COFF_EXTERNAL, _COFF_WEAK = 2, 105
_MACHO_EXTERNAL = 0x01
_MACHO_WEAK_REFERENCE = 0x40


class Symbols(msgspec.Struct, frozen=True):
    """The global symbols that one object file defines, and those that it needs."""

    defined: frozenset[str]
    needed: frozenset[str]


def of_object(path: Path) -> Symbols:
    """Returns an object file's symbols. They are read once, and then kept beside it."""
    note = path.with_suffix(".json")
    with suppress(FileNotFoundError, msgspec.DecodeError):
        if note.stat().st_mtime_ns >= path.stat().st_mtime_ns:
            return msgspec.json.decode(note.read_bytes(), type=Symbols)
    found = of_image(path.read_bytes())
    files.write(note, msgspec.json.encode(found))
    return found


def of_image(image: bytes) -> Symbols:
    """Returns the symbols of an object file that is in memory."""
    kinds: dict[str, set[str]] = {"defined": set(), "needed": set()}
    for kind, name in _read(image):
        kinds[kind].add(name)
    return Symbols(frozenset(kinds["defined"]), frozenset(kinds["needed"]))


def prefixed(image: bytes, names: Collection[str], prefix: str) -> bytes:
    """A COFF or Mach-O object in which each of these global symbols has a prefix."""
    if image[:2] in _COFF_MACHINES:
        result = bytearray(image)
        strings = _coff_strings_at(image)
        for at, name, _ in _coff_globals(image):
            if name in names:
                struct.pack_into("<2I", result, at, 0, len(result) - strings)
                result += f"{prefix}{name}\0".encode()
        struct.pack_into("<I", result, strings, len(result) - strings)
        return bytes(result)
    table = macho.symbols(image)
    if not table:
        return image
    for at, symbol in enumerate(table):
        name = symbol.name.decode().removeprefix("_")
        if symbol.is_external() and name in names:
            table[at] = symbol._replace(name=f"_{prefix}{name}".encode())
    return macho.with_symbols(image, table)


def _read(image: bytes) -> Iterator[tuple[str, str]]:
    if image[:2] in _COFF_MACHINES:
        return (("defined" if own else "needed", name) for _, name, own in _coff_globals(image))
    binary = lief.parse(image)
    if isinstance(binary, lief.ELF.Binary):
        return _read_elf(binary)
    if isinstance(binary, lief.MachO.Binary):
        return _read_macho(binary)
    raise BuildError("A file in the cache is no object file.", "Run `litesmith cache --clear`.")


def _read_elf(binary: "lief.ELF.Binary") -> Iterator[tuple[str, str]]:
    binding = lief.ELF.Symbol.BINDING
    for symbol in binary.symtab_symbols:
        if symbol.shndx and symbol.binding != binding.LOCAL:
            yield "defined", str(symbol.name)
        elif not symbol.shndx and symbol.binding == binding.GLOBAL:
            yield "needed", str(symbol.name)


def _read_macho(binary: "lief.MachO.Binary") -> Iterator[tuple[str, str]]:
    for symbol in binary.symbols:
        name = str(symbol.name).removeprefix("_")
        if not symbol.raw_type & _MACHO_EXTERNAL:
            continue
        if symbol.numberof_sections or symbol.value:
            yield "defined", name
        elif not symbol.description & _MACHO_WEAK_REFERENCE:
            yield "needed", name


def _coff_globals(data: bytes) -> Iterator[tuple[int, str, bool]]:
    """Yields where each global symbol of a COFF object is, its name, and whether it is defined.

    This is done by hand, because LIEF 1.0 loses any name that is stored as the tail of another.
    """
    (at,), strings = struct.unpack_from("<I", data, 8), _coff_strings_at(data)
    while at < strings:
        name, value, section, storage, extra = _COFF_SYMBOL.unpack_from(data, at)
        if storage in (_COFF_EXTERNAL, _COFF_WEAK):
            if name[:4] == bytes(4):
                start = strings + int.from_bytes(name[4:], "little")
                name = data[start : data.index(0, start)]
            yield at, name.rstrip(b"\0").decode(), bool(section or value or storage == _COFF_WEAK)
        at += (1 + extra) * _COFF_SYMBOL.size


def _coff_strings_at(data: bytes) -> int:
    at, count = struct.unpack_from("<2I", data, 8)
    return int(at + count * _COFF_SYMBOL.size)
