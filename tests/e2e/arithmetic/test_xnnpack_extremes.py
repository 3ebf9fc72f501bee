"""Each family of XNNPACK's kernels is right about huge, infinite and NaN inputs, and layouts."""

import math
import sys

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from litesmith.core import targets
from tests.support import upstream_faults_xnnpack as faults
from tests.support import xnnpack_runs
from tests.support.constants import Layers

NAN, INF = np.nan, np.inf
SIZES = [0, 1e-30, 1, 20, 87, 88.5, 89, 104, 1e3, 2e5, 1e6, 1e8, 1e15, 1e30, 1e38, 3.4e38, INF]
# An odd count, and twice over, so that each meets a kernel's main loop and some meet its tail.
EXTREMES = np.float32([*SIZES, NAN, *np.negative(SIZES)] * 2 + [1e30]).astype(float)

ERF = np.vectorize(math.erf)
ACTIVATIONS = [
    ("COS", None, np.cos),
    ("ELU", None, lambda x: np.where(x > 0, x, np.expm1(x))),
    ("EXP", None, np.exp),
    ("GELU", schema.GeluOptionsT(False), lambda x: x / 2 * (1 + ERF(x / 2**0.5))),
    (
        "GELU",
        schema.GeluOptionsT(True),
        lambda x: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))),
    ),
    ("HARD_SWISH", None, lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
    ("LEAKY_RELU", schema.LeakyReluOptionsT(0.5), lambda x: np.where(x > 0, x, x / 2)),
    ("LOG", None, np.log),
    ("LOGISTIC", None, lambda x: 1 / (1 + np.exp(-x))),
    ("RELU", None, lambda x: np.maximum(x, 0)),
    ("RELU6", None, lambda x: np.clip(x, 0, 6)),
    ("RSQRT", None, lambda x: 1 / np.sqrt(x)),
    ("SIN", None, np.sin),
    ("SQRT", None, np.sqrt),
    ("TANH", None, np.tanh),
]


@pytest.fixture(scope="module", params=["", "qemu64,-pni", "Nehalem", "SandyBridge", "Haswell"])
def runs(full, need, request):
    if request.param:
        if (sys.platform, targets.host_arch()) != ("linux", "x86_64"):
            pytest.skip("needs x86-64 Linux")
        need("qemu-x86_64")
    with xnnpack_runs.of(full) as running:
        yield running.on(request.param) if request.param else running


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def holding(net, values):
    tensor = net.input(values.shape)
    net.values[tensor] = values
    return tensor


def with_one_nan_in_each(net, count, *shape):
    """An input of `count` items, each with a NaN one place further on. The last has none."""
    values = net.random.normal(size=(count, *shape))
    np.fill_diagonal(values[:-1].reshape(count - 1, -1), NAN)
    return holding(net, values)


def test_activations(runs):
    net = Layers()
    x = holding(net, EXTREMES)
    for name, options, function in ACTIVATIONS:
        net.then(name, [x], function(EXTREMES), options)
    runs.check(*faults.of_layers(net))


def test_activations_that_work_in_place(runs):
    net = Layers()
    values = np.tile(EXTREMES, 30)
    x = net.then("NEG", [holding(net, values)], -values)
    x = net.then("SIN", [x], np.sin(-values))
    net.graph.outputs = [net.then("NEG", [x], np.sin(values))]
    runs.check(*faults.of_layers(net))


def test_softmax(runs):
    net, rows = Layers(), np.zeros((len(EXTREMES), len(EXTREMES)))
    np.fill_diagonal(rows, EXTREMES)
    rows[0, :2] = 3e38, -3e38
    powers = np.exp(rows - rows.max(1, keepdims=True))
    right = powers / powers.sum(1, keepdims=True)
    net.then("SOFTMAX", [holding(net, rows)], right, schema.SoftmaxOptionsT(1))
    runs.check(*faults.of_layers(net))


def test_largest_and_smallest_keep_a_nan_from_any_place(runs):
    net = Layers()
    x, row = with_one_nan_in_each(net, 100, 99), holding(net, np.arange(99.0))
    for name, function in (("REDUCE_MAX", np.max), ("REDUCE_MIN", np.min)):
        for axis in (0, 1):
            inputs, right = [x, net.constant([axis], "int32")], function(net.values[x], axis)
            net.then(name, inputs, right, schema.ReducerOptionsT(False))
    one, nan = holding(net, np.ones(1)), net.constant(NAN)
    net.values[nan] = NAN
    for name, function in (("MAXIMUM", np.maximum), ("MINIMUM", np.minimum)):
        for a, b in ((x, row), (row, x), (x, one), (one, x), (row, nan)):
            net.then(name, [a, b], function(net.values[a], net.values[b]))
    runs.check(*faults.of_layers(net))


def test_pools_keep_a_nan_from_any_place(runs):
    net = Layers()
    for size in (2, 4):
        x = with_one_nan_in_each(net, size * size * 19 + 1, size, size, 19)
        for name, function in (("AVERAGE_POOL_2D", np.mean), ("MAX_POOL_2D", np.max)):
            options = schema.Pool2DOptionsT(faults.VALID, 1, 1, size, size)
            net.then(name, [x], function(net.values[x], (1, 2), keepdims=True), options)
    runs.check(*faults.of_layers(net))


