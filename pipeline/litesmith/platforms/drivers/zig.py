"""zig, for the systems whose C library it brings: Linux, Windows and macOS."""

import re
from collections.abc import Sequence
from pathlib import Path

from litesmith.core.settings import Settings
from litesmith.core.targets import Slice
from litesmith.platforms.drivers import zig_runtime
from litesmith.platforms.drivers.protocol import Driver
from litesmith.system.cache import Cache
from litesmith.system.errors import BuildError
from litesmith.toolchain import Tool, Toolchain
from litesmith.toolchain.ninja import Ninja, Step

_CXX_LIBRARY = re.compile(r"o[/\\][0-9a-f]{32}[/\\](?:lib)?(?:c\+\+|c\+\+abi|unwind)\.(?:a|lib)\b")

# GCC's names for Arm architectures, extensions and floating-point units, as zig's CPU features.
_ARM_FEATURES = {
    "armv6": "dsp",
    "armv7-a": "",
    "armv8-a": "v8a",
    "armv8.2-a": "v8_2a",
    "bf16": "bf16",
    "dotprod": "dotprod",
    "fp16": "fullfp16",
    "i8mm": "i8mm",
    "sve": "sve",
    "sve2": "sve2",
    "vfp": "",
    "neon": "neon",
    "neon-fp16": "neon+fp16",
    "neon-vfpv4": "neon+vfp4",
    "neon-fp-armv8": "neon+fp_armv8",
}


class Zig(Driver):
    """zig's own `cc` and `c++`."""

    name = "zig"

    def __init__(self, target: Slice, tools: Toolchain, settings: Settings, cache: Cache) -> None:
        self.target = target
        self.compiler = Tool(tools.zig, tools.versions["zig"])
        self.root = tools.zig.parent
        self.versions = {}
        self.licences = {
            "LLVM libc++, libc++abi and libunwind": self.root / "lib/libcxx/LICENSE.TXT",
            "Zig compiler runtime": self.root / "LICENSE",
        }
        if target.system == "windows":
            self.licences["mingw-w64 runtime"] = self.root / "lib/libc/mingw/COPYING"
            self.licences["musl (mathematical functions)"] = self.root / "lib/libc/musl/COPYRIGHT"

    def command(self, ninja: Ninja, *, cxx: bool, cpu: Sequence[str] = ()) -> list[str]:
        return ["c++" if cxx else "cc", *target_options(self.target, cpu)]

    def link(
        self, ninja: Ninja, name: str, options: Sequence[str], inputs: Sequence[str], *, cxx: bool
    ) -> Step:
        if self.target.libc == "musl" and not cxx:
            options = [*options, "-dynamic"]  # zig links musl statically unless it is told.
        return super().link(ninja, name, options, inputs, cxx=cxx)

    def support(self, ninja: Ninja) -> list[Step]:
        return zig_runtime.steps(ninja, self.target, target_options(self.target))

    def cxx_archives(self, ninja: Ninja, shared: Step) -> list[Path]:
        # zig has built them in its cache, and its link command names them.
        names = _CXX_LIBRARY.findall(ninja.link(shared))
        if not all((ninja.zig_folder() / name).exists() for name in names):  # They were pruned.
            names = _CXX_LIBRARY.findall(ninja.link(shared, again=True))
        return [ninja.zig_folder() / name for name in dict.fromkeys(names)]


def target_options(target: Slice, flags: Sequence[str] = ()) -> list[str]:
    """Rewords upstream's CPU flags as zig's target and CPU options.

    zig refuses GCC's -march on Arm and silently ignores -mfpu.

    It also lets the last -mcpu win outright, so everything must be joined into one.
    """
    features, others = [], []
    for flag in flags:
        option, _, value = flag.partition("=")
        if option not in ("-march", "-mfpu"):
            others.append(flag)
            continue
        for name in value.split("+"):
            if name not in _ARM_FEATURES:
                raise BuildError(f"zig's name for {flag} is unknown.", f"Add it to {__name__}.")
            features.append(_ARM_FEATURES[name])
    # On 32-bit Arm, zig takes the first architecture that it finds, not the newest.
    base = target.cpu.replace("+v7a", "") if {"v8a", "v8_2a"} & {*features} else target.cpu
    cpu = "+".join([base, *filter(None, features)])
    return ["-target", target.triple, f"-mcpu={cpu}", *others]
