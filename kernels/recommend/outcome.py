"""The model of the outcome in which curves and exclusions are tested."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.special import chdtrc

from ..basis import main_term
from ..pairs import Pair
from ..pairs.tester import PairTester
from ..sample import Sample

# The most features that are refitted one by one. In a wider table the rest are judged from a single fit.
MOST_REFITS = 40
FLAT_PRIOR = 10.0
# An SD of more than this many interquartile ranges is the work of a few outliers.
_WIDEST_SD = 10


class OutcomeModel:
    """Rich main effects and the given pairs, as the conditional test fits them, and a line for each feature.

    Feature j has the blocks `j` and `("line", j)`. The line is all but unpenalised, so that no part of a
    straight effect is left over for a correlated feature's curve to pick up.
    """

    def __init__(self, sample: Sample, pairs: Sequence[Pair]) -> None:
        self.sample, self.pairs = sample, list(pairs)
        self.tester = tester = PairTester(sample)
        count = len(sample.features)
        lines: dict[Hashable, np.ndarray] = {("line", j): line_columns(sample, j) for j in range(count)}
        self.fit = tester.with_pairs(tester.additive.extend(lines, FLAT_PRIOR), self.pairs)
        self.covariance = self.fit.covariance()
        self.trends = [own.columns[:, own.shapes[: own.trend] + own.raw] for own in tester.probes]

    def flexible(self, j: int) -> np.ndarray:
        """The columns that the readable model gives a curved feature."""
        return main_term(self.sample, j).columns(self.sample.X)

    def wald(self, *keys: Hashable) -> tuple[float, float]:
        """The blocks' chi-square and p-value for independent rows. It needs no refit, and only shortlists."""
        chosen = self.fit.block(*keys)
        if not chosen.any():
            return 0.0, 1.0
        coef = self.fit.coef[chosen]
        statistic = float(coef @ np.linalg.solve(self.covariance[np.ix_(chosen, chosen)], coef))
        return statistic, float(chdtrc(chosen.sum(), statistic))


def line_columns(sample: Sample, j: int) -> np.ndarray:
    """A number as one standard column, with an indicator for missing values and for each special code."""
    feature, x = sample.features[j], sample.X[:, j]
    seen = feature.on_line(x)
    columns = [gap - gap.mean() for gap in feature.gaps(x) if 0 < gap.sum() < len(x)]
    if not feature.categorical and seen.any() and np.ptp(x[seen]) > 0:
        columns.insert(0, _line(x, seen))
    return np.column_stack([np.empty((len(x), 0)), *columns])


def _line(x: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """On the scale of most rows. In an SD that outliers set, a usual slope is too steep for the prior."""
    centre, spread = x[seen].mean(), x[seen].std()
    low, high = np.quantile(np.unique(x[seen]), [0.25, 0.75])
    if spread > _WIDEST_SD * (high - low):
        # A still larger column would raise the floor that a fit puts under every penalty.
        centre, spread = np.median(x[seen]), max(high - low, spread / 1000)
    return np.where(seen, x - centre, 0) / spread


def can_curve(sample: Sample, j: int) -> bool:
    feature, x = sample.features[j], sample.X[:, j]
    return not feature.categorical and len(np.unique(x[feature.on_line(x)])) > 2
