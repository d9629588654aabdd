"""Ordered grades under the cumulative logit: P(y <= k) = expit(cut_k - eta)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import Self

import numpy as np
from scipy.special import expit, logit

from .base import Target, Working
from .binary import Binary


@dataclass
class _OrdinalWorking(Working):
    """mixed: (rows, cuts) information between eta and the cuts. cut_scores: each row's score for them."""

    mixed: np.ndarray
    cut_scores: np.ndarray
    cut_covariance: np.ndarray

    def _cut_shift(self, columns: np.ndarray) -> np.ndarray:
        return self.cut_covariance @ (self.mixed.T @ columns)

    def weigh(self, columns: np.ndarray) -> np.ndarray:
        return super().weigh(columns) - self.mixed @ self._cut_shift(columns)

    def centre(self, columns: np.ndarray) -> np.ndarray:
        return super().centre(columns) - self.cut_scores @ self._cut_shift(columns)


@dataclass
class Ordinal(Target):
    """`y` holds positions in `labels`, which run from lowest to highest."""

    y: np.ndarray
    labels: tuple[str, ...]

    kind = "ordinal"
    scale = "cumulative log-odds"
    metric = "rps"
    higher_is_better = False

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows])

    def strata(self) -> np.ndarray:
        return self.y

    def effective_size(self) -> float:
        return float(len(self) * (1 - ((np.bincount(self.y) / len(self)) ** 3).sum()))

    def cuts(self, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The most likely cut points given eta, (labels - 1,). An absent grade gets no width."""
        present, grade = np.unique(self.y, return_inverse=True)
        edges = np.r_[-np.inf, _fit_cuts(grade, eta, weights), np.inf]
        return edges[np.searchsorted(present, np.arange(len(self.labels) - 1), side="right")]

    def loss(self, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return _loss(self.cuts(eta, weights), self.y, eta)

    def working(self, eta: np.ndarray, weights: np.ndarray) -> Working:
        grade = np.unique(self.y, return_inverse=True)[1]
        return _derivatives(_fit_cuts(grade, eta, weights), grade, eta, weights)

    def boosting(self, weights: np.ndarray) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """The cut points move slowly and cost more than a tree, so they are refitted every tenth round."""
        rounds = count()
        low = high = np.zeros(len(self))

        def slopes(eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal low, high
            if next(rounds) % 10 == 0:
                low, high = _bounds(self.cuts(eta, weights), self.y)
            below, above = expit(low - eta), expit(eta - high)
            return weights * (above - below), weights * (below * (1 - below) + above * (1 - above))

        return slopes

    def simulate(
        self, eta: np.ndarray, uniforms: np.ndarray, *, fitted: np.ndarray, weights: np.ndarray
    ) -> Self:
        return replace(self, y=np.searchsorted(self.cuts(eta, weights), eta + logit(uniforms)))

    def score(self, eta: np.ndarray, weights: np.ndarray) -> float:
        """The ranked probability score, with the cut points fitted to these rows."""
        at_most = expit(self.cuts(eta, weights) - eta[:, None])
        observed = self.y[:, None] <= np.arange(len(self.labels) - 1)
        return float(np.average(((at_most - observed) ** 2).sum(axis=1), weights=weights))

    def pieces(self, most: int = 3) -> list[tuple[np.ndarray, Target]]:
        """Above or below a cut, for the cuts nearest to the quartiles."""
        at_most = np.cumsum(np.bincount(self.y))[:-1] / len(self)
        cuts = np.unique([np.abs(at_most - share).argmin() for share in (0.25, 0.5, 0.75)])
        return [(np.arange(len(self)), Binary((self.y > cut).astype(float))) for cut in cuts]


def _bounds(cuts: np.ndarray, grade: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    edges = np.r_[-np.inf, cuts, np.inf]
    return edges[grade], edges[grade + 1]


def _loss(cuts: np.ndarray, grade: np.ndarray, eta: np.ndarray) -> np.ndarray:
    # F(b) - F(a) = F(b) (1 - F(a)) (1 - exp(a - b)), which loses no digits in the tails.
    low, high = _bounds(cuts, grade)
    return np.logaddexp(0, eta - high) + np.logaddexp(0, low - eta) - np.log(-np.expm1(low - high))


def _derivatives(
    cuts: np.ndarray, grade: np.ndarray, eta: np.ndarray, weights: np.ndarray
) -> _OrdinalWorking:
    low, high = _bounds(cuts, grade)
    below, above = expit(low - eta), expit(eta - high)
    gap = 1 / np.expm1(np.minimum(high - low, 700))
    bend_low, bend_high = weights * below * (1 - below), weights * above * (1 - above)
    rows, edges = np.arange(len(eta)), len(cuts) + 2
    scores, mixed = np.zeros((2, len(eta), edges))
    scores[rows, grade], scores[rows, grade + 1] = -weights * (below + gap), weights * (above + gap)
    mixed[rows, grade], mixed[rows, grade + 1] = -bend_low, -bend_high
    widths = np.diff(np.eye(edges), axis=0)
    squeeze = np.bincount(grade, weights * gap * (1 + gap))
    information = np.diag(-mixed.sum(axis=0)) + widths.T @ (squeeze[:, None] * widths)
    covariance = np.linalg.inv(information[1:-1, 1:-1])
    return _OrdinalWorking(
        weights * (below - above), bend_low + bend_high, mixed[:, 1:-1], scores[:, 1:-1], covariance
    )


def _fit_cuts(grade: np.ndarray, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Newton's method on a concave likelihood, halving any step that disorders the cuts or loses."""
    shares = np.cumsum(np.bincount(grade, weights))[:-1] / weights.sum()
    cuts = logit(shares) * np.sqrt(1 + 0.35 * eta.var()) + eta.mean()
    loss = weights @ _loss(cuts, grade, eta)
    for _ in range(50):
        at = _derivatives(cuts, grade, eta, weights)
        step = at.cut_covariance @ at.cut_scores.sum(axis=0)
        if np.abs(step).max(initial=0) < 1e-4 and (np.diff(cuts + step) > 0).all():
            return cuts + step
        for _ in range(40):
            trial = cuts + step
            if (np.diff(trial) > 0).all() and (lower := weights @ _loss(trial, grade, eta)) <= loss:
                cuts, loss = trial, lower
                break
            step /= 2
    return cuts
