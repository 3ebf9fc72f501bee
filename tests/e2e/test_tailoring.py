"""Pruned builds are right for every kind of weight, on old and new CPUs."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from litesmith.core import manifest, targets
from litesmith.run import launch, qemu
from litesmith.system import resources
from tests.support import builds, graphs

ROOT = Path(__file__).parents[2]
FOUR = (
    "mobilenet_v2_224_int8",
    "deeplabv3_257_float",
    "ssd_mobilenet_v1_uint8",
    "mnist_lstm_float",
)
X86_CPUS = ("qemu64,-pni", "core2duo", "Nehalem", "SandyBridge", "Haswell", "max")

on_linux_x86 = pytest.mark.skipif(
    sys.platform != "linux" or targets.host_arch() != "x86_64", reason="needs qemu-user on x86-64"
)


def agrees_on_every_cpu(built):
    native = manifest.read(built).proofs[0].runs[0]
    assert native.delegated > 0
    for name in X86_CPUS:
        (run,) = builds.run(
            built, built / "proof", qemu.launcher(targets.host(), targets.EmulatedCpu(name))
        )
        assert (run.outcome, run.delegated) == ("agrees", native.delegated), (name, run.detail)
    return True


@on_linux_x86
@pytest.mark.slow
@pytest.mark.parametrize("weights", ["float32", "float16", "int8", "int4"])
def test_each_kind_of_weight_on_old_and_new_cpus(need, weights):
    need("qemu-x86_64")
    assert agrees_on_every_cpu(builds.build("dist", graphs.dense(weights).save(Path("m.tflite"))))


@on_linux_x86
def test_int8_on_old_and_new_cpus(need, example):
    need("qemu-x86_64")
    assert agrees_on_every_cpu(example)


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 4), (7, 5), (13, 11), (40, 8)])
def test_our_matrix_times_vector_handles_every_remainder(inputs, outputs):
    graph = graphs.dense(inputs=inputs, outputs=outputs, batch=1)
    graph.graph.operators[0].builtinOptions.fusedActivationFunction = 3  # ReLU6.
    built = builds.build("dist", graph.save(Path("m.tflite")), flags=["--no-xnnpack"])
    assert builds.outcomes(built) == {"agrees"}


@pytest.fixture(scope="module")
def four(runnable, tmp_path_factory):
    return builds.build(tmp_path_factory.mktemp("four"), *(runnable[name] for name in FOUR))


@pytest.mark.slow
def test_four_real_models_agree(four):
    assert builds.outcomes(four) == {"agrees"}
    assert all(run.delegated > 0.7 * run.nodes for run in manifest.read(four).proofs[0].runs)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the command is for Unix compilers")
def test_a_c_program_classifies_a_photo_with_only_the_output_folder(need, four, models):
    paths = ["-I", four / "include", "-L", four / "lib", f"-Wl,-rpath,{four / 'lib'}"]
    source = ROOT / "examples" / "classify.c"
    subprocess.run([need("cc"), source, *paths, "-ltensorflowlite_c", "-o", "classify"], check=True)
    photo = models / "inputs" / "grace_hopper_224x224x3.u8"
    assert subprocess.check_output(["./classify", models / f"{FOUR[0]}.tflite", photo]) == b"653\n"


def runs_or_is_refused_by_name(built, recorded, listed):
    for run in builds.run(built, recorded):
        if run.outcome != "agrees":
            known = listed[run.model.removesuffix(".tflite")]
            assert "signal" not in run.detail, run
            assert any(op in run.detail for op in [*known["builtin_ops"], *known["custom_ops"]]), (
                run
            )
    return True


@pytest.mark.parametrize("build", ["example", pytest.param("four", marks=pytest.mark.slow)])
def test_other_models_run_or_are_refused(request, build, recorded, listed):
    assert runs_or_is_refused_by_name(request.getfixturevalue(build), recorded, listed)


def test_the_full_runtime_runs_every_model_and_has_the_same_exports(full, example, recorded):
    assert {run.outcome for run in builds.run(full, recorded)} == {"agrees"}
    assert manifest.read(full).proofs[0].runs[0].model == resources.EXAMPLE_MODEL.name
    assert builds.exports(full) == builds.exports(example)


@pytest.mark.slow
def test_each_model_alone_is_as_good_as_in_the_full_runtime(full, runnable, recorded, listed):
    in_full = {run.model: run.delegated for run in builds.run(full, recorded)}
    for path in runnable.values():
        built = builds.build("dist", path)
        assert builds.outcomes(built) == {"agrees"}
        assert manifest.read(built).proofs[0].runs[0].delegated == in_full[path.name]
        assert runs_or_is_refused_by_name(built, recorded, listed)


def without_subnormal_halves(path):
    """qemu's F16C takes such weights for zero when XNNPACK sets DAZ, and real CPUs do not."""
    graph = graphs.Graph()
    graph.model = graphs.unpack(path.read_bytes())
    for tensor in graph.model.subgraphs[0].tensors:
        buffer = graph.model.buffers[tensor.buffer]
        if tensor.type == graphs.schema.TensorType.FLOAT16 and buffer.data is not None:
            halves = buffer.data.view("float16").copy()
            halves[abs(halves) < np.finfo("float16").smallest_normal] = 0
            buffer.data = halves.view("uint8")
    return graph.save(Path(path.name))


@pytest.mark.slow
@on_linux_x86
@pytest.mark.parametrize(
    "name", ["mlperf_kws_int8", "mlperf_resnet_float", "face_detection_fp16", "dtln_1_hybrid"]
)
def test_real_models_on_old_and_new_cpus(need, runnable, name):
    need("qemu-x86_64")
    assert agrees_on_every_cpu(builds.build("dist", without_subnormal_halves(runnable[name])))


@pytest.mark.slow
def test_every_model_agrees_without_xnnpack(runnable):
    built = builds.build("dist", *runnable.values(), flags=["--no-xnnpack"])
    assert builds.outcomes(built) == {"agrees"}


@pytest.mark.slow
@on_linux_x86
def test_every_model_agrees_on_the_oldest_cpu(need, full, recorded):
    need("qemu-x86_64")
    runs = builds.run(full, recorded, launch.find(targets.host()).available[-1])
    assert [run for run in runs if run.outcome != "agrees"] == []
