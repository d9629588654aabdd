import numpy as np
import pytest
from planted import Scenario, plant

from holdsup.kernels.learners import Learner
from holdsup.kernels.pairs.magnitude import (
    bootstrap_range,
    bootstrap_spread,
    magnitudes,
    resampled_magnitudes,
    term_auc,
)

LEARNER = Learner("xgboost")


def test_resampling_does_not_inflate_a_magnitude_as_drawing_with_replacement_does():
    sample = plant(Scenario(correlation=0.0), "binary", 0).sample
    pairs = [(a, b) for a in range(8) for b in range(a + 1, 8)]
    observed = np.mean([magnitudes(LEARNER.fit(sample, seed), sample, pairs) for seed in range(3)])
    ours = resampled_magnitudes(sample, LEARNER, pairs, range(6), 0).mean()
    redrawn = np.random.default_rng(0).integers(0, len(sample), (6, len(sample)))
    repeated = np.mean([magnitudes(LEARNER.fit(sample.take(rows), 0), sample, pairs) for rows in redrawn])
    assert abs(ours - observed) < 0.5 * (repeated - observed)


def test_stretched_subsamples_of_a_mean_spread_as_its_standard_error():
    rng = np.random.default_rng(0)
    values = rng.normal(10, 1, 500)
    means = np.array([[rng.choice(values, 400, replace=False).mean()] for _ in range(2000)])
    assert bootstrap_spread(means).std() == pytest.approx(values.std() / np.sqrt(500), rel=0.06)


def test_the_terms_direction_comes_from_the_full_fit_so_its_auc_can_fall_below_a_half():
    sample = plant(Scenario(rows=200), "binary", 0).sample
    y = sample.target.y[:, None]
    assert term_auc(sample, np.hstack([y, -y, y]), np.arange(200), np.hstack([y, -y, -y])).tolist() == [
        1,
        1,
        0,
    ]


@pytest.mark.parametrize("draws", [5, 10, 200])
def test_the_bootstrap_range_holds_most_further_draws_however_few_it_rests_on(draws):
    rng = np.random.default_rng(0)
    low, high = bootstrap_range(rng.normal(10, 1, (draws, 2000)), 0.05)
    further = rng.normal(10, 1, 2000)
    assert ((low < further) & (further < high)).mean() == pytest.approx(0.94, abs=0.025)
