"""Reads what the reader leaves in the file: constants, their quantization, and ops' options."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from litesmith.core.graph import Model, Node, Tensor
from litesmith.models import fields
from litesmith.models.flatbuffer import Buffer, Table

Array = NDArray[Any]

_PACKED_BITS = {"int2": 2, "int4": 4}
_INDEX_TYPES = {1: "i", 2: "H", 3: "B"}


def options(model: Model, node: Node) -> dict[str, Any]:
    """A node's builtin options by name, for the ops in `fields.OPTIONS`."""
    layout = fields.OPTIONS.get(node.code.name, {})
    table = Buffer(model.data).table_at(node.builtin_options) if node.builtin_options else None
    found = {}
    for name, (field, code, default) in layout.items():
        at = table.position(field) if table else None
        found[name] = table.buffer.read(code, at)[0] if table and at else default
    return found


def quantization(model: Model, tensor: Tensor) -> tuple[Array, Array] | None:
    """A tensor's scales and zero points, shaped to broadcast over it, or None if it has none.

    Raises NotImplementedError if they are by blocks.
    """
    field = fields.QuantizationParameters
    table = _table(model, tensor).table(fields.Tensor.QUANTIZATION)
    if table and table.position(field.DETAILS):
        raise NotImplementedError
    scales = _vector(table, field.SCALE, "f") if table else np.empty(0)
    if not table or "int" not in tensor.type or not scales.any():
        return None
    zeros = _vector(table, field.ZERO_POINT, "q")
    shape = [1] * len(tensor.shape) if len(scales) > 1 else []
    if shape:
        # Old converters gave a bias the axis of its weights.
        shape[min(table.integer(field.QUANTIZED_DIMENSION, "i"), len(shape) - 1)] = len(scales)
    return scales.astype(np.float64).reshape(shape), np.resize(zeros, shape)


def constant(model: Model, tensor: Tensor) -> Array:
    """The numbers of a constant, unpacked and dense, but still quantized."""
    start, size = tensor.data
    data = model.data[start : start + size]
    if bits := _PACKED_BITS.get(tensor.type):
        # The low bits come first. Shifting up and then down again extends the sign.
        shifts = np.arange(8 - bits, -1, -bits, dtype=np.int8)
        values = ((np.frombuffer(data, np.int8)[:, None] << shifts) >> (8 - bits)).reshape(-1)
    else:
        values = np.frombuffer(data, tensor.type, size // np.dtype(tensor.type).itemsize)
    if sparsity := _table(model, tensor).table(fields.Tensor.SPARSITY):
        dense = np.zeros(tensor.shape, values.dtype)
        positions = _positions(sparsity, len(tensor.shape))
        dense[positions] = values[: len(positions[0])]
        return dense
    return values[: math.prod(tensor.shape)].reshape(tensor.shape)


def _positions(sparsity: Table, rank: int) -> tuple[Array, ...]:
    """Where each stored value of a sparse tensor belongs, as its index along each axis."""
    field = fields.DimensionMetadata
    order = sparsity.numbers(fields.SparsityParameters.TRAVERSAL_ORDER, "i")
    blocked_axes = sparsity.numbers(fields.SparsityParameters.BLOCK_MAP, "i")
    indices = np.zeros((rank, 1), np.int64)
    for axis, level in zip(
        order, sparsity.tables(fields.SparsityParameters.DIM_METADATA), strict=True
    ):
        size = level.integer(field.DENSE_SIZE, "i")
        if level.integer(field.FORMAT, "b"):  # Compressed: each position so far has a list.
            counts = np.diff(_index_vector(level, field.ARRAY_SEGMENTS))
            own = _index_vector(level, field.ARRAY_INDICES)
        else:
            counts, own = np.array(size), np.tile(np.arange(size), indices.shape[1])
        indices = indices.repeat(counts, axis=1)
        if axis < rank:
            indices[axis] = own
        else:  # An axis inside a block.
            outer = blocked_axes[axis - rank]
            indices[outer] = indices[outer] * size + own
    return tuple(indices)


def _index_vector(level: Table, field: int) -> Array:
    table, code = level.table(field), _INDEX_TYPES.get(level.integer(field - 1, "B"))
    if table is None or code is None:
        raise NotImplementedError
    return _vector(table, 0, code).astype(np.int64)


def _vector(table: Table, field: int, code: str) -> Array:
    start, count = table.span(field, np.dtype(code).itemsize)
    return np.frombuffer(table.buffer.data, code, count, start)


def _table(model: Model, tensor: Tensor) -> Table:
    return Buffer(model.data).table_at(tensor.table)
