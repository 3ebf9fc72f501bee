"""Mach-O, the format of macOS and iOS."""

import hashlib
import io
import plistlib
import struct
import uuid
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from litesmith.binaries import ar, macho
from litesmith.binaries.versions import Version, version
from litesmith.core.targets import Slice
from litesmith.platforms.formats import prefixing
from litesmith.platforms.formats.protocol import BinaryFormat
from litesmith.platforms.formats.records import Binary, SymbolFile, Symbols, arch_name, with_own_id
from litesmith.toolchain.ninja import Ninja

if TYPE_CHECKING:
    import lief
else:
    from litesmith.binaries import late_lief as lief

_APPLE_PLATFORMS = {1: "macos", 2: "ios", 6: "maccatalyst", 7: "ios-simulator"}
_MACHO_MAGICS = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe")
_LOCAL_OR_ABSOLUTE = (0x80000000, 0x40000000, 0xC0000000)
_FLAT_LOOKUP = -2
_LINKERS_OWN = {"_mh_dylib_header", "__dso_handle"}
_WEAK_REFERENCE = 0x40


class MachO(BinaryFormat):
    """Mach-O, thin or universal."""

    name = "Mach-O"
    own_folder_options = ("-Wl,-rpath,@loader_path",)
    archive_format = "darwin"

    def recognises(self, data: bytes) -> bool:
        # A Java class starts like a universal file, but then has a version where that has a count.
        is_universal = data[:4] == b"\xca\xfe\xba\xbe" and int.from_bytes(data[4:8]) < 32
        return is_universal or data[:4] in _MACHO_MAGICS

    def facts(self, data: bytes) -> list[Binary]:
        fat = lief.MachO.parse(io.BytesIO(data))
        slices = [(thin, data[thin.fat_offset :]) for thin in fat or ()]
        promised = 1 if data[:4] in _MACHO_MAGICS else int.from_bytes(data[4:8])
        whole = len(slices) == promised and all(_is_whole(thin, image) for thin, image in slices)
        return [_facts(thin, image) for thin, image in slices] if whole else []

    def object_symbols(self, image: bytes) -> Symbols | None:
        if not self.recognises(image):
            return None
        defined, needed = set(), set()
        for symbol in filter(macho.Symbol.is_external, macho.symbols(image)):
            name = symbol.name.decode().removeprefix("_")
            if symbol.section or symbol.address:
                defined.add(name)
            elif not symbol.description & _WEAK_REFERENCE:
                needed.add(name)
        return Symbols(frozenset(defined), frozenset(needed))

    def library_options(
        self, ninja: Ninja, name: str, exports: Sequence[str], *, has_cxx_api: bool
    ) -> list[str]:
        # zig ignores this list, and goes by the visibility that the objects have.
        folder = ninja.generated({"exports": "".join(f"_{function}\n" for function in exports)})
        return [f"-Wl,-install_name,@rpath/{name}", f"-Wl,-exported_symbols_list,{folder}/exports"]

    def split_symbols(self, linked: Path) -> tuple[bytes, SymbolFile]:
        whole = linked.read_bytes()
        if _APPLE_PLATFORMS.get(macho.platform(whole)) in ("ios", "ios-simulator"):
            whole = macho.with_apples_layout(whole)
        old = macho.uuid(whole)
        shipped, new = with_own_id(macho.stripped(whole), old)
        build_id = str(uuid.UUID(bytes=new)).upper()
        return macho.signed(shipped, linked.name), SymbolFile(whole.replace(old, new), build_id)

    def symbol_files(self, library: str, slices: Sequence[SymbolFile]) -> dict[str, bytes]:
        info = {
            "CFBundleIdentifier": f"com.apple.xcode.dsym.{library}",
            "CFBundlePackageType": "dSYM",
        }
        contents = f"{library}.dSYM/Contents"
        return {
            f"{contents}/Info.plist": plistlib.dumps(info),
            f"{contents}/Resources/DWARF/{library}": macho.joined(
                [item.content for item in slices]
            ),
        }

    def bytes_by_object(
        self, printed: str, symbols: SymbolFile, objects: Sequence[Path]
    ) -> Counter[str]:
        # A symbol is taken to reach to the next.
        owners: dict[bytes, str] = {}
        for path in objects:
            for symbol in macho.symbols(path.read_bytes()):
                if symbol.section:
                    owners.setdefault(symbol.name, path.name)
        sizes: Counter[str] = Counter()
        table = macho.symbols(symbols.content)
        for number, addresses in macho.stored_sections(symbols.content).items():
            starts = {item.address: item.name for item in table if item.section == number}
            for start, end in pairwise(
                [*sorted(filter(addresses.__contains__, starts)), addresses.stop]
            ):
                sizes[owners.get(starts[start], "")] += end - start
        return sizes

    def static_members(
        self, ninja: Ninja, target: Slice, inputs: Sequence[Path], exports: Sequence[str]
    ) -> list[bytes]:
        return prefixing.members(self, inputs, exports, _with_prefix)

    def renamed(self, image: bytes, name: str, others: Mapping[str, str]) -> bytes:
        slices = (macho.renamed(part, f"@rpath/{name}") for part in macho.slices(image))
        return macho.joined([macho.signed(part, name) for part in slices])


