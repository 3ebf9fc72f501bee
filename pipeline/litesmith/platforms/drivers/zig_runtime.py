"""zig's compiler runtime, without its copies of the C library's memory functions.

That runtime is one object. As soon as anything needs it, for a 128-bit division say, its `memcpy`
takes the place of the C library's. It copies a byte at a time, which made some models twice as
slow. With this copy linked first, zig's own is never needed.
"""

from collections.abc import Iterator, Sequence

from litesmith.core.targets import Slice
from litesmith.platforms.formats import pe
from litesmith.system import files
from litesmith.toolchain.ninja import OUTPUT, Ninja, Step

FROM_THE_C_LIBRARY = ("bcmp", "memcmp", "memcpy", "memmove", "memset", "strlen")

_IN_THE_UCRT = {
    "api-ms-win-crt-private-l1-1-0.dll": ("memcmp", "memcpy", "memmove"),
    "api-ms-win-crt-string-l1-1-0.dll": ("memset", "strlen"),
}
_ROOT = "compiler_rt.zig"
_EXPORTER = "comptime name: []const u8) void {"


def steps(ninja: Ninja, target: Slice, options: Sequence[str]) -> list[Step]:
    """The steps whose outputs a library links, so that it calls the C library's functions.

    `options` name the target and its CPU.
    """
    runtime = without(FROM_THE_C_LIBRARY, ninja, target, options)
    if target.system == "windows":
        return [runtime, *_ucrt_imports(ninja, target)]
    return [runtime]


def _ucrt_imports(ninja: Ninja, target: Slice) -> Iterator[Step]:
    """Import libraries for those functions, since zig lists its runtime before the UCRT's own."""
    for library, functions in _IN_THE_UCRT.items():
        folder = ninja.generated({"imports.def": pe.module_definition(library, functions)})
        arguments = pe.dlltool_arguments(target, f"{folder}/imports.def", OUTPUT)
        yield ninja.step(target, "ucrt-{}.lib", arguments)


def without(functions: Sequence[str], ninja: Ninja, target: Slice, options: Sequence[str]) -> Step:
    """The step that compiles zig's runtime without these functions."""
    lib = ninja.toolchain.zig.parent / "lib"
    before, found, after = (lib / _ROOT).read_text(encoding="utf-8").partition(_EXPORTER)
    assert found, "zig has changed how it exports these functions"
    skips = (f'\nif (comptime std.mem.eql(u8, name, "{n}")) return;' for n in functions)
    root = "".join((before, found, "\n@setEvalBranchQuota(1_000_000);", *skips, after))
    if target.system == "windows":  # COFF will not take the same weak symbol twice.
        root = root.replace(".strong else .weak", ".strong else .strong")
    names = (f"compiler_rt/{name}" for name in files.walk(lib / "compiler_rt"))
    folder = ninja.generated({_ROOT: root, **{n: (lib / n).read_bytes() for n in names}})
    arguments = ["build-obj", f"{folder}/{_ROOT}", *options, "-lc", "-fPIC"]
    arguments += ["-OReleaseSmall", "-fno-builtin", "-ffunction-sections", "-fdata-sections"]
    arguments.append(f"-femit-bin={OUTPUT}")
    return ninja.step(target, "compiler_rt-{}.o", arguments)
