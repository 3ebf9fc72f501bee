"""The proof catches small faults in real kernels, and names the op. docs/proof.md has the score."""

import re
from typing import NamedTuple

import pytest

from litesmith.core import targets
from litesmith.run import launch
from litesmith.run.launcher import Launchers
from litesmith.system import resources
from tests.support import faults


class Fault(NamedTuple):
    model: str
    op: str
    file: str
    right: str
    wrong: str


def changed(model, op, file, right, suffix):
    return Fault(model, op, file, f"{right};", f"{right}{suffix};")


MOBILENET, KWS, RESNET = "mobilenet_v2_224_int8", "mlperf_kws_int8", "mlperf_resnet_float"
FLOAT, SSD, FACE = "mobilenet_v1_025_224_float", "ssd_mobilenet_v1_uint8", "face_detection_fp16"
DEPTHWISE, LSTM = "DEPTHWISE_CONV_2D", "UNIDIRECTIONAL_SEQUENCE_LSTM"
CELL = "  TFLITE_DCHECK(cell_state != nullptr);"
FORGET = f"{CELL} memset(cell_state->data.raw, 0, cell_state->bytes);"

IN_BUILTIN_KERNELS = {
    "no input zero point": Fault(MOBILENET, "CONV_2D", "conv.cc", "-input->params.zero_point", "0"),
    "uint8 output zero point off by one": changed(
        SSD, "CONV_2D", "conv.cc", "op_params.output_offset = output_offset", " + 1"
    ),
    "depthwise input zero point off by one": changed(
        KWS, DEPTHWISE, "depthwise_conv.cc", "input_offset = -input->params.zero_point", " + 1"
    ),
    "dense output zero point off by two": changed(
        KWS, "FULLY_CONNECTED", "fully_connected.cc", "offset = output->params.zero_point", " + 2"
    ),
    "second addend's zero point": changed(
        MOBILENET, "ADD", "add.cc", "input2_offset = -input2->params.zero_point", " + 3"
    ),
    "no padding on the left": changed(
        RESNET, "CONV_2D", "conv.cc", "padding_values.width = data->padding.width", " * 0"
    ),
    "no depthwise padding on top": changed(
        FLOAT, DEPTHWISE, "depthwise_conv.cc", "values.height = data->padding.height", " * 0"
    ),
    "padding with the wrong value": Fault(
        FACE, "PAD", "pad.cc", "pad_value_copy = pad_value; ", "pad_value_copy = scalar(0.01); "
    ),
    "ReLU6 does not clamp": changed(
        FLOAT, DEPTHWISE, "depthwise_conv.cc", "activation_max = output_activation_max", " * 9"
    ),
    "dense layer drops its ReLU": Fault(
        "hello_world_float",
        "FULLY_CONNECTED",
        "fully_connected.cc",
        "CalculateActivationRange(params->activation,",
        "CalculateActivationRange(kTfLiteActNone,",
    ),
    "softmax a little too sharp": changed(
        RESNET, "SOFTMAX", "activations.cc", "op_params.beta = params->beta", " * 1.01"
    ),
    "resize ignores pixel centres": Fault(
        "selfie_segmentation",
        "RESIZE_BILINEAR",
        "resize_bilinear.cc",
        "half_pixel_centers = params->half_pixel_centers;",
        "half_pixel_centers = false;",
    ),
    "pooling window one short": Fault(
        FACE, "MAX_POOL_2D", "pooling.cc", "= params->filter_width;", "= params->filter_width - 1;"
    ),
    "average over a window one short": Fault(
        KWS,
        "AVERAGE_POOL_2D",
        "depthwise.cc",
        "options.filter_width, 1, 1",
        "options.filter_width - 1, 1, 1",
    ),
    "float LSTM forgets its state": Fault(
        "mnist_lstm_float", LSTM, "unidirectional_sequence_lstm.cc", CELL, FORGET
    ),
    "int8 LSTM forgets its state": Fault(
        "mnist_lstm_int8", LSTM, "unidirectional_sequence_lstm.cc", CELL, FORGET
    ),
    "detector's boxes are stretched": Fault(
        SSD,
        "TFLite_Detection_PostProcess",
        "detection_postprocess.cc",
        'm["h_scale"].AsFloat();',
        'm["h_scale"].AsFloat() * 1.02f;',
    ),
}

SCALE = "unaligned_indexed_load_f32(scale, tile_start + tile_offset)"
FLOAT_LIMITS = "xnn_f32_minmax_params* params,\n  float output_min,\n  float output_max)\n{"
IN_XNNPACK = {
    "output zero point off by one": changed(
        KWS, "CONV_2D", "microparams-init.c", "scalar.output_zero_point = output_zero_point", " + 1"
    ),
    "last channel has its neighbour's scale": Fault(
        KWS,
        "CONV_2D",
        "microparams-init.c",
        SCALE,
        "unaligned_indexed_load_f32(scale, min(tile_start + tile_offset, channels - 2))",
    ),
    "addition truncates": changed(
        MOBILENET, "ADD", "microparams-init.c", "rounding = INT32_C(1) << (shift - 1)", " >> 30"
    ),
    "last column is taken for padding": Fault(
        KWS,
        DEPTHWISE,
        "indirection.c",
        "+ kernel_y;\n            if (input_x < input_width)",
        "+ kernel_y;\n            if (input_x < input_width - 1)",
    ),
    "ReLU leaks": Fault(
        RESNET,
        "CONV_2D",
        "microparams-init.c",
        FLOAT_LIMITS,
        f"{FLOAT_LIMITS} output_min -= 0.01f;",
    ),
}


def assert_caught(cli, monkeypatch, model, fault, *flags):
    faults.seed(monkeypatch, fault.file, fault.right, fault.wrong)
    native = launch.find(targets.host()).available[:1]  # Emulated CPUs would take minutes.
    monkeypatch.setattr(launch, "find", lambda target: Launchers(native))
    result = cli("build", "--model", model, *flags)
    assert result.code == 1
    named = re.findall(r": (\w+) \(node .*\) is the first op that differs", result.err)
    assert set(named) == {fault.op}, result.err


def test_a_fault_in_the_example(cli, monkeypatch):
    fault = IN_BUILTIN_KERNELS["no input zero point"]
    assert_caught(cli, monkeypatch, resources.EXAMPLE_MODEL, fault, "--no-xnnpack")


@pytest.mark.slow
@pytest.mark.parametrize("name", [*IN_BUILTIN_KERNELS, *IN_XNNPACK])
def test_a_fault_in_a_public_model(cli, monkeypatch, runnable, name):
    fault = (IN_BUILTIN_KERNELS | IN_XNNPACK)[name]
    flags = [] if name in IN_XNNPACK else ["--no-xnnpack"]
    assert_caught(cli, monkeypatch, runnable[fault.model], fault, *flags)
