"""Adds the intermediate tensors that calibration needs, like `AddIntermediateTensorsToFusedOp`."""

from pathlib import Path

from litesmith.core.graph import Model, Node, Subgraph
from litesmith.models import editing, fields, reader
from litesmith.models.editing import Editor
from litesmith.models.flatbuffer import MalformedError, Table
from litesmith.system import files

# In upstream's operator_property.cc, all eight variants of these ops have five intermediates.
FUSED_OPS = ("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM")
INTERMEDIATES = 5
CUSTOM_LSTM_INTERMEDIATES = 12
_BASIC_LSTM_INPUTS = 5  # That variant cannot be quantized.


def prepare(model: Model, out: Path, *, custom_lstm: bool) -> int:
    """Writes the prepared model, and returns the number of tensors added."""
    count = CUSTOM_LSTM_INTERMEDIATES if custom_lstm else INTERMEDIATES
    fused = sum(map(_is_fused, model.nodes()))
    try:
        editor = Editor(model)
        if not fused or any(
            op.span(fields.Operator.INTERMEDIATES, 4)[1] for op in editor.operators()
        ):
            files.write(out, model.data)
            return 0
        tables = zip(editor.root.tables(fields.Model.SUBGRAPHS), model.subgraphs, strict=True)
        graphs = [_subgraph(editor, table, graph, count) for table, graph in tables]
        editor.save(out, {fields.Model.SUBGRAPHS: editor.tables(graphs)})
    except MalformedError as error:
        raise reader.damaged(model.path, error) from None
    return count * fused


def _is_fused(node: Node) -> bool:
    fused = not node.code.custom and node.code.name in FUSED_OPS
    return fused and len(node.inputs) != _BASIC_LSTM_INPUTS


def _subgraph(editor: Editor, table: Table, graph: Subgraph, count: int) -> int:
    tensors = [editor.offset_of(tensor) for tensor in table.tables(fields.SubGraph.TENSORS)]
    operators = []
    for index, operator in enumerate(table.tables(fields.SubGraph.OPERATORS)):
        if not _is_fused(graph.nodes[index]):
            operators.append(editor.offset_of(operator))
            continue
        indices = editor.integers(range(len(tensors), len(tensors) + count))
        tensors += [_tensor(editor, f"intermediate_{index}_{number}") for number in range(count)]
        changes: dict[int, int] = {fields.Operator.INTERMEDIATES: indices}
        operators.append(editor.copy(operator, editing.OPERATOR, changes))
    changes = {
        fields.SubGraph.TENSORS: editor.tables(tensors),
        fields.SubGraph.OPERATORS: editor.tables(operators),
    }
    return editor.copy(table, editing.SUBGRAPH, changes)


def _tensor(editor: Editor, name: str) -> int:
    """Adds a float32 tensor with no data: both are the schema's defaults."""
    offsets: dict[int, int] = {
        fields.Tensor.NAME: editor.text(name),
        fields.Tensor.SHAPE: editor.integers([0]),
    }
    return editor.table(offsets, {})
