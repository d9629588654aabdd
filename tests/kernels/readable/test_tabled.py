from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from readable import KINDS, outcome, sample_of

from holdsup.kernels.inference.influence import Influence
from holdsup.kernels.model.basis import Basis
from holdsup.kernels.model.codings import POOLED, Levels, Ramps
from holdsup.kernels.model.design import Design
from holdsup.kernels.model.term import Factor
from holdsup.kernels.readable import intervals
from holdsup.kernels.readable.cross_validation import recommended
from holdsup.kernels.readable.description import describe
from holdsup.kernels.readable.fitting import Limits, ReadableFit
from holdsup.kernels.readable.plan import Advice
from holdsup.kernels.readable.tabled import grid_of
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.discretised import LARGE
from holdsup.kernels.scorecard.result import advised_card
from holdsup.kernels.scorecard.settings import CardSettings

PAIRS = Advice(pairs=(("dose", "town"), ("age", "dose"), ("hour", "visits")))
FEW = Limits(max_pairs=3, choosing_rows=1000)
FLAGS = Basis(levels=(9.0,), special=(9.0, 1.0), missing=True)


@pytest.mark.parametrize(
    "coding",
    [
        *(
            Ramps("x", FLAGS, knots, ())
            for knots in [(), (2.0,), (0.0, 1.0, 2.5), (-1.0, 0.0, 0.5, 2.0, 3.0)]
        ),
        Levels("x", Basis(levels=(0.0, 2.0))),
        Levels("x", Basis(levels=(1.0, 3.0), missing=True)),
    ],
)
def test_a_grid_gives_the_columns_of_its_coding(coding):
    x = np.resize([np.nan, POOLED, 0, 1, 2, 3, 9, 0.5, 1e30], LARGE)
    factor, grid = Factor.of(coding, {"x": x}), grid_of(coding, x)
    np.testing.assert_allclose(
        grid.to_rows(factor.centred({"x": grid.points})), factor.centred({"x": x}), atol=1e-6
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_from_tables_is_the_mode_of_the_dense_design_on_every_row(kind):
    sample = sample_of(kind, LARGE)
    fitted = ReadableFit.chosen(sample, FEW, PAIRS)
    fit = fitted.fit
    dense = np.column_stack(
        [np.ones(LARGE), *(own.columns(sample.values) for own in fitted.effects.values())]
    )
    assert isinstance(fit.design, Design)
    np.testing.assert_allclose(fit.information, dense.T @ fit.anchor.weigh(dense), atol=1e-2)
    np.testing.assert_allclose(fit.eta, sample.constant_eta() + dense @ fit.coef, atol=1e-5)
    gradient = dense.T @ fit.working.residual - fit.penalty * fit.coef
    assert gradient @ fit.covariance @ gradient < 0.01 * fit.dispersion**2


def test_the_search_finds_a_pair_from_tables():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(LARGE, 4)), columns=list("abcd"))
    sample = Sample.of(X, outcome("binary", (X.a + 0.4 * X.b * X.c).to_numpy()))
    assert [key for key in ReadableFit.chosen(sample, Limits()).effects if isinstance(key, tuple)] == [(1, 2)]


@pytest.mark.parametrize("card", [False, True])
def test_a_level_and_a_feature_that_no_sample_would_show_are_learnt_from_all_the_rows(card):
    rng, rows = np.random.default_rng(0), 250_000
    X = pd.DataFrame({"a": rng.normal(size=rows), "weak": rng.integers(2, size=rows)})
    X["gap"] = np.where(np.arange(rows) < 400, np.nan, rng.integers(2, size=rows))
    eta = (X.a + 0.1 * X.weak + 0.2 * X.gap.fillna(10)).to_numpy()
    sample, limits = Sample.of(X, outcome("binary", eta)), Limits(max_pairs=0, choosing_rows=300)
    if card:
        model = advised_card(sample, replace(limits, scorecard=CardSettings()), Advice())
    else:
        built = recommended(sample, limits, Advice(), None)
        model = built.models["recommended"]
        assert len(built.fitted.fit.sample) == rows
    odds = model.predict(pd.DataFrame({"a": 0, "weak": [0, 1, 0], "gap": [0, 0, np.nan]})).log_odds
    assert odds[1] - odds[0] == pytest.approx(0.1, abs=0.04)
    assert odds[2] - odds[0] == pytest.approx(2, abs=0.5)


@pytest.mark.parametrize(
    ("kind", "grouped"), [("continuous", False), ("continuous", True), ("survival", False)]
)
def test_the_errors_of_a_large_fit_are_those_from_every_rows_influence(kind, grouped, monkeypatch):
    rng, site = np.random.default_rng(0), np.arange(LARGE) % 200
    X = pd.DataFrame({"a": rng.normal(size=LARGE), "b": rng.normal(size=200)[site]})
    noise = (
        rng.normal(size=200)[site] if grouped else 2 * X.a * rng.normal(size=LARGE) * (kind == "continuous")
    )
    sample = Sample.of(X, outcome(kind, (X.a + X.b + noise).to_numpy()), groups=site if grouped else None)
    fitted = ReadableFit.chosen(sample, replace(FEW, max_pairs=0))
    fit, ends = fitted.fit, dict.fromkeys("ab", np.array([-0.7, 0.7]))
    contrasts = np.zeros((2, len(fit.coef)))
    for j, own in fitted.effects.items():
        contrasts[j, fit.block(j)] = np.diff(own.columns(ends), axis=0)[0]
    exact = Influence(fit).uncertainty(np.arange(len(fit.coef)) > 0).errors(contrasts[:, 1:])
    np.testing.assert_allclose([intervals.Errors(fit)(own[None])[0] for own in contrasts], exact)
    monkeypatch.setattr(intervals, "_MOST_CELLS", 0)
    np.testing.assert_allclose(intervals.Errors(fit)(contrasts), exact)


@pytest.mark.parametrize("kind", ["ordinal", "binary"])
def test_a_large_panel_is_decomposed_or_bounded_and_described(kind, monkeypatch):
    monkeypatch.setattr(intervals, "_MOST_CELLS", 0)
    rows = np.arange(2 * LARGE)
    sample = replace(sample_of(kind, len(rows)).select([0, 1, 2]), groups=rows // 20, time=rows % 20)
    limits = replace(FEW, max_pairs=1, monotone={"age": "up"} if kind == "binary" else {})
    built = recommended(sample, limits, advice := Advice(pairs=PAIRS.pairs[:1]), None, compared=True)
    grid = pd.DataFrame({"age": np.arange(20, 80), "dose": 0.5, "town": "Cork"})
    etas = {name: own.forecast(own.encoded(grid), len(grid)).eta for name, own in built.models.items()}
    if kind == "binary":
        assert np.diff(etas["recommended"]).min() >= 0 > np.diff(etas["unconstrained"]).min()
    else:
        np.testing.assert_allclose(etas["one-vs-next"], etas["cumulative link"], atol=0.15)
    ratios = describe(built.fitted.model(), built.fitted, advice).ratios.query("feature == 'dose'")
    influence = Influence(built.fitted.fit)
    monkeypatch.setattr(
        intervals.Errors,
        "__call__",
        lambda _, rows: np.r_[*(influence.along(own[None]).errors(np.eye(1)) for own in rows)],
    )
    alone = describe(built.fitted.model(), built.fitted, advice).ratios.query("feature == 'dose'")
    assert (alone.high - alone.low > 0.02).all()
    # The positive part of a matrix of variances is at least that of each of them.
    assert ((ratios.high - ratios.low) / (alone.high - alone.low)).between(1 - 1e-9, 1.3).all()
