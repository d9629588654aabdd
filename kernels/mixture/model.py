"""The fitted mixture for a continuous target, on encoded rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod
from typing import NamedTuple, Self

import numpy as np

from ..errors import InputError
from ..model.term import Subset
from ..sample import Sample
from ..sample.splits import Folds
from .cells import Crossing, Moments, Prior, evidence, terms_of, totals
from .forecast import Forecast
from .levels import MOST_VALUES, Grid, Levels
from .offset import Offset, held_out_residuals
from .search import choose
from .students import Students, skew_of
from .weights import Posterior, Weights, charge

_SEARCH_ROWS = 20_000
# Subsets times rows: in the table that the weights are fitted on, and in one batch of forecasts.
_MOST_DENSITIES = 30_000_000
_BATCH = 1_000_000
_MOST_CELLS = 30_000_000


def by_size(names: tuple[str, ...]) -> float:
    """The prior's rows for a subset. Where fits are equal, one feature more gets a quarter of the weight."""
    return 0.5 * 0.25 ** min(len(names) - 1, 10)


@dataclass(frozen=True)
class Settings:
    """As `SubsetMixtureRegressor` describes them."""

    offset: bool = False
    max_order: int | None = None
    max_subsets: int = 512
    bins: int | None = None
    max_values: int = MOST_VALUES
    prior: Callable[[tuple[str, ...]], float] = by_size
    folds: int = 5
    seed: int = 0


