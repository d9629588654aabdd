"""The one flexible basis for a feature, and how many columns it gets."""

from dataclasses import dataclass, replace

import numpy as np

from ..sample import Sample
from ..sample.discretised import LARGE, FeatureGrid
from ..sample.features import Feature

# A value that this share of the rows has (a balance of zero, a cap) may break the curve around it.
_ATOM_SHARE = 0.1
FENCE = 1000
"""A value so many interquartile ranges from the median is on another scale."""
# The most columns that all main effects together start with, levels of categories aside.
_MAIN_COLUMNS = 1500
# (spline columns, most values with a parameter each) for a side of a pair, from fine to coarse.
_LADDER = ((5, 32), (5, 12), (5, 6), (3, 4))


@dataclass(frozen=True)
class Basis:
    """Columns between 0 and 1, as plain data.

    Spline and step columns each rise once from 0 to 1, so a coefficient is an increment, and a ridge
    penalty on them smooths the curve. They are flat beyond the data, and 0 for a missing or special value.

    knots:   of a cubic spline, both ends included.
    cuts:    a step column for each, x > cut.
    levels:  an indicator column for each.
    special: codes that are no points on the number line.
    """

    knots: tuple[float, ...] = ()
    cuts: tuple[float, ...] = ()
    levels: tuple[float, ...] = ()
    special: tuple[float, ...] = ()
    missing: bool = False

    @property
    def width(self) -> int:
        return len(self.knots) + bool(self.knots) + len(self.cuts) + len(self.levels) + self.missing

    def columns(self, x: np.ndarray) -> np.ndarray:
        """(rows, width)"""
        line = np.where(np.isnan(x) | np.isin(x, self.special), -np.inf, x)
        parts = [line[:, None] > np.array(self.cuts), x[:, None] == np.array(self.levels)]
        if self.knots:
            from scipy.interpolate import BSpline  # slow to import, and a readable model has no spline

            low, high = self.knots[0], self.knots[-1]
            rising = np.tri(len(self.knots) + 2)[:, 1:]
            spline = BSpline(np.r_[[low] * 3, self.knots, [high] * 3], rising, 3)
            parts.insert(0, spline(np.clip(line, low, high)))
        if self.missing:
            parts.append(np.isnan(x)[:, None])
        return np.concatenate(parts, axis=1, dtype=float)


def basis_for(
    feature: Feature, x: np.ndarray | FeatureGrid, size: int, *, most_levels: int | None = None
) -> Basis:
    """A basis of about `size` columns (at least 3), chosen from the feature's values and never the outcome.

    A feature with up to `most_levels` values gets a parameter for each. Beyond that, a number gets a
    spline with knots at quantiles, and a category pools its rarest levels.
    """
    most_levels = size + 1 if most_levels is None else most_levels
    grid = x if isinstance(x, FeatureGrid) else FeatureGrid.of(feature, x)
    missing = bool(np.isnan(grid.points).any())
    special = tuple(float(code) for code in feature.special if code in grid.points)
    values, counts = grid.points[grid.off :], grid.counts[grid.off :]
    if feature.categorical:
        common = np.sort(values[np.argsort(-counts, kind="stable")[:most_levels]])
        return Basis(levels=tuple(common.tolist()), missing=missing)
    if len(values) <= max(most_levels, 1):
        cuts = tuple(((values[1:] + values[:-1]) / 2).tolist())
        return Basis(cuts=cuts, levels=special, special=feature.special, missing=missing)
    atoms = values[(counts >= _ATOM_SHARE * counts.sum()) & grid.massed[grid.off :]]
    # Cosine spacing puts knots into the tails, where a curve is otherwise left to a single cubic.
    even = np.linspace(0, 1, max(size - 1, 2))
    shares = (even + (1 - np.cos(np.pi * even)) / 2) / 2
    spread = np.minimum(counts, np.ceil(counts.sum() / size))
    *inner, low, middle, high = np.quantile(
        values, [*shares, 0.25, 0.5, 0.75], weights=spread, method="inverted_cdf"
    )
    # With an end knot at a huge outlier, every column would be flat over the other rows.
    near = values[np.abs(values - middle) <= FENCE * (high - low)] if high > low else values
    knots = tuple(np.unique(np.r_[near[0], np.clip(inner, near[0], near[-1]), near[-1]]).tolist())
    return Basis(knots, levels=(*atoms.tolist(), *special), special=feature.special, missing=missing)


def fine_basis(feature: Feature, grid: FeatureGrid, size: int) -> Basis:
    """As `basis_for`. In a large sample the knots follow the grid's points, far into the tails."""
    basis, points = basis_for(feature, grid, size), grid.points[grid.off :]
    if len(grid.codes) < LARGE or not basis.knots:
        return basis
    return replace(
        basis, knots=tuple(points[np.linspace(0, len(points) - 1, size - 1).round().astype(int)].tolist())
    )


def main_size(sample: Sample) -> int:
    """Columns for each main effect: as many as the outcomes can carry, up to 10."""
    columns = min(sample.target.effective_size() / 20, _MAIN_COLUMNS)
    return int(np.clip(columns / max(len(sample.features), 1), 4, 10))


def main_basis(sample: Sample, j: int) -> Basis:
    feature, size = sample.features[j], main_size(sample)
    most = 3 * size + 2
    if feature.categorical:
        # A correlated feature stands in for pooled levels and then seems to interact with the category. So
        # the columns that small categories leave unused go to the large ones.
        sizes = np.sort([len(other.levels) for other in sample.features if other.categorical])
        shares = (2 * _MAIN_COLUMNS - np.cumsum(sizes) + sizes) // np.arange(len(sizes), 0, -1)
        most = max(most, int(shares.max()))
    return basis_for(feature, sample.grid(j), size, most_levels=most)


def side_bases(sample: Sample, j: int) -> list[Basis]:
    """A feature's bases as a side of a pair, from fine to coarse."""
    feature = sample.features[j]
    ladder = ((12, 32), (12, 12), *_LADDER[1:]) if feature.period else _LADDER
    bases = [basis_for(feature, sample.grid(j), size, most_levels=most) for size, most in ladder]
    if feature.categorical and len(bases[0].levels) == 2:
        return [replace(bases[0], levels=bases[0].levels[1:])]
    return bases
