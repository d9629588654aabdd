"""Ordered grades under the cumulative logit: P(y <= k) = expit(cut_k - eta)."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np
from scipy.special import expit, logit

from .base import Target, View, Working
from .binary import Binary, softplus
from .grades import Grades


@dataclass
class _OrdinalWorking(Working):
    """mixed: (rows, cuts) information between eta and the cuts. cut_scores: each row's score for them."""

    mixed: np.ndarray
    cut_scores: np.ndarray
    cut_covariance: np.ndarray

    def _cut_shift(self, columns: np.ndarray) -> np.ndarray:
        return self.cut_covariance @ (self.mixed.T @ columns)

    def weigh(self, columns: np.ndarray) -> np.ndarray:
        own = super().weigh(columns)
        return np.subtract(own, (self._cut_shift(columns).T @ self.mixed.T).T, out=own)

    def profiled(self, columns: np.ndarray) -> np.ndarray:
        sizes, axes = np.linalg.eigh(self.cut_covariance)
        return (axes * np.sqrt(sizes.clip(0))).T @ (self.mixed.T @ columns)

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
    ratio = "cumulative odds ratio"
    proportional = "odds", "cut"
    higher_is_better = False

    def link(self, eta: np.ndarray, weights: np.ndarray, horizon: float | None) -> Grades:
        present = self._grades[0]
        return Grades(
            self.labels, tuple(present.tolist()), tuple(self.cuts(eta, weights)[present[:-1]].tolist())
        )

    def views(self) -> dict[str, View]:
        return {"the target": View(np.arange(len(self)), self.y, True)}

    @property
    def grades(self) -> tuple[str, ...]:
        return self.labels

    @cached_property
    def _grades(self) -> tuple[np.ndarray, np.ndarray]:
        """The grades that occur, and each row's place among them."""
        present, grade = np.unique(self.y, return_inverse=True)
        return present, grade

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows])

    def strata(self) -> np.ndarray:
        return self.y

    def effective_size(self) -> float:
        return float(len(self) * (1 - ((np.bincount(self.y) / len(self)) ** 3).sum()))

    def cuts(self, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The most likely cut points given eta, (labels - 1,). An absent grade gets no width."""
        edges = np.concatenate([[-np.inf], self._fitted_cuts(eta, weights), [np.inf]])
        return edges[np.searchsorted(self._grades[0], np.arange(len(self.labels) - 1), side="right")]

    @cached_property
    def _latest(self) -> deque[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        return deque(maxlen=1)

    def _fitted_cuts(self, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A fit asks for the loss and then for the slopes at one eta, so the latest cuts are kept."""
        for old_eta, old_weights, cuts in self._latest.copy():
            if np.array_equal(old_eta, eta) and np.array_equal(old_weights, weights):
                return cuts
        self._latest.append((eta.copy(), weights.copy(), cuts := _fit_cuts(self._grades[1], eta, weights)))
        return cuts

    def loss(self, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return _loss(self.cuts(eta, weights), self.y, eta)

    def working(self, eta: np.ndarray, weights: np.ndarray) -> Working:
        return _working(self._fitted_cuts(eta, weights), self._grades[1], eta, weights)

    def dispersion(self, eta: np.ndarray, weights: np.ndarray, spent: float = 0.0) -> float:
        """Many parameters for few rows inflate a score statistic, as they would with a fitted variance."""
        return 1 / (1 - spent)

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

    def pieces(self, most: int = 3, fewest: int = 3) -> list[tuple[np.ndarray, Target]]:
        """Above or below a cut, for the cuts nearest to even quantiles. One grade alone has none."""
        present, grade = self._grades
        if len(present) < 2:
            return []
        at_most = np.cumsum(np.bincount(grade))[:-1] / len(self)
        shares = np.arange(1, fewest + 1) / (fewest + 1)
        cuts = present[np.unique([np.abs(at_most - share).argmin() for share in shares])]
        return [(np.arange(len(self)), Binary((self.y > cut).astype(float))) for cut in cuts]


def _bounds(cuts: np.ndarray, grade: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    edges = np.concatenate([[-np.inf], cuts, [np.inf]])
    return edges[grade], edges[grade + 1]


def _loss(cuts: np.ndarray, grade: np.ndarray, eta: np.ndarray) -> np.ndarray:
    # F(b) - F(a) = F(b) (1 - F(a)) (1 - exp(a - b)), which loses no digits in the tails.
    low, high = _bounds(cuts, grade)
    return softplus(eta - high) + softplus(low - eta) - np.log(-np.expm1(low - high))


class _Slopes:
    """The log-likelihood's derivatives by each row's lower and upper cut, and the cuts' own information."""

    def __init__(self, cuts: np.ndarray, grade: np.ndarray, eta: np.ndarray, weights: np.ndarray) -> None:
        low, high = _bounds(cuts, np.arange(len(cuts) + 1))
        below, above = expit(low[grade] - eta), expit(eta - high[grade])
        gaps = 1 / np.expm1(np.minimum(high - low, 700))
        self.low, self.high = -weights * (below + gaps[grade]), weights * (above + gaps[grade])
        self.residual = weights * (below - above)
        self.bend_low, self.bend_high = weights * below * (1 - below), weights * above * (1 - above)
        self.score = np.bincount(grade, self.high)[:-1] + np.bincount(grade, self.low)[1:]
        bend = np.bincount(grade, self.bend_high)[:-1] + np.bincount(grade, self.bend_low)[1:]
        squeeze = np.bincount(grade, weights) * gaps * (1 + gaps)
        beside = np.diag(squeeze[1:-1], 1) if len(cuts) else 0
        # The floor is for a cut that separates its grades, and has no curvature left.
        self.information = np.diag(bend + squeeze[:-1] + squeeze[1:] + 1e-10) - beside - np.transpose(beside)


def _working(cuts: np.ndarray, grade: np.ndarray, eta: np.ndarray, weights: np.ndarray) -> _OrdinalWorking:
    at, rows = _Slopes(cuts, grade, eta, weights), np.arange(len(eta))
    scores, mixed = np.zeros((2, len(eta), len(cuts) + 2))
    scores[rows, grade], scores[rows, grade + 1] = at.low, at.high
    mixed[rows, grade], mixed[rows, grade + 1] = -at.bend_low, -at.bend_high
    return _OrdinalWorking(
        at.residual,
        at.bend_low + at.bend_high,
        mixed[:, 1:-1],
        scores[:, 1:-1],
        np.linalg.inv(at.information),
    )


def _fit_cuts(grade: np.ndarray, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Newton's method on a concave likelihood, halving any step that disorders the cuts or loses."""
    shares = np.cumsum(np.bincount(grade, weights))[:-1] / weights.sum()
    cuts = logit(shares) * np.sqrt(1 + 0.35 * eta.var()) + eta.mean()
    for _ in range(50):
        at = _Slopes(cuts, grade, eta, weights)
        step = np.linalg.solve(at.information, at.score)
        size = np.abs(step).max(initial=0)
        # Over a step this short the curvature cannot double, so the step gains.
        if size > 0.1 * np.diff(cuts).min(initial=5):
            loss = weights @ _loss(cuts, grade, eta)
            for _ in range(40):
                if (np.diff(cuts + step) > 0).all() and weights @ _loss(cuts + step, grade, eta) <= loss:
                    break
                step /= 2
        elif size < 1e-4:
            return cuts + step
        cuts = cuts + step
    return cuts
