"""Several p-values at once."""

from collections.abc import Sequence

import numpy as np


def simes(p_values: Sequence[float], weights: Sequence[float] | None = None) -> float:
    """One p-value for several tests of one hypothesis that rise and fall together (Simes, 1986)."""
    order = np.argsort(p_values)
    shares = np.cumsum(np.ones(len(order)) if weights is None else np.asarray(weights)[order])
    return float(np.min(np.asarray(p_values)[order] * shares[-1:] / shares, initial=1.0))


def holm(p_values: Sequence[float] | np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Holm's adjusted p-values. `weights` share alpha out unequally."""
    p = np.asarray(p_values, dtype=float)
    weights = np.ones(len(p)) if weights is None else weights
    order = np.argsort(p / weights, kind="stable")
    left = np.cumsum(weights[order][::-1])[::-1]
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate((p / weights)[order] * left)
    return np.minimum(adjusted, 1)
