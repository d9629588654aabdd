"""The kinds of target. Each gives every stage the same small interface."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..labels import level_name
from .amount import Amount, Rate
from .base import Target, Working
from .binary import Binary
from .continuous import Continuous
from .ordinal import Ordinal
from .survival import Survival

__all__ = [
    "Amount",
    "Binary",
    "Continuous",
    "Ordinal",
    "Rate",
    "Survival",
    "Target",
    "Working",
    "infer_target",
]


def infer_target(y: Any) -> Target:
    """Two values are binary (the later one is the event), an ordered Categorical is ordinal."""
    column = y if isinstance(y, pd.Series) else pd.Series(y).infer_objects()
    if column.isna().any():
        raise InputError(f"y is missing in {column.isna().sum()} rows. Remove those rows.")
    codes, values = pd.factorize(column, sort=True)
    if len(values) < 2:
        raise InputError("y is constant, so there is nothing to explain.")
    if len(values) == 2:
        return Binary(codes.astype(float), (level_name(values[0]), level_name(values[1])))
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        return Ordinal(codes, tuple(level_name(value) for value in values))
    if not pd.api.types.is_numeric_dtype(column):
        raise InputError(f"y has {len(values)} labels in no order. Pass an ordered Categorical, or 0 and 1.")
    if not np.isfinite(column.to_numpy(dtype=float)).all():
        raise InputError("y holds an infinite value. Remove that row.")
    return Continuous(column.to_numpy(dtype=float))
