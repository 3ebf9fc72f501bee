"""PE, the format of Windows, with its COFF objects and PDB files."""

import io
import struct
import uuid
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from litesmith.binaries import pdb
from litesmith.core.targets import Slice
from litesmith.platforms.formats import prefixing
from litesmith.platforms.formats.protocol import BinaryFormat
from litesmith.platforms.formats.records import Binary, SymbolFile, Symbols, arch_name, with_own_id
from litesmith.toolchain.ninja import OUTPUT, Ninja, Step

if TYPE_CHECKING:
    import lief
else:
    from litesmith.binaries import late_lief as lief

_COFF_MACHINES = (b"\x64\x86", b"\x64\xaa")
_COFF_SYMBOL = struct.Struct("<8sIH2xBB")
_COFF_EXTERNAL, _COFF_WEAK = 2, 105
_CODEVIEW_MAGIC = b"RSDS"
_DLLTOOL_MACHINE = {"x86_64": "i386:x86-64", "aarch64": "arm64"}


class Pe(BinaryFormat):
    """PE, as lld links it."""

    name = "PE"

    def recognises(self, data: bytes) -> bool:
        return data[:2] == b"MZ" and data[int.from_bytes(data[60:64], "little") :][:4] == b"PE\0\0"

    def facts(self, data: bytes) -> list[Binary]:
        pe = lief.PE.parse(io.BytesIO(data))
        ends = [s.offset + s.sizeof_raw_data for s in pe.sections] if pe else []
        return [_facts(pe)] if pe and ends and max(ends) <= len(data) else []

    def object_symbols(self, image: bytes) -> Symbols | None:
        if image[:2] not in _COFF_MACHINES:
            return None
        table = [*_coff_globals(image)]
        return Symbols(
            defined=frozenset(name for _, name, is_defined in table if is_defined),
            needed=frozenset(name for _, name, is_defined in table if not is_defined),
        )

    def library_options(
        self, ninja: Ninja, name: str, exports: Sequence[str], *, has_cxx_api: bool
    ) -> list[str]:
        return [_definition_file(ninja, name, exports)]

    def import_library(self, ninja: Ninja, target: Slice, exports: Sequence[str]) -> Step | None:
        # It is in the format that MSVC and MinGW both read.
        definition = _definition_file(ninja, target.library, exports)
        return ninja.step(target, "imports-{}.lib", dlltool_arguments(target, definition, OUTPUT))

    def split_symbols(self, linked: Path) -> tuple[bytes, SymbolFile]:
        image, symbols = linked.read_bytes(), linked.with_suffix(".pdb").read_bytes()
        parsed = lief.PE.parse(io.BytesIO(image))
        assert parsed is not None, "the linker has just written it"
        record = next(item.pointerto_rawdata for item in parsed.debug if item.pointerto_rawdata)
        assert image[record : record + 4] == _CODEVIEW_MAGIC
        old, age = struct.unpack_from("<16sI", image, record + 4)

        # The time stamps are digests as well. A symbol server finds the DLL by the first.
        directory = parsed.data_directory(lief.PE.DataDirectory.TYPES.DEBUG_DIR)
        assert directory is not None
        start = parsed.rva_to_offset(directory.rva)
        stamps = [parsed.dos_header.addressof_new_exeheader + 8]
        stamps += range(start + 4, start + directory.size, 28)
        shipped, new = with_own_id(_with_words(image, stamps, bytes(4)), old)
        build_id = f"{uuid.UUID(bytes_le=new).hex.upper()}{age:X}"
        return _with_words(shipped, stamps, new[:4]), SymbolFile(
            symbols.replace(old, new), build_id
        )

    def symbol_files(self, library: str, slices: Sequence[SymbolFile]) -> dict[str, bytes]:
        return {library.removesuffix(".dll") + ".pdb": slices[0].content}

    def bytes_by_object(
        self, printed: str, symbols: SymbolFile, objects: Sequence[Path]
    ) -> Counter[str]:
        return pdb.bytes_by_object(symbols.content)

    def static_members(
        self, ninja: Ninja, target: Slice, inputs: Sequence[Path], exports: Sequence[str]
    ) -> list[bytes]:
        return prefixing.members(self, inputs, exports, _with_prefix)

    def renamed(self, image: bytes, name: str, others: Mapping[str, str]) -> bytes:
        return image  # Windows goes by the name of the file.


def module_definition(library: str, exports: Sequence[str]) -> str:
    """The list of a library's exports, as a `.def` file."""
    return "\n".join([f"LIBRARY {library}", "EXPORTS", *exports, ""])


def dlltool_arguments(target: Slice, definition: str, output: str) -> list[str]:
    """What tells zig to make an import library from a module definition."""
    return ["dlltool", "-m", _DLLTOOL_MACHINE[target.arch], "-l", output, "-d", definition]


def _definition_file(ninja: Ninja, library: str, exports: Sequence[str]) -> str:
    return f"{ninja.generated({'exports.def': module_definition(library, exports)})}/exports.def"


def _with_prefix(image: bytes, names: Collection[str]) -> bytes:
    result = bytearray(image)
    strings = _coff_strings_at(image)
    for at, name, _ in _coff_globals(image):
        if name in names:
            struct.pack_into("<2I", result, at, 0, len(result) - strings)
            result += f"{prefixing.PREFIX}{name}\0".encode()
    struct.pack_into("<I", result, strings, len(result) - strings)
    return bytes(result)


def _facts(pe: "lief.PE.Binary") -> Binary:
    header, trait = pe.optional_header, lief.PE.OptionalHeader.DLL_CHARACTERISTICS
    protections = {"ASLR": trait.DYNAMIC_BASE, "DEP": trait.NX_COMPAT}
    table = pe.get_export()
    managed = any(str(library.name).lower() == "mscoree.dll" for library in pe.imports)
    return Binary(
        format="PE",
        system="dotnet" if managed else "windows",
        is_managed=managed,
        arch=arch_name(pe.header.machine),
        exports=frozenset(str(entry.name) for entry in table.entries) if table else frozenset(),
        imports=frozenset(str(entry.name) for library in pe.imports for entry in library.entries),
        needed=tuple(str(library.name) for library in pe.imports),
        unhardened=tuple(name for name, flag in protections.items() if not header.has(flag)),
    )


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


def _with_words(image: bytes, places: Sequence[int], word: bytes) -> bytes:
    result = bytearray(image)
    for at in places:
        result[at : at + len(word)] = word
    return bytes(result)
