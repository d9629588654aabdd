import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from holdsup.kernels import OrdinalDecomposition
from holdsup.kernels.ordinal.questions import distribution, questions

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.standard_normal((150, 2)), columns=["a", "b"])
Y = np.digitize(3 * X.a + RNG.logistic(size=150), [-1.5, 1.5])


def test_one_vs_following_asks_every_row_and_takes_differences_even_when_answers_cross():
    asked = [(r.tolist(), above.tolist()) for r, above in questions(np.arange(3), "one-vs-following")]
    assert asked == [([0, 1, 2], [False, True, True]), ([0, 1, 2], [False, False, True])]
    chances = distribution(np.array([[0.9, 0.3], [0.4, 0.5]]), "one-vs-following", np.arange(3), 3)
    np.testing.assert_allclose(chances, [[0.1, 0.6, 0.3], [0.5, 0.1, 0.4]], atol=1e-5)


def test_a_fitted_model_names_its_features_and_has_a_classifier_for_each_step():
    model = OrdinalDecomposition().fit(X, Y)
    assert (model.feature_names_in_.tolist(), model.n_features_in_) == (["a", "b"], 2)
    assert (model.classes_.tolist(), len(model.estimators_)) == ([0, 1, 2], 2)


def test_it_can_be_cross_validated():
    assert cross_val_score(OrdinalDecomposition(), X, Y, cv=3).min() > 0.55


def test_labels_that_are_too_few_or_missing_and_another_count_of_columns_are_refused():
    with pytest.raises(ValueError, match="inconsistent numbers"):
        OrdinalDecomposition().fit(X, Y[1:])
    with pytest.raises(ValueError, match="NaN"):
        OrdinalDecomposition().fit(X, np.r_[np.nan, Y[1:]])
    with pytest.raises(ValueError, match="3 features"):
        OrdinalDecomposition().fit(X.to_numpy(), Y).predict(np.zeros((1, 3)))
