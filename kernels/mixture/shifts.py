"""The mixture for any kind of target: each cell shifts a fitted model on the link scale.

A row's likelihood under a shift comes from its score residual and curvature. So the weights answer only to
shifts of the mean, and not to the residuals' spread, which for a binary outcome follows the main effects.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..model.term import Subset
from ..sample import Sample
from .cells import Crossing, between_variance, mean_evidence, totals
from .levels import MOST_VALUES, Grid
from .model import by_size
from .search import choose
from .weights import Posterior, Weights, charge

_NEWTON_STEPS = 8
_FEWEST_SHOWN = 20


class Shifts(NamedTuple):
    """(cells,) each cell's shrunken shift and its posterior standard deviation, for independent rows."""

    shift: np.ndarray
    error: np.ndarray


@dataclass(frozen=True)
class Residuals:
    """What a model, whose predictions are `eta`, leaves of a sample's outcome."""

    sample: Sample
    eta: np.ndarray

    @cached_property
    def _terms(self) -> np.ndarray:
        """(3, rows): the score, the information and the score's variance."""
        target, weights = self.sample.target, self.sample.weights
        at = target.working(self.eta, weights)
        curvature = at.curvature + 1e-9 * at.curvature.mean()
        return np.array([at.residual, curvature, curvature * weights * target.dispersion(self.eta, weights)])

    def evidence(self, grid: Grid, subset: Subset) -> float:
        return mean_evidence(*_estimates(grid.totals(subset, self._terms)))

    def weigh(
        self,
        grid: Grid,
        crossing: Crossing,
        features: Sequence[int],
        order: int,
        most: int,
        smallest: int = 2,
    ) -> pd.DataFrame:
        """The weights of the subsets with at least `smallest` features, and of the empty one: no shift."""
        subsets: list[Subset] = [()]
        subsets += choose(
            features, order, most, lambda s: self.evidence(grid, s), lambda s: len(s) >= smallest
        )
        score, curvature, variance = self._terms
        densities, sizes = np.empty((len(subsets), len(score))), []
        for subset, density in zip(subsets, densities, strict=True):
            whole, outside, slot = crossing.sums(grid.cells(subset)[0], self._terms)
            between = between_variance(*_estimates(whole)) if subset else 0.0
            shift = (between * outside[0] * outside[1] / (between * outside[1] ** 2 + outside[2] + 1e-300))[
                slot
            ]
            density[:] = shift * (score - shift * curvature / 2) * curvature / variance
            density -= charge(whole.shape[1], len(score))
            sizes.append(whole.shape[1])
        prior = np.array([by_size(grid.names(subset)) for subset in subsets])
        weights = Weights.of(Posterior.of(densities, self.sample.weights, prior))
        columns = {"subset": subsets, "weight": weights.mode, "weight_sd": weights.errors, "cells": sizes}
        return pd.DataFrame(columns).sort_values("weight", ascending=False, kind="stable", ignore_index=True)

    def step(self, cell: np.ndarray) -> np.ndarray:
        """(cells,) one Newton step, under a prior as wide as the target's unit."""
        score, curvature, variance = totals(cell, self._terms)
        return score / (curvature + variance / curvature / self.sample.target.unit(self.sample.weights) ** 2)

    def shifts(self, cell: np.ndarray) -> Shifts:
        """The cells' posterior modes. One Newton step would overshoot in a cell with many rare events."""
        target, weights = self.sample.target, self.sample.weights
        sums = totals(cell, self._terms)
        between, shift = between_variance(*_estimates(sums)), np.zeros(sums.shape[1])
        if not between:
            return Shifts(shift, shift)
        dispersion, reach, information = sums[2] / sums[1], target.unit(weights), sums[1]
        for attempt in range(_NEWTON_STEPS):
            at = target.working(self.eta + shift[cell], weights)
            information = np.bincount(cell, at.curvature) + dispersion / between
            step = (np.bincount(cell, at.residual) - shift * dispersion / between) / information
            shift = shift + np.clip(step, -reach * (attempt + 1), reach * (attempt + 1))
            if np.abs(step).max() < 1e-3 * reach:
                break
        return Shifts(shift, np.sqrt(dispersion / information))

    def cell_table(self, features: Subset, bins: int) -> pd.DataFrame:
        """The clearest shifts first. Small cells are left out, since they would all but show a row."""
        grid, subset = grid_of(self.sample, features, bins)
        cell = grid.cells(subset)[0]
        (shift, error), (_, member, rows) = self.shifts(cell), np.unique(cell, True, return_counts=True)
        error = self._errors(cell, shift, error, np.flatnonzero(rows >= _FEWEST_SHOWN))
        shown = np.argsort(-np.abs(shift) / (error + 1e-300), kind="stable")
        shown = shown[rows[shown] >= _FEWEST_SHOWN]
        labels = [grid.describe(subset, row) for row in member[shown]]
        return pd.DataFrame(
            {"cell": labels, "rows": rows[shown], "shift": shift[shown], "error": error[shown]}
        )

    def _errors(
        self, cell: np.ndarray, shift: np.ndarray, error: np.ndarray, shown: np.ndarray
    ) -> np.ndarray:
        """Widened by the design effect of each shown cell's residuals."""
        dependence, error = self.sample.dependence, error.copy()
        residual = self.sample.target.working(self.eta + shift[cell], self.sample.weights).residual
        for own in shown if dependence.clusterings else []:
            error[own] *= np.sqrt(max(dependence.design_effect(residual * (cell == own)), 1))
        return error


def grid_of(sample: Sample, subset: Subset, bins: int, most_values: int = MOST_VALUES) -> tuple[Grid, Subset]:
    """The grid of only these features, and their places in it."""
    own = sample.select(list(subset))
    return Grid.of(own.X, own.features, bins, most_values), tuple(range(len(subset)))


def _estimates(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's unshrunken shift and its variance."""
    return sums[0] / sums[1], sums[2] / sums[1] ** 2
