"""Whole tables, cleaned and typed."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ...kernels.errors import InputError
from ...kernels.features import Feature
from .cells import Cells, level_key, on_circle
from .files import RawTable, load
from .names import match_name, match_names

Source = pd.DataFrame | str | Path


def read_table(source: Source, *, lenient: Sequence[str] = ()) -> pd.DataFrame:
    """A CSV, TSV, Parquet or Excel file, or a DataFrame, as columns of floats, dates and categories.

    A cell that does not fit its column is an error, except that a column in `lenient` becomes categories.
    The index holds each row's line in the file, and `attrs["notes"]` says what was skipped.
    """
    raw = _rows(source)
    lenient = match_names(lenient, raw.cells.columns)
    mark, columns = _decimal_mark(raw), {}
    for name in raw.cells.columns:
        cells = Cells(raw.cells.pop(name), raw.delimiter)
        try:
            columns[name] = cells.typed(mark)
        except InputError:
            if name not in lenient:
                raise
            columns[name] = cells.categories()
    table = pd.DataFrame(columns, copy=False)
    table.attrs["notes"] = raw.notes
    return table


def read_new_rows(source: Source, features: Sequence[Feature]) -> pd.DataFrame:
    """Rows to score, ready for `kernels.features.encode`.

    Each feature's column takes the feature's name and type, however few the rows are. Known levels take
    their known spelling. New levels and all other columns stay as they came.
    """
    raw = _rows(source)
    table, mark = raw.cells.copy(deep=False), _decimal_mark(raw)
    for feature in features:
        name = match_name(feature.name, table.columns)
        table[name] = _as_feature(Cells(table[name], raw.delimiter), feature, mark)
        table = table.rename(columns={name: feature.name})
    return table


def _as_feature(cells: Cells, feature: Feature, mark: str | None) -> pd.Series:
    if feature.kind == "date":
        return cells.dates()
    if feature.period:
        return on_circle(cells.typed(mark), feature.period, feature.special)
    if feature.kind == "number":
        return cells.numbers(mark)
    known = {level_key(level): level for level in feature.levels}

    def spelling(level: str) -> str:
        # The code 01 was the number 1 in a column that held nothing but numbers.
        number = level.lstrip("0") or "0" if level.isdigit() else level.replace(",", ".")
        return known.get(level_key(level), known.get(level_key(number), level))

    return cells.categories().map(spelling, na_action="ignore").astype("category")


def _rows(source: Source) -> RawTable:
    """The raw table, without its empty rows or a last row of totals."""
    raw = load(source)
    if isinstance(source, str | Path):
        raw.cells = _without_filler(raw.cells, raw.notes)
    else:
        raw.notes += source.attrs.get("notes", [])
    if raw.cells.empty:
        raise InputError("The table has no rows. Pass one with a header and rows below it.")
    if raw.cells.index.has_duplicates:
        raw.cells = raw.cells.set_axis(pd.RangeIndex(1, len(raw.cells) + 1, name="row"))
    return raw


def _without_filler(cells: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    blank = cells.index
    for name in cells.columns:
        if len(blank):
            column = cells[name] if len(blank) == len(cells) else cells.loc[blank, name]
            blank = blank[column.isna() | (column.astype("str").str.strip() == "")]
    cells = cells.drop(blank) if len(blank) else cells
    if len(cells) > 2:
        label = cells.iloc[-1].dropna().head(1).astype("str")
        is_total = label.str.fullmatch(r"(?i)\s*(grand )?(totals?|sum):?\s*").any()
        if is_total and (cells[label.index[0]] == label.iloc[0]).sum() == 1:
            notes.append(f"The totals on {cells.index.name} {cells.index[-1]} were skipped.")
            return cells.iloc[:-1]
    return cells


def _decimal_mark(raw: RawTable) -> str | None:
    """The one decimal mark that the first rows prove. It settles a column of cells such as 1.250."""
    head = raw.cells.head(500)
    marks = set().union(*(Cells(head[name], raw.delimiter).marks() for name in head.columns))
    return marks.pop() if len(marks) == 1 else None
