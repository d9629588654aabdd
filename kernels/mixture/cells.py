"""A cell's mean and spread, each shrunk towards those of the subset's other cells (empirical Bayes).

Values come centred and of variance near 1, so floors are relative and nothing depends on the units.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import digamma

from ..sample.splits import Split
from .students import Students

_TINY = 1e-12
# With 2 degrees of freedom or fewer, a cell of one row would have no finite variance.
_FEWEST_DF, _MOST_DF = 3.0, 200.0
_CELLS_IN_GROUP, _MOST_GROUPS = 25, 12


@dataclass(frozen=True)
class Crossing:
    """Folds as parts of the rows. uses[k, q] is 1 where part q trains the cells that score part k.

    Part 0 holds the rows that no fold tests. It uses nothing.
    """

    part: np.ndarray
    uses: np.ndarray

    @classmethod
    def of(cls, splits: list[Split], rows: int) -> Self:
        part, uses = np.zeros(rows, int), np.zeros((len(splits) + 1,) * 2)
        for k, split in enumerate(splits, 1):
            part[split.test] = k
        for k, split in enumerate(splits, 1):
            uses[k, part[split.train]] = 1
        return cls(part, uses)

    def sums(self, cell: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sums of (k, rows) terms by cell, by slot over the slot's training rows, and each row's slot.

        A slot is a cell within a part. Only slots with rows are kept.
        """
        parts, cells = len(self.uses), cell.max() + 1
        slot = self.part * cells + cell
        table = np.array([np.bincount(slot, term, parts * cells) for term in terms])
        filled = np.zeros(parts * cells, bool)
        filled[slot] = True
        table = table.reshape(len(terms), parts, cells)
        outside = (self.uses @ table).reshape(len(terms), -1).compress(filled, axis=1)
        return table.sum(axis=1), outside, (np.cumsum(filled) - 1)[slot]


def terms_of(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(4, rows): what is summed over a cell."""
    return np.array([weights, weights**2, weights * values, weights * values**2])


def totals(cell: np.ndarray, terms: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(cell, term) for term in terms])


class Moments(NamedTuple):
    """size: the effective number of rows, 0 in an empty cell. squares: their sum about the mean."""

    size: np.ndarray
    mean: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, sums: np.ndarray) -> Self:
        weight = np.maximum(sums[0], 1e-150)
        size, mean = sums[0] ** 2 / np.maximum(sums[1], 1e-300), sums[2] / weight
        return cls(size, mean, size * np.maximum(sums[3] / weight - mean**2, 0))


class Prior(NamedTuple):
    """Cells' means have variance `between` about 0. Their variances lie about a curve, worth `df` rows.

    The curve is `noise` times the exponential of `trend`, which is given at the cell means in `knots`.
    """

    between: float
    noise: float
    df: float
    knots: np.ndarray = np.zeros(1)
    trend: np.ndarray = np.zeros(1)

    @classmethod
    def of(cls, cells: Moments) -> Self:
        """The spread's prior matches the moments of the log variances (Smyth 2004)."""
        varied = (cells.size > 1.5) & (cells.squares > _TINY * cells.size)
        if not varied.any():
            # Either no two rows share a cell, or the cells leave no noise.
            noise = _TINY if (cells.size > 1.5).any() else max(float(np.mean(cells.mean**2)), _TINY)
            return cls(between_variance(cells.mean, noise / cells.size), noise, _FEWEST_DF)
        half = (cells.size[varied] - 1) / 2
        logs = np.log(cells.squares[varied] / 2) - digamma(half)
        chance = 1 / half**2 + 1 / (half + 0.5)
        trust = 1 / (1 + chance)
        trust /= trust.sum()
        centre = trust @ logs
        knots, trend = _trend(cells.mean[varied], logs - centre, trust)
        logs -= np.interp(cells.mean[varied], knots, trend)
        excess = trust @ ((logs - centre) ** 2 - chance * (1 - trust))
        df = max(min(1 + 2 / max(excess, _TINY), _MOST_DF, 2 * half.sum()), _FEWEST_DF)
        noise = float(np.exp(centre + digamma(df / 2)) / (df / 2))
        prior = cls(0.0, noise, df, knots, trend)
        return prior._replace(between=between_variance(cells.mean, prior.shrink(cells).noise / cells.size))

    def shrink(self, cells: Moments) -> Students:
        df = self.df + np.maximum(cells.size - 1, 0)
        usual = self.noise * np.exp(np.interp(cells.mean, self.knots, self.trend))
        noise = (self.df * usual + cells.squares) / df
        posterior_variance = self.between * noise / (noise + cells.size * self.between)
        return Students(
            cells.mean * cells.size * posterior_variance / noise,
            noise,
            posterior_variance,
            df,
            np.zeros(len(df)),
        )


def _trend(means: np.ndarray, logs: np.ndarray, trust: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Prices and counts vary more where they are larger. This averages groups of cells with like means."""
    groups = int(np.clip(len(means) // _CELLS_IN_GROUP, 1, _MOST_GROUPS))
    # Cuts between values, and not between ranks, keep cells with one mean together.
    cuts = np.sort(means)[np.arange(1, groups) * len(means) // groups]
    mass, *sums = totals(np.searchsorted(cuts, means), np.array([trust, trust * means, trust * logs]))
    knots, trend = np.array(sums)[:, mass > 0] / mass[mass > 0]
    return knots, trend


def between_variance(means: np.ndarray, variances: np.ndarray) -> float:
    """The variance of the cells' true means about 0, by Fisher scoring from means with known variances."""
    # A search calls this thousands of times, and `np.median` would take most of that.
    excess, ordered, middle = means**2 - variances, np.sort(variances), len(variances) // 2
    between = float(ordered[middle] + ordered[~middle]) / 2
    for _ in range(3):
        trust = 1 / (between + variances) ** 2
        between = max(float(trust @ excess / trust.sum()), 0.0)
    return between


def mean_evidence(means: np.ndarray, variances: np.ndarray) -> float:
    """The log likelihood ratio of cells that differ, as far as they seem to, against cells that do not."""
    between = between_variance(means, variances)
    gain = means**2 * between / (variances * (variances + between)) - np.log1p(between / variances)
    return float(gain.sum() / 2)


def evidence(cells: Moments) -> float:
    """The log marginal likelihood of a partition with one noise, up to a constant. It ranks subsets."""
    rows, within = cells.size.sum(), cells.squares.sum()
    everything = within + cells.size @ cells.mean**2
    noise = max((within + everything / rows) / (rows - len(cells.size) + 1), _TINY)
    return mean_evidence(cells.mean, noise / cells.size) - (rows * np.log(noise) + everything / noise) / 2
