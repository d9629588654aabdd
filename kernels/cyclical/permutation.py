"""Does any arc inside the present bins differ from the rest of its bin?

The statistic is the largest standardised contrast of the score residuals over all such arcs, so the search
for cuts is part of the test. It is set against several nulls, and the p-value is the largest that they give:

- Residuals shuffled within each bin. This is exact for rows that are alike and independent.
- Each row's residual given a random sign. This allows for weights and uneven noise.
- Each cluster's residuals given one random sign. This allows for groups and for time.
"""

from typing import NamedTuple

import numpy as np

from ..compiling import njit
from ..sample.dependence import Clustering
from .circle import Circle

# With more rows than this, the random signs are accurate alone, and cost nothing a row.
_MOST_SHUFFLED = 20_000
# Independent units stay independent when pooled, which bounds the cost of the signs.
_POOLS = 256
_DRAWS_AT_ONCE = 1000


class ArcPValues(NamedTuple):
    """`p_independent` is what the p-value would be if rows were independent."""

    p_value: float
    p_independent: float


class ArcTest:
    """`turns` is how often the data goes round the cycle, where the cycle is slow against its time column."""

    def __init__(self, circle: Circle, draws: int, seed: int) -> None:
        self.circle, self.draws, self.rng = circle, draws, np.random.default_rng(seed)
        sample, rows = circle.sample, circle.placed
        self.cell, self.weights = circle.cell[rows], sample.weights[rows]
        self.residual, self.curvature = circle.working.residual[rows], circle.working.curvature[rows]
        self.time = None if sample.time is None else sample.time[rows].astype(float)
        dependence = sample.dependence.take(np.flatnonzero(rows))
        self.units = [Clustering(np.arange(len(self.cell))), *dependence.clusterings]
        self.turns = None
        if (blocks := dependence.blocks) is not None and circle.size > 1:
            self.turns = _turns(self.cell, blocks)
            if self.turns:
                self.units.append(blocks.merged(np.arange(len(blocks)) * self.turns // len(blocks)))

    def test(self, cuts: np.ndarray) -> ArcPValues:
        """Tests the null that the outcome is alike within each of the bins that start at `cuts`."""
        size = self.circle.size
        # Turned so that the first bin starts at cell 0, and none wraps.
        cell, edges = (self.cell - cuts[0]) % size, np.r_[cuts - cuts[0], size]
        within = np.searchsorted(edges, cell, side="right") - 1
        residual = self._standardised(within)
        running = [np.r_[0, np.cumsum(np.bincount(cell, self.weights**power, size))] for power in (1, 2)]

        def largest(totals: np.ndarray) -> np.ndarray:
            sums = np.zeros((size + 1, totals.shape[1]))
            np.cumsum(totals, axis=0, out=sums[1:])
            return _scan(sums, edges, running[0], running[1], self.circle.least_weight)

        observed = largest(np.bincount(cell, residual, size)[:, None])[0]
        pooled = [self._pooled(self.units[0], cell, residual)]
        pooled += [self._pooled(u, cell, self._against_others(u, within, residual)) for u in self.units[1:]]
        # As for Student's t: the variance is uncertain, by the effective number of rows that make it up.
        freedom = max(np.sum(residual**2) ** 2 / (np.sum(residual**4) + 1e-300), 1)
        order = np.argsort(within, kind="stable") if len(cell) <= _MOST_SHUFFLED else None
        beaten = np.zeros(1 + len(pooled))
        for done in range(0, self.draws, _DRAWS_AT_ONCE):
            draws = min(_DRAWS_AT_ONCE, self.draws - done)
            nulls = [totals @ pools.signs(self.rng, draws) for pools, totals in pooled]
            nulls[0] *= np.sqrt(freedom / self.rng.chisquare(freedom, draws))
            if order is not None:
                values, ends = (residual / self.weights)[order], np.cumsum(np.bincount(within))
                nulls.append(_shuffled(values, self.weights[order], cell[order], ends, size, draws, self.rng))
            beaten[: len(nulls)] += [(largest(null) >= observed * (1 - 1e-9) - 1e-12).sum() for null in nulls]
        p = (beaten + 1) / (self.draws + 1)
        return ArcPValues(float(p.max()), float(max(p[0], p[-1])))

    def _standardised(self, within: np.ndarray) -> np.ndarray:
        """Weighted residuals, less each bin's level and any trend in time, at one spread in every bin."""
        mass = np.bincount(within, self.curvature) + 1e-300

        def centred(scores: np.ndarray) -> np.ndarray:
            return scores - self.curvature * (np.bincount(within, scores) / mass)[within]

        residual = centred(self.residual)
        if self.time is not None and np.ptp(self.time) > 0:
            # A trend alone makes the end of every turn differ from its start.
            time = (self.time - self.time.min()) / np.ptp(self.time)
            trend = centred(self.curvature * time)
            residual = residual - trend * (time @ residual) / max(time @ trend, 1e-9 * mass.sum())
        variance = np.bincount(within, residual**2) / np.bincount(within, self.weights**2)
        # In a bin whose outcome is constant, what is left is rounding error.
        floor = 1e-18 * np.mean(self.residual**2)
        return residual / np.sqrt(np.where(variance > floor, variance, np.inf))[within]

    def _against_others(self, units: Clustering, within: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """Each cluster's residuals, measured from the level of the other clusters in the bin.

        A large cluster, or one of few, pulls the bin's level towards its own, which hides part of its shock.
        """
        part = units.crossed(within)
        whole = np.bincount(within, self.weights)[within]
        others = whole - part.to_rows(part.totals(self.weights))
        return residual + self.weights * part.to_rows(part.totals(residual)) / np.maximum(
            others, 1e-6 * whole
        )

    def _pooled(
        self, units: Clustering, cell: np.ndarray, residual: np.ndarray
    ) -> tuple[Clustering, np.ndarray]:
        """The pools, and their (cells, pools) total residuals."""
        pools = units.merged(self.rng.permutation(len(units)) % _POOLS)
        return pools, pools.table(cell, residual, self.circle.size)


def _turns(cell: np.ndarray, blocks: Clustering) -> int | None:
    """How often the cycle goes round, if a time block sees only a part of it, as with months.

    Drift then looks like a season, and only whole turns can be taken as independent.
    """
    counts = np.bincount(cell)
    point = np.exp(2j * np.pi * (np.cumsum(counts) - counts / 2) / len(cell))[cell]
    point -= point.mean()
    means = blocks.totals(point) / blocks.sizes
    if blocks.sizes @ np.abs(means) ** 2 < 0.5 * np.sum(np.abs(point) ** 2):
        return None
    # Time runs one way round. A step back of under a quarter turn is noise, and any other is a step ahead.
    steps = (np.diff(np.angle(means)) / (2 * np.pi) + 0.25) % 1 - 0.25
    return max(1, round(abs(steps.sum())))


@njit(nogil=True, fastmath=True)
def _scan(
    sums: np.ndarray, edges: np.ndarray, weight: np.ndarray, squares: np.ndarray, least: float
) -> np.ndarray:
    """(draws,) from running totals: of residuals (cells + 1, draws), of weights and of their squares."""
    top = np.zeros(sums.shape[1])
    for b in range(len(edges) - 1):
        low, high = edges[b], edges[b + 1]
        whole = weight[high] - weight[low]
        level = (sums[high] - sums[low]) / whole
        left = np.empty((high - low + 1, len(top)))
        for i in range(low, high + 1):
            left[i - low] = sums[i] - weight[i] * level
        for i in range(low, high):
            for j in range(i + 1, high + (i > low)):
                inside, own = weight[j] - weight[i], squares[j] - squares[i]
                if inside < least or whole - inside < least:
                    continue
                share = inside / whole
                scale = 1 / (
                    (1 - share) ** 2 * own + share**2 * (squares[high] - squares[low] - own) + 1e-300
                )
                start, stop = left[i - low], left[j - low]
                for draw in range(len(top)):
                    top[draw] = max(top[draw], (stop[draw] - start[draw]) ** 2 * scale)
    return top


@njit(nogil=True)
def _shuffled(
    values: np.ndarray,
    weights: np.ndarray,
    cell: np.ndarray,
    ends: np.ndarray,
    size: int,
    draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """(cells, draws) weighted totals, with `values` shuffled in place within each run up to one of `ends`."""
    totals = np.zeros((draws, size))
    for draw in range(draws):
        start = 0
        for end in ends:
            for row in range(start, end):
                other = row + int(rng.random() * (end - row))
                values[row], values[other] = values[other], values[row]
                totals[draw, cell[row]] += weights[row] * values[row]
            start = end
    return totals.T
