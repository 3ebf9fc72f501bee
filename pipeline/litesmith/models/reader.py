"""Turns a .tflite file's bytes into a `Model`."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import TypeVar

from litesmith.core.catalog import Catalog
from litesmith.core.graph import Model, Node, OpCode, Signature, Subgraph, Tensor
from litesmith.models import defects, fields
from litesmith.models.flatbuffer import Buffer, MalformedError, Table, TooLargeError
from litesmith.system.errors import InputError

IDENTIFIER = b"TFL3"
MAX_ITEMS = 1_000_000
"""Tensors, ops, buffers and signatures together. The largest public models have a tenth of that."""
MAX_SUBGRAPHS = 100_000

_CONVERT = "Convert it to .tflite first."
_DOWNLOAD = "Download or copy the model again."

# What people mistake for a model: how it starts, what it is, and the remedy.
_LOOKALIKES = (
    (rb"\Z", "is empty", _DOWNLOAD),
    (rb"version https://git-lfs", "is a Git LFS pointer", "Run `git lfs pull`."),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml)", "is a web page", "Download the raw file."),
    (rb"\x89HDF", "is a Keras (HDF5) model", _CONVERT),
    (rb"(?s)\x08\x01\x12.{1,5}\x0a", "looks like a TensorFlow SavedModel", _CONVERT),
    (rb"\x08[\x02-\x20][\x12\x1a\x22\x28\x32\x3a]", "looks like an ONNX model", _CONVERT),
)

T = TypeVar("T")


def parse(path: str, data: memoryview, catalog: Catalog) -> Model:
    """Reads a model. If the bytes are something else, the error says what they look like."""
    if data[4:8] != IDENTIFIER:
        start = bytes(data[:256])
        for pattern, what, remedy in _LOOKALIKES:
            if re.match(pattern, start):
                raise InputError(f"{path} {what}, not a TensorFlow Lite model.", remedy)
        raise InputError(f"{path} is not a TensorFlow Lite model.", "Name a .tflite file.")
    try:
        return _parse(path, Buffer(data), catalog)
    except MalformedError as error:
        raise damaged(path, error) from None


def damaged(path: str, error: MalformedError) -> InputError:
    if isinstance(error, TooLargeError):
        return InputError(f"{path} is past Litesmith's limits: {error}.", "Split the model.")
    return InputError(f"{path} is cut off or damaged: {error}.", _DOWNLOAD)


def _parse(path: str, buffer: Buffer, catalog: Catalog) -> Model:
    root = buffer.root()
    _check_size(root)
    codes = tuple(_code(table, catalog) for table in root.tables(fields.Model.OPERATOR_CODES))
    spans = [
        _span(table, fields.Buffer.DATA, fields.Buffer.OFFSET, fields.Buffer.SIZE)
        for table in root.tables(fields.Model.BUFFERS)
    ]
    graphs = list(root.tables(fields.Model.SUBGRAPHS))
    if not graphs:
        raise MalformedError("it has no graph")
    tensors = [_tensors(graph, spans, catalog) for graph in graphs]
    return Model(
        path=path,
        data=buffer.data,
        codes=codes,
        subgraphs=tuple(_subgraph(g, own, codes) for g, own in zip(graphs, tensors, strict=True)),
        signatures=tuple(_signature(t, tensors) for t in root.tables(fields.Model.SIGNATURE_DEFS)),
        float16_inference=_allows_float16(root, spans),
        metadata={
            entry.text(fields.Metadata.NAME): _item(
                spans, entry.integer(fields.Metadata.BUFFER, "I"), "buffer"
            )
            for entry in root.tables(fields.Model.METADATA)
            if entry.integer(fields.Metadata.BUFFER, "I") < len(spans)
        },
        # One converter's mistake is repeated for every layer, so the first will do.
        defects=tuple(islice(defects.find(root, tensors), 1)),
    )


def _check_size(root: Table) -> None:
    """Refuses a model that is past a limit, from the lengths of its lists alone."""
    if root.span(fields.Model.SUBGRAPHS, 4)[1] > MAX_SUBGRAPHS:
        raise TooLargeError(f"it has over {MAX_SUBGRAPHS:,} subgraphs")
    own = (fields.Model.OPERATOR_CODES, fields.Model.BUFFERS, fields.Model.METADATA)
    count = sum(root.span(field, 4)[1] for field in (*own, fields.Model.SIGNATURE_DEFS))
    for graph in root.tables(fields.Model.SUBGRAPHS):
        count += graph.span(fields.SubGraph.TENSORS, 4)[1]
        count += graph.span(fields.SubGraph.OPERATORS, 4)[1]
    if count > MAX_ITEMS:
        raise TooLargeError(f"it has over {MAX_ITEMS:,} tensors, ops, buffers and signatures")


def _code(table: Table, catalog: Catalog) -> OpCode:
    field = fields.OperatorCode
    # Old files have only the first, which stops at 127. New ones have both.
    number = max(
        table.integer(field.DEPRECATED_BUILTIN_CODE, "b"), table.integer(field.BUILTIN_CODE, "i")
    )
    name = catalog.op_names.get(number, f"BUILTIN_{number}")
    custom = name == "CUSTOM"
    version = table.integer(field.VERSION, "i", 1)
    return OpCode(table.text(field.CUSTOM_CODE) if custom else name, version, custom)


def _span(table: Table, inline: int, offset: int, size: int) -> tuple[int, int]:
    """Bytes that are either inside the flatbuffer or, in models over 2 GB, after it."""
    start = table.integer(offset, "Q")
    if start <= 1:  # 1 is the converter's placeholder.
        return table.span(inline)
    table.buffer.check(start, table.integer(size, "Q"))
    return start, table.integer(size, "Q")


def _tensors(graph: Table, spans: Sequence[tuple[int, int]], catalog: Catalog) -> list[Tensor]:
    numbered = enumerate(graph.tables(fields.SubGraph.TENSORS))
    return [_tensor(table, index, spans, catalog) for index, table in numbered]


def _tensor(table: Table, index: int, spans: Sequence[tuple[int, int]], catalog: Catalog) -> Tensor:
    quantization = None
    parameters = table.table(fields.Tensor.QUANTIZATION)
    if parameters and parameters.span(fields.QuantizationParameters.SCALE, 4)[1] == 1:
        zero_points = parameters.numbers(fields.QuantizationParameters.ZERO_POINT, "q") or (0,)
        quantization = (
            parameters.numbers(fields.QuantizationParameters.SCALE, "f")[0],
            zero_points[0],
        )
    code = table.integer(fields.Tensor.TYPE, "b")
    buffer = table.integer(fields.Tensor.BUFFER, "I")
    return Tensor(
        name=table.text(fields.Tensor.NAME),
        type=catalog.type_names.get(code, f"type_{code}"),
        shape=table.numbers(fields.Tensor.SHAPE, "i"),
        shape_signature=table.numbers(fields.Tensor.SHAPE_SIGNATURE, "i"),
        quantization=quantization,
        index=index,
        is_variable=bool(table.integer(fields.Tensor.IS_VARIABLE, "B")),
        data=_item(spans, buffer, "buffer") if buffer else (0, 0),
        table=table.start,
    )


def _subgraph(table: Table, tensors: Sequence[Tensor], codes: Sequence[OpCode]) -> Subgraph:
    def optional(owner: Table, field: int) -> tuple[Tensor | None, ...]:
        indices = owner.numbers(field, "i")
        return tuple(None if index == -1 else _item(tensors, index, "tensor") for index in indices)

    field = fields.Operator
    nodes = tuple(
        Node(
            _item(codes, node.integer(field.OPCODE_INDEX, "I"), "op code"),
            optional(node, field.INPUTS),
            optional(node, field.OUTPUTS),
            _span(
                node,
                field.CUSTOM_OPTIONS,
                field.LARGE_CUSTOM_OPTIONS_OFFSET,
                field.LARGE_CUSTOM_OPTIONS_SIZE,
            ),
            node.buffer.follow(at) if (at := node.position(field.BUILTIN_OPTIONS)) else 0,
        )
        for node in table.tables(fields.SubGraph.OPERATORS)
    )
    inputs, outputs = (
        tuple(filter(None, optional(table, side)))
        for side in (fields.SubGraph.INPUTS, fields.SubGraph.OUTPUTS)
    )
    return Subgraph(inputs, outputs, nodes)


def _signature(table: Table, tensors: Sequence[Sequence[Tensor]]) -> Signature:
    subgraph = table.integer(fields.SignatureDef.SUBGRAPH_INDEX, "I")
    own = _item(tensors, subgraph, "subgraph")
    inputs, outputs = (
        {
            entry.text(fields.TensorMap.NAME): _item(
                own, entry.integer(fields.TensorMap.TENSOR_INDEX, "I"), "tensor"
            )
            for entry in table.tables(side)
        }
        for side in (fields.SignatureDef.INPUTS, fields.SignatureDef.OUTPUTS)
    )
    return Signature(table.text(fields.SignatureDef.SIGNATURE_KEY), subgraph, inputs, outputs)


def _allows_float16(root: Table, spans: Sequence[tuple[int, int]]) -> bool:
    """Whether a model's metadata allows inference in half precision.

    As `reduced_precision_metadata.h` has it: fp16 among the types, and fp16 accumulation.
    """
    for entry in root.tables(fields.Model.METADATA):
        if entry.text(fields.Metadata.NAME) == "reduced_precision_support":
            start, size = _item(spans, entry.integer(fields.Metadata.BUFFER, "I"), "buffer")
            value = bytes(root.buffer.data[start : start + min(size, 64)])
            types, _, accumulation = value.partition(b"acc")
            return b"fp16" in types and accumulation.startswith(b"fp16")
    return False


def _item(items: Sequence[T], index: int, kind: str) -> T:
    if not 0 <= index < len(items):
        raise MalformedError(f"it refers to {kind} {index} of {len(items)}")
    return items[index]
