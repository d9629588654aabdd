import numpy as np
import pandas as pd
import pytest
from readable import KINDS, outcome, sample_of, table
from scipy.optimize import minimize

from holdsup.kernels.model.bounds import bounded
from holdsup.kernels.model.fit import Fit
from holdsup.kernels.readable.fitting import Limits, ReadableFit
from holdsup.kernels.readable.plan import Advice
from holdsup.kernels.sample import Sample

PAIRS = Advice(pairs=(("age", "dose"), ("dose", "town"), ("dose", "visits"), ("age", "hour")))


def fitted(sample, monotone, advice=None):
    return ReadableFit.chosen(sample, Limits(monotone=monotone), advice).monotone(monotone)


def test_a_bounded_fit_is_what_a_general_optimiser_finds():
    X = np.random.default_rng(0).normal(size=(300, 4))
    sample = Sample.of(X, outcome("binary", X @ [1, -1, 0.5, 0.2]))
    free, rows = Fit.of(sample, {0: X}), np.array([[0, 0, 1.0, 0, 0], [0, -1, 0, 1, 0], [0, 0, 0, 0, 1]])
    slow = minimize(
        lambda coef: (
            sample.target.loss(sample.constant_eta() + free.combine(coef), None).sum()
            + free.penalty @ coef**2 / 2
        ),
        np.zeros(5),
        constraints={"type": "ineq", "fun": lambda coef: rows @ coef},
    )
    np.testing.assert_allclose(bounded(free, lambda coef: rows).coef, slow.x, atol=5e-3)


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(KINDS)))
def test_a_constraint_holds_exactly_for_any_values_of_the_others_however_the_data_resists(seed, kind):
    frame, eta = table(700, seed)
    eta = eta + np.nan_to_num(2 * np.sin(6 * frame.dose) * ((frame.age - 50) / 20 + (frame.town == "Ayr")))
    sample = sample_of(kind, 700, seed).with_target(outcome(kind, eta, seed))
    model, rng = fitted(sample, {"dose": "down", "age": "up"}, PAIRS).model(), np.random.default_rng(seed)
    assert sum(term.form == "pair" for term in model.terms) >= 4
    others = table(40, seed + 10)[0].assign(
        age=rng.uniform(0, 100, 40),
        dose=rng.uniform(-0.2, 1.2, 40),
        town=rng.choice(["Ayr", "Bude", "Cork", "New"], 40),
    )
    others = others.mask(rng.random(others.shape) < 0.1)
    for name, sign, grid in (("dose", -1, np.linspace(-0.2, 1.2, 141)), ("age", 1, np.linspace(0, 100, 141))):
        rows = others.loc[others.index.repeat(141)].assign(**{name: np.tile(grid, 40)})
        values = model.encoded(rows)
        rises = sign * np.diff(sum(term.effect(values) for term in model.terms).reshape(40, 141))
        assert rises.min() >= 0
        assert rises.sum(axis=1).max() > 0.3


def test_auto_follows_the_data_and_a_constraint_that_is_true_costs_nothing():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 2)), columns=["a", "b"])
    truth = 2 * np.tanh(X.a) * (2 + np.tanh(X.b)) - 4 * X.b
    sample = Sample.of(X, outcome("continuous", truth.to_numpy()))
    own, free = fitted(sample, {"a": "auto", "b": "auto"}), fitted(sample, {})
    assert own.signs == {0: 1, 1: -1}
    assert np.std(own.fit.eta - truth) < 1.02 * np.std(free.fit.eta - truth)
