"""Our microkernels, each against plain loops. `check.c` says how."""

import subprocess
import sys
from pathlib import Path

import pytest

from litesmith import toolchain
from litesmith.core import kernel_sets, targets
from litesmith.platforms.drivers import zig
from litesmith.system import resources

OURS = resources.BINDINGS / "c"
SETS = [item for item in kernel_sets.known() if item.arch in (None, "x86_64")]

pytestmark = pytest.mark.skipif(
    (sys.platform, targets.host_arch()) != ("linux", "x86_64"),
    reason="the check needs x86-64 Linux",
)


def runnable_flags(kernels):
    """The flags that a build gives a set's files, or others that this CPU can run."""
    present = {word.replace("_", "") for word in Path("/proc/cpuinfo").read_text().split()}
    choices = [kernels.flags]
    if kernels.name == "avxvnni":  # AVX-512 has the same instructions, in another encoding.
        choices.append(("-mavx512vl", "-mavx512vnni"))
    for choice in choices:
        if {flag.removeprefix("-m") for flag in choice} <= present:
            return choice
    return pytest.skip(f"this CPU lacks {kernels.name}, and qemu does not emulate it")


@pytest.mark.parametrize("kernels", SETS, ids=lambda item: item.name)
def test_each_kernel_on_seeded_shapes_and_extreme_values(trees, kernels, instrumentation):
    check(trees, kernels, instrumentation, "check.c", "packing.c", 400)


@pytest.mark.parametrize(
    "kernels", [item for item in SETS if "f32_winograd" in item.configs], ids=lambda item: item.name
)
def test_winograds_convolution(trees, kernels, instrumentation):
    check(trees, kernels, instrumentation, "check_winograd.c", "winograd_operator.c", 100)


def check(trees, kernels, instrumentation, program, shared, cases):
    xnnpack, threads = trees["xnnpack"].path, trees["pthreadpool"].path
    command = [
        toolchain.find().zig,
        "cc",
        *zig.target_options(targets.host(), runnable_flags(kernels)),
    ]
    command += ["-O2", "-w", *instrumentation, f"-DISA={kernels.name}", "-o", "check"]
    command += ["-DXNN_LOG_LEVEL=0", "-ffp-contract=off", *(f"-DWITH_{n}" for n in kernels.configs)]
    command.append("-rtlib=none")  # zig would compile its runtime library anew for each CPU.
    command += [f"-I{path}" for path in (OURS, xnnpack, xnnpack / "include", threads / "include")]
    sources = [Path(__file__).with_name(program), OURS / "kernels" / shared]
    sources += [OURS / name for name in kernels.files]
    subprocess.run([*command, *sources], check=True)
    result = subprocess.run(["./check", str(cases)], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (0, f"{cases} cases agree\n"), result.stderr
