"""One cyclical feature against the outcome: totals by position, and what each arc of them is worth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..sample import Sample
from .positions import checked_ends
from .search import arc_totals, best_cuts

LONGEST_PERIOD = 1440
MOST_BINS = 24


@dataclass(frozen=True)
class Rules:
    """What a partition must meet, and how it is scored. `CyclicalBinner` describes each."""

    max_bins: int = 6
    min_share: float = 0.05
    min_events: int = 10
    min_non_events: int = 10
    smoothing: float = 0.5
    penalty: float | None = None

    def __post_init__(self) -> None:
        if self.max_bins not in range(1, MOST_BINS + 1):
            raise InputError(f"max_bins must be a whole number from 1 to {MOST_BINS}, not {self.max_bins!r}.")
        if not 0 <= self.min_share <= 1:
            raise InputError(f"min_share is a share of the rows, from 0 to 1, not {self.min_share!r}.")
        for name in ("min_events", "min_non_events", "smoothing", "penalty"):
            if not 0 <= (getattr(self, name) or 0) < np.inf:
                raise InputError(f"{name} must be zero or more, not {getattr(self, name)!r}.")


class Partition(NamedTuple):
    """`cuts` are the cells at which bins start. `objective` is before any penalty."""

    objective: float
    cuts: np.ndarray


class Circle:
    """Column j of a sample, by cell.

    The first `size` cells are the positions that occur, in order. A cell for missing values and one for
    each special code follow: these are bins of their own.
    """

    def __init__(self, sample: Sample, j: int, rules: Rules) -> None:
        self.sample, self.feature, self.rules = sample, sample.features[j], rules
        self.period = period = self.feature.period or 0
        x, target, weights = sample.X[:, j], sample.target, sample.weights
        self.placed = self.feature.on_line(x)
        self.ends = checked_ends(x, self.feature)
        # Months count from 1 even in a table that has no December.
        self.origin = int(self.placed.any() and self.ends[0] >= 1 and period in (12, self.ends[1]))
        slot = (np.floor(x[self.placed]).astype(int) - self.origin) % period
        occupied = np.bincount(slot, minlength=period) > 0
        self.positions = np.flatnonzero(occupied) + self.origin
        self.size = len(self.positions)
        self.cell = np.full(len(x), self.size)
        self.cell[self.placed] = (np.cumsum(occupied) - 1)[slot]
        for at, code in enumerate(self.feature.special):
            self.cell[x == code] = self.size + 1 + at

        self.working = target.working(sample.constant_eta(), weights)
        self.rows, self.weight = self.total(np.ones(len(x))), self.total(weights)
        self.binary = target.classes is not None
        if target.classes is not None:
            self.events, self.non_events = (self.total(weights * own) for own in target.classes)
        # The tolerance lets a bin of exactly the least share pass, whatever the rounding.
        self.least_weight = rules.min_share * self.weight[: self.size].sum() * (1 - 1e-12)
        self._best: dict[int, Partition | None] = {}

    def total(self, values: np.ndarray) -> np.ndarray:
        """(cells,) from one value a row."""
        return np.bincount(self.cell, values, self.size + 1 + len(self.feature.special))

    def bin_of_cells(self, cuts: np.ndarray) -> np.ndarray:
        """(cells,) Bin j starts at cuts[j], the last arc wraps, and the bins off the circle follow."""
        arcs = (np.searchsorted(cuts, np.arange(self.size), side="right") - 1) % len(cuts)
        return np.r_[arcs, len(cuts) + np.arange(len(self.rows) - self.size)]

    def best(self, bins: int) -> Partition | None:
        """The optimum with exactly this many arcs, if the rules allow any. They always allow one arc."""
        if bins not in self._best:
            self._best[bins] = self._solve(bins) if bins <= max(self.size, 1) else None
        return self._best[bins]

    def penalised(self, penalty: float, fewest: int, most: int) -> Partition | None:
        """The optimum of the objective less `penalty` a bin. Of equals, the one with fewer bins wins."""
        allowed = [found for bins in range(fewest, most + 1) if (found := self.best(bins))]
        return max(allowed, key=lambda found: found.objective - penalty * len(found.cuts), default=None)

    def _solve(self, bins: int) -> Partition | None:
        apart = self.size + np.flatnonzero(self.rows[self.size :])
        count = bins + len(apart)
        rest = float(self._worth([side[apart] for side in self._sides], count).sum())
        if bins == 1:
            whole = [side[: self.size].sum(keepdims=True) for side in self._sides]
            return Partition(rest + float(self._worth(whole, count)[0]), np.zeros(1, dtype=int))
        worth = np.where(self._allowed, self._worth(self._arcs, count), -np.inf)
        objective, cuts = best_cuts(worth, bins)
        return Partition(objective + rest, cuts) if np.isfinite(objective) else None

    @cached_property
    def _sides(self) -> tuple[np.ndarray, np.ndarray]:
        """The two totals by cell on which a bin's worth depends."""
        if self.binary:
            return self.events, self.non_events
        residual, curvature, weights = self.working.residual, self.working.curvature, self.sample.weights
        spread = np.sqrt(residual @ (residual / weights)) or 1.0
        return self.total(residual) / spread, self.total(curvature) * weights.sum() / curvature.sum()

    @cached_property
    def _arcs(self) -> tuple[np.ndarray, ...]:
        return tuple(arc_totals(side[: self.size]) for side in self._sides)

    def _worth(self, sides: Sequence[np.ndarray], count: int) -> np.ndarray:
        """A bin's term in the smoothed IV of `count` bins, or in the share of residual variance explained."""
        first, second = sides
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.binary:
                p = smoothed(first, self.events.sum(), count, self.rules.smoothing)
                q = smoothed(second, self.non_events.sum(), count, self.rules.smoothing)
                worth = (p - q) * np.log(p / q)
            else:
                worth = first**2 / second
        return np.where(np.isfinite(worth), worth, 0)

    @cached_property
    def _allowed(self) -> np.ndarray:
        """Events are counted in rows, since a heavy row is still one observation."""
        target, rules = self.sample.target, self.rules
        floors = [(self.weight, self.least_weight)]
        if target.events is not None:
            floors.append((self.total(target.events), rules.min_events))
        if target.classes is not None:
            floors.append((self.total(target.classes[1]), rules.min_non_events))
        return np.all([arc_totals(counts[: self.size]) >= least for counts, least in floors], axis=0)


def smoothed(counts: np.ndarray, total: float, bins: int, smoothing: float) -> np.ndarray:
    """Each bin's share of a class, after adding `smoothing` to every one of `bins` bins."""
    return (counts + smoothing) / (total + bins * smoothing)
