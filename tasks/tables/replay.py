"""New rows, read by the audit's recipe.

A cell's value, and whether it is refused, depend only on that cell, the recipe and the table's `Outline`.
So rows may come in chunks of any size. The one exception is a model in format 1, which has no recipe.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from ...kernels.errors import InputError
from ...kernels.model.codings import POOLED
from ...kernels.readable.coverage import ALL_MISSING, LEVEL_LETTERS, NEW_LEVEL
from ...kernels.sample.features import Feature
from .cells import Cells
from .circles import outside_cycle
from .closely import FIRST_ROWS, CloseReader, guessed
from .columns import ColumnReader
from .names import match_name
from .new_rows import Levels, NewRows, Typed
from .numbers import WrittenNumbers
from .quick import quick_numbers
from .raw import RawTable, header_of
from .reading import decimal_mark, distinct_labels, ends_in_totals, totals_label
from .recipe import Reading, Recipe

_MISSING_TO_PANDAS = {"NA", "N/A", "n/a", "None", "NULL", "null", "NaN", "nan", "<NA>", "#N/A"}
# Up to here, it is quicker to look at Python's own values than to ask pandas for each column.
_FEW_ROWS = 20
_MOST_REMEMBERED = 10_000


class Outline(NamedTuple):
    """The audit's decimal marks that the first rows contradict, and whether the last row here is totals."""

    doubted: frozenset[str | None] = frozenset()
    totals: bool = False


def replay(
    raw: RawTable, features: Sequence[Feature], recipe: Recipe, pooling: Collection[str] = ()
) -> NewRows:
    """A row for each row of a whole table, with a column for each feature."""
    return Replay(features, recipe, pooling).rows(raw)


