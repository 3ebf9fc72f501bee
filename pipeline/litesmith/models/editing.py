"""Writes a changed copy of a model.

The model is not unpacked and written again, which would lose whatever a schema does not know.
FlatBuffers offsets only point forward, so new copies of the few tables that change go *in front of*
the original file, and point into it for everything else.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import flatbuffers

from litesmith.core.graph import Model
from litesmith.models import fields, reader
from litesmith.models.flatbuffer import Buffer, Table
from litesmith.system import archive, files
from litesmith.system.errors import InputError

_ALIGNMENT = 64  # The original moves by a multiple of this, so its weights stay aligned.

# Each field of the tables that can be copied: a struct code, or "o" for an offset.
_MODEL = "Iooooooooo"
SUBGRAPH = "oooooi"
OPERATOR = "IooBoobooQQBoi"
TENSOR = "obIoobooboI"
SIGNATURE = "ooooI"


class Editor:
    """Builds the tables that go in front of a model. Most methods return the new item's offset."""

    def __init__(self, model: Model) -> None:
        self.root = Buffer(model.data).root()
        self._path = model.path
        self._builder = flatbuffers.Builder()
        self._builder.Prep(_ALIGNMENT, 0)

    def save(self, out: Path, changes: Mapping[int, int]) -> None:
        """Writes the model, with some of its root table's fields replaced by these offsets."""
        self._builder.Finish(self.copy(self.root, _MODEL, changes), reader.IDENTIFIER)
        front, original = bytes(self._builder.Output()), self.root.buffer
        with files.replacing(out) as temporary, temporary.open("wb") as stream:
            stream.write(front)
            stream.write(original.data)
            for at, code in dict(self._absolute_offsets()).items():
                stream.seek(len(front) + at)
                stream.write(struct.pack(f"<{code}", original.read(code, at)[0] + len(front)))

    def operators(self) -> Iterator[Table]:
        """Yields the operators of every subgraph."""
        for graph in self.root.tables(fields.Model.SUBGRAPHS):
            yield from graph.tables(fields.SubGraph.OPERATORS)

    def offset_of(self, table: Table) -> int:
        """The offset of one of the original's own tables."""
        return -table.start  # The builder counts back from its end, where the original starts.

    def copy(self, table: Table, layout: str, changes: Mapping[int, int]) -> int:
        """Adds a copy of a table, with some of its fields replaced by these offsets."""
        if any(table.offsets[len(layout) :]):
            raise InputError(
                f"{self._path} has fields that are newer than the pinned schema.",
                "Upgrade Litesmith, which would otherwise lose them.",
            )
        builder = self._builder
        builder.StartObject(len(layout))
        for field, code in enumerate(layout):
            at = table.position(field)
            if field in changes:
                builder.PrependUOffsetTRelativeSlot(field, changes[field], 0)
            elif at and code == "o":
                builder.PrependUOffsetTRelativeSlot(field, -table.buffer.follow(at), 0)
            elif at:
                bits = 8 * struct.calcsize(f"<{code}")
                prepend = getattr(builder, f"PrependUint{bits}Slot")
                prepend(field, table.integer(field, code.upper()), None)
        return int(builder.EndObject())

    def table(self, offsets: Mapping[int, int], numbers: Mapping[int, int]) -> int:
        """Adds a table whose fields are these offsets and unsigned 32-bit numbers."""
        self._builder.StartObject(max([*offsets, *numbers]) + 1)
        for field, offset in offsets.items():
            self._builder.PrependUOffsetTRelativeSlot(field, offset, 0)
        for field, number in numbers.items():
            self._builder.PrependUint32Slot(field, number, 0)
        return int(self._builder.EndObject())

    def text(self, value: str) -> int:
        return int(self._builder.CreateString(value))

    def integers(self, values: Sequence[int]) -> int:
        self._builder.StartVector(4, len(values), 4)
        for value in reversed(values):
            self._builder.PrependInt32(value)
        return int(self._builder.EndVector())

    def tables(self, offsets: Sequence[int]) -> int:
        self._builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self._builder.PrependUOffsetTRelative(offset)
        return int(self._builder.EndVector())

    def _absolute_offsets(self) -> Iterator[tuple[int, str]]:
        """The numbers that count from the start of the file, and so must grow by what is added."""
        buffers = self.root.tables(fields.Model.BUFFERS)
        owners = [(table, fields.Buffer.OFFSET.value) for table in buffers]
        owners += [(op, fields.Operator.LARGE_CUSTOM_OPTIONS_OFFSET) for op in self.operators()]
        for table, field in owners:
            if (at := table.position(field)) and table.integer(field, "Q") > 1:
                yield at, "Q"
        for at in archive.appended_zip_offsets(self.root.buffer.data):
            yield at, "I"
