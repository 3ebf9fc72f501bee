"""Models that ai-edge-litert 2.4.1 gets wrong or refuses with XNNPACK, and their right answers.

`faults()` gives them all. Each function's docstring says what is wrong.
"""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.support.constants import Layers
from tests.support.graphs import Graph

NAN, INF, VALID = np.nan, np.inf, schema.Padding.VALID

MAKERS = {}
"""By name, functions that return a graph, its inputs and its right outputs."""

ONLY_WITH_AVX512 = {"logistic-of-large-inputs"}
"""On other CPUs, the reference is right about these."""


def faults():
    """By name: the graph, its inputs, its right outputs and the number of threads."""
    return {name: (*make(), 1) for name, make in MAKERS.items()}


def fault(make):
    MAKERS[make.__name__.replace("_", "-")] = make
    return make


def floats(values, *shape):
    return np.float32(values).reshape(shape or -1)


def single(name, x, right, options=None, *indices):
    """One op on floats. `indices` are its constant inputs."""
    graph = Graph()
    inputs = [graph.input(x.shape), *(graph.constant(values, "int32") for values in indices)]
    graph.op(name, inputs, graph.output(right.shape), options)
    return graph, [x], [right]


def of_layers(net):
    """The case that a `Layers` on floats stands for."""
    inputs, outputs = net.graph.inputs, net.graph.outputs
    return net, *([np.float32(net.values[at]) for at in ends] for ends in (inputs, outputs))


# Rewrites of the graph


@fault
def transpose_read_twice():
    """BATCH_MATMUL(t, t), where t comes from a TRANSPOSE, transposes one operand too many."""
    graph = Graph()
    inputs = [graph.input((2, 1, 2)), graph.constant([1, 0, 2], "int32")]
    t = graph.op("TRANSPOSE", inputs, graph.tensor((1, 2, 2)))
    graph.op("BATCH_MATMUL", [t, t], graph.output((1, 2, 2)), schema.BatchMatMulOptionsT())
    return graph, [floats([1, 2, 3, 4], 2, 1, 2)], [floats([7, 10, 15, 22], 1, 2, 2)]


class Stateful(Graph):
    """A graph with one variable."""

    def __init__(self, first_value):
        super().__init__()
        self.shape, main = first_value.shape, self.graph
        self.op("CALL_ONCE", [], [], schema.CallOnceOptionsT(1))
        self.new_subgraph()
        self.op("ASSIGN_VARIABLE", [self.new_handle(), self.constant(first_value)], [])
        self.graph = main
        self.handle = self.new_handle()

    def new_handle(self):
        options = schema.VarHandleOptionsT(b"", b"state")
        return self.op("VAR_HANDLE", [], self.tensor((), "resource"), options)

    def read(self):
        return self.op("READ_VARIABLE", [self.handle], self.tensor(self.shape))

    def write(self, tensor):
        self.op("ASSIGN_VARIABLE", [self.handle, tensor], [])

    def add(self, a, b):
        return self.op("ADD", [a, b], self.output(self.shape), schema.AddOptionsT())


@fault
def variable_read_twice():
    """An op that reads a variable as both its operands crashes."""
    state = floats([1, 2, 3, 4])
    graph = Stateful(state)
    value = graph.read()
    graph.add(graph.add(value, value), graph.input((4,)))
    return graph, [state], [2 * state, 3 * state]


@fault
def variable_updated_in_place():
    """An op whose result goes back into the variable that it reads overwrites its own input."""
    state = floats(range(400), 20, 20)
    graph = Stateful(state)
    inputs = [graph.read(), graph.constant([1, 0], "int32")]
    graph.write(graph.op("TRANSPOSE", inputs, graph.tensor(state.shape)))
    graph.add(graph.read(), graph.input(state.shape))
    return graph, [0 * state], [state.T.copy()]


