"""What the proof is given, what it keeps, and what it lets pass."""

import dataclasses
from pathlib import Path

import msgspec
import numpy as np
import pytest

from litesmith.core import manifest
from litesmith.publish import notes
from litesmith.system import archive, resources
from litesmith.system.process import Result
from litesmith.verify import cases, reference, tensor_file
from litesmith.verify.arithmetic import Arithmetic
from tests.support import builds, graphs

EXAMPLE = resources.EXAMPLE_MODEL


def test_a_sample_is_run_and_never_packaged(cli, example):
    secret = np.random.default_rng(1).integers(
        -128, 127, builds.first_case(example)[0].shape, "int8"
    )
    np.save("mine é.npy", secret)
    built = builds.build("dist", EXAMPLE, flags=["--sample", "digits.tflite", "mine é.npy"])
    assert builds.outcomes(built) == {"agrees"}
    assert secret.tobytes() in (built / "proof" / "1.inputs").read_bytes()
    assert cli("package", "c", "wheel").code == 0
    members = [m for path in Path("dist/packages").iterdir() for m in archive.walk(path).values()]
    assert len(members) > 20
    assert not any(secret.tobytes() in member for member in members)


def test_an_unchanged_case_is_not_recorded_again_but_a_damaged_one_is(example, monkeypatch):
    built, runs, run = builds.copy(example, Path("dist")), [], reference.run
    monkeypatch.setattr(reference, "run", lambda *a, **k: runs.append(a) or run(*a, **k))
    builds.build("dist", EXAMPLE)
    assert runs == []
    (built / "proof" / "1.trace").write_bytes(b"")
    assert builds.outcomes(builds.build("dist", EXAMPLE)) == {"agrees"}
    assert runs


def test_a_killed_reference_fails_a_build_that_must_run(cli, monkeypatch):
    monkeypatch.setattr(reference, "run", lambda *_, **__: Result(-9, "", ""))
    result = cli("build", "--model", EXAMPLE, "--require-run")
    assert (result.code, "The reference was killed" in result.err) == (1, True)


def test_an_accepted_difference_is_shown_and_never_agrees(cli, monkeypatch):
    run = reference.run

    def skewed(model, inputs, outputs, **options):
        result, calls = run(model, inputs, outputs, **options), tensor_file.read(outputs)
        if model.name == "0.tflite":  # The conformance suite cannot be accepted.
            return result
        skew = [{name: array ^ np.int8(4) for name, array in c.tensors.items()} for c in calls]
        tensor_file.write(outputs, [*map(tensor_file.Call, (c.signature for c in calls), skew)])
        return result

    monkeypatch.setattr(reference, "run", skewed)
    monkeypatch.setattr(Arithmetic, "evaluate", lambda *_: None)  # It would side with the library.
    assert "accept-difference" in cli("build", "--model", EXAMPLE).err
    Path("litesmith.toml").write_text(
        '[[proof]]\nmodel = "digits.tflite"\naccept-difference = "Seen."'
    )
    assert "no output was compared" in cli("build", "--model", EXAMPLE, "--require-run").err
    built = builds.build("dist", EXAMPLE)
    assert (builds.outcomes(built), manifest.read(built).evidence) == (
        {"not compared"},
        "inspected",
    )
    assert f"- `digits.tflite` on {built.name}: Seen." in notes.text("", [], [manifest.read(built)])


def test_xnnpack_must_take_about_as_many_nodes_as_in_the_reference(example):
    proof = builds.copy(example, Path("dist")).resolve() / "proof"
    (case,) = cases.read(proof)
    assert case.xnnpack_nodes == 2
    cases.write(proof, [msgspec.structs.replace(case, xnnpack_nodes=70)])
    (run,) = builds.run(example, proof)
    assert run.outcome == "failed"
    assert run.detail.startswith("XNNPACK took 2 nodes, and takes 70 in")


def test_an_absent_bias_does_not_count_a_loop_among_the_references_xnnpack_nodes():
    nodes = [
        {"index": 0, "op_name": "WHILE", "inputs": [0, 1], "outputs": [2, -1]},
        {"index": 1, "op_name": "FULLY_CONNECTED", "inputs": [2, 3, -1], "outputs": [4]},
    ]
    assert reference._count_replaced(nodes, {"inputs": [2, 3], "outputs": [4]}) == 1


def test_a_fault_that_shows_only_in_the_whole_model_fails(example):
    proof = builds.copy(example, Path("dist")).resolve() / "proof"
    first, *others = tensor_file.read(proof / "1.expected")
    wrong = {name: array ^ np.int8(2) for name, array in first.tensors.items()}
    tensor_file.write(proof / "1.expected", [dataclasses.replace(first, tensors=wrong), *others])
    (run,) = builds.run(example, proof)
    assert run.detail.endswith("is off by 2, and 1 is allowed, though its ops agree one by one")


@pytest.mark.parametrize("word", [b"", b"caf\xc3\xa9"])
def test_the_reference_is_given_a_lone_string_whole(word):
    graph = graphs.Graph()
    inputs = [graph.constant([2], "int32"), graph.input((), "string")]
    graph.op("FILL", inputs, graph.output((2,), "string"))
    interpreter = reference.load(graph.save(Path("m.tflite")), False, "")
    answer = reference.run_call(interpreter, tensor_file.Call("", {"0": np.array(word, object)}))
    assert answer.tensors["0"].tolist() == [word, word]


def test_models_of_one_name_are_told_apart():
    for folder in ("left", "right"):
        Path(folder).mkdir()
        Path(folder, "model.tflite").write_bytes(EXAMPLE.read_bytes())
    runs = manifest.read(builds.build("dist", "left", "right")).proofs[0].runs
    assert [run.model for run in runs] == ["left/model.tflite", "right/model.tflite"]
