"""Judges one output of one op by both judges. Where they differ, arithmetic decides."""

from dataclasses import dataclass, replace

import numpy as np

from litesmith.verify import compare
from litesmith.verify.arithmetic import Exact
from litesmith.verify.compare import Bound, Expected, MaxDifference
from litesmith.verify.tensor_file import Array


@dataclass(frozen=True)
class Ruling:
    """What the judges make of an output. Each text is the end of a sentence, or empty."""

    expected: Expected
    mismatch: str
    """How the library's output is wrong."""
    reference_fault: str = ""
    """How the reference's is."""


def judge_output(
    ours: Array,
    theirs: Array | None,
    exact: Exact | None,
    bound: Bound,
    largest: MaxDifference | None = None,
    *,
    has_own_rounding: bool = False,
) -> Ruling:
    """Needs at least one judge: the reference's output `theirs`, or the `exact` one.

    With `has_own_rounding`, as for a delegate, `bound` takes the place of arithmetic's tolerance.
    """
    if exact is None:
        assert theirs is not None
        expected = Expected(theirs, bound)
        return Ruling(expected, expected.mismatch(ours, largest))
    mismatch = "" if has_own_rounding else exact.mismatch(ours)
    if theirs is None:
        return _judge_by_arithmetic(ours, exact, bound, mismatch, has_own_rounding=has_own_rounding)
    is_same = not has_own_rounding and ours.shape == theirs.shape and np.array_equal(ours, theirs)
    if fault := mismatch if is_same else exact.mismatch(theirs):
        alone = _judge_by_arithmetic(
            ours, exact, bound, mismatch, has_own_rounding=has_own_rounding
        )
        return replace(alone, reference_fault=fault)
    if not is_same and (lost := _lost_in_reference(ours, theirs, exact)).any():
        theirs, fault = np.where(lost, ours, theirs), "loses a NaN or an infinity"
    expected = Expected(theirs, bound)
    return Ruling(expected, mismatch or expected.mismatch(ours, largest), fault)


def _judge_by_arithmetic(
    ours: Array, exact: Exact, bound: Bound, mismatch: str, *, has_own_rounding: bool
) -> Ruling:
    """The ruling when the reference is absent, or wrong."""
    expected = Expected(exact.to_output_type(), bound)
    # The worst that quantizing a long layer's inputs could do is more than its whole output.
    is_hybrid = bound.relative >= compare.ROUNDING.relative and np.isfinite(exact.tolerance).all()
    if has_own_rounding or is_hybrid:
        mismatch = mismatch or expected.mismatch(ours)
    return Ruling(expected, mismatch)


def _lost_in_reference(ours: Array, theirs: Array, exact: Exact) -> Array:
    """Where the library rightly has a NaN or an infinity, and the reference has something else."""
    if ours.dtype.kind != "f" or ours.shape != theirs.shape:
        return np.zeros((), bool)
    wanted = exact.to_output_type()

    def has_it(array: Array) -> Array:
        return np.asarray(np.where(np.isnan(wanted), np.isnan(array), array == wanted))

    return np.asarray(~np.isfinite(wanted) & has_it(ours) & ~has_it(theirs))