@fault
def variable_read_too_late():
    """The SUM of a variable's SQUARE sees a value that is assigned between those two ops."""
    graph = Stateful(floats([1, 2, 3, 4]))
    square = graph.op("SQUARE", [graph.read()], graph.tensor((4,)))
    graph.write(graph.input((4,)))
    inputs = [square, graph.constant([0], "int32")]
    graph.op("SUM", inputs, graph.output((1,)), schema.ReducerOptionsT(True))
    return graph, [floats([10, 10, 10, 10])], [floats([30])]


@fault
def maximum_that_broadcasts_zeros():
    """MAXIMUM(x, 0 * y) has the shape of x, though y is larger."""
    graph = Graph()
    x, y = graph.input((1,)), graph.input((3,))
    zeros = graph.op("MUL", [y, graph.constant(0)], graph.tensor((3,)), schema.MulOptionsT())
    graph.op("MAXIMUM", [x, zeros], graph.output((3,)))
    return graph, [floats([5]), floats([1, 2, 3])], [floats([5, 5, 5])]


@fault
def lookup_table_that_broadcasts():
    """ADD of a float16 constant of shape [1, 1], between DEQUANTIZE and QUANTIZE, loses an axis."""
    graph = Graph()
    x = graph.op("DEQUANTIZE", [graph.input((2,), "int8", scale=1)], graph.tensor((2,)))
    half = graph.constant([[3]], "float16")
    three = graph.op("DEQUANTIZE", [half], graph.tensor((1, 1)), version=3)
    total = graph.op("ADD", [x, three], graph.tensor((1, 2)), schema.AddOptionsT())
    graph.op("QUANTIZE", [total], graph.output((1, 2), "int8", scale=1))
    return graph, [np.int8([1, 2])], [np.int8([[4, 5]])]


# Extreme inputs


@fault
def logistic_of_large_inputs():
    """LOGISTIC of 1e30 and -1e30 is NaN."""
    return single("LOGISTIC", floats([1e30, -1e30]), floats([1, 0]))


@fault
def rsqrt_of_zero():
    """RSQRT of 0 is NaN."""
    return single("RSQRT", floats([0, 4]), floats([INF, 0.5]))


@fault
def sqrt_of_large_inputs():
    """SQRT of 2^127 is half as much again as it should be."""
    return single("SQRT", floats([2.0**127, INF]), floats([2**63.5, INF]))


@fault
def exp_near_its_limit():
    """EXP of 88.5 is infinite, and of NaN is 0."""
    return single("EXP", floats([88.5, NAN]), floats([np.exp(88.5), NAN]))


@fault
def sin_of_large_inputs():
    """SIN of a large input is far from right, and may be outside [-1, 1]. So is COS."""
    x = floats([1e8, 1e12])
    return single("SIN", x, floats(np.sin(np.float64(x))))


# NaN


def pool(name):
    options = schema.Pool2DOptionsT(VALID, 2, 2, 2, 2)
    return single(name, floats([1, 2, NAN, 4], 1, 2, 2, 1), floats([NAN], 1, 1, 1, 1), options)


@fault
def average_pool_of_nan():
    """AVERAGE_POOL_2D turns NaN into -inf."""
    return pool("AVERAGE_POOL_2D")


@fault
def depthwise_beside_an_infinity():
    """DEPTHWISE_CONV_2D with a small window is spoilt by an infinity in the next window."""
    graph, x = Graph(), floats([1, 2, INF, 4], 1, 1, 4, 1)
    inputs = [graph.input(x.shape), graph.constant(np.ones((1, 1, 2, 1))), graph.constant([0])]
    options = schema.DepthwiseConv2DOptionsT(VALID, strideW=2, strideH=1, depthMultiplier=1)
    graph.op("DEPTHWISE_CONV_2D", inputs, graph.output((1, 1, 2, 1)), options)
    return graph, [x], [floats([3, INF], 1, 1, 2, 1)]


