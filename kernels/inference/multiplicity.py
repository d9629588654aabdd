"""Several p-values at once."""

from collections.abc import Sequence

import numpy as np


def simes(p_values: Sequence[float]) -> float:
    """One p-value for several tests of one hypothesis that rise and fall together (Simes, 1986)."""
    ordered = np.sort(p_values)
    return float(np.min(ordered * len(ordered) / np.arange(1, len(ordered) + 1), initial=1.0))


def holm(p_values: Sequence[float] | np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Holm's adjusted p-values. `weights` share alpha out unequally."""
    p = np.asarray(p_values, dtype=float)
    weights = np.ones(len(p)) if weights is None else weights
    order = np.argsort(p / weights, kind="stable")
    left = np.cumsum(weights[order][::-1])[::-1]
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate((p / weights)[order] * left)
    return np.minimum(adjusted, 1)
