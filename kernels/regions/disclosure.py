"""What the stage may show of a partition: no level or value that only a few rows have."""

from dataclasses import replace

import numpy as np

from ..labels import FEWEST_NAMED
from ..sample import Sample
from .effect import Axis
from .partition import Partition
from .rules import Column, Condition


def pooled(X: np.ndarray, sample: Sample) -> np.ndarray:
    """Encoded rows, in which the levels that are rare in the sample are missing."""
    X = X.copy(order="F")
    for j, feature in enumerate(sample.features):
        if feature.categorical:
            X[~np.isin(X[:, j], _common(sample.X[:, j])), j] = np.nan
    return X


def disclosed(partition: Partition, sample: Sample) -> Partition:
    """A partition of `pooled` rows, whose features have lost their rare levels and are coded anew."""
    columns, codes = {}, {}
    for name, column in partition.columns.items():
        x, feature = sample.X[:, sample.index(name)], column.feature
        # Only a column whose values could be named needs them counted.
        common = _common(x) if feature.categorical or column.values else x[:0]
        if feature.categorical:
            codes[name] = {level: float(code) for code, level in enumerate(common.tolist())}
            feature = replace(feature, levels=tuple(map(feature.label, common)))
        rare = not (np.isin(x, common) | np.isnan(x)).all()
        values, gaps = () if rare else column.values, bool(np.isnan(x).any())
        columns[name] = Column(feature, values, gaps, rare and feature.categorical)

    def recoded(condition: Condition) -> Condition:
        if (code := codes.get(condition.feature)) is None or condition.levels is None:
            return condition
        return replace(condition, levels=tuple(code[level] for level in condition.levels if level in code))

    regions = tuple(replace(region, rule=tuple(map(recoded, region.rule))) for region in partition.regions)
    return Partition(partition.feature, regions, columns)


def shown_points(axis: Axis, x: np.ndarray) -> np.ndarray:
    """A mask of the axis's points: on the line, those short of the outermost rows; else the common ones."""
    line = [min((x <= point).sum(), (x >= point).sum()) for point in axis.line]
    apart = [(np.isnan(x) if np.isnan(point) else x == point).sum() for point in axis.apart]
    return np.array(line + apart) >= FEWEST_NAMED


def _common(x: np.ndarray) -> np.ndarray:
    values, counts = np.unique(x[~np.isnan(x)], return_counts=True)
    return values[counts >= FEWEST_NAMED]
