"""One column of raw cells: its distinct spellings, and which of them are missing.

Text is parsed once for each distinct spelling, which keeps long columns quick.
"""

import re
import string
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from pandas.api import types

from ...kernels.labels import level_name
from ...kernels.sample.features import EXACT_INTEGERS
from .limits import LARGEST_NUMBER
from .names import bad_cell, tidy
from .numbers import plain_numbers

_MISSING = ["", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "?", ".", "#n/a", "#na", "(null)"]
_MISSING += ["#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"]
PERHAPS_ZERO = ["none", "nil"]
# Among words these can be real levels: a complication of "none", a test result of "-".
_MISSING_NUMBER = [*PERHAPS_ZERO, "missing", "-", "--", "---", "–", "—", ".."]
_MISSING_NUMBER += [f".{letter}" for letter in f"{string.ascii_lowercase}_"]
_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}


def missing_spellings(missing: tuple[str, ...] | None, *, number: bool) -> list[str]:
    """Trimmed and in small letters, among numbers and dates or among levels. `missing` is the user's list."""
    if missing is None:
        return _MISSING + _MISSING_NUMBER * number
    return ["", *(tidy(code).lower() for code in missing), *["nan"] * number]


@lru_cache(maxsize=16)
def missing_numbers(missing: tuple[str, ...]) -> tuple[float, ...]:
    """Those of the user's codes that are numbers."""
    return tuple(pd.to_numeric(pd.Series(missing, dtype="str"), errors="coerce").dropna().tolist())


@dataclass
class Cells:
    """`delimiter` is that of the column's file. `missing` replaces the usual spellings of a missing value."""

    raw: pd.Series
    delimiter: str | None = None
    missing: tuple[str, ...] | None = None

    @cached_property
    def kind(self) -> str:
        """pandas' name for what the cells are stored as."""
        return types.infer_dtype(self.raw)

    @cached_property
    def native(self) -> pd.Series | None:
        """The column, if it is stored as dates, or as numbers that a float holds."""
        raw = self.raw
        if self.kind in {"datetime64", "datetime", "date"}:
            return pd.to_datetime(raw, utc=True).dt.tz_localize(None).dt.as_unit("us")
        if self.kind in {"timedelta64", "timedelta"}:
            return pd.to_timedelta(raw) / pd.Timedelta(days=1)
        if self.kind not in _NUMERIC:
            return None
        values = pd.Series(raw.to_numpy(dtype=float, na_value=np.nan), index=raw.index, name=raw.name)
        rounded = self.kind in {"integer", "decimal"} and values.abs().max() >= EXACT_INTEGERS
        return None if rounded else values

    @cached_property
    def plain(self) -> pd.Series | None:
        """The column, if every cell is text that a program would write for a number."""
        return plain_numbers(self.raw) if self.kind == "string" else None

    @cached_property
    def head(self) -> pd.Series:
        """The first filled cells, as text."""
        first = self.raw.head(400).dropna()
        return (first if len(first) >= 200 else self.raw.dropna()).head(200).astype("str")

    @cached_property
    def has_point(self) -> bool:
        """Of a `plain` column."""
        return any(part.str.contains(".", regex=False).any() for part in (self.head, self.raw))

    @cached_property
    def _factors(self) -> tuple[np.ndarray, pd.Series, np.ndarray]:
        raw = self.raw
        if types.is_object_dtype(raw) and self.kind != "string":
            # The number 1.25 and the text 1.25 are two spellings, as only the text has a decimal mark.
            codes, names = pd.factorize(raw.map(level_name, na_action="ignore"))
            stored = np.array([_is_stored(cell) for cell in raw], dtype=bool)
            codes, pairs = pd.factorize(np.where(codes < 0, np.nan, 2 * codes + stored))
            values, stored = names[pairs.astype(int) // 2], pairs % 2 == 1
        else:
            codes, values = pd.factorize(raw)
            stored = np.zeros(len(values), dtype=bool)
            if self.kind != "string":
                stored = np.array([_is_stored(value) for value in values], dtype=bool)
                values = [level_name(value) for value in values]
        first = self.raw.index[np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))]
        return codes, pd.Series(values, dtype="str", name=raw.name).set_axis(first), stored

    @property
    def written(self) -> pd.Series:
        """Each distinct cell as it is written, indexed by the line on which it first stands."""
        return self._factors[1]

    @cached_property
    def stored(self) -> pd.Series:
        """Whether each distinct cell is a number or a truth value, and not text."""
        return pd.Series(self._factors[2], index=self.written.index)

    @cached_property
    def spellings(self) -> pd.Series:
        """Each distinct cell, trimmed."""
        text = self.written.copy()
        untidy = text.str.contains('[^ -~]|  |^[ "]| $')
        text[untidy] = text[untidy].map(lambda cell: re.sub(r'^"(.*)"$', r"\1", tidy(cell)))
        return text

    @cached_property
    def counts(self) -> pd.Series:
        return pd.Series(np.bincount(self._factors[0] + 1, minlength=1)[1:], index=self.written.index)

    def absent(self, *, usual: bool = True) -> pd.Series:
        """Whether each distinct cell is a missing level. Without `usual`, only codes that were named are."""
        codes = missing_spellings(self.missing if usual else self.missing or (), number=False)
        return self.spellings.str.lower().isin(codes)

    @cached_property
    def filled(self) -> pd.Series:
        """The spellings that are no missing number or date."""
        codes = missing_spellings(self.missing, number=True)
        return self.spellings[~self.spellings.str.lower().isin(codes)]

    @cached_property
    def numerals(self) -> pd.Series:
        """The filled cells that are stored as numbers, as floats."""
        text = self.filled[self.stored[self.filled.index]]
        return text[~text.isin(["True", "False"])].astype(float)

    @cached_property
    def text(self) -> pd.Series:
        """The filled cells that are not `numerals`."""
        return self.filled.drop(self.numerals.index) if len(self.numerals) else self.filled

    def refuse_none(self) -> None:
        """Among counts, `None` is as often zero as missing."""
        if self.missing is None and (unclear := self.spellings.str.lower().isin(PERHAPS_ZERO)).any():
            mend = "may mean zero or a missing count. Write 0, or empty such cells, or name it in --missing."
            raise bad_cell(self.spellings, unclear, mend)

    def spread(self, parsed: pd.Series) -> pd.Series:
        """From one value a spelling to one a row. Spellings that `parsed` lacks are missing."""
        values = parsed.reindex(self.written.index).array.take(self._factors[0], allow_fill=True)
        return pd.Series(values, index=self.raw.index, name=self.raw.name)

    def checked(self, values: pd.Series) -> pd.Series:
        """One number a row, without the numbers that stand for a missing value."""
        if self.missing:
            values = values.mask(values.isin(missing_numbers(self.missing)))
        if (huge := values.abs() > LARGEST_NUMBER).any():
            size = "infinite" if np.isinf(values[huge].iloc[0]) else f"beyond {LARGEST_NUMBER:g}"
            raise bad_cell(self.raw, huge, f"is {size}. Empty that cell, cap it, or name it in --missing.")
        return values


def _is_stored(cell: object) -> bool:
    return isinstance(cell, int | float | Decimal | np.integer | np.floating | np.bool_)
