"""However weights and biases are stored, XNNPACK and the builtin kernels give NumPy's answer."""

import itertools

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.support.constants import FLOATS, INTEGERS, Layers

CHANNELS = 12
# The method of `Layers`, the shapes of its input and its weights, and their axis of channels.
LAYERS = {
    "dense": ("dense", (3, 16), (CHANNELS, 16), 0),
    "pointwise": ("conv", (2, 4, 5, 8), (CHANNELS, 1, 1, 8), 0),
    "conv": ("conv", (2, 4, 5, 8), (CHANNELS, 3, 3, 8), 0),
    "depthwise": ("depthwise", (2, 4, 5, CHANNELS), (1, 3, 3, CHANNELS), 3),
    "multiplied depthwise": ("depthwise", (2, 4, 5, CHANNELS // 2), (1, 3, 3, CHANNELS), 3),
    "transposed": ("transposed", (2, 4, 5, 8), (CHANNELS, 2, 2, 8), 0),
}


@pytest.fixture(params=["xnnpack", "builtin"])
def kernels(request):
    return request.param


@pytest.fixture
def check(ours, kernels):
    """Holds every output of a graph to NumPy's."""
    resolvers = ours.OpResolverType
    resolver = (
        resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES if kernels == "builtin" else resolvers.AUTO
    )

    def on(net, label=""):
        interpreter = ours.Interpreter(
            model_content=net.bytes(), experimental_op_resolver_type=resolver
        )
        interpreter.allocate_tensors()
        for _ in range(2):  # Some constants are unpacked by the first inference alone.
            for details in interpreter.get_input_details():
                value = net.values[details["index"]] / (details["quantization"][0] or 1)
                interpreter.set_tensor(details["index"], value.astype(details["dtype"]))
            interpreter.invoke()
            for details in interpreter.get_output_details():
                assert_right(interpreter, details, net.values[details["index"]], label)

    return on


def assert_right(interpreter, details, right, label):
    step = details["quantization"][0]
    found = interpreter.get_tensor(details["index"]) * (step or 1)
    # A dynamic-range layer rounds its input to 8 bits.
    is_rounded = any(form in label for form in INTEGERS)
    tolerance = step or np.abs(right).max() * (0.01 if is_rounded else 1e-5)
    np.testing.assert_allclose(found, right, rtol=0, atol=tolerance, err_msg=str(label))


def test_sparse_float16_weights_keep_a_float32_bias(check):
    net = Layers()
    x, bias = net.input((1, 4)), net.constant([1, 2, 3, 4])
    half = net.op(
        "DENSIFY", [net.sparse(np.eye(4, dtype="float16"))], net.tensor((4, 4), "float16")
    )
    weights = net.op("DEQUANTIZE", [half], net.tensor((4, 4)), version=3)
    net.values[x] = np.array([[10, 20, 30, 40]])
    right = np.array([[11, 22, 33, 44]])
    net.then("FULLY_CONNECTED", [x, weights, bias], right, schema.FullyConnectedOptionsT())
    check(net)


@pytest.mark.parametrize("layer", LAYERS)
def test_every_mix_on_floats(check, layer):
    method, input_shape, shape, axis = LAYERS[layer]
    biases = [*FLOATS, "input", *(["absent"] if method in ("dense", "transposed") else [])]
    for forms in itertools.product([*FLOATS, *INTEGERS, "input"], biases):
        net = Layers()
        x = net.given(input_shape)
        weights = operand(net, forms[0], shape, axis)
        getattr(net, method)(x, weights, operand(net, forms[1], (CHANNELS,)))
        check(net, forms)


@pytest.mark.parametrize("layer", LAYERS)
def test_xnnpack_takes_float16_beside_float32(ours, layer):
    method, input_shape, shape, axis = LAYERS[layer]
    for forms in itertools.product(("float32", "float16", "sparse float16"), repeat=2):
        net = Layers()
        x, weights = net.given(input_shape), net.stored(forms[0], shape, axis)
        output = getattr(net, method)(x, weights, net.stored(forms[1], (CHANNELS,)))
        interpreter = ours.Interpreter(model_content=net.bytes())
        interpreter.allocate_tensors()
        last = interpreter._get_ops_details()[-1]
        assert (last["op_name"], [*last["outputs"]]) == ("DELEGATE", [output]), forms


def operand(net, form, shape, axis=0):
    if form == "absent":
        return -1
    return net.given(shape) if form == "input" else net.stored(form, shape, axis)


@pytest.mark.parametrize("layer", LAYERS)
def test_every_form_on_int8(check, layer):
    method, input_shape, shape, axis = LAYERS[layer]
    for form in INTEGERS:
        net = Layers()
        x, weights = net.given(input_shape, scale=1 / 64), net.stored(form, shape, axis)
        scales = np.array(net.graph.tensors[weights].quantization.scale) / 64
        steps = net.random.integers(-4000, 4000, CHANNELS)
        bias = net.constant(steps, "int32", scale=scales)
        net.values[bias] = steps * scales
        getattr(net, method)(x, weights, bias, scale=0.25)
        check(net, [form])


def test_every_form_in_a_matrix_product(check):
    for form in [*FLOATS, *INTEGERS]:
        net = Layers()
        net.matmul(net.given((2, 3, 16)), net.stored(form, (16, CHANNELS), axis=1))
        check(net, [form])


def test_a_matrix_product_of_floats_and_an_int8_input(check):
    net = Layers()
    net.matmul(net.given((2, 3, 16)), net.given((16, CHANNELS), scale=1 / 64))
    check(net, ["int8"])


def test_sparse_weights_without_densify(check):
    """The converter leaves DENSIFY out before a dense layer, whose builtin kernel needs none."""
    net = Layers()
    values = np.float32(net.random.normal(size=(CHANNELS, 16)) * (net.random.random(16) < 0.5))
    weights = net.sparse(values)
    net.values[weights] = values
    net.dense(net.given((3, 16)), weights, net.stored("float32", (CHANNELS,)))
    check(net)


def other_reader(net, reader, constant):
    value = net.values[constant]
    if reader == "the caller":
        net.graph.outputs.append(constant)
    elif reader == "ADD":
        x = net.given(value.shape)
        net.then("ADD", [x, constant], net.values[x] + value, schema.AddOptionsT())
    elif reader == "PRELU":
        x = net.given((2, *value.shape))
        net.then("PRELU", [x, constant], net.values[x] * np.where(net.values[x] < 0, value, 1))
    elif reader == "REVERSE_V2":  # XNNPACK has no such op.
        net.then("REVERSE_V2", [constant, net.constant([0], "int32")], value[::-1])
    elif reader == "a layer's input":
        net.dense(constant, net.stored("float16", (5, value.shape[-1])), -1)


@pytest.mark.parametrize("reader", ["the caller", "ADD", "PRELU", "REVERSE_V2", "a layer's input"])
def test_other_readers_of_a_constant(check, reader):
    for form, shared in itertools.product(FLOATS, (False, True)):
        net = Layers()
        x, weights = net.given((3, 16)), net.stored(form, (CHANNELS, 16))
        other_reader(net, reader, weights)
        if shared:
            net.dense(x, weights, net.stored("float16", (CHANNELS,)))
        check(net, (form, shared))


def test_layers_that_share_some_constants(check):
    """Each layer shares its weights or its bias with the next, and only the last bias differs."""
    for form, last in itertools.product(("float16", "sparse float16"), [*FLOATS, "input"]):
        net = Layers()
        x, bias = net.given((3, 16)), net.stored(form, (CHANNELS,))
        first, second = (net.stored(form, (CHANNELS, 16)) for _ in range(2))
        net.dense(x, first, bias)
        net.dense(x, second, bias)
        net.dense(x, second, operand(net, last, (CHANNELS,)))
        check(net, (form, last))


def test_a_network_that_xnnpack_runs_as_sparse(check):
    """It takes a padded 3x3 convolution of an image, then sparse 1x1 ones, then a mean."""
    sparse = [form for form in FLOATS if "sparse" in form]
    for forms in itertools.product(("float32", "float16"), sparse, FLOATS):
        net = Layers()
        image, padding = net.given((1, 8, 8, 3)), [(0, 0), (1, 1), (1, 1), (0, 0)]
        inputs = [image, net.constant(padding, "int32")]
        x = net.then("PAD", inputs, np.pad(net.values[image], padding))
        weights = net.stored(forms[0], (8, 3, 3, 3))
        x = net.conv(x, weights, net.stored(forms[2], (8,)), stride=2)
        weights = net.stored(forms[1], (CHANNELS, 1, 1, 8))
        x = net.conv(x, weights, net.stored(forms[2], (CHANNELS,)))
        inputs, mean = [x, net.constant([1, 2], "int32")], net.values[x].mean((1, 2), keepdims=True)
        net.graph.outputs = [net.then("MEAN", inputs, mean, schema.ReducerOptionsT(True))]
        check(net, forms)
