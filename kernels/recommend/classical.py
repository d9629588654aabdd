"""The checks that a clinical paper reports: Riley's budget, and tests of product terms in a regression."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc
from scipy.stats import false_discovery_control

from ..errors import InputError
from ..inference.score_test import ChiSquare, ScoreTest
from ..model.design import Columns, crossed
from ..model.fit import Fit
from ..model.information import information
from ..model.outcome import OutcomeModel
from ..model.refine import line_columns
from ..model.term import main_columns
from ..sample import Sample
from ..targets import Working
from ..threads import one_thread

SENSITIVITY = (0.85, 0.90, 0.95)
_NO_PRIOR = 100.0


def plain_columns(sample: Sample, j: int) -> Columns:
    """A feature as a regression takes it unasked: one column, or indicators for all levels but one."""
    if not sample.features[j].categorical:
        return line_columns(sample, j)
    return main_columns(sample, j)[:, 1:]


def linear_fit(sample: Sample) -> Fit:
    """The unpenalised linear, logistic, cumulative logit or Cox model."""
    return Fit.of(sample, {j: plain_columns(sample, j) for j in range(len(sample.features))}, _NO_PRIOR)


class ProductTester:
    """Score tests of product terms against one model, which is fitted once."""

    def __init__(self, fit: Fit) -> None:
        self.sample, self._against = fit.sample, ScoreTest(fit)
        # The engine's variance allows for overfitting, which the classical statistic does not.
        self._widening = self._against.dispersion if fit.dispersion == 1 else 1.0

    def test(self, a: str, b: str) -> tuple[float, int, float]:
        """The statistic, its degrees of freedom and its p-value.

        For independent rows of equal weight this is the classical test. Otherwise the p-value is robust.
        """
        return self.tests([(a, b)])[0]

    def tests(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[float, int, float]]:
        products = ((crossed(self._side(a), self._side(b)), None) for a, b in pairs)
        tested = (self._against.of(own).test() for own, _ in self._against.each_projected(products))
        return [*map(self._reported, tested)]

    def _reported(self, tested: ChiSquare) -> tuple[float, int, float]:
        classical = tested.df and not self.sample.dependence.clusterings and np.ptp(self.sample.weights) == 0
        statistic = tested.statistic * self._widening
        return statistic, tested.df, float(chdtrc(tested.df, statistic)) if classical else tested.p_value

    def _side(self, name: str) -> Columns:
        j = self.sample.index(name)
        return plain_columns(self.sample, j)[:, : 12 if self.sample.features[j].categorical else 1]


@one_thread()
def checks(
    model: OutcomeModel, pairs: pd.DataFrame, alpha: float, shrinkage: float
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The product terms' tests and Riley's budget, which share one linear fit."""
    linear = linear_fit(model.sample)
    return target_filter(linear, model.additive, pairs, alpha), _budget(linear, shrinkage, SENSITIVITY)


def target_filter(linear: Fit, flexible: Fit, pairs: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """The `ranked` pairs, each tested as a product term beside linear and beside flexible main effects.

    `target_confirmed` is Benjamini-Hochberg over these pairs alone. It shortlists, and is no verdict.
    """
    names = list(zip(pairs.strat, pairs.partner, strict=True))
    straight, curved = (ProductTester(fit).tests(names) if names else [] for fit in (linear, flexible))
    rows = [(own[2], *other) for own, other in zip(straight, curved, strict=True)]
    table = pd.DataFrame(rows, columns=["linear_p", "score_stat", "df", "target_p"], index=pairs.index)
    adjusted = false_discovery_control(table.target_p.to_numpy(dtype=float))
    return pairs.join(table).assign(target_p_fdr=adjusted, target_confirmed=adjusted < alpha)


@one_thread()
def riley_budget(
    sample: Sample, shrinkage: float = 0.9, grid: Sequence[float] = SENSITIVITY
) -> dict[str, Any]:
    """The most parameters in all at which a model's expected shrinkage factor is still `shrinkage`.

    Criterion (i) of Riley and others (2019), from the fit of the linear model. `p_spare` is what that model's
    own `p_base` parameters leave. With weights, `n` is Kish's effective number of rows.
    """
    return _budget(linear_fit(sample), shrinkage, grid)


def _budget(fit: Fit, shrinkage: float, grid: Sequence[float]) -> dict[str, Any]:
    if not all(0 < factor < 1 for factor in (shrinkage, *grid)):
        raise InputError("A shrinkage factor must lie between 0 and 1. The usual one is 0.9.")
    sample, target, weights = fit.sample, fit.sample.target, fit.sample.weights
    gram = information(fit.design, Working(weights, weights))
    n, base = len(sample) / float(np.mean(weights**2)), int(np.linalg.matrix_rank(gram, rtol=1e-12)) - 1
    constant = sample.constant_eta()
    null, fitted = (
        float(np.average(target.loss(eta, weights), weights=weights)) for eta in (constant, fit.eta)
    )
    linear = target.additive_noise
    lr = max(n * np.log(null / max(fitted, 1e-12 * null)) if linear else 2 * n * (null - fitted), 0.0)
    apparent = -np.expm1(-lr / n)
    if linear:
        r2 = max(1 - (1 - apparent) * (n - 1) / (n - base - 1), 0.0) if n > base + 1 else 0.0
    else:
        r2 = apparent * max(1 - base / lr, 0.0) if lr else 0.0
    most = {factor: (_most_linear if linear else _most)(n, r2, factor) for factor in (shrinkage, *grid)}
    return {
        "n": round(n),
        "events": None if target.events is None else int(target.events.sum()),
        "lr": float(lr),
        "p_base": base,
        "r2_cs_apparent": float(apparent),
        "heuristic_shrinkage": float(r2 / apparent) if apparent else 0.0,
        "r2_cs": float(r2),
        "shrinkage": shrinkage,
        "p_max": most[shrinkage],
        "p_spare": max(most[shrinkage] - base, 0),
    } | {f"p_max_S{factor:.2f}": most[factor] for factor in grid}


def _most(n: float, r2: float, factor: float) -> int:
    return int(n * (factor - 1) * np.log1p(-r2 / factor)) if r2 < factor else 0


def _most_linear(n: float, r2: float, factor: float) -> int:
    """A linear model's shrinkage is Copas's, 1 - (p - 2) / LR, at the apparent fit of p parameters."""
    counts = np.arange(1, int(n) - 1)
    lr = -n * np.log((1 - r2) * (n - counts - 1) / (n - 1))
    enough = np.logical_and.accumulate(counts - 2 <= (1 - factor) * lr)
    return int(enough.sum()) if r2 > 0 else 0
