"""zig's quirks, which the flags work around. A new zig that loses one fails here."""

import subprocess
from pathlib import Path

import pytest

from litesmith import toolchain
from litesmith.core import targets
from litesmith.platforms.drivers import zig
from litesmith.system.errors import BuildError


def macros(target, *options):
    Path("empty.c").touch()
    translated = zig.target_options(targets.named(target).slices[0], options)
    command = [toolchain.find().zig, "cc", *translated, "-dM", "-E", "empty.c"]
    return {line.split()[1] for line in subprocess.check_output(command, text=True).splitlines()}


@pytest.mark.parametrize(
    ("target", "options", "macro"),
    [
        ("linux-x86_64", "-mavx2", "__AVX2__"),
        ("macos-x86_64", "-mssse3", "__SSSE3__"),
        ("linux-aarch64", "-march=armv8.2-a+dotprod+fp16", "__ARM_FEATURE_DOTPROD"),
        ("linux-aarch64", "-march=armv8.2-a+dotprod+fp16", "__ARM_FEATURE_FP16_VECTOR_ARITHMETIC"),
        ("macos-arm64", "-march=armv8.2-a+i8mm+fp16", "__ARM_FEATURE_MATMUL_INT8"),
        ("linux-armv7", "-march=armv7-a -mfpu=neon-vfpv4", "__ARM_FEATURE_FMA"),
        ("linux-armv7", "-march=armv8-a -mfpu=neon-fp-armv8", "__ARM_FEATURE_DIRECTED_ROUNDING"),
    ],
)
def test_a_feature_is_on_with_its_flags_and_off_without(target, options, macro):
    assert macro in macros(target, *options.split())
    assert macro not in macros(target)


def test_an_unknown_feature_is_never_dropped():
    with pytest.raises(BuildError, match="armv9-a"):
        zig.target_options(targets.named("linux-aarch64").slices[0], ["-march=armv9-a"])
