"""What compiling gives, in memory and by file name."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from litesmith.core.manifest import Source
from litesmith.platforms.formats.records import SymbolFile


@dataclass(frozen=True)
class Library:
    """A linked library, and what the manifest will promise of it."""

    image: bytes
    exports: tuple[str, ...]
    minimum_os: str
    symbols: SymbolFile | None = None
    """None for a library that Bazel has made."""


@dataclass(frozen=True)
class DelegateFiles:
    """What a delegate adds to a build."""

    libraries: Mapping[str, Library] = field(default_factory=dict)
    headers: Mapping[str, bytes] = field(default_factory=dict)
    programs: Mapping[str, bytes] = field(default_factory=dict)
    """These are for its proof, and do not ship."""


@dataclass(frozen=True)
class CompiledSlice:
    """Everything that was compiled for one slice."""

    libraries: Mapping[str, Library]
    runners: Mapping[str, bytes]
    """The programs that run models for the proof, by the name of the library that each links."""
    import_library: bytes | None
    headers: Mapping[str, bytes]
    sizes: dict[str, int]
    tools: dict[str, str] = field(default_factory=dict)
    """The versions of any tools that are not the toolchain's."""
    programs: Mapping[str, bytes] = field(default_factory=dict)
    fetched: Mapping[Source, str] = field(default_factory=dict)
    """The sources that Bazel fetched for it, each with the text of its licence."""
    static_library: bytes | None = None
    kernel_families: tuple[str, ...] = ()

    def including(self, added: DelegateFiles) -> "CompiledSlice":
        """This slice with a delegate's files too."""
        return replace(
            self,
            libraries={**self.libraries, **added.libraries},
            headers={**self.headers, **added.headers},
            programs={**self.programs, **added.programs},
        )
