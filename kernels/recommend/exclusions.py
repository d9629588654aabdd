"""Can a feature go? Only when an upper bound on what it would add to the others is small.

A feature's share is the loss that it would remove, beside the features that stay, over the loss that the
whole model removes. All the features that might go are taken out together, and each is then scored against
what is left. So of two near copies one comes back, and the other is judged beside it.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri, chndtr, chndtrinc, ndtr, ndtri

from ..inference.influence import Influence, sketch
from ..inference.multiplicity import simes
from ..inference.score_test import ScoreTest
from ..inference.status import Evidence, Status
from ..model.algebra import whitener
from ..model.design import crossed, joined
from ..model.fit import Fit
from ..model.information import information
from ..model.outcome import OutcomeModel
from ..model.refine import FLAT_PRIOR, line_columns, main_keys
from ..model.term import main_columns
from ..sample.discretised import runs
from .curves import MOST_REFITS
from .rare import constant, unseen

_PARTNERS = 10
# In a costly model, a feature with so small a p-value by Wald's test is scored without its products.
_PLAINLY_NEEDED = 1e-10
_SCANNED = 40
_RUN = 2048
# More clusters than this are too many for other features' curves to single out.
_FEW_CLUSTERS = 300


@dataclass(frozen=True)
class Exclusion(Evidence):
    """Its p-values are against a share of `margin` or more, and `p_effect` against no effect at all.

    `share_high` is a bound that holds at once for all the features that might go. `unseen` says why the rows
    have no information on the feature, or on one of its levels.
    """

    share: float | None = None
    share_high: float | None = None
    p_effect: float | None = None
    unseen: str | None = None


class Credited(NamedTuple):
    """(any, features) `values` that a black box credits to each feature, in `rows` that it has not seen."""

    rows: np.ndarray
    values: np.ndarray


class _Contribution(NamedTuple):
    """`gain` is twice the loss removed in this sample. `laws` holds (scale, df) for each kind of variance.

    Over its scale, the gain is about a chi-square whose non-centrality is the true gain over that scale.
    """

    gain: float
    laws: list[tuple[float, float]]
    p_effect: float

    def estimate(self) -> float:
        return self.gain - max((scale * df for scale, df in self.laws), default=0.0)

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
    directions: Credited | None = None,
) -> dict[int, Exclusion]:
    """`varying` lists the features whose effect may not be proportional, and so may cancel on average."""
    sample, count = model.sample, len(model.sample.features)
    fixed = {j: Status.PAIRED for pair in model.terms for j in pair} | dict.fromkeys(keep, Status.KEPT)
    scorer = _Scorer(model, directions)
    blank = {j: why for j in range(count) if j not in fixed and (why := constant(sample.X[:, j]))}
    walds = {j: _wald(model, j) for j in range(count) if j not in fixed and j not in blank}
    found: dict[int, _Contribution] = {}
    # A feature that matters only beside another one has to be seen while that one is still in.
    suspected = sorted((j for j in walds if walds[j] <= alpha), key=lambda j: -walds[j])
    for j in suspected[:MOST_REFITS]:
        found |= scorer.contributions(
            model.fit.without(*main_keys(j)), [j], alone=model.fit.costly and walds[j] <= _PLAINLY_NEEDED
        )
    out = [j for j in walds if walds[j] > alpha or (j in found and found[j].p_effect > alpha)]

    fit = model.fit.without(*(key for j in out for key in main_keys(j)))
    found |= scorer.contributions(fit, out)
    while wanted := [j for j in out if found[j].p_effect * count <= alpha]:
        while wanted:
            best = max(wanted, key=lambda j: found[j].estimate())
            out.remove(best)
            fit = fit.extend({best: main_columns(sample, best)})
            fit = fit.extend({main_keys(best)[1]: line_columns(sample, best)}, FLAT_PRIOR)
            found |= scorer.contributions(fit, wanted := [j for j in wanted if j != best])
            wanted = [j for j in wanted if found[j].p_effect * count <= alpha]
        found |= scorer.contributions(fit, out)

    explained, spent = _explained(model), 0.0
    rows = {j: Exclusion(Status.UNSEEN, unseen=why) for j, why in blank.items()}
    # Only a feature that might go can be dropped wrongly, and few can have the margin's share at once.
    at_risk = sum(own.p_above(margin * max(explained, 0)) < 1 - alpha / count for own in found.values())
    family, against = int(np.clip(at_risk, 1, np.ceil(1 / margin))), ScoreTest(fit, drift=False)
    in_products = cache(partial(scorer.in_products, fit))
    for j in sorted(found, key=lambda j: found[j].estimate()):
        own, doubt = found[j], None
        share, high = (
            min(max(gain, 0) / explained, 1.0) if explained > 0 else None
            for gain in (own.estimate(), own.upper(min(alpha / family, 0.2)))
        )
        p_value = own.p_above(margin * explained) if explained > 0 else 1.0
        if own.p_effect * count <= alpha:
            status = Status.NEEDED
        elif j in varying:
            status = Status.NOT_PROPORTIONAL
        elif own.p_effect <= alpha or (p_value * family <= alpha and in_products()[j] <= alpha / 2):
            status = Status.HINTED
        elif p_value * family > alpha:
            status = Status.UNCERTAIN
        elif doubt := unseen(fit, against, j, alpha / family):
            status = Status.UNSEEN
        elif scorer.absorbed(fit, j):
            status = Status.ABSORBED
        else:
            spent += own.estimate() / explained
            status = Status.PASSES if spent <= margin else Status.TOGETHER
        high = None if share is None or high is None else max(share, high)
        if doubt:
            rows[j] = Exclusion(status, p_effect=own.p_effect, unseen=doubt)
        else:
            adjusted = min(p_value * family, 1.0)
            rows[j] = Exclusion(
                status, p_value, adjusted, share=share, share_high=high, p_effect=own.p_effect
            )
    return {j: rows.get(j) or Exclusion(fixed.get(j, Status.NEEDED)) for j in range(count)}


def _wald(model: OutcomeModel, j: int) -> float:
    """The p-value of the feature's blocks, or of its slope if that is clearer."""
    fit, chosen = model.fit, model.fit.block(*main_keys(j))
    slope = fit.design[:, chosen].T @ model.trend(j)[:, :1]
    variance = (slope.T @ fit.rough_covariance[np.ix_(chosen, chosen)] @ slope).sum()
    statistic = (fit.coef[chosen] @ slope).sum() ** 2 / variance if variance > 0 else 0.0
    return min(fit.wald(*main_keys(j))[1], float(chdtrc(1, statistic)))


