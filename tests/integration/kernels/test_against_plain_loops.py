"""Our microkernels, each against plain loops. `check.c` says how."""

import subprocess
import sys
from pathlib import Path

import pytest

from litesmith import toolchain
from litesmith.compile.objects import recipe
from litesmith.core import targets
from litesmith.platforms.drivers import zig
from litesmith.system import resources

KERNELS = resources.BINDINGS / "c" / "kernels"
CASES = 400

pytestmark = pytest.mark.skipif(
    (sys.platform, targets.host_arch()) != ("linux", "x86_64"),
    reason="the check needs x86-64 Linux",
)


def runnable_flags(isa):
    """The flags that a build gives an instruction set's file, or others that this CPU can run."""
    (group,) = (g for g in recipe.load().group if f"kernels/{isa}.c" in g.files["all"])
    present = {word.replace("_", "") for word in Path("/proc/cpuinfo").read_text().split()}
    # AVX-512 has the same 256-bit instructions as AVX-VNNI, in another encoding.
    choices = [group.cpu, ("-mavx512vl", "-mavx512vnni")] if isa == "avxvnni" else [group.cpu]
    for choice in choices:
        if {flag.removeprefix("-m") for flag in choice} <= present:
            return choice
    return pytest.skip(f"this CPU lacks {isa}, and qemu does not emulate it")


@pytest.mark.parametrize("isa", ["avx2", "avxvnni", "avx512", "avx512vnni"])
def test_each_kernel_on_seeded_shapes_and_extreme_values(trees, isa):
    xnnpack, threads = trees["xnnpack"].path, trees["pthreadpool"].path
    command = [toolchain.find().zig, "cc", *zig.target_options(targets.host(), runnable_flags(isa))]
    command += ["-O2", "-w", "-fno-sanitize=all", f"-DISA={isa}", "-o", "check"]
    command.append("-rtlib=none")  # zig would compile its runtime library anew for each CPU.
    command += [
        f"-I{path}" for path in (KERNELS, xnnpack, xnnpack / "include", threads / "include")
    ]
    sources = [Path(__file__).with_name("check.c"), KERNELS / f"{isa}.c", KERNELS / "packing.c"]
    subprocess.run([*command, *sources], check=True)
    result = subprocess.run(["./check", str(CASES)], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (0, f"{CASES} cases agree\n")
