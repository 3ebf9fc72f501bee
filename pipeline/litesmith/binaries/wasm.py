"""The sections of a WebAssembly module or object file. Damage raises `DamagedError`."""

from collections.abc import Iterator
from dataclasses import dataclass

MAGIC = b"\0asm\x01\0\0\0"
CUSTOM, IMPORTS, MEMORIES, EXPORTS = 0, 2, 5, 7
FUNCTION, TABLE, MEMORY, GLOBAL, TAG = range(5)

_HAS_MAXIMUM, _SHARED = 1, 2
_SYMBOL_TABLE = 8
_DATA_SYMBOL, _SECTION_SYMBOL = 1, 3
_WEAK, _LOCAL, _UNDEFINED, _EXPLICIT_NAME = 0x1, 0x2, 0x10, 0x40
# What a symbol's kind is called among imports.
_IMPORT_KINDS = {0: FUNCTION, 2: GLOBAL, 4: TAG, 5: TABLE}


class DamagedError(Exception):
    """The file is cut off, or is not WebAssembly."""


class _Reader:
    def __init__(self, data: bytes, start: int = 0) -> None:
        self.data, self.at = data, start

    def take(self, count: int) -> bytes:
        if self.at + count > len(self.data):
            raise DamagedError
        self.at += count
        return self.data[self.at - count : self.at]

    def number(self) -> int:
        """An unsigned LEB128."""
        value = 0
        for shift in range(0, 70, 7):
            (byte,) = self.take(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise DamagedError

    def blob(self) -> bytes:
        return self.take(self.number())

    def name(self) -> str:
        return self.blob().decode(errors="replace")

    def limits(self) -> int:
        """Passes over those of a table or a memory, and returns their flags."""
        flags = self.number()
        self.number()
        if flags & _HAS_MAXIMUM:
            self.number()
        return flags


@dataclass(frozen=True)
class Section:
    """One section. Only a custom one has a name."""

    kind: int
    name: str
    content: bytes
    whole: bytes
    """With its header."""


@dataclass(frozen=True)
class Import:
    """Something that a module needs from its host."""

    module: str
    name: str
    kind: int
    is_shared: bool = False


def sections(data: bytes) -> Iterator[Section]:
    file = _Reader(data, len(MAGIC))
    while file.at < len(data):
        start, kind = file.at, file.number()
        body = _Reader(file.blob())
        name = body.name() if kind == CUSTOM else ""
        yield Section(kind, name, body.data[body.at :], data[start : file.at])


def custom_section(name: str, content: bytes) -> bytes:
    """A whole section, which may be put after any other."""
    return bytes([CUSTOM]) + blob(blob(name.encode()) + content)


def blob(content: bytes) -> bytes:
    """Some bytes behind their count."""
    size, count = len(content), bytearray()
    while size >= 0x80:
        count.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*count, size]) + content


def _entries(data: bytes, kind: int, name: str = "") -> Iterator[_Reader]:
    """Yields a section's reader once for each of its entries, which the caller reads."""
    for section in sections(data):
        if (section.kind, section.name) == (kind, name):
            reader = _Reader(section.content)
            for _ in range(reader.number()):
                yield reader


def imports(data: bytes) -> list[Import]:
    found = []
    for entry in _entries(data, IMPORTS):
        module, name, kind, flags = entry.name(), entry.name(), entry.number(), 0
        if kind != MEMORY:
            entry.number()
        if kind in (TABLE, MEMORY):
            flags = entry.limits()
        elif kind in (GLOBAL, TAG):
            entry.number()
        found.append(Import(module, name, kind, bool(flags & _SHARED)))
    return found


def exported_functions(data: bytes) -> list[str]:
    exports = [(entry.name(), entry.number(), entry.number()) for entry in _entries(data, EXPORTS)]
    return [name for name, kind, _ in exports if kind == FUNCTION]


def features(data: bytes) -> set[str]:
    """The extensions that it uses, as far as its compiler has recorded them or its memory shows."""
    listed = [(entry.take(1), entry.name()) for entry in _entries(data, CUSTOM, "target_features")]
    used = {name for sign, name in listed if sign != b"-"}
    own = [entry.limits() for entry in _entries(data, MEMORIES)]
    if any(flags & _SHARED for flags in own) or any(item.is_shared for item in imports(data)):
        used.add("atomics")
    return used


def object_symbols(data: bytes) -> tuple[set[str], set[str]]:
    """The global symbols that an object file defines, and those that it must be given."""
    imported: dict[int, list[str]] = {}
    for item in imports(data):
        imported.setdefault(item.kind, []).append(item.name)
    defined, needed = set(), set()
    for entry in _symbol_table(data):
        kind, flags = entry.number(), entry.number()
        if kind == _SECTION_SYMBOL:
            entry.number()
            continue
        if kind == _DATA_SYMBOL:
            name = entry.name()
            if not flags & _UNDEFINED:
                entry.number(), entry.number(), entry.number()  # Its segment, offset and size.
        else:
            index, has_name = entry.number(), not flags & _UNDEFINED or flags & _EXPLICIT_NAME
            name = entry.name() if has_name else imported[_IMPORT_KINDS[kind]][index]
        if not flags & (_UNDEFINED | _LOCAL):
            defined.add(name)
        elif flags & _UNDEFINED and not flags & _WEAK:
            needed.add(name)
    return defined, needed


def _symbol_table(data: bytes) -> Iterator[_Reader]:
    for section in sections(data):
        if section.name != "linking":
            continue
        linking = _Reader(section.content)
        linking.number()  # The version.
        while linking.at < len(linking.data):
            kind, part = linking.number(), _Reader(linking.blob())
            if kind == _SYMBOL_TABLE:
                for _ in range(part.number()):
                    yield part