class _Scorer:
    """A feature may act through its curve, a straight product with a leading feature, or the black box."""

    def __init__(self, model: OutcomeModel, directions: Credited | None) -> None:
        self.model, self.directions = model, directions
        self.trends = [model.trend(j)[:, :1] for j in range(len(model.probes))]
        sizes = [model.fit.part(*main_keys(j)).var() for j in range(len(self.trends))]
        self.leading = np.argsort(sizes, kind="stable")[::-1]

    def contributions(
        self, fit: Fit, features: list[int], *, alone: bool = False
    ) -> dict[int, _Contribution]:
        # An effect that wanders is still a reason to keep a feature.
        against = ScoreTest(fit, drift=False)
        return {j: self._contribution(fit, against, j, 0 if alone else _PARTNERS) for j in features}

    def in_products(self, fit: Fit) -> list[float]:
        """For each feature, a rough p-value for a product with one or two others, which trees can miss."""
        leading, at = self.leading[: _SCANNED + 1], fit.working
        trends = joined([own if own.shape[1] else np.zeros((len(own), 1)) for own in self.trends])
        a, b = np.triu_indices(len(leading) + 1, 1)
        unit = np.sqrt(np.mean(at.residual**2)) + 1e-150
        residual, noise = at.residual / unit, at.curvature * fit.sample.weights * fit.dispersion / unit**2
        sums = np.zeros((3, len(self.trends), len(a)))
        for rows in runs(len(noise), _RUN):
            own = np.asarray(trends[rows], dtype=np.float32).T
            others = np.vstack([np.ones_like(own[:1]), own[leading]])
            both = others[a] * others[b]
            sums[0] += (own * residual[rows].astype(np.float32)) @ both.T
            noises = np.array([residual[rows] ** 2, noise[rows]], dtype=np.float32)[:, None]
            sums[1:] += own**2 * noises @ np.square(both, out=both).T
        squares, owners = sums[0] ** 2 / (sums[1:].max(axis=0) + 1e-300), np.r_[-1, leading]
        return [_largest(fit, own[(owners[a] != j) & (owners[b] != j)]) for j, own in enumerate(squares)]

    def absorbed(self, fit: Fit, j: int) -> bool:
        """Whether the feature varies mostly between few clusters, and the fit spans most of it.

        A curve in one economic series can give each vintage its own level. Any other series then adds nothing
        in these vintages, whatever it would add in the next.
        """
        own = np.asarray(self.trends[j]).sum(axis=1)
        half, few = own @ own / 2, max(_FEW_CLUSTERS, 2 * len(fit.coef))
        between = [
            c.totals(own) ** 2 @ (1 / c.sizes) for c in fit.sample.dependence.clusterings if len(c) <= few
        ]
        return max(between, default=0) > half and np.square(fit.project(own[:, None])).sum() < half

    def _contribution(self, fit: Fit, against: ScoreTest, j: int, products: int) -> _Contribution:
        trends = self.trends
        trend, curve = trends[j], main_columns(fit.sample, j)
        partners = [crossed(trend, trends[k]) for k in self.leading[self.leading != j][:products]]
        seen = np.zeros((len(trend), int(self.directions is not None)))
        if self.directions is not None:
            seen[self.directions.rows, 0] = self.directions.values[:, j]
            # What the black box has seen counts only if the outcome follows it.
            seen = seen[:, fit.project(seen).T @ fit.working.residual > 0]
        columns = joined([trend, curve, *partners, seen])
        scores = against.of(projected := against.projected(columns))
        width, own = columns.shape[1], trend.shape[1] + curve.shape[1]
        parts = [range(trend.shape[1]), range(own), range(width - seen.shape[1])]
        # A sandwich of so few clusters would show no effect, and here it is seeing none that can mislead.
        sighted = scores if scores.units > width else replace(scores, sandwiches=[])
        tests = [sighted.test(part) for part in parts if len(part)]
        p_values = [test.p_value for test in tests if test.df]
        if self.directions is not None:
            # Each fold's outcomes also made the other folds' directions, which can double the variance.
            p_seen = sighted.test([width - 1]).p_value if seen.size else 1.0
            p_values.append(float(ndtr(ndtri(p_seen / 2) / np.sqrt(2))))
        p_effect = simes(p_values)

        size = np.sqrt(projected.size / against.dispersion) + 1e-150
        whiten = (
            whitener(information(projected.lefts[0], fit.working) / np.outer(size, size), floor=1e-5)
            / size[:, None]
        )
        score, laws = whiten.T @ scores.score, []
        for variance in (whiten.T @ v @ whiten for v in (scores.model, *scores.sandwiches)):
            if (total := float(np.trace(variance))) > 0:
                # Satterthwaite's scale, or the variance along the effect itself where that is larger.
                scale = max((variance**2).sum() / total, score @ variance @ score / (score @ score + 1e-300))
                laws.append((float(scale), total / scale))
        return _Contribution(float(score @ score), laws, p_effect)


