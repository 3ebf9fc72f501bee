"""The proof's second judge: what arithmetic says that an op must give. See `definitions.py`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from litesmith.core.graph import Model, Node, Tensor
from litesmith.models import operands
from litesmith.verify import compare
from litesmith.verify.arithmetic.definitions import ACTIVATIONS, DEFINITIONS, Definition, Real
from litesmith.verify.tensor_file import Array

MAX_ELEMENTS = 1 << 24
"""An op with a larger tensor has only the reference for its judge: 64 bits take too much memory."""

# The positions of the data, the weights and the bias among an op's inputs.
_LAYERS = {
    "CONV_2D": (0, 1, 2),
    "DEPTHWISE_CONV_2D": (0, 1, 2),
    "FULLY_CONNECTED": (0, 1, 2),
    "BATCH_MATMUL": (0, 1, 2),
    "TRANSPOSE_CONV": (2, 1, 3),
}
_TYPES = {
    *("float16", "float32", "float64", "uint8"),
    *("int2", "int4", "int8", "int16", "int32", "int64"),
}
_DIVIDE = ("DIV", "MEAN")  # On plain integers these drop the fraction.
_UNDER_ONE = math.nextafter(1, 0)
_SHORT_FACTOR = 2**-15  # 16-bit kernels keep only so much of the factor that rescales a sum.
_BYTE_STEPS = 127


class _UndefinedError(Exception):
    """Arithmetic alone does not say what this node gives."""


@dataclass(frozen=True)
class Exact:
    """An output as real numbers, in the units in which it is stored, and how far each may be off.

    An infinite tolerance is for a result that overflows, or that is not a number.
    """

    value: Array
    tolerance: Array
    dtype: np.dtype[Any]

    def mismatch(self, got: Array) -> str:
        """How an output is wrong, as the end of a sentence. Empty if it is right."""
        if (got.dtype, got.shape) != (self.dtype, self.value.shape):
            return f"is {compare.describe_type(got)}, not {self.dtype}{list(self.value.shape)}"
        with np.errstate(all="ignore"):
            is_wrong = ~(abs(got - self.value) <= self.tolerance) & np.isfinite(self.tolerance)
        if not is_wrong.any():
            return ""
        at = np.unravel_index(is_wrong.argmax(), got.shape)
        return (
            f"has {got[at]:.7g} at {[*map(int, at)]}, where arithmetic gives {self.value[at]:.7g}"
        )

    def to_output_type(self) -> Array:
        """The nearest numbers of the output's own type."""
        with np.errstate(all="ignore"):
            return np.asarray(
                self.value if self.dtype.kind == "f" else self.value.round(), self.dtype
            )


