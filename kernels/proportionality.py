"""Proportional hazards and odds: does each feature act alike throughout follow-up, or at every cut?

A score test of each feature's product with a trend, and with a bend, over the target's `pieces`. For
hazards that is Grambsch and Therneau's test of Schoenfeld's residuals against the rank of time, and for
grades a score form of Brant's. The variance is a sandwich, since the pieces share rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from .inference.multiplicity import holm, simes
from .model.algebra import whitener
from .model.fit import Fit
from .model.information import information as information_of
from .model.probes import probes_for
from .model.smooth import TermFit
from .sample import Sample
from .sample.dependence import Dependence
from .targets import Target, Working
from .threads import one_thread

_SAME = 0.97
_CURVE_LEVEL = 0.01
_PIECES = 10
# The shares of alpha for a trend and for a bend. Most effects that change do so in one direction.
_SHARES = (0.8, 0.2)
# For so many failing features the fit moves on to allow for them. Any more are only projected out.
_REFITS = 3
_PRIOR = 3.0


@one_thread()
def proportionality(sample: Sample, alpha: float = 0.05, beside: np.ndarray | None = None) -> pd.DataFrame:
    """One row a feature, and none for a target that assumes no proportionality.

    The main effects are smooth. `beside` (rows,) is what any further terms, such as pairs, add to eta.

    p_value, p_adjusted: against an effect that is the same throughout, beside the changes of the features
                         that fail more clearly; Holm's correction.
    fails:               whether p_adjusted is at most alpha. False is no proof of proportionality.
    effect_1, ...:       in each piece, from the earliest period or lowest cut: the change in eta for one
                         standard deviation of the feature's trend, or of its effect if only that differs.
    """
    pieces = sample.target.pieces()
    effects = [f"effect_{k + 1}" for k in range(len(pieces))]
    table = pd.DataFrame(columns=["feature", "p_value", "p_adjusted", "fails", *effects])
    if len(pieces) < 2:
        return table.astype({"fails": bool})
    fit = TermFit.additive(sample).fit
    directions, spans = zip(*(_directions(fit, j) for j in range(len(sample.features))), strict=True)
    blocks: dict = dict(enumerate(spans))
    if beside is not None:
        blocks["beside"] = _span(beside[:, None])
    pooled = Fit.of(sample, blocks, _PRIOR)
    # Each direction as a combination of the design's columns, the intercept apart.
    columns = np.eye(len(pooled.coef))[1:]
    along = [
        [columns[:, pooled.block(j)] @ blocks[j].T @ one / len(sample) for one in own if one.shape[1]]
        for j, own in enumerate(directions)
    ]
    tests = _stepwise(pooled, along, alpha)
    coef = np.array([pooled.on(rows, target).coef[1:] for rows, target in pieces])
    found = []
    for name, own, p_values in zip(sample.names, along, tests, strict=True):
        shown = [one for one, p_value in zip(own, p_values, strict=True) if p_value <= alpha] or own
        slopes = coef @ shown[0] if shown else np.zeros((len(pieces), 1))
        found.append((name, simes(p_values), np.nan, False, *slopes[:, np.ptp(slopes, axis=0).argmax()]))
    table = pd.DataFrame(found, columns=table.columns)
    adjusted = holm(table.p_value.to_numpy())
    return table.assign(p_adjusted=adjusted, fails=adjusted <= alpha)


def _directions(fit: Fit, j: int) -> tuple[list[np.ndarray], np.ndarray]:
    """The columns in which a feature is tested, and those of its main effect, which span them.

    The trend shows an effect that changes sign and is absent on average, and the fitted effect a curve.
    """
    probes = probes_for(fit, j)
    trend = probes.columns(probes.shapes[: probes.trend] or probes.missing)
    effect = _span(fit.part(j)[:, None]) if probes.effect else trend[:, :0]
    plain = _span(np.column_stack([trend, probes.columns(probes.shapes[: probes.trend + 1])]))
    # Where the two nearly agree, their difference lies in a few rows of the tails and would only add noise.
    if trend.shape[1] == effect.shape[1] == 1 and abs(likeness := (trend * effect).mean()) > _SAME:
        tested = [np.sign(likeness) * effect]
    else:
        tested = [trend, effect]
    if probes.effect and not _adds(fit, j, plain):
        # Wiggles that may be noise would take up an effect's change, since high risks leave early.
        return [trend], plain
    return tested, _span(np.column_stack(tested))


def _adds(fit: Fit, j: int, plain: np.ndarray) -> bool:
    """Whether the fitted effect is clearly more than the `plain` columns can be, by Wald's test."""
    columns = np.column_stack([plain, fit.part(j)])
    information = columns.T @ fit.working.weigh(columns)
    statistic = (
        information[-1, -1]
        - information[-1, :-1] @ np.linalg.pinv(information[:-1, :-1]) @ information[-1, :-1]
    )
    freedom = max(fit.freedom[fit.block(j)].sum() - plain.shape[1], 1)
    return bool(chdtrc(freedom, max(statistic, 0)) < _CURVE_LEVEL)


def _span(columns: np.ndarray) -> np.ndarray:
    """Uncorrelated columns of mean 0 and variance 1 that span the same. One column keeps its sign."""
    centred = columns - columns.mean(axis=0)
    return centred @ whitener(centred.T @ centred / len(centred), share=1e-6, floor=1e-20)


