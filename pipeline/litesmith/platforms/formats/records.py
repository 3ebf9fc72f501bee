"""What is read from a binary, whatever its format."""

import hashlib
from dataclasses import dataclass

import msgspec

from litesmith.binaries.versions import Version

_ARCHES = {
    **dict.fromkeys(("X86_64", "AMD64"), "x86_64"),
    **dict.fromkeys(("I386", "X86"), "x86"),
    **dict.fromkeys(("AARCH64", "ARM64"), "aarch64"),
    **dict.fromkeys(("ARM", "ARMNT"), "armv7"),
    "RISCV": "riscv64",
}


@dataclass(frozen=True)
class Binary:
    """A file, or one slice of a universal file."""

    format: str
    """ELF, Mach-O, PE or WebAssembly."""
    system: str
    """glibc, musl, android, windows, an Apple platform, or empty where the file does not say."""
    arch: str
    exports: frozenset[str]
    imports: frozenset[str]
    needed: tuple[str, ...]
    unbound: frozenset[str] = frozenset()
    """Imports that are required, but tied to no library."""
    weak_imports: frozenset[str] = frozenset()
    has_native_tls: bool = False
    interposable: frozenset[str] = frozenset()
    """Exports that it uses itself, and that the loader may take from another library instead."""
    symbol_versions: frozenset[str] = frozenset()
    bound_libraries: frozenset[str] | None = None
    """The libraries whose every import is tied to them, or None where the file cannot say."""
    uses_glibc: bool = False
    """If it does, its symbols' versions say which system it needs, and `minimum_os` does not."""
    run_paths: tuple[str, ...] = ()
    minimum_os: Version = ()
    """The Apple system's version, or Android's API level."""
    page_size: int = 0
    executable_stack: bool = False
    unhardened: tuple[str, ...] = ()
    signature: str = ""
    """For linked Mach-O files: valid, broken or missing."""
    needs_signature: bool = False
    features: frozenset[str] = frozenset()
    """The extensions of WebAssembly that it uses."""
    is_managed: bool = False
    """Whether it is a .NET assembly, which has no native code."""


class Symbols(msgspec.Struct, frozen=True):
    """The global symbols that one object file defines, and those that it needs."""

    defined: frozenset[str]
    needed: frozenset[str]


@dataclass(frozen=True)
class SymbolFile:
    """The symbols of one slice of a library."""

    content: bytes
    build_id: str
    """As the platform's own tools print it."""


def arch_name(machine: object) -> str:
    """Our name for the CPU family that LIEF has read."""
    name = str(getattr(machine, "name", machine))
    return _ARCHES.get(name, name.lower())


def with_own_id(image: bytes, old: bytes) -> tuple[bytes, bytes]:
    """A library with its build id replaced by a digest of the rest of it, and that new id.

    A linker's own id is a digest of the debug information too, which names this machine's folders.
    With ours, the same build gives the same bytes anywhere.
    """
    new = hashlib.sha256(image.replace(old, bytes(len(old)))).digest()[: len(old)]
    return image.replace(old, new), new