def _explained(model: OutcomeModel) -> float:
    """Twice the loss that the whole model removes, less overfitting and half a standard error.

    Errors add in quadrature, and a feature's gain has the larger one, so half of this one is enough.
    """
    fit, sample = model.fit, model.sample
    target, weights = sample.target, sample.weights
    removed = target.loss(sample.constant_eta(), weights) - target.loss(fit.eta, weights)
    mean, error = sample.mean_and_error(2 * removed)
    residual = fit.working.residual
    by_chance = fit.freedom.sum() * (residual @ residual) / fit.working.curvature.sum()
    if sample.dependence.clusterings:
        # Only the directions that vary between clusters gain more by chance. Hutchinson's trace finds them.
        terms = Influence(fit).terms(fit.whitened(sketch(len(fit.coef), len(sample))))
        by_chance = max(by_chance, *(np.trace(own) for own in sample.dependence.sandwiches(terms)))
    return float((mean - error / 2) * len(sample) - by_chance)


def _largest(fit: Fit, squares: np.ndarray) -> float:
    """Bonferroni's p-value for the largest of some chi-squares."""
    # Dependent rows inflate these scores, and the median shows by how much.
    dependent = fit.sample.dependence.clusterings and len(squares)
    inflation = max(float(np.median(squares)) / 0.455, 1) if dependent else 1
    return min(float(chdtrc(1, squares.max(initial=0) / inflation)) * max(len(squares), 1), 1.0)
