"""Seeded graphs of a few ops, with fan-out, views and repeated operands, in every main type."""

import math
import random
from dataclasses import dataclass, replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.support.graphs import Graph

QUANTIZED = ("int8", "uint8", "int16")
FLOATS = ("float32", "hybrid", "float16")
KINDS = (*FLOATS, *QUANTIZED, "int32", "int64", "plain int16", "float32", "float32", "int8")

_VIEWS = "RESHAPE RESHAPE RESHAPE TRANSPOSE TRANSPOSE EXPAND_DIMS CONCATENATION"
_ANY = f"{_VIEWS} ADD ADD SUB MUL MUL MAXIMUM MINIMUM PAD REDUCE_MAX REDUCE_MIN SUM MEAN"
_LAYERS = "CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV FULLY_CONNECTED FULLY_CONNECTED"
_REAL = f"{_ANY} {_LAYERS} AVERAGE_POOL_2D MAX_POOL_2D RELU RELU6 LEAKY_RELU"
_FUNCTIONS = "LOGISTIC TANH SOFTMAX"
_FLOAT = (
    f"{_REAL} {_FUNCTIONS} BATCH_MATMUL BATCH_MATMUL BATCH_MATMUL DIV SQUARE SQUARED_DIFFERENCE "
    "NEG ABS PRELU ELU GELU HARD_SWISH RELU_N1_TO_1 RSQRT SQRT EXP SIN COS"
)
OPS = {
    "float32": _FLOAT,
    "hybrid": f"{_FLOAT} {_LAYERS} {_LAYERS}",
    "float16": f"{_VIEWS} ADD SUB MUL MAXIMUM MINIMUM NEG ABS SQUARE RELU RELU6 LOGISTIC TANH",
    "int8": f"{_REAL} {_FUNCTIONS} BATCH_MATMUL BATCH_MATMUL QUANTIZE ABS PRELU",
    "uint8": f"{_REAL} {_FUNCTIONS} QUANTIZE PRELU",
    "int16": f"{_REAL} BATCH_MATMUL QUANTIZE ABS PRELU",
    "int32": f"{_ANY} NEG ABS SQUARED_DIFFERENCE",
    "int64": f"{_ANY} NEG",
    "plain int16": f"{_VIEWS} ADD ADD MUL MAXIMUM MINIMUM",
}
_OPTIONS = {"ADD": "Add", "SUB": "Sub", "MUL": "Mul", "DIV": "Div"}
_BINARY = (*_OPTIONS, "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE")
_REDUCTIONS = ("REDUCE_MAX", "REDUCE_MIN", "SUM", "MEAN")
_MOST_ELEMENTS, _MOST_AXES = 4000, 5


@dataclass(frozen=True)
class Value:
    """A tensor that later ops may read. `size` is a guess at its largest magnitude."""

    index: int
    shape: tuple[int, ...]
    size: float
    scale: float | None = None
    zero: int = 0


