"""Settling what a column is (floats, dates or categories), and how its cells are written."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from ...kernels.labels import level_name
from ...kernels.sample.features import EXACT_INTEGERS
from .cells import Cells
from .dates import look_like_dates, parse_dates, settle_dates
from .levels import case_has_meaning, level_keys
from .limits import MOST_DETECTION_LIMITS
from .names import bad_cell
from .numbers import Mark, WrittenNumbers, may_be_numbers, plain_numbers, prove_point, usual_mark
from .recipe import Reading


class Column(NamedTuple):
    """`limits` are the values that stand for cells such as <1.0. `merged` is whether spellings were."""

    values: pd.Series
    reading: Reading
    limits: tuple[float, ...] = ()
    merged: bool = False


@dataclass
class ColumnReader:
    """`table_mark` is the decimal mark that the table's columns prove. `verbatim` keeps levels as written."""

    cells: Cells
    table_mark: Mark | None = None
    verbatim: bool = False

    def typed(self) -> Column:
        """Numbers or dates where nearly every cell is one, with an error for the others; else categories."""
        cells = self.cells
        if cells.native is not None:
            return self.numbers() if types.is_float_dtype(cells.native) else self.dates()
        if self.is_plain:
            return self.numbers()
        if self._declared or self._codes_not_amounts():
            return self.categories()
        if self._mostly_numbers():
            return self.numbers()
        return self.dates() if self._mostly(look_like_dates(cells.filled)) else self.categories()

    def marks(self) -> set[Mark]:
        """The decimal marks that this column's text proves."""
        if self.cells.native is not None or self._declared:
            return set()
        if self.cells.plain is not None:
            return {"."} if prove_point(self.cells.head) else set()
        return self._written.marks() if self._mostly_numbers() else set()

    def numbers(self, *, ask: bool = True) -> Column:
        """Without `ask`, `None` is missing among counts too."""
        cells = self.cells
        if cells.native is not None and types.is_float_dtype(cells.native):
            values = cells.checked(cells.native)
            unit = "day" if cells.kind.startswith("timedelta") else None
            reading = Reading("number", self.table_mark or ".", whole=_whole(values), unit=unit)
            return Column(values, _counting(reading, values))
        if self.is_plain and cells.plain is not None:
            values = cells.checked(cells.plain)
            mark = "." if cells.has_point else self.table_mark or usual_mark(cells.delimiter)
            return Column(values, _counting(Reading("number", mark, whole=not cells.has_point), values))
        written = self._written
        limit = written.limit & written.readable
        self._refuse_strays(written.readable & ~(limit & (limit.sum() > MOST_DETECTION_LIMITS)), "number")
        # A spreadsheet leaves as text what it could not read, so text beside numbers may have either mark.
        reading = written.settle(self.table_mark, ";" if len(cells.numerals) else cells.delimiter)
        parsed = written.values(reading)
        values = cells.checked(cells.spread(pd.concat([parsed, cells.numerals])))
        reading = _counting(replace(reading, whole=reading.whole and _whole(cells.numerals)), values)
        if ask and reading.counts:
            cells.refuse_none()
        return Column(values, reading, tuple(np.unique(parsed[limit]).tolist()))

    def dates(self) -> Column:
        cells = self.cells
        if cells.native is not None and types.is_datetime64_dtype(cells.native):
            return Column(cells.native, settle_dates(pd.Series(dtype="str", name=cells.raw.name)))
        self._refuse_strays(look_like_dates(cells.filled), "date")
        reading = settle_dates(cells.filled)
        return Column(cells.spread(parse_dates(cells.filled, reading)), reading)

    def categories(self) -> Column:
        """Spellings that differ only by careless typing are one level, named by the commonest."""
        cells, as_written = self.cells, self.verbatim or self._declared
        present = ~cells.absent(usual=not self._declared and not (self.verbatim and cells.delimiter is None))
        text = cells.spellings[present]
        folded = level_keys(text)
        fold = not self.verbatim and not case_has_meaning(text, folded)
        if as_written:
            text = cells.written[present]
        keys = folded if fold and not as_written else folded + "\0" + text
        by_count = np.lexsort((text.rank(method="first"), -cells.counts[text.index].to_numpy()))
        names = text.iloc[by_count].set_axis(keys.iloc[by_count])
        names = names[~names.index.duplicated()].sort_index()
        ordered = self._declared and cells.raw.cat.ordered
        if ordered:
            given = pd.Index([level_name(level) for level in cells.raw.cat.categories]).unique()
            names = names.iloc[np.argsort(given.get_indexer(names))]
        elif (amounts := plain_numbers(names)) is not None:
            names = names.iloc[np.argsort(amounts.to_numpy(), kind="stable")]
        levels = pd.Categorical.from_codes(names.index.get_indexer(keys), names.array, ordered=ordered)
        merged = len(names) < len(text) and len(names) < text.nunique()
        values = cells.spread(pd.Series(levels, index=text.index))
        return Column(values, Reading(fold_case=fold), merged=merged)

    @cached_property
    def is_plain(self) -> bool:
        """Whether the text is numbers with no need to look at its spellings."""
        cells = self.cells
        if cells.plain is None or cells.plain.abs().max() >= EXACT_INTEGERS:
            return False
        if self.cells.head.str.match(r"0\d\d|\d{16}").any():
            return False
        return cells.delimiter == "," or not cells.has_point or bool(self.marks())

    @property
    def _declared(self) -> bool:
        return isinstance(self.cells.raw.dtype, pd.CategoricalDtype)

    @cached_property
    def _written(self) -> WrittenNumbers:
        return WrittenNumbers(self.cells.text)

    def _codes_not_amounts(self) -> bool:
        """Postcodes and account numbers: of one width with leading zeros, or too long for a float."""
        text = self.cells.filled
        if not len(text) or not text.str.fullmatch(r"-?\d+").all():
            return False
        widths = text.str.removeprefix("-").str.len()
        return bool(
            widths.max() > 15 or (widths.min() == widths.max() > 2 and text.str.startswith("0").any())
        )

    def _mostly_numbers(self) -> bool:
        """Limits count as numbers only among many others, since <1, 1, 2, >2 are bands."""
        if not self._mostly(may_be_numbers(self.cells.filled)):
            return False
        readable, limit = self._written.readable, self._written.limit
        if limit.any() and (readable & ~limit).sum() + len(self.cells.numerals) <= MOST_DETECTION_LIMITS:
            readable = readable & ~limit
        if len(self.cells.numerals):
            readable = pd.concat([readable, self.cells.numerals.notna()])
        return self._mostly(readable)

    def _mostly(self, readable: pd.Series) -> bool:
        counts = self.cells.counts[readable.index]
        many_values = readable.sum() > 20 and readable.mean() > 0.5
        return bool(readable.any() and (many_values or counts[readable].sum() >= 0.8 * counts.sum()))

    def _refuse_strays(self, readable: pd.Series, kind: str) -> None:
        if not readable.all():
            strays = self.cells.counts[readable.index][~readable].sum()
            others = f" (nor are {strays - 1:,} other cells)" if strays > 1 else ""
            raise bad_cell(
                self.cells.spellings[readable.index],
                ~readable,
                f"is not a {kind}{others}, though the column holds {kind}s. Mend or empty such cells, "
                "name them in --missing, or name the column in --categorical or --drop.",
            )


def _whole(values: pd.Series) -> bool:
    x = values.to_numpy()
    return not (np.floor(x) < x).any()


def _counting(reading: Reading, values: pd.Series) -> Reading:
    return replace(reading, counts=bool(0 <= values.min() <= 2 and _whole(values)))
