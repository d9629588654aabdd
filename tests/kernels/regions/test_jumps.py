import numpy as np
import pandas as pd
import pytest

from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.regions.jumps import SmoothPair
from holdsup.kernels.regions.proposers import plain_cut
from holdsup.kernels.sample import Sample


def smooth_pair(slope, seed, rows=600, missing=0.0):
    rng = np.random.default_rng(seed)
    a, b = rng.standard_normal((2, rows))
    b[rng.random(rows) < missing] = np.nan
    model = OutcomeModel(Sample.of(pd.DataFrame({"a": a, "b": b}), rng.normal(a * slope(b))))
    return SmoothPair(model, model.fit, 0, 1), b


def test_the_p_value_of_the_best_cut_counts_the_search():
    pairs = [smooth_pair(lambda b: b, seed)[0] for seed in range(60)]
    jumps = [pair.jump(pair.best_cut()) for pair in pairs]
    assert sum(jump.p_value <= 0.1 for jump in jumps) <= 8
    assert max(jump.p_gradual for jump in jumps) < 0.001


def test_the_scan_finds_the_cut_that_testing_each_in_turn_does():
    pair, b = smooth_pair(lambda b: 3.0 * (b > 0.5), 0, rows=300)
    slowly = min(np.sort(b)[150:260], key=lambda cut: pair.jump(cut).p_value)
    assert pair.best_cut() == plain_cut(np.sort(b), slowly) == pytest.approx(0.5, abs=0.05)


def test_missing_values_with_a_slope_of_their_own_are_no_jump():
    pair, _ = smooth_pair(lambda b: np.where(np.isnan(b), 4, b), 0, rows=2000, missing=0.3)
    assert pair.jump(pair.best_cut()).p_value > 0.05


def test_a_cut_is_no_rows_own_value_unless_many_share_it():
    assert plain_cut(np.array([0.0, 10, 20, 30]), 20) == 15
    assert plain_cut(np.array([0.0, 10, 20, 20, 20, 20, 20]), 20) == 20
