"""Can a feature go? Only when an upper bound on what it would add to the others is small.

A feature's share is the loss that it would remove, beside the features that stay, over the loss that the
whole model removes. All the features that might go are taken out together, and each is then scored against
what is left. So of two near copies one comes back, and the other is judged beside it.
"""

from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri, chndtr, chndtrinc

from ..algebra import whitener
from ..basis import products
from ..glm import Fit
from ..score_test import ScoreTest, mean_and_error, simes
from .outcome import FLAT_PRIOR, MOST_REFITS, OutcomeModel, line_columns

_PARTNERS = 10
_SCANNED = 40
# More clusters than this are too many for other features' curves to single out.
_FEW_CLUSTERS = 300
_COLUMNS = ["feature", "status", "share", "share_high", "p_value", "p_adjusted", "p_effect"]


class _Contribution(NamedTuple):
    """`gain` is twice the loss removed in this sample. `laws` holds (scale, df) for each kind of variance.

    Over its scale, the gain is about a chi-square whose non-centrality is the true gain over that scale.
    """

    gain: float
    laws: list[tuple[float, float]]
    p_effect: float

    def estimate(self) -> float:
        return self.gain - min((scale * df for scale, df in self.laws), default=0.0)

    def p_above(self, limit: float) -> float:
        """The p-value against a true gain of `limit` or more."""
        return max((float(chndtr(x, df, limit / s)) for x, s, df in self._statistics()), default=0.0)

    def upper(self, level: float) -> float:
        return max((s * float(chndtrinc(x, df, level)) for x, s, df in self._statistics()), default=0.0)

    def _statistics(self) -> list[tuple[float, float, float]]:
        """(chi-square, scale, df). One that is low even for no effect is luck, and earns no tighter bound."""
        return [(float(np.clip(self.gain / s, chdtri(df, 0.75), 1e7)), s, df) for s, df in self.laws]


def confirm_exclusions(
    model: OutcomeModel,
    alpha: float,
    margin: float,
    *,
    keep: Collection[int] = (),
    varying: Collection[int] = (),
    directions: np.ndarray | None = None,
) -> pd.DataFrame:
    """One row a feature.

    varying:    features whose effect may not be proportional, and so may cancel on average.
    directions: (rows, features) what a black box credits to each feature, on rows that it was not fitted to.

    share, share_high:   the estimate, and a bound that holds for all features at once.
    p_value, p_adjusted: against a share of `margin` or more. p_effect: against no effect at all.
    status: passes; kept, paired or needed; or, for want of proof, uncertain (the bound is too high), hinted
            (an effect may show), proportionality, absorbed (the others stand in for it in these clusters),
            or together (those that pass add up to the margin).
    """
    sample, count = model.sample, len(model.sample.features)
    fixed = {j: "paired" for pair in model.pairs for j in pair} | dict.fromkeys(keep, "kept")
    scorer = _Scorer(model, directions)
    walds = {j: _wald(model, j) for j in range(count) if j not in fixed}
    found: dict[int, _Contribution] = {}
    # A feature that matters only beside another one has to be seen while that one is still in.
    suspected = sorted((j for j in walds if walds[j] <= alpha), key=lambda j: -walds[j])
    for j in suspected[:MOST_REFITS]:
        found |= scorer.contributions(model.fit.without(*_keys(j)), [j])
    out = [j for j in walds if walds[j] > alpha or (j in found and found[j].p_effect > alpha)]

    fit = model.fit.without(*(key for j in out for key in _keys(j)))
    found |= scorer.contributions(fit, out)
    while wanted := [j for j in out if found[j].p_effect * count <= alpha]:
        while wanted:
            best = max(wanted, key=lambda j: found[j].estimate())
            out.remove(best)
            fit = fit.extend({best: model.flexible(best)})
            fit = fit.extend({("line", best): line_columns(sample, best)}, FLAT_PRIOR)
            found |= scorer.contributions(fit, wanted := [j for j in wanted if j != best])
            wanted = [j for j in wanted if found[j].p_effect * count <= alpha]
        found |= scorer.contributions(fit, out)

    explained, rows, spent = _explained(model), {}, 0.0
    for j in sorted(found, key=lambda j: found[j].estimate()):
        own = found[j]
        share, high = (
            min(max(gain, 0) / explained, 1.0) if explained > 0 else np.nan
            for gain in (own.estimate(), own.upper(min(alpha / count, 0.2)))
        )
        p_value = own.p_above(margin * explained) if explained > 0 else 1.0
        if own.p_effect * count <= alpha:
            status = "needed"
        elif j in varying:
            status = "proportionality"
        elif own.p_effect <= alpha or (p_value * count <= alpha and scorer.in_products(fit, j) <= alpha / 2):
            status = "hinted"
        elif p_value * count > alpha:
            status = "uncertain"
        elif scorer.absorbed(fit, j):
            status = "absorbed"
        else:
            spent += own.estimate() / explained
            status = "passes" if spent <= margin else "together"
        rows[j] = (status, share, max(share, high), p_value, min(p_value * count, 1.0), own.p_effect)
    unscored = [np.nan] * 5
    return pd.DataFrame(
        [(sample.names[j], *rows.get(j, (fixed.get(j, "needed"), *unscored))) for j in range(count)],
        columns=_COLUMNS,
    )


def _keys(j: int) -> tuple[Hashable, Hashable]:
    return j, ("line", j)