class Replay:
    """Reads any number of tables. In the categories named in `pooling`, a new level is not a missing one."""

    def __init__(self, features: Sequence[Feature], recipe: Recipe, pooling: Collection[str] = ()) -> None:
        self.recipe, self._names = recipe, tuple(feature.name for feature in features)
        self._columns = [_Column(feature, recipe, feature.name in pooling) for feature in features]
        self.guesses = any(column.guessed for column in self._columns)
        """Whether some column is settled from all its cells, so that a table must come whole."""

    def rows(self, raw: RawTable, outline: Outline | None = None) -> NewRows:
        """Without an `outline`, `raw` is a whole table. An error is about the first row that has one."""
        recalled = self._recalled(raw)
        columns = self._matched(raw, recalled)
        if outline is None:
            outline = Outline(self._doubted(columns, raw), raw.is_file and ends_in_totals(raw.cells))
        if outline.totals and (label := totals_label(raw.cells)):
            above = np.arange(len(raw.cells)) < len(raw.cells) - 1
            for own, cells in columns.items():
                if cells.name == label[0] and not own.feature.categorical:
                    columns[own] = cells.where(above)
        try:
            rows = self._read(raw, recalled | columns, outline.doubted)
        except InputError as error:
            raise error if self.guesses else self._first_error(raw, columns, outline.doubted, error) from None
        if len(self._names) > 1:
            unknown = np.ones(len(rows.index), dtype=bool)
            for name in self._names:
                unknown &= rows.missing(name)
                if not unknown.any():
                    break
            rows.flag(unknown, ALL_MISSING, "have no value in any of the model's features.")
        if outline.totals:
            rows.flag(rows.index == rows.index[-1], "perhaps totals", "may hold totals: the last.")
        return rows

    def doubted(self, first: RawTable) -> frozenset[str | None]:
        """For an `Outline`, from at least the `FIRST_ROWS` of a table."""
        return self._doubted(self._matched(first), first)

    def _recalled(self, raw: RawTable) -> dict["_Column", Typed]:
        """Of a few rows, the columns that hold nothing but plain numbers or cells that were met before."""
        if not 0 < len(raw.cells) <= _FEW_ROWS or raw.is_file or raw.labels:
            return {}
        cells = raw.cells.to_numpy(object).T.tolist()
        found = zip(self._columns, _places(self._names, header_of(raw.cells)), strict=True)
        return {own: typed for own, at in found if (typed := own.recalled(cells[at])) is not None}

    def _matched(self, raw: RawTable, but: Collection["_Column"] = ()) -> dict["_Column", pd.Series]:
        if len(but) == len(self._columns):
            return {}
        found = zip(self._columns, _places(self._names, header := header_of(raw.cells)), strict=True)
        return {own: raw.cells[header[at]] for own, at in found if own not in but}

    def _doubted(self, columns: Mapping["_Column", pd.Series], raw: RawTable) -> frozenset[str | None]:
        marks, missing = set(), self.recipe.missing
        for own, cells in columns.items():
            reading = own.reading
            if reading.kind == "number" and cells.dtype.kind not in "fiu" and reading.mark not in marks:
                head = cells.iloc[:FIRST_ROWS]
                if quick_numbers(head, reading, missing, ()) is None:
                    written = WrittenNumbers(Cells(head, raw.delimiter, missing).text, reading)
                    marks |= {reading.mark} if written.marks() - {reading.mark} else set()
        return frozenset(marks)

    def _read(
        self, raw: RawTable, columns: Mapping["_Column", pd.Series | Typed], doubted: frozenset[str | None]
    ) -> NewRows:
        rows = NewRows(raw.cells.index)
        guessing = self.guesses and not self.recipe.columns and len(raw.cells)
        mark = decimal_mark(raw, list(raw.cells.columns), None) if guessing else None
        for own in filter(columns.__contains__, self._columns):
            if not isinstance(cells := columns[own], pd.Series):
                own.add_typed(cells, rows)
            elif not len(cells):
                rows.typed[own.feature.name] = rows.encoded[own.feature.name] = np.empty(0)
            elif own.guessed:
                reader = ColumnReader(Cells(cells, raw.delimiter, self.recipe.missing), mark)
                own.add_typed(guessed(reader, own.feature).to_numpy(), rows)
            else:
                own.add(cells, raw, doubted, rows)
        return rows

    def _first_error(
        self,
        raw: RawTable,
        columns: Mapping["_Column", pd.Series],
        doubted: frozenset[str | None],
        error: InputError,
    ) -> InputError:
        """Columns are read one after another, so the first bad row is found by bisection."""
        low, high = 0, len(raw.cells)
        while low < high:
            stop = (low + high + 1) // 2
            part = replace(raw, cells=raw.cells.iloc[low:stop])
            try:
                self._read(part, {own: cells.iloc[low:stop] for own, cells in columns.items()}, doubted)
                low = stop
            except InputError as earlier:
                error, high = earlier, stop if stop > low + 1 else low
        return error


@lru_cache(maxsize=16)
def _places(names: tuple[str, ...], header: tuple[str, ...]) -> list[int]:
    return [header.index(match_name(name, header)) for name in names]


