"""Arm NN with Arm Compute Library: linux-aarch64 under qemu, and Android."""

import dataclasses
from pathlib import Path

import msgspec
import pytest
from ai_edge_litert import schema_py_generated as schema

from litesmith.core import catalog, manifest, targets
from litesmith.run import launch
from litesmith.run.launcher import Launchers
from litesmith.sources import patches
from litesmith.stages import prove
from litesmith.system import files
from litesmith.system.cache import Cache
from litesmith.verify import cases, runner
from litesmith.verify.arithmetic import Arithmetic
from litesmith.verify.prove import ProofRequest
from tests.support import armnn, graphs, origins, sources

pytestmark = pytest.mark.armnn

LIBRARIES = ("libarmnnDelegate.so", "libarmnn.so")
WITHOUT_TESTS = armnn.EVERYTHING.replace("unit-tests = true", "")


@pytest.fixture(autouse=True)
def qemu(need):
    need("qemu-aarch64")


def build_for_cpuacc(*models):
    return armnn.build("dist", "linux-aarch64", models, 'backends = "CpuAcc"')


def runs_on_cpuacc(built):
    return [run for proof in armnn.proofs(built, "CpuAcc") for run in proof.runs]


def outcomes_on_cpuacc(graph):
    """Returns each run's outcome, with the number of nodes that CpuAcc took."""
    built = build_for_cpuacc(graph.save(Path("model.tflite")))
    return {(run.outcome, run.delegated) for run in runs_on_cpuacc(built)}


@pytest.mark.parametrize("kind", ["own_models", "public_models"])
def test_cpuacc_agrees_on_the_oldest_and_newest_cpu_and_gpuacc_is_built(request, kind):
    built = armnn.build("dist", "linux-aarch64", request.getfixturevalue(kind), WITHOUT_TESTS)
    proofs = armnn.proofs(built, "CpuAcc")
    assert [(p.evidence, p.cpu) for p in proofs] == [
        ("emulated", "qemu cortex-a53"),
        ("emulated", "qemu max"),
    ]
    assert all(run.outcome == "agrees" and run.delegated for p in proofs for run in p.runs)
    checks = armnn.checks(built)
    assert (checks["backends"].detail, len(checks)) == ("found CpuAcc, CpuRef, SampleDynamic", 3)
    (gpu,) = armnn.proofs(built, "GpuAcc")
    assert (gpu.evidence, {run.outcome for run in gpu.runs}) == ("inspected", {"not run"})
    assert b"__kernel void" in (built / "lib/libarmnn.so").read_bytes()


def test_the_default_backends_leave_opencl_out(own_models):
    built = armnn.build("dist", "linux-aarch64", own_models, "")
    assert armnn.checks(built)["backends"].detail == "found CpuAcc, CpuRef"
    assert b"libOpenCL" not in (built / "lib/libarmnn.so").read_bytes()


def test_with_no_options_the_delegate_does_not_want_the_reference_backend(own_models):
    built = build_for_cpuacc(*own_models)
    target = targets.named("linux-aarch64").slices[0]
    case, launcher = cases.read(built / "proof")[0], launch.find(target).available[0]
    with runner.of_build(built, target, launcher, [target.library, *LIBRARIES]) as program:
        result = program.execute(case, [f"./{LIBRARIES[0]}"])
    assert runner.nodes_taken_by("TfLiteArmNnDelegate", result) == 1


def test_arm_nns_unit_tests_pass_without_opencl(own_models):
    built = armnn.build("dist", "linux-aarch64", own_models, armnn.EVERYTHING)
    stored, target = manifest.read(built), targets.named("linux-aarch64").slices[0]
    launcher = dataclasses.replace(launch.find(target).available[-1], runs_unit_tests=True)
    proofs = prove.of_slice(
        ProofRequest(built, stored, target, Launchers([launcher]), catalog.pinned())
    )
    (check,) = (check for proof in proofs for check in proof.checks if check.name == "unit tests")
    assert (check.passed, int(check.detail.split()[0]) > 3000) == (True, True), check.detail


def test_a_mean_over_two_axes_is_not_clipped_between_them():
    graph = graphs.Graph()
    image, axes = graph.input((1, 2, 4, 32), "int8", scale=0.1), graph.constant([1, 2], "int32")
    # The outputs have half the input's range, which the means along one axis often exceed.
    for keep_dims, shape in ((True, (1, 1, 1, 32)), (False, (1, 32))):
        output = graph.output(shape, "int8", scale=0.05)
        graph.op("MEAN", [image, axes], output, schema.ReducerOptionsT(keep_dims), version=2)
    assert outcomes_on_cpuacc(graph) == {("agrees", 2)}


def test_a_softmax_sees_int8_values_that_are_over_127_apart():
    graph = graphs.Graph()
    scores = graph.input((64, 16), "int8", scale=0.03)
    shares = graph.output((64, 16), "int8", scale=1 / 256, zero=-128)
    graph.op("SOFTMAX", [scores], shares, schema.SoftmaxOptionsT(1.0), version=2)
    assert outcomes_on_cpuacc(graph) == {("agrees", 1)}


def test_the_patches_fit_the_pins():
    sources.trees("armnn", "GpuAcc")
    for name in ("armnn", "compute-library"):
        tree = origins.unpatched_copy(Cache.default(), name, Path(name))
        before = {file: files.sha256(tree / file) for file in files.walk(tree)}
        for patch in patches.for_source(name):
            patches.apply(patch, tree)
        assert any(files.sha256(tree / file) != digest for file, digest in before.items())


@pytest.mark.parametrize("name", ["mobilenet_v2_224_int8", "mlperf_kws_int8"])
def test_a_forgotten_zero_point_fails_even_compute_librarys_bound(cli, models, name, monkeypatch):
    built = build_for_cpuacc(models / f"{name}.tflite")
    model = graphs.unpack((built / "proof/1.tflite").read_bytes())
    graph = model.subgraphs[0]
    third_convolution = [op for op in graph.operators if len(op.inputs) == 3][2]
    graph.tensors[third_convolution.inputs[0]].quantization.zeroPoint = [0]
    changed = graphs.Graph()
    changed.model = model
    changed.save(built / "proof/1.tflite")
    # The model in the folder stands for a faulty library here, so arithmetic must not read it.
    monkeypatch.setattr(Arithmetic, "evaluate", lambda *_: None)

    def assert_each_run_fails_with(words):
        assert cli("verify").code == 1
        runs = runs_on_cpuacc(built)
        assert runs
        assert all(run.delegated and words in run.detail for run in runs), runs

    assert_each_run_fails_with("is the first op that differs")
    # Without the inner tensors, only the wide bound of the whole model is left to catch it.
    (case,) = cases.read(built / "proof")
    cases.write(built / "proof", [msgspec.structs.replace(case, has_trace=False)])
    assert_each_run_fails_with("and 40 is allowed")


def test_android_compiles_links_and_packs(cli, own_models):
    more = ["--android-api", "24"]
    built = armnn.build("dist", "android-arm64-v8a", own_models, WITHOUT_TESTS, more)
    assert manifest.read(built).companions["libarmnnDelegate.so"].minimum_os == "Android API 24"
    assert [proof.evidence for proof in armnn.proofs(built, "CpuAcc")] == ["inspected"]
    assert cli("package", "c").code == 0
    assert cli("audit", *Path("dist/packages").iterdir()).code == 0
