import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorank import Scale, UsageError


@pytest.mark.parametrize(
    ("text", "ends"), [("1:7", (1, 7)), ("-3:3", (-3, 3)), ("0-100", (0, 100)), ("-2:-1", (-2, -1))]
)
def test_parse(text, ends):
    assert Scale.parse(text) == Scale(*ends)


@pytest.mark.parametrize("text", ["7", "7:1", "1:1", "a:b", "1:inf"])
def test_bad_scales_are_refused(text):
    with pytest.raises(UsageError, match="1:7"):
        Scale.parse(text)


@pytest.mark.parametrize(
    ("ends", "margin"), [((1, 7), 1), ((1, 3), 1), ((0, 10), 1), ((0, 1), 1 / 6), ((0, 100), 100 / 6)]
)
def test_default_margin(ends, margin):
    assert Scale(*ends).default_margin == pytest.approx(margin)


@given(st.floats(-1e3, 1e3), st.floats(1e-3, 10))
def test_bound_is_strictly_increasing_and_inside(value, step):
    low, high = Scale(1, 7).bound(np.array([value, value + step]))
    assert 1 < low < high < 7


def test_bound_leaves_the_middle_alone():
    assert Scale(1, 7).bound(np.array([1.5, 4.0, 6.5])).tolist() == [1.5, 4.0, 6.5]
