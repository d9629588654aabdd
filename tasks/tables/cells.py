"""One column of raw cells as numbers (float64), dates (datetime64) or categories.

Text is parsed once for each distinct spelling, which keeps long columns quick.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api import types

from ...kernels.cyclical.positions import position_of
from ...kernels.features import level_name
from .dates import look_like_dates, parse_dates
from .names import bad_cell, tidy
from .numbers import WrittenNumbers, plain_numbers

_MISSING = ["", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "?", ".", "#n/a", "#na", "(null)"]
_MISSING += ["#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"]
# Among words these can be real levels: a complication of "none", a test result of "-".
_MISSING_NUMBER = ["none", "nil", "missing", "-", "--", "---", "–", "—", ".."]
_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_EXACT_INTEGERS = 2**53


def level_key(label: str) -> str:
    """What two spellings of one level share. Case is kept in genotypes such as AA, Aa and aa."""
    folded = tidy(label).casefold()
    if re.fullmatch(r"-?\d+\.0+", folded):
        return folded.partition(".")[0]
    return tidy(label) if re.fullmatch(r"([a-z])\1", folded) else folded


@dataclass
class Cells:
    """A column on its way to a type. `delimiter` is that of the file it came from."""

    raw: pd.Series
    delimiter: str | None = None

    def typed(self, table_mark: str | None = None) -> pd.Series:
        """Numbers or dates where nearly every cell is one, with an error for the others; else categories."""
        if self._native is not None:
            return self._finite(self._native)
        if isinstance(self.raw.dtype, pd.CategoricalDtype) or self._codes_not_amounts():
            return self.categories()
        if self._mostly(self._numbers.readable):
            return self.numbers(table_mark)
        return self.dates() if self._mostly(look_like_dates(self._filled)) else self.categories()

    def marks(self) -> set[str]:
        """The decimal marks that this column proves."""
        if not isinstance(self.raw.dtype, pd.StringDtype):
            return set()
        if self._native is not None:
            return WrittenNumbers(self.raw.dropna().head(200)).marks()
        return self._numbers.marks() if self._mostly(self._numbers.readable) else set()

    def numbers(self, table_mark: str | None = None) -> pd.Series:
        if self._native is not None and types.is_float_dtype(self._native):
            return self._finite(self._native)
        self._refuse_strays(self._numbers.readable, "number")
        # Real floats among a spreadsheet's text were spelt here with a point, whatever the table's mark.
        mark = table_mark if isinstance(self.raw.dtype, pd.StringDtype) else None
        return self._finite(self._spread(self._numbers.values(mark, self.delimiter)))

    def dates(self) -> pd.Series:
        if self._native is not None and types.is_datetime64_dtype(self._native):
            return self._native
        self._refuse_strays(look_like_dates(self._filled), "date")
        return self._spread(parse_dates(self._filled))

    def categories(self) -> pd.Series:
        """Spellings that differ only in case are one level, named by the commonest."""
        text = self._spellings[~self._spellings.str.lower().isin(_MISSING)]
        keys = text.str.lower()
        careful = text.str.contains(r"^..$|\.0+$|[^ -~]")
        keys[careful] = text[careful].map(level_key)
        by_count = np.lexsort((text.rank(method="first"), -self._counts[text.index].to_numpy()))
        names = text.iloc[by_count].set_axis(keys.iloc[by_count])
        names = names[~names.index.duplicated()].sort_index()
        ordered = isinstance(self.raw.dtype, pd.CategoricalDtype) and self.raw.cat.ordered
        if ordered:
            given = pd.Index([level_key(level_name(level)) for level in self.raw.cat.categories]).unique()
            names = names[given[given.isin(names.index)]]
        elif (amounts := plain_numbers(names)) is not None:
            names = names.iloc[np.argsort(amounts.to_numpy(), kind="stable")]
        levels = pd.Categorical.from_codes(names.index.get_indexer(keys), names.array, ordered=ordered)
        return self._spread(pd.Series(levels, index=text.index))

    @cached_property
    def _native(self) -> pd.Series | None:
        """The column, if it is numbers or dates with no need to look at its spellings."""
        raw = self.raw
        if isinstance(raw.dtype, pd.CategoricalDtype):
            return None
        kind = types.infer_dtype(raw)
        if kind in {"datetime64", "datetime", "date"}:
            return pd.to_datetime(raw, utc=True).dt.tz_localize(None).dt.as_unit("us")
        if kind in {"timedelta64", "timedelta"}:
            return pd.to_timedelta(raw) / pd.Timedelta(days=1)
        if kind in _NUMERIC:
            values = pd.Series(raw.to_numpy(dtype=float, na_value=np.nan), index=raw.index, name=raw.name)
            return None if kind == "integer" and values.abs().max() > _EXACT_INTEGERS else values
        if kind != "string" or (values := plain_numbers(raw)) is None:
            return None
        head = raw.dropna().head(200)
        thousands = self.delimiter != "," and head.str.fullmatch(r"-?\d{1,3}(\.\d{3})?").all()
        doubtful = (thousands and not WrittenNumbers(head).marks()) or head.str.match(r"0\d\d|\d{16}").any()
        return None if doubtful else values

    @cached_property
    def _factors(self) -> tuple[np.ndarray, pd.Series]:
        raw = self.raw
        if types.is_object_dtype(raw):
            raw = raw.map(level_name, na_action="ignore")
        codes, values = pd.factorize(raw)
        if not isinstance(values.dtype, pd.StringDtype):
            values = [level_name(value) for value in values]
        return codes, pd.Series(values, dtype="str", name=raw.name)

    @cached_property
    def _spellings(self) -> pd.Series:
        """Each distinct cell, trimmed, and indexed by the line on which it first stands."""
        codes, text = self._factors
        first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
        text = text.set_axis(self.raw.index[first])
        untidy = text.str.contains('[^ -~]|  |^[ "]| $')
        text[untidy] = text[untidy].map(lambda cell: re.sub(r'^"(.*)"$', r"\1", tidy(cell)))
        return text

    @cached_property
    def _counts(self) -> pd.Series:
        return pd.Series(np.bincount(self._factors[0] + 1)[1:], index=self._spellings.index)

    @cached_property
    def _filled(self) -> pd.Series:
        return self._spellings[~self._spellings.str.lower().isin(_MISSING + _MISSING_NUMBER)]

    @cached_property
    def _numbers(self) -> WrittenNumbers:
        return WrittenNumbers(self._filled)

    def _codes_not_amounts(self) -> bool:
        """Postcodes and account numbers: of one width with leading zeros, or too long for a float."""
        text = self._filled
        if not len(text) or not text.str.isdigit().all():
            return False
        widths = text.str.len()
        return bool(
            widths.max() > 15 or (widths.min() == widths.max() > 2 and text.str.startswith("0").any())
        )

    def _mostly(self, readable: pd.Series) -> bool:
        counts = self._counts[readable.index]
        many_values = readable.sum() > 20 and readable.mean() > 0.5
        return bool(readable.any() and (many_values or counts[readable].sum() >= 0.8 * counts.sum()))

    def _refuse_strays(self, readable: pd.Series, kind: str) -> None:
        if not readable.all():
            strays = self._counts[readable.index][~readable].sum()
            others = f" (nor are {strays - 1:,} other cells)" if strays > 1 else ""
            raise bad_cell(
                self._filled,
                ~readable,
                f"is not a {kind}{others}, though the column holds {kind}s. Mend or empty such cells, "
                "or name the column in --categorical or --drop.",
            )

    def _spread(self, parsed: pd.Series) -> pd.Series:
        """From one value a spelling to one a row. Spellings that `parsed` lacks are missing."""
        values = parsed.reindex(self._spellings.index).array.take(self._factors[0], allow_fill=True)
        return pd.Series(values, index=self.raw.index, name=self.raw.name)

    def _finite(self, values: pd.Series) -> pd.Series:
        if types.is_float_dtype(values) and (infinite := np.isinf(values)).any():
            raise bad_cell(self.raw, infinite, "is infinite. Empty that cell or cap it.")
        return values


def on_circle(column: pd.Series, period: int, special: tuple[float, ...] = ()) -> pd.Series:
    """A typed column as positions from 0 to `period`. Months count from 1, and weekdays from Monday = 0."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = {level: position_of(level, period) for level in column.cat.categories}
        positions = column.astype(object).map(levels).astype(float)
        if (unread := column.notna() & positions.isna()).any():
            raise bad_cell(column, unread, f"is no position in a cycle of {period}. Write it as a number.")
        column = positions
    if not types.is_float_dtype(column):
        raise bad_cell(column, column.notna(), "is a date. Give --cyclical a column of its hour or month.")
    values = column.mask(column.isin(special))
    outside = (values < 0) | (values > period) | ((values == period) & (values.min() == 0))
    if outside.any():
        raise bad_cell(
            column,
            outside,
            f"is outside a cycle of {period} (0 to {period - 1}, or 1 to {period}). Mend the cell or the "
            "period, or name the code in --special.",
        )
    return column
