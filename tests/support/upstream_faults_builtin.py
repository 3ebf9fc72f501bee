"""Models that upstream's interpreter and builtin kernels get wrong, each with its right outputs.

`faults()` and `lost_nans()` list them by name. `is_right` says how close is right.
"""

from typing import NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from tests.support.graphs import Graph

VALID, SAME = schema.Padding.VALID, schema.Padding.SAME
PACKED_BITS = {"int2": 2, "int4": 4}
LAYERS = ("FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV")
CHANNEL_AXIS = {"DEPTHWISE_CONV_2D": 3}


class Case(NamedTuple):
    graph: Graph
    inputs: list
    outputs: list
    threads: int = 1


def is_right(found, right):
    """Small integers may be a step off, and floats 1%, since int8 weights round their inputs."""
    if (found.shape, found.dtype) != (right.shape, right.dtype):
        return False
    if right.dtype.kind == "f":
        margin = 0.01 * np.abs(right[np.isfinite(right)]).max(initial=0)
    else:
        margin = 1 if right.itemsize <= 2 else 0
    return np.allclose(found.astype(float), right, rtol=0, atol=margin, equal_nan=True)


def quantized(steps, kind, zero=0):
    return np.clip(np.round(steps) + zero, np.iinfo(kind).min, np.iinfo(kind).max).astype(kind)


def stored(graph, values, kind, **fields):
    """A constant, packed if its type is narrower than a byte."""
    values = np.asarray(values)
    if kind not in PACKED_BITS:
        return graph.constant(values, kind, **fields)
    bits = values.astype("uint8").reshape(-1, 1) >> np.arange(PACKED_BITS[kind]) & 1
    return graph.tensor(values.shape, kind, np.packbits(bits, bitorder="little"), **fields)


def like(array, **fields):
    """The arguments for a tensor that holds this array."""
    return {"shape": array.shape, "kind": array.dtype.name, **fields}


# Threads


def detector(scores, threads, most=1):
    """Regular NMS on boxes that do not overlap. `scores` is [boxes, classes]."""
    graph, scores = Graph(), np.float32(scores)
    boxes, classes = scores.shape
    centres = [[0.5, 2 * box + 0.5, 1, 1] for box in range(boxes)]
    options = {"max_detections": most, "max_classes_per_detection": 1, "num_classes": classes}
    options |= {"use_regular_nms": True, "nms_score_threshold": 0.5, "nms_iou_threshold": 0.5}
    options |= {f"{side}_scale": 1.0 for side in "xyhw"}
    graph.op(
        "TFLite_Detection_PostProcess",
        [graph.input((1, boxes, 4)), graph.input((1, boxes, classes)), graph.constant(centres)],
        [graph.output(shape) for shape in [(1, most, 4), (1, most), (1, most), (1,)]],
        custom=True,
        customOptions=list(flexbuffers.Dumps(options)),
    )
    # Equal scores go by class, and then by box.
    best = sorted((-scores[b, c], c, b) for b, c in np.argwhere(scores >= 0.5))[:most]
    outputs = [
        [[[0, 2 * box, 1, 2 * box + 1] for _, _, box in best]],
        [[label for _, label, _ in best]],
        [[-score for score, _, _ in best]],
        [len(best)],
    ]
    inputs = [np.zeros((1, boxes, 4), "float32"), scores[None]]
    return Case(graph, inputs, [np.float32(each) for each in outputs], threads)


# Shared memory


def reshaped_twice(kind):
    """a = x + x, b = RESHAPE(a), c = RESHAPE(b), y = 10c + b."""
    graph, x = Graph(), np.array([1, 2, 3, 4], kind)
    fields = like(x, scale=1.0 if kind == "int16" else None)
    given, shape = graph.input(**fields), graph.constant([4], "int32")
    a = graph.op("ADD", [given, given], graph.tensor(**fields), schema.AddOptionsT())
    b = graph.op("RESHAPE", [a, shape], graph.tensor(**fields))
    c = graph.op("RESHAPE", [b, shape], graph.tensor(**fields))
    ten = graph.constant([10], kind, scale=fields["scale"])
    product = graph.op("MUL", [c, ten], graph.tensor(**fields), schema.MulOptionsT())
    graph.op("ADD", [product, b], graph.output(**fields), schema.AddOptionsT())
    return Case(graph, [x], [22 * x])


