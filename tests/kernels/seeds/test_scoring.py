import numpy as np
import pytest

from holdsup.kernels.sample import Sample
from holdsup.kernels.seeds.scoring import independent_units, sampling_errors


def test_the_sampling_error_is_the_spread_over_fresh_rows_and_copies_in_a_group_do_not_shrink_it():
    def draw(seed, copies=1):
        rng, groups = np.random.default_rng(seed), np.arange(300).repeat(copies)
        eta = rng.normal(size=300)
        y = rng.logistic(eta) > 0
        return Sample.of(eta[groups, None], y[groups], groups=groups if copies > 1 else None)

    truth = np.std([rows.target.score(rows.X[:, 0], rows.weights) for rows in map(draw, range(200))])
    for rows in (draw(0), draw(0, copies=8)):
        own, paired = sampling_errors(rows, [rows.X[:, 0], -rows.X[:, 0]], 0)
        assert own[0] == pytest.approx(truth, rel=0.25)
        assert paired == pytest.approx([0, 2 * own[0]])


def test_the_error_rests_on_the_fewest_of_groups_times_and_events():
    rows = np.arange(400)
    X, y = rows[:, None], np.sin(rows)
    assert independent_units(Sample.of(X, y, groups=rows % 40, time=rows // 200)) == pytest.approx(2)
    assert independent_units(Sample.of(X, y, groups=rows // 300)) == pytest.approx(1.6)
    assert independent_units(Sample.of(X, rows < 8)) == pytest.approx(8, rel=0.05)
