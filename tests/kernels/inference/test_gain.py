import numpy as np
import pandas as pd
import pytest

from holdsup.kernels.inference.gain import gains, pair_losses
from holdsup.kernels.pairs.shape import shapes
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.splits import Folds


@pytest.fixture(scope="module")
def sample():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.standard_normal(3000), "b": rng.choice(["no", "yes"], 3000)})
    X["decoy"] = 0.8 * X["a"] + 0.6 * rng.standard_normal(3000)
    return Sample.of(X, X["a"] * np.where(X["b"] == "yes", 1, -1) + rng.standard_normal(3000))


def test_a_pair_that_is_half_of_the_variance_removes_half_of_the_loss_and_its_decoy_none(sample):
    losses = np.concatenate([pair_losses(sample, fold, [(0, 1)], [(1, 2)]) for fold in Folds(5, 0)])
    real, decoy = gains(sample.take(Folds(5, 0).tested(sample)), losses)
    low, high = real.interval(0.01)
    assert 0.45 < low < 0.5 < high < 0.55
    assert abs(decoy.share) < 0.002


def test_the_shape_shows_the_planted_slopes(sample):
    (shape,) = shapes(sample, [(0, 1)], [(0, 1)])
    assert (shape.feature.name, shape.line_labels) == ("a", ["no", "yes"])
    assert shape.eta == pytest.approx(np.outer([-1, 1], shape.x), abs=0.3)
    run = float(shape.contrast["high"]) - float(shape.contrast["low"])
    assert shape.contrast["effects"] == pytest.approx([-run, run], rel=0.15)