class Cells(NamedTuple):
    """One subset's cells: each one's key, levels (features, cells), rows, plain mean and distribution."""

    keys: np.ndarray
    codes: np.ndarray
    rows: np.ndarray
    means: np.ndarray
    students: Students

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The cell with each key, or -1."""
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[at] == keys, at, -1)


@dataclass(frozen=True)
class Mixture:
    """Cells hold the outcome less the `offset`, in `unit`s. Their last entry is the fallback, all rows."""

    levels: list[Levels]
    offset: Offset
    unit: float
    subsets: list[Subset]
    cells: list[Cells]
    weights: Weights

    @classmethod
    def of(cls, sample: Sample, settings: Settings) -> Self:
        rows, y = len(sample), sample.target.y
        bins = settings.bins or int(np.clip(rows ** (1 / 3), 4, 16))
        grid = Grid.of(sample.X, sample.features, bins, settings.max_values)
        splits = Folds(min(settings.folds, rows - (sample.time is not None)), settings.seed).splits(sample)
        offset = Offset.additive(sample) if settings.offset else Offset.constant(sample)
        unit = sample.target.unit(sample.weights)
        values = fresh = (y - offset.predict(sample.X)) / unit
        if settings.offset:
            fresh = held_out_residuals(sample, splits, values * unit) / unit
        # The offset's own rows understate its error on new ones, by more than its posterior variance.
        held_out, fitted = np.average([fresh**2, values**2], axis=1, weights=sample.weights) + 1e-12
        widening = max((held_out - offset.posterior_variance / unit**2) / fitted, 1)
        terms, fresh_terms = terms_of(values, sample.weights), terms_of(fresh, sample.weights)

        rng = np.random.default_rng(settings.seed)
        subsets = _subsets(grid, terms, _some(rng, rows, _SEARCH_ROWS), settings)
        scored = _some(rng, rows, _MOST_DENSITIES // len(subsets))
        crossing, cells = Crossing.of(splits, rows), []
        outcomes, scored_weights = fresh[scored], sample.weights[scored]
        densities = np.empty((len(subsets), len(scored)))
        for subset, density in zip(subsets, densities, strict=True):
            cell, keys = grid.cells(subset)
            whole, outside, slot = crossing.sums(cell, fresh_terms)
            moments, others, slot = Moments.of(whole), Moments.of(outside), slot[scored]
            prior = Prior.of(moments)
            students, seen = prior.shrink(others), (others.size > 0)[slot]
            skew = skew_of((outcomes - students.mean[slot])[seen], scored_weights[seen])
            density[:] = students.skewed(skew).log_density(outcomes, slot) - charge(len(keys), rows)
            density[~seen] = -np.inf
            if settings.offset:
                moments = Moments.of(totals(cell, terms))
                moments = moments._replace(squares=moments.squares * widening)
                prior = Prior.of(moments)
            cells.append(_cells(grid, subset, cell, keys, moments, prior.shrink(moments).skewed(skew)))
        everyone, keys = grid.cells(())
        moments = Moments.of(totals(everyone, terms))
        fallback = Prior.of(moments).shrink(moments).skewed(skew_of(values, sample.weights))
        cells.append(_cells(grid, (), everyone, keys, moments, fallback))
        exponents = np.array([settings.prior(grid.names(subset)) for subset in subsets], dtype=float)
        weights = Weights.of(Posterior.of(densities, scored_weights, exponents))
        return cls(list(grid.levels), offset, unit, subsets, cells, weights)

    def forecast(self, X: np.ndarray, unseen: np.ndarray | None = None) -> tuple[Forecast, np.ndarray]:
        """The rows' distributions, and their cells (components, rows), -1 where there is none.

        `unseen` (rows, features) marks levels that X shows as missing, but that were new.
        """
        grid = Grid.coded(X, self.levels)
        if unseen is not None:
            np.copyto(grid.codes, np.array([[own.count - 1] for own in self.levels]), where=unseen.T)
        pairs = zip([*self.subsets, ()], self.cells, strict=True)
        found = np.array([cells.find(grid.keys(subset)) for subset, cells in pairs])
        weights = (found >= 0) * np.r_[self.weights.mode, 0][:, None]
        weights[-1] = ~weights.any(axis=0)
        parts = np.stack([cells.students.take(at) for cells, at in zip(self.cells, found, strict=True)], 1)
        parts[2] += self.offset.variance(X) / self.unit**2
        return Forecast(self.offset.predict(X), self.unit, weights / weights.sum(0), Students(*parts)), found

    def batches(self, rows: int) -> Iterator[slice]:
        size = _BATCH // (len(self.cells) + len(self.offset.coef))
        return (slice(start, start + size) for start in range(0, max(rows, 1), size))

    def names(self, subset: Subset) -> tuple[str, ...]:
        return tuple(self.levels[j].feature.name for j in subset)


def _some(rng: np.random.Generator, rows: int, most: int) -> np.ndarray:
    return np.arange(rows) if rows <= most else np.sort(rng.choice(rows, most, replace=False))


def _subsets(grid: Grid, terms: np.ndarray, searched: np.ndarray, settings: Settings) -> list[Subset]:
    """With an offset, the empty subset stands for the offset alone."""
    few, few_terms, width = grid.take(searched), terms[:, searched], len(grid.levels)

    def allowed(subset: Subset) -> bool:
        rows = settings.prior(grid.names(subset))
        if not 0 <= rows < np.inf:
            raise InputError(f"prior gave {rows} for {grid.names(subset)}. It must give 0 or more.")
        return rows > 0

    subsets: list[Subset] = [()] if settings.offset and allowed(()) else []
    subsets += choose(
        range(width),
        settings.max_order or width,
        settings.max_subsets,
        lambda subset: evidence(Moments.of(totals(few.cells(subset)[0], few_terms))),
        allowed,
    )
    if not subsets:
        raise InputError("prior gave 0 for every subset. Let it allow at least one.")
    sizes = [max(own.count - 2, 1) for own in grid.levels]
    cells = sum(min(prod(sizes[j] for j in subset), terms.shape[1]) for subset in subsets)
    if cells > _MOST_CELLS:
        raise InputError(
            f"These subsets may have {cells:,} cells, and the limit is {_MOST_CELLS:,}. Lower max_order or "
            f"max_subsets, or drop {grid.names((int(np.argmax(sizes)),))[0]!r}, which has the most levels."
        )
    return subsets


def _cells(
    grid: Grid, subset: Subset, cell: np.ndarray, keys: np.ndarray, moments: Moments, students: Students
) -> Cells:
    order, member = np.argsort(keys), np.empty(len(keys), int)
    member[cell] = np.arange(len(cell))
    codes = grid.codes[np.ix_(np.array(subset, int), member[order])]
    return Cells(keys[order], codes, np.bincount(cell)[order], moments.mean[order], students.take(order))
