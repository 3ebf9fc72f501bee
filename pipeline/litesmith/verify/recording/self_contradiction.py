"""Finds where the reference contradicts itself, which an app that runs on it suffers from today."""

from collections.abc import Iterator, Sequence

from litesmith.verify import inputs
from litesmith.verify.compare import Bound, Expected
from litesmith.verify.judging import detector, op_by_op
from litesmith.verify.judging.pieces import Pieces
from litesmith.verify.tensor_file import Call


def find(
    pieces: Pieces, answers: Sequence[Call], right: Sequence[Call], bound: Bound, how: str
) -> Iterator[str]:
    """Names the op behind the first output that differs by more than a bound."""
    model = pieces.model
    outputs, ranked = inputs.entry_outputs(model), detector.ranked_outputs(model)
    pairs = zip(
        *(detector.zero_unused_output_rows(model, calls) for calls in (answers, right)), strict=True
    )
    for got, wanted in pairs:
        for name in sorted(wanted.tensors.keys() - {*ranked}):
            tensor = outputs[wanted.signature][name]
            mismatch = Expected(wanted.tensors[name], bound).mismatch(got.tensors[name])
            for piece in pieces.whole_segment([wanted]) if mismatch else ():
                if tensor in piece.outputs:
                    op = op_by_op.describe(piece, wanted.signature)
                    yield f"{op}: {how}, its output {tensor.name!r} {mismatch}"
                    return
