import numpy as np
import pandas as pd
import pytest

from holdsup.kernels.inference.score_test import ScoreTest
from holdsup.kernels.model import around
from holdsup.kernels.model.around import Around, fit_near
from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.regions.jumps import SmoothPair
from holdsup.kernels.representations.share import shares
from holdsup.kernels.sample import Sample

ROWS, PAIR = 12_000, (0, 1)


def model_of(step, **design):
    """Feature 2 follows feature 1. Feature 3 is a noisy copy of the product, and like neither side."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((ROWS, 8))
    X[:, 2] += X[:, 1]
    X[:, 3] = 3 * X[:, 3] + X[:, 0] * X[:, 1]
    y = rng.normal(0.3 * X.sum(axis=1) + X[:, 0] * (0.2 * X[:, 1] + step * (X[:, 1] > 0.5)))
    return OutcomeModel(Sample.of(pd.DataFrame(X).add_prefix("x"), y, **design)).with_terms([PAIR])


def test_blocks_are_held_unless_they_resemble_the_pair_or_move_with_it():
    _, reduced, whole = Around.of(model_of(0.0), PAIR)
    assert {key for key in reduced.owners if isinstance(key, int)} == {0, 1, 2, 3}
    np.testing.assert_allclose(reduced.eta, whole.eta, atol=0.01)


def test_with_few_groups_no_block_is_held():
    _, reduced, whole = Around.of(model_of(0.0, groups=np.arange(ROWS) % 50), PAIR)
    assert reduced.owners == whole.owners


@pytest.mark.parametrize("step", [0.0, 0.6])
def test_a_jump_and_a_share_are_those_of_the_whole_model(step, monkeypatch):
    model = model_of(step)
    product = {"product": model.sample.X[:, 0] * model.sample.X[:, 1]}

    def figures():
        full, reduced, _ = Around.of(model, PAIR)
        jump = SmoothPair(model, reduced, *PAIR).jump(0.5)
        return np.log(jump), shares(full, reduced, product)["product"].interval(0.05)

    jump, bounds = figures()
    monkeypatch.setattr(around, "LARGE", np.inf)
    whole_jump, whole_bounds = figures()
    assert (jump[0] < np.log(0.01)) == bool(step)
    np.testing.assert_allclose(jump, whole_jump, rtol=0.05, atol=0.1)
    np.testing.assert_allclose(bounds, whole_bounds, atol=0.011)


def test_a_larger_subset_gets_the_whole_models_evidence_from_fewer_columns():
    model, subsets = model_of(0.0), [(0, 1, 4), (0, 4, 5)]
    near = fit_near(model, subsets)
    assert {key for key in near.owners if isinstance(key, int)} == {0, 1, 2, 4, 5}
    fast, slow = (ScoreTest(fit).terms(model, subsets) for fit in (near, model.fit))
    for subset in subsets:
        assert fast[subset].p_value == pytest.approx(slow[subset].p_value, rel=0.1)
