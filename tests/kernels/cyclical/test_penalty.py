import numpy as np
import pytest

from holdsup.kernels import CyclicalBinner

RNG = np.random.default_rng(0)
HOUR = RNG.integers(0, 24, 3000)
Y = RNG.random(3000) < 0.15 + 0.35 * (HOUR < 3) + 0.12 * np.isin(HOUR, [11, 12, 13])


def fitted(**settings):
    return CyclicalBinner(permutations=0, **settings).fit(HOUR, Y)


def test_a_penalty_chooses_the_count_with_the_most_iv_less_that_much_a_bin():
    counts = np.arange(1, 7)
    objectives = np.array([fitted(min_bins=k, max_bins=k).result_.objective for k in counts.tolist()])
    penalties = np.geomspace(0.001, 1, 16)
    chosen = [fitted(penalty=penalty).n_bins_ for penalty in penalties]
    assert chosen == [counts[np.argmax(objectives - penalty * counts)] for penalty in penalties]
    assert set(chosen) >= {1, 2, 4, 6}


def test_the_fitted_figures_are_those_of_the_rows_in_each_bin():
    binner = fitted(penalty=0.1, smoothing=0)
    night = HOUR < 3
    p, q = (np.array([night[rows].mean(), 1 - night[rows].mean()]) for rows in (Y, ~Y))
    assert (binner.split_points_.tolist(), binner.n_bins_) == ([0, 3], 2)
    assert binner.iv_ == pytest.approx((q - p) @ np.log(q / p))
    np.testing.assert_array_equal(binner.transform(HOUR)[:, 0], ~night)
    np.testing.assert_allclose(binner.woe_[:2], np.log(q / p))
    np.testing.assert_allclose(binner.transform_woe([1, 12])[:, 0], np.log(q / p))
