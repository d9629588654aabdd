"""How a model turns a table into the numbers that its splits compare."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ..errors import InputError, quoting, unknown_name
from ..sample.features import as_frame


@dataclass(frozen=True, eq=False)
class Inputs:
    """A model's columns, and its library's way with their values."""

    count: int
    names: tuple[str, ...] | None = None
    # The training categories of frame columns, in the order of their codes. LightGBM does not record
    # which columns they were: with `level_columns` None they go to the frame's categorical columns in turn.
    levels: tuple[tuple[Any, ...], ...] = ()
    level_columns: tuple[int, ...] | None = ()
    # XGBoost refuses a new category, and takes a category column's own codes if it has stored no levels.
    strict_levels: bool = False
    # scikit-learn numbers a column's sorted values itself, and any other value is missing.
    known_values: dict[int, np.ndarray] = field(default_factory=dict)
    single: bool = False  # values are rounded to single precision
    missing: float = np.nan  # this value is missing too
    missing_columns: tuple[int, ...] | None = None  # but only in these columns
    tiny: float = 0.0  # values no larger than this are zero

    def columns(self, X: np.ndarray) -> np.ndarray:
        """A matrix (rows, features) as the splits see it: a new array (features, rows)."""
        columns = np.array(X.T, dtype=np.float64, order="C")
        if not np.isnan(self.missing):
            for index in range(len(columns)) if self.missing_columns is None else self.missing_columns:
                with np.errstate(over="ignore"):
                    columns[index, columns[index].astype(np.float32) == np.float32(self.missing)] = np.nan
        for index, known in self.known_values.items():
            columns[index] = _codes(known, columns[index])
        if self.single:
            with np.errstate(over="ignore"):
                columns[:] = columns.astype(np.float32)
        if self.tiny:
            columns[np.abs(columns) <= self.tiny] = 0
        return columns

    def check(self, X: Any) -> np.ndarray:
        """X as a float matrix of the model's width."""
        try:
            X = np.asarray(X, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise quoting("X must be a DataFrame or a dense matrix of numbers", error) from error
        if X.ndim != 2 or X.shape[1] != self.count:
            raise InputError(f"The model takes rows of {self.count} columns, but X has shape {X.shape}.")
        return X

    def positions(self, frame: pd.DataFrame) -> np.ndarray:
        """Where each of the model's columns stands in the frame: by name, if the model has names."""
        given = list(as_frame(frame).columns)
        if self.names is None:
            if len(given) != self.count:
                raise InputError(f"The model takes {self.count} columns, but X has {len(given)}.")
            return np.arange(self.count)
        # LightGBM stores a space in a name as an underscore.
        place = {name.replace(" ", "_"): index for index, name in enumerate(given)}
        place |= {name: index for index, name in enumerate(given)}
        for name in self.names:
            if name not in place:
                raise unknown_name("column", name, given)
        positions = [place[name] for name in self.names]
        if extra := sorted(set(range(len(given))) - set(positions)):
            raise InputError(f"The model was not trained on column {given[extra[0]]!r}. Drop it from X.")
        return np.array(positions)

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        """A frame in the model's order of columns as a float matrix, with categories coded as in training."""
        levels = dict(zip(self._coded(frame), self.levels, strict=True))
        X = np.empty(frame.shape, order="F")
        for index, (name, column) in enumerate(frame.items()):
            if index in levels:
                X[:, index] = self._recode(column, levels[index])
                continue
            if self.strict_levels and isinstance(column.dtype, pd.CategoricalDtype):
                column = column.cat.codes.where(column.notna())
            try:
                X[:, index] = column.to_numpy(dtype=np.float64, na_value=np.nan)
            except (TypeError, ValueError) as error:
                raise quoting(f"The model takes column {str(name)!r} as numbers", error) from error
        return X

    def typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame as the model's own library takes it, with its category columns of that type."""
        return frame.astype({frame.columns[index]: "category" for index in self._coded(frame)})

    def _coded(self, frame: pd.DataFrame) -> Sequence[int]:
        if self.level_columns is not None:
            return self.level_columns
        coded = [index for index, dtype in enumerate(frame.dtypes) if not types.is_numeric_dtype(dtype)]
        if len(coded) != len(self.levels):
            raise InputError(
                f"The model was trained on {len(self.levels)} category columns, but X has {len(coded)}. "
                "Give the columns the types that they had in training."
            )
        return coded

    def _recode(self, column: pd.Series, levels: tuple[Any, ...]) -> np.ndarray:
        column = column.astype("category")
        given, codes = column.cat.categories, column.cat.codes.to_numpy()
        if self.strict_levels and _cut_by_characters(given) == levels:
            return np.where(codes < 0, np.nan, codes)
        recoded = np.append(_codes(levels, given), np.nan)[codes]
        new = np.isnan(recoded) & (codes >= 0)
        if self.strict_levels and new.any():
            raise InputError(
                f"The model has no category {given[codes[new][0]]!r} in column {str(column.name)!r}. "
                "Give the column the categories that it had in training.",
                f"Column {str(column.name)!r} has a category that the model lacks.",
            )
        return recoded


def _codes(known: Any, values: Any) -> np.ndarray:
    codes = pd.Index(known).get_indexer(values)
    return np.where(codes < 0, np.nan, codes)


def _cut_by_characters(levels: pd.Index) -> tuple[str, ...]:
    """Levels as XGBoost 3.2 stores them: it cuts their UTF-8 bytes at their lengths in characters."""
    names = [str(level) for level in levels]
    return split_text("".join(names).encode(), np.cumsum([0, *map(len, names)]))


def split_text(text: bytes, offsets: np.ndarray) -> tuple[str, ...]:
    """The names that stand end to end in `text`. A name cut inside a character matches no real one."""
    return tuple(text[a:b].decode(errors="surrogateescape") for a, b in pairwise(offsets))
