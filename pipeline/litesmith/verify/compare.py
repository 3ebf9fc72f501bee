"""Decides whether outputs agree. docs/proof.md has the measurements behind the bounds."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from litesmith.verify.tensor_file import Array, Call

_CHUNK = 1 << 16  # Compared at a time, so that a large output needs little more memory.

# A kernel that truncates differs in half of its values, and one that rounds twice in a quarter.
_MOST_ROUNDED_OTHERWISE = 0.35
_FEWEST_DISTINCT_VALUES = 32


@dataclass(frozen=True)
class Bound:
    """How far an output may be from the reference's."""

    steps: int
    """For 8-bit and 16-bit integers."""
    relative: float
    """For floats, as a share of the larger of `floor` and the output's largest magnitude."""
    floor: float = 1
    rounds_to_nearest: bool = False
    """Most of an 8-bit output's values must be the reference's exactly."""


EXACT = Bound(steps=1, relative=1e-4)
ROUNDING = Bound(steps=12, relative=0.05)
"""For a quantized model on kernels that round differently from the reference's."""


@dataclass(frozen=True)
class Verdict:
    """Whether outputs agree, and by how much they differ."""

    agrees: bool
    detail: str


@dataclass
class MaxDifference:
    """The largest differences among some outputs that agree."""

    steps: float = 0
    relative: float = 0
    is_by_arithmetic: bool = False
    """Some had no reference to differ from."""

    def is_zero(self) -> bool:
        return not (self.steps or self.relative)

    def describe(self) -> str:
        parts = []
        if self.steps:
            parts.append(f"integers within {self.steps:g}")
        if self.relative:
            parts.append(f"floats within {self.relative:.1e}")
        if self.is_by_arithmetic:
            parts.append("within arithmetic's bounds")
        return ", ".join(parts) or "identical"


@dataclass(frozen=True)
class Expected:
    """One of the reference's outputs, and how far ours may be from it."""

    array: Array
    bound: Bound

    def mismatch(self, got: Array, largest: MaxDifference | None = None) -> str:
        """How an output is wrong, as the end of a sentence. If it is not, `largest` notes it."""
        wanted = self.array
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            return f"is {describe_type(got)}, not {describe_type(wanted)}"
        difference, limit = _difference(got, wanted) / self._scale(), self._limit()
        if not difference <= limit:
            return f"is off by {difference:.3g}, and {limit:g} is allowed"
        if difference and self.bound.rounds_to_nearest and wanted.dtype.itemsize == 1:
            share = _share_rounded_otherwise(got, wanted)
            if share > _MOST_ROUNDED_OTHERWISE:
                return f"is off by a step in {share:.0%} of its values, so it is rounded wrongly"
        if largest and wanted.dtype.kind in "fc":
            largest.relative = max(largest.relative, difference)
        elif largest:
            largest.steps = max(largest.steps, difference)
        return ""

    def tolerance(self) -> float:
        """The bound as an absolute difference."""
        return self._limit() * self._scale()

    def _scale(self) -> float:
        return max(magnitude(self.array), self.bound.floor) if self.array.dtype.kind in "fc" else 1

    def _limit(self) -> float:
        kind = self.array.dtype
        if kind.kind in "fc":
            # Half precision cannot hold a difference much finer than its own.
            return max(self.bound.relative, 4 * float(np.finfo(kind).eps))
        # Wider integers are counts and indices, where rounding is no excuse.
        if kind.kind in "iu":
            return self.bound.steps if kind.itemsize <= 2 else min(self.bound.steps, EXACT.steps)
        return 0


