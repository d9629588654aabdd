"""The one score test: would these columns improve a fit, beyond everything that is already in it?

Each p-value is the largest that two kinds of variance give. The model's own variance fails under uneven
noise and dependent rows. The sandwich fails when few rows carry a column, as with rare events. They fail
on different samples, so a finding must pass under both.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtrc

from .algebra import summing, whitener
from .glm import Fit
from .sample import Sample

_EXACT_LEVERAGE = 256
_SKETCH = 64
_SMALLEST_P = 1e-300
_KEPT = 0.9  # of a drift, from one stretch of time to the next


class Tested(NamedTuple):
    """`statistic` is the model's chi-square, which measures gain. `p_value` is the robust one."""

    p_value: float
    statistic: float
    df: int

    @property
    def evidence(self) -> float:
        """About -2 log p under the model. It still orders findings when p underflows."""
        excess = max(self.statistic / self.df, 1) if self.df else 1
        return self.df * (excess - 1 - float(np.log(excess)))


@dataclass(frozen=True)
class Scores:
    """score: (k,). model, sandwiches: its (k, k) variances. size: (k,) its variance before projection.

    units: the fewest clusters, or rows, that a sandwich sums over.
    """

    score: np.ndarray
    model: np.ndarray
    sandwiches: list[np.ndarray]
    size: np.ndarray
    units: int

    def test(self, columns: Sequence[int] | np.ndarray | None = None) -> Tested:
        """Tests the columns together, by default all. Directions that the model already spans are no df."""
        chosen = np.arange(len(self.score)) if columns is None else np.asarray(columns, dtype=int)
        chosen = chosen[self.size[chosen] > 0]
        grid, scale = np.ix_(chosen, chosen), np.sqrt(self.size[chosen])
        whiten = whitener(self.model[grid] / np.outer(scale, scale), floor=1e-5) / scale[:, None]
        if not whiten.size:
            return Tested(1.0, 0.0, 0)
        score = whiten.T @ self.score[chosen]
        statistics = [float(score @ score)]
        for sandwich in self.sandwiches:
            variance = whiten.T @ sandwich[grid] @ whiten + 1e-9 * np.eye(len(score))
            # A sum of independent terms is at most their number, in units of their own squares. Only the
            # leverage corrections can take it further, and without limit once directions outnumber clusters.
            statistics.append(min(float(score @ np.linalg.solve(variance, score)), self.units))
        p_value = max(float(chdtrc(len(score), max(min(statistics), 0))), _SMALLEST_P)
        return Tested(p_value, statistics[0], len(score))


class ScoreTest:
    """Tests against one fit, or against fits to pieces of the outcome whose scores add up.

    `pieces` pairs each fit with its rows in `sample`. Rows are clustered as in the sample.
    With `drift`, an effect that only wanders over time counts as none.
    """

    def __init__(
        self, fit: Fit, pieces: Sequence[tuple[np.ndarray, Fit]] = (), *, drift: bool = True
    ) -> None:
        self.sample = fit.sample
        self._drift = drift and self.sample.time is not None
        self._pieces = [(rows, _Piece(piece)) for rows, piece in pieces] or [(slice(None), _Piece(fit))]
        codes = self.sample.clusterings()
        self._totals = [summing(own) for own in codes]
        self._cells = None
        if len(codes) == 2:
            self._cells = summing(np.unique(codes[0] * len(self.sample) + codes[1], return_inverse=True)[1])

    def test(self, columns: np.ndarray) -> Tested:
        """Tests (rows, k) columns together."""
        return self.scores([columns])[0].test()

    def scores(self, blocks: Sequence[np.ndarray]) -> list[Scores]:
        """The scores of several candidates, each (rows, any), which share the cost of one projection."""
        columns = np.asfortranarray(np.concatenate(blocks, axis=1))
        ends = np.cumsum([block.shape[1] for block in blocks])
        spans = [slice(end - block.shape[1], end) for end, block in zip(ends, blocks, strict=True)]
        terms = np.zeros(columns.shape, order="F")
        shares = np.zeros((self._totals[-1].shape[0] if self._drift else 0, columns.shape[1]))
        score, size = np.zeros((2, columns.shape[1]))
        models = [np.zeros((block.shape[1],) * 2) for block in blocks]
        for rows, piece in self._pieces:
            left = piece.project(columns[rows])
            at, weights = piece.fit.working, piece.fit.sample.weights
            score += left.T @ at.residual
            size += (at.curvature * weights * piece.dispersion) @ columns[rows] ** 2
            terms[rows] += piece.terms(left)
            if self._drift:
                shares += self._totals[-1][:, rows] @ (at.curvature[:, None] * left**2)
            left *= np.sqrt(weights * piece.dispersion)[:, None]
            weighed = at.weigh(left)
            for model, span in zip(models, spans, strict=True):
                model += left[:, span].T @ weighed[:, span]
        totals = [total @ terms for total in self._totals] or [terms]
        units = min(map(len, totals))
        if self._drift:
            totals[-1] = np.vstack([totals[-1], _memory(totals[-1], shares)])
        sandwiches = [[t[:, span].T @ t[:, span] for t in totals] for span in spans]
        if self._cells is not None:
            cells = self._cells @ terms
            for own, span in zip(sandwiches, spans, strict=True):
                own.append(_two_way(own[0], own[1], cells[:, span].T @ cells[:, span], size[span]))
        return [
            Scores(score[span], model, own, size[span], units)
            for model, own, span in zip(models, sandwiches, spans, strict=True)
        ]


