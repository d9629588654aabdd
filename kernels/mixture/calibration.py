"""How often intervals hold the outcome."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

LEVELS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def calibration(
    below: np.ndarray, levels: Sequence[float] = LEVELS, weights: np.ndarray | None = None
) -> pd.DataFrame:
    """`below` is each outcome's place in its own predictive distribution. Intervals are central."""
    inside = [np.average(np.abs(2 * below - 1) <= level, weights=weights) for level in levels]
    return pd.DataFrame({"nominal": levels, "empirical": inside})


def draw_calibration(table: pd.DataFrame, axes: Any) -> Any:
    """The reliability diagram, on matplotlib axes."""
    start = min(table.nominal.min(), table.empirical.min(), 0.5) - 0.05
    axes.plot([start, 1], [start, 1], color="0.6", linewidth=0.8, linestyle="--")
    axes.plot(table.nominal, table.empirical, marker="o")
    axes.set(xlabel="stated coverage", ylabel="share of outcomes inside")
    return axes