def _wald(model: OutcomeModel, j: int) -> float:
    """The p-value of the feature's blocks, or of its slope if that is clearer."""
    fit, chosen = model.fit, model.fit.block(*_keys(j))
    slope = fit.design[:, chosen].T @ model.trends[j][:, :1]
    variance = (slope.T @ model.covariance[np.ix_(chosen, chosen)] @ slope).sum()
    statistic = (fit.coef[chosen] @ slope).sum() ** 2 / variance if variance > 0 else 0.0
    return min(model.wald(*_keys(j))[1], float(chdtrc(1, statistic)))


class _Scorer:
    """A feature may act through its curve, a straight product with a leading feature, or the black box."""

    def __init__(self, model: OutcomeModel, directions: np.ndarray | None) -> None:
        self.model, self.directions = model, directions
        sizes = [model.fit.part(*_keys(j)).var() for j in range(len(model.trends))]
        self.leading = np.argsort(sizes, kind="stable")[::-1]

    def contributions(self, fit: Fit, features: list[int]) -> dict[int, _Contribution]:
        # An effect that wanders is still a reason to keep a feature.
        against = ScoreTest(fit, drift=False)
        return {j: self._contribution(fit, against, j) for j in features}

    def in_products(self, fit: Fit, j: int) -> float:
        """A rough p-value for a product with one or two other features, which trees can miss altogether."""
        trends, at = self.model.trends, fit.working
        others = [trends[k][:, :1] for k in self.leading[self.leading != j][:_SCANNED]]
        others, own = np.column_stack([np.ones(len(fit.eta)), *others]), trends[j][:, :1].sum(axis=1)
        scores = others.T @ ((own * at.residual)[:, None] * others)
        noises = (at.residual**2, at.curvature * fit.sample.weights * fit.dispersion)
        variances = np.maximum(*((others**2).T @ ((own**2 * noise)[:, None] * others**2) for noise in noises))
        squares = (scores**2 / (variances + 1e-300))[np.triu_indices(len(scores), 1)]
        # Dependent rows inflate these scores, and the median shows by how much.
        inflation = (
            max(float(np.median(squares)) / 0.455, 1) if fit.sample.clusterings() and len(squares) else 1
        )
        return min(float(chdtrc(1, squares.max(initial=0) / inflation)) * max(len(squares), 1), 1.0)

    def absorbed(self, fit: Fit, j: int) -> bool:
        """Whether the feature varies mostly between few clusters, and the fit spans most of it.

        A curve in one economic series can give each vintage its own level. Any other series then adds nothing
        in these vintages, whatever it would add in the next.
        """
        own = self.model.trends[j][:, :1].sum(axis=1)
        half, few = own @ own / 2, max(_FEW_CLUSTERS, 2 * len(fit.coef))
        between = [
            np.bincount(codes, own) ** 2 @ (1 / np.bincount(codes))
            for codes in fit.sample.clusterings()
            if codes.max() < few
        ]
        return max(between, default=0) > half and np.square(fit.project(own[:, None])).sum() < half

    def _contribution(self, fit: Fit, against: ScoreTest, j: int) -> _Contribution:
        trends = self.model.trends
        trend, curve = trends[j][:, :1], self.model.flexible(j)
        partners = [products(trend, trends[k][:, :1]) for k in self.leading[self.leading != j][:_PARTNERS]]
        seen = trend[:, :0] if self.directions is None else self.directions[:, [j]]
        columns = np.column_stack([trend, curve, *partners, seen])
        (scores,) = against.scores([columns])
        width, own = columns.shape[1], trend.shape[1] + curve.shape[1]
        parts = [range(trend.shape[1]), range(own), range(width - seen.shape[1], width), range(width)]
        # A sandwich of so few clusters would show no effect, and here it is seeing none that can mislead.
        sighted = scores if scores.units > width else replace(scores, sandwiches=[])
        tests = [sighted.test(part) for part in parts if len(part)]
        p_effect = simes([test.p_value for test in tests if test.df])

        left = fit.project(columns)
        size = np.sqrt(fit.working.curvature @ columns**2) + 1e-150
        information = left.T @ fit.working.weigh(left)
        whiten = whitener(information / np.outer(size, size), floor=1e-5) / size[:, None]
        score, laws = whiten.T @ scores.score, []
        for variance in (whiten.T @ v @ whiten for v in (scores.model, *scores.sandwiches)):
            if (total := float(np.trace(variance))) > 0:
                # Satterthwaite's scale, or the variance along the effect itself where that is larger.
                scale = max((variance**2).sum() / total, score @ variance @ score / (score @ score + 1e-300))
                laws.append((float(scale), total / scale))
        return _Contribution(float(score @ score), laws, p_effect)


def _explained(model: OutcomeModel) -> float:
    """Twice the loss that the whole model removes, less overfitting and one standard error."""
    fit, sample = model.fit, model.sample
    target, weights = sample.target, sample.weights
    removed = target.loss(sample.constant_eta(), weights) - target.loss(fit.eta, weights)
    mean, error = mean_and_error(2 * removed, sample)
    parameters = len(fit.coef) - fit.penalty @ model.covariance.diagonal() / fit.dispersion
    residual = fit.working.residual
    spreads = [np.square(np.bincount(codes, residual)).sum() for codes in sample.clusterings()]
    noise = max([residual @ residual, *spreads]) / fit.working.curvature.sum()
    return float((mean - error) * len(sample) - parameters * noise)
