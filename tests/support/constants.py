"""Layers whose weights and biases are stored in each way that a model can, with NumPy's answers."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.support.graphs import Graph

VALID = schema.Padding.VALID

# Each of these reaches its reader as float32, through DENSIFY, DEQUANTIZE, both or neither.
FLOATS = [
    f"{layout}{kind}"
    for layout in ("", "sparse ")
    for kind in ("float32", "float16", "dequantized int8", "dequantized int8 by channel")
] + ["dequantized uint8"]
# And these as int8.
INTEGERS = [
    f"{layout}int8{scales}"
    for layout in ("", "sparse ")
    for scales in ("", " by channel", " by channel with equal scales")
]


class Layers(Graph):
    """A graph that knows the real value of each of its tensors."""

    def __init__(self):
        super().__init__()
        self.random = np.random.default_rng(32)
        self.values = {}

    def given(self, shape, scale=None):
        """An input, which is int8 if it has a scale. A float one loses nothing if quantized."""
        steps = self.random.integers(-127, 128, shape)
        steps[..., 0], steps[..., 1] = -127, 127
        tensor = self.input(shape, "int8" if scale else "float32", scale=scale)
        self.values[tensor] = steps * (scale or 1 / 64)
        return tensor

    def stored(self, form, shape, axis=0):
        """A seeded constant that is mostly zeros, in a form of FLOATS or INTEGERS."""
        steps = self.random.integers(-127, 128, shape)
        if len(shape) > 1:
            steps *= self.random.random(shape) < 0.25
        words = form.split()
        kind = next(word for word in words if word[-1].isdigit())
        channels = np.arange(shape[axis] if "channel" in words else 1)
        scales = 2.0 ** -(6 + channels % (1 if "equal" in words else 3))
        real = steps * scales.reshape([-1 if at == axis else 1 for at in range(len(shape))])

        zero = 128 if kind == "uint8" else 0
        data = (real if "float" in kind else steps + zero).astype(kind)
        quantization = {} if "float" in kind else {"scale": scales, "zero": zero}
        if "sparse" in words:
            made = [self.sparse(data, **quantization), self.tensor(shape, kind, **quantization)]
            self.op("DENSIFY", [made[0]], made[1])
        else:
            made = [self.constant(data, kind, **quantization)]
        if "channel" in words:
            for tensor in made:
                self.graph.tensors[tensor].quantization.quantizedDimension = axis
        tensor = made[-1]
        if kind == "float16" or "dequantized" in words:
            tensor = self.op("DEQUANTIZE", [tensor], self.tensor(shape), version=3)
        self.values[tensor] = real
        return tensor

    def sparse(self, data, **quantization):
        """A constant without the zeros of its last axis."""
        rows = data.reshape(-1, data.shape[-1])
        starts = [0, *np.cumsum(np.count_nonzero(rows, axis=1))]
        last = schema.DimensionMetadataT(
            format=schema.DimensionType.SPARSE_CSR,
            arraySegmentsType=schema.SparseIndexVector.Int32Vector,
            arraySegments=schema.Int32VectorT(starts),
            arrayIndicesType=schema.SparseIndexVector.Int32Vector,
            arrayIndices=schema.Int32VectorT(rows.nonzero()[1].tolist()),
        )
        axes = [*(schema.DimensionMetadataT(denseSize=size) for size in data.shape[:-1]), last]
        sparsity = schema.SparsityParametersT([*range(data.ndim)], None, axes)
        return self.tensor(
            data.shape, data.dtype.name, data[data != 0], sparsity=sparsity, **quantization
        )

    def int4(self, shape, scales):
        """Weights of 4 bits, with a scale for the "tensor", each "channel" or each "block"."""
        steps = self.random.integers(-7, 8, shape)
        packed = np.uint8(steps.flat[::2] & 15 | (steps.flat[1::2] & 15) << 4)
        counts = {"tensor": (1, 1), "channel": (shape[0], 1), "block": (shape[0], shape[1] // 32)}
        sizes = 2.0 ** -self.random.integers(3, 6, counts[scales])
        tensor = self.tensor(shape, "int4", packed, scale=sizes.ravel())
        if scales == "block":
            self.graph.tensors[tensor].quantization = schema.QuantizationParametersT(
                detailsType=schema.QuantizationDetails.BlockwiseQuantization,
                details=schema.BlockwiseQuantizationT(self.constant(sizes, "float16"), -1, 32),
            )
        self.values[tensor] = steps * sizes.repeat(shape[1] // sizes.shape[1], 1)
        return tensor

    def then(self, name, inputs, value, options=None, scale=None):
        """Adds a node whose right answer is `value`, and makes that an output."""
        tensor = self.output(value.shape, "int8" if scale else "float32", scale=scale)
        self.values[tensor] = value
        return self.op(name, inputs, tensor, options)

    def biased(self, product, bias):
        return product if bias == -1 else product + self.values[bias]

    def dense(self, x, weights, bias, scale=None):
        value = self.biased(self.values[x] @ self.values[weights].T, bias)
        options = schema.FullyConnectedOptionsT(asymmetricQuantizeInputs=True)
        return self.then("FULLY_CONNECTED", [x, weights, bias], value, options, scale)

    def windows(self, x, weights):
        size = self.values[weights].shape[1:3]
        return np.lib.stride_tricks.sliding_window_view(self.values[x], size, (1, 2))

    def conv(self, x, weights, bias, scale=None, stride=1):
        windows = self.windows(x, weights)[:, ::stride, ::stride]
        value = self.biased(np.einsum("nyxchw,ohwc->nyxo", windows, self.values[weights]), bias)
        options = schema.Conv2DOptionsT(VALID, stride, stride)
        return self.then("CONV_2D", [x, weights, bias], value, options, scale)

    def depthwise(self, x, weights, bias, scale=None):
        multiplier = self.values[weights].shape[3] // self.values[x].shape[3]
        windows = self.windows(x, weights).repeat(multiplier, 3)
        value = self.biased(np.einsum("nyxchw,hwc->nyxc", windows, self.values[weights][0]), bias)
        options = schema.DepthwiseConv2DOptionsT(VALID, 1, 1, multiplier)
        return self.then("DEPTHWISE_CONV_2D", [x, weights, bias], value, options, scale)

    def transposed(self, x, weights, bias, scale=None):
        """Its stride is its filter's size, so that no two windows overlap."""
        blocks = np.einsum("nyxc,ohwc->nyhxwo", self.values[x], self.values[weights])
        count, rows, height, columns, width, channels = blocks.shape
        value = self.biased(blocks.reshape(count, rows * height, columns * width, channels), bias)
        inputs = [self.constant(value.shape, "int32"), weights, x, *([bias] if bias != -1 else [])]
        options = schema.TransposeConvOptionsT(VALID, width, height)
        return self.then("TRANSPOSE_CONV", inputs, value, options, scale)

    def matmul(self, x, weights, scale=None):
        value = self.values[x] @ self.values[weights]
        options = schema.BatchMatMulOptionsT(asymmetricQuantizeInputs=True)
        return self.then("BATCH_MATMUL", [x, weights], value, options, scale)
