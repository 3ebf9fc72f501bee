"""Writes a copy of a model whose graphs take and give other tensors, as the proof needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from litesmith.core.graph import Model
from litesmith.models import editing, fields
from litesmith.models.editing import Editor
from litesmith.models.flatbuffer import Table


@dataclass(frozen=True)
class Wiring:
    """How one subgraph is to be connected. Nodes and tensors are given by their numbers in it."""

    nodes: Sequence[int]
    """The nodes to keep."""
    inputs: Sequence[int]
    """If a node computes one of these, the nodes that read it get a new input in its place."""
    outputs: Sequence[int]
    shapes: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """New inputs that get a shape of their own, whose every axis can be resized."""


def write(model: Model, wirings: Mapping[int, Wiring], out: Path) -> None:
    """Writes the copy, with a wiring for each subgraph that is an entry point.

    Its signatures keep their keys, and name their inputs and outputs "0", "1" and so on.
    """
    editor = Editor(model)
    graphs, inputs = [], {}
    for number, table in enumerate(editor.root.tables(fields.Model.SUBGRAPHS)):
        if number not in wirings:
            graphs.append(editor.offset_of(table))
            continue
        copy, inputs[number] = _subgraph(editor, table, wirings[number])
        graphs.append(copy)
    signatures = []
    for table in editor.root.tables(fields.Model.SIGNATURE_DEFS):
        number = table.integer(fields.SignatureDef.SUBGRAPH_INDEX, "I")
        changes: dict[int, int] = {
            fields.SignatureDef.INPUTS: _by_position(editor, inputs[number]),
            fields.SignatureDef.OUTPUTS: _by_position(editor, wirings[number].outputs),
        }
        signatures.append(editor.copy(table, editing.SIGNATURE, changes))
    changes = {
        fields.Model.SUBGRAPHS: editor.tables(graphs),
        fields.Model.SIGNATURE_DEFS: editor.tables(signatures),
    }
    editor.save(out, changes)


def _subgraph(editor: Editor, table: Table, wiring: Wiring) -> tuple[int, list[int]]:
    """Adds a rewired subgraph. Returns its offset, and the numbers of its input tensors."""
    stored = list(table.tables(fields.SubGraph.TENSORS))
    tensors = [editor.offset_of(tensor) for tensor in stored]
    originals = list(table.tables(fields.SubGraph.OPERATORS))
    computed = {index for op in originals for index in op.numbers(fields.Operator.OUTPUTS, "i")}
    twins = {}
    for index in wiring.inputs:
        if index in computed:
            twins[index] = len(tensors)
            tensors.append(_copy_tensor(editor, stored[index], wiring.shapes.get(index)))
    operators = []
    for number in wiring.nodes:
        read = originals[number].numbers(fields.Operator.INPUTS, "i")
        changes: dict[int, int] = {
            fields.Operator.INPUTS: editor.integers([twins.get(index, index) for index in read])
        }
        operators.append(editor.copy(originals[number], editing.OPERATOR, changes))
    inputs = [twins.get(index, index) for index in wiring.inputs]
    changes = {
        fields.SubGraph.TENSORS: editor.tables(tensors),
        fields.SubGraph.INPUTS: editor.integers(inputs),
        fields.SubGraph.OUTPUTS: editor.integers(wiring.outputs),
        fields.SubGraph.OPERATORS: editor.tables(operators),
    }
    return editor.copy(table, editing.SUBGRAPH, changes), inputs


def _copy_tensor(editor: Editor, tensor: Table, shape: Sequence[int] | None) -> int:
    if shape is None:
        return editor.offset_of(tensor)
    changes: dict[int, int] = {
        fields.Tensor.SHAPE: editor.integers(shape),
        fields.Tensor.SHAPE_SIGNATURE: editor.integers([-1] * len(shape)),
    }
    return editor.copy(tensor, editing.TENSOR, changes)


def _by_position(editor: Editor, indices: Sequence[int]) -> int:
    """Adds a signature's list of tensors, each named after its position."""
    entries = [
        editor.table(
            {fields.TensorMap.NAME: editor.text(str(position))},
            {fields.TensorMap.TENSOR_INDEX: index},
        )
        for position, index in enumerate(indices)
    ]
    return editor.tables(entries)
