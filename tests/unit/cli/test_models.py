import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from litesmith.system import resources
from tests.support import graphs


def test_inspect_shows_ops_types_and_signatures(cli):
    result = cli("inspect", resources.EXAMPLE_MODEL)
    lines = {" ".join(line.split()) for line in result.out.splitlines()}
    assert result.code == 0
    assert {"CONV_2D 3 int32, int8", "Signature classify"} <= lines
    assert "It ran on ai-edge-litert 2.4.1, and TensorFlow 2.22.0 has its ops." in result.out
    assert "Runs" not in result.out
    assert "in image int8[1, 8, 8, 1] scale 0.00392157, zero point -128" in lines


def test_inspect_exits_1_and_lists_each_kind_of_op(cli):
    graph = graphs.one_op("TANH", version=2)
    for name in ("FlexErf", "Mystery", "MaxUnpooling2D"):
        graph.op(name, [0], graph.tensor(), custom=True)
    result = cli("inspect", "--json", graph.save(Path("m.tflite")))
    (report,) = result.json()["models"]
    assert result.code == 1
    assert report["builtin_ops"] == {"TANH": 2}
    assert (report["custom_ops"], report["flex_ops"]) == (
        ["MaxUnpooling2D", "Mystery"],
        ["FlexErf"],
    )
    assert len(report["problems"]) == 2


def test_op_files_merge_with_each_other_and_with_models(cli):
    first = graphs.one_op("TANH").save(Path("a.tflite"))
    second = graphs.one_op("TANH", "int8", version=2).save(Path("b.tflite"))
    cli("inspect", first, second, "--write-ops", "both.toml")
    cli("inspect", first, "--write-ops", "ops.toml")
    cli("inspect", "ops.toml", second, "--write-ops", "ops.toml")
    text = Path("ops.toml").read_text()
    assert text == Path("both.toml").read_text()
    assert 'TANH = { version = 2, types = ["float32", "int8"] }' in text
    assert ".tflite" not in text


def with_tensor(**fields):
    graph = graphs.one_op("TANH")
    graph.op("ADD", [0, graph.tensor(**fields)], graph.tensor())
    return graph


def with_a_short_bias():
    graph = graphs.dense()
    graph.graph.tensors[graph.graph.operators[0].inputs[2]].shape = [3]
    return graph


def with_two_zero_points():
    graph = graphs.Graph()
    graph.op("RELU", [graph.input(kind="int8", scale=1)], graph.output(kind="int8", scale=1))
    graph.graph.tensors[0].quantization.zeroPoint = [1, 2]
    return graph


def test_a_failure_that_made_up_inputs_may_have_caused_is_no_problem(cli):
    graph = graphs.Graph()
    graph.op("RESHAPE", [graph.input(), graph.input((2,), "int32")], graph.output((2, 2)))
    result = cli("inspect", graph.save(Path("m.tflite")))
    assert (result.code, "With made-up inputs, it failed on" in result.out) == (0, True)


@pytest.mark.parametrize(
    ("graph", "problem"),
    [
        (with_tensor(kind="int8", scale=[1, 2, 3]), "'t2' has 3 scales, on an axis of length 1"),
        (with_tensor(data=np.float32([1])), "'t2' has 4 bytes, and float32[1, 4] needs 16"),
        (with_tensor(shape=(-1, 4)), "'t2' has the shape [-1, 4]"),
        (graphs.one_op("RSQRT", "float64"), "RSQRT for float64"),
        (graphs.one_op("TANH", "int32"), "TANH for int32"),
        (graphs.one_op("RELU", "int64"), "RELU for int64"),
        (with_a_short_bias(), "does not run it: "),
        (with_two_zero_points(), "does not run it: "),
        (graphs.one_op("edgetpu-custom-op", custom=True), "Coral's delegate"),
    ],
)
def test_inspect_refuses_what_googles_runtime_does(cli, graph, problem):
    def run():
        interpreter = Interpreter(model_content=graph.bytes())
        interpreter.allocate_tensors()
        interpreter.invoke()

    with pytest.raises((ValueError, RuntimeError)):
        run()
    result = cli("inspect", graph.save(Path("m.tflite")))
    assert (result.code, problem in result.out) == (1, True), result.out


def test_inspect_takes_the_settings_models_and_shows_what_they_carry(cli):
    assert "no model to inspect" in cli("inspect").err
    graph = graphs.one_op("TANH")
    graph.metadata("min_runtime_version", b"1.5.0\0\0")
    graph.metadata("TFLITE_METADATA", b"\xff" * 3)
    with zipfile.ZipFile(graph.save(Path("m.tflite")), "a") as attached:
        attached.writestr("labels.txt", "cat\ndog\n")
    Path("litesmith.toml").write_text('models = ["m.tflite"]')
    (report,) = cli("inspect", "--json").json()["models"]
    assert report["metadata"] == {"min_runtime_version": "1.5.0", "TFLITE_METADATA": "3 bytes"}
    assert report["attached_files"] == {"labels.txt": 8}
    assert "labels.txt" in cli("inspect").out


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limit")
def test_more_models_than_files_may_be_open():
    for number in range(300):
        Path(f"{number}.tflite").write_bytes(graphs.one_op("TANH").bytes())
    command = ["sh", "-c", 'ulimit -n 256; "$0" -m litesmith inspect .', sys.executable]
    assert subprocess.check_output(command).count(b"It ran on") == 300
