import numpy as np
import pytest

from oddlane.repro.targets.compare import differences

NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("got", "want", "words"),
    [
        (np.array([1.0, NAN, -INF]), [1, NAN, -INF], ""),
        (np.zeros((2, 2)), 0, ""),
        ([1.0, 7.0], [1.0, NAN], "lane 1: got 7.0, want nan"),
        ([[1, 2], [3, 5]], np.array([[1, 2], [3, 4]]), "lane [1, 1]: got 5, want 4"),
        (2**60 + 1, 2**60, f"got {2**60 + 1}, want {2**60}"),
        ([1, 2], [1, 2, 3], "got '2 values', want '3 values'"),
        ([], 0, "got '0 values', want '1 values'"),
        (1, [1, 1], "got 1, want [1, 1]"),
        ("kept", "poison", "got 'kept', want 'poison'"),
    ],
)
def test_wrong_lanes_in_words(got, want, words):
    assert differences(got, want, 0, 0) == words


def test_no_tolerance_covers_an_infinity_or_a_nan():
    assert not differences(1.001, 1.0, 1e-2, 0)
    assert differences(1e30, INF, 1e-2, 1)
    assert differences(NAN, 1.0, 1e9, 1e9)


def test_many_wrong_lanes_are_counted():
    assert differences(np.arange(100), 0, 0, 0).endswith("lane 6: got 6, want 0; 99 of 100 lanes are wrong")
