"""Our microkernels give XNNPACK's own bits, and a build for a newer CPU says so on an older one."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from litesmith.compile.objects import recipe
from litesmith.core import kernel_sets, manifest, targets
from litesmith.run import qemu
from litesmith.system import resources
from litesmith.verify import cases
from tests.support import builds

pytestmark = pytest.mark.skipif(
    (sys.platform, targets.host_arch()) != ("linux", "x86_64"), reason="needs qemu-user on x86-64"
)

WITH_AVX2, WITHOUT_AVX2 = "Haswell", "SandyBridge"
# Winograd's convolution adds floats in another order. The proof holds these to its bounds.
ROUNDS_ANEW = re.compile("resnet_float|fp16|deeplab|selfie")

TOY_ROW = """
[[set]]
name = "toy"
configs = ["qs8_qc8w_gemm"]
files = ["kernels/toy.c"]
"""


def launcher_for(cpu):
    return qemu.launcher(targets.host(), targets.EmulatedCpu(cpu)) if cpu else None


def output_bytes(built, recorded, launcher):
    """The whole file of outputs that a build gives for each recorded model."""
    found = {}
    with builds.program(built, recorded, launcher) as running:
        for case in cases.read(recorded):
            assert running.execute(case).code == 0
            found[case.model] = running.program.with_name(case.file("outputs")).read_bytes()
    return found


def different_models(ours, stock, recorded, launcher=None):
    assert [manifest.read(built).kernels for built in (ours, stock)] == ["litesmith", "stock"]
    assert builds.library(ours).read_bytes() != builds.library(stock).read_bytes()
    one, other = (output_bytes(built, recorded, launcher) for built in (ours, stock))
    return [model for model in one if one[model] != other[model] and not ROUNDS_ANEW.search(model)]


def test_the_example_gives_the_same_bits(need, example):
    need("qemu-x86_64")
    stock = builds.build("dist", resources.EXAMPLE_MODEL, flags=["--kernels", "stock"])
    for cpu in (None, WITH_AVX2, WITHOUT_AVX2):
        assert different_models(example, stock, example / "proof", launcher_for(cpu)) == []


@pytest.fixture(scope="module")
def full_stock(tmp_path_factory):
    return builds.build(tmp_path_factory.mktemp("stock"), flags=["--kernels", "stock"])


@pytest.mark.slow
@pytest.mark.parametrize("cpu", [None, WITH_AVX2, WITHOUT_AVX2])
def test_every_model_gives_the_same_bits(need, full, full_stock, recorded, cpu):
    need("qemu-x86_64")
    assert different_models(full, full_stock, recorded, launcher_for(cpu)) == []


@pytest.mark.slow
def test_every_model_gives_the_same_bits_under_wine(need, recorded):
    need("wine")
    ours, stock = (
        builds.build(kind, flags=["--kernels", kind], target="windows-x86_64")
        for kind in ("litesmith", "stock")
    )
    assert different_models(ours, stock, recorded) == []


@pytest.fixture
def add_row(monkeypatch):
    """Adds a row to a copy of the table of kernel sets, beside a copy of `bindings`."""
    for name in ("BINDINGS", "TOOLCHAINS"):
        copy = shutil.copytree(getattr(resources, name), Path(name).resolve())
        monkeypatch.setattr(resources, name, copy)
    monkeypatch.setattr(kernel_sets, "known", kernel_sets.known.__wrapped__)
    monkeypatch.setattr(recipe, "load", recipe.load.__wrapped__)
    table = resources.TOOLCHAINS / "kernels.toml"
    return lambda row: table.write_text(table.read_text() + row)


def test_a_kernel_set_is_one_row_and_its_file(need, add_row):
    need("qemu-x86_64")
    add_row(TOY_ROW)
    shutil.copy(Path(__file__).with_name("toy_kernels.c"), resources.BINDINGS / "c/kernels/toy.c")
    built = builds.build("dist", resources.EXAMPLE_MODEL)
    assert builds.outcomes(built) == {"agrees"}
    (case,) = cases.read(built / "proof")
    for cpu, is_chosen in ((WITHOUT_AVX2, True), (WITH_AVX2, False)):
        with builds.program(built, built / "proof", launcher_for(cpu)) as running:
            assert ("toy kernels" in running.execute(case).stderr) == is_chosen


def test_a_build_for_a_newer_cpu(cli, need, example):
    need("qemu-x86_64")
    built = builds.build("dist", resources.EXAMPLE_MODEL, flags=["--cpu", "X86_64_v3"])
    stored = manifest.read(built)
    assert (stored.cpu, stored.proofs[-1].cpu) == (("x86-64-v3",), "qemu Haswell")
    assert builds.library(built).stat().st_size < builds.library(example).stat().st_size
    for cpu in ("qemu64,-pni", WITHOUT_AVX2):
        (run,) = builds.run(built, built / "proof", launcher_for(cpu))
        assert "built for x86-64-v3 or newer" in run.detail
        assert run.exit_code > 0  # And so no signal, such as that of an illegal instruction.

    assert cli("package", "wheel").code == 0
    (finding,) = cli("audit", "--json", *Path("dist/packages").glob("*.whl")).json()["findings"]
    assert (finding["rule"], finding["severity"]) == ("newer-cpu", "warning")
