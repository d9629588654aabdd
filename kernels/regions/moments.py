"""Variances of one local effect in the bins of many regions at once, and the best way to merge those bins.

Moments are (..., 4): rows, weight, and the weighted sums of y and y². Three more, of x, x² and xy, take
each bin's own line out of its variance.
"""

import numpy as np

from ..trees.nodes import kernel, part

_DISCOUNT = 0.3


def moments_of(weights: np.ndarray, y: np.ndarray, x: np.ndarray | None = None) -> np.ndarray:
    """Each row's own."""
    trend = [] if x is None else [weights * x, weights * x**2, weights * x * y]
    return np.column_stack([np.ones(len(y)), weights, weights * y, weights * y**2, *trend])


def spread(moments: np.ndarray) -> np.ndarray:
    """The variance in each bin, or NaN with too few rows to have one."""
    out = np.empty(moments.shape[:-1])
    _spreads(np.ascontiguousarray(moments).reshape(-1, moments.shape[-1]), out.reshape(-1))
    return out


def filled(values: np.ndarray, places: np.ndarray | None = None) -> np.ndarray:
    """(regions, bins) with each NaN interpolated from its neighbours, which by default are evenly spaced."""
    values, gaps = values.copy(), np.isnan(values)
    for region in np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1)):
        at, gap = np.arange(values.shape[1]) if places is None else places[region], gaps[region]
        values[region, gap] = np.interp(at[gap], at[~gap], values[region, ~gap])
    return values


def merged(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each of (regions, cells): the variance of the bin that it falls in, its first cell and its end.

    Dynamic programming minimises the sum of variance x cells x (1 - 0.3 x the bin's share of the weight).
    """
    regions, cells, size = moments.shape
    variances, (first, end) = np.empty((regions, cells)), np.empty((2, regions, cells), dtype=np.int64)
    scratch = np.empty(size), np.empty(cells + 1), np.empty(cells + 1), np.empty(cells + 1, dtype=np.int64)
    _merge(np.ascontiguousarray(moments), *scratch, variances, first, end)
    return variances, first, end


@part
def _spread(moments: np.ndarray) -> float:
    if moments[0] < 2:
        return np.nan
    share = 1 / moments[1]
    mean = moments[2] * share
    found = moments[3] * share - mean**2
    if len(moments) > 4:
        place = moments[4] * share
        across = moments[5] * share - place**2
        if across > 1e-10 * moments[5] * share:
            if moments[0] < 3:
                return np.nan
            found -= (moments[6] * share - place * mean) ** 2 / across
    return max(found, 0.0)


@kernel
def _spreads(moments: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(out)):
        out[at] = _spread(moments[at])


@kernel
def _merge(
    moments: np.ndarray,
    span: np.ndarray,
    best: np.ndarray,
    last: np.ndarray,
    came: np.ndarray,
    variances: np.ndarray,
    firsts: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Up to each end: `best` is the least cost, `last` the last bin's variance and `came` its first cell."""
    regions, cells, size = moments.shape
    for region in range(regions):
        weight, best[0] = moments[region, :, 1].sum(), 0.0
        for end in range(1, cells + 1):
            span[:] = 0.0
            best[end], last[end], came[end] = np.inf, np.nan, 0
            for first in range(end - 1, -1, -1):
                for k in range(size):
                    span[k] += moments[region, first, k]
                own = _spread(span)
                cost = best[first] + own * (end - first) * (1 - _DISCOUNT * span[1] / weight)
                if cost <= best[end]:
                    best[end], last[end], came[end] = cost, own, first
        end = cells
        while end:
            for cell in range(came[end], end):
                variances[region, cell], firsts[region, cell], ends[region, cell] = last[end], came[end], end
            end = came[end]
