"""What each arithmetic op computes on real numbers, and how far rounding may take it from that.

This shares no code with TensorFlow Lite. Every array is in 64 bits, and none is quantized. An op's
options are keyword arguments, and `shape` is that of its output.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from litesmith.verify.tensor_file import Array

SAME = 0
"""The `padding` option that keeps an image's size. The other one does not pad."""

ACTIVATIONS = {0: (-np.inf, np.inf), 1: (0, np.inf), 2: (-1, 1), 3: (0, 6)}
"""The range that each `activation` option clamps to."""

_APPROXIMATION = 64  # Roundings' worth of error in a polynomial or a table for a function.


@dataclass(frozen=True)
class Real:
    """An op's exact result."""

    value: Array
    error: Callable[[], Array | float] = lambda: 0
    """Floats may be off by this, times the precision of their type."""


def rounded(value: Array, times: int = 2) -> Real:
    """A result that takes a few roundings, each in proportion to it."""
    return Real(value, lambda: times * abs(value))


def sum_of_two(x: Array, y: Array) -> Real:
    """A kernel may be given its operands from before they were rounded, which is more exact."""
    return Real(x + y, lambda: 2 * abs(x + y) + (abs(x) + abs(y)) / 2)


def approximated(value: Array, size: Array | float) -> Real:
    """A function that kernels approximate, with an error in proportion to some size."""
    return Real(value, lambda: _APPROXIMATION * size)


def sum_of_products(
    products: Callable[[Array, Array], Array], x: Array, w: Array, bias: Array | None, terms: int
) -> Real:
    """In any order, a sum rounds once for each term, and never holds more than their magnitudes."""
    added = np.zeros(()) if bias is None else bias.reshape(-1)
    return Real(
        products(x, w) + added, lambda: (terms + 2) * (products(abs(x), abs(w)) + abs(added))
    )


