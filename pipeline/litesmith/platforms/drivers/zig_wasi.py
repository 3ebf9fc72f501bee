"""zig for WebAssembly. It links with wasm-ld itself, since `zig cc` passes on too few options."""

import re
from collections.abc import Sequence

from litesmith.core.settings import Settings
from litesmith.core.targets import Slice
from litesmith.platforms.drivers.zig import Zig
from litesmith.system.cache import Cache
from litesmith.toolchain import Toolchain
from litesmith.toolchain.ninja import Ninja, Step

_BUILT_BY_ZIG = re.compile(r"o[/\\][0-9a-f]{32}[/\\](?:lib[\w+]+\.a|crt1-reactor\.o)\b")


class ZigWasi(Zig):
    """It makes a reactor: a module with no `main`, whose host first calls `_initialize`."""

    name = "zig-wasi"
    missing_name_advice = "In WebAssembly, code has no threads, files, signals or exceptions."

    def __init__(self, target: Slice, tools: Toolchain, settings: Settings, cache: Cache) -> None:
        super().__init__(target, tools, settings, cache)
        self.licences["wasi-libc"] = self.root / "lib/libc/wasi/LICENSE-MIT"
        self.licences["musl"] = self.root / "lib/libc/musl/COPYRIGHT"

    def link(
        self, ninja: Ninja, name: str, options: Sequence[str], inputs: Sequence[str], *, cxx: bool
    ) -> Step:
        arguments = ["wasm-ld", "--entry=_initialize", "--strip-debug", "--compress-relocations"]
        for option in options:
            if option.startswith("-Wl,"):
                arguments += option.split(",")[1:]
        arguments.append(ninja.listing([*inputs, *self._system_libraries(ninja)]))
        return ninja.step(self.target, f"link-{{}}/{name}", arguments)

    def support(self, ninja: Ninja) -> list[Step]:
        return []

    def _system_libraries(self, ninja: Ninja) -> list[str]:
        """Has zig build its C and C++ libraries, by linking an empty module, and finds them."""
        source = f"{ninja.generated({'empty.cc': ''})}/empty.cc"
        probe = super().link(
            ninja, "empty.wasm", ["-Os", "-mexec-model=reactor"], [source], cxx=True
        )
        names = _BUILT_BY_ZIG.findall(ninja.link(probe))
        if not all((ninja.zig_folder() / name).exists() for name in names):  # They were pruned.
            names = _BUILT_BY_ZIG.findall(ninja.link(probe, again=True))
        return [ninja.relative(ninja.zig_folder() / name) for name in dict.fromkeys(names)]
