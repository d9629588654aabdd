"""A repeated identifier that no name gives away, known by the columns that are constant within it."""

import numpy as np
import pandas as pd
from pandas.api import types

from .limits import FEWEST_GROUPS
from .roles import group_codes

_COMPARED = 500
_FEWEST_VALUES = 10
_NEARLY_ALL = 0.98


def by_structure(features: pd.DataFrame, candidates: list[str]) -> pd.Series | None:
    """The candidate whose rows share a many-valued measurement that is no smooth function of it.

    Age fixes its own square and a year its interest rate, but there neighbouring values are alike. Those of
    an identifier are not.
    """
    numbers = features.select_dtypes("float")
    found = [features[name] for name in candidates if _identifies(features[name], numbers)]
    return min(found, key=lambda column: (not coded(column), column.nunique(), -_width(column)), default=None)


def coded(column: pd.Series) -> bool:
    """Whether the values look issued and not measured: labels, a run of numbers, or long ones."""
    if not types.is_float_dtype(column):
        return True
    values = column.dropna().unique()
    even = len({len(f"{value:.0f}") for value in (values.min(), values.max())}) == 1
    long = _width(column) >= (4 if even else 7) and bool((values % 10).any())
    return long or bool(np.ptp(values) < 2 * len(values))


def _width(column: pd.Series) -> int:
    return len(f"{column.median():.0f}") if types.is_float_dtype(column) else 99


def _identifies(column: pd.Series, numbers: pd.DataFrame) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        # Words name a kind of thing, such as a job, which is a feature whatever it fixes.
        if not column.cat.categories.astype(str).str.contains(r"\d").all():
            return False
    elif not types.is_float_dtype(column) or (column.dropna() % 1).any():
        return False
    codes = group_codes(column)
    sizes = np.bincount(codes)
    if not FEWEST_GROUPS <= len(sizes) <= 0.75 * len(column) or sizes.max() > 0.1 * len(column):
        return False
    first = np.zeros(len(sizes), dtype=int)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    later = np.flatnonzero(first[codes] != np.arange(len(codes)))
    later = later[:: max(len(later) // _COMPARED, 1)]
    own, earlier = (numbers.iloc[rows].to_numpy() for rows in (later, first[codes[later]]))
    known = ~np.isnan(own + earlier)
    constant = (own == earlier).sum(axis=0) >= np.maximum(_NEARLY_ALL * known.sum(axis=0), _FEWEST_VALUES)
    if constant.all() and len(sizes) > len(column) / 5:
        return False  # Whole rows are copied, which is seen to elsewhere.
    in_order = first[np.argsort(pd.factorize(column.iloc[first], sort=True)[0])]
    return any(_rough(numbers[name].iloc[in_order].dropna()) for name in numbers.columns[constant])


def _rough(values: pd.Series) -> bool:
    """Many-valued, with neighbours about as unlike as any two: von Neumann's ratio of ranks is near 2."""
    if values.nunique() < _FEWEST_VALUES or values.value_counts().max() > len(values) / 2:
        return False
    ranks = values.rank().to_numpy()
    return bool(np.mean(np.diff(ranks) ** 2) > 1.2 * ranks.var())
