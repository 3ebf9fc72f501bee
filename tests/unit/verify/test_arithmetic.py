"""The second judge by itself. The conformance suite holds its definitions to two real runtimes."""

import numpy as np
import pytest

from litesmith.core import catalog
from litesmith.models import reader
from litesmith.verify import compare
from litesmith.verify.arithmetic import Arithmetic
from litesmith.verify.judging import bounds, ruling
from tests.support import graphs
from tests.support.constants import Layers
from tests.support.random_graphs import RandomGraph


def exact(graph, *inputs):
    """What the last node must give."""
    model = reader.parse("m", memoryview(graph.bytes()), catalog.pinned())
    node = [*model.nodes()][-1]
    given = dict(zip(graph.graph.inputs, inputs, strict=True))
    return Arithmetic(model).evaluate(node, given, node.outputs[0].shape)


def test_it_defines_every_op_of_the_random_graphs_and_would_reject_a_wrong_number():
    judged = rejected = 0
    for seed in range(60):
        graph = RandomGraph(seed)
        model = reader.parse("m", memoryview(graph.bytes()), catalog.pinned())
        arithmetic, arrays = Arithmetic(model), dict(graph.given)
        for node in model.nodes():
            result = arithmetic.evaluate(node, arrays, node.outputs[0].shape)
            right = arrays[node.outputs[0].index] = result.to_output_type()
            assert result.mismatch(right) == ""
            judged += 1
            rejected += bool(result.mismatch(right + 4))
    assert rejected > 0.95 * judged


def test_a_float_sum_may_lose_only_what_rounding_explains():
    x = np.ones((3, 32), "float32")
    result = exact(graphs.dense(), x)
    assert result.mismatch(result.to_output_type() + np.float32(1e-5)) == ""
    assert "where arithmetic gives" in result.mismatch(result.to_output_type() + np.float32(1e-3))


@pytest.mark.parametrize("form", ["sparse float16", "sparse dequantized int8 by channel"])
def test_it_unpacks_stored_weights(form):
    net = Layers()
    x = net.given((3, 16))
    net.dense(x, net.stored(form, (12, 16)), net.stored("float32", (12,)))
    result = exact(net, np.float32(net.values[x]))
    np.testing.assert_allclose(result.value, net.values[net.graph.outputs[0]])


@pytest.mark.parametrize(
    ("ours", "theirs", "we_are_wrong", "they_are_wrong"),
    [
        ([2, np.nan], [2, np.nan], False, False),
        ([2, np.nan], [3, np.nan], False, True),
        ([3, np.nan], [2, np.nan], True, False),
        ([3, np.nan], [3, np.nan], True, True),
        ([2, np.nan], [2, -np.inf], False, True),
        ([2, 0], [2, np.nan], True, False),
    ],
)
def test_arithmetic_decides(ours, theirs, we_are_wrong, they_are_wrong):
    graph = graphs.Graph()
    graph.op("ABS", [graph.input((2,))], graph.output((2,)))
    result = exact(graph, np.float32([-2, np.nan]))
    found = ruling.judge_output(np.float32(ours), np.float32(theirs), result, bounds.ONE_OP)
    assert (bool(found.mismatch), bool(found.reference_fault)) == (we_are_wrong, they_are_wrong)


def test_the_uint8_weights_of_an_old_float_layer_are_signed():
    graph = graphs.Graph()
    weights = graph.constant([[255, 1]], "uint8", scale=0.5)
    graph.op("FULLY_CONNECTED", [graph.input((1, 2)), weights, -1], graph.output((1, 1)))
    assert exact(graph, np.float32([[1, 0]])).value.tolist() == [[-0.5]]


def test_an_integer_division_drops_any_fraction():
    result = exact(
        graphs.one_op("DIV", "int32", 2), *np.full((2, 1, 4), [[[1999]], [[2000]]], "int32")
    )
    assert result.mismatch(np.zeros((1, 4), "int32")) == ""
    assert result.mismatch(np.full((1, 4), 2, "int32"))


def test_zeros_do_not_pass_for_a_long_layer_with_quantized_weights():
    graph = graphs.dense("int8", inputs=25_088)
    x = np.random.default_rng(1).uniform(-1, 1, (3, 25_088)).astype("float32")
    zeros = np.zeros((3, 16), "float32")
    assert ruling.judge_output(zeros, None, exact(graph, x), compare.ROUNDING).mismatch
