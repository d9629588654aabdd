"""A few values that stand for a feature in figures and tables."""

import numpy as np

from .features import Feature


def stand_ins(
    feature: Feature, x: np.ndarray, most: int, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Values that stand for a feature, and each row's nearest one (-1 for none)."""
    off_line = ~feature.on_line(x)
    values, counts = np.unique(x[~off_line], return_counts=True)
    if feature.categorical:
        values = np.sort(values[np.argsort(-counts, kind="stable")[:most]])
    elif len(values) > most:
        # Three digits of the spread read well, and are no row's own value.
        digits = 2 - int(np.floor(np.log10(values[-1] - values[0])))
        values = np.unique(np.quantile(x[~off_line], shares, method="inverted_cdf").round(digits))
    nearest = np.searchsorted((values[1:] + values[:-1]) / 2, x)
    nearest[off_line | (feature.categorical & ~np.isin(x, values))] = -1
    for code in (*feature.special, np.nan):
        if (rows := np.isnan(x) if np.isnan(code) else x == code).mean() >= 0.02:
            nearest[rows], values = len(values), np.r_[values, code]
    return values, nearest