def _stepwise(pooled: Fit, along: list[list[np.ndarray]], alpha: float) -> list[list[float]]:
    """A p-value for each direction of each feature.

    The clearest failure is allowed for before the next is sought, or its correlates would fail with it.
    """
    if not any(along):
        return [[] for _ in along]
    pieces = pooled.sample.target.pieces(_PIECES, _PIECES)
    scores = _Scores.of(pooled, pieces, np.zeros(1))
    free, left, tests = np.arange(len(scores.information)) < scores.width, list(range(len(along))), {}
    coef = np.zeros(len(free))
    while left:
        projection = scores.given(free)
        tests |= {j: scores.p_values(along[j], projection) for j in left}
        clearest = min(left, key=lambda j: simes(tests[j]))
        if simes(tests[clearest]) * len(left) > alpha:
            break
        left.remove(clearest)
        free |= np.tile(pooled.block(clearest)[1:], len(free) // scores.width)
        for _ in range(2 if left and len(along) - len(left) <= _REFITS else 0):
            coef[free] += np.linalg.solve(scores.information[np.ix_(free, free)], scores.score[free])
            scores = _Scores.of(pooled, pieces, coef)
    return [tests[j] for j in range(len(along))]


@dataclass(frozen=True)
class _Scores:
    """Of the design's `width` columns, then of their products with a trend, and then with a bend.

    squares: (k, k) parts of the sandwiches of the `score`, from each row's part in it over all its pieces.
    spreads: for the trend and the bend, how much more a score varies than its information says. Cuts share
             their rows' outcomes, and periods do not.
    """

    width: int
    score: np.ndarray
    squares: list[np.ndarray]
    information: np.ndarray
    spreads: np.ndarray

    @classmethod
    def of(cls, pooled: Fit, pieces: list[tuple[np.ndarray, Target]], coef: np.ndarray) -> Self:
        """At the pooled fit plus `coef`."""
        sample, design = pooled.sample, np.ascontiguousarray(pooled.design[:, 1:])
        shapes = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(pieces)), min(len(pieces) - 1, 2))
        width, size = design.shape[1], design.shape[1] * shapes.shape[1]
        changes = shapes @ np.broadcast_to(coef, size).reshape(-1, width)
        terms, information = np.zeros((len(design), shapes.shape[1], width)), np.eye(size) / _PRIOR**2
        residuals, masses = np.zeros((len(sample), len(pieces))), np.zeros(len(pieces))
        for k, (rows, target) in enumerate(pieces):
            own = design[rows]
            at = _levelled(target, pooled.eta[rows] + own @ changes[k], sample.weights[rows])
            own -= at.curvature @ own / at.curvature.sum()
            scored = at.centre(own)
            for degree, shape in enumerate(shapes[k]):
                terms[rows, degree] += shape * scored
            information += np.kron(np.outer(shapes[k], shapes[k]), information_of(own, at))
            residuals[rows, k], masses[k] = at.residual, at.curvature.sum()
        # Each shape, less what the simpler ones explain.
        contrasts = np.linalg.qr(np.sqrt(masses)[:, None] * shapes)[0] / np.sqrt(masses)[:, None]
        spreads = np.square(residuals @ contrasts[:, 1:]).sum(axis=0)
        terms = terms.reshape(len(terms), size)
        return cls(width, terms.sum(axis=0), sample.dependence.squares(terms), information, spreads)

    def given(self, free: np.ndarray) -> np.ndarray:
        """(k, k): takes a combination of the columns to what the `free` ones leave of it."""
        projection = np.eye(len(free))
        projection[free] -= np.linalg.solve(self.information[np.ix_(free, free)], self.information[free])
        return projection

    def p_values(self, directions: list[np.ndarray], projection: np.ndarray) -> list[float]:
        """For each (width, any) direction: its trend and its bend, by a weighted Bonferroni correction."""
        blocks = np.hsplit(projection, len(self.spreads) + 1)[1:]
        shares = _SHARES if len(blocks) > 1 else (1.0,)
        shapes = list(zip(blocks, self.spreads, shares, strict=True))
        return [
            min(1.0, *(self._p_value(block @ one, spread) / share for block, spread, share in shapes))
            for one in directions
        ]

    def _p_value(self, left: np.ndarray, spread: float) -> float:
        # A sandwich is too small for a rare level with no event, so the model's variance counts too.
        variances = [
            spread * left.T @ self.information @ left,
            *Dependence.settled([left.T @ own @ left for own in self.squares]),
        ]
        score = self.score @ left
        statistic = min(score @ np.linalg.pinv(own, hermitian=True) @ score for own in variances)
        return max(float(chdtrc(len(score), max(statistic, 0))), 1e-300)


def _levelled(target: Target, eta: np.ndarray, weights: np.ndarray) -> Working:
    """At eta plus the constant that suits this piece."""
    eta = eta - eta.mean() + target.start(weights)
    at = target.working(eta, weights)
    for _ in range(30):
        if abs(step := at.residual.sum() / at.curvature.sum()) < 1e-4:
            break
        eta = eta + np.clip(step, -1, 1)
        at = target.working(eta, weights)
    return at