@dataclass
class _Piece:
    """One fit, with the corrections for residuals that it has shrunk by fitting them."""

    fit: Fit

    @cached_property
    def _whitened(self) -> np.ndarray:
        """(rows, any): leverage is the curvature times a row's squared length. Wide designs are sketched."""
        width = len(self.fit.coef)
        axes = np.eye(width)
        if width > _EXACT_LEVERAGE:
            axes = np.random.default_rng(0).choice([-1.0, 1.0], (width, _SKETCH)) / np.sqrt(_SKETCH)
        return self._centred(self.fit.design @ solve_triangular(self.fit.factor, axes, lower=True, trans="T"))

    def _centred(self, columns: np.ndarray) -> np.ndarray:
        """Where cut points or a baseline hazard take the intercept's place, a column's level is arbitrary."""
        curvature = self.fit.working.curvature
        columns -= curvature @ columns / curvature.sum()
        return columns

    @cached_property
    def _leverage(self) -> np.ndarray:
        lengths = np.einsum("ij,ij->i", self._whitened, self._whitened)
        return np.minimum(self.fit.anchor.curvature * lengths, 0.9)

    @cached_property
    def dispersion(self) -> float:
        sample = self.fit.sample
        return sample.target.dispersion(self.fit.eta, sample.weights, float(self._leverage.mean()))

    @cached_property
    def _lost(self) -> np.ndarray:
        """(rows,) what the fit took from each cluster's total residual, shared out among its rows."""
        if not self.fit.sample.clusterings():
            return np.zeros(1)
        clusters, curvature = self.fit.sample.clusters(), self.fit.anchor.curvature
        total = summing(clusters)
        mass = total @ curvature + 1e-300
        leverage = ((total @ (curvature[:, None] * self._whitened)) ** 2).sum(axis=1) / mass
        by_rows = total @ (curvature * self._leverage) / mass
        growth = np.sqrt((1 - by_rows) / (1 - np.clip(leverage, by_rows, 0.9))) - 1
        return curvature * (growth * (total @ self.fit.working.residual) / mass)[clusters]

    def project(self, columns: np.ndarray) -> np.ndarray:
        return self._centred(self.fit.project(columns))

    def terms(self, left: np.ndarray) -> np.ndarray:
        terms = self.fit.working.centre(left) + self._lost[:, None] * left
        return terms / np.sqrt(1 - self._leverage)[:, None]


def _two_way(groups: np.ndarray, times: np.ndarray, cells: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The sandwich of a panel, whose groups and times both add variance.

    The rows of one group at one time are in both sandwiches. What time adds beyond them is never negative.
    """
    scale = np.sqrt(np.where(size > 0, size, 1))
    added, axes = np.linalg.eigh((times - cells) / np.outer(scale, scale))
    axes *= scale[:, None]
    return groups + (axes * np.maximum(added, 0)) @ axes.T


def _memory(totals: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(stretches, k): terms whose squares are the variance that a score gains by drifting slowly.

    A slope that wanders over the years lines up with any feature that does, such as unemployment. `totals`
    are the stretches' scores. A steady effect would give them in proportion to their `shares` of the
    information. What neighbours have in common beyond that is taken to fade slowly. The series is too short
    and too noisy to show how slowly.
    """
    left = totals - shares * totals.sum(axis=0) / (shares.sum(axis=0) + 1e-300)
    common = (left[1:] * left[:-1]).sum(axis=0) / ((left**2).sum(axis=0) + 1e-300)
    return left * np.sqrt(2 * np.maximum(common, 0) / (1 - _KEPT))


def simes(p_values: Sequence[float]) -> float:
    """One p-value for several tests of one hypothesis that rise and fall together."""
    ordered = np.sort(p_values)
    return float(np.min(ordered * len(ordered) / np.arange(1, len(ordered) + 1), initial=1.0))


def holm(p_values: Sequence[float] | np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Adjusted p-values. `weights` share alpha out unequally."""
    p = np.asarray(p_values, dtype=float)
    weights = np.ones(len(p)) if weights is None else weights
    order = np.argsort(p / weights, kind="stable")
    left = np.cumsum(weights[order][::-1])[::-1]
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate((p / weights)[order] * left)
    return np.minimum(adjusted, 1)


def mean_and_error(values: np.ndarray, sample: Sample) -> tuple[float, float]:
    """The weighted mean of one value a row, and its standard error with the sample's clusters."""
    mean = np.average(values, weights=sample.weights)
    shares = sample.weights * (values - mean) / sample.weights.sum()
    totals = [np.bincount(codes, shares) for codes in sample.clusterings()] or [shares]
    return float(mean), max(float(np.sqrt(t @ t * len(t) / max(len(t) - 1, 1))) for t in totals)