class RandomGraph(Graph):
    """Its `given` has an array for each input, and `results` are the tensors that ops compute."""

    def __init__(self, seed):
        super().__init__()
        self.chance, self.noise = random.Random(seed), np.random.default_rng(seed)
        self.kind = self.chance.choice(KINDS)
        self.type = "float32" if self.kind == "hybrid" else self.kind.removeprefix("plain ")
        self.threads = self.chance.choice([1, 1, 1, 2, 3])
        self.given, self.results = {}, []
        sizes = self.chance.choice([(1, 2, 3), (1, 2, 2, 3, 4, 5, 8), (2,), (1, 3, 7, 17)])
        shape = self.chance.choices(sizes, k=self.chance.choice([1, 2, 3, 3, 4, 4, 4]))
        self.values = [self._new_input(shape if math.prod(shape) < 900 else shape[:2])]
        wanted = self.chance.randint(2, 8)
        while len(self.results) < wanted:
            # Mostly the newest, so that ops form chains, and otherwise any, for fan-out.
            x = self.chance.choice(self.values[-1:] if self.chance.random() < 0.6 else self.values)
            if made := self._add(self.chance.choice(OPS[self.kind].split()), x):
                self.values.append(made)
                self.results.append(made.index)
        read = {index for op in self.graph.operators for index in op.inputs}
        self.graph.outputs = [
            i for i in self.results if i not in read or self.chance.random() < 0.1
        ]

    def _add(self, name, x):
        """Adds an op that reads x, unless it does not suit x's shape."""
        if math.prod(x.shape) > _MOST_ELEMENTS:
            return self._reduction("REDUCE_MAX", x) if name in _REDUCTIONS else None
        if name in _BINARY:
            return self._binary(name, x)
        if name in _REDUCTIONS:
            return self._reduction(name, x)
        if name.endswith("POOL_2D"):
            return self._pool(name, x) if len(x.shape) == 4 else None
        if "CONV" in name:
            return self._convolution(name, x) if len(x.shape) == 4 else None
        return getattr(self, f"_{name.lower()}", lambda x: self._unary(name, x))(x)

    def _quantization(self, size):
        if self.kind not in QUANTIZED:
            return {}
        steps, middle = (32767, 0) if self.kind == "int16" else (127, 128 * (self.kind == "uint8"))
        offset = 0 if self.kind == "int16" else self.chance.randint(-20, 20)
        scale = float(np.float32(size * self.chance.uniform(0.6, 1.4) / steps))
        return {"scale": scale, "zero": middle + offset}

    def _numbers(self, shape):
        if self.kind in QUANTIZED:
            limits = np.iinfo(self.type)
            return self.noise.integers(limits.min, limits.max, shape, self.type, endpoint=True)
        if self.kind in FLOATS:
            return self.noise.uniform(-3, 3, shape).astype(self.type)
        return self.noise.integers(-9, 10, shape, self.type)

    def _new_input(self, shape):
        quantization = self._quantization(3)
        index = self.input(shape, self.type, **quantization)
        self.given[index] = self._numbers(shape)
        return Value(index, tuple(shape), 3, **quantization)

    def _new_constant(self, shape, like=None):
        quantization = {"scale": like.scale, "zero": like.zero} if like else self._quantization(3)
        numbers = self._numbers(shape)
        if self.kind not in QUANTIZED and self.chance.random() < 0.3:  # Rewrites look for these.
            numbers = np.full_like(numbers, self.chance.choice([0, 1, -1, 2, 6]))
        return Value(
            self.tensor(shape, self.type, numbers, **quantization), shape, 3, **quantization
        )

    def _result(self, name, inputs, shape, options=None, *, size=None, like=None, **quantization):
        """Adds an op. Its output is quantized `like` another value, as given, or by its `size`."""
        if like:
            size, quantization = like.size, {"scale": like.scale, "zero": like.zero}
        quantization = quantization or self._quantization(size)
        shape = tuple(map(int, shape))
        self.op(name, inputs, self.tensor(shape, self.type, **quantization), options)
        return Value(len(self.graph.tensors) - 1, shape, size, **quantization)

    def _activation(self):
        return self.chance.choice([0, 0, 0, 1, 2, 3]) if self.kind in (*FLOATS, *QUANTIZED) else 0

    def _integers(self, values):
        return self.constant(values, "int32")

    def _unary(self, name, x):
        options = {
            "LEAKY_RELU": schema.LeakyReluOptionsT(self.chance.choice([0.1, 0.3, 1.0])),
            "SOFTMAX": schema.SoftmaxOptionsT(self.chance.choice([1.0, 1.0, 0.5])),
            "GELU": schema.GeluOptionsT(self.chance.random() < 0.5),
        }.get(name)
        fixed = {}
        if name in _FUNCTIONS and self.kind in QUANTIZED:  # The specification fixes these.
            lowest = int(np.iinfo(self.type).min)
            fixed = {"scale": 1 / 256, "zero": lowest}
            if name == "TANH":
                fixed = {"scale": 1 / 128, "zero": lowest + 128}
        size = 1 if name in _FUNCTIONS else x.size
        return self._result(name, [x.index], x.shape, options, size=size, **fixed)

    def _prelu(self, x):
        slopes = self._new_constant(x.shape[-1:])
        return self._result("PRELU", [x.index, slopes.index], x.shape, size=2 * x.size)

    def _binary(self, name, x):
        same_scale = name in ("MAXIMUM", "MINIMUM")
        others = [
            y
            for y in self.values
            if y.shape in (x.shape, x.shape[-1:], (1,))
            and (not same_scale or (y.scale, y.zero) == (x.scale, x.zero))
        ]
        if self.chance.random() < 0.3:
            shape = tuple(self.chance.choice([size, 1]) for size in x.shape)
            shape = shape[self.chance.randint(0, len(shape)) :]
            others = [self._new_constant(shape, x if same_scale else None)]
        pair = self.chance.sample([x, self.chance.choice(others)], 2)
        options = None
        if name in _OPTIONS:
            options = getattr(schema, f"{_OPTIONS[name]}OptionsT")(self._activation())
            options.potScaleInt16 = False
        sizes = [value.size for value in pair]
        size = math.prod(sizes) if name == "MUL" else sum(sizes)
        inputs, like = [value.index for value in pair], x if same_scale else None
        return self._result(name, inputs, x.shape, options, size=size, like=like)

    def _reduction(self, name, x):
        rank = len(x.shape)
        axes = self.chance.sample(range(rank), self.chance.randint(1, rank))
        keeps = len(axes) == rank or self.chance.random() < 0.5
        shape = np.empty(x.shape, bool).any(tuple(axes), keepdims=keeps).shape
        listed = self._integers([axis - self.chance.choice([0, rank]) for axis in axes])
        size = x.size * (math.prod(x.shape) / math.prod(shape)) ** (0.5 if name == "SUM" else 0)
        like = x if name.startswith("REDUCE") else None
        options = schema.ReducerOptionsT(keeps)
        return self._result(name, [x.index, listed], shape, options, size=size, like=like)

    def _reshape(self, x):
        count = math.prod(x.shape)
        shuffled = self.chance.sample(x.shape, len(x.shape))
        four = [1, 1, 1, *shuffled][-max(4, len(shuffled)) :]
        shape = self.chance.choice(
            [x.shape, shuffled, four, [count], [count // x.shape[-1], x.shape[-1]]]
        )
        return self._result("RESHAPE", [x.index, self._integers(shape)], shape, like=x)

    def _expand_dims(self, x):
        if len(x.shape) >= _MOST_AXES:
            return None
        axis = self.chance.randint(0, len(x.shape))
        shape = (*x.shape[:axis], 1, *x.shape[axis:])
        return self._result("EXPAND_DIMS", [x.index, self._integers([axis])], shape, like=x)

    def _transpose(self, x):
        order = self.chance.sample(range(len(x.shape)), len(x.shape))
        if len(order) > 1 and self.chance.random() < 0.4:  # What a matrix product can absorb.
            order = [*range(len(order) - 2), len(order) - 1, len(order) - 2]
        shape = [x.shape[axis] for axis in order]
        return self._result("TRANSPOSE", [x.index, self._integers(order)], shape, like=x)

    def _concatenation(self, x):
        alike = [
            y for y in self.values if replace(y, index=0, size=0) == replace(x, index=0, size=0)
        ]
        parts = [x, *self.chance.choices(alike, k=self.chance.randint(1, 2))]
        axis, shape = self.chance.randrange(len(x.shape)), list(x.shape)
        shape[axis] *= len(parts)
        options = schema.ConcatenationOptionsT(axis)
        return self._result("CONCATENATION", [y.index for y in parts], shape, options, like=x)

    def _pad(self, x):
        amounts = self.noise.choice([0, 0, 1, 2], (len(x.shape), 2))
        if len(x.shape) == 4 and self.chance.random() < 0.6:  # What a convolution can absorb.
            amounts[[0, 3]] = 0
        shape = x.shape + amounts.sum(1)
        return self._result("PAD", [x.index, self._integers(amounts)], shape, like=x)

    def _batch_matmul(self, x):
        if len(x.shape) < 2:
            return None
        adj_x, adj_y = (self.chance.random() < 0.3 for _ in range(2))
        rows, depth = x.shape[-2:][:: -1 if adj_x else 1]
        others = [
            y
            for y in self.values
            if len(y.shape) > 1
            and y.shape[:-2] in (x.shape[:-2], ())
            and y.shape[adj_y - 2] == depth
        ]
        y = self.chance.choice(others) if others else None
        if y is None or self.chance.random() < 0.2:
            y = self._new_constant((3, depth) if adj_y else (depth, 3))
        shape = (*x.shape[:-2], rows, y.shape[-1 - adj_y])
        options, size = schema.BatchMatMulOptionsT(adj_x, adj_y), x.size * y.size * depth**0.5 / 2
        return self._result("BATCH_MATMUL", [x.index, y.index], shape, options, size=size)

    def _weights(self, x, shape, axis, *, bias_is_optional):
        """The indices of a layer's weights and bias, and the size of its outputs."""
        channels = shape[axis]
        size = x.size * (math.prod(shape) / channels) ** 0.5 / 2
        if self.kind == "float32":
            weights, scales = self.constant(self.noise.uniform(-1, 1, shape)), None
        elif self.kind == "uint8":
            scales = np.float32([1 / 127])
            weights = self.constant(self._numbers(shape), "uint8", scale=scales, zero=120)
        else:
            count = self.chance.choice([1, channels])
            scales = np.float32(self.noise.uniform(0.5, 1, count) / 127)
            weights = self.constant(self.noise.integers(-127, 128, shape), "int8", scale=scales)
            self.graph.tensors[weights].quantization.quantizedDimension = axis
        if bias_is_optional and self.chance.random() < 0.3:
            return weights, -1, size
        if self.kind in FLOATS:
            return weights, self.constant(self.noise.uniform(-1, 1, channels)), size
        kind = self.chance.choice(["int32", "int64"]) if self.kind == "int16" else "int32"
        numbers = self.noise.integers(-5000, 5000, channels)
        return weights, self.constant(numbers, kind, scale=scales * x.scale), size

    def _bias_type(self, bias):
        """The converter states it for 16-bit layers."""
        return self.graph.tensors[bias].type if self.kind == "int16" and bias >= 0 else 0

    def _fully_connected(self, x):
        units, keeps = self.chance.choice([1, 2, 5, 19, x.shape[-1]]), self.chance.random() < 0.5
        weights, bias, size = self._weights(x, (units, x.shape[-1]), 0, bias_is_optional=True)
        shape = (*x.shape[:-1], units) if keeps else (math.prod(x.shape[:-1]), units)
        asymmetric = self.chance.random() < 0.5
        options = schema.FullyConnectedOptionsT(
            self._activation(), 0, keeps, asymmetric, self._bias_type(bias)
        )
        return self._result("FULLY_CONNECTED", [x.index, weights, bias], shape, options, size=size)

    def _window(self, x, dilation=1):
        """Options, the window's size, and the output's height and width."""
        taps = [self.chance.randint(1, 3) for _ in range(2)]
        strides = [self.chance.choice([1, 1, 2]) for _ in range(2)]
        spare = [
            size - (count - 1) * dilation for size, count in zip(x.shape[1:3], taps, strict=True)
        ]
        is_valid = min(spare) > 0 and self.chance.random() < 0.5
        lengths = zip(spare if is_valid else x.shape[1:3], strides, strict=True)
        options = {"padding": int(is_valid), "strideH": strides[0], "strideW": strides[1]}
        options["fusedActivationFunction"] = self._activation()
        return options, taps, [math.ceil(length / stride) for length, stride in lengths]

    def _pool(self, name, x):
        options, taps, image = self._window(x)
        pool = schema.Pool2DOptionsT(**options, filterHeight=taps[0], filterWidth=taps[1])
        return self._result(name, [x.index], (x.shape[0], *image, x.shape[3]), pool, like=x)

    def _convolution(self, name, x):
        dilation = 1 if name == "TRANSPOSE_CONV" else self.chance.choice([1, 1, 1, 2])
        options, taps, image = self._window(x, dilation)
        dilations = {"dilationHFactor": dilation, "dilationWFactor": dilation}
        if name == "DEPTHWISE_CONV_2D":
            multiplier = self.chance.choice([1, 1, 2])
            channels = x.shape[3] * multiplier
            weights, bias, size = self._weights(x, (1, *taps, channels), 3, bias_is_optional=False)
            made = schema.DepthwiseConv2DOptionsT(
                **options, **dilations, depthMultiplier=multiplier
            )
        else:
            channels = self.chance.choice([1, 3, 9, x.shape[3]])
            stored = (channels, *taps, x.shape[3])
            weights, bias, size = self._weights(x, stored, 0, bias_is_optional=False)
            options["quantizedBiasType"] = self._bias_type(bias)
            made = schema.Conv2DOptionsT(**options, **dilations)
        inputs = [x.index, weights, bias]
        if name == "TRANSPOSE_CONV":
            strides = options["strideH"], options["strideW"]
            image = [
                (length - 1) * stride + count if options["padding"] else length * stride
                for length, stride, count in zip(x.shape[1:3], strides, taps, strict=True)
            ]
            inputs = [self._integers((x.shape[0], *image, channels)), weights, x.index, bias]
            made = schema.TransposeConvOptionsT(**options)
        return self._result(name, inputs, (x.shape[0], *image, channels), made, size=size)
