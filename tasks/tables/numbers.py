"""Numbers as people write them: 1,234.5, 1.234,5, 12%, $40, (7), 36 months and <1.0."""

import re
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from .names import bad_cell
from .recipe import Reading

_CURRENCY = r"[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD)\b"
_UNIT = r" [A-Za-zµ°][A-Za-zµ°/²]{0,11}$"
# With no separator of thousands, or with one in the western or the Indian manner.
_WITH_POINT = r"[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d\d)*(?:[, ']\d{3})+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_WITH_COMMA = r"[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,\d+)?|,\d+)(?:[eE][-+]?\d+)?"
_LIMIT = r"^[<>≤≥]=? ?"
Mark = Literal[".", ","]
_MARKS: tuple[Mark, ...] = (".", ",")


def plain_numbers(text: pd.Series) -> pd.Series | None:
    """The quick way, for a column in which every cell is a number as a program writes it."""
    values = as_floats(pa.array(text))
    return None if values is None else pd.Series(values, index=text.index, name=text.name)


def as_floats(cells: pa.Array | pa.ChunkedArray) -> np.ndarray | None:
    try:
        # Arrow fails slowly, so a few cells go first.
        cells[:100].cast(pa.float64())
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def may_be_numbers(text: pd.Series) -> pd.Series:
    """A quick test that every number passes, and few words do."""
    return text.str.match(rf"[^A-Za-z]|(?i:inf)|{_CURRENCY}")


def prove_point(plain: pd.Series) -> bool:
    """Whether some plain number, such as 0.5, cannot be read with a decimal comma."""
    return not plain[plain.str.contains(".", regex=False)].str.fullmatch(_WITH_COMMA).all()


class WrittenNumbers:
    """Cells of text, and which of them are numbers under each decimal mark.

    The currency and the unit are those of `reading`, or else the first that the cells show.
    """

    def __init__(self, text: pd.Series, reading: Reading | None = None) -> None:
        self.text = text
        bare = text.str.replace("[−–]", "-", regex=True).str.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        self.limit = bare.str.contains(_LIMIT)
        if self.limit.any():
            bare = bare.str.replace(_LIMIT, "", regex=True)
        self.currency = reading.currency if reading else _currency(bare)
        if self.currency:
            bare = bare.str.replace(f" ?{re.escape(self.currency)} ?", "", n=1, regex=True)
        self.unit = reading.unit if reading else _unit(bare)
        if self.unit is not None:
            bare = bare.str.replace(f" {re.escape(self.unit)}s?$", "", regex=True)
        self.percent = bare.str.endswith("%")
        if self.percent.any():
            bare = bare.str.rstrip("% ")
        if (bare.str.endswith(")") | bare.str.endswith("-")).any():
            bare = bare.str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)
        self.bare = bare
        self.fits = {".": bare.str.fullmatch(_WITH_POINT), ",": bare.str.fullmatch(_WITH_COMMA)}
        self.readable = self.fits["."] | self.fits[","] | bare.str.fullmatch("(?i)[-+]?inf(?:inity)?")

    def marks(self) -> set[Mark]:
        """The decimal marks that some cell proves: 0.5 proves the point, and 1.500 proves nothing."""
        return {mark for mark in _MARKS if self.proving(mark).any()}

    def proving(self, mark: str) -> pd.Series:
        """The cells that are numbers under this decimal mark alone."""
        return self.fits[mark] & ~self.fits["," if mark == "." else "."]

    def ambiguous(self, sign: str) -> pd.Series:
        """The cells in which `sign` may be the decimal mark or stand between thousands."""
        return self.fits["."] & self.fits[","] & self.bare.str.contains(sign, regex=False)

    def settle(self, table_mark: Mark | None, delimiter: str | None) -> Reading:
        """`table_mark` is the decimal mark that the table's other columns prove."""
        mark = self._mark(table_mark, delimiter)
        return Reading(
            "number",
            mark,
            grouped=bool(self.bare.str.contains("." if mark == "," else ",", regex=False).any()),
            whole=not self.bare.str.contains(mark or ".", regex=False).any(),
            percent=bool(self.percent.any()),
            currency=self.currency,
            unit=self.unit,
        )

    def values(self, reading: Reading) -> pd.Series:
        """Of the readable cells, each on its own. A limit such as <1 is the nearest float on its side."""
        comma = self.fits[","] if reading.mark == "," else self.fits[","] & ~self.fits["."]
        digits = self.bare.str.replace("[, ']", "", regex=True)
        if comma.any():
            digits = digits.mask(comma, self.bare.str.replace("[. ']", "", regex=True).str.replace(",", "."))
        digits, percent = digits[self.readable], self.percent[self.readable]
        values = _floats(digits)
        if not reading.percent and percent.any():
            mend = "has a percent sign, and the audit's table had none. Write it as that table did."
            raise bad_cell(self.text[self.readable], percent, mend)
        if reading.percent:
            if (odd := ~percent & (values != 0)).any():
                mend = "has no percent sign, as others do. Write them all one way."
                raise bad_cell(self.text[self.readable], odd, mend)
            # Moving the exponent gives the very float that 0.123 does, and dividing 12.3 by 100 does not.
            movable = ~digits.str.contains("[a-zA-Z]")
            values = _floats(digits.mask(movable, digits + "e-2")) / np.where(movable, 1, 100)
        if (limit := self.limit[self.readable]).any():
            side = np.where(self.text[self.readable].str.contains("^[<≤]"), -np.inf, np.inf)
            values = values.mask(limit, np.nextafter(values, side))
        return values

    def _mark(self, table_mark: Mark | None, delimiter: str | None) -> Mark | None:
        proven = self.marks()
        if len(proven) == 2:
            rarer = min(proven, key=lambda mark: (self.fits[mark].sum(), mark))
            odd = self.proving(rarer)
            raise bad_cell(self.text, odd, "has another decimal mark than other cells. Write them one way.")
        if proven or table_mark:
            return proven.pop() if proven else table_mark
        doubtful = self.bare.str.contains("[.,]" if delimiter == ";" else ",")
        if delimiter not in {",", None} and np.any(doubtful):
            raise bad_cell(
                self.text,
                doubtful,
                "may have a decimal mark or a separator of thousands. Save the file with no separators of "
                "thousands, and with more or fewer than three decimals.",
            )
        return "." if self.bare.str.contains(".", regex=False).any() else usual_mark(delimiter)


def usual_mark(delimiter: str | None) -> Mark | None:
    """The decimal mark of a table in which no cell shows one."""
    return "." if delimiter in {",", None} else None


def _floats(digits: pd.Series) -> pd.Series:
    return digits.astype("float64[pyarrow]").astype(float)


def _currency(text: pd.Series) -> str | None:
    """Only the first sign is taken, so that a column that mixes two is not read as one."""
    priced = text[text.str.contains(_CURRENCY)]
    return next(iter(re.findall(_CURRENCY, priced.iloc[0])), None) if len(priced) else None


def _unit(text: pd.Series) -> str | None:
    if not len(measured := text[text.str.contains(rf"\d{_UNIT}")]):
        return None
    unit = re.findall(_UNIT, measured.iloc[0])[0].strip().removesuffix("s")
    return unit if text.str.contains(f" {re.escape(unit)}s?$").mean() > 0.8 else None
