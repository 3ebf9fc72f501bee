"""What a compiler must tell the pipeline. docs/architecture.md shows how to add one."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Protocol

from litesmith.core.settings import Settings
from litesmith.core.targets import Slice
from litesmith.system.cache import Cache
from litesmith.toolchain import Tool, Toolchain
from litesmith.toolchain.ninja import Ninja, Step


class Driver(Protocol):
    """Compiles and links for one slice. Each inherits this, and overrides what differs."""

    name: ClassVar[str]
    """Its name in `toolchains/targets.toml`."""
    missing_name_advice: ClassVar[str] = ""
    """What to do when code needs a header, a name or a symbol that it lacks."""
    uses_system_cxx_library: ClassVar[bool] = False
    """If it does, a program must link that beside our static library."""
    always_makes_static_library: ClassVar[bool] = False
    """Whether packages hold that instead of the shared one, whatever the settings say."""
    target: Slice
    compiler: Tool
    root: Path
    """The folder that its headers are in."""
    versions: dict[str, str]
    """What a manifest says of it, beside the versions of zig and Ninja."""
    licences: dict[str, Path]
    """The licence file of each part of it that is linked into a library."""

    def __init__(self, target: Slice, tools: Toolchain, settings: Settings, cache: Cache) -> None:
        """Finds the compiler, and raises if it is missing."""

    @classmethod
    def is_chosen(cls, target: Slice, settings: Settings) -> bool:
        """Whether the settings or this machine choose it over a system's later drivers."""
        return True

    def command(self, ninja: Ninja, *, cxx: bool, cpu: Sequence[str] = ()) -> list[str]:
        """How a command to compile starts, for a file that upstream gives the flags `cpu`."""

    def link(
        self, ninja: Ninja, name: str, options: Sequence[str], inputs: Sequence[str], *, cxx: bool
    ) -> Step:
        """The step that links a program or, with `-shared` among the options, a library."""
        arguments = [*self.command(ninja, cxx=cxx), *options, ninja.listing(inputs)]
        return ninja.step(self.target, f"link-{{}}/{name}", arguments, tool=self.compiler)

    def support(self, ninja: Ninja) -> list[Step]:
        """The steps whose outputs every library links, beside its own objects."""
        return []

    def cxx_archives(self, ninja: Ninja, shared: Step) -> list[Path]:
        """The archives of the C++ library that a link has copied from, for a static library."""
        return []

    def bazel_environment(self) -> dict[str, str]:
        """What upstream's `configure` would have recorded of it."""
        return {}
