"""ELF, the format of Linux and Android."""

import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from litesmith.binaries import elf as elf_files
from litesmith.core.targets import Slice
from litesmith.platforms.formats.protocol import BinaryFormat
from litesmith.platforms.formats.records import Binary, SymbolFile, Symbols, arch_name, with_own_id
from litesmith.toolchain.ninja import Ninja

if TYPE_CHECKING:
    import lief
else:
    from litesmith.binaries import late_lief as lief

_ARMV6_TAGS = (6, 7, 9)  # v6, v6KZ and v6K. The one between has Thumb-2.
# In lld's map: address, load address, size and alignment; then an output section, or
# indented, an input one.
_ROW = re.compile(r"^ *\w+ +\w+ +([0-9a-f]+) +\d+ (?:(\.\S+)$| {8}(\S.*?):\(\.)", re.MULTILINE)
_NOT_IN_THE_FILE = (".bss", ".tbss", ".relro_padding", ".debug_", ".comment")


class Elf(BinaryFormat):
    """ELF, as lld links it."""

    name = "ELF"
    own_folder_options = ("-Wl,-rpath,$ORIGIN",)

    def recognises(self, data: bytes) -> bool:
        return data.startswith(b"\x7fELF")

    def facts(self, data: bytes) -> list[Binary]:
        elf = lief.ELF.parse(io.BytesIO(data))
        ends = [s.file_offset + s.physical_size for s in elf.segments] if elf else []
        whole = elf and max([*ends, elf.header.section_header_offset]) <= len(data)
        return [_facts(elf)] if elf and whole and (ends or len(elf.sections)) else []

    def object_symbols(self, image: bytes) -> Symbols | None:
        elf = lief.ELF.parse(io.BytesIO(image)) if self.recognises(image) else None
        if elf is None:
            return None
        binding, defined, needed = lief.ELF.Symbol.BINDING, set(), set()
        for symbol in elf.symtab_symbols:
            if symbol.shndx and symbol.binding != binding.LOCAL:
                defined.add(str(symbol.name))
            elif not symbol.shndx and symbol.binding == binding.GLOBAL:
                needed.add(str(symbol.name))
        return Symbols(frozenset(defined), frozenset(needed))

    def library_options(
        self, ninja: Ninja, name: str, exports: Sequence[str], *, has_cxx_api: bool
    ) -> list[str]:
        names = "".join(f"    {function};\n" for function in exports)
        # Upstream's version name, so that programs linked against its library accept ours.
        script = f"VERS_1.0 {{\n  global:\n{names}  local: *;\n}};\n"
        options = [
            f"-Wl,-soname,{name}{elf_files.NAME_PADDING}",
            f"-Wl,--version-script={ninja.generated({'exports.map': script})}/exports.map",
        ]
        # Otherwise its calls to its own exports go to any library that was loaded globally before
        # it. A C++ API must stay open to that, to share type information with the program.
        if not has_cxx_api:
            options.append("-Wl,-Bsymbolic")
        return options

    def split_symbols(self, linked: Path) -> tuple[bytes, SymbolFile]:
        whole = elf_files.with_room_in_name(linked.read_bytes())
        old = elf_files.build_id(whole)
        shipped, new = with_own_id(elf_files.stripped(whole), old)
        return shipped, SymbolFile(whole.replace(old, new), new.hex())

    def symbol_files(self, library: str, slices: Sequence[SymbolFile]) -> dict[str, bytes]:
        return {f"{library}.debug": slices[0].content}

    def bytes_by_object(
        self, printed: str, symbols: SymbolFile, objects: Sequence[Path]
    ) -> Counter[str]:
        sizes: Counter[str] = Counter()
        stored = True
        for size, section, origin in _ROW.findall(printed):
            if section:
                stored = not section.startswith(_NOT_IN_THE_FILE)
            elif stored and origin != "<internal>":
                sizes[origin.replace("\\", "/")] += int(size, 16)
        return sizes

    def static_members(
        self, ninja: Ninja, target: Slice, inputs: Sequence[Path], exports: Sequence[str]
    ) -> list[bytes]:
        # They become one object, whose other symbols are all local.
        roots = (f"--undefined={name}" for name in exports)
        listing = ninja.listing([*roots, *map(ninja.relative, inputs)])
        # In a group, an inline function of ours would be dropped for the program's own.
        arguments = ["ld.lld", "-r", "--gc-sections", "--force-group-allocation", listing]
        step = ninja.step(target, "joined-{}.o", arguments)
        ninja.run([step])
        return [elf_files.localized(ninja.path(step).read_bytes(), {*exports})]

    def renamed(self, image: bytes, name: str, others: Mapping[str, str]) -> bytes:
        elf = lief.ELF.parse(io.BytesIO(image))
        assert elf is not None, "the audit has already read it"
        for entry in elf.dynamic_entries:
            if isinstance(entry, lief.ELF.DynamicSharedObject):
                entry.name = name
            elif isinstance(entry, lief.ELF.DynamicEntryLibrary):
                entry.name = others.get(str(entry.name), str(entry.name))
        for requirement in elf.symbols_version_requirement:
            requirement.name = others.get(str(requirement.name), str(requirement.name))
        return bytes(elf.write_to_bytes())