@fault
def max_pool_of_nan():
    """MAX_POOL_2D drops a NaN, or turns it into -inf."""
    return pool("MAX_POOL_2D")


@fault
def reduce_max_of_nan():
    """REDUCE_MAX drops a NaN. So does REDUCE_MIN."""
    x, options = floats([1, 2, NAN, 4]), schema.ReducerOptionsT(True)
    return single("REDUCE_MAX", x, floats([NAN]), options, [0])


@fault
def maximum_of_nan():
    """MAXIMUM drops a NaN in its first operand. So does MINIMUM."""
    graph = Graph()
    graph.op("MAXIMUM", [graph.input((2,)), graph.input((2,))], graph.output((2,)))
    return graph, [floats([NAN, 1]), floats([1, NAN])], [floats([NAN, NAN])]


# Nodes that XNNPACK takes and cannot run

SEVEN_AXES = (1, 1, 1, 1, 1, 2, 2)


@fault
def softmax_with_seven_axes():
    """SOFTMAX with seven axes does not load."""
    x, right = floats(np.log([1, 3, 1, 1]), *SEVEN_AXES), floats([1, 3, 2, 2], *SEVEN_AXES) / 4
    return single("SOFTMAX", x, right, schema.SoftmaxOptionsT(1))


@fault
def fully_connected_with_seven_axes():
    """FULLY_CONNECTED with seven axes does not load."""
    graph = Graph()
    inputs = [graph.input(SEVEN_AXES), graph.constant([[1, 1], [1, -1]]), -1]
    options = schema.FullyConnectedOptionsT(keepNumDims=True)
    graph.op("FULLY_CONNECTED", inputs, graph.output(SEVEN_AXES), options, version=5)
    return graph, [floats([1, 2, 3, 4], *SEVEN_AXES)], [floats([3, -1, 7, -1], *SEVEN_AXES)]


def quantized_layer(name, kind="int8", output_scale=0.001):
    """Multiplies [0, 1, -1] by 1. Its input and its weights have a scale of 1."""
    graph, zero = Graph(), 128 if kind == "uint8" else 0
    rank = 2 if name in ("FULLY_CONNECTED", "BATCH_MATMUL") else 4
    steps = np.reshape([0, 1, -1], (3, 1) if rank == 2 else (1, 3, 1, 1))
    x = graph.input(steps.shape, kind, scale=1, zero=zero)
    weights = graph.constant(np.full([1] * rank, 1 + zero), kind, scale=1, zero=zero)
    bias, shape = graph.constant([0], "int32", scale=1), graph.constant(steps.shape, "int32")
    inputs, options = {
        "BATCH_MATMUL": ([x, weights], schema.BatchMatMulOptionsT()),
        "CONV_2D": ([x, weights, bias], schema.Conv2DOptionsT(VALID, 1, 1)),
        "DEPTHWISE_CONV_2D": ([x, weights, bias], schema.DepthwiseConv2DOptionsT(VALID, 1, 1, 1)),
        "FULLY_CONNECTED": ([x, weights, bias], schema.FullyConnectedOptionsT()),
        "TRANSPOSE_CONV": ([shape, weights, x, bias], schema.TransposeConvOptionsT(VALID, 1, 1)),
    }[name]
    graph.op(name, inputs, graph.output(steps.shape, kind, scale=output_scale, zero=zero), options)
    right = np.clip(np.rint(steps / output_scale), -128, 127)
    return graph, [(steps + zero).astype(kind)], [(right + zero).astype(kind)]


@fault
def conv_with_a_fine_output_scale():
    """An int8 CONV_2D with scales of 1, 1 and 0.001 does not load. Nor do the other layers."""
    return quantized_layer("CONV_2D")


