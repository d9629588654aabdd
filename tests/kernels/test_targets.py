import numpy as np
import pandas as pd
import pytest
from planted import KINDS, Scenario, plant
from sklearn.metrics import roc_auc_score
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.miscmodels.ordinal_model import OrderedModel

from holdsup.kernels.errors import InputError
from holdsup.kernels.model.fit import Fit
from holdsup.kernels.targets import Binary, Ordinal, Survival, infer_target


def sample_of(kind, rows=150, **settings):
    return plant(Scenario(rows=rows, mains="linear", **settings), kind, 1).sample


@pytest.mark.parametrize("kind", KINDS)
def test_residuals_and_information_are_the_derivatives_of_the_loss(kind):
    sample = sample_of(kind, twist="weights")
    target, weights, eta, direction = sample.target, sample.weights, 0.5 * sample.X[:, 0], sample.X[:, [3]]
    below, at, above = (weights @ target.loss(eta + h * direction[:, 0], weights) for h in (-1e-3, 0, 1e-3))
    working = target.working(eta, weights)
    assert working.residual @ direction == pytest.approx((below - above) / 2e-3, rel=1e-4)
    assert direction.T @ working.weigh(direction) == pytest.approx((below - 2 * at + above) / 1e-6, rel=1e-3)
    assert working.centre(direction).sum() == pytest.approx(working.residual @ direction[:, 0], rel=1e-5)


def test_the_cox_fit_and_its_score_residuals_agree_with_statsmodels():
    sample = sample_of("survival")
    X, target = sample.X[:, :3], sample.target
    theirs = PHReg(target.y, X, target.event, ties="breslow").fit()
    assert Fit.of(sample, {"x": X}, 1e3).coef[1:] == pytest.approx(theirs.params, abs=5e-3)
    untied = Survival(target.y + np.random.default_rng(0).random(len(X)), target.event)
    model = PHReg(untied.y, X, untied.event)
    ours = untied.working(X @ theirs.params, sample.weights)
    assert X.T @ ours.weigh(X) == pytest.approx(-model.hessian(theirs.params))
    risk, later = np.exp(X @ theirs.params), untied.y[None, :] >= untied.y[:, None]
    means = (later * risk) @ X / (later @ risk)[:, None]
    jumps = np.diag(untied.event) - (later * risk).T * untied.event / (later @ risk)
    assert ours.centre(X) == pytest.approx(jumps.sum(axis=1)[:, None] * X - jumps @ means)


def test_the_ordinal_fit_agrees_with_statsmodels():
    sample = sample_of("ordinal", 400)
    theirs = OrderedModel(sample.target.y, sample.X[:, :3], distr="logit").fit(method="bfgs", disp=False)
    assert Fit.of(sample, {"x": sample.X[:, :3]}, 1e3).coef[1:] == pytest.approx(theirs.params[:3], abs=5e-3)


def test_an_absent_grade_gets_no_probability():
    target = Ordinal(np.array([0, 0, 3, 3, 1, 1]), tuple("abcde"))
    cuts = target.cuts(np.zeros(6), np.ones(6))
    assert cuts == pytest.approx([np.log(0.5), np.log(2), np.log(2), np.inf])
    assert target.loss(np.zeros(6), np.ones(6)) == pytest.approx(np.full(6, np.log(3)))


@pytest.mark.parametrize("kind", KINDS)
def test_concordance_counts_what_a_loop_over_all_pairs_counts(kind):
    sample = sample_of(kind, twist="weights")
    y, eta = sample.target.y[:, None], sample.X[:, [0]].round(1)
    higher = y > y.T
    if kind == "survival":
        event = sample.target.event[:, None] > 0
        higher = event & ((y < y.T) | ((y == y.T) & ~event.T))
    pairs = higher * np.outer(sample.weights, sample.weights)
    expected = (pairs * ((eta > eta.T) + 0.5 * (eta == eta.T))).sum() / pairs.sum()
    assert sample.target.concordance(eta[:, 0], sample.weights) == pytest.approx(expected)


def test_the_weighted_auc_agrees_with_scikit_learn():
    sample = sample_of("binary", twist="weights")
    eta = sample.X[:, 0].round(1)
    expected = roc_auc_score(sample.target.y, eta, sample_weight=sample.weights)
    assert sample.target.score(eta, sample.weights) == pytest.approx(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_simulated_outcomes_follow_the_eta_that_they_are_given(kind):
    sample = sample_of(kind, 8000)
    fit = Fit.of(sample, {"x": sample.X}, 10.0)
    uniforms = np.random.default_rng(0).random(len(sample))
    drawn = sample.target.simulate(fit.eta, uniforms, fitted=fit.eta, weights=sample.weights)
    again = Fit.of(sample.with_target(drawn), {"x": sample.X}, 10.0)
    assert np.abs((again.coef - fit.coef) / np.sqrt(fit.covariance.diagonal())).max() < 4
    assert np.abs(drawn.y - sample.target.y).mean() > 0.2 * sample.target.y.std()
    assert np.bincount(drawn.strata()) == pytest.approx(np.bincount(sample.target.strata()), rel=0.12)


def test_two_labels_are_binary_and_unordered_text_is_refused():
    target = infer_target(["no", "yes", "no"])
    assert isinstance(target, Binary)
    assert (target.labels, target.y.tolist()) == (("no", "yes"), [0, 1, 0])
    graded = infer_target(pd.Categorical(["mid", "low", "high"], ["low", "mid", "high"], ordered=True))
    assert graded.y.tolist() == [1, 0, 2]
    with pytest.raises(InputError, match="no order"):
        infer_target(["a", "b", "c"])
