import numpy as np
import pandas as pd
import pytest

from holdsup.kernels.pairs.shape import ends, shapes
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.features import Feature


def test_the_contrast_lies_between_quartiles_whatever_the_outcome_and_has_the_textbook_interval():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": np.arange(1800) % 9, "arm": rng.integers(2, size=1800)})
    y = 0.5 * X.dose * X.arm + rng.normal(size=1800)
    found, other = (shapes(Sample.of(X, own), [(0, 1)], [(0, 1)])[0].contrast for own in (y, y * X.dose))
    assert [(own["low"], own["high"], own["at"]) for own in (found, other)] == [("2", "6", ["0", "1"])] * 2
    assert found["interval"][0] < 2 < found["interval"][1]
    # No narrower than for a known line, and no wider than for four cells' means.
    line, cells = 4 / np.sqrt(1800 * X.dose.var() / 4), np.sqrt(4 / 100)
    assert 0.9 * line < np.ptp(found["interval"]) / 3.92 < 1.1 * cells


@pytest.mark.parametrize(
    ("feature", "counts", "expected"),
    [
        (Feature("x", "category", ("a", "b", "c")), {0: 10, 1: 20, 2: 70}, [1, 2]),
        (Feature("x"), {0: 90, 1: 10}, [0, 1]),
        (Feature("x"), {0: 85, 3: 5, 4: 5, 9: 5}, [0, 4]),
        (Feature("x"), {1: 50, np.nan: 50}, [1, np.nan]),
        (Feature("x"), {0: 99, 1: 1}, []),
    ],
)
def test_the_ends_of_a_contrast(feature, counts, expected):
    np.testing.assert_equal(ends(feature, np.repeat([*map(float, counts)], [*counts.values()])), expected)
