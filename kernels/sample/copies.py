"""Rows that are copies of each other, as opposed to rows that happen to agree.

Copies on both sides of a split let a model be scored on what it has memorised, so they are kept together.
The outcome plays no part in this: a split that depends on it makes false findings of its own.
"""

import numpy as np
import pandas as pd

_FEWEST_SHARE = 0.01
_TIMES_CHANCE = 10
# Two rows are near when the columns in which they differ would all agree by chance at least this often.
_NEAR = 1 / 200
_PROBES = 60


def duplicate_groups(X: np.ndarray, categorical: np.ndarray) -> np.ndarray | None:
    """(rows,) codes that copies share, or None unless equal rows far exceed chance.

    Correlated columns also give more equal rows than independence would. But rows that are equal by chance
    lie in crowded places, among rows that are nearly equal to them, whereas copies stand alone.
    """
    rows = len(X)
    pattern = np.zeros(rows, dtype=np.int64)
    columns = []
    for values in X.T:
        codes, levels = pd.factorize(values, use_na_sentinel=False)
        columns.append(codes.astype(np.int32))
        pattern = pd.factorize(pattern * len(levels) + codes)[0]
        if pattern.max() + 1 > (1 - _FEWEST_SHARE) * rows:
            return None
    agreement = np.array([_agreement(codes) for codes in columns])
    if _agreement(pattern) < _TIMES_CHANCE * agreement.prod():
        return None
    _, first, sizes = np.unique(pattern, return_index=True, return_counts=True)
    repeated = np.flatnonzero(sizes > 1)
    probes = repeated[:: max(1, len(repeated) // _PROBES)]
    # However many levels a category has, a row with another level is a neighbour.
    surprise = -np.log(np.where(categorical, np.maximum(agreement, 0.1), agreement))
    distinct = [codes[first] for codes in columns]
    if np.mean([_has_neighbour(distinct, surprise, probe) for probe in probes]) > 0.5:
        return None
    # A very common row, such as that of every dormant account, is a kind of row and not a copied one.
    common = sizes[pattern] > max(20, 0.02 * rows)
    return pd.factorize(np.where(common, rows + np.arange(rows), pattern))[0]


def _agreement(codes: np.ndarray) -> float:
    """The chance that two different rows have the same code."""
    counts = np.bincount(codes).astype(float)
    return float(counts @ (counts - 1) / (len(codes) * (len(codes) - 1)))


def _has_neighbour(columns: list[np.ndarray], surprise: np.ndarray, row: int) -> bool:
    near, distance = np.arange(len(columns[0])), np.zeros(len(columns[0]))
    for j in np.argsort(-surprise):
        distance += surprise[j] * (columns[j][near] != columns[j][row])
        close = distance <= -np.log(_NEAR)
        near, distance = near[close], distance[close]
    return len(near) > 1
