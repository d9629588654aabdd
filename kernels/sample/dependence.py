"""How rows depend on each other. Every sandwich variance, resample and random sign comes from here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ..summing import summed
from .serial import ShockModel, inflation

# Time blocks. With fewer, a sandwich has too few terms; with more, neighbours share more of their shocks.
_FEWEST_TIME_BLOCKS = 50
# A test's chi-square is at most the number of clusters, and a pair among 28 needs about 12.
_ENOUGH_CLUSTERS = 30
_MOST_WAVES = 24


@dataclass(frozen=True)
class Clustering:
    """One way of dividing rows into clusters: by group, by time block, or each row alone."""

    codes: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray) -> Self:
        return cls(np.unique(labels, return_inverse=True)[1])

    def __len__(self) -> int:
        return self._summing.shape[0]

    @cached_property
    def _summing(self) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(self.codes)), (self.codes, np.arange(len(self.codes)))))

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self._summing.indptr)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """(clusters, ...) from (rows, ...)."""
        return summed(self._summing, values)

    def to_rows(self, values: np.ndarray) -> np.ndarray:
        """(rows, ...) from (clusters, ...)."""
        return values[self.codes]

    def crossed(self, labels: np.ndarray) -> Self:
        """The clusters, each split by whole-number labels."""
        return self.of(self.codes * (labels.max() + 1) + labels)

    def merged(self, into: np.ndarray) -> Self:
        """With the clusters joined that have one label in (clusters,) `into`."""
        return self.of(into[self.codes])

    def table(self, cell: np.ndarray, values: np.ndarray, cells: int) -> np.ndarray:
        """(cells, clusters) totals."""
        return np.bincount(cell * len(self) + self.codes, values, cells * len(self)).reshape(cells, len(self))

    def bootstrap(self, rng: np.random.Generator) -> np.ndarray:
        """(rows,) how often each row occurs in one resample of whole clusters."""
        return self.to_rows(np.bincount(rng.integers(len(self), size=len(self)), minlength=len(self)))

    def subsample(self, rows: float, rng: np.random.Generator) -> np.ndarray:
        """Sorted indices of about `rows` rows, drawn as whole clusters without replacement."""
        sizes, order = self.sizes, rng.permutation(len(self))
        return np.flatnonzero(np.isin(self.codes, order[np.cumsum(sizes[order]) - sizes[order] < rows]))

    def signs(self, rng: np.random.Generator, draws: int) -> np.ndarray:
        """(clusters, draws) Rademacher signs, as for a wild bootstrap."""
        return 2.0 * rng.integers(2, size=(len(self), draws)) - 1


@dataclass(frozen=True)
class Dependence:
    """Rows of one group depend on each other, and so do rows that are close in time."""

    rows: int
    groups: Clustering | None = None
    blocks: Clustering | None = None

    @classmethod
    def of(cls, rows: int, groups: np.ndarray | None = None, time: np.ndarray | None = None) -> Self:
        count = max(_FEWEST_TIME_BLOCKS, round(rows**0.5))
        blocks = None if time is None else Clustering.of(np.searchsorted(np.sort(time), time) * count // rows)
        return cls(rows, None if groups is None else Clustering.of(groups), blocks)

    def take(self, rows: np.ndarray) -> Self:
        kept = (None if own is None else Clustering.of(own.codes[rows]) for own in (self.groups, self.blocks))
        return type(self)(len(rows), *kept)

    @property
    def clusterings(self) -> list[Clustering]:
        """By group and by time block, as far as there are any."""
        return [own for own in (self.groups, self.blocks) if own is not None]

    @cached_property
    def units(self) -> list[Clustering]:
        """The clusterings, or else single rows. The first is what subsamples keep whole."""
        return self.clusterings or [Clustering(np.arange(self.rows))]

    @property
    def fewest(self) -> int:
        """The fewest terms that a sandwich sums over."""
        return min(map(len, self.clusterings), default=self.rows)

    @property
    def few_clusters(self) -> int | None:
        """How many groups or times there are, if so few that the tests have little power."""
        return self.fewest if self.clusterings and self.fewest < _ENOUGH_CLUSTERS else None

    def bootstrap(self, rng: np.random.Generator) -> np.ndarray:
        """(rows,) how often each occurs in a resample. Groups and blocks are drawn apart (Owen, 2007)."""
        return np.prod([own.bootstrap(rng) for own in self.units], axis=0)

    def effective_units(self, weights: np.ndarray) -> float:
        """Kish's effective number of clusters, or of rows."""
        return min(float(weights.sum() ** 2 / np.square(own.totals(weights)).sum()) for own in self.units)

    def independent_totals(self, terms: np.ndarray) -> np.ndarray | None:
        """The terms summed over units whose signs could be drawn apart. Time blocks are not such."""
        if self.blocks is not None:
            return None
        return terms if self.groups is None else self.groups.totals(terms)

    @cached_property
    def slow_waves(self) -> np.ndarray:
        """(rows, any) uncorrelated columns of unit variance: the slowest third of the cosines of time."""
        if self.blocks is None or (count := len(self.blocks)) < 3:
            return np.empty((self.rows, 0))
        angles = np.outer(np.arange(count) + 0.5, np.arange(min(count // 3, _MOST_WAVES) + 1)) * np.pi / count
        return np.linalg.qr(self.blocks.to_rows(np.cos(angles)))[0][:, 1:] * np.sqrt(self.rows)

    def sandwiches(self, terms: np.ndarray, shares: np.ndarray | None = None) -> list[np.ndarray]:
        """(k, k) variances of the sum of (rows, k) terms: by group, by time block, and by both.

        With each row's (rows, k) `shares` of the information, the variance by time allows for an effect that
        wanders slowly. A steady effect would give totals in proportion to the shares, and adds nothing.
        """
        return self.settled(self.squares(terms, shares))

    def squares(self, terms: np.ndarray, shares: np.ndarray | None = None) -> list[np.ndarray]:
        """The parts of the `sandwiches`. Unlike those, they may be taken along a combination of terms."""
        totals = [own.totals(terms) for own in self.clusterings] or [terms]
        if self.blocks is not None and shares is not None and len(self.blocks) > 1 and terms.size:
            shares = self.blocks.totals(shares)
            left = totals[-1] - shares * totals[-1].sum(axis=0) / (shares.sum(axis=0) + 1e-300)
            totals[-1] = np.vstack([totals[-1], left * np.sqrt(inflation(left) - 1)])
        totals += [] if self._cells is None else [self._cells.totals(terms)]
        return [own.T @ own for own in totals]

    @staticmethod
    def settled(squares: list[np.ndarray]) -> list[np.ndarray]:
        """Cameron, Gelbach and Miller: the rows of one group in one block are in both sandwiches."""
        if len(squares) < 3:
            return squares
        groups, blocks, cells = squares
        return [groups, blocks, groups + _excess(blocks, cells)]

    @cached_property
    def _cells(self) -> Clustering | None:
        return None if self.groups is None or self.blocks is None else self.groups.crossed(self.blocks.codes)

    def shock_variance(
        self, residual: np.ndarray, curvature: np.ndarray, absorbed: np.ndarray, loadings: np.ndarray
    ) -> np.ndarray:
        """(k, k): what shocks to the outcome's level over time add to the variance of k estimates.

        A fit with slow features absorbs most of a slow shock, and no sandwich can see that part. `absorbed`
        is the (blocks, blocks) information that it took, and `loadings` (rows, k) how a shock to each row
        moves the estimates.
        """
        assert self.blocks is not None
        mass = self.blocks.totals(curvature) + 1e-300
        model = ShockModel.of((np.diag(mass) - absorbed) / mass.mean())
        white, shock, place = model.bound(self.blocks.totals(residual)[:, None] / mass.mean())
        spare = max(white[0] * mass.mean() - residual @ residual / mass.sum(), 0)
        covariance = shock[0] * model.correlations[place[0]] + np.diag(spare / mass)
        totals, alone = self.blocks.totals(loadings), self.blocks.to_rows(covariance.diagonal())
        return _excess(totals.T @ covariance @ totals, loadings.T @ (alone[:, None] * loadings))

    def mean_and_error(self, values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        """The weighted mean of one value a row, and its standard error."""
        mean, shares = np.average(values, weights=weights), weights[:, None] / weights.sum()
        variance = max(own[0, 0] for own in self.sandwiches(shares * (values - mean)[:, None], shares))
        return float(mean), float(np.sqrt(variance * self.fewest / max(self.fewest - 1, 1)))

    def design_effect(self, residual: np.ndarray) -> float:
        """How many times more the sum of the residuals varies than it would with independent rows."""
        return max(own[0, 0] for own in self.sandwiches(residual[:, None])) / (residual @ residual + 1e-300)


def _excess(variance: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """The positive part of a difference of two variances."""
    scale = np.sqrt(np.where(shared.diagonal() > 0, shared.diagonal(), 1))
    added, axes = np.linalg.eigh((variance - shared) / np.outer(scale, scale))
    axes *= scale[:, None]
    return (axes * np.maximum(added, 0)) @ axes.T
