"""Columns that wrap round, as positions on their circle."""

import numpy as np
import pandas as pd
from pandas.api import types

from ...kernels.cyclical.positions import position_of
from .names import bad_cell


def on_circle(
    column: pd.Series, period: int, special: tuple[float, ...] = (), first: int | None = None
) -> pd.Series:
    """A typed column as positions from 0 to `period`. Months count from 1, and weekdays from Monday = 0.

    `first` is the position from which the cycle counts, if that is known.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = {level: position_of(level, period) for level in column.cat.categories}
        positions = column.astype(object).map(levels).astype(float)
        if (unread := column.notna() & positions.isna()).any():
            raise bad_cell(column, unread, f"is no position in a cycle of {period}. Write it as a number.")
        column = positions
    if not types.is_float_dtype(column):
        raise bad_cell(column, column.notna(), "is a date. Give --cyclical a column of its hour or month.")
    if (outside := outside_cycle(column.to_numpy(), period, special, first)).any():
        raise bad_cell(
            column,
            outside,
            f"is outside a cycle of {period} (0 to {period - 1}, or 1 to {period}). Mend the cell or the "
            "period, or name the code in --special.",
        )
    return column


def outside_cycle(x: np.ndarray, period: int, special: tuple[float, ...], first: int | None) -> np.ndarray:
    other_end = -1 if first is None else 0 if first else period
    outside = (x < 0) | (x > period) | (x == other_end)
    return outside & ~np.isin(x, special) if special else outside


def first_position(positions: pd.Series, period: int, special: tuple[float, ...] = ()) -> int | None:
    """0 if the cycle holds 0, and 1 if it holds its period."""
    values = positions.mask(positions.isin(special))
    return 0 if (values == 0).any() else 1 if (values == period).any() else None
