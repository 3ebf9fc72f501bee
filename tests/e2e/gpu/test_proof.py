import shutil
from pathlib import Path

import msgspec
import pytest

from litesmith.core import manifest
from litesmith.delegates.gpu import ops
from litesmith.system import archive, resources
from litesmith.verify.arithmetic import Arithmetic
from tests.support import builds, graphs, wheels

pytestmark = pytest.mark.slow


def on_gpu(built):
    return [proof for proof in manifest.read(built).proofs if proof.delegate == "gpu"]


def test_both_backends_take_every_node_and_agree_at_both_precisions(built):
    proofs = on_gpu(built)
    assert [proof.cpu.split()[0] for proof in proofs] == ["Oclgrind", "llvmpipe"]
    for proof in proofs:
        assert proof.evidence == "emulated"
        assert [(run.precision, run.outcome, run.delegated, run.on_cpu) for run in proof.runs] == [
            (precision, "agrees", 16, ()) for precision in ("fp32", "fp16")
        ]


def test_with_no_device_it_is_not_run(built, no_device, cli):
    folder = builds.copy(built, Path("dist"))
    manifest.write(folder, msgspec.structs.replace(manifest.read(folder), proofs=()))
    assert cli("verify").code == 0
    (proof,) = on_gpu(folder)
    assert (proof.evidence, [run.outcome for run in proof.runs]) == ("inspected", ["not run"])
    assert manifest.read(folder).evidence == "ran"
    assert "GPU delegate was not run" in cli("verify", "--require-run").err


def test_falling_back_to_the_cpu_is_a_failure(cli, monkeypatch):
    model = graphs.one_op("ROUND").save(Path("round.tflite"))
    folder = builds.build("dist", model, flags=["--delegate", "gpu"])
    assert {run.outcome for proof in on_gpu(folder) for run in proof.runs} == {"not run"}
    monkeypatch.setattr(ops, "split", lambda model: (["ROUND"], []))
    outcome = cli("verify")
    assert (outcome.code, "fell back to the CPU" in outcome.err) == (1, True)
    assert on_gpu(folder)[0].runs[0].on_cpu == ("ROUND",)


def test_a_dense_layer_that_flattens_its_input_is_left_to_the_cpu():
    folder = builds.build("dist", resources.EXAMPLE_MODEL, flags=["--delegate", "gpu"])
    runs = [run for proof in on_gpu(folder) for run in proof.runs]
    assert {(run.outcome, "FULLY_CONNECTED" in run.on_cpu) for run in runs} == {("agrees", True)}


def test_bench_times_it_at_each_precision(cli):
    builds.build("dist", resources.DENSE_EXAMPLE_MODEL, flags=["--delegate", "gpu"])
    timed = cli("bench", resources.DENSE_EXAMPLE_MODEL, "--rounds", "1", "--json").json()[
        "mean_ratios"
    ]
    assert [name.split(" on ")[0] for name in timed][:3] == [
        "tailored",
        "tailored, fp32",
        "tailored, fp16",
    ]


@pytest.mark.parametrize(
    ("target", "program"), [("linux-aarch64", "qemu-aarch64"), ("windows-x86_64", "wine")]
)
def test_other_targets_load_and_say_that_there_is_no_device(target, program, need, no_device, cli):
    need(program)
    folder = builds.build(
        "dist", resources.DENSE_EXAMPLE_MODEL, flags=["--delegate", "gpu"], target=target
    )
    (proof,) = on_gpu(folder)
    assert (proof.evidence, "finds no OpenCL" in proof.note) == ("inspected", True)
    assert cli("package", "c", "wheel", "unity").code == 0
    wheels.assert_publishable(next(Path("dist/packages").glob("*.whl")), target)


@pytest.mark.parametrize(
    ("target", "program"), [("linux-x86_64", "oclgrind"), ("windows-x86_64", "wine")]
)
def test_our_own_release_is_a_full_runtime_that_runs_on_the_gpu(target, program, need, cli):
    need(program)
    shutil.copy(Path(__file__).parents[3] / "litesmith.toml", ".")
    folder = builds.build("dist", flags=["--release"], target=target)
    assert manifest.read(folder).has_passed_conformance()
    runs = [run for proof in on_gpu(folder) for run in proof.runs]
    assert {(run.outcome, run.delegated) for run in runs} == {("agrees", 1)}
    assert cli("package", "c", "wheel", "unity").code == 0
    for package in Path("dist/packages").iterdir():
        assert any("gpu_delegate." in name for name in archive.walk(package)), package


def test_wrong_weights_fail_even_at_half_precision(built, cli, monkeypatch):
    # The model in the folder stands for a faulty library here, so arithmetic must not read it.
    monkeypatch.setattr(Arithmetic, "evaluate", lambda *_: None)
    folder = builds.copy(built, Path("dist"))
    model = bytearray((folder / "proof" / "1.tflite").read_bytes())
    model[100_000:120_000] = bytes(20_000)
    (folder / "proof" / "1.tflite").write_bytes(model)
    assert cli("verify").code == 1
    assert {run.outcome for proof in on_gpu(folder) for run in proof.runs} == {"failed"}
