"""Per-file CPU flags: read from XNNPACK's and ruy's own CMake files, and reworded for zig."""

import re
from collections.abc import Sequence
from pathlib import Path

from litesmith.core.targets import Slice
from litesmith.system.errors import BuildError

_X86_FEATURE = re.compile(r"-m(no-)?(sse|ssse|avx|f16c|fma|gfni|amx)[\w.-]*")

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


def for_compiler(flags: Sequence[str], target: Slice) -> list[str]:
    """The target and CPU options for a file that upstream compiles with `flags`."""
    if target.sdk:  # Its clang takes upstream's flags as they are.
        return [f"--target={target.triple}", *target.cpu.split(), *flags]
    return for_zig(flags, target)


def for_zig(flags: Sequence[str], target: Slice) -> list[str]:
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


def of_xnnpack(root: Path, target: Slice) -> dict[str, list[str]]:
    """The CPU flags of each microkernel file."""
    by_list: dict[str, list[str]] = {}
    for name, value in re.findall(
        r'SET_PROPERTY\(SOURCE \$\{ALL_(\w+)_MICROKERNEL_SRCS\}[^"]*"([^"]*)"',
        (root / "CMakeLists.txt").read_text(encoding="utf-8"),
    ):
        if _is_for(value.split(), target):
            by_list[name] = value.split()
    by_file: dict[str, list[str]] = {}
    for script in sorted(root.glob("cmake/gen/*.cmake")):
        lists = re.findall(r"SET\(PROD_(\w+)_MICROKERNEL_SRCS([^)]*)\)", script.read_text("utf-8"))
        for name, body in lists:
            by_file |= dict.fromkeys(body.split(), by_list.get(name, []))
    return by_file


def xnnpack_switches(root: Path, disabled: Sequence[str]) -> list[str]:
    """Defines each `XNN_ENABLE_*` macro: as 0 if it has a `disabled` word, or else as 1."""
    names = re.findall(r'"(XNN_ENABLE_\w+)=\$<BOOL', (root / "CMakeLists.txt").read_text("utf-8"))
    return [f"-D{name}={int(not any(word in name for word in disabled))}" for name in names]


def of_ruy(root: Path, target: Slice) -> dict[str, list[str]]:
    """The CPU flags of each of ruy's files that has some."""
    if not target.arch.startswith("x86"):
        return {}
    text = (root / "ruy" / "CMakeLists.txt").read_text(encoding="utf-8")
    variables = {
        name: value.replace(";", " ").split()
        for name, value in re.findall(r'set\((\w+) "([^"]*-mavx[^"]*)"', text)
    }
    bodies = [library.partition(")")[0] for library in text.split("ruy_cc_library(")[1:]]
    return {
        f"ruy/{file}": variables[name]
        for body in bodies
        for name in re.findall(r"\$\{(\w+)\}", body)
        if name in variables
        for file in re.findall(r"\w+\.cc", body)
    }


def _is_for(flags: Sequence[str], target: Slice) -> bool:
    """Whether a set of upstream's flags is meant for this slice.

    Upstream sets flags once for each compiler and CPU family. Their wording tells which.
    """
    options = {flag.partition("=")[0] for flag in flags}
    if target.arch.startswith("x86"):
        return all(map(_X86_FEATURE.fullmatch, flags))
    if target.arch == "riscv64":
        return False
    return "-march" in options and ("-mfpu" in options) == target.arch.startswith("armv")
