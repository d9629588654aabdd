"""Numbers as people write them: 1,234.5, 1.234,5, 12%, $40, (7) and 36 months."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from .names import bad_cell

_CURRENCY = r"[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD)\b"
_UNIT = r" [A-Za-zµ°][A-Za-zµ°/²]{0,11}$"
# With no separator of thousands, or with one in the western or the Indian manner.
_WITH_POINT = r"[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d\d)*(?:[, ']\d{3})+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_WITH_COMMA = r"[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,\d+)?|,\d+)(?:[eE][-+]?\d+)?"


def plain_numbers(text: pd.Series) -> pd.Series | None:
    """The quick way, for a column in which every cell is a number as a program writes it."""
    cells = pa.array(text)
    try:
        # Arrow fails slowly, so a few cells go first.
        cells[:100].cast(pa.float64())
        values = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return pd.Series(values.to_numpy(zero_copy_only=False), index=text.index, name=text.name)


class WrittenNumbers:
    """Cells of text, and which of them are numbers under each decimal mark."""

    def __init__(self, text: pd.Series) -> None:
        self.text = text
        bare = text.str.replace("[−–]", "-", regex=True).str.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        # Only the first sign or unit is removed, so that a column that mixes two is not read as one.
        if len(priced := bare[bare.str.contains(_CURRENCY)]):
            sign = re.findall(_CURRENCY, priced.iloc[0])[0]
            bare = bare.str.replace(f" ?{re.escape(sign)} ?", "", n=1, regex=True)
        if len(measured := bare[bare.str.contains(rf"\d{_UNIT}")]):
            unit = re.escape(re.findall(_UNIT, measured.iloc[0])[0].strip().removesuffix("s"))
            if bare.str.contains(f" {unit}s?$").mean() > 0.8:
                bare = bare.str.replace(f" {unit}s?$", "", regex=True)
        self.percent = bare.str.endswith("%")
        if self.percent.any():
            bare = bare.str.rstrip("% ")
        if (bare.str.endswith(")") | bare.str.endswith("-")).any():
            bare = bare.str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)
        self.bare = bare
        self.fits = {".": bare.str.fullmatch(_WITH_POINT), ",": bare.str.fullmatch(_WITH_COMMA)}
        self.readable = self.fits["."] | self.fits[","] | bare.str.fullmatch("(?i)[-+]?inf(?:inity)?")

    def marks(self) -> set[str]:
        """The decimal marks that some cell proves: 0.5 proves the point, and 1.500 proves nothing."""
        point, comma = self.fits["."], self.fits[","]
        return {mark for mark, proof in {".": point & ~comma, ",": comma & ~point}.items() if proof.any()}

    def values(self, table_mark: str | None, delimiter: str | None) -> pd.Series:
        """`table_mark` is the decimal mark that the table's other columns prove."""
        mark = self._mark(table_mark, delimiter)
        digits = self.bare.str.replace("[, ']" if mark == "." else "[. ']", "", regex=True)
        digits = digits.str.replace(",", ".")
        values = digits.astype("float64[pyarrow]").astype(float)
        if not self.percent.any():
            return values
        if (odd := ~self.percent & (values != 0)).any():
            raise bad_cell(self.text, odd, "has no percent sign, as others do. Write them all one way.")
        # Moving the exponent gives the very float that 0.123 does, and dividing 12.3 by 100 does not.
        shifted = plain_numbers(digits + "e-2")
        return values / 100 if shifted is None else shifted

    def _mark(self, table_mark: str | None, delimiter: str | None) -> str:
        proven = self.marks()
        if len(proven) == 2:
            rarer = min(proven, key=lambda mark: (self.fits[mark].sum(), mark))
            odd = self.fits[rarer] & ~self.fits["," if rarer == "." else "."]
            raise bad_cell(self.text, odd, "has another decimal mark than other cells. Write them one way.")
        if mark := next(iter(proven), table_mark):
            return mark
        doubtful = self.bare.str.contains("[.,]" if delimiter == ";" else ",")
        if delimiter not in {",", None} and np.any(doubtful):
            raise bad_cell(
                self.text,
                doubtful,
                "may have a decimal mark or a separator of thousands. Save the file with no separators of "
                "thousands, and with more or fewer than three decimals.",
            )
        return "."
