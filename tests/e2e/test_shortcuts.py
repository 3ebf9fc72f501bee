"""Shortcuts give the bits of upstream's kernels, at the sizes at which they take over from them."""

import re

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from litesmith.compile.tailoring import shortcuts
from litesmith.verify import compare
from tests.benchmarks import ops
from tests.support import builds, graphs, in_process

FUNCTIONS = sorted({row.function for row in shortcuts.known()})
# Google's runtime is wrong on these, or computes them in another way. Arithmetic judges them.
NOT_GOOGLES = "int[24]|(FULLY_CONNECTED|PRELU|SOFTMAX) int16"


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    return builds.build(tmp_path_factory.mktemp("stock"), flags=["--kernels=stock"])


def cases(function):
    """Yields the name, the graph and the inputs of each case for the ops of a shortcut."""
    rows = [row for row in shortcuts.known() if row.function == function]
    names = "|".join(op for row in rows for op in row.ops.split())
    for key, content, inputs in ops.cases(rf"^({names}) (?!float16|string)"):
        graph = graphs.Graph()
        graph.model = graphs.unpack(content)
        yield key, graph, inputs


def assert_same(found, expected, key, steps):
    for got, right in zip(found, expected, strict=True):
        if right.dtype.kind == "f":
            assert not compare.Expected(right, compare.Bound(0, 1e-5)).mismatch(got), key
        else:
            allowed = steps if right.dtype.kind in "iu" and right.itemsize < 4 else 0
            assert got.shape == right.shape, key
            assert abs(got.astype(np.int64) - right).max(initial=0) <= allowed, key


def upstreams(content, inputs):
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(one["index"]) for one in interpreter.get_output_details()]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_shortcut_is_within_a_step_of_googles_newer_kernels(full, function):
    judged = [case for case in cases(function) if not re.search(NOT_GOOGLES, case[0])]
    assert judged
    for key, graph, inputs in judged:
        found = in_process.run(full, graph, inputs, threads=2)
        assert_same(found, upstreams(graph.bytes(), inputs), key, steps=1)


@pytest.mark.slow
@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_shortcut_gives_the_bits_of_the_stock_kernel(full, stock, function):
    for key, graph, inputs in cases(function):
        found, expected = (
            in_process.run(built, graph, inputs, threads=2) for built in (full, stock)
        )
        assert_same(found, expected, key, steps=0)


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
