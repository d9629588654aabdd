"""Scores that weigh comparisons within groups above those between them (Liang and Zeger, 1986).

In a few large groups, most of the noise in a plain score is the groups' own shocks. The efficient direction
under an exchangeable working correlation takes most of each group's mean out of a column. The model stays
the marginal one, and the sandwich still allows for any dependence.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import chdtrc

from ..model.design import by_strips
from ..model.fit import Fit
from ..model.information import information
from ..sample import Sample
from ..sample.dependence import Clustering
from ..targets import Working
from .influence import MOST_LEVERAGE, Influence

# Small groups gain little, and a feature that follows earlier outcomes would bias them (Nickell, 1981).
_FEWEST_ROWS_A_GROUP = 10
_MOST_GROUPS = 300
_MOST_SHRINKAGE = 0.99
_AGREEMENT_LEVEL = 0.1
_SPANNED = 0.01


def _large_groups(sample: Sample) -> Clustering | None:
    groups, most = sample.dependence.groups, min(_MOST_GROUPS, len(sample) / _FEWEST_ROWS_A_GROUP)
    return groups if groups is not None and sample.dependence.blocks is None and len(groups) <= most else None


def rough_noises(fit: Fit) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For rough scores: the residuals with their variances, and again without the shocks of large groups."""
    at = fit.working
    yield at.residual, (variance := at.curvature * fit.sample.weights * fit.dispersion)
    if (groups := _large_groups(fit.sample)) is not None:
        means = groups.totals(at.residual) / (groups.totals(at.curvature) + 1e-300)
        within = at.residual - at.curvature * groups.to_rows(means)
        yield within, variance * (within @ within) / (at.residual @ at.residual + 1e-300)


def suits(fit: Fit) -> bool:
    """Whether there are a few large groups, in which effects within and between them agree (Mundlak, 1978).

    They disagree where a group's mean or size matters itself, or where its rows end at the event.
    """
    if (groups := _large_groups(sample := fit.sample)) is None:
        return False
    ranks = (groups.totals(sample.rank(j)) for j in range(len(sample.features)))
    means = np.column_stack([*ranks, np.ones(len(groups))]) / groups.sizes[:, None]
    plain = Influence(fit)
    left = plain.project(columns := groups.to_rows(means))
    left = left[:, left.var(axis=0) > _SPANNED * columns.var(axis=0) + 1e-20]
    squares = (fit.working.residual @ left) ** 2 / (
        np.square(groups.totals(plain.terms(left))).sum(axis=0) + 1e-300
    )
    return bool(chdtrc(1, squares.max(initial=0)) * max(len(squares), 1) > _AGREEMENT_LEVEL)


class _Working(NamedTuple):
    """taken: (groups,) the share of each mean that is taken out. shift: (rows,) the efficient fit's step."""

    taken: np.ndarray
    factor: tuple[np.ndarray, bool]
    shift: np.ndarray
    within: float
    between: float


@dataclass
class Exchangeable(Influence):
    def __post_init__(self) -> None:
        self._groups, at = self.fit.sample.dependence.units[0], self.fit.working
        self._mass = self._groups.totals(at.curvature) + 1e-300
        design = self.fit.design
        totals = by_strips(design, lambda own: self._groups.totals(at.curvature[:, None] * own))
        means, whole = (
            totals.sum(axis=0) / self._mass.sum(),
            information(design, Working(at.residual, at.curvature)),
        )
        self._design = totals - np.outer(self._mass, means)
        self._information = whole - np.outer(means, totals.sum(axis=0)) + np.diag(self.fit.penalty)

    @cached_property
    def _working(self) -> _Working:
        """The fit has absorbed part of the shocks, so their variance is found after an efficient step."""
        fit, groups, mass, at = self.fit, self._groups, self._mass, self.fit.working
        taken, found = np.full(len(groups), 0.9), []
        for _ in range(2):
            scaled = self._design.T * (taken / mass)
            factor = cho_factor(self._information - scaled @ self._design, check_finite=False)
            shift = self._centred(fit.combine(cho_solve(factor, -scaled @ groups.totals(at.residual))))
            residual = at.residual - at.curvature * shift
            means = groups.totals(residual) / mass
            left = np.square(residual - at.curvature * groups.to_rows(means)) / fit.sample.weights
            within = left.sum() / mass.sum() / max(1 - (len(groups) + fit.freedom.sum()) / len(left), 0.1)
            between = max(float(np.average(means**2 - within / mass, weights=mass)), 0)
            found.append(_Working(taken, factor, shift, within, between))
            taken = np.minimum(mass * between / (mass * between + within + 1e-300), _MOST_SHRINKAGE)
        return found[-1]

    def _demeaned(self, columns: np.ndarray) -> np.ndarray:
        totals = self._groups.totals(self.fit.working.curvature[:, None] * columns)
        return columns - self._groups.to_rows(totals * (self._working.taken / self._mass)[:, None])

    def project(self, columns: np.ndarray) -> np.ndarray:
        left = self._demeaned(super().project(columns))
        # What demeaning has put back of the design goes too, in the working correlation's own metric.
        back = self.fit.combine(cho_solve(self._working.factor, self.fit.inner(left)))
        return super().project(left - self._demeaned(self._centred(back)))

    def terms(self, left: np.ndarray) -> np.ndarray:
        at, (taken, factor, shift, _, _) = self.fit.working, self._working
        weight = self._mass * (1 - taken)
        leverage = (
            np.einsum("gk,kg->g", self._design, cho_solve(factor, self._design.T)) * weight / self._mass**2
        )
        growth = 1 / np.sqrt(1 - np.minimum(leverage + weight / weight.sum(), MOST_LEVERAGE)) - 1
        means = self._groups.totals(at.residual - at.curvature * shift) / self._mass
        moved = at.curvature * (self._groups.to_rows(growth * means) - shift)
        return (at.centre(left) + moved[:, None] * left) * self._growth[:, None]

    def model_variance(self, left: np.ndarray) -> np.ndarray:
        totals = self._groups.totals(self.fit.working.curvature[:, None] * left)
        within = super().model_variance(left) * self._working.within / self.dispersion
        return within + self._working.between * totals.T @ totals
