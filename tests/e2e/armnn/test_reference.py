"""Arm NN on linux-x86_64, where it has the reference backend."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from litesmith import toolchain
from litesmith.core import manifest
from litesmith.system import archive, resources
from litesmith.system.cache import Cache
from tests.support import armnn, builds, graphs, origins

pytestmark = pytest.mark.armnn

PYTHON = """
import ast, sys, numpy
from litesmith_runtime.interpreter import Interpreter, load_armnn_delegate
delegates = [load_armnn_delegate(ast.literal_eval(sys.argv[2]))]
model = Interpreter(sys.argv[1], experimental_delegates=delegates)
cpu = Interpreter(sys.argv[1])
outputs = []
for each in (model, cpu):
    each.allocate_tensors()
    (given,) = each.get_input_details()
    values = numpy.random.default_rng(1).uniform(-100, 100, given["shape"])
    each.set_tensor(given["index"], values.astype(given["dtype"]))
    each.invoke()
    outputs.append(each.get_tensor(each.get_output_details()[0]["index"]))
numpy.save("outputs.npy", outputs)
print(len(model._get_ops_details()))
"""


def from_the_wheel(cli, built):
    assert cli("package", "wheel", "--out", built.parent).code == 0
    shutil.unpack_archive(next(built.parent.glob("packages/*.whl")), ".", "zip")

    def run(model, options=None):
        command = [sys.executable, "-c", PYTHON, model, repr(options)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


@pytest.mark.parametrize("kind", ["own_models", "public_models"])
def test_a_float_and_an_int8_model_agree_from_the_wheel(cli, request, kind):
    models = request.getfixturevalue(kind)
    built = armnn.build("dist", "linux-x86_64", models, armnn.EVERYTHING)
    (proof,) = armnn.proofs(built, "CpuRef")
    assert (proof.evidence, [run.outcome for run in proof.runs]) == ("ran", ["agrees"] * 2)
    shown = cli("verify", "--require-run")
    assert shown.code == 0
    python = from_the_wheel(cli, built)
    for model, run in zip(models, proof.runs, strict=True):
        assert run.delegated == run.nodes - len(run.on_cpu) > 0
        assert f"CpuRef took {run.delegated} of {run.nodes} nodes" in shown.out
        done = python(model, {"backends": "CpuRef"})
        assert "Created TfLite ArmNN delegate" in done.stderr
        assert int(done.stdout) > run.nodes, done.stderr  # Delegates' nodes are added to them.
        ours, cpu = np.load("outputs.npy")
        steps = 1e-4 * max(1, np.abs(cpu).max()) if cpu.dtype == np.float32 else 1
        assert np.abs(ours.astype(float) - cpu).max() <= steps


def test_arm_nns_exceptions_reach_python_as_errors(cli, own_models):
    digits = resources.EXAMPLE_MODEL
    built = armnn.build("dist", "linux-x86_64", [own_models[0], digits], "")
    assert armnn.proofs(built, "CpuRef")[0].runs[1].on_cpu == ("FULLY_CONNECTED",)
    python = from_the_wheel(cli, built)
    assert python(own_models[0]).returncode == 0
    for options, message in (
        ({"backends": "CpuAcc"}, "No known backend"),
        ({"colour": "red"}, "colour"),
    ):
        said = python(own_models[0], options).stderr
        assert ("ValueError" in said, message in said) == (True, True), said
    # This one is thrown below the runtime, while the graph is prepared.
    done = python(digits, {"disable-tflite-runtime-fallback": "true"})
    assert (done.returncode, "Arm NN failed" in done.stderr) == (1, True), done.stderr


def test_the_parser_loads_models_and_the_sample_backend_is_found(x86):
    checks = armnn.checks(x86)
    assert checks["backends"].detail == "found CpuRef, SampleDynamic"
    assert [name for name, check in checks.items() if check.passed] == [
        "backends",
        "parser: dense.tflite",
        "parser: add.tflite",
    ]


def test_a_sample_backend_that_does_not_load_fails(cli, x86):
    built = builds.copy(x86, Path("dist"))
    builds.replace_file(
        built, "lib/Arm_SampleDynamic_backend.so", builds.library(built).read_bytes()
    )
    result = cli("verify")
    assert (result.code, "and not SampleDynamic" in result.err) == (1, True)


def test_a_model_that_arm_nn_cannot_take_can_be_left_to_the_cpu(cli, own_models):
    models = [own_models[0], graphs.one_op("COS").save(Path("cos.tflite"))]
    flags = [*armnn.flags("dist", armnn.EVERYTHING), *(f"--model={model}" for model in models)]
    result = cli("build", *flags, "--model", resources.EXAMPLE_MODEL)
    assert result.code == 1
    expected = ("parser: cos.tflite", "COS", "parser: digits.tflite", "armnn.skip-models")
    assert all(text in result.err for text in expected)
    assert "signal" not in result.err  # A program can catch Arm NN's exceptions.
    built = armnn.build(
        "dist", "linux-x86_64", models, armnn.EVERYTHING + 'skip-models = "cos.tflite"'
    )
    assert [run.outcome for run in armnn.proofs(built, "CpuRef")[0].runs] == ["agrees", "not run"]
    assert {run.outcome for run in manifest.read(built).proofs[0].runs} == {"agrees"}


def test_a_delegate_that_takes_nothing_does_not_read_as_passed(cli):
    built = armnn.build("dist", "linux-x86_64", [graphs.one_op("COS").save(Path("cos.tflite"))], "")
    (proof,) = armnn.proofs(built, "CpuRef")
    assert (proof.evidence, proof.runs[0].outcome) == ("inspected", "not run")
    assert "Arm NN CpuRef was not run" in cli("verify", "--require-run").err


def test_a_full_build_is_proved_on_an_example_that_arm_nn_can_take():
    built = armnn.build("dist", "linux-x86_64", [], "parser = true")
    assert [run.delegated for run in armnn.proofs(built, "CpuRef")[0].runs] == [1]


def test_each_part_is_there_only_if_it_is_asked_for(cli, x86, own_models):
    built = builds.copy(x86, Path("dist"))
    armnn.build("dist", "linux-x86_64", own_models, "delegate = false")
    assert [*manifest.read(built).companions] == ["libarmnn.so"]
    assert ([*armnn.checks(built)], armnn.proofs(built, "CpuRef")) == (["backends"], [])
    assert not [*built.glob("include/armnnTfLiteParser"), *built.glob("proof/*unit*")]
    builds.build("dist", *own_models)
    assert not armnn.proofs(built, None)
    assert "armnn" not in (built / manifest.NOTICES).read_text(encoding="utf-8")


def test_every_header_that_ships_compiles(x86):
    names = (path.relative_to(x86 / "include") for path in x86.glob("include/armnn*/**/*.*"))
    Path("all.cc").write_text(
        "".join(f"#include <{name}>\n" for name in ("armnn/ArmNN.hpp", *names))
    )
    command = [toolchain.find().zig, "c++", "-std=c++17", "-w", f"-I{x86}/include", "-c", "all.cc"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr


def test_packages_have_what_they_can_use(cli, x86):
    builds.copy(x86, Path("dist"))
    assert cli("package", "c", "unity").code == 0
    c, unity = (archive.walk(next(Path("dist/packages").glob(p))) for p in ("*.tar.gz", "*.tgz"))
    assert {"libarmnnDelegate.so", "libarmnn.so", "ArmNN.hpp"} <= {Path(n).name for n in c}
    assert not [name for name in unity if "armnn" in name.lower()]
    notices = next(text for name, text in c.items() if name.endswith(manifest.NOTICES))
    assert all(owner in notices for owner in (b"ARM Limited", b"Victor Zverovich"))


def test_an_unchanged_checkout_gives_the_same_library_without_compiling(cli, x86, own_models):
    origins.unpatched_copy(Cache.default(), "armnn", Path("my armnn é"))
    flags = armnn.flags("dist", armnn.EVERYTHING + "checkout = 'my armnn é'")
    result = cli("build", *flags, *(f"--model={model}" for model in own_models))
    assert (result.code, "Compiling" in result.err) == (0, False)
    mine = manifest.read(Path("dist/linux-x86_64"))
    assert [source.origin for source in mine.sources if source.name == "armnn"] == ["checkout"]
    assert (
        Path("dist/linux-x86_64/lib/libarmnn.so").read_bytes()
        == (x86 / "lib/libarmnn.so").read_bytes()
    )


def test_a_board_times_it_and_runs_its_unit_tests(cli, x86, board):
    built = builds.copy(x86, Path("dist"))
    result = cli("device", *board.flags(), "--rounds", "3")
    assert result.code == 0, result.err
    proof = armnn.proofs(built, "CpuRef")[-1]
    assert all(proof.device and run.latency for run in proof.runs)
    passed, _, rest = armnn.checks(built)["unit tests"].detail.partition(" ")
    assert (int(passed) > 2000, rest) == (True, "passed, 0 failed")
    assert not [*board.storage.iterdir()]


@pytest.mark.parametrize(
    ("script", "code", "detail"),
    [
        (
            "printf 'TEST CASE:  Add\\ntest cases: 9 | 8 passed | 1 failed'; exit 1",
            1,
            "1 failed: Add",
        ),
        ("kill -ABRT $$", 134, "Abort"),
        ("echo 'test cases: 0 | 0 passed | 0 failed'", 1, "0 passed"),
    ],
    ids=["fails", "crashes", "runs nothing"],
)
def test_a_failing_unit_test_gives_its_exit_code(cli, x86, adb, script, code, detail):
    built = builds.copy(x86, Path("dist"))
    (built / "proof/armnn-unit-tests").write_text(f"#!/bin/sh\n{script}\n")
    adb.plug("board", properties={})
    result = cli("device", "--rounds", "1")
    assert (result.code, detail in result.err) == (code, True), result.err
    assert "failed its proof" in cli("package", "c").err
