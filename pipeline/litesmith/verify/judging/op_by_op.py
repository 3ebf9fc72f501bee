"""Judges each op's outputs, for the inputs that a trace has. `pieces.py` has the method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from litesmith.verify import compare
from litesmith.verify.arithmetic import Arithmetic
from litesmith.verify.compare import MaxDifference
from litesmith.verify.judging import detector, ruling
from litesmith.verify.judging.bounds import Bounds
from litesmith.verify.judging.pieces import Piece, Pieces
from litesmith.verify.judging.ruling import Ruling
from litesmith.verify.judging.tracing import Step
from litesmith.verify.tensor_file import Array, Call


@dataclass
class Findings:
    """What the comparison of a model's ops has found so far. Ops are named by their description."""

    pieces: Pieces
    bounds: Bounds
    arithmetic: Arithmetic | None = None
    has_own_rounding: bool = False
    """The library is a delegate's, which only its own bounds can hold."""
    can_fail: dict[str, bool] = field(default_factory=dict)
    """For each op that was compared, whether that could tell right from wrong."""
    left_out: set[str] = field(default_factory=set)
    """Those that had no judge, or that no bound can hold at half precision."""
    first_mismatch: str = ""
    """The first op that differs, and how."""
    reference_faults: dict[str, str] = field(default_factory=dict)
    """How the reference is wrong, for each op in which it is."""
    largest: MaxDifference = field(default_factory=MaxDifference)

    def add(self, step: Step, theirs: Sequence[Call] | None, ours: Sequence[Call]) -> None:
        """Judges what the library has made of a step's inputs. `theirs` is the reference's."""
        for piece, signature, positions in self._ops(step):
            name = describe(piece, signature)
            rulings = [
                self._judge_op(piece, step.trace[at], theirs[at] if theirs else None, ours[at])
                for at in positions
            ]
            if not all(rulings):
                self.left_out.add(name)
                continue
            for own in rulings:
                for tensor, each in zip(piece.outputs, own, strict=True):
                    kind = compare.describe_type(each.expected.array)
                    output = f"its output {tensor.name!r}, {kind},"
                    if each.mismatch:
                        self.first_mismatch = (
                            f"{name} is the first op that differs: {output} {each.mismatch}"
                        )
                        return
                    if each.reference_fault:
                        self.largest.is_by_arithmetic = True
                        self.reference_faults.setdefault(name, f"{output} {each.reference_fault}")
            expected = [[each.expected for each in own] for own in rulings]
            can_fail = self.can_fail.get(name, False)
            self.can_fail[name] = can_fail or compare.can_fail(
                expected, has_inputs=bool(piece.inputs)
            )

    def blind_ops(self) -> tuple[str, ...]:
        """The ops whose comparisons cannot tell right from wrong."""
        return tuple(name for name, can_fail in self.can_fail.items() if not can_fail)

    def describe(self) -> str:
        """A summary, for when no op differs."""
        total = len(self.can_fail.keys() | self.left_out)
        count = f"{total - len(self.left_out)} of {total}" if self.left_out else str(total)
        text = f"{count} op{'' if total == 1 else 's'} one by one: {self.largest.describe()}"
        if blind := self.blind_ops():
            text += f", though {len(blind)} could not have failed"
        return text

    def _ops(self, step: Step) -> Iterator[tuple[Piece, str, list[int]]]:
        """Yields each piece with each signature that runs it, and the positions of those calls."""
        positions: dict[int, dict[str, list[int]]] = {}
        for position, call in enumerate(step.trace):
            by_signature = positions.setdefault(self.pieces.subgraphs[call.signature], {})
            by_signature.setdefault(call.signature, []).append(position)
        for piece in step.segment:
            for signature, own in positions[piece.subgraph].items():
                yield piece, signature, own

    def _judge_op(self, piece: Piece, given: Call, theirs: Call | None, ours: Call) -> list[Ruling]:
        """A ruling on each of an op's outputs in one call, or none if it cannot be judged."""
        inputs = {tensor.index: given.tensors[str(tensor.index)] for tensor in piece.inputs}
        outputs, exact = _outputs(piece, ours), None
        answers = _outputs(piece, theirs) if theirs else None
        if self.arithmetic:
            exact = self.arithmetic.evaluate(piece.node, inputs, (answers or outputs)[0].shape)
        if not self.bounds.compares(piece.node) or not (exact or answers):
            return []
        bound = self.bounds.for_node(piece.node, inputs.values())
        if not answers:
            self.largest.is_by_arithmetic = True
        return [
            ruling.judge_output(
                got,
                answers[at] if answers else None,
                exact,
                bound,
                self.largest,
                has_own_rounding=self.has_own_rounding,
            )
            for at, got in enumerate(outputs)
        ]


def describe(piece: Piece, signature: str) -> str:
    """An op's name and place, for a message."""
    place = f"node {piece.number} of {signature!r}" if signature else f"node {piece.number}"
    return f"{piece.node.code.name} ({place})"


def _outputs(piece: Piece, call: Call) -> list[Array]:
    tensors = {str(tensor.index): tensor for tensor in piece.outputs}
    arrays = {name: call.tensors[name] for name in tensors}
    arrays = detector.zero_unused_rows([piece.node], tensors, arrays)
    return [arrays[str(tensor.index)] for tensor in piece.outputs]
