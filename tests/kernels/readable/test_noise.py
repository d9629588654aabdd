import numpy as np
import pandas as pd
import pytest
from readable import KINDS, sample_of

from holdsup.kernels.model.fit import Fit
from holdsup.kernels.readable.fitting import Limits, ReadableFit
from holdsup.kernels.readable.noise import Noise
from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Amount, Binary


def normal(rng, rows):
    return pd.DataFrame(rng.normal(size=(rows, 6)), columns=list("abcdef"))


def truth(X):
    return (0.8 * X.a + 0.5 * X.b + 0.3 * X.d).to_numpy()


def counts(rng):
    X = normal(rng, 400)
    return Sample.of(X, Amount(1.0 * rng.poisson(np.exp(truth(X)) * rng.exponential(size=400))))


def wild(rng):
    X = normal(rng, 400)
    return Sample.of(X, truth(X) + rng.lognormal(0, 1.5, 400))


def sites(rng, count=12, panel=False, signal=truth, shock=1.0):
    """Three of the features, and a shock, belong to the site or the month."""
    X, site = normal(rng, 1080), np.arange(1080) % count
    X[["d", "e", "f"]] = rng.normal(size=(count, 3))[site]
    y = signal(X) + shock * rng.normal(size=count)[site] + rng.normal(size=1080)
    return Sample.of(
        X, y, **{"groups": np.arange(1080) // count, "time": site} if panel else {"groups": site}
    )


def months(rng, **settings):
    return sites(rng, 36, panel=True, **settings)


def pairs(fitted):
    return [key for key in fitted.effects if isinstance(key, tuple)]


@pytest.mark.parametrize("draw", [counts, wild, sites, months])
def test_noise_that_is_uneven_or_shared_is_not_learnt_as_curves_or_pairs(draw):
    fits = [ReadableFit.chosen(draw(np.random.default_rng(seed)), Limits()) for seed in range(4)]
    assert sum(len(pairs(own)) for own in fits) <= 1
    assert np.mean([own.fit.freedom.sum() for own in fits]) < 13


def fan(rng):
    X = normal(rng, 800)
    return Sample.of(X, truth(X) + rng.normal(size=800) * np.exp(0.35 * (X.a + X.b)))


def noisy_group(rng):
    X = normal(rng, 800).assign(e=1.0 * (rng.random(800) < 0.1))
    return Sample.of(X, truth(X) + rng.normal(size=800) * (1 + 2 * X.e))


def stray_events(rng):
    """Rare events, of which three fall where the features make them least likely."""
    X = normal(rng, 800)
    y = 2.5 * truth(X) + rng.logistic(size=800) > 4.5
    y[np.argsort(truth(X))[:3]] = True
    return Sample.of(X, Binary(1.0 * y))


@pytest.mark.parametrize("draw", [fan, noisy_group, stray_events])
def test_a_noisy_corner_or_a_stray_event_is_no_pair(draw):
    fits = [ReadableFit.chosen(draw(np.random.default_rng(seed)), Limits()) for seed in range(100, 115)]
    assert sum(bool(pairs(own)) for own in fits) <= 1


def test_a_real_pair_is_learnt_beside_a_noisy_group():
    sample = noisy_group(np.random.default_rng(0))
    y = sample.target.y + 0.4 * sample.X[:, 0] * sample.X[:, 2]
    assert pairs(ReadableFit.chosen(Sample.of(sample.X, y), Limits())) == [(0, 2)]


def test_a_real_curve_and_pair_of_monthly_features_are_learnt_among_shocks():
    def signal(X):
        return truth(X) + (X.e.abs() + 0.5 * X.a * X.d).to_numpy()

    rng = np.random.default_rng(0)
    fitted, new = ReadableFit.chosen(months(rng, signal=signal, shock=0.3), Limits()), normal(rng, 2000)
    assert pairs(fitted) == [(0, 3)]
    assert np.var(fitted.model().predict(new).prediction - signal(new)) < 0.15


def test_the_design_effect_is_that_of_a_random_intercept_though_the_fit_absorbs_half_the_shocks():
    rng, site, found = np.random.default_rng(0), np.arange(800) % 40, []
    for _ in range(20):
        X, y = rng.normal(size=(40, 20))[site], rng.normal(size=40)[site] + rng.normal(size=800)
        fit = Fit.of(Sample.of(X, y, groups=site), {"all": X})
        found.append(Noise(fit, fit.dispersion).design_effect(X) * fit.dispersion)
    assert np.mean(found) == pytest.approx(1 + 20, rel=0.3)


@pytest.mark.parametrize("kind", KINDS)
def test_independent_rows_with_ordinary_noise_have_no_design_effect(kind):
    assert {*ReadableFit.chosen(sample_of(kind), Limits()).sums[0].inflation.values()} == {1}
