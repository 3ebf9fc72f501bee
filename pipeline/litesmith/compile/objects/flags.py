"""Per-file CPU flags, read from XNNPACK's and ruy's own CMake files."""

import re
from collections.abc import Sequence
from pathlib import Path

from litesmith.core.targets import Slice

_X86_FEATURE = re.compile(r"-m(no-)?(sse|ssse|avx|f16c|fma|gfni|amx)[\w.-]*")


def of_xnnpack(root: Path, target: Slice) -> dict[str, list[str]]:
    """The CPU flags of each microkernel file."""
    by_list: dict[str, list[str]] = {}
    for name, value in re.findall(
        r'SET_PROPERTY\(SOURCE \$\{ALL_(\w+)_MICROKERNEL_SRCS\}[^"]*"([^"]*)"',
        (root / "CMakeLists.txt").read_text(encoding="utf-8"),
    ):
        if _is_for(value.split(), target):
            by_list[name] = _not_below_baseline(value.split(), target)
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
    if target.arch in ("riscv64", "wasm32"):
        return False
    return "-march" in options and ("-mfpu" in options) == target.arch.startswith("armv")


def _not_below_baseline(flags: list[str], target: Slice) -> list[str]:
    """Leaves out flags that ask for an older CPU than the slice's own.

    Every kernel of an Armv7 build includes `arm_neon.h`, which clang 18 refuses for Armv6.
    """
    if target.arch == "armv7" and "-march=armv6" in flags:
        return [flag for flag in flags if not flag.startswith(("-march=", "-mfpu="))]
    return flags
