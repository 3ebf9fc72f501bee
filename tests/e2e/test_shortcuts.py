"""Shortcuts give the bits of upstream's kernels, at the sizes at which they take over from them."""

import re

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from litesmith.compile.tailoring import shortcuts
from litesmith.verify import compare
from tests.benchmarks import ops
from tests.support import graphs, in_process

# Upstream's sums overflow on these, or it computes them in another way. Arithmetic judges them.
NOT_UPSTREAMS = "int[24]|(FULLY_CONNECTED|SOFTMAX) int16"


def upstreams(content, inputs):
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(one["index"]) for one in interpreter.get_output_details()]


@pytest.mark.parametrize("function", sorted({row.function for row in shortcuts.known()}))
def test_a_shortcut_gives_upstreams_outputs(full, function):
    rows = [row for row in shortcuts.known() if row.function == function]
    names = "|".join(op for row in rows for op in row.ops.split())
    compared = 0
    for key, content, inputs in ops.cases(rf"^({names}) (?!float16)"):
        if re.search(NOT_UPSTREAMS, key):
            continue
        graph = graphs.Graph()
        graph.model = graphs.unpack(content)
        expected = upstreams(content, inputs)
        for found, right in zip(
            in_process.run(full, graph, inputs, threads=2), expected, strict=True
        ):
            if right.dtype.kind == "f":
                assert not compare.Expected(right, compare.Bound(0, 1e-5)).mismatch(found), key
            else:
                np.testing.assert_array_equal(found, right, key)
        compared += 1
    assert compared


def test_a_diagonal_of_bools_stays_inside_its_tensor(full):
    graph = graphs.one_op("MATRIX_DIAG", "bool")
    graph.graph.tensors[1].shape = [1, 4, 4]
    diagonal = np.array([[True, False, True, True]])
    (found,) = in_process.run(full, graph, [diagonal])
    np.testing.assert_array_equal(found[0], np.diag(diagonal[0]))


def test_a_lookup_table_is_named_in_a_profile(cli, full, tmp_path):
    graph = graphs.Graph()
    given = graph.input((1, 64), "int8", scale=0.1)
    gate = graph.tensor((1, 64), "int8", scale=1 / 256, zero=-128)
    graph.op("LOGISTIC", [given], gate, version=2)
    swish = graph.output((1, 64), "int8", scale=0.1)
    graph.op("MUL", [given, gate], swish, graphs.schema.MulOptionsT(), version=2)
    said = cli("bench", graph.save(tmp_path / "m.tflite"), "--out", full, "--ops", "--rounds", "3")
    assert "Lookup Table" in said.out
