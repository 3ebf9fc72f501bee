"""The library runs no kernel whose instructions the CPU lacks, whichever features are missing."""

import json
import re
import subprocess
import sys
from pathlib import Path

import lief
import numpy as np
import pytest

from litesmith import toolchain
from litesmith.core import targets
from litesmith.platforms.drivers import zig
from litesmith.run import qemu
from tests.support import builds, graphs
from tests.support.constants import Layers

pytestmark = pytest.mark.skipif(
    (sys.platform, targets.host_arch()) != ("linux", "x86_64"), reason="needs x86-64 Linux"
)

PROGRAM = Path(graphs.__file__).parent / "programs" / "other_cpu.py"
# Each CPU lacks the features that match, as cpuinfo names them.
CPUS = {
    "with everything": "none",
    "Ice Lake": "amx.*|avx512(fp|bf)16|avx_?vnni.*",
    "Lunar Lake": "amx.*|avx512.*",
    "Alder Lake": "amx.*|avx512.*|avx_vnni.*",
    "Haswell": "amx.*|avx512.*|avx_?vnni.*|gfni",
}
# What a virtual machine may hide of each.
HIDDEN = "none ssse3 sse4_1 avx f16c fma3 avx2 gfni avxvnni avx512f avx512bw avx512dq avx512vl"
HIDDEN += " avx512cd avx512vbmi avx512vnni"
CPUINFO_NAMES = {"sse4.1": "sse4_1", "fma": "fma3", "avxvnniint8": "avx_vnni_int8"}


@pytest.fixture(scope="module")
def on_cpu(full, trees):
    """Runs `other_cpu.py` on a CPU without the features that match a pattern."""
    (debug,) = (full / "symbols").iterdir()
    parsed = lief.parse(debug)
    symbols = [(symbol.name, symbol.value, symbol.size) for symbol in parsed.symtab_symbols]
    command = [toolchain.find().zig, "cc", *zig.target_options(targets.host()), "-w", "-E", "-xc"]
    header = subprocess.check_output([*command, trees["cpuinfo"].path / "include" / "cpuinfo.h"])
    (record,) = re.findall(r"struct cpuinfo_x86_isa \{([^}]*)", header.decode())

    def run(missing, models=()):
        features = [not re.fullmatch(missing, name) for name in re.findall(r"(\w+);", record)]
        library = str(builds.library(full))
        job = {"library": library, "symbols": symbols, "features": features, "models": models}
        command = [sys.executable, "-S", PROGRAM]
        return subprocess.check_output(command, input=json.dumps(job), text=True).split()

    return run


@pytest.fixture(scope="module")
def compiled_for(trees):
    """The features that the compiler may use, by the word in a kernel's name."""
    text = (trees["xnnpack"].path / "CMakeLists.txt").read_text(encoding="utf-8")
    return {
        word.lower(): [CPUINFO_NAMES.get(name, name) for name in re.findall(r"-m(\S+)", options)]
        for word, options in re.findall(r'ALL_(\w+)_MICROKERNEL_SRCS\}[^"]*" (-m[^"]*)"', text)
    }


@pytest.mark.parametrize("cpu", CPUS)
def test_no_chosen_kernel_is_compiled_for_a_missing_feature(on_cpu, compiled_for, cpu):
    wrong = {}
    for hidden in HIDDEN.split():
        missing = f"{CPUS[cpu]}|{hidden}"
        kernels = [name for name in on_cpu(missing) if "ukernel" in name]
        assert len(kernels) > 100
        for kernel in kernels:
            words = kernel.partition("__")[2].split("_")
            needed = [feature for word in words for feature in compiled_for.get(word, ())]
            if any(re.fullmatch(missing, feature) for feature in needed):
                wrong.setdefault(hidden, []).append(kernel)
    assert wrong == {}


@pytest.mark.parametrize("cpu", CPUS)
def test_int4_weights_on_each_cpu_that_this_one_can_stand_for(on_cpu, cpu):
    cases = [("tensor", None), ("channel", None), ("block", None), ("channel", 1 / 64)]
    rights = {}
    for scales, step in cases:
        net, name = Layers(), f"{scales}-{step}"
        x = net.given((9, 64), step)
        rights[name] = net.values[net.dense(x, net.int4((20, 64), scales), -1, step and 0.25)]
        net.save(Path(f"{name}.tflite"))
        (np.int8(net.values[x] / step) if step else np.float32(net.values[x])).tofile(f"{name}.in")
    on_cpu(CPUS[cpu], [*rights])
    for (name, right), (_, step) in zip(rights.items(), cases, strict=True):
        found = np.fromfile(f"{name}.out", "int8" if step else "float32") * (0.25 if step else 1)
        np.testing.assert_allclose(found, right.ravel(), atol=0.25, err_msg=name)


def test_an_emulated_cpu_with_avx2_and_no_fma(need, full):
    need("qemu-x86_64")
    model = graphs.dense("int8").save(Path("dense.tflite"))
    launcher = qemu.launcher(targets.host(), targets.EmulatedCpu("Haswell,-fma"))
    (run,) = builds.run(full, builds.record(Path("recorded").resolve(), model), launcher)
    assert run.outcome == "agrees", run.detail
