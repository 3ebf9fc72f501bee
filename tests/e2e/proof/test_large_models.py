"""A model whose trace is too large to store or to hold is still compared op by op, in segments."""

from pathlib import Path

import numpy as np
import pytest

from litesmith.core import catalog, manifest
from litesmith.models import locate
from litesmith.system import resources
from litesmith.verify import cases, reference, runner, tensor_file
from litesmith.verify.judging import pieces
from litesmith.verify.recording import recorder
from tests.support import builds, faults, graphs

LAYERS, ROWS, WIDTH = 6, 64, 32


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    """Two calls of one layer then fill a segment."""
    monkeypatch.setattr(pieces, "SEGMENT_BYTES", 2 * ROWS * WIDTH * 4)
    monkeypatch.setattr(recorder, "MAX_STORED_TRACE_BYTES", 0)


def deep_model(last="ADD"):
    """Dense layers with float16 weights, and a last op that reads the first one's output."""
    graph, random = graphs.Graph(), np.random.default_rng(1)
    outputs = [graph.input((ROWS, WIDTH))]
    for _ in range(LAYERS):
        half = graph.constant(random.normal(size=(WIDTH, WIDTH)) / 5, "float16")
        weights = graph.op("DEQUANTIZE", [half], graph.tensor((WIDTH, WIDTH)), version=3)
        options = graphs.schema.FullyConnectedOptionsT()
        result = graph.tensor((ROWS, WIDTH))
        outputs.append(graph.op("FULLY_CONNECTED", [outputs[-1], weights, -1], result, options))
    graph.op(last, [outputs[1], outputs[-1]], graph.output((ROWS, WIDTH)))
    return graph.save(Path("deep.tflite"))


@pytest.fixture
def deep():
    return builds.record(Path("cases").resolve(), deep_model())


@pytest.fixture
def ops_run(monkeypatch):
    """The names of the ops in each copy of a model that the library is given."""
    copies, execute_copy = [], runner.Runner.execute_copy

    def counting(self, write_model, *others):
        write_model(Path("copy.tflite"))
        (model,) = locate.load(["copy.tflite"], catalog.pinned())
        copies.append([node.code.name for node in model.nodes()])
        return execute_copy(self, write_model, *others)

    monkeypatch.setattr(runner.Runner, "execute_copy", counting)
    return copies


def skew(path, amount):
    calls = tensor_file.read(path)
    for call in calls:
        call.tensors["0"] = call.tensors["0"] + np.float32(amount)
    tensor_file.write(path, calls)


def test_every_op_is_compared_once_and_no_trace_is_stored(full, deep, ops_run):
    (run,) = builds.run(full, deep)
    assert (run.outcome, run.ops_compared, run.blind_ops) == ("agrees", LAYERS + 1, ())
    assert ops_run == [*[["DEQUANTIZE", "FULLY_CONNECTED"]] * LAYERS, ["ADD"]]
    assert not (deep / "1.trace").exists()


def test_explaining_a_difference_takes_no_second_run_of_any_op(full, deep, ops_run):
    skew(deep / "1.expected", 0.01)
    (run,) = builds.run(full, deep)
    assert (run.outcome, len(ops_run)) == ("failed", LAYERS + 1)
    assert run.detail.endswith("though its ops agree one by one")


def test_many_calls_are_taken_a_few_at_a_time(deep):
    (model,) = locate.load([deep / "1.tflite"], catalog.pinned())
    whole = pieces.Pieces(model)
    started = whole.start_trace(tensor_file.read(deep / "1.inputs") * 3)
    assert [len(batch) for batch in whole.split_calls(started)] == [2, 2, 2]


def test_a_fault_in_a_late_segment_is_named(cli, monkeypatch):
    monkeypatch.setattr(pieces, "SEGMENT_BYTES", 1)
    faults.seed(monkeypatch, "fully_connected.cc", "output->params.zero_point;", "99;")
    result = cli("build", "--model", resources.EXAMPLE_MODEL, "--no-xnnpack")
    assert result.code == 1
    assert "FULLY_CONNECTED (node 1 of 'classify') is the first op that differs" in result.err


def test_without_the_reference_arithmetic_judges_every_op_that_it_defines(full, deep, monkeypatch):
    monkeypatch.setattr(reference, "name", lambda: None)
    (run,) = builds.run(full, deep)
    assert (run.outcome, run.ops_compared) == ("agrees", LAYERS + 1)


@pytest.mark.parametrize(
    ("amount", "outcome"), [(0, "agrees"), (0.01, "not compared"), (9, "failed")]
)
def test_an_op_that_has_no_judge_explains_no_difference(full, monkeypatch, amount, outcome):
    recorded = builds.record(Path("cases").resolve(), deep_model("ADD_N"))
    monkeypatch.setattr(reference, "name", lambda: None)
    skew(recorded / "1.expected", amount)
    (run,) = builds.run(full, recorded)
    assert run.outcome == outcome
    assert ("ai-edge-litert is not installed here" in run.detail) == (outcome == "not compared")
    assert (f"{LAYERS} of {LAYERS + 1} ops" in run.detail) == (outcome == "agrees")


def test_a_stored_trace_that_lacks_some_ops_is_made_again(example):
    proof = builds.copy(example, Path("dist")).resolve() / "proof"
    (case,), trace = cases.read(proof), tensor_file.read(proof / "1.trace")
    for call in trace:
        call.tensors.popitem()
    tensor_file.write(proof / "1.trace", trace)
    assert [run.ops_compared for run in builds.run(example, proof)] == [case.nodes]


def test_progress_names_the_model_and_the_cpu(cli, example):
    builds.copy(example, Path("dist"))
    said = cli("verify").err
    for proof in manifest.read(example).proofs:
        assert f"Proving digits.tflite on {proof.cpu}: 0/3" in said
