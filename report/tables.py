"""A table's cells as the page shows them."""

import re
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
import pandas as pd

from ..kernels.validation.checks import LEVELS
from . import wording

_HEADINGS = {
    "p_value": "p-value",
    "p_adjusted": "adjusted p",
    "p_bh": "BH p",
    **wording.METRICS,
}
_WORDED_NUMBER = re.compile(r"([\d.,%<+−–() ]|e-\d|to|of|under){1,32}")


@dataclass
class Column:
    """`style` is number, verdict, prose, text, or long if a word may have to be broken."""

    heading: str
    style: str
    cells: list[str]


def columns_of(frame: pd.DataFrame) -> list[Column]:
    columns = [_column(str(name), values) for name, values in frame.dropna(axis="columns", how="all").items()]
    return [column for column in columns if any(column.cells)]


def _column(name: str, values: pd.Series) -> Column:
    is_p = name.startswith("p_") or name.endswith("_p")
    known = values.dropna().tolist()
    numeric = all(isinstance(value, Real) and not isinstance(value, bool) for value in known)
    # A count with a gap in it arrives as floats.
    whole = numeric and all(float(value).is_integer() for value in known)
    cells = [_cell(value, is_p, whole) for value in values.tolist()]
    longest = max(map(len, cells), default=0)
    aligned = numeric or all(_WORDED_NUMBER.fullmatch(cell) for cell in cells)
    words = "long" if any(len(word) > 20 for cell in cells for word in cell.split()) else "text"
    badges = name == "verdict" or (name == "status" and {*cells} <= {*LEVELS})
    style = "verdict" if badges else "number" if aligned else "prose" if longest > 48 else words
    return Column(_HEADINGS.get(name, name.replace("_", " ")), style, cells)


def _cell(value: object, is_p: bool = False, whole: bool = False) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(_cell(part) for part in value)
    if pd.isna(value):
        return wording.ABSENT
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return str(value)
    if is_p:
        return wording.p_value(float(value))
    return wording.number(float(value), 1 if whole or isinstance(value, Integral) else 3)
