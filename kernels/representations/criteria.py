"""Tests of whether a candidate explains residuals.

As in the score test, a p-value is the larger of those by the model's variance and by the sandwich.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr

from ..errors import InputError, unknown_name
from ..model.algebra import whitener
from .residuals import Residuals

_LANDMARKS = 16
_SPACED_ROWS = 400
_KEPT_SHARE = 1e-4


class Outcome(NamedTuple):
    """`beta` is the slope, where the criterion has one."""

    beta: float
    statistic: float
    p_value: float


class Criterion(ABC):
    by_scores = False
    """Whether it sees the rows only through their scores and variances, so that they can be bundled."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    def columns(self, candidate: np.ndarray) -> np.ndarray:
        """(rows, k): the directions that are tested, once the base model is projected out of them."""
        return candidate[:, None]

    @abstractmethod
    def test(self, columns: np.ndarray, residuals: Residuals, rng: np.random.Generator) -> Outcome: ...

    def statistic(self, columns: np.ndarray, residuals: Residuals, rng: np.random.Generator) -> float:
        return self.test(columns, residuals, rng).statistic

    def strength(self, columns: np.ndarray, residuals: Residuals, outcome: Outcome) -> float:
        """What the winner has most of."""
        return abs(outcome.statistic)

    def __call__(self, candidate: Any, residuals: Any, seed: int = 0) -> Outcome:
        """The test of two plain vectors, with nothing but their means taken out."""
        values, left = np.asarray(candidate, dtype=float), np.asarray(residuals, dtype=float)
        if values.ndim != 1 or values.shape != left.shape or not np.isfinite([values, left]).all():
            raise InputError("Give the candidate and the residuals as finite vectors of one length.")
        if not np.ptp(values):
            raise InputError("The candidate is constant, so there is nothing to test.")
        columns = self.columns(values)
        return self.test(columns - columns.mean(axis=0), Residuals.plain(left), np.random.default_rng(seed))


@dataclass(frozen=True)
class Ols(Criterion):
    """The slope of the residuals on the candidate. Its t statistic has HC3 errors, by any clusters."""

    by_scores = True

    @property
    def name(self) -> str:
        return "ols"

    def strength(self, columns: np.ndarray, residuals: Residuals, outcome: Outcome) -> float:
        """The loss that it would remove. A robust t would favour a bounded formula over the true one."""
        weighted = residuals.weights * columns[:, 0]
        return float((weighted @ residuals.values) ** 2 / ((weighted * columns[:, 0]) @ residuals.variance))

    def test(self, columns: np.ndarray, residuals: Residuals, rng: np.random.Generator) -> Outcome:
        weights, total = residuals.weights, residuals.weights.sum()
        x = columns[:, 0] - weights @ columns[:, 0] / total
        weighted = weights * x
        size, score = weighted @ x, weighted @ residuals.values
        if size <= 0:
            return Outcome(0.0, 0.0, 1.0)
        errors = residuals.values - weights @ residuals.values / total - x * (score / size)
        terms, leverage = weighted * errors, weights / total + weighted * x / size
        found = []
        for sums, own in (
            (units.totals(terms), units.totals(leverage)) for units in residuals.dependence.units
        ):
            inflated = sums / np.maximum(1 - own, 1e-6)
            statistic = score / np.sqrt(max(inflated @ inflated, 1e-300))
            found.append((2 * stdtr(max(len(sums) - 2, 1), -abs(statistic)), statistic))
        p_value, statistic = max(found)
        if (variance := weighted**2 @ residuals.variance) > 0:
            p_value = max(p_value, 2 * ndtr(-abs(score) / np.sqrt(variance)))
        return Outcome(float(score / size), float(statistic), float(p_value))


@dataclass(frozen=True)
class Hsic(Criterion):
    """Whether the residuals' mean follows the candidate in any shape.

    The kernel on the candidate is Gaussian and of low rank, and that on the residuals is linear: their
    spread follows the prediction even when the model is right. The null is a multiplier bootstrap of
    `draws`. `bandwidth` is in the candidate's units, and by default the median distance between rows.
    """

    draws: int = 999
    bandwidth: float | None = None
    by_scores = True

    def __post_init__(self) -> None:
        if self.draws < 1 or (self.bandwidth is not None and not self.bandwidth > 0):
            raise InputError("HSIC needs at least one draw, and a bandwidth above zero.")

    @property
    def name(self) -> str:
        return "hsic"

    def columns(self, candidate: np.ndarray) -> np.ndarray:
        """Nystrom's features: their products approximate the kernel."""
        spaced = np.quantile(candidate, (np.arange(_SPACED_ROWS) + 0.5) / _SPACED_ROWS, method="inverted_cdf")
        gaps = np.subtract.outer(spaced, spaced)
        width = self.bandwidth or (np.median(gaps[gaps > 0]) if gaps.any() else np.ptp(candidate))
        shares = (1 - np.cos(np.pi * (np.arange(_LANDMARKS) + 0.5) / _LANDMARKS)) / 2
        landmarks = np.unique(np.quantile(candidate, shares, method="inverted_cdf"))

        def kernel(values: np.ndarray) -> np.ndarray:
            return np.exp(-((np.subtract.outer(values, landmarks) / width) ** 2) / 2)

        features = kernel(candidate) @ whitener(kernel(landmarks), share=1e-9)
        features -= features.mean(axis=0)
        sizes, axes = np.linalg.eigh(features.T @ features)
        return features @ axes[:, sizes >= _KEPT_SHARE * sizes.max()]

    def statistic(self, columns: np.ndarray, residuals: Residuals, rng: np.random.Generator) -> float:
        score = (residuals.weights * residuals.values) @ columns
        return float(score @ score / (len(columns) - 1) ** 2)

    def test(self, columns: np.ndarray, residuals: Residuals, rng: np.random.Generator) -> Outcome:
        statistic = self.statistic(columns, residuals, rng)
        terms = columns * (residuals.weights * residuals.values)[:, None]
        # With normal multipliers the score is normal, so a draw costs nothing a row.
        squares = rng.standard_normal((self.draws, columns.shape[1])) ** 2 / (len(columns) - 1) ** 2
        variances = [residuals.model_variance(columns), *residuals.dependence.sandwiches(terms)]
        larger = max((squares @ np.linalg.eigvalsh(variance) >= statistic).sum() for variance in variances)
        return Outcome(np.nan, statistic, float(1 + larger) / (1 + self.draws))


@dataclass(frozen=True)
class Custom(Criterion):
    """A user's `function(candidate, residuals)`, which returns (beta, statistic, p_value)."""

    function: Callable[[np.ndarray, np.ndarray], Any]

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def test(self, columns: np.ndarray, residuals: Residuals, rng: np.random.Generator) -> Outcome:
        found = self.function(columns[:, 0].copy(), residuals.values.copy())
        try:
            outcome = Outcome(*map(float, found))
        except (TypeError, ValueError):
            raise InputError(f"The criterion {self.name} must return (beta, statistic, p_value).") from None
        if outcome.p_value < 0 or outcome.p_value > 1:
            raise InputError(f"The criterion {self.name} gave a p-value of {outcome.p_value:g}.")
        return outcome


def criterion_of(given: str | Callable[..., Any]) -> Criterion:
    if not isinstance(given, str):
        return given if isinstance(given, Criterion) else Custom(given)
    known = {criterion.name: criterion for criterion in (Ols(), Hsic())}
    if given not in known:
        raise unknown_name("criterion", given, known)
    return known[given]
