"""Variances of one local effect in the bins of many regions at once, and the best way to merge those bins.

Moments are (..., 4): rows, weight, and the weighted sums of y and y². Three more, of x, x² and xy, take
each bin's own line out of its variance.
"""

import numpy as np

from .effect import ratio, variance

_DISCOUNT = 0.3


def moments_of(weights: np.ndarray, y: np.ndarray, x: np.ndarray | None = None) -> np.ndarray:
    """Each row's own."""
    trend = [] if x is None else [weights * x, weights * x**2, weights * x * y]
    return np.column_stack([np.ones(len(y)), weights, weights * y, weights * y**2, *trend])


def spread(moments: np.ndarray) -> np.ndarray:
    """The variance in each bin, or NaN with too few rows to have one."""
    rows, weight, total, squares, *trend = np.moveaxis(moments, -1, 0)
    found, fewest = variance(weight, total, squares), 2
    if trend:
        across = variance(weight, trend[0], trend[1])
        sloped = across > 1e-10 * ratio(trend[1], weight)
        shared = ratio(trend[2], weight) - ratio(trend[0], weight) * ratio(total, weight)
        found, fewest = np.maximum(found - ratio(shared**2, across * sloped, 0), 0), 2 + sloped
    return np.where(rows >= fewest, found, np.nan)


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
    regions, cells = moments.shape[:2]
    running = np.concatenate([np.zeros_like(moments[:, :1]), np.cumsum(moments, axis=1)], axis=1)
    # Span (first, end) is at end (end - 1) / 2 + first.
    ends, firsts = np.tril_indices(cells + 1, -1)
    spans = running[:, ends] - running[:, firsts]
    variances = spread(spans)
    costs = variances * (ends - firsts) * (1 - _DISCOUNT * ratio(spans[..., 1], running[:, -1:, 1]))
    costs[np.isnan(costs)] = np.inf
    best, came = np.zeros((regions, cells + 1)), np.zeros((regions, cells + 1), dtype=int)
    for end in range(1, cells + 1):
        ways = best[:, :end] + costs[:, end * (end - 1) // 2 :][:, :end]
        best[:, end], came[:, end] = ways.min(axis=1), ways.argmin(axis=1)
    every, end = np.arange(regions), np.full(regions, cells)
    first, last = np.empty((2, regions, cells), dtype=int)
    for cell in reversed(range(cells)):
        end = np.where(cell < came[every, end], cell + 1, end)
        first[:, cell], last[:, cell] = came[every, end], end
    return variances[every[:, None], last * (last - 1) // 2 + first], first, last
