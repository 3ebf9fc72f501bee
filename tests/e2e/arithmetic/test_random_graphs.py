"""A few of the graphs that `nox -s fuzz` runs."""

from collections import Counter

from tests import fuzzing


def test_they_agree_with_arithmetic(full):
    counts = Counter(fuzzing.in_processes(full, range(400)))
    assert counts.keys() <= {"agrees", "refused"}
    assert counts["agrees"] >= 390
