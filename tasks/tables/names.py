"""Finding the column or the level that a user means, and pointing at a cell."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ...kernels.errors import InputError, unknown_name


def tidy(text: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(text)).replace("\0", " ").split())


def words(name: object) -> str:
    """`customerNo` and `customer_no` as `customer no`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)))).lower()


def _loose(name: str) -> str:
    return re.sub(r"[\s_]+", "", tidy(name).casefold())


def find_name(name: str, known: Iterable[str]) -> str | None:
    """The exact name, or else the only one that differs just in case, spaces or underscores."""
    known = list(known)
    if tidy(name) in known:
        return tidy(name)
    alike = [other for other in known if _loose(other) == _loose(name)]
    return alike[0] if len(alike) == 1 else None


def match_name(name: str, known: Iterable[str], what: str = "column") -> str:
    known = list(known)
    if (found := find_name(name, known)) is None:
        raise unknown_name(what, name, known)
    return found


def rejoin(pieces: Sequence[str], known: Iterable[str]) -> list[str]:
    """Mends a name such as `distance, km` that a comma-separated flag has cut up."""
    known, names, start = list(known), [], 0
    while start < len(pieces):
        ends = range(start + 1, min(start + 5, len(pieces)) + 1)
        end = next((end for end in ends if find_name(",".join(pieces[start:end]), known)), start + 1)
        names.append(",".join(pieces[start:end]))
        start = end
    return names


def match_names(names: Sequence[str], known: Iterable[str]) -> list[str]:
    known = list(known)
    return list(dict.fromkeys(match_name(name, known) for name in rejoin(names, known)))


def bad_cell(column: pd.Series, bad: pd.Series | np.ndarray, complaint: str) -> InputError:
    """The error for the first cell where `bad` is true. A table's index holds its line or row numbers."""
    at = int(np.argmax(np.asarray(bad)))
    value = column.iloc[at]
    shown = f"{value:.15g}" if isinstance(value, float) else str(value)[:60]
    cell = "an empty cell" if pd.isna(value) else repr(shown)
    place = f"{column.index.name or 'row'} {column.index[at]}"
    where = f"Column {column.name!r}, {place}:"
    hidden = cell if pd.isna(value) else "the cell"
    return InputError(f"{where} {cell} {complaint}", public=f"{where} {hidden} {complaint}")


def within(place: object, error: InputError) -> InputError:
    """The same error, with the file in which it arose."""
    return InputError(f"In {place}: {error}", public=f"In {place}: {error.public}")
