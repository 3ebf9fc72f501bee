"""What a binary format must tell the pipeline. docs/architecture.md shows how to add one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from litesmith.core.targets import Slice
from litesmith.platforms.formats.records import Binary, SymbolFile, Symbols
from litesmith.toolchain.ninja import Ninja, Step


class BinaryFormat(Protocol):
    """Reads, links and finishes the files of one format. Each inherits this."""

    name: str
    """Its name in `toolchains/targets.toml`, and in messages."""
    own_folder_options: tuple[str, ...] = ()
    """The options with which a linked file looks for libraries in its own folder."""
    archive_format: str = "gnu"
    """What `ar` calls its static libraries."""

    def recognises(self, data: bytes) -> bool:
        """Whether a linked file starts as this format's do."""

    def facts(self, data: bytes) -> list[Binary]:
        """The facts of each slice of a file, or none if it is cut off or damaged."""

    def object_symbols(self, image: bytes) -> Symbols | None:
        """The symbols of an object file, or None if it is of another format."""

    def library_options(
        self, ninja: Ninja, name: str, exports: Sequence[str], *, has_cxx_api: bool
    ) -> list[str]:
        """The options that link a library under a name, and export only these functions."""

    def import_library(self, ninja: Ninja, target: Slice, exports: Sequence[str]) -> Step | None:
        """The step that makes what programs link with, where that is not the library itself."""
        return None

    def split_symbols(self, linked: Path) -> tuple[bytes, SymbolFile]:
        """A library that has just been linked, as it ships and as its symbol file."""

    def symbol_files(self, library: str, slices: Sequence[SymbolFile]) -> dict[str, bytes]:
        """The files that hold a library's symbols, named as its platform's tools expect."""

    def bytes_by_object(
        self, printed: str, symbols: SymbolFile, objects: Sequence[Path]
    ) -> Counter[str]:
        """The bytes that each object has in a library. `printed` is what its linker said."""

    def static_members(
        self, ninja: Ninja, target: Slice, inputs: Sequence[Path], exports: Sequence[str]
    ) -> list[bytes]:
        """Objects that do what these objects and archives do, and show only the exports."""

    def renamed(self, image: bytes, name: str, others: Mapping[str, str]) -> bytes:
        """A library as `name`. `others` has new names for any libraries that it links."""
