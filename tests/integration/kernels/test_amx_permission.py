"""XNNPACK uses AMX only once the system has enabled it. `features.c` says how that is tried."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

from litesmith import toolchain
from litesmith.compile.objects import flags
from litesmith.core import targets
from litesmith.platforms.drivers import zig
from litesmith.run import launch
from litesmith.system import resources

pytestmark = pytest.mark.skipif(
    (sys.platform, targets.host_arch()) != ("linux", "x86_64"), reason="needs x86-64 Linux"
)


def compiled(trees, target, *options):
    xnnpack = trees["xnnpack"].path
    includes = [xnnpack, resources.BINDINGS / "c"]
    includes += [trees[name].path / "include" for name in ("xnnpack", "cpuinfo", "pthreadpool")]
    command = [toolchain.find().zig, "cc", *zig.target_options(target), "-Os", "-w", *options]
    command += ["-DXNN_LOG_LEVEL=0", "-DXNN_ENABLE_CPUINFO=1", *flags.xnnpack_switches(xnnpack, ())]
    command += [*(f"-I{path}" for path in includes), "-o", "features.exe"]
    subprocess.run([*command, Path(__file__).with_name("features.c")], check=True)
    return Path("features.exe").resolve()


def chosen(*command, environment=None):
    return subprocess.check_output(command, text=True, env=environment).strip()


def linux_supports_amx():
    arch_prctl, get_supported, features = 158, 0x1021, ctypes.c_uint64()
    ctypes.CDLL(None).syscall(arch_prctl, get_supported, ctypes.byref(features))
    return bool(features.value >> 18 & 1)


def test_linux(trees):
    program = compiled(trees, targets.host())
    assert chosen(program) == ("amx" if linux_supports_amx() else "avx512")
    assert [chosen(program, answer) for answer in ("grants", "refuses")] == ["amx", "avx512"]


def test_a_system_that_cannot_be_asked(trees):
    assert chosen(compiled(trees, targets.host(), "-DANOTHER_SYSTEM"), "grants") == "avx512"


@pytest.mark.slow
def test_windows(trees, need):
    need("wine")
    target = targets.named("windows-x86_64").slices[0]
    program, wine = compiled(trees, target), launch.find(target).available[0]
    start, environment = [*wine.prefix, program], {**os.environ, **wine.env}
    assert chosen(*start, environment=environment) == "avx512"  # Wine's own answer.
    for answer in ("grants", "refuses", "unlisted", "too-old"):
        right = "amx" if answer == "grants" else "avx512"
        assert chosen(*start, answer, environment=environment) == right
