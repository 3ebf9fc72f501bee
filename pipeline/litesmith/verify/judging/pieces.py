"""Takes a model apart at its inner tensors, so that two runtimes can run each op on one input.

One runtime runs an *exposed* copy of the model, in which the inner tensors are outputs too. The
other runs a *cut* copy, in which each op also reads new inputs in place of other ops' outputs.

A *trace* is a list of calls that hold the exposed copy's inputs and outputs, each named by the
tensor's number in its subgraph. A large model is traced one *segment* of its ops at a time.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from litesmith.core.graph import Model, Node, Subgraph, Tensor
from litesmith.models import rewiring
from litesmith.models.rewiring import Wiring
from litesmith.verify import inputs
from litesmith.verify.tensor_file import NUMERIC_TYPES, Call

SEGMENT_BYTES = 96 << 20
"""About how much a segment's tensors take over all its calls, unless one op alone takes more."""

_STORABLE = NUMERIC_TYPES | {"string"}
_READ_ONLY_SHAPES = ("SHAPE", "RANK")
# XNNPACK folds a square into these, with other rounding, unless a segment starts between the two.
_READ_SQUARES = ("MEAN", "SUM")
_UNUSED = Wiring((), (), ())


@dataclass(frozen=True)
class Piece:
    """One node, with those of its tensors that a trace can hold."""

    subgraph: int
    number: int
    node: Node
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]

    def tensors(self) -> tuple[Tensor, ...]:
        return (*self.inputs, *self.outputs)


Segment = Sequence[Piece]
"""Pieces that have outputs, in the order in which they run."""


@dataclass(frozen=True)
class ModelCopy:
    """An exposed or a cut copy of a segment."""

    model: Model
    wirings: Mapping[int, Wiring]

    def write(self, path: Path) -> None:
        unused = dict.fromkeys(self._subgraphs.values(), _UNUSED)
        rewiring.write(self.model, {**unused, **self.wirings}, path)

    def inputs(self, trace: Sequence[Call]) -> list[Call]:
        """The calls that feed it from a trace, without those of entry points that it lacks."""
        calls = []
        for call in trace:
            if wiring := self._wiring(call):
                named = {str(at): call.tensors[str(i)] for at, i in enumerate(wiring.inputs)}
                calls.append(Call(call.signature, named))
        return calls

    def trace(self, given: Sequence[Call], answers: Sequence[Call]) -> list[Call]:
        """Its answers to a trace, with a call for each of that trace's, and the same names."""
        calls, pending = [], iter(answers)
        for call in given:
            named = {}
            if wiring := self._wiring(call):
                tensors = next(pending).tensors
                named = {str(wiring.outputs[int(at)]): array for at, array in tensors.items()}
            calls.append(Call(call.signature, named))
        return calls

    def _wiring(self, call: Call) -> Wiring | None:
        return self.wirings.get(self._subgraphs[call.signature])

    @cached_property
    def _subgraphs(self) -> dict[str, int]:
        return _entry_subgraphs(self.model)