@fault
def depthwise_with_a_misstated_multiplier():
    """DEPTHWISE_CONV_2D does not load if its stated multiplier disagrees with its shapes."""
    net = Layers()
    x = net.given((1, 3, 3, 2))
    net.depthwise(x, net.stored("float32", (1, 3, 3, 4)), net.stored("float32", (4,)))
    net.graph.operators[-1].builtinOptions.depthMultiplier = 1
    return of_layers(net)


@fault
def slice_that_ends_at_zero():
    """STRIDED_SLICE takes x[1:0] for x[1:]."""
    graph, values = Graph(), floats([1, 2, 3])
    x = graph.input((3,))
    inputs = [x, *(graph.constant([number], "int32") for number in (1, 0, 1))]
    nothing = graph.op("STRIDED_SLICE", inputs, graph.tensor((0,)), schema.StridedSliceOptionsT())
    graph.op("CONCATENATION", [x, nothing], graph.output((3,)), schema.ConcatenationOptionsT(0))
    return graph, [values], [values]


# Long sums


def byte_sum(name, x, axes, zero, output_scale):
    """SUM or MEAN of bytes whose scale is 1. The output's zero point is 0."""
    graph, kind = Graph(), x.dtype.name
    reduce = {"SUM": np.sum, "MEAN": np.mean}[name]
    real = reduce(x.astype("int16") - zero, tuple(axes), "float64", keepdims=True)
    inputs = [graph.input(x.shape, kind, scale=1, zero=zero), graph.constant(axes, "int32")]
    output = graph.output(real.shape, kind, scale=output_scale)
    graph.op(name, inputs, output, schema.ReducerOptionsT(True))
    limits = np.iinfo(kind)
    return graph, [x], [np.rint(real / output_scale).clip(limits.min, limits.max).astype(kind)]


@fault
def mean_of_nine_million_bytes():
    """A uint8 MEAN of 3000 x 3000 values of 255 overflows its 32-bit sum."""
    return byte_sum("MEAN", np.full((3000, 3000), 255, "uint8"), [0, 1], 0, 1)


@fault
def sum_with_a_zero_point():
    """An int8 SUM of a million values is several steps out, if its zero point is far from 0."""
    x = np.full(1_000_000, -128, "int8")
    x[:3] += 1
    return byte_sum("SUM", x, [0], -128, 1)


# Stored weights


def exact_in_bytes(net, shape):
    """A float input that loses nothing when a layer quantizes it, with a zero point."""
    x = net.given(shape)
    net.values[x][..., 0] = -128 / 64
    return x


@fault
def hybrid_depthwise_with_one_scale():
    """DEPTHWISE_CONV_2D on floats reads past the one scale of its int8 weights."""
    net = Layers()
    x = exact_in_bytes(net, (1, 4, 5, 12))
    net.depthwise(x, net.stored("int8", (1, 3, 3, 12), 3), net.stored("float32", (12,)))
    return of_layers(net)


@fault
def matmul_of_sparse_int8_weights():
    """BATCH_MATMUL of floats and sparse int8 weights reads the wrong memory."""
    net = Layers()
    net.matmul(exact_in_bytes(net, (2, 3, 16)), net.stored("sparse int8", (16, 12), axis=1))
    return of_layers(net)


@fault
def sparse_constant_for_a_builtin_op():
    """A constant is never written, if DENSIFY and DEQUANTIZE lead to an op that XNNPACK lacks."""
    net = Layers()
    weights = net.stored("sparse float16", (12, 16))
    net.then("REVERSE_V2", [weights, net.constant([0], "int32")], net.values[weights][::-1])
    net.dense(net.given((3, 16)), weights, net.stored("float16", (12,)))
    return of_layers(net)


@fault
def dequantized_constant_as_an_output():
    """A dequantized constant that is also an output of the model is never written."""
    net = Layers()
    weights = net.stored("dequantized int8", (12, 16))
    net.graph.outputs.append(weights)
    net.dense(net.given((3, 16)), weights, net.stored("float32", (12,)))
    return of_layers(net)
