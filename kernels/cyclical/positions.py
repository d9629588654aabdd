"""Values of a cyclical column as positions on its circle."""

import calendar
import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ..errors import InputError
from ..labels import level_name
from ..sample.features import Feature

NAMES = {12: list(calendar.month_name), 7: list(calendar.day_name)}
"""By period, each position's name. Months count from 1, and weekdays from Monday = 0."""


def position_of(label: str, period: int) -> float:
    """A name, the start of one, a clock time or a numeral. NaN if it is none of these."""
    word = label.strip().casefold().rstrip(".")
    named = [at for at, name in enumerate(NAMES.get(period, [])) if name.casefold().startswith(word)]
    if len(named) == 1:
        return named[0]
    if period == 24 and (clock := re.fullmatch(r"(\d\d?):([0-5]\d)(:\d\d)?", word)):
        return int(clock[1]) + int(clock[2]) / 60
    return float(word) if re.fullmatch(r"-?\d+(\.\d+)?", word) else np.nan


def read_positions(column: pd.Series, feature: Feature) -> np.ndarray:
    """(rows,) numbers, with NaN for a missing value."""
    if types.is_numeric_dtype(column):
        return feature.encode(column)
    codes, labels = pd.factorize(column)
    positions = np.array([*(position_of(level_name(label), feature.period or 0) for label in labels), np.nan])
    for label in labels[np.isnan(positions[:-1])]:
        raise InputError(
            f"{feature.name!r} holds {str(label)!r}, which is no position in a cycle of {feature.period}. "
            "Write it as a number.",
            f"{feature.name!r} holds a value that is no position in its cycle.",
        )
    return positions[codes]


def checked_ends(x: np.ndarray, feature: Feature, known: Any = ()) -> np.ndarray:
    """The least and greatest of x and `known`. A cycle runs from 0 or up to its period, and never both."""
    values, period = np.r_[x[feature.on_line(x)], known], feature.period or 0
    ends = np.array([values.min(), values.max()]) if len(values) else values
    if len(ends) and (ends[0] < 0 or ends[1] > period or (ends[0] == 0 and ends[1] == period)):
        raise InputError(
            f"{feature.name!r} runs from {ends[0]:g} to {ends[1]:g}, which is outside a cycle of {period} "
            f"(0 to {period - 1}, or 1 to {period}). Mend the values or the period, or set special.",
            f"{feature.name!r} has values outside a cycle of {period}.",
        )
    return ends


def arc_label(start: int, stop: int, period: int, origin: int) -> str:
    """The arc from `start` up to but not including `stop`, on a circle whose first position is `origin`."""
    last = (stop - 1 - origin) % period + origin
    if period == 24 and origin == 0:
        return f"{start:02d}:00 to {last:02d}:59"
    return str(start) if last == start else f"{start} to {last}"
