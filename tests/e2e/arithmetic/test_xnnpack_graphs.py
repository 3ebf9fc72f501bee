"""XNNPACK's rewrites change no answer, and it takes no node that it cannot run."""

import ctypes

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.support import builds, xnnpack_runs
from tests.support import upstream_faults_xnnpack as faults
from tests.support.graphs import Graph
from tests.support.upstream_faults_xnnpack import floats


@pytest.fixture(scope="module")
def runs(full):
    with xnnpack_runs.of(full) as running:
        yield running


@pytest.mark.parametrize("name", faults.MAKERS)
def test_each_fault_of_the_reference(runs, name):
    runs.check(*faults.MAKERS[name](), tolerance=1e-4)


def test_a_variable_joined_to_itself(runs):
    state = floats([1, 2, 3, 4])
    graph = faults.Stateful(state)
    value = graph.read()
    inputs = [value, graph.input((4,)), value]
    graph.op("CONCATENATION", inputs, graph.output((12,)), schema.ConcatenationOptionsT(0))
    assert runs.check(graph, [-state], [np.concatenate([state, -state, state])])


def test_the_rsqrt_of_a_zero_is_not_taken_for_zero(runs):
    graph = Graph()
    x = graph.input((2,))
    zero = graph.op("MUL", [x, graph.constant(0)], graph.tensor((2,)), schema.MulOptionsT())
    graph.op("MAXIMUM", [x, graph.op("RSQRT", [zero], graph.tensor((2,)))], graph.output((2,)))
    assert runs.check(graph, [floats([1, 2])], [floats([np.inf, np.inf])])


def test_a_sum_keeps_its_factor_in_half_precision(full):
    library = ctypes.CDLL(str(builds.library(full)))

    def call(name, *arguments):
        pointers = [ctypes.c_void_p] * (1 + len(arguments))
        return ctypes.CFUNCTYPE(*pointers)((name, library))(*arguments)

    graph = Graph()
    inputs = [graph.input((1, 4)), graph.constant([1], "int32")]
    total = graph.op("SUM", inputs, graph.tensor((1,)), schema.ReducerOptionsT(False))
    graph.op("MUL", [total, graph.constant(0.25)], graph.output((1,)), schema.MulOptionsT())
    data, values, force_fp16 = graph.bytes(), floats([1, 2, 3, 4]), 4
    settings = (ctypes.c_uint32 * 32)(1, 0, force_fp16)  # Threads, XNNPACK's flags, the delegate's.
    options = call("TfLiteInterpreterOptionsCreate")
    delegate = call("TfLiteXNNPackDelegateCreate", settings)
    call("TfLiteInterpreterOptionsAddDelegate", options, delegate)
    model = call("TfLiteModelCreate", data, len(data))
    interpreter = call("TfLiteInterpreterCreate", model, options)
    if not interpreter:
        pytest.skip("this CPU has no half precision")
    call("TfLiteInterpreterAllocateTensors", interpreter)
    tensor = call("TfLiteInterpreterGetInputTensor", interpreter, 0)
    call("TfLiteTensorCopyFromBuffer", tensor, values.ctypes.data, values.nbytes)
    call("TfLiteInterpreterInvoke", interpreter)
    tensor = call("TfLiteInterpreterGetOutputTensor", interpreter, 0)
    assert ctypes.c_float.from_address(call("TfLiteTensorData", tensor)).value == 2.5


DEEP = floats(range(1, 13), 1, 1, 1, 1, 3, 2, 2)
KEEP_AXES = schema.ReducerOptionsT(True)
WITH_SEVEN_AXES = {
    "ABS": (DEEP,),
    "MEAN": (DEEP.mean(4, keepdims=True), KEEP_AXES, [4]),
    "SUM": (DEEP.sum(4, keepdims=True), KEEP_AXES, [4]),
    "REDUCE_MAX": (DEEP.max(4, keepdims=True), KEEP_AXES, [4]),
    "REDUCE_MIN": (DEEP.min(4, keepdims=True), KEEP_AXES, [4]),
    "RESHAPE": (DEEP.ravel(), None, [12]),
}


@pytest.mark.parametrize("name", WITH_SEVEN_AXES)
def test_seven_axes_go_to_the_builtin_kernel(runs, name):
    assert runs.check(*faults.single(name, DEEP, *WITH_SEVEN_AXES[name])) == 0


def test_joining_and_splitting_seven_axes(runs):
    graph, twice = Graph(), np.concatenate([DEEP, DEEP])
    x, options = graph.input(DEEP.shape), schema.ConcatenationOptionsT(0)
    joined = graph.op("CONCATENATION", [x, x], graph.output(twice.shape), options)
    halves = [graph.output(DEEP.shape) for _ in range(2)]
    graph.op("SPLIT", [graph.constant(0, "int32"), joined], halves, schema.SplitOptionsT(2))
    assert runs.check(graph, [DEEP], [twice, DEEP, DEEP]) == 0


LAYERS = ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("BATCH_MATMUL", "int8"), *((name, kind) for name in LAYERS for kind in ("int8", "uint8"))],
)
def test_a_layer_goes_to_xnnpack_only_with_a_ratio_of_scales_that_it_takes(runs, name, kind):
    for ratio, taken in {100: 1, 254: 1, 256: 0, 1000: 0}.items():
        assert runs.check(*faults.quantized_layer(name, kind, 1 / ratio)) == taken


def test_a_copy_that_changes_the_scale_goes_to_the_builtin_kernel(runs):
    graph, x = Graph(), np.int8([[1, 2], [3, 4]])
    inputs = [graph.input(x.shape, "int8", scale=1), graph.constant([1, 0], "int32")]
    graph.op("TRANSPOSE", inputs, graph.output(x.shape, "int8", scale=1.000001))
    assert runs.check(graph, [x], [x.T]) == 0


def test_the_sum_of_a_scalar_goes_to_the_builtin_kernel(runs):
    three = np.array(3, "float32")
    assert runs.check(*faults.single("SUM", three, three, KEEP_AXES, [-1])) == 0


@pytest.mark.parametrize("axes", [[0], [2], [0, 2], [1, 2], [0, 1]], ids=str)
@pytest.mark.parametrize(("kind", "zero"), [("int8", -120), ("uint8", 200)])
def test_sums_of_bytes_lose_nothing_to_their_zero_point(runs, kind, zero, axes):
    x = np.random.default_rng(0).choice([-1, 0, 1], (150, 3, 150), p=[0.001, 0.995, 0.004])
    case = faults.byte_sum("SUM", (x + zero).astype(kind), axes, zero, 1 / 17)
    assert runs.check(*case) == 1


@pytest.mark.parametrize(("shape", "axis"), [((2, 17_000_000), 1), ((17_000_000, 2), 0)], ids=str)
def test_a_mean_whose_sum_needs_more_than_32_bits(runs, shape, axis):
    assert runs.check(*faults.byte_sum("MEAN", np.full(shape, -128, "int8"), [axis], 100, 2)) == 1