def fibonacci(*, grows=False):
    """WHILE a < 50: (a, b) = (a + b, a). If it `grows`, a third value gets longer in each round."""
    graph, one = Graph(), np.int32([1])
    count = 3 if grows else 2

    def inputs():
        return [graph.input(**like(one)) for _ in range(count)]

    outputs = [graph.output(**like(one)) for _ in range(count)]
    graph.op("WHILE", inputs(), outputs, schema.WhileOptionsT(1, 2))
    graph.new_subgraph()
    graph.op("LESS", [inputs()[0], graph.constant([50], "int32")], graph.output((1,), "bool"))
    graph.new_subgraph()
    a, b, *history = inputs()
    graph.op("ADD", [a, b], graph.output(**like(one)), schema.AddOptionsT())
    graph.graph.outputs.append(a)
    if grows:
        longer = graph.output((2,), "int32")
        graph.op("CONCATENATION", [*history, a], longer, schema.ConcatenationOptionsT())
    right = [[55], [34], [1, 1, 2, 3, 5, 8, 13, 21, 34]][:count]
    return Case(graph, [one] * count, [np.int32(each) for each in right])


def branch_outputs(op):
    """IF, whose branches return x + x twice if `op` is ADD, or else x + x and SHAPE(x)."""
    graph, x = Graph(), np.int32([21])
    inputs = [graph.input((1,), "bool"), graph.input(**like(x))]
    graph.op("IF", inputs, [graph.output(**like(x)) for _ in "ab"], schema.IfOptionsT(1, 2))
    for _ in "then", "else":
        graph.new_subgraph()
        given = graph.input(**like(x))
        doubled = graph.op("ADD", [given, given], graph.output(**like(x)), schema.AddOptionsT())
        if op == "ADD":
            graph.graph.outputs.append(doubled)
        else:
            options = schema.ShapeOptionsT(schema.TensorType.INT32)
            graph.op("SHAPE", [given], graph.output(**like(x)), options)
    return Case(graph, [np.array([True]), x], [2 * x, 2 * x if op == "ADD" else np.int32([1])])


# Layers


