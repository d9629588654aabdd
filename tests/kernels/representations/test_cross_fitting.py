import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

from holdsup.kernels import screen_representations

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.standard_normal((600, 2)), columns=["a", "b"])
NOISE = RNG.standard_normal(600)
PRODUCT = {("a", "b"): {"product": "a * b"}}


class Memoriser(RegressorMixin, BaseEstimator):
    """Exact on the rows that it has seen, and their mean on any other."""

    def fit(self, X, y):
        self.seen_, self.mean_ = dict(zip(np.asarray(X)[:, 0], y, strict=True)), np.mean(y)
        return self

    def predict(self, X):
        return np.array([self.seen_.get(key, self.mean_) for key in np.asarray(X)[:, 0]])


def test_a_model_that_memorises_its_rows_still_leaves_the_pair_in_the_residuals():
    found = screen_representations(X, X.a * X.b + NOISE, PRODUCT, model=Memoriser())
    assert found.table.beta[0] > 0.5
    assert found.table.p_value[0] < 1e-6


@pytest.mark.parametrize("sign", [1, -1])
def test_weights_follow_their_rows_through_the_folds(sign):
    side = np.where(np.arange(600) < 300, 1, -1)
    weights = np.where(side == sign, 19, 1)
    found = screen_representations(X, side * X.a * X.b + 0.3 * NOISE, PRODUCT, model="Ridge", weights=weights)
    assert sign * found.table.beta[0] > 0.5