class Arithmetic:
    """Computes the nodes of one model."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._producers = {
            id(tensor): node for node in model.nodes() for tensor in node.outputs if tensor
        }

    def evaluate(
        self, node: Node, given: Mapping[int, Array], shape: Sequence[int]
    ) -> Exact | None:
        """What a node must give, or None if it has no definition.

        `given` has its inputs by their indices, constants aside. `shape` is for ops like RESHAPE.
        """
        try:
            with np.errstate(all="ignore"):
                return self._evaluate(node, given, shape)
        # NumPy refuses empty tensors in some ops, and shapes that only a kernel's leniency admits.
        except (_UndefinedError, NotImplementedError, ValueError, TypeError, ArithmeticError):
            return None

    def _evaluate(self, node: Node, given: Mapping[int, Array], shape: Sequence[int]) -> Exact:
        definition = DEFINITIONS.get(node.code.name)
        if node.code.custom or not definition or len(node.outputs) != 1 or not node.outputs[0]:
            raise _UndefinedError
        output, options = node.outputs[0], operands.options(self._model, node)
        if output.type not in _TYPES or not 0 < math.prod(shape) <= MAX_ELEMENTS:
            raise _UndefinedError
        if options.get("activation", 0) not in ACTIVATIONS or options.get("weights_format"):
            raise _UndefinedError
        inputs = self._inputs(node, given)
        real = definition.function(*inputs, **options, shape=shape)
        value = np.asarray(real.value)
        if activation := options.get("activation"):
            value = np.asarray(value.clip(*ACTIVATIONS[activation]))
        dtype = np.dtype(output.type)
        if dtype.kind == "f":
            tolerance = _float_tolerance(real, dtype)
            tolerance = tolerance + self._hybrid_tolerance(node, definition, inputs, options)
        elif quantization := operands.quantization(self._model, output):
            steps, (scale, zero) = self._allowed_steps(node, definition), quantization
            value = np.asarray(
                (value / scale + zero).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
            )
            tolerance = steps + _SHORT_FACTOR * abs(value - zero) + 1e-6
        else:
            if any(tensor and operands.quantization(self._model, tensor) for tensor in node.inputs):
                raise _UndefinedError
            remainder = _UNDER_ONE if node.code.name in _DIVIDE else 0
            tolerance = _integer_tolerance(real, dtype) + remainder
        return Exact(value, np.where(np.isfinite(value), tolerance, np.inf), dtype)

    def _inputs(self, node: Node, given: Mapping[int, Array]) -> list[Array | None]:
        """A node's inputs as real numbers."""
        inputs = [self._dequantize(tensor, given) if tensor else None for tensor in node.inputs]
        if node.code.name in _LAYERS:
            data, weights, bias = (_at(node.inputs, at) for at in _LAYERS[node.code.name])
            if data and weights and bias and "int" in data.type and "int" in bias.type:
                # The specification fixes a bias's scale, and kernels never read the stored one.
                scale = self._scale(data).reshape(-1) * self._scale(weights).reshape(-1)
                values = self._stored_values(bias, given).reshape(-1)
                inputs[_LAYERS[node.code.name][2]] = values * scale
            if data and weights and "float" in data.type and weights.type == "uint8":
                # Old converters gave that type to the int8 weights of a float layer.
                signed = self._stored_values(weights, given).view(np.int8)
                inputs[_LAYERS[node.code.name][1]] = signed * self._scale(weights)
        return inputs

    def _dequantize(self, tensor: Tensor, given: Mapping[int, Array]) -> Array:
        values = self._stored_values(tensor, given).astype(np.float64)
        if quantization := operands.quantization(self._model, tensor):
            values -= quantization[1]
            values *= quantization[0]
        return values

    def _stored_values(self, tensor: Tensor, given: Mapping[int, Array]) -> Array:
        size = given[tensor.index].size if tensor.index in given else math.prod(tensor.shape)
        if tensor.type not in _TYPES or size > MAX_ELEMENTS:
            raise _UndefinedError
        if tensor.index in given:
            return given[tensor.index]
        if tensor.data[1]:
            return operands.constant(self._model, tensor)
        producer = self._producers.get(id(tensor))
        if not producer or producer.code.name not in ("DENSIFY", "DEQUANTIZE"):
            raise _UndefinedError
        return self._evaluate(producer, {}, tensor.shape).to_output_type()

    def _scale(self, tensor: Tensor) -> Array:
        quantization = operands.quantization(self._model, tensor)
        if quantization is None:
            raise _UndefinedError
        return quantization[0]

    def _allowed_steps(self, node: Node, definition: Definition) -> int:
        """How many steps a node's quantized output may be off."""
        (output,) = filter(None, node.outputs)
        data = [tensor for tensor in node.inputs if tensor and tensor.type == output.type]
        if definition.steps is None or (output.type == "int16" and not definition.in_16_bits):
            raise _UndefinedError
        if definition.same_scale and any(t.quantization != output.quantization for t in data):
            raise _UndefinedError
        return definition.steps

    def _hybrid_tolerance(
        self,
        node: Node,
        definition: Definition,
        inputs: Sequence[Array | None],
        options: Mapping[str, Any],
    ) -> Array | float:
        """A float layer with quantized weights may quantize its data, by up to a step."""
        data_at, weights_at, bias_at = _LAYERS.get(node.code.name, (0, 0, 0))
        stored, data, weights = node.inputs[weights_at], inputs[data_at], inputs[weights_at]
        if not weights_at or not stored or "int" not in stored.type:
            return 0
        assert data is not None
        assert weights is not None
        worst = [None if at == bias_at else each for at, each in enumerate(inputs)]
        worst[data_at] = np.full_like(data, abs(data).max() / _BYTE_STEPS)
        worst[weights_at] = abs(weights)
        return definition.function(*worst, **options).value


def _float_tolerance(real: Real, dtype: np.dtype[Any]) -> Array:
    limits = np.finfo(dtype)
    error = np.asarray(real.error())
    # Kernels flush the smallest numbers to zero, on the way too.
    tolerance = float(limits.eps) * error + float(limits.smallest_normal) / float(limits.eps) ** 0.5
    return np.where(np.maximum(abs(real.value), error) < limits.max, tolerance, np.inf)


def _integer_tolerance(real: Real, dtype: np.dtype[Any]) -> Array:
    """Some kernels wrap around and some saturate. Past 2**53, we would be the one to round."""
    low, high = max(np.iinfo(dtype).min, -(2**53)), min(np.iinfo(dtype).max, 2**53)
    fits = (low <= real.value) & (real.value <= high) & (np.asarray(real.error()) < 2**53)
    return np.where(fits, 0.0, np.inf)


def _at(tensors: Sequence[Tensor | None], position: int) -> Tensor | None:
    return tensors[position] if position < len(tensors) else None
