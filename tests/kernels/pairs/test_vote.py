import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from holdsup.kernels.pairs.vote import settled, vote


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.floats(0.8, 1.0), st.integers(20, 150), st.sampled_from([0.01, 0.05, 0.1]), st.integers(0, 999))
def test_stopping_early_never_changes_a_vote(observed, most, alpha, seed):
    null = np.random.default_rng(seed).random(most)
    stop = next(n for n in range(1, most + 1) if settled(np.array([observed]), null[:n, None], most, alpha))
    full = vote(observed, null, most, alpha, early_stop=False)
    assert full.p_value == pytest.approx((1 + (null >= observed).sum()) / (1 + most))
    assert vote(observed, null[:stop], most, alpha, early_stop=True).won == full.won


def test_a_stopped_p_value_is_valid_under_the_null():
    draws = np.random.default_rng(0).random((4000, 101))
    p_values = np.array([vote(row[0], row[1:], 100, 0.05, early_stop=True).p_value for row in draws])
    for level in (0.05, 0.2, 0.5):
        assert (p_values <= level).mean() == pytest.approx(level, abs=0.025)


def test_a_pair_that_the_learner_never_used_cannot_win():
    assert vote(0.0, np.zeros(100), 100, 0.05, early_stop=True) == (1.0, 5, False)
