"""Stands in for Raspberry Pi OS's C library, so that qemu can run linux-armv6 on a real ARM1176.

Debian's hard-float library needs Armv7. Its soft-float one runs on Armv5, and differs only in where
floats are passed. So a small library that is loaded first passes on each call that has any.
"""

import subprocess
from dataclasses import replace
from pathlib import Path

from litesmith import toolchain
from litesmith.core import cpus, targets
from litesmith.platforms import facts
from litesmith.platforms.drivers import zig
from litesmith.run import qemu
from tests.support import builds

SOFT_FLOAT = Path("/usr/arm-linux-gnueabi/lib")
_HARD_FLOAT_FLAG_AT, _HARD_FLOAT_FLAG = 37, 0x04
_SHIM = """
void* dlsym(void*, const char*);
#define PASS_ON(result, name, parameters, arguments) \\
  result name parameters { \\
    typedef result (__attribute__((pcs("aapcs"))) *Soft) parameters; \\
    return ((Soft)dlsym((void*)-1, #name)) arguments; \\
  }
"""
_ONE = "ceil cos erf exp expm1 floor log log1p nearbyint rint round sin sqrt tanh"


def launcher(built, folder):
    """Runs a build's programs on arm1176. It changes only their loader's name and a flag."""
    (target,) = targets.named("linux-armv6").slices
    code = _SHIM + "PASS_ON(double, frexp, (double a, int* b), (a, b))\n"
    for kind, suffix in (("double", ""), ("float", "f")):
        code += "".join(f"PASS_ON({kind}, {n}{suffix}, ({kind} a), (a))\n" for n in _ONE.split())
        code += "".join(
            f"PASS_ON(long, {n}{suffix}, ({kind} a), (a))\n" for n in ("lrint", "lround")
        )
        code += f"PASS_ON({kind}, pow{suffix}, ({kind} a, {kind} b), (a, b))\n"
    folder.mkdir()
    (folder / "shim.c").write_text(code)
    command = [toolchain.find().zig, "cc", *zig.target_options(target), "-Os", "-w", "-fno-builtin"]
    command += ["-shared", "-nostdlib", "-fPIC", "shim.c", "-o", "shim.so"]
    subprocess.run(command, cwd=folder, check=True)

    def exports(path):
        return facts.read(path.read_bytes())[0].exports

    imports = facts.read(builds.library(built).read_bytes())[0].imports
    assert imports & exports(SOFT_FLOAT / "libm.so.6") <= exports(folder / "shim.so")
    for path in (folder / "shim.so", builds.library(built), *built.glob("proof/runner-*")):
        image = bytearray(path.read_bytes().replace(b"-armhf.so.3", b".so.3".ljust(11, b"\0")))
        image[_HARD_FLOAT_FLAG_AT] &= ~_HARD_FLOAT_FLAG
        path.write_bytes(image)
    loader = SOFT_FLOAT / "ld-linux.so.3"
    emulated = qemu.launcher(target, cpus.named("arm1176").emulated)
    emulator = emulated.prefix[: emulated.prefix.index(target.loader)]
    own = ("--preload", str(folder / "shim.so"), "--library-path", f".:{SOFT_FLOAT}")
    return replace(emulated, prefix=(*emulator, str(loader), *own))
