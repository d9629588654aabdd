"""New rows, read by the audit's recipe.

A cell's value depends on that cell and the recipe alone, so rows may come in chunks of any size. Other
cells can only get a batch refused, by showing that it is written with another decimal mark.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from pandas.api import types

from ...kernels.labels import level_name
from ...kernels.readable.coverage import ALL_MISSING, LEVEL_LETTERS, NEW_LEVEL
from ...kernels.sample.features import Feature
from .cells import Cells
from .circles import on_circle
from .columns import ColumnReader
from .dates import look_like_dates, parse_dates
from .levels import KnownLevels
from .names import bad_cell, match_name
from .numbers import WrittenNumbers
from .raw import RawTable
from .reading import decimal_mark, distinct_labels, ends_in_totals
from .recipe import Reading, Recipe

_MISSING_TO_PANDAS = {"NA", "N/A", "n/a", "None", "NULL", "null", "NaN", "nan", "<NA>", "#N/A"}
_AS_AUDITED = "Write it as the audit's table did."


@dataclass
class NewRows:
    """`values` is ready for `kernels.features.encode`. `flags` says of each row what did not fit, if any.

    In the categories named in `pooling`, the model tells a new level from a missing one.
    """

    values: pd.DataFrame
    flags: np.ndarray
    notes: list[str] = field(default_factory=list)
    pooling: Collection[str] = ()

    def flag(self, where: pd.Series | np.ndarray, text: str | np.ndarray, note: str) -> None:
        """`text` is for all the rows `where`, or for each. `note` follows their count."""
        if len(at := np.flatnonzero(where)):
            before = self.flags[at]
            self.flags[at] = np.where(before == "", before, before + "; ") + text
            self.notes.append(f"{len(at):,} of the rows {note}")


def replay(
    raw: RawTable, features: Sequence[Feature], recipe: Recipe, pooling: Collection[str] = ()
) -> NewRows:
    """A row for each row of `raw`, with a column for each feature."""
    table = raw.cells
    names = {feature.name: match_name(feature.name, table.columns) for feature in features}
    rows = NewRows(
        pd.DataFrame(index=table.index), np.full(len(table), "", dtype=object), [*raw.notes], pooling
    )
    if not len(table):
        rows.values = rows.values.reindex(columns=list(names))
        return rows
    doubted = _contradicted_marks(raw, names, recipe)
    table_mark = None if recipe.columns else decimal_mark(raw, list(table.columns), None)
    columns = {}
    for feature in features:
        cells = Cells(table[names[feature.name]], raw.delimiter, recipe.missing)
        reading = recipe.columns.get(feature.name)
        if reading is None and not feature.categorical:
            columns[feature.name] = _guessed(ColumnReader(cells, table_mark), feature)
            continue
        column = _Replay(cells, feature, reading or Reading(), recipe, doubted, rows)
        columns[feature.name] = column.values(distinct_labels(raw.labels.get(names[feature.name], {})))
    rows.values = pd.DataFrame(columns, index=table.index, copy=False)
    if len(columns) > 1:
        unknown = np.logical_and.reduce([column.isna().to_numpy() for column in columns.values()])
        rows.flag(unknown, ALL_MISSING, "have no value in any of the model's features.")
    if raw.is_file and ends_in_totals(table):
        rows.flag(table.index == table.index[-1], "perhaps totals", "may hold totals: the last.")
    return rows


def _guessed(reader: ColumnReader, feature: Feature) -> pd.Series:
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


def _contradicted_marks(raw: RawTable, names: Mapping[str, str], recipe: Recipe) -> set[str | None]:
    """The audit's decimal marks that the first rows show this table not to use."""
    head, marks = raw.cells.head(500), set()
    for name, reading in recipe.columns.items():
        if reading.kind == "number" and name in names:
            cells = Cells(head[names[name]], raw.delimiter, recipe.missing)
            if (reading.mark != "." or cells.plain is None) and ColumnReader(cells).marks() - {reading.mark}:
                marks.add(reading.mark)
    return marks


@dataclass
class _Replay:
    cells: Cells
    feature: Feature
    reading: Reading
    recipe: Recipe
    doubted: set[str | None]
    rows: NewRows

    def values(self, labels: Mapping[str, str]) -> pd.Series:
        feature = self.feature
        if feature.categorical:
            return self._levels(labels)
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
        points_are_decimal = reading.mark == "." and not reading.whole and "." not in self.doubted
        if cells.plain is not None and not reading.percent and (points_are_decimal or not cells.has_point):
            return cells.checked(cells.plain), none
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
        unsettled = mark is None or mark in self.doubted or bool(written.marks() - {mark})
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

    def _levels(self, labels: Mapping[str, str]) -> pd.Series:
        cells, name = self.cells, self.feature.name
        levels = self._named(labels) if self.reading.kind == "text" else self._parsed()
        new = levels.notna() & ~levels.isin(self.feature.levels)
        flags = [f"{name}: {NEW_LEVEL.format(level=own[:LEVEL_LETTERS])}" for own in levels.cat.categories]
        outcome = "It gets the average effect." if name in self.rows.pooling else "It counts as missing."
        self.rows.flag(
            new,
            np.array(flags, dtype=object)[levels.cat.codes[new]],
            f"have a level of {name!r} that training hardly saw, or never. {outcome}",
        )
        lost = sorted(_MISSING_TO_PANDAS.intersection(self.feature.levels))
        if lost and cells.delimiter is None and not isinstance(cells.raw.dtype, pd.CategoricalDtype):
            note = f"have no {name!r}. pandas reads its level {lost[0]!r} as missing by default."
            self.rows.flag(cells.raw.isna(), f"{name}: missing, or the level {lost[0]!r}", note)
        return levels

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