def products(op, x, weights, stride=1):
    """A layer's sums in 64 bits, with VALID padding."""
    x, weights = x.astype(float), weights.astype(float)
    if op == "FULLY_CONNECTED":
        return x @ weights.T
    taps = weights.shape[1:3]
    if op == "TRANSPOSE_CONV":
        height, width = ((size - 1) * stride + 1 for size in x.shape[1:3])
        sums = np.zeros((len(x), height + taps[0] - 1, width + taps[1] - 1, len(weights)))
        for i, j in np.ndindex(taps):
            sums[:, i : i + height : stride, j : j + width : stride] += x @ weights[:, i, j].T
        return sums
    windows = np.lib.stride_tricks.sliding_window_view(x, taps, (1, 2))[:, ::stride, ::stride]
    if op == "DEPTHWISE_CONV_2D":
        repeated = windows.repeat(weights.shape[3] // x.shape[3], axis=3)
        return np.einsum("byxcij,ijc->byxc", repeated, weights[0])
    groups = x.shape[3] // weights.shape[3]
    pairs = zip(np.split(windows, groups, 3), np.split(weights, groups), strict=True)
    return np.concatenate([np.einsum("byxcij,oijc->byxo", *pair) for pair in pairs], 3)


def layer(op, x, weights, weight_kind="int8", bias_kind=None, **settings):
    """One layer, whose input has the scale 1.

    The settings are `bias`, `stride`, `weight_scale` (one, or one for each channel), the output's
    `scale`, and `zero`, the zero point of the input and the output.
    """
    graph, stride, zero = Graph(), settings.get("stride", 1), settings.get("zero", 0)
    weight_scale, scale = settings.get("weight_scale", 1.0), settings.get("scale", 1.0)
    weight_zero = 128 if weight_kind == "uint8" else 0
    sums = products(op, x.astype(float) - zero, weights, stride)
    bias = np.broadcast_to(settings.get("bias", 0), sums.shape[-1])
    if x.dtype.kind == "f":
        right, fields, bias_scale = np.float32(sums * weight_scale + bias), {}, None
    else:
        right = quantized((sums + bias) * weight_scale / scale, x.dtype, zero)
        fields, bias_scale = {"scale": 1.0, "zero": zero}, weight_scale

    given = graph.input(**like(x, **fields))
    quantization = {} if "float" in weight_kind else {"scale": weight_scale, "zero": weight_zero}
    matrix = stored(graph, weights + weight_zero, weight_kind, **quantization)
    if np.ndim(weight_scale):
        graph.graph.tensors[matrix].quantization.quantizedDimension = CHANNEL_AXIS.get(op, 0)
    inputs, strides = [given, matrix], {"padding": VALID, "strideW": stride, "strideH": stride}
    if op == "FULLY_CONNECTED":
        options = schema.FullyConnectedOptionsT()
    elif op == "CONV_2D":
        options = schema.Conv2DOptionsT(**strides)
    elif op == "DEPTHWISE_CONV_2D":
        multiplier = weights.shape[3] // x.shape[3]
        options = schema.DepthwiseConv2DOptionsT(**strides, depthMultiplier=multiplier)
    else:
        options = schema.TransposeConvOptionsT(**strides)
        inputs = [graph.constant(right.shape, "int32"), matrix, given]
    if bias_kind:
        inputs.append(graph.constant(bias, bias_kind, scale=bias_scale))
    output = graph.output(**like(right, **(fields and fields | {"scale": scale})))
    graph.op(op, inputs, output, options)
    return Case(graph, [x], [right])


def one_sum(op, value, kind, terms, **settings):
    """A layer with one output: the sum of `terms` inputs of this value, each times 127."""
    shape = {"FULLY_CONNECTED": (1, terms), "DEPTHWISE_CONV_2D": (1, terms // 100, 100, 1)}
    x = np.full(shape.get(op, (1, 1, 1, terms)), value, kind)
    return layer(op, x, np.full(x.shape, 127), **settings)


def packed_layer(op, kind, weight_kind, bias_kind):
    """Weights of 1 on [1, 2, 3, 4], or on 100 times that for int16."""
    shape = (1, 2, 2, 1) if op == "DEPTHWISE_CONV_2D" else (1, 1, 1, 4)
    x = np.array([1, 2, 3, 4], kind).reshape(shape) * (100 if kind == "int16" else 1)
    return layer(op, x, np.ones(shape, int), weight_kind, bias_kind)


def int32_bias(op):
    """An int16 layer whose options do not state the type of its bias."""
    x, weights = np.ones((1, 1, 1, 1), "int16"), np.ones((4, 1, 1, 1), int)
    return layer(op, x, weights, bias_kind="int32", bias=[100, 200, 300, 400])


def blockwise(rows, activation):
    """FULLY_CONNECTED on 32 ones, with int4 weights of 1 and -1, and 0.5 as each block's scale."""
    graph, signs = Graph(), np.resize([1, -1], rows)
    weights = stored(graph, signs[:, None].repeat(32, 1), "int4")
    scales = graph.constant(np.full((rows, 1), 0.5), "float16")
    graph.graph.tensors[weights].quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=schema.BlockwiseQuantizationT(scales, -1, 32),
    )
    options = schema.FullyConnectedOptionsT(getattr(schema.ActivationFunctionType, activation))
    graph.op("FULLY_CONNECTED", [graph.input((1, 32)), weights], graph.output((1, rows)), options)
    right = np.maximum(16 * signs, 0 if activation == "RELU" else -np.inf)
    return Case(graph, [np.ones((1, 32), "float32")], [np.float32([right])])


def matmul(left, right, scale):
    graph = Graph()
    result = quantized(left.astype(float) @ right.astype(float) / scale, left.dtype)
    inputs = [graph.input(**like(each, scale=1.0)) for each in (left, right)]
    output = graph.output(**like(result, scale=scale))
    graph.op("BATCH_MATMUL", inputs, output, schema.BatchMatMulOptionsT())
    return Case(graph, [left, right], [result])


def lookup(table, kind):
    """EMBEDDING_LOOKUP of every row."""
    graph, rows = Graph(), np.arange(len(table), dtype="int32")
    inputs = [graph.input(**like(rows)), stored(graph, table, kind, scale=1.0)]
    graph.op("EMBEDDING_LOOKUP", inputs, graph.output(np.shape(table)))
    return Case(graph, [rows], [np.float32(table)])


# Reductions


def reduction(op, x, axes, scale=1.0, zero=0):
    graph = Graph()
    function = {"MEAN": np.mean, "SUM": np.sum, "REDUCE_MAX": np.max, "REDUCE_MIN": np.min}[op]
    right = function(x.astype(float) - zero, tuple(axes), keepdims=True)
    if x.dtype.kind == "f":
        right, given, made = np.float32(right), {}, {}
    else:
        right = quantized(right / scale, x.dtype, zero)
        given, made = {"scale": 1.0, "zero": zero}, {"scale": scale, "zero": zero}
    inputs = [graph.input(**like(x, **given)), graph.constant(axes, "int32")]
    graph.op(op, inputs, graph.output(**like(right, **made)), schema.ReducerOptionsT(True))
    return Case(graph, [x], [right])


def pool(op, x, window, stride=1):
    graph = Graph()
    windows = np.lib.stride_tricks.sliding_window_view(x, window, (1, 2))[:, ::stride, ::stride]
    right = (np.max if op == "MAX_POOL_2D" else np.mean)(windows, (4, 5))
    right, scale = (right, None) if x.dtype.kind == "f" else (quantized(right, x.dtype), 1.0)
    options = schema.Pool2DOptionsT(VALID, stride, stride, window[1], window[0])
    given = graph.input(**like(x, scale=scale))
    graph.op(op, [given], graph.output(**like(right, scale=scale)), options)
    return Case(graph, [x], [right])


def softmax(x, scale):
    """On int16."""
    graph, powers = Graph(), np.exp((x.astype(float) - x.max(-1, keepdims=True)) * scale)
    right = quantized(32768 * powers / powers.sum(-1, keepdims=True), "int16")
    given, output = graph.input(**like(x, scale=scale)), graph.output(**like(x, scale=2**-15))
    graph.op("SOFTMAX", [given], output, schema.SoftmaxOptionsT(1.0))
    return Case(graph, [x], [right])


def l2_normalization(x, zero):
    graph, values = Graph(), x.astype(float) - zero
    middle = 128 if x.dtype == "uint8" else 0
    right = quantized(
        128 * values / np.linalg.norm(values, axis=-1, keepdims=True), x.dtype, middle
    )
    given = graph.input(**like(x, scale=1.0, zero=zero))
    output = graph.output(**like(x, scale=1 / 128, zero=middle))
    graph.op("L2_NORMALIZATION", [given], output, schema.L2NormOptionsT())
    return Case(graph, [x], [right])


def prelu_with_wide_slopes():
    graph, x = Graph(), np.int16([-1000, -1000, 1000])
    inputs = [
        graph.input(**like(x, scale=1.0)),
        graph.constant([512, 256, 0], "int16", scale=2**-10),
    ]
    graph.op("PRELU", inputs, graph.output(**like(x, scale=1.0)))
    return Case(graph, [x], [np.int16([-500, -250, 1000])])


def extreme_of_two(op):
    graph, inputs = Graph(), [np.float32([np.nan, 1]), np.float32([1, np.nan])]
    graph.op(op, [graph.input((2,)), graph.input((2,))], graph.output((2,)))
    return Case(graph, inputs, [np.float32([np.nan, np.nan])])


def faults():
    """What ai-edge-litert 2.4.1 gets wrong with its default settings. Its IF of a SHAPE crashes."""
    loud = np.full((1, 300, 300, 1), 30000, "int16")
    one_winner = np.int16([[30000] + [0] * 9999])
    return {
        "detector on two threads": detector([[0, 0, 0.9]], threads=2),
        "int32 reshaped twice": reshaped_twice("int32"),
        "int16 reshaped twice": reshaped_twice("int16"),
        "WHILE that moves a value": fibonacci(),
        "growing WHILE that moves a value": fibonacci(grows=True),
        "IF that returns a tensor twice": branch_outputs("ADD"),
        "IF that returns a SHAPE": branch_outputs("SHAPE"),
        "int16 dense without a bias": one_sum("FULLY_CONNECTED", 30000, "int16", 1024, scale=2**18),
        "int16 dense with an int32 bias": one_sum(
            "FULLY_CONNECTED", 30000, "int16", 1024, scale=2**18, bias_kind="int32"
        ),
        "int16 MEAN": reduction("MEAN", loud, [1, 2]),
        "int16 SUM": reduction("SUM", loud, [1, 2], scale=2**17),
        "int16 AVERAGE_POOL_2D": pool("AVERAGE_POOL_2D", loud, (300, 300)),
        "int16 SOFTMAX of 10,000 classes": softmax(one_winner, 2**-10),
        "long int8 L2_NORMALIZATION": l2_normalization(np.full((1, 40000), 127, "int8"), -128),
        "CONV_2D with int2 weights": packed_layer("CONV_2D", "float32", "int2", "float32"),
        "int16 CONV_2D with int2 weights": packed_layer("CONV_2D", "int16", "int2", "int64"),
        "int16 DEPTHWISE_CONV_2D with int4 weights": packed_layer(
            "DEPTHWISE_CONV_2D", "int16", "int4", "int64"
        ),
        "PRELU with int16 slopes": prelu_with_wide_slopes(),
        "int4 EMBEDDING_LOOKUP of odd width": lookup([[1, 2, 3], [4, 5, 6]], "int4"),
        "int2 EMBEDDING_LOOKUP of odd width": lookup([[1, 0, -1], [-2, 1, 0]], "int2"),
    } | long_byte_sums()


def long_byte_sums():
    long = {"value": 127, "kind": "int8", "terms": 70_000, "zero": -128, "scale": 2**24}
    row = np.full((1, 140_000), 127, "int8")
    return {
        **{f"long int8 {op}": one_sum(op, **long, bias_kind="int32") for op in LAYERS},
        "long int8 BATCH_MATMUL": matmul(row, row.T, 2**25),
    }


def lost_nans():
    """What its builtin kernels get wrong. With XNNPACK, `upstream_faults_xnnpack` has the like."""
    with_nan = np.float32([1, 2, np.nan, 4]).reshape(1, 2, 2, 1)
    return {
        "MAX_POOL_2D of NaN": pool("MAX_POOL_2D", with_nan, (2, 2)),
        "REDUCE_MAX of NaN": reduction("REDUCE_MAX", with_nan, [1, 2]),
        "REDUCE_MIN of NaN": reduction("REDUCE_MIN", with_nan, [1, 2]),
        "MAXIMUM of NaN": extreme_of_two("MAXIMUM"),
        "MINIMUM of NaN": extreme_of_two("MINIMUM"),
    }