def compare(
    actual: Sequence[Call], expected: Sequence[Call], bound: Bound, shape_only: Collection[str] = ()
) -> Verdict:
    """Compares outputs with the reference's. Those in `shape_only` may have any values."""
    if [(c.signature, {*c.tensors}) for c in actual] != [
        (c.signature, {*c.tensors}) for c in expected
    ]:
        return Verdict(False, "the outputs have other names than the reference's")
    largest = MaxDifference()
    for ours, theirs in zip(actual, expected, strict=True):
        for name, wanted in theirs.tensors.items():
            got = ours.tensors[name]
            if name in shape_only and describe_type(got) == describe_type(wanted):
                continue
            if mismatch := Expected(wanted, bound).mismatch(got, largest):
                signature = f" of {ours.signature!r}" if ours.signature else ""
                return Verdict(False, f"output {name!r}{signature} {mismatch}")
    return Verdict(True, largest.describe())


def compare_resized(
    given: Sequence[Call],
    actual: Sequence[Call],
    expected: Sequence[Call],
    bound: Bound,
    shape_only: Collection[str] = (),
) -> Verdict:
    """Compares the answers to calls of several shapes, of which the reference refused some."""
    for call, ours, theirs in zip(given, actual, expected, strict=True):
        if theirs.refused and not ours.refused:
            return Verdict(False, f"it ran on {call.describe()}, which the reference refuses")
        verdict = compare([ours], [theirs], bound, shape_only)
        if not verdict.agrees:
            return Verdict(False, f"with the inputs {call.describe()}, {verdict.detail}")
    refused = sum(call.refused for call in expected)
    return Verdict(True, f"resized: {len(expected) - refused} calls agree, {refused} refused")


def can_fail(runs: Sequence[Sequence[Expected]], *, has_inputs: bool = True) -> bool:
    """Whether comparing some outputs would reject zeros, and also the outputs of another input.

    `runs` has those outputs for each input.
    """
    if not any(item.mismatch(np.zeros_like(item.array)) for run in runs for item in run):
        return False
    return not has_inputs or any(
        item.mismatch(other.array)
        for run, other_run in pairwise(runs)
        for item, other in zip(run, other_run, strict=True)
    )


def describe_type(array: Array) -> str:
    """An array's type and shape, for a message."""
    return f"{array.dtype}{list(array.shape)}"


def magnitude(array: Array) -> float:
    """The largest magnitude among an array's finite numbers."""
    chunks = (np.abs(chunk) for chunk in _chunks(array))
    return max((float(c.max(initial=0, where=np.isfinite(c))) for c in chunks), default=0)


def _chunks(array: Array) -> Iterator[Array]:
    flat = array.reshape(-1)
    return (flat[start : start + _CHUNK] for start in range(0, flat.size, _CHUNK))


def _difference(got: Array, wanted: Array) -> float:
    """The largest absolute difference. It is infinite where only one of the two is a number."""
    return max(map(_chunk_difference, _chunks(got), _chunks(wanted)), default=0)


def _chunk_difference(got: Array, wanted: Array) -> float:
    if np.array_equal(got, wanted):
        return 0
    if wanted.dtype.kind in "iu":
        larger, smaller = np.maximum(got, wanted), np.minimum(got, wanted)
        return float((larger - smaller).astype(f"u{wanted.dtype.itemsize}").max())
    if wanted.dtype.kind not in "fc":
        return 1
    finite = np.isfinite(got) & np.isfinite(wanted)
    if not np.array_equal(got[~finite], wanted[~finite], equal_nan=True):
        return float("inf")
    wide = np.result_type(wanted, np.float64)
    return float(np.abs(got[finite].astype(wide) - wanted[finite]).max(initial=0))


def _share_rounded_otherwise(got: Array, wanted: Array) -> float:
    """The share of 8-bit values that differ, or 0 if there are too few to say.

    Each distinct value counts once, so that a flat area which sits on a tie does not decide.
    """
    values = (wanted.astype(np.int16) - np.iinfo(wanted.dtype).min).reshape(-1)
    counts = np.bincount(values, minlength=256)
    differing = np.bincount(values[(got != wanted).reshape(-1)], minlength=256)
    present = np.flatnonzero(counts)[1:-1]  # The two ends are clamped, and not rounded.
    if len(present) < _FEWEST_DISTINCT_VALUES:
        return 0
    return float(np.mean(differing[present] / counts[present]))
