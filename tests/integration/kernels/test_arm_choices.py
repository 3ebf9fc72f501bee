"""XNNPACK's configs choose no kernel that an Arm CPU cannot run.

They are compiled with the CPU's features as a constant, so only the chosen kernels are named.
"""

import re
import subprocess
from pathlib import Path

import pytest

from litesmith import toolchain
from litesmith.compile.objects import flags, recipe
from litesmith.core import targets
from litesmith.core.plan import Features
from litesmith.platforms.drivers import zig
from litesmith.system import resources

# What a kernel needs, by the word in its name.
NEEDS = {
    "neon": "neon",
    "neonfp16": "neon_fp16",
    "neonfma": "neon_fma",
    "neonv8": "neon_v8",
    "fp16arith": "fp16_arith",
    "neonfp16arith": "neon_fp16_arith",
    "neondot": "neon_dot",
    "neondotfp16arith": "neon_dot neon_fp16_arith",
    "neoni8mm": "neon_i8mm",
    "neonbf16": "neon_bf16",
}
ARMV8 = "neon neon_fp16 neon_fma neon_v8"
FLOAT16 = f"{ARMV8} fp16_arith neon_fp16_arith"
CPUS = {
    "ARM1176": ("linux-armv6", "v6"),
    "Cortex-A8": ("linux-armv7", "v6 neon"),
    "Cortex-A9": ("linux-armv7", "v6 neon neon_fp16"),
    "Cortex-A7": ("linux-armv7", "v6 neon neon_fp16 neon_fma"),
    "Cortex-A53 in 32 bits": ("linux-armv7", f"v6 {ARMV8}"),
    "Cortex-A55 in 32 bits": ("linux-armv7", f"v6 {FLOAT16}"),
    "Cortex-A53": ("linux-aarch64", ARMV8),
    "Apple A11": ("linux-aarch64", FLOAT16),
    "Cortex-A76": ("linux-aarch64", f"{FLOAT16} neon_dot"),
}
PRELUDE = """\
#include "src/xnnpack/hardware-config.h"
extern enum xnn_uarch any[3];
#define xnn_init_hardware_config() \\
  (&(const struct xnn_hardware_config){.arch_flags = FEATURES, .uarch = {any[0], any[1], any[2]}})
"""


def chosen_kernels(trees, target, features):
    root, lines = trees["xnnpack"].path, [PRELUDE]
    for number, path in enumerate(sorted(root.glob("src/configs/*-config.c"))):
        if path.name != "hardware-config.c":
            shared_names = ("default_config", "consistent_config")  # Several files define these.
            lines += [f"#define {name} {name}_{number}" for name in shared_names]
            lines.append(f'#include "src/configs/{path.name}"')
    Path("configs.c").write_text("\n".join(lines))

    disabled = recipe.select(recipe.load().xnnpack_disabled, recipe.traits_of(target, Features()))
    includes = [root, *(trees[n].path / "include" for n in ("xnnpack", "pthreadpool", "cpuinfo"))]
    command = [toolchain.find().zig, "cc", *zig.target_options(target), "-O1", "-w", "-g0"]
    command += ["-fno-sanitize=all", "-DXNN_LOG_LEVEL=0", *flags.xnnpack_switches(root, disabled)]
    command.append("-DFEATURES=" + "|".join(f"xnn_arch_arm_{name}" for name in features))
    command += [*(f"-I{folder}" for folder in includes), "-S", "configs.c", "-o", "configs.s"]
    command.append(f"-I{resources.BINDINGS / 'c'}")
    subprocess.run(command, check=True)
    return {*re.findall(r"\bxnn_\w+_ukernel\w+", Path("configs.s").read_text())}


@pytest.mark.parametrize("cpu", CPUS)
def test_each_chosen_kernel_can_run(trees, cpu):
    name, features = CPUS[cpu][0], CPUS[cpu][1].split()
    kernels = chosen_kernels(trees, targets.named(name).slices[0], features)
    assert len(kernels) > 100
    needed = {
        (kernel, feature)
        for kernel in kernels
        for word in kernel.split("_")
        for feature in NEEDS.get(word, "").split()
    }
    assert {kernel for kernel, feature in needed if feature not in features} == set()
