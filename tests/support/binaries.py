"""Real binaries for any platform, made by zig from a line or two of C."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

from litesmith import toolchain

LINUX = "x86_64-linux-gnu.2.17"
WINDOWS = "x86_64-windows-gnu"
MAC_ARM, MAC_INTEL = "aarch64-macos.11.0", "x86_64-macos.11.0"
# zig has no C library for these, so they are linked without one.
ANDROID, IOS, SIMULATOR = "aarch64-linux-android", "aarch64-ios.13.0", "aarch64-ios.14.0-simulator"

PLAIN = "int answer(void) { return 42; }"
USES_LIBC = "int puts(const char*); int greet(void) { return puts(__func__); }"
C_API = "".join(
    f"void TfLite{name}(void) {{}}"
    for name in ("ModelCreate", "InterpreterCreate", "InterpreterInvoke")
)
ANDROID_NOTE = """
__attribute__((section(".note.android.ident"), used, aligned(4))) static const struct {
  int name_size, size, type; char name[8]; int api; char ndk[128];
} note = {8, 132, 1, "Android", %d};
"""
_DLL_START = """
int GetLastError(void);
__attribute__((visibility("hidden"))) int DllMainCRTStartup(void) { return GetLastError() + 1; }
"""


@cache
def library(target=LINUX, code=PLAIN, *flags, inputs=()):
    """`inputs` are pairs of a file name and its content, which `flags` may name."""
    with tempfile.TemporaryDirectory() as name:
        for file, content in (("code.c", code.encode()), *inputs):
            Path(name, file).write_bytes(content)
        kind = (
            ["-c"] if "-ios" in target else ["-shared", "-s"]
        )  # iOS frameworks are often objects.
        if "android" in target:
            kind.append("-nostdlib")
        if "windows" in target:  # With its C library, zig would first take minutes to compile that.
            Path(name, "start.c").write_text(_DLL_START)
            kind += ["-nostdlib", "start.c", "-lkernel32", "-lapi-ms-win-crt-stdio-l1-1-0"]
        if "macos" in target:
            kind += ["-Wl,-install_name,@rpath/out", "-Wl,-headerpad,0x1000"]
        command = [toolchain.find().zig, "cc", "-target", target, "-Os", "-fPIC", *kind, "code.c"]
        subprocess.run([*command, *flags, "-o", "out"], cwd=name, check=True)
        return Path(name, "out").read_bytes()


def needing(target, dependency, *flags):
    """A library that links one of this name."""
    other = library(target, PLAIN, f"-Wl,-soname,{dependency}")
    code = "int answer(void); int ask(void) { return answer(); }"
    return library(target, code, "./other.so", *flags, inputs=(("other.so", other),))