def static_facts(data: bytes) -> list[Binary]:
    """The facts of each slice of a static library, as the linker of a program sees it.

    Its exports are all that its objects define, and its imports are what else they need. A slice
    is left out if none of its objects can be read.
    """
    binary_format, found = MachO(), []
    for archive in macho.slices(data):
        objects: list[Binary] = []
        defined: set[str] = set()
        for image in ar.members(archive):
            if image[:4] not in _MACHO_MAGICS:
                continue
            with suppress(ValueError, struct.error):  # It is damaged.
                for item in binary_format.facts(image):
                    objects.append(item)
                    defined |= item.exports
                    # Hidden symbols are no exports, but other objects can refer to them.
                    if image[:4] == macho.MAGIC and (table := binary_format.object_symbols(image)):
                        defined |= table.defined
        imports = frozenset(name for item in objects for name in item.imports) - defined
        # For each system and CPU, the object that needs the newest system stands for the others.
        objects.sort(key=lambda item: item.minimum_os)
        for item in {(item.system, item.arch): item for item in objects}.values():
            found.append(replace(item, exports=frozenset(defined), imports=imports))
    return found


def _with_prefix(image: bytes, names: Collection[str]) -> bytes:
    table = macho.symbols(image)
    if not table:
        return image
    for at, symbol in enumerate(table):
        name = symbol.name.decode().removeprefix("_")
        if symbol.is_external() and name in names:
            table[at] = symbol._replace(name=f"_{prefixing.PREFIX}{name}".encode())
    return macho.with_symbols(image, table)


def _is_whole(thin: "lief.MachO.Binary", image: bytes) -> bool:
    if any(segment.file_offset + segment.file_size > len(image) for segment in thin.segments):
        return False
    indirect, symbols = thin.dynamic_symbol_command, thin.symbol_command
    if not indirect or not symbols:
        return True
    start, size = indirect.indirect_symbol_offset, 4 * indirect.nb_indirect_symbols
    return start + size <= len(image) and all(
        index < symbols.numberof_symbols or index in _LOCAL_OR_ABSOLUTE
        for (index,) in struct.iter_unpack("<I", image[start : start + size])
    )


def _facts(thin: "lief.MachO.Binary", image: bytes) -> Binary:
    command = lief.MachO.LoadCommand.TYPE
    arch = arch_name(thin.header.cpu_type)
    system = ""
    minimum: Version = ()
    if build := thin.build_version:
        platform = getattr(build.platform, "value", 0)  # LIEF gives an unknown one as a number.
        system, minimum = _APPLE_PLATFORMS.get(platform, "apple"), version(build.minos)
    elif old := thin.version_min:  # Before 2018, only the CPU told a simulator from a device.
        system = "ios" if arch in ("aarch64", "armv7") else "ios-simulator"
        system = "macos" if old.command == command.VERSION_MIN_MACOSX else system
        minimum = version(old.version)
    external = [s for s in thin.symbols if s.raw_type & 0xF1 == 0x01]  # Not debug or private ones.
    undefined = [s for s in external if not s.raw_type & 0x0E and not s.value]
    linked = thin.header.file_type != lief.MachO.Header.FILE_TYPE.OBJECT

    def names(symbols: "Iterable[lief.MachO.Symbol]") -> frozenset[str]:
        return frozenset(str(symbol.name).removeprefix("_") for symbol in symbols)

    needed = tuple(str(item.name) for item in thin.libraries if item.command == command.LOAD_DYLIB)
    own_names = [str(item.name) for item in thin.libraries if item.command == command.ID_DYLIB]
    return Binary(
        format="Mach-O",
        system=system,
        arch=arch,
        exports=names([s for s in external if s.raw_type & 0x0E] + [*thin.exported_symbols])
        - _LINKERS_OWN,
        imports=names(undefined),
        needed=needed,
        bound_libraries=frozenset(needed),
        unbound=names(
            binding.symbol
            for binding in thin.bindings
            if binding.symbol
            and binding.library_ordinal == _FLAT_LOOKUP
            and not binding.weak_import
        ),
        run_paths=(*(str(item.path) for item in thin.rpaths), *own_names),
        minimum_os=minimum,
        signature=_signature(thin, image) if linked else "",
        # Xcode signs what an iOS app embeds. On a Mac, arm64 code does not load unsigned.
        needs_signature=(system, arch) == ("macos", "aarch64"),
    )


def _signature(thin: "lief.MachO.Binary", image: bytes) -> str:
    """Checks the hash of each page. Who signed it is not our concern."""
    if not thin.code_signature:
        return "missing"
    blob = bytes(thin.code_signature.content)
    try:
        count = struct.unpack_from(">I", blob, 8)[0]
        entries = dict(struct.iter_unpack(">2I", blob[12 : 12 + 8 * count]))
        directory = blob[entries[0] :]
        start, pages, limit, size, kind, log2 = struct.unpack_from(">16xI8x2I2BxB", directory)
    except (struct.error, KeyError):
        return "broken"
    algorithm = {1: "sha1", 4: "sha384"}.get(kind, "sha256")
    page = 1 << log2
    intact = (
        limit == thin.code_signature.data_offset
        and pages == -(-limit // page)
        and all(
            hashlib.new(algorithm, image[at : min(at + page, limit)]).digest()[:size]
            == directory[start + number * size : start + (number + 1) * size]
            for number, at in enumerate(range(0, limit, page))
        )
    )
    return "valid" if intact else "broken"
