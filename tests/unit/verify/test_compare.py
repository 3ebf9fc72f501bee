import numpy as np
import pytest

from litesmith.verify import compare
from litesmith.verify.judging import bounds
from litesmith.verify.tensor_file import Call

NAN, INF = float("nan"), float("inf")


def agree(got, wanted, kind, bound=compare.EXACT, **options):
    calls = ([Call("s", {"y": np.array(values, kind)})] for values in (got, wanted))
    return compare.compare(*calls, bound, **options).agrees


@pytest.mark.parametrize(
    ("got", "wanted", "kind", "expected"),
    [
        ([1, 2], [2, 1], "int8", True),
        ([0], [2], "uint8", False),
        ([-128], [127], "int8", False),
        ([0], [255], "uint8", False),
        ([2**62], [2**62 + 2], "int64", False),
        ([0.00009], [0], "float32", True),
        ([0.00011], [0], "float32", False),
        ([1000, 0.09], [1000, 0], "float32", True),
        ([1000, 0.11], [1000, 0], "float32", False),
        ([NAN, INF], [NAN, INF], "float32", True),
        ([NAN], [0], "float32", False),
        ([0], [NAN], "float32", False),
        ([INF, 5], [INF, 0], "float32", False),
        ([1j], [0], "complex64", False),
        ([True], [False], "bool", False),
        ([b"a"], [b"b"], object, False),
        ([], [], "float32", True),
        ([[1]], [1], "int8", False),
    ],
)
def test_the_exact_bound(got, wanted, kind, expected):
    assert agree(got, wanted, kind) == expected


def test_the_rounding_bound_is_wider_only_for_narrow_integers_and_floats():
    steps = compare.ROUNDING.steps
    assert agree([steps], [0], "uint8", compare.ROUNDING)
    assert not agree([steps + 1], [0], "uint8", compare.ROUNDING)
    assert not agree([2], [0], "int32", compare.ROUNDING)


def test_a_ranked_output_must_still_have_its_shape():
    assert agree([1, 9], [9, 1], "float32", shape_only=["y"])
    assert not agree([1], [9, 1], "float32", shape_only=["y"])


def test_a_missing_output_or_call_disagrees():
    expected = [Call("s", {"y": np.zeros(1)})]
    for actual in ([], [Call("s", {})], [Call("t", expected[0].tensors)]):
        assert not compare.compare(actual, expected, compare.EXACT).agrees


def test_a_kernel_that_truncates_is_caught_though_it_is_within_a_step():
    exact = np.random.default_rng(1).uniform(-100, 100, 5000)
    expected = compare.Expected(np.round(exact).astype("int8"), bounds.ONE_OP)
    assert not expected.mismatch(np.round(exact + 0.01).astype("int8"))
    assert "rounded wrongly" in expected.mismatch(np.floor(exact).astype("int8"))


@pytest.mark.parametrize(
    ("outputs", "can_fail"), [((0, 1), False), ((50, 51), False), ((50, 60), True)]
)
def test_a_comparison_must_reject_zeros_and_the_outputs_of_another_input(outputs, can_fail):
    runs = [[compare.Expected(np.array([value], "int8"), compare.EXACT)] for value in outputs]
    assert compare.can_fail(runs) == can_fail