@pytest.mark.parametrize("activation", ["NONE", "RELU6"])
def test_layers_keep_nan(runs, activation):
    net = Layers()
    image, rows = with_one_nan_in_each(net, 3, 5, 5, 19), with_one_nan_in_each(net, 9, 19)

    def stored(*shape):
        return net.stored("float32", shape)

    for channels in (2, 37):
        net.dense(rows, stored(channels, 19), stored(channels))
        net.conv(image, stored(channels, 3, 3, 19), stored(channels))
        net.transposed(image, stored(channels, 2, 2, 19), stored(channels))
    for window in ((1, 1), (1, 3), (2, 2), (3, 3), (5, 5)):
        net.depthwise(image, stored(1, *window, 19), stored(19))
    if activation == "RELU6":
        for op, output in zip(net.graph.operators, net.graph.outputs, strict=True):
            op.builtinOptions.fusedActivationFunction = schema.ActivationFunctionType.RELU6
            net.values[output] = net.values[output].clip(0, 6)
    net.matmul(rows, stored(19, 12))
    runs.check(*faults.of_layers(net), tolerance=1e-4)


def sparse_network():
    """Layers that XNNPACK runs channels first on CPUs without AVX, and their last image."""
    net = Layers()
    image, padding = net.given((1, 8, 8, 3)), [(0, 0), (1, 1), (1, 1), (0, 0)]
    inputs = [image, net.constant(padding, "int32")]
    x = net.then("PAD", inputs, np.pad(net.values[image], padding))
    x = net.conv(x, net.stored("float32", (8, 3, 3, 3)), net.stored("float32", (8,)), stride=2)
    x = net.conv(x, net.stored("sparse float32", (12, 1, 1, 8)), net.stored("float32", (12,)))
    inputs, mean = [x, net.constant([1, 2], "int32")], net.values[x].mean((1, 2), keepdims=True)
    net.graph.outputs = [net.then("MEAN", inputs, mean, schema.ReducerOptionsT(True))]
    return net, x


def test_a_second_output_of_a_sparse_network_has_its_channels_last(runs):
    net, x = sparse_network()
    net.then("ABS", [x], np.abs(net.values[x]))
    runs.check(*faults.of_layers(net), tolerance=1e-4)


def test_an_image_that_a_sparse_network_reads_twice_has_its_channels_last_for_others(runs):
    net, x = sparse_network()
    twice = net.then("ADD", [x, x], 2 * net.values[x], schema.AddOptionsT())
    net.graph.outputs.remove(twice)
    inputs, mean = [twice, net.constant([1, 2], "int32")], net.values[twice].mean((1, 2))
    net.then("MEAN", inputs, mean, schema.ReducerOptionsT(False))
    net.then("RESHAPE", [x, net.constant([1, 192], "int32")], net.values[x].reshape(1, 192))
    runs.check(*faults.of_layers(net), tolerance=1e-4)


@pytest.mark.parametrize("axes", [(1,), (2, 1), (-1,), (0, 1, 2)], ids=str)
def test_a_sparse_network_that_ends_in_any_mean(runs, axes):
    net, x = sparse_network()
    net.graph.outputs = []
    for keep in (False, True):
        inputs, mean = [x, net.constant(axes, "int32")], net.values[x].mean(axes, keepdims=keep)
        net.then("MEAN", inputs, mean, schema.ReducerOptionsT(keep))
    runs.check(*faults.of_layers(net), tolerance=1e-4)


def test_a_sparse_network_that_scales_its_channels_by_their_means(runs):
    net, x = sparse_network()
    weights, bias = net.stored("sparse float32", (12, 1, 1, 12)), net.stored("float32", (12,))
    scales = net.conv(net.graph.outputs[0], weights, bias)
    x = net.then("MUL", [x, scales], net.values[x] * net.values[scales], schema.MulOptionsT())
    inputs, mean = [x, net.constant([1, 2], "int32")], net.values[x].mean((1, 2))
    net.graph.outputs = [net.then("MEAN", inputs, mean, schema.ReducerOptionsT(False))]
    runs.check(*faults.of_layers(net), tolerance=1e-4)


def test_a_sparse_network_keeps_nan(runs):
    graph, (image,), _ = faults.of_layers(sparse_network()[0])
    image[0, 3, 3] = NAN
    (means,), _ = runs.outputs(graph, [image])
    assert np.isnan(means).any()
    assert not np.isinf(means).any()


def test_a_layer_that_quantizes_its_input_makes_no_infinity_of_nan(runs):
    net = Layers()
    x = with_one_nan_in_each(net, 100, 99)
    net.dense(x, net.stored("int8 by channel", (12, 99)), net.stored("float32", (12,)))
    (found,), _ = runs.outputs(*faults.of_layers(net)[:2])
    assert not np.isinf(found).any()
