"""Whole tables, cleaned and typed, with the recipe by which they were read."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd
from pandas.api import types

from ...kernels.errors import InputError
from .cells import Cells
from .columns import Column, ColumnReader
from .files import Source, load
from .names import bad_cell, find_name, match_names
from .numbers import Mark
from .raw import RawTable
from .recipe import Recipe


@dataclass(frozen=True)
class Rules:
    """What the study says about reading. Columns are named as in its flags.

    Attributes
    ----------
    lenient
        Columns that become categories if a cell does not fit.
    categorical
        Columns that will be categories.
    numeric
        Columns whose value labels are ignored.
    missing
        Replaces the usual spellings of a missing value.
    verbatim, outcomes
        Whether levels stay exactly as written, in all columns but the `outcomes`.
    """

    lenient: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    missing: Sequence[str] | None = None
    verbatim: bool = False
    outcomes: Sequence[str] = ()


@dataclass
class Table:
    """`limits` has, for each column with cells such as <1.0, the values that stand for them."""

    frame: pd.DataFrame
    recipe: Recipe
    limits: dict[str, tuple[float, ...]]
    notes: list[str]

    def refuse_limits(self, names: Iterable[str | None]) -> None:
        """For columns in which only a number will do."""
        for name in names:
            if name in self.limits:
                column = self.frame[name]
                mend = (
                    "is written as a limit, with < or >, where a number is needed. Mend or empty such cells."
                )
                raise bad_cell(column, column.isin(self.limits[name]), mend)


def read_table(
    source: Source | RawTable, *, lenient: Sequence[str] = (), missing: Sequence[str] | None = None
) -> pd.DataFrame:
    """Read a table as an audit does.

    Parameters
    ----------
    source
        A file, a folder of Parquet files, or a pandas, polars or Arrow table.
    lenient
        Columns that become categories if a cell does not fit. In any other, such a cell is an error.
    missing
        The spellings of a missing value, in place of the usual ones.

    Returns
    -------
    DataFrame
        Floats, dates and categories, indexed by each row's line in the file. `attrs["notes"]` says what
        was skipped or merged.

    Examples
    --------
    >>> read_table(pd.DataFrame({"rate": ["12%", "n/a"]}))["rate"].tolist()
    [0.12, nan]
    """
    table = read(source, Rules(lenient, missing=missing))
    table.frame.attrs["notes"] = table.notes
    return table.frame


def read(source: Source | RawTable, rules: Rules) -> Table:
    """Settles how each column is read. The cells of a `RawTable` are used up."""
    raw = source if isinstance(source, RawTable) else load(source)
    drop_filler(raw)
    if raw.cells.empty:
        raise InputError("The table has no rows. Pass one with a header and rows below it.")
    names = [str(name) for name in raw.cells.columns]
    lenient, categorical = match_names(rules.lenient, names), match_names(rules.categorical, names)
    numeric, outcomes = ({find_name(n, names) for n in given} for given in (rules.numeric, rules.outcomes))
    missing = None if rules.missing is None else tuple(rules.missing)
    mark, columns = decimal_mark(raw, names, missing), {}
    for name in names:
        cells = Cells(raw.cells.pop(name), raw.delimiter, missing)
        reader = ColumnReader(cells, mark, rules.verbatim and name not in outcomes)
        try:
            labelled = None if name in numeric or reader.verbatim else _labelled(cells, raw.labels.get(name))
            columns[name] = labelled or _typed(reader, name in lenient, name in categorical)
        except InputError as error:
            raise raw.located(error) from None
    unlabelled = [name for name in raw.labels if columns[name].reading.kind == "number"]
    limits = {name: column.limits for name, column in columns.items() if column.limits}
    remarks = {
        "Spellings that differ only in case or in a final .0 are one level in": [
            name for name, column in columns.items() if column.merged
        ],
        "The codes are read as numbers, without their value labels, in": unlabelled,
    }
    return Table(
        pd.DataFrame({name: column.values for name, column in columns.items()}, copy=False),
        Recipe({name: column.reading for name, column in columns.items()}, missing, raw.delimiter),
        limits,
        raw.notes + [f"{what} {', '.join(map(repr, where))}." for what, where in remarks.items() if where],
    )


def _typed(reader: ColumnReader, lenient: bool, categorical: bool) -> Column:
    if reader.verbatim and categorical and reader.cells.native is None and not reader.is_plain:
        return reader.categories()
    try:
        column = reader.typed()
    except InputError:
        if not lenient:
            raise
        return reader.categories()
    return reader.categories() if lenient and column.limits else column


def _labelled(cells: Cells, labels: Mapping[str, str] | None) -> Column | None:
    """Categories, if every code in the column has a value label."""
    if not labels or not set(codes := cells.spellings[~cells.absent(usual=False)]) <= labels.keys():
        return None
    names, present = distinct_labels(labels), set(codes)
    levels = cells.spread(codes.map(names).astype("category"))
    column = ColumnReader(Cells(levels, missing=cells.missing)).categories()
    return column._replace(
        reading=replace(column.reading, codes={c: names[c] for c in names if c in present})
    )


def distinct_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """Codes that share a label stay apart."""
    uses = Counter(labels.values())
    return {
        code: label if label and uses[label] == 1 else f"{label} ({code})" for code, label in labels.items()
    }


def _empty_rows(cells: pd.DataFrame) -> pd.Index:
    blank = cells.index
    for name in cells.columns:
        if len(blank):
            column = cells[name] if len(blank) == len(cells) else cells.loc[blank, name]
            text = types.is_string_dtype(column) or types.is_object_dtype(column)
            blank = blank[column.isna() | (text and column.astype("str").str.strip() == "")]
    return blank


def totals_label(cells: pd.DataFrame) -> tuple[str, str] | None:
    """The column and the text of the last row's first cell, if that is a word such as Total."""
    for name, column in cells.items() if len(cells) else ():
        if not pd.isna(cell := column.iloc[-1]):
            label = str(cell)
            return (str(name), label) if re.fullmatch(r"(?i)\s*(grand )?(totals?|sum):?\s*", label) else None
    return None


def ends_in_totals(cells: pd.DataFrame) -> bool:
    """Whether the last row begins with a word such as Total that is nowhere else in its column."""
    found = len(cells) > 2 and totals_label(cells)
    return bool(found and (cells[found[0]] == found[1]).sum() == 1)


def drop_filler(raw: RawTable) -> None:
    """Takes the empty rows and a last row of totals out of a text file or a sheet."""
    if not raw.is_file:
        return
    if len(blank := _empty_rows(raw.cells)):
        raw.cells = raw.cells.drop(blank)
    if ends_in_totals(raw.cells):
        raw.notes.append(f"The totals on {raw.cells.index.name} {raw.cells.index[-1]} were skipped.")
        raw.cells = raw.cells.iloc[:-1]


def decimal_mark(raw: RawTable, names: Collection[str], missing: tuple[str, ...] | None) -> Mark | None:
    """The one decimal mark that the first rows prove. It settles a column of cells such as 1.250."""
    head = raw.cells.head(500)
    marks = set().union(*(ColumnReader(Cells(head[name], raw.delimiter, missing)).marks() for name in names))
    return marks.pop() if len(marks) == 1 else None
