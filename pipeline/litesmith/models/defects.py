"""Finds what makes every runtime refuse to load a model, as `interpreter_builder.cc` would."""

import math
from collections.abc import Iterator, Sequence

from litesmith.core.graph import Tensor
from litesmith.models import fields
from litesmith.models.flatbuffer import Table

_SCHEMA_VERSION = 3
_BITS = {
    **{
        f"{kind}{bits}": bits for kind in ("int", "uint", "float") for bits in (2, 4, 8, 16, 32, 64)
    },
    "bool": 8,
    "bfloat16": 16,
    "complex64": 64,
    "complex128": 128,
}


def find(root: Table, tensors: Sequence[Sequence[Tensor]]) -> Iterator[str]:
    """Yields each defect. `tensors` are those that have been read from each subgraph."""
    if (version := root.integer(fields.Model.VERSION, "I")) != _SCHEMA_VERSION:
        yield f"its schema version is {version}, and runtimes read only {_SCHEMA_VERSION}"
    for graph, own in zip(root.tables(fields.Model.SUBGRAPHS), tensors, strict=True):
        for table, tensor in zip(graph.tables(fields.SubGraph.TENSORS), own, strict=True):
            if defect := _shape_defect(table, tensor) or _quantization_defect(table, tensor):
                yield f"tensor {tensor.name!r} {defect}"


def _shape_defect(table: Table, tensor: Tensor) -> str:
    if min(tensor.shape, default=0) < 0:
        return f"has the shape {list(tensor.shape)}, and only shape_signature may have a -1"
    size = tensor.data[1]
    if not size or tensor.type not in _BITS or table.position(fields.Tensor.SPARSITY):
        return ""
    needed = -(-math.prod(tensor.shape) * _BITS[tensor.type] // 8)
    if size < needed:
        return f"has {size} bytes, and {tensor.type}{list(tensor.shape)} needs {needed}"
    return ""


def _quantization_defect(table: Table, tensor: Tensor) -> str:
    parameters = table.table(fields.Tensor.QUANTIZATION)
    scales = parameters.span(fields.QuantizationParameters.SCALE, 4)[1] if parameters else 0
    if not parameters or not scales:
        return ""
    axis = parameters.integer(fields.QuantizationParameters.QUANTIZED_DIMENSION, "i")
    if axis < 0 or axis >= len(tensor.shape) > 0:
        return f"is quantized along axis {axis}, but has rank {len(tensor.shape)}"
    if tensor.shape and scales not in (1, tensor.shape[axis]):
        return f"has {scales} scales, on an axis of length {tensor.shape[axis]}"
    return ""