def windows(
    image: Array, size: Sequence[int], fill: float, options: dict[str, Any]
) -> Iterator[tuple[int, int, Array]]:
    """For each row and column of a sliding window, the pixels that it sees for all the outputs."""
    strides = options["stride_h"], options["stride_w"]
    dilations = options.get("dilation_h", 1), options.get("dilation_w", 1)
    padding, ends = [], []
    for length, taps, stride, dilation in zip(
        image.shape[1:3], size, strides, dilations, strict=True
    ):
        reach = (taps - 1) * dilation + 1
        count = math.ceil((length if options["padding"] == SAME else length - reach + 1) / stride)
        missing = max((count - 1) * stride + reach - length, 0)
        padding.append((missing // 2, missing - missing // 2))
        ends.append(max((count - 1) * stride + 1, 0))
    padded = np.pad(image, [(0, 0), *padding, (0, 0)], constant_values=fill)
    for row, column in np.ndindex(*size):
        shifted = padded[:, row * dilations[0] :, column * dilations[1] :]
        yield row, column, shifted[:, : ends[0] : strides[0], : ends[1] : strides[1]]


def total(terms: Iterator[Array]) -> Array:
    result = next(terms).copy()
    for term in terms:
        result += term
    return result


def conv_2d(x: Array, w: Array, bias: Array | None = None, **options: Any) -> Real:
    """Weights are [output channel, row, column, input channel of its group]."""
    groups = x.shape[3] // w.shape[3]

    def of_group(x: Array, w: Array) -> Array:
        seen = windows(x, w.shape[1:3], 0, options)
        return total(
            np.tensordot(pixels, w[:, row, column], (3, 1)) for row, column, pixels in seen
        )

    def products(x: Array, w: Array) -> Array:
        return np.concatenate([*map(of_group, np.split(x, groups, 3), np.split(w, groups))], 3)

    return sum_of_products(products, x, w, bias, w[0].size)


def depthwise_conv_2d(x: Array, w: Array, bias: Array | None = None, **options: Any) -> Real:
    """Weights are [1, row, column, output channel], and neighbours there share an input channel."""

    def products(x: Array, w: Array) -> Array:
        seen = windows(x.repeat(w.shape[3] // x.shape[3], 3), w.shape[1:3], 0, options)
        return total(pixels * w[0, row, column] for row, column, pixels in seen)

    return sum_of_products(products, x, w, bias, w[..., 0].size)


def transpose_conv(
    size: Array, w: Array, x: Array, bias: Array | None = None, **options: Any
) -> Real:
    """Each pixel adds the weights, times itself, to a patch of the output."""
    down, across = options["stride_h"], options["stride_w"]
    batch, height, width, channels = size.astype(int)
    rows, columns = (x.shape[1] - 1) * down + 1, (x.shape[2] - 1) * across + 1

    def padding(length: int, taps: int, stride: int) -> int:
        """That of the convolution which this undoes."""
        missing = (math.ceil(length / stride) - 1) * stride + taps - length
        return max(missing, 0) // 2 if options["padding"] == SAME else 0

    top, left = padding(height, w.shape[1], down), padding(width, w.shape[2], across)

    def products(x: Array, w: Array) -> Array:
        canvas = np.zeros(
            (batch, rows + w.shape[1] + height, columns + w.shape[2] + width, channels)
        )
        for row, column in np.ndindex(*w.shape[1:3]):
            patch = canvas[:, row : row + rows : down, column : column + columns : across]
            patch += np.tensordot(x, w[:, row, column], (3, 1))
        return canvas[:, top : top + height, left : left + width]

    return sum_of_products(products, x, w, bias, w[0].size)


def fully_connected(
    x: Array, w: Array, bias: Array | None = None, *, keep_dims: bool, **_: Any
) -> Real:
    rows = x if keep_dims else x.reshape(-1, w.shape[1])
    return sum_of_products(lambda x, w: x @ w.T, rows, w, bias, w.shape[1])


def batch_matmul(x: Array, y: Array, *, adj_x: bool, adj_y: bool, **_: Any) -> Real:
    x, y = x.swapaxes(-1, -2) if adj_x else x, y.swapaxes(-1, -2) if adj_y else y
    return sum_of_products(np.matmul, x, y, None, x.shape[-1])


def average_pool_2d(x: Array, **options: Any) -> Real:
    """Padding does not count."""
    size = options["filter_h"], options["filter_w"]

    def sums(x: Array) -> Array:
        return total(pixels for _, _, pixels in windows(x, size, 0, options))

    counts = sums(np.ones_like(x[..., :1]))
    return Real(sums(x) / counts, lambda: (counts + 2) * sums(abs(x)) / counts)


def max_pool_2d(x: Array, **options: Any) -> Real:
    seen = windows(x, (options["filter_h"], options["filter_w"]), -np.inf, options)
    return Real(functools.reduce(np.maximum, (pixels for _, _, pixels in seen)))


def reduction(function: Callable[..., Array], *, adds: bool) -> Callable[..., Real]:
    def definition(x: Array, axes: Array, *, keep_dims: bool, **_: Any) -> Real:
        distinct = tuple({int(axis) % x.ndim for axis in axes.flat}) if x.ndim else ()
        value = np.asarray(function(x, axis=distinct, keepdims=keep_dims))
        if not adds:
            return Real(value)
        terms = x.size // value.size
        return Real(
            value, lambda: (terms + 2) * function(abs(x), axis=distinct, keepdims=keep_dims)
        )

    return definition


def softmax(x: Array, *, beta: float, **_: Any) -> Real:
    powers = np.exp(beta * (x - x.max(-1, keepdims=True)))
    value = powers / powers.sum(-1, keepdims=True)
    return Real(value, lambda: _APPROXIMATION + x.shape[-1] * value)


def gelu(x: Array, *, approximate: bool, **_: Any) -> Real:
    if approximate:
        step = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))
    else:
        step = np.vectorize(math.erf, otypes=[np.float64])(x / math.sqrt(2))
    return approximated(x * (1 + step) / 2, abs(x))


@dataclass(frozen=True)
class Definition:
    """One op."""

    function: Callable[..., Real]
    steps: int | None = None
    """How many steps a quantized output may be off, or None if only the reference judges those.

    One is for rounding to the nearest step twice, as fixed-point kernels do. A second is for
    kernels that round an operand or a factor on the way.
    """
    in_16_bits: bool = True
    """False where 16-bit kernels interpolate in a table, whose error depends on its range."""
    same_scale: bool = False
    """Its kernels take the output to be quantized as the data is."""


def _moves(function: Callable[..., Array]) -> Definition:
    return Definition(lambda *x, **options: Real(function(*x, **options)), 0, same_scale=True)


def _clamps(low: float, high: float) -> Definition:
    return Definition(lambda x, **_: Real(x.clip(low, high)), 1)


def _by_table(function: Callable[..., Real]) -> Definition:
    return Definition(function, 2, in_16_bits=False)


DEFINITIONS = {
    "CONV_2D": Definition(conv_2d, 1),
    "DEPTHWISE_CONV_2D": Definition(depthwise_conv_2d, 1),
    "TRANSPOSE_CONV": Definition(transpose_conv, 1),
    "FULLY_CONNECTED": Definition(fully_connected, 1),
    "BATCH_MATMUL": Definition(batch_matmul, 1),
    "AVERAGE_POOL_2D": Definition(average_pool_2d, 1, same_scale=True),
    "MAX_POOL_2D": Definition(max_pool_2d, 1, same_scale=True),
    "MEAN": Definition(reduction(np.mean, adds=True), 2),
    "SUM": Definition(reduction(np.sum, adds=True), 2),
    "REDUCE_MAX": Definition(reduction(np.max, adds=False), 0, same_scale=True),
    "REDUCE_MIN": Definition(reduction(np.min, adds=False), 0, same_scale=True),
    "ADD": Definition(lambda x, y, **_: sum_of_two(x, y), 1),
    "SUB": Definition(lambda x, y, **_: sum_of_two(x, -y), 1),
    "MUL": Definition(lambda x, y, **_: rounded(x * y), 1),
    "DIV": Definition(lambda x, y, **_: rounded(x / y, 4)),
    "SQUARED_DIFFERENCE": Definition(lambda x, y, **_: rounded((x - y) ** 2, 4)),
    "MAXIMUM": _moves(lambda x, y, **_: np.maximum(x, y)),
    "MINIMUM": _moves(lambda x, y, **_: np.minimum(x, y)),
    "ABS": Definition(lambda x, **_: Real(abs(x)), 1),
    "NEG": Definition(lambda x, **_: Real(-x)),
    "SQUARE": Definition(lambda x, **_: rounded(x * x)),
    "RELU": _clamps(0, np.inf),
    "RELU6": _clamps(0, 6),
    "RELU_N1_TO_1": _clamps(-1, 1),
    "RELU_0_TO_1": _clamps(0, 1),
    "LEAKY_RELU": Definition(lambda x, alpha, **_: rounded(np.where(x < 0, alpha * x, x)), 2),
    "PRELU": Definition(lambda x, alpha, **_: rounded(np.where(x < 0, alpha * x, x)), 2),
    "QUANTIZE": Definition(lambda x, **_: Real(x), 2),
    "DEQUANTIZE": Definition(lambda x, **_: rounded(x)),
    "DENSIFY": _moves(lambda x, **_: x),
    "SQRT": Definition(lambda x, **_: approximated(np.sqrt(x), np.sqrt(x))),
    "RSQRT": Definition(lambda x, **_: approximated(1 / np.sqrt(x), 1 / np.sqrt(x))),
    "EXP": Definition(lambda x, **_: approximated(np.exp(x), np.exp(x) * (1 + abs(x)))),
    "LOG": Definition(lambda x, **_: approximated(np.log(x), 1 + abs(np.log(x)))),
    "SIN": Definition(lambda x, **_: approximated(np.sin(x), 1 + abs(x))),
    "COS": Definition(lambda x, **_: approximated(np.cos(x), 1 + abs(x))),
    "HARD_SWISH": Definition(lambda x, **_: Real(x * (x + 3).clip(0, 6) / 6, lambda: 4 * abs(x))),
    "LOGISTIC": _by_table(lambda x, **_: approximated(1 / (1 + np.exp(-x)), 1)),
    "TANH": _by_table(lambda x, **_: approximated(np.tanh(x), 1)),
    "ELU": _by_table(lambda x, **_: approximated(np.where(x < 0, np.expm1(x), x), 1)),
    "GELU": _by_table(gelu),
    "SOFTMAX": _by_table(softmax),
    "RESHAPE": _moves(lambda x, *_, shape, **__: x.reshape(shape)),
    "SQUEEZE": _moves(lambda x, shape, **_: x.reshape(shape)),
    "EXPAND_DIMS": _moves(lambda x, _, shape, **__: x.reshape(shape)),
    "TRANSPOSE": _moves(lambda x, order, **_: x.transpose(order.astype(int))),
    "CONCATENATION": _moves(lambda *parts, axis, **_: np.concatenate(parts, axis)),
    "PAD": _moves(lambda x, amounts, **_: np.pad(x, amounts.astype(int))),
}
