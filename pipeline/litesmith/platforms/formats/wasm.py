"""WebAssembly, as wasm-ld links it."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from litesmith.binaries import wasm
from litesmith.core.targets import Slice
from litesmith.platforms.formats.protocol import BinaryFormat
from litesmith.platforms.formats.records import Binary, SymbolFile, Symbols
from litesmith.system.errors import InputError
from litesmith.toolchain.ninja import Ninja

_ID_BYTES = 16
_SHIPPED_CUSTOM_SECTIONS = ("target_features",)
# In wasm-ld's map: address, offset and size; then an output section, or indented, an input one.
_ROW = re.compile(r"^ *[\w-]+ +\w+ +([0-9a-f]+) (?:(\S+)$| {8}(\S.*?):\()", re.MULTILINE)


class WebAssembly(BinaryFormat):
    """A module that holds the whole runtime, and links no other."""

    name = "WebAssembly"

    def recognises(self, data: bytes) -> bool:
        return data.startswith(wasm.MAGIC)

    def facts(self, data: bytes) -> list[Binary]:
        try:
            imports, features = wasm.imports(data), wasm.features(data)
            exports = {*wasm.exported_functions(data)} - {"_initialize"}
        except wasm.DamagedError:
            return []
        binary = Binary(
            format=self.name,
            system="",
            arch="wasm32",
            exports=frozenset(exports),
            imports=frozenset(f"{item.module}.{item.name}" for item in imports),
            needed=(),
            features=frozenset(features),
        )
        return [binary]

    def object_symbols(self, image: bytes) -> Symbols | None:
        if not self.recognises(image):
            return None
        return Symbols(*map(frozenset, wasm.object_symbols(image)))

    def library_options(
        self, ninja: Ninja, name: str, exports: Sequence[str], *, has_cxx_api: bool
    ) -> list[str]:
        return [f"-Wl,--export={function}" for function in exports]

    def split_symbols(self, linked: Path) -> tuple[bytes, SymbolFile]:
        whole = linked.read_bytes()
        kept = (
            section.whole
            for section in wasm.sections(whole)
            if section.kind != wasm.CUSTOM or section.name in _SHIPPED_CUSTOM_SECTIONS
        )
        shipped = wasm.MAGIC + b"".join(kept)
        build_id = hashlib.sha256(shipped).digest()[:_ID_BYTES]
        label = wasm.custom_section("build_id", wasm.blob(build_id))
        return shipped + label, SymbolFile(whole + label, build_id.hex())

    def symbol_files(self, library: str, slices: Sequence[SymbolFile]) -> dict[str, bytes]:
        return {library.replace(".wasm", ".debug.wasm"): slices[0].content}

    def bytes_by_object(
        self, printed: str, symbols: SymbolFile, objects: Sequence[Path]
    ) -> Counter[str]:
        sizes: Counter[str] = Counter()
        stored = True
        for size, section, origin in _ROW.findall(printed):
            if section:
                stored = section != ".bss"
            elif stored and origin != "<internal>":
                sizes[origin.replace("\\", "/")] += int(size, 16)
        return sizes

    def static_members(
        self, ninja: Ninja, target: Slice, inputs: Sequence[Path], exports: Sequence[str]
    ) -> list[bytes]:
        raise InputError("WebAssembly has no static library.", "Leave out --static.")

    def renamed(self, image: bytes, name: str, others: Mapping[str, str]) -> bytes:
        return image  # A module does not know its own name.
