import numpy as np
import pytest
import statsmodels.api as sm
from planted import KINDS, Scenario, plant

from holdsup.kernels.inference.multiplicity import holm
from holdsup.kernels.inference.score_test import ScoreTest
from holdsup.kernels.model.fit import Fit
from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Binary


def sample_of(kind, rows=1500, **settings):
    return plant(Scenario(rows=rows, mains="linear", **settings), kind, 2).sample


def test_a_weak_prior_gives_the_weighted_logistic_fit():
    sample = sample_of("binary", twist="weights")
    model = sm.GLM(
        sample.target.y, sm.add_constant(sample.X), sm.families.Binomial(), var_weights=sample.weights
    )
    fit = Fit.of(sample, {"x": sample.X}, 1e3)
    assert [fit.intercept, *fit.coef[1:]] == pytest.approx(model.fit().params, abs=5e-3)
    assert fit.predict({"x": sample.X}, len(sample)) == pytest.approx(fit.eta)


@pytest.mark.parametrize("far", [1e3, 1e5, 1e6])
def test_outliers_that_the_line_fits_do_not_end_the_search_early(far):
    rng = np.random.default_rng(0)
    x = rng.random((3000, 1))
    y = rng.random(3000) < 0.1 + 0.4 * x[:, 0]
    usual = sm.Logit(y[5:], sm.add_constant(x[5:])).fit(disp=0).params[1]
    x[:5], y[:5] = far, True
    assert Fit.of(Sample.of(x, y), {"x": x}, 100).coef[1] == pytest.approx(usual, abs=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_adding_and_removing_blocks_equals_fitting_afresh(kind):
    sample = sample_of(kind)
    left, middle, right = np.split(sample.X, [2, 5], axis=1)
    changed = Fit.of(sample, {"left": left, "middle": middle}).extend({"right": right}).without("middle")
    assert changed.eta == pytest.approx(Fit.of(sample, {"left": left, "right": right}).eta, abs=0.02)


def test_separated_classes_and_repeated_columns_give_a_finite_fit():
    sample = sample_of("binary")
    separated = sample.with_target(Binary(1.0 * (sample.X[:, 0] > 0)))
    fit = Fit.of(separated, {"x": sample.X, "again": sample.X})
    assert np.isfinite(fit.eta).all()
    assert separated.target.score(fit.eta, sample.weights) > 0.999


def test_the_likeliest_prior_shrinks_noise_and_keeps_signal():
    sample = sample_of("continuous", correlation=0.0)
    noise = np.random.default_rng(0).standard_normal((len(sample), 30))
    empty = Fit.of(sample, {})
    assert (
        empty.extend_shrunk("new", noise).prior[-1]
        < 0.02
        < 0.1
        < empty.extend_shrunk("new", sample.X).prior[-1]
    )
    tuned = Fit.of(sample, {"x": sample.X, "noise": noise}).tuned(["x", "noise"])
    assert tuned.part("noise").std() < 0.05 < 0.8 < tuned.part("x").std()


def test_the_model_statistic_is_raos():
    sample = sample_of("binary")
    theirs = sm.GLM(sample.target.y, sm.add_constant(sample.X[:, :5]), sm.families.Binomial()).fit()
    ours = ScoreTest(Fit.of(sample, {"x": sample.X[:, :5]}, 1e3)).test(sample.X[:, 4:])
    assert ours.df == 3
    assert ours.statistic == pytest.approx(np.ravel(theirs.score_test(sample.X[:, 5:])[0])[0], rel=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_the_sandwich_is_near_the_models_variance_when_the_model_is_right(kind):
    sample = sample_of(kind, 6000)
    (scores,) = ScoreTest(Fit.of(sample, {"x": sample.X[:, :6]})).scores([sample.X[:, 6:]])
    assert scores.sandwiches[0] == pytest.approx(scores.model, rel=0.12)


def test_repeating_every_row_within_its_group_adds_no_evidence():
    sample = sample_of("continuous", 400)
    rows = np.repeat(np.arange(400), 5)
    repeated = type(sample).of(sample.X[rows], sample.target.y[rows], groups=rows)
    once, five = (
        ScoreTest(Fit.of(s, {"x": s.X[:, :5]})).test(s.X[:, [5]]).p_value for s in (sample, repeated)
    )
    assert np.log(five) == pytest.approx(np.log(once), rel=0.2)
    assert repeated.mean_and_error(repeated.target.y) == pytest.approx(sample.mean_and_error(sample.target.y))


def test_holm_agrees_with_statsmodels():
    p_values = [0.04, 0.001, 0.3, 0.011, 0.012]
    assert holm(p_values) == pytest.approx(sm.stats.multipletests(p_values, method="holm")[1])
