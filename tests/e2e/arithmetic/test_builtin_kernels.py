"""The interpreter and the builtin kernels give NumPy's answer where upstream's do not."""

import itertools

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.support import in_process
from tests.support import upstream_faults_builtin as cases
from tests.support.graphs import Graph
from tests.support.upstream_faults_builtin import LAYERS, like

FAULTS = cases.faults() | cases.lost_nans()
THREADS = (1, 2, 3, 4)
BIAS = {"float32": "float32", "int8": "int32", "uint8": "int32", "int16": "int64"}
INT16_LAYERS = [
    pair
    for pair in itertools.product(LAYERS, [None, "int32", "int64"])
    if pair not in {("CONV_2D", None), ("DEPTHWISE_CONV_2D", "int32")}  # Upstream refuses these.
]


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture
def check(full):
    """Runs a case twice, since some kernels keep things from their first run."""

    def on(case, threads=(1,), xnnpack=(False,)):
        for count, delegated in itertools.product(threads, xnnpack):
            with in_process.session(full, case.graph, threads=count, xnnpack=delegated) as session:
                for _ in range(2):
                    for found, right in zip(session.run(case.inputs), case.outputs, strict=True):
                        assert cases.is_right(found, right), (count, delegated, found, right)

    return on


def shapes(op, depth, channels=4):
    """Those of a layer's input and weights, where an output sums at least `depth` products."""
    if op == "FULLY_CONNECTED":
        return (3, depth), (channels, depth)
    if op == "DEPTHWISE_CONV_2D":
        return (2, 5, depth // 3 + 3, channels // 2), (1, 3, depth // 3 + 1, channels)
    return (2, 4, 5, depth), (channels, 2, 3, depth)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_of_upstream(check, name):
    check(FAULTS[name], THREADS, xnnpack=(False, True))


# Threads


@pytest.mark.parametrize("classes", [1, 2, 3, 5, 9])
def test_equal_detections_keep_their_order(check, random, classes):
    scores = random.choice([0.6, 0.9], (6, classes))
    check(cases.detector(scores, 1, most=3 * classes), THREADS)


def test_add_n_with_threads_that_are_set_late(full):
    graph, x = Graph(), np.arange(100_000, dtype="int32")
    graph.op("ADD_N", [graph.input(**like(x))] * 8, graph.output(**like(x)))
    with in_process.session(full, graph) as session:
        session.set_threads(4)
        assert np.array_equal(session.run([x])[0], 8 * x)


@pytest.mark.parametrize("batch", [1, 5])
@pytest.mark.parametrize(
    ("kind", "weight_kind"),
    [("float32", "float32"), ("float32", "int8"), ("int8", "int8"), ("uint8", "uint8")],
)
def test_depthwise_on_threads(check, random, kind, weight_kind, batch):
    x = random.integers(0, 100, (batch, 23, 19, 24)).astype(kind)
    weights = random.integers(-9, 9, (1, 3, 3, 24))
    case = cases.layer("DEPTHWISE_CONV_2D", x, weights, weight_kind, BIAS[kind], scale=32.0)
    check(case, THREADS)


@pytest.mark.parametrize("kind", ["int8", "uint8"])
def test_mean_on_threads(check, random, kind):
    x = random.integers(0, 127, (2, 3, 5, 43)).astype(kind)
    check(cases.reduction("MEAN", x, [1, 2]), THREADS)


# Shared memory


@pytest.mark.parametrize("seed", range(40))
def test_chains_of_ops_that_may_share_memory(check, seed):
    random, graph = np.random.default_rng(seed), Graph()
    x = random.integers(-9, 9, (2, 3), "int32")
    row = np.int32([1, -2, 3])
    values = {graph.input(**like(x)): x}
    arithmetic = {"ADD": np.add, "SUB": np.subtract, "MUL": np.multiply}
    for _ in range(12):
        op = random.choice([*arithmetic, "RESHAPE", "RESHAPE", "BITCAST"])
        first, second = int(random.choice([*values][-3:])), int(random.choice([*values]))
        if op in arithmetic:
            other = values[second]
            if random.integers(2):
                second, other = graph.constant(row, "int32"), row
            inputs, value = [first, second], arithmetic[op](values[first], other)
            options = getattr(schema, f"{op.title()}OptionsT")()
        else:
            shape = [graph.constant(x.shape, "int32")] if op == "RESHAPE" else []
            inputs, value, options = [first, *shape], values[first], None
        values[graph.op(str(op), inputs, graph.tensor(**like(x)), options)] = value
    graph.graph.outputs = [int(random.choice([*values][1:-1])), [*values][-1]]
    check(cases.Case(graph, [x], [values[index] for index in graph.graph.outputs]))


def test_softmax_in_place_and_on_threads(check, random):
    graph, x = Graph(), random.normal(size=(37, 5)).astype("float32")
    negated = graph.op("NEG", [graph.input(x.shape)], graph.tensor(x.shape))
    shares = graph.op("SOFTMAX", [negated], graph.tensor(x.shape), schema.SoftmaxOptionsT(1.0))
    graph.op("NEG", [shares], graph.output(x.shape))
    check(cases.Case(graph, [x], [-np.exp(-x) / np.exp(-x).sum(1, keepdims=True)]), THREADS)


@pytest.mark.parametrize("op", ["FULLY_CONNECTED", "CONV_2D", "BATCH_MATMUL"])
def test_int8_weights_that_change_between_runs(full, op):
    graph, outer = Graph(), (1, 1) if op == "CONV_2D" else ()
    x = np.float32([1, 2, 3, 4]).reshape(1, *outer, 4)
    inputs = [graph.input(x.shape), graph.input((2, *outer, 4), "int8", scale=[1.0, 2.0])]
    options = {
        "FULLY_CONNECTED": schema.FullyConnectedOptionsT(asymmetricQuantizeInputs=True),
        "CONV_2D": schema.Conv2DOptionsT(cases.VALID, 1, 1),
        "BATCH_MATMUL": schema.BatchMatMulOptionsT(adjY=True, asymmetricQuantizeInputs=True),
    }[op]
    bias = [] if op == "BATCH_MATMUL" else [graph.constant([0, 0])]
    graph.op(op, inputs + bias, graph.output((1, *outer, 2)), options)
    with in_process.session(full, graph) as session:
        for weight in (1, 5):
            (found,) = session.run([x, np.full(8, weight, "int8")])
            assert found.ravel() == pytest.approx([10 * weight, 20 * weight], rel=0.01)


# Long sums


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize(("op", "bias_kind"), INT16_LAYERS)
def test_long_int16_layers(check, random, op, bias_kind, stride):
    input_shape, weight_shape = shapes(op, 1500)
    x = random.integers(20000, 32767, input_shape, "int16")
    weights = random.integers(60, 127, weight_shape)
    channels = np.moveaxis(weights, cases.CHANNEL_AXIS.get(op, 0), -1)
    channels *= [1, -1, 0, 1]
    settings = {"scale": 2**22, "weight_scale": [1.0, 0.5, 2.0, 1.5], "stride": stride}
    bias = [10**8, 0, -(10**9), 7] if bias_kind else 0
    check(cases.layer(op, x, weights, bias_kind=bias_kind, bias=bias, **settings))


@pytest.mark.parametrize("kind", ["int8", "uint8"])
@pytest.mark.parametrize("op", LAYERS)
@pytest.mark.parametrize(("bias", "scale"), [(2**31 - 10**5, 2**25), (0, 2**-14)])
def test_8_bit_layers_with_a_large_bias_or_scale(check, random, op, kind, bias, scale):
    input_shape, weight_shape = shapes(op, 70)
    x, weights = random.integers(0, 127, input_shape, kind), random.integers(0, 127, weight_shape)
    check(cases.layer(op, x, weights, kind, "int32", bias=bias, scale=scale, zero=3, stride=2))


def test_a_long_grouped_convolution(check, random):
    x = random.integers(0, 32767, (1, 3, 3, 1200), "int16")
    x[..., :600] //= -2
    weights = random.integers(100, 127, (4, 2, 2, 600))
    check(cases.layer("CONV_2D", x, weights, bias_kind="int32", scale=2**20))


@pytest.mark.parametrize(("kind", "scale"), [("int8", 2**25), ("int16", 2**28)])
def test_long_matrix_products_that_broadcast(check, kind, scale):
    most, depth = np.iinfo(kind).max, 140_000 if kind == "int8" else 2000
    left = np.array([most, -most, most // 2, 1], kind).reshape(2, 1, 2, 1).repeat(depth, 3)
    right = np.array([most, 0, -most, most, 5, most], kind).reshape(3, 1, 2).repeat(depth, 1)
    check(cases.matmul(left, right, scale))


@pytest.mark.parametrize("axes", [[0, 2], [-1, 0], [0, 1, 2]])
@pytest.mark.parametrize(("op", "scale"), [("MEAN", 1.5), ("SUM", 2**19)])
def test_long_int16_reductions(check, random, op, scale, axes):
    x = random.integers(25000, 32767, (300, 3, 300)) * np.array([[1], [-1], [1]])
    check(cases.reduction(op, x.astype("int16"), axes, scale))


def test_8_bit_reductions_of_nine_million_values(check):
    x = np.full((1, 3000, 3000, 1), 250, "uint8")
    check(cases.reduction("MEAN", x, [1, 2]))
    check(cases.reduction("SUM", x, [1, 2], scale=2**24))


@pytest.mark.parametrize("classes", [257, 70_000, 131_100])
def test_long_int16_softmax(check, random, classes):
    x = random.integers(-32768, 32767, (2, classes), "int16")
    x[1] = 5
    check(cases.softmax(x, 2**-11))


@pytest.mark.parametrize(("kind", "zero"), [("int8", -128), ("uint8", 0)])
def test_long_l2_normalization(check, kind, zero):
    check(cases.l2_normalization(np.full((2, 66_100), zero + 255, kind), zero))


# Types


@pytest.mark.parametrize("op", ["CONV_2D", "TRANSPOSE_CONV"])
def test_an_int32_bias_that_the_options_do_not_state(check, op):
    check(cases.int32_bias(op))


@pytest.mark.parametrize("rows", [2, 4])
@pytest.mark.parametrize("activation", ["NONE", "RELU"])
def test_blockwise_dense_layers(check, rows, activation):
    check(cases.blockwise(rows, activation), xnnpack=(False, True))


@pytest.mark.parametrize("weight_scale", [0.5, [0.5, 1.0, 0.25, 2.0]])
@pytest.mark.parametrize("kind", ["float32", "int8", "int16"])
@pytest.mark.parametrize(("weight_kind", "limit"), [("int2", 2), ("int4", 8)])
@pytest.mark.parametrize("op", LAYERS)
def test_packed_weights(check, random, op, weight_kind, limit, kind, weight_scale):
    for depth in (7, 32):
        input_shape, weight_shape = shapes(op, depth)
        x = random.integers(-127, 128, input_shape).astype(kind)
        weights = random.integers(-limit, limit, weight_shape)
        settings = {"weight_scale": weight_scale, "scale": 64.0, "bias": [9, -70, 0, 200]}
        case = cases.layer(op, x, weights, weight_kind, BIAS[kind], **settings)
        check(case, xnnpack=(False, True))


@pytest.mark.parametrize(
    ("kind", "weight_kind"),
    [
        ("float32", "float16"),
        ("float32", "uint8"),
        ("int8", "uint8"),
        ("int8", "int16"),
        ("uint8", "int8"),
        ("uint8", "int4"),
        ("int16", "uint8"),
    ],
)
@pytest.mark.parametrize("op", LAYERS)
def test_weights_that_no_kernel_reads_are_refused(full, op, kind, weight_kind):
    input_shape, weight_shape = shapes(op, 8)
    x, weights = np.ones(input_shape, kind), np.ones(weight_shape, int)
    case = cases.layer(op, x, weights, weight_kind, BIAS[kind])
    with pytest.raises(in_process.RefusedError):
        in_process.run(full, case.graph, case.inputs)


@pytest.mark.parametrize("width", range(1, 9))
@pytest.mark.parametrize(("kind", "limit"), [("int2", 2), ("int4", 8)])
def test_packed_embeddings(check, random, kind, limit, width):
    check(cases.lookup(random.integers(-limit, limit, (5, width)), kind))


@pytest.mark.parametrize("op", ["GATHER", "EMBEDDING_LOOKUP"])
def test_packed_rows_that_cannot_be_copied_are_refused(full, op):
    graph = Graph()
    table, rows = cases.stored(graph, np.ones((2, 3)), "int4"), graph.input((2,), "int32")
    inputs, options = (
        ([table, rows], schema.GatherOptionsT()) if op == "GATHER" else ([rows, table], None)
    )
    graph.op(op, inputs, graph.output((2, 3), "int4"), options)
    with pytest.raises(in_process.RefusedError, match="whole bytes"):
        in_process.run(full, graph, [np.int32([1, 0])])


# NaN


def with_nans(random, shape):
    x = random.normal(size=shape).astype("float32")
    x.flat[random.integers(x.size, size=2)] = np.nan
    return x


@pytest.mark.parametrize("op", ["REDUCE_MAX", "REDUCE_MIN", "MEAN", "SUM"])
def test_reductions_keep_nan(full, check, random, op):
    for rank in range(5):
        for axes in itertools.combinations([0, 1, -2, 3], rank):
            case = cases.reduction(op, with_nans(random, (3, 1, 5, 11)), axes)
            check(case)
            if op.startswith("REDUCE"):
                found = in_process.run(full, case.graph, case.inputs)
                np.testing.assert_array_equal(found, case.outputs)


@pytest.mark.parametrize("op", ["MAX_POOL_2D", "AVERAGE_POOL_2D"])
@pytest.mark.parametrize("channels", [1, 4, 7])
def test_pools_keep_nan(check, random, op, channels):
    check(cases.pool(op, with_nans(random, (2, 7, 6, channels)), (3, 2), stride=2))


# The values are ruy's for its portable code, for AVX and for AVX2. 0 is its own choice.
@pytest.mark.parametrize("paths", ["0", "0x1", "0x11", "0x21"])
@pytest.mark.parametrize("rows", [1, 3, 8, 21])
@pytest.mark.parametrize("batch", [1, 2, 8, 19])
def test_dense_layers_keep_nan(check, random, monkeypatch, paths, rows, batch):
    if paths not in ("0", "0x1") and not has_avx2():
        pytest.skip("needs AVX2")
    monkeypatch.setenv("RUY_PATHS", paths)
    x, weights = random.normal(size=(batch, 13)).astype("float32"), random.normal(size=(rows, 13))
    x[-1, 5] = np.nan
    bias = random.normal(size=rows)
    check(cases.layer("FULLY_CONNECTED", x, weights, "float32", "float32", bias=bias))


def has_avx2():
    return np._core._multiarray_umath.__cpu_features__.get("AVX2")


@pytest.mark.parametrize("op", LAYERS[1:])
def test_convolutions_keep_nan(check, random, op):
    input_shape, weight_shape = shapes(op, 5)
    x, weights = with_nans(random, input_shape), random.normal(size=weight_shape)
    check(cases.layer(op, x, weights, "float32", "float32"))
