"""Compares each op's outputs with the reference's, for one input. `pieces.py` has the method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from litesmith.verify import compare, detector
from litesmith.verify.bounds import Bounds
from litesmith.verify.compare import Expected, Largest
from litesmith.verify.pieces import Piece, Pieces
from litesmith.verify.tensor_file import Array, Call
from litesmith.verify.tracing import Step


@dataclass(frozen=True)
class Op:
    """One op of a trace, with what is expected of it in each call."""

    signature: str
    piece: Piece
    expected: dict[int, list[Expected]]
    """An entry for each of its outputs, by the call's position in the trace."""

    def can_fail(self) -> bool:
        """Whether its comparisons would reject zeros, and the outputs of another input."""
        return compare.can_fail([*self.expected.values()], has_inputs=bool(self.piece.inputs))

    def mismatch(self, trace: Sequence[Call], largest: Largest) -> str:
        """Says how its outputs in the library's trace are wrong, if they are."""
        for position, expected in self.expected.items():
            outputs = _outputs(self.piece, trace[position])
            for tensor, wanted, got in zip(self.piece.outputs, expected, outputs, strict=True):
                if mismatch := wanted.mismatch(got, largest):
                    kind = compare.kind_of(wanted.array)
                    return f"its output {tensor.name!r}, {kind}, {mismatch}"
        return ""

    def describe(self) -> str:
        signature = f" of {self.signature!r}" if self.signature else ""
        return f"{self.piece.node.code.name} (node {self.piece.number}{signature})"


@dataclass
class Findings:
    """What the comparison of a model's ops has found so far. Ops are named by their description."""

    pieces: Pieces
    bounds: Bounds
    can_fail: dict[str, bool] = field(default_factory=dict)
    """For each op that was compared, whether that could tell right from wrong."""
    left_out: set[str] = field(default_factory=set)
    """Those that no bound can hold, at half precision."""
    wrong: str = ""
    """The first op that differs, and how."""
    largest: Largest = field(default_factory=Largest)

    def add(self, step: Step, expected: Sequence[Call], actual: Sequence[Call]) -> None:
        """Compares what the reference and the library have made of the inputs in a step's trace."""
        for op in self._ops(step, expected):
            name = op.describe()
            if not op.expected:
                self.left_out.add(name)
            elif mismatch := op.mismatch(actual, self.largest):
                self.wrong = f"{name} is the first op that differs: {mismatch}"
                return
            else:
                self.can_fail[name] = self.can_fail.get(name) or op.can_fail()

    def blind(self) -> tuple[str, ...]:
        """The ops whose comparisons cannot tell right from wrong."""
        return tuple(name for name, can_fail in self.can_fail.items() if not can_fail)

    def describe(self) -> str:
        """A summary, for when no op differs."""
        total = len(self.can_fail) + len(self.left_out)
        count = f"{len(self.can_fail)} of {total}" if self.left_out else str(total)
        text = f"{count} op{'' if total == 1 else 's'} one by one: {self.largest.describe()}"
        if blind := self.blind():
            text += f", though {len(blind)} could not have failed"
        return text

    def _ops(self, step: Step, expected: Sequence[Call]) -> Iterator[Op]:
        positions: dict[int, dict[str, list[int]]] = {}
        for position, call in enumerate(step.trace):
            by_signature = positions.setdefault(self.pieces.subgraphs[call.signature], {})
            by_signature.setdefault(call.signature, []).append(position)
        for piece in step.segment:
            for signature, own in positions[piece.subgraph].items():
                compared = own if self.bounds.compares(piece.node) else []
                wanted = {
                    at: self._expected(piece, step.trace[at], expected[at]) for at in compared
                }
                yield Op(signature, piece, wanted)

    def _expected(self, piece: Piece, given: Call, answer: Call) -> list[Expected]:
        bound = self.bounds.of_node(piece.node, (given.tensors[str(t.index)] for t in piece.inputs))
        return [Expected(array, bound) for array in _outputs(piece, answer)]


def _outputs(piece: Piece, call: Call) -> list[Array]:
    tensors = {str(tensor.index): tensor for tensor in piece.outputs}
    arrays = detector.blanked([piece.node], tensors, {name: call.tensors[name] for name in tensors})
    return [arrays[str(tensor.index)] for tensor in piece.outputs]