class Pieces:
    """The pieces of each entry point of a model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.subgraphs = _entry_subgraphs(model)
        self._pieces = {n: list(_pieces(n, model.subgraphs[n])) for n in self.subgraphs.values()}
        self._keeps_state = inputs.keeps_state(model)

    def start_trace(self, calls: Sequence[Call]) -> list[Call]:
        """The model's own calls as a trace, which so far has only inputs."""
        entries = inputs.entry_points(self.model)
        return [
            Call(c.signature, {str(entries[c.signature][n].index): a for n, a in c.tensors.items()})
            for c in calls
            if not c.refused
        ]

    def whole_segment(self, trace: Sequence[Call]) -> Segment:
        """The one segment that has all ops of the entry points which a trace calls."""
        called = dict.fromkeys(self.subgraphs[call.signature] for call in trace)
        return [piece for number in called for piece in self._pieces[number] if piece.outputs]

    def is_complete(self, trace: Sequence[Call]) -> bool:
        """Whether a trace has all tensors of each of its calls."""
        return all(
            str(tensor.index) in call.tensors
            for call in trace
            for piece in self.whole_segment([call])
            for tensor in piece.tensors()
        )

    def split_calls(self, started: Sequence[Call]) -> Iterator[Sequence[Call]]:
        """Splits a trace that has just been started, so that one op's tensors fit in a segment.

        It takes two calls of an entry point to show that an op's outputs follow its inputs.
        """
        count = len(started)
        if not self._keeps_state:  # State lasts only as long as one process.
            sizes = (self._bytes(c, p.tensors()) for c in started for p in self.whole_segment([c]))
            count = max(2 * len(self.subgraphs), SEGMENT_BYTES // max([1, *sizes]))
        for first in range(0, len(started), max(count, 1)):
            yield started[first : first + count]

    def split_ops(self, started: Sequence[Call]) -> Sequence[Segment]:
        """Splits the ops of a trace that has just been started."""
        if self._keeps_state:  # Ops that share state have to run in one process.
            return [self.whole_segment(started)]
        calls = self._by_subgraph(started)
        segments: list[list[Piece]] = [[]]
        room = SEGMENT_BYTES
        for piece in self.whole_segment(started):
            size = sum(self._bytes(call, piece.outputs) for call in calls[piece.subgraph])
            if size > room and segments[-1] and piece.node.code.name not in _READ_SQUARES:
                segments.append([])
                room = SEGMENT_BYTES
            segments[-1].append(piece)
            room -= size
        return segments

    def exposed_copy(self, segment: Segment, trace: Sequence[Call]) -> ModelCopy:
        """The copy that computes a segment's tensors from the earlier ones, which a trace has."""
        return self._copy(segment, trace, is_cut=False)

    def cut_copy(self, segment: Segment, trace: Sequence[Call]) -> ModelCopy:
        """The copy in which each of a segment's ops reads its inputs from a trace."""
        return self._copy(segment, trace, is_cut=True)

    def drop_unneeded_tensors(self, trace: Sequence[Call], later: Iterable[Segment]) -> list[Call]:
        """A trace with only the tensors that some later segments read."""
        read = {
            (piece.subgraph, str(tensor.index))
            for segment in later
            for pieces in self._nodes_of(segment).values()
            for piece in pieces
            for tensor in piece.inputs
        }
        calls = []
        for call in trace:
            number = self.subgraphs[call.signature]
            kept = {name: array for name, array in call.tensors.items() if (number, name) in read}
            calls.append(replace(call, tensors=kept))
        return calls

    def _copy(self, segment: Segment, trace: Sequence[Call], *, is_cut: bool) -> ModelCopy:
        wirings, calls = {}, self._by_subgraph(trace)
        for number, pieces in self._nodes_of(segment).items():
            written = {tensor.index for piece in pieces for tensor in piece.outputs}
            read = {
                tensor.index: tensor
                for piece in pieces
                for tensor in piece.inputs
                if is_cut or tensor.index not in written
            }
            # A model need not state the shapes of its inner tensors, and an input's must be right.
            shapes = {
                index: call.tensors[str(index)].shape
                for call in reversed(calls.get(number, ()))
                for index, tensor in read.items()
                if not tensor.can_have(call.tensors[str(index)].shape)
            }
            nodes = [piece.number for piece in pieces]
            wirings[number] = Wiring(nodes, sorted(read), sorted(written), shapes)
        return ModelCopy(self.model, wirings)

    def _nodes_of(self, segment: Segment) -> dict[int, list[Piece]]:
        """A segment's pieces by subgraph, and those that give them what no trace can hold."""
        if self._keeps_state:
            return self._pieces
        members: dict[int, set[int]] = {}
        for piece in segment:
            members.setdefault(piece.subgraph, set()).add(piece.number)
        nodes: dict[int, list[Piece]] = {}
        for number, own in members.items():
            wanted: set[int] = set()
            for piece in reversed(self._pieces[number]):
                if piece.number in own or any(t and t.index in wanted for t in piece.node.outputs):
                    nodes.setdefault(number, []).append(piece)
                    wanted.update(t.index for t in piece.node.inputs if t and t not in piece.inputs)
            nodes[number].reverse()
        return nodes

    def _by_subgraph(self, trace: Sequence[Call]) -> dict[int, list[Call]]:
        calls: dict[int, list[Call]] = {}
        for call in trace:
            calls.setdefault(self.subgraphs[call.signature], []).append(call)
        return calls

    def _bytes(self, call: Call, tensors: Iterable[Tensor]) -> int:
        """About how large some tensors are, if they grow as the call's inputs have."""
        graph = self.model.subgraphs[self.subgraphs[call.signature]]
        stored = sum(math.prod(tensor.shape) for tensor in graph.inputs)
        growth = max(1, sum(array.size for array in call.tensors.values()) // max(stored, 1))
        return growth * sum(
            math.prod(t.shape) * np.dtype(t.type).itemsize for t in tensors if t.type != "string"
        )


def _entry_subgraphs(model: Model) -> dict[str, int]:
    """The number of each entry point's subgraph, by its key."""
    return {signature.key: signature.subgraph for signature in model.signatures} or {"": 0}


def _pieces(subgraph: int, graph: Subgraph) -> Iterator[Piece]:
    """Yields a piece for each node.

    What is computed from constants and shapes alone is never cut. Kernels and delegates treat it
    as a constant, and would otherwise run other code than they do in the model.
    """
    varying = {tensor.index for tensor in graph.inputs}

    def storable(tensors: Sequence[Tensor | None]) -> tuple[Tensor, ...]:
        return tuple(
            t
            for t in tensors
            if t and t.index in varying and t.type in _STORABLE and not t.is_variable
        )

    for number, node in enumerate(graph.nodes):
        varies = any(t and (t.index in varying or t.is_variable) for t in node.inputs)
        # A node with no inputs gives a handle to a variable or a table.
        if (varies or not node.inputs) and node.code.name not in _READ_ONLY_SHAPES:
            varying.update(tensor.index for tensor in node.outputs if tensor)
        yield Piece(subgraph, number, node, storable(node.inputs), storable(node.outputs))
