"""A few values that stand for a feature in figures and tables, and bands of rows by their forecast."""

import numpy as np

from .features import Feature

FEWEST_IN_BAND = 30
_BANDS = 10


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


def bands(forecasts: np.ndarray, order: np.ndarray) -> list[np.ndarray]:
    """The rows of up to ten bands, from the `order` that sorts them. None is so small as to show a row."""
    count, ordered, ends = int(np.clip(len(order) // FEWEST_IN_BAND, 1, _BANDS)), forecasts[order], [0]
    # Rows with one forecast stay together, or the file's order would part them.
    for end in np.searchsorted(ordered, ordered[np.arange(1, count) * len(order) // count]):
        if min(end - ends[-1], len(order) - end) >= FEWEST_IN_BAND / 2:
            ends.append(end)
    return np.split(order, ends[1:])
