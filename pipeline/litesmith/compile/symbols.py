"""The symbols that an object file defines and needs."""

from collections.abc import Iterator
from pathlib import Path

import lief
import msgspec

from litesmith import files
from litesmith.errors import BuildError

lief.logging.disable()

_MACHO_EXTERNAL = 0x01
_MACHO_WEAK_REFERENCE = 0x40


class Symbols(msgspec.Struct, frozen=True):
    defined: frozenset[str]
    needed: frozenset[str]


def of_object(path: Path) -> Symbols:
    """Read once, and then kept beside the object."""
    note = path.with_suffix(".json")
    if not note.exists() or note.stat().st_mtime_ns < path.stat().st_mtime_ns:
        kinds: dict[str, set[str]] = {"defined": set(), "needed": set()}
        for kind, name in _read(path):
            kinds[kind].add(name)
        files.write(note, msgspec.json.encode(kinds))
    return msgspec.json.decode(note.read_bytes(), type=Symbols)


def _read(path: Path) -> Iterator[tuple[str, str]]:
    binary = lief.parse(path.read_bytes())
    if isinstance(binary, lief.ELF.Binary):
        return _read_elf(binary)
    if isinstance(binary, lief.MachO.Binary):
        return _read_macho(binary)
    if coff := lief.COFF.parse(path):
        return _read_coff(coff)
    raise BuildError(f"{path} is not an object file.", "Run `litesmith cache --clear`.")


def _read_elf(binary: lief.ELF.Binary) -> Iterator[tuple[str, str]]:
    binding = lief.ELF.Symbol.BINDING
    for symbol in binary.symtab_symbols:
        if symbol.shndx and symbol.binding != binding.LOCAL:
            yield "defined", str(symbol.name)
        elif not symbol.shndx and symbol.binding == binding.GLOBAL:
            yield "needed", str(symbol.name)


def _read_macho(binary: lief.MachO.Binary) -> Iterator[tuple[str, str]]:
    for symbol in binary.symbols:
        name = str(symbol.name).removeprefix("_")
        if not symbol.raw_type & _MACHO_EXTERNAL:
            continue
        if symbol.numberof_sections or symbol.value:
            yield "defined", name
        elif not symbol.description & _MACHO_WEAK_REFERENCE:
            yield "needed", name


def _read_coff(binary: lief.COFF.Binary) -> Iterator[tuple[str, str]]:
    storage = lief.COFF.Symbol.STORAGE_CLASS
    for symbol in binary.symbols:
        if symbol.storage_class == storage.WEAK_EXTERNAL:
            yield "defined", str(symbol.name)
        elif symbol.storage_class == storage.EXTERNAL:
            yield "defined" if symbol.section_idx or symbol.value else "needed", str(symbol.name)