class _Column:
    """Takes the quick way where it can, and remembers the level of each cell that it has looked at."""

    def __init__(self, feature: Feature, recipe: Recipe, pools: bool) -> None:
        self.feature, self.recipe, self.pools = feature, recipe, pools
        self.reading = recipe.columns.get(feature.name, Reading())
        self.guessed = feature.name not in recipe.columns and not feature.categorical
        self._codes = {level: float(at) for at, level in enumerate(feature.levels)} | {None: np.nan}
        self._lost = sorted(_MISSING_TO_PANDAS.intersection(feature.levels))
        self._seen: dict[tuple[type, Any], str | None] = {}

    def add(self, cells: pd.Series, raw: RawTable, doubted: frozenset[str | None], rows: NewRows) -> None:
        def closely() -> CloseReader:
            own = Cells(cells, raw.delimiter, self.recipe.missing)
            return CloseReader(own, self.feature, self.reading, self.recipe, doubted, rows)

        if not self.feature.categorical:
            values = self._quickly(cells, doubted)
            self.add_typed(closely().values().to_numpy() if values is None else values, rows)
            return
        labels = raw.labels.get(str(cells.name))
        distinct = None if labels else self._distinct(cells)
        if distinct and all(key in self._seen for key in distinct[1]):
            self._add_levels(Levels(distinct[0], [*(self._seen[key] for key in distinct[1]), None]), rows)
        else:
            found = closely().levels(distinct_labels(labels or {}))
            self._add_levels(
                levels := Levels(found.cat.codes.to_numpy(), [*found.cat.categories, None]), rows
            )
            if distinct:
                self._remember(*distinct, levels)
        if self._lost and raw.delimiter is None and not isinstance(cells.dtype, pd.CategoricalDtype):
            name, lost = self.feature.name, self._lost[0]
            note = f"have no {name!r}. pandas reads its level {lost!r} as missing by default."
            rows.flag(cells.isna(), f"{name}: missing, or the level {lost!r}", note)

    def recalled(self, cells: list[Any]) -> Typed | None:
        if not self.feature.categorical:
            plain = not self.guessed and all(type(cell) is float or type(cell) is int for cell in cells)
            return self._quickly(np.array(cells, dtype=float), frozenset()) if plain else None
        keys = [(type(cell), cell) for cell in cells]
        if all(key[0] in (str, int, float, bool) and key in self._seen for key in keys):
            return Levels(np.arange(len(cells)), [*(self._seen[key] for key in keys), None])
        return None

    def add_typed(self, values: Typed, rows: NewRows) -> None:
        if isinstance(values, Levels):
            self._add_levels(values, rows)
            return
        name = self.feature.name
        rows.typed[name] = rows.encoded[name] = values
        if values.dtype.kind == "M":
            rows.encoded[name] = (values - np.datetime64(0, "us")) / np.timedelta64(1, "D")

    def _quickly(self, cells: pd.Series | np.ndarray, doubted: frozenset[str | None]) -> np.ndarray | None:
        feature = self.feature
        if feature.kind == "date":
            plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "M"
            return np.asarray(cells).astype("datetime64[us]") if plain and not feature.period else None
        x = quick_numbers(cells, self.reading, self.recipe.missing, doubted)
        if x is None or not feature.period:
            return x
        return (
            None
            if outside_cycle(x, feature.period, feature.special, self.reading.first_position).any()
            else x
        )

    def _distinct(self, cells: pd.Series) -> tuple[np.ndarray, list[tuple[type, Any]]] | None:
        """Each row's place among the keys of its cells, if a cell's level can be remembered."""
        kind = self.reading.kind
        if self.reading.percent or (kind != "text" and cells.dtype.kind not in "fiuM"):
            return None
        # pandas takes 1, 1.0 and True for one object.
        if cells.dtype == object and types.infer_dtype(cells) != "string":
            return None
        codes, values = cells.array.factorize()
        return codes, [(type(value), value) for value in values.tolist()]

    def _remember(self, codes: np.ndarray, keys: list[tuple[type, Any]], levels: Levels) -> None:
        if len(self._seen) + len(keys) <= _MOST_REMEMBERED:
            places = np.empty(len(keys) + 1, dtype=int)
            places[codes] = levels.codes
            self._seen |= {key: levels.names[at] for key, at in zip(keys, places, strict=False)}

    def _add_levels(self, levels: Levels, rows: NewRows) -> None:
        name, unnamed = self.feature.name, POOLED if self.pools else np.nan
        rows.typed[name] = levels
        rows.encoded[name] = np.array([self._codes.get(own, unnamed) for own in levels.names])[levels.codes]
        if any(new := [own not in self._codes for own in levels.names]):
            texts = [f"{name}: {NEW_LEVEL.format(level=str(own)[:LEVEL_LETTERS])}" for own in levels.names]
            outcome = "It gets the average effect." if self.pools else "It counts as missing."
            rows.flag(
                where := np.array(new)[levels.codes],
                np.array(texts, dtype=object)[levels.codes[where]],
                f"have a level of {name!r} that training hardly saw, or never. {outcome}",
            )
