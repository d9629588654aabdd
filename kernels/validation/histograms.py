"""How a feature or the score is distributed, in cells that give away no row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import chdtrc, xlogy

from ..labels import FEWEST_NAMED
from ..readable.knots import coding_for, rounded
from ..sample.features import Feature
from .batch import Batch

SCORE = Feature("score")
_BINS = 10
# Levels that only luck had made common enough for a cell would seem to dwindle in every later batch.
_FEWEST_AT_A_LEVEL, _LEAST_SHARE = 2 * FEWEST_NAMED, 0.02
# A value that was stored in single precision stays on its side of a cut.
_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Histogram:
    """The fields are the saved model's format.

    Attributes
    ----------
    cuts, codes
        The cells are the bins up to each cut and the one beyond, for a number; then each of these encoded
        levels or special codes; then any other level or code; then the missing values.
    shares
        Of the weight, in each cell.
    rows
        How many independent rows the shares are worth.
    span
        The range of a number, rounded outwards.
    unseen
        The share of new rows that should have a level which the model does not name.
    """

    cuts: tuple[float, ...] = ()
    codes: tuple[float, ...] = ()
    shares: tuple[float, ...] = ()
    rows: float = 0.0
    span: tuple[float, ...] = ()
    unseen: float = 0.0

    @classmethod
    def of(cls, feature: Feature, batch: Batch) -> Self:
        """With cells that suit these rows: deciles, or the common levels."""
        x = _column(feature, batch)
        if feature.categorical:
            common, unseen = _levels(x, batch.unseen[feature.name], batch)
            cells = cls(codes=common, unseen=unseen)
        else:
            codes = tuple(code for code in feature.special if (x == code).sum() >= FEWEST_NAMED)
            span = getattr(coding_for(feature, x, 1), "span", ())
            cells = cls(_deciles(np.sort(x[feature.on_line(x)])), codes, span=span)
        return cells.filled(feature, batch)

    def filled(self, feature: Feature, batch: Batch) -> Self:
        """The same cells, with the shares of these rows."""
        x, bins = _column(feature, batch), len(self.cuts) + 1
        cuts, count = np.array(self.cuts), bins + len(self.codes) + 2
        if feature.categorical:
            cell = np.where(np.isnan(x) & ~batch.unseen[feature.name], count - 1, count - 2)
        else:
            cell = np.searchsorted(cuts + _TOLERANCE * np.abs(cuts), x)
            cell[np.isin(x, feature.special)], cell[np.isnan(x)] = count - 2, count - 1
        for place, code in enumerate(self.codes, bins):
            cell[x == code] = place
        shares = np.bincount(cell, batch.weights, count) / batch.weights.sum()
        rows = _effective_rows(batch, cell, shares)
        if feature.categorical and batch.dependence.clusterings:
            # Rare levels share one cell, which would hide that each cluster has a level of its own.
            cell = np.nan_to_num(x).astype(int) % _BINS
            rows = min(
                rows, _effective_rows(batch, cell, np.bincount(cell, batch.weights) / batch.weights.sum())
            )
        return replace(self, shares=tuple(shares.tolist()), rows=rows)

    def labels(self, feature: Feature) -> list[str]:
        ends = [feature.label(cut) for cut in self.cuts]
        bins = [f"up to {end}" for end in ends] + [f"over {ends[-1]}" if ends else "any value"]
        return [*bins, *map(feature.label, self.codes), "other", "missing"]


def _column(feature: Feature, batch: Batch) -> np.ndarray:
    return batch.forecast.eta if feature is SCORE else batch.values[feature.name]


def _levels(x: np.ndarray, unnamed: np.ndarray, batch: Batch) -> tuple[tuple[float, ...], float]:
    """The common levels, and the share of new rows that should have a level which the model does not name.

    That is Good and Turing's: a new row is like an old one whose level is counted without its own cluster.
    """
    named, units = x >= 0, batch.dependence.units[0]
    level = np.where(named, x + 1, 0).astype(int)
    counts, crossed = np.bincount(level), units.crossed(level)
    together = crossed.to_rows(crossed.sizes)
    spread = np.bincount(level, 1 / together) + 1e-6 >= min(_FEWEST_AT_A_LEVEL, len(units) // 4)
    common = np.flatnonzero((spread & (counts >= max(_FEWEST_AT_A_LEVEL, _LEAST_SHARE * len(x))))[1:])
    # A model that names a rare level names them all.
    fewest = 1 if (counts[level[named]] < FEWEST_NAMED).any() else FEWEST_NAMED
    unnamed = unnamed | (named & (counts[level] - together < fewest))
    return tuple(map(float, common)), float(batch.weights @ unnamed / len(x))


def _deciles(line: np.ndarray) -> tuple[float, ...]:
    """Cuts among the sorted values that are no single row's own, with `FEWEST_NAMED` in every bin."""
    if not len(line) or line[0] == line[-1]:
        return ()
    values = np.unique(line[np.linspace(0, len(line) - 1, _BINS + 1).astype(int)])
    gaps = np.diff(values)
    rooms, cuts, below = np.minimum(gaps, np.r_[gaps[0], gaps[:-1]]) / 4, [], 0
    ends = values[:-1] if line[(len(line) - 1) // _BINS] == line[0] else values[1:-1]
    for value, room in zip(ends, rooms[len(rooms) - len(ends) :], strict=True):
        cut = rounded(line, value, room)
        reached = int(np.searchsorted(line, cut, side="right"))
        if min(reached - below, len(line) - reached) >= FEWEST_NAMED:
            cuts, below = [*cuts, cut], reached
    return tuple(cuts)


def _effective_rows(batch: Batch, cell: np.ndarray, shares: np.ndarray) -> float:
    """The rows over the largest of Rao and Scott's generalised design effects."""
    weights, present = batch.weights, shares > 0
    rows = float(weights.sum() ** 2 / (weights @ weights))
    for clusters in batch.dependence.clusterings:
        totals = clusters.table(cell, weights / weights.sum(), len(shares))[present]
        left = (totals - np.outer(shares[present], totals.sum(axis=0))) / np.sqrt(shares[present, None])
        rows = min(rows, 1 / max(float(np.linalg.eigvalsh(left @ left.T)[-1]), 1e-300))
    return rows


def differs(before: np.ndarray, now: np.ndarray, rows: tuple[float, float]) -> float:
    """The p-value of the two-sample likelihood-ratio test, with Williams' correction for small cells."""
    sizes, shares = np.array(rows), np.array([before, now])
    pooled = sizes @ shares / sizes.sum()
    shares, pooled = shares[:, pooled > 0], pooled[pooled > 0]
    if len(pooled) < 2:
        return 1.0
    statistic = 2 * sizes @ xlogy(shares, shares / pooled).sum(axis=1)
    # A cell that expects less than a row adds little, and must not dilute the others' evidence.
    sparseness = np.minimum(1 / pooled, sizes.min()).sum() - 1
    correction = 1 + max(sparseness, 0) * ((1 / sizes).sum() - 1 / sizes.sum()) / (6 * (len(pooled) - 1))
    return float(chdtrc(len(pooled) - 1, max(statistic, 0) / correction))


def stability_index(before: Histogram, now: Histogram) -> tuple[float, tuple[float, float], float]:
    """The PSI, an interval that allows for its upward bias, and the p-value of no change.

    An empty cell counts as half a row, or as the other sample's share if that is less.
    """
    shares, rows = np.array([before.shares, now.shares]), (before.rows, now.rows)
    p_value = differs(shares[0], shares[1], rows)
    shares = shares[:, shares.any(axis=0)]
    old, new = np.where(shares > 0, shares, np.minimum(0.5 / np.array(rows)[:, None], shares[::-1]))
    logs = np.log(new / old)
    index, noise = float((new - old) @ logs), 1 / before.rows + 1 / now.rows
    variance = sum(
        float(np.cov(slopes, aweights=own, ddof=0)) / size
        for own, slopes, size in ((old, -logs - new / old, before.rows), (new, logs - old / new, now.rows))
    )
    freedom = len(logs) - 1
    reach = 1.96 * float(np.sqrt(variance + 2 * freedom * noise**2))
    return index, (max(index - freedom * noise - reach, 0.0), index + reach), p_value
