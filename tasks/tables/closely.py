"""The slow way for new rows: a close look at each distinct cell of a column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api import types

from ...kernels.labels import level_name
from ...kernels.sample.features import Feature
from .cells import Cells
from .circles import on_circle
from .columns import ColumnReader
from .dates import look_like_dates, parse_dates
from .levels import KnownLevels
from .names import bad_cell
from .new_rows import NewRows
from .numbers import WrittenNumbers
from .recipe import Reading, Recipe

FIRST_ROWS = 500
"""Those that can show a table to have another decimal mark than the audit's."""
_AS_AUDITED = "Write it as the audit's table did."


def guessed(reader: ColumnReader, feature: Feature) -> pd.Series:
    """A model in format 1 has no recipe, so its numbers and dates are settled as an audit would."""
    if feature.kind == "date":
        return reader.dates().values
    if feature.period:
        return on_circle(reader.typed().values, feature.period, feature.special)
    column = reader.numbers(ask=False)
    _refuse_new_limits(reader.cells, column.values, column.limits, feature)
    return column.values


def _refuse_new_limits(cells: Cells, values: pd.Series, limits: Sequence[float], feature: Feature) -> None:
    if new := set(limits) - set(feature.special):
        raise bad_cell(cells.raw, values.isin(new), "is a limit that the audit did not see. Write a number.")


@dataclass
class CloseReader:
    """`doubted` are the audit's decimal marks that the table's first rows contradict."""

    cells: Cells
    feature: Feature
    reading: Reading
    recipe: Recipe
    doubted: frozenset[str | None]
    rows: NewRows

    def levels(self, labels: Mapping[str, str]) -> pd.Series:
        return self._named(labels) if self.reading.kind == "text" else self._parsed()

    def values(self) -> pd.Series:
        feature = self.feature
        values, strays = self._dates() if feature.kind == "date" else self._numbers()
        if feature.period:
            if len(strays):
                named = on_circle(strays.astype("category"), feature.period, feature.special)
                values = values.fillna(self.cells.spread(named))
            return on_circle(values, feature.period, feature.special, self.reading.first_position)
        if len(strays):
            raise bad_cell(strays, strays.notna(), f"is not a {feature.kind}. {_AS_AUDITED}")
        return values

    def _dates(self) -> tuple[pd.Series, pd.Series]:
        """A date for each row, and the spellings that are none."""
        cells = self.cells
        if cells.native is not None and types.is_datetime64_dtype(cells.native):
            return cells.native, pd.Series(dtype="str")
        readable = look_like_dates(cells.filled)
        return cells.spread(parse_dates(cells.filled[readable], self.reading)), cells.filled[~readable]

    def _numbers(self) -> tuple[pd.Series, pd.Series]:
        """A number for each row, and the spellings that are none."""
        cells, reading, none = self.cells, self.reading, pd.Series(dtype="str")
        if cells.native is not None and types.is_float_dtype(cells.native):
            return self._stored(cells.checked(cells.native)), none
        if reading.counts:
            cells.refuse_none()
        written = WrittenNumbers(cells.text, reading)
        self._refuse_ambiguous(written)
        parsed = written.values(reading)
        values = cells.checked(cells.spread(parsed))
        _refuse_new_limits(cells, values, parsed[written.limit[parsed.index]].tolist(), self.feature)
        if len(cells.numerals):
            values = values.fillna(self._stored(cells.checked(cells.spread(cells.numerals))))
        return values, cells.text[~written.readable]

    def _refuse_ambiguous(self, written: WrittenNumbers) -> None:
        """1.250 is read by the audit's mark, unless that would be a guess."""
        mark, delimiter = self.reading.mark, self.cells.delimiter
        unsettled = mark is None or mark in self.doubted
        if not unsettled and (other := written.proving("," if mark == "." else ".")).any():
            cause = f"has another decimal mark than the audit's table and the first {FIRST_ROWS} rows"
            raise bad_cell(written.text, other, f"{cause}. Write them all one way.")
        foreign = delimiter not in {None, self.recipe.delimiter, ";" if mark == "," else ","}
        for sign in ".,":
            unseen = self.reading.whole if sign == mark else foreign and not self.reading.grouped
            if (unsettled or unseen) and (doubtful := written.ambiguous(sign)).any():
                cause = "may have a decimal mark or a separator of thousands"
                mend = "Write it with no separator of thousands, and with more or fewer than three decimals."
                raise bad_cell(written.text, doubtful, f"{cause}. {mend}")

    def _stored(self, values: pd.Series) -> pd.Series:
        """Numbers that another program has parsed, and perhaps misread."""
        reading, name = self.reading, self.feature.name
        if reading.mark == "," and reading.grouped and reading.whole:
            misread = (values.abs() < 1000) & (values % 1 > 0) & (values.round(3) == values)
            if misread.any():
                mend = "has decimals, where the audit's table had points between thousands. Pass it as text."
                raise bad_cell(values, misread, mend)
        if reading.percent:
            note = f"have a number for the percentage {name!r}. It is read as a fraction: 0.35 is 35%."
            self.rows.flag(values.abs() > 0, f"{name}: read as a fraction", note)
        return values

    def _parsed(self) -> pd.Series:
        """Levels that are numbers or dates. Any other cell is a new level."""
        values, strays = self._dates() if self.reading.kind == "date" else self._numbers()
        codes, distinct = pd.factorize(values)
        names = pd.array([level_name(value) for value in distinct], dtype="str").take(codes, allow_fill=True)
        levels = pd.Series(names, index=values.index)
        return (levels.fillna(self.cells.spread(strays)) if len(strays) else levels).astype("category")

    def _named(self, labels: Mapping[str, str]) -> pd.Series:
        """`labels` are the value labels of the file that is being scored."""
        cells, known = self.cells, KnownLevels(self.feature.levels, self.reading.fold_case)
        levels, unclear = [], []
        for written, cell, stored, absent in zip(
            cells.written, cells.spellings, cells.stored, cells.absent(), strict=True
        ):
            label = labels.get(cell, self.reading.codes.get(cell) if written not in known.levels else None)
            if label is not None and (self.reading.codes or label in known.levels):
                found = known.matches(label, False)
            elif written in known.levels and not stored:
                found = [written]
            else:
                found = [] if absent else known.matches(cell, stored)
            levels.append(found[0] if found else None if absent else label or cell)
            unclear.append(len(found) > 1)
        if any(unclear):
            mend = (
                "may be either of two of the model's levels. Pass it as text, spelt as the audit's table did."
            )
            raise bad_cell(cells.written, np.array(unclear), mend)
        return cells.spread(pd.Series(levels, index=cells.written.index, dtype="str").astype("category"))
