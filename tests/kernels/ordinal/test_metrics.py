import numpy as np
import pytest
from sklearn import metrics

from holdsup.kernels import InputError
from holdsup.kernels.ordinal.metrics import ordinal_metrics


def test_the_metrics_agree_with_scikit_learn_when_the_lowest_and_a_middle_class_are_absent():
    rng = np.random.default_rng(0)
    y, weights = rng.choice([1, 3, 4], 200), rng.uniform(0.2, 2, 200)
    chances = rng.dirichlet(np.ones(5), 200) / 2 + np.eye(5)[np.where(rng.random(200) < 0.5, y, 2)] / 2
    guess, order = chances.argmax(axis=1), np.array(["poor", "fair", "good", "better", "best"])
    found = ordinal_metrics(order[y], chances, order, sample_weight=weights)
    weighed = {"sample_weight": weights}
    expected = {
        "accuracy": metrics.accuracy_score(y, guess, **weighed),
        "within_one": np.average(abs(y - guess) <= 1, weights=weights),
        "mae": metrics.mean_absolute_error(y, guess, **weighed),
        "mse": metrics.mean_squared_error(y, guess, **weighed),
        "linear_kappa": metrics.cohen_kappa_score(y, guess, labels=range(5), weights="linear", **weighed),
        "quadratic_kappa": metrics.cohen_kappa_score(
            y, guess, labels=range(5), weights="quadratic", **weighed
        ),
        "log_loss": metrics.log_loss(y, chances, labels=range(5), **weighed),
        "rps": sum(
            np.average((chances[:, : k + 1].sum(axis=1) - (y <= k)) ** 2, weights=weights) for k in range(4)
        ),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_the_rarer_metrics_match_a_case_worked_by_hand():
    chances = [[0.0, 0.5, 0.5], [0.0, 0.5, 0.5], [0.5, 0.0, 0.5]]
    found = ordinal_metrics([20, 30, 30], chances, [10, 20, 30], y_pred=[20, 20, 30])
    assert found["linear_cross_entropy"] == pytest.approx(4 / 3 * np.log(2))
    assert found["quadratic_cross_entropy"] == pytest.approx(2 * np.log(2))
    assert found["closeness"] == pytest.approx(np.log(1 / 6 * 5 / 6 * 1 / 3) / np.log(1 / 6 * 1 / 3 * 1 / 3))
    assert (found["spearman"], found["kendall"]) == pytest.approx((0.5, 0.5))


def test_one_class_leaves_kappa_undefined_and_a_missing_column_is_refused():
    found = ordinal_metrics([1, 1], [[0, 1, 0], [0, 1, 0]], [0, 1, 2])
    assert (found["accuracy"], found["rps"]) == (1, 0)
    assert np.isnan(found["quadratic_kappa"])
    with pytest.raises(InputError, match="each of the 3 classes"):
        ordinal_metrics([1, 2], [[1, 0], [0, 1]], [0, 1, 2])