def _facts(elf: "lief.ELF.Binary") -> Binary:
    kind, tag = lief.ELF.Segment.TYPE, lief.ELF.DynamicEntry.TAG
    segments = {segment.type: segment for segment in elf.segments}
    needed = tuple(map(str, elf.libraries))
    undefined = [symbol for symbol in elf.dynamic_symbols if not symbol.shndx and symbol.name]
    versions = frozenset(
        str(entry.name)
        for library in elf.symbols_version_requirement
        for entry in library.get_auxiliary_symbols()
    )
    versioned = frozenset(str(item.name) for item in elf.symbols_version_requirement)
    android = next((n for n in elf.notes if isinstance(n, lief.ELF.AndroidIdent)), None)
    if android or any(name.startswith("LIBC") for name in versions):
        system = "android"
    elif any(name.startswith("GLIBC") for name in versions) or "libc.so.6" in needed:
        system = "glibc"
    else:
        system = "musl" if any(n.startswith(("libc.so", "libc.musl")) for n in needed) else ""
    flags = {entry.tag: entry.value for entry in elf.dynamic_entries}
    bound_now = (
        tag.BIND_NOW in flags or flags.get(tag.FLAGS, 0) & 8 or flags.get(tag.FLAGS_1, 0) & 1
    )
    is_symbolic = tag.SYMBOLIC in flags or flags.get(tag.FLAGS, 0) & 2
    protections = {"RELRO": kind.GNU_RELRO in segments, "immediate binding": bound_now}
    stack = segments.get(kind.GNU_STACK)
    arch = arch_name(elf.header.machine_type)
    attributes = elf.get_section(".ARM.attributes")
    if attributes and elf_files.arm_architecture(bytes(attributes.content)) in _ARMV6_TAGS:
        arch = "armv6"
    return Binary(
        format="ELF",
        system=system,
        arch=arch,
        exports=frozenset(
            str(symbol.name)
            for symbol in elf.dynamic_symbols
            if symbol.shndx and symbol.value and symbol.binding != lief.ELF.Symbol.BINDING.LOCAL
        ),
        imports=frozenset(str(symbol.name) for symbol in undefined),
        needed=needed,
        unbound=frozenset(
            str(symbol.name)
            for symbol in undefined
            if symbol.binding == lief.ELF.Symbol.BINDING.GLOBAL
            and not (symbol.symbol_version and symbol.symbol_version.has_auxiliary_version)
        ),
        weak_imports=frozenset(
            str(symbol.name)
            for symbol in undefined
            if symbol.binding == lief.ELF.Symbol.BINDING.WEAK
        ),
        has_native_tls=kind.TLS in segments,
        interposable=frozenset() if is_symbolic else _relocated_exports(elf),
        symbol_versions=versions,
        bound_libraries=versioned if system == "glibc" else None,
        uses_glibc=system == "glibc",
        run_paths=tuple(
            path
            for entry in elf.dynamic_entries
            if isinstance(entry, lief.ELF.DynamicEntryRpath | lief.ELF.DynamicEntryRunPath)
            for path in entry.paths
        ),
        minimum_os=(android.sdk_version,) if android else (),
        page_size=min((s.alignment for s in elf.segments if s.type == kind.LOAD), default=0),
        # With no such segment, the loader assumes the worst, except on arm64.
        executable_stack=bool(
            stack.has(lief.ELF.Segment.FLAGS.X) if stack else segments and arch != "aarch64"
        ),
        unhardened=tuple(name for name, present in protections.items() if segments and not present),
    )


def _relocated_exports(elf: "lief.ELF.Binary") -> frozenset[str]:
    """The library's own symbols that it leaves for the loader to look up by name."""
    relocations = (*elf.dynamic_relocations, *elf.pltgot_relocations)
    symbols = (relocation.symbol for relocation in relocations if relocation.has_symbol)
    default = lief.ELF.Symbol.VISIBILITY.DEFAULT
    return frozenset(str(s.name) for s in symbols if s and s.shndx and s.visibility == default)
