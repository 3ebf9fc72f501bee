"""A few of the graphs that `nox -s fuzz` runs."""

from collections import Counter

from tests import fuzzing


def test_they_agree_with_arithmetic(full):
    counts = Counter(fuzzing.in_processes(full, range(400)))
    assert counts.keys() <= {"agrees", "refused"}
    assert counts["agrees"] >= 390


def test_a_sum_whose_operands_were_never_rounded_is_right(full):
    """In this graph of float16, XNNPACK keeps two products in float32, and they nearly cancel."""
    assert [*fuzzing.in_processes(full, range(118_088, 118_089))] == ["agrees"]
