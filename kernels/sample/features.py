"""Columns as numbers: the one encoding that every kernel and every saved model shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from ..errors import InputError, unknown_name
from ..labels import level_name

_EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("us")
_MICROSECONDS_A_DAY = 86_400e6
EXACT_INTEGERS = 2**53
"""From here on, a float cannot tell whole numbers apart."""


@dataclass(frozen=True)
class Feature:
    """How one column is held in a float matrix, where NaN is a missing value.

    A category is its position in `levels`, and a date is days since 1970. A number with a `period` lies
    on a circle. Each `special` code is a level of its own, and no point on the number line.
    """

    name: str
    kind: Literal["number", "category", "date"] = "number"
    levels: tuple[str, ...] = ()
    period: int | None = None
    special: tuple[float, ...] = ()

    @property
    def categorical(self) -> bool:
        return self.kind == "category"

    def on_line(self, x: np.ndarray) -> np.ndarray:
        """A mask of the encoded values that are neither missing nor a special code."""
        return ~np.isnan(x) & ~np.isin(x, self.special)

    def gaps(self, x: np.ndarray) -> list[np.ndarray]:
        """A mask of the missing values, then one for each special code."""
        return [np.isnan(x), *(x == code for code in self.special)]

    def encode(self, column: pd.Series) -> np.ndarray:
        """A level that is not in `levels` counts as missing."""
        if self.kind == "category":
            codes, values = pd.factorize(column)
            position = {level: index for index, level in enumerate(self.levels)}
            return np.array([*(position.get(level_name(v), np.nan) for v in values), np.nan])[codes]
        try:
            if self.kind == "date":
                column = (pd.to_datetime(column, utc=True) - _EPOCH) / pd.Timedelta(days=1)
            values = pd.to_numeric(column).to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            cause = f"Column {self.name!r} must hold {self.kind}s"
            raise InputError(f"{cause}: {error}", public=f"{cause}.") from None
        if np.isinf(values).any():
            raise InputError(f"Column {self.name!r} holds an infinite value. Empty that cell or cap it.")
        return values

    def label(self, value: float) -> str:
        """An encoded value in the user's terms."""
        if np.isnan(value):
            return "missing"
        if self.kind == "category":
            return self.levels[int(value)]
        if self.kind == "date":
            return str(np.datetime64(int(np.floor(value)), "D"))
        if value in self.special:
            # The code for a cell such as <1.0 is the float next to its limit.
            for side, toward in (("below", np.inf), ("above", -np.inf)):
                limit = float(np.nextafter(value, toward))
                if float(f"{limit:.12g}") == limit and value != 0:
                    return f"{side} {self.label(limit)}"
        return np.format_float_positional(value, precision=6, fractional=False, trim="-")


def without_codes(x: np.ndarray, special: Sequence[float]) -> np.ndarray:
    """With NaN in place of the special codes."""
    return np.where(np.isin(x, special), np.nan, x)


def describe(name: str, column: pd.Series, *, categorical: bool = False) -> Feature:
    """The feature that a typed column is. A pandas Categorical keeps its order of levels."""
    if types.is_datetime64_any_dtype(column) and not categorical:
        return Feature(name, "date")
    if types.is_numeric_dtype(column) and not categorical:
        return Feature(name)
    values = column.astype("category").cat.remove_unused_categories().cat.categories
    return Feature(name, "category", tuple(dict.fromkeys(level_name(value) for value in values)))


def is_table(X: Any) -> bool:
    """Whether X has named columns: a pandas frame, a polars frame (eager or lazy) or an Arrow table."""
    return isinstance(X, pd.DataFrame | pa.Table | pa.RecordBatch | pa.RecordBatchReader) or (
        hasattr(type(X), "collect_schema") and hasattr(type(X), "lazy")
    )


def from_arrow(table: pa.Table, *, date_as_object: bool = True) -> pd.DataFrame:
    """As pandas converts it, except that whole numbers too long for a float keep every digit."""
    frame = table.to_pandas(date_as_object=date_as_object)
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if not pa.types.is_integer(cells.type) or list(frame.columns).count(name) != 1:
            continue
        if frame[name].dtype.kind == "f" and frame[name].abs().max() >= EXACT_INTEGERS:
            frame[name] = pd.Series(cells.to_pylist(), index=frame.index, dtype=object)
    return frame


def as_frame(X: Any) -> pd.DataFrame:
    """A pandas, polars or Arrow table as a frame with distinct text names. An array's are x0, x1, ..."""
    if is_table(X) and not isinstance(X, pd.DataFrame):
        table = X.lazy().collect().to_arrow() if hasattr(X, "lazy") else pa.table(X)
        X = from_arrow(table, date_as_object=False)
        for field in table.schema:
            if pa.types.is_decimal(field.type) and isinstance(column := X.get(field.name), pd.Series):
                amounts = column.astype(float)
                X[field.name] = column if amounts.abs().max() >= EXACT_INTEGERS else amounts
    if not isinstance(X, pd.DataFrame):
        return pd.DataFrame(np.asarray(X)).infer_objects().add_prefix("x")
    frame = X.rename(columns=str)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns are named {twice!r}. Rename one.")
    return frame


def encode(frame: pd.DataFrame, features: Sequence[Feature]) -> np.ndarray:
    """(rows, features) float64, matching columns by name."""
    X = np.empty((len(frame), len(features)), order="F")
    for index, feature in enumerate(features):
        if feature.name not in frame.columns:
            raise unknown_name("column", feature.name, frame.columns)
        X[:, index] = feature.encode(frame[feature.name])
    return X


def decode(X: np.ndarray, features: Sequence[Feature]) -> pd.DataFrame:
    """The inverse of `encode`, with categories as pandas Categoricals."""
    columns: dict[str, Any] = {}
    for values, feature in zip(X.T, features, strict=True):
        if feature.kind == "category":
            codes = np.nan_to_num(values, nan=-1).astype(int)
            columns[feature.name] = pd.Categorical.from_codes(codes, feature.levels)
        elif feature.kind == "date":
            columns[feature.name] = np.round(values * _MICROSECONDS_A_DAY).astype("datetime64[us]")
        else:
            columns[feature.name] = values
    return pd.DataFrame(columns)
