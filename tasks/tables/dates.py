"""Dates in their usual spellings. The order of day and month is proven, never guessed."""

import re
import warnings
from datetime import date

import pandas as pd

from .names import bad_cell, words
from .recipe import Century, Reading

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?"
_CLOCK = r"(?:[ T,]+\d{1,2}:\d\d.*)?"
_YEAR_LAST = r"(\d{1,2})([-/.]) ?(\d{1,2})[-/.] ?(\d{4}|\d\d)"
_DAY_AND_MONTH = rf"(?:[a-z]+,? )?\d{{1,2}}(?:st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*"
_SPELLINGS = [
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
    _YEAR_LAST,
    r"(?:19|20)\d\d(?:[-/](?:0[1-9]|1[0-2])|-?Q[1-4])",
    rf"{_DAY_AND_MONTH}(?:\d{{4}}|\d\d)",
    rf"(?:[a-z]+,? )?{_MONTH}[- ](?:\d{{1,2}}(?:st|nd|rd|th)?,? )?\d{{4}}",
]
_SHORT_YEAR = rf"(?i)^(\d{{1,2}}[-/.] ?\d{{1,2}}[-/.] ?|{_DAY_AND_MONTH})(\d\d)({_CLOCK})$"
_CENTURIES: dict[Century, str] = {
    "past": r"birth|\b(dob|born|bday|brthdtc?)\b",
    "future": r"matur|expir|\b(due|next|end|until)\b",
}
_MEND = "Write the dates as 2024-12-31, or leave the column out with --drop."


def look_like_dates(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(f"(?i)(?:{'|'.join(_SPELLINGS)}){_CLOCK}")


def settle_dates(text: pd.Series) -> Reading:
    """The order of day and month that the cells prove, and the century that the column's name implies."""
    century: Century | None = None
    for side, hint in _CENTURIES.items():
        century = century or (side if re.search(hint, words(text.name)) else None)
    cells, first, second, _ = _year_last(text)
    if (first > 12).any() and (second > 12).any():
        rarer = min(first > 12, second > 12, key=lambda proof: proof.sum())
        raise bad_cell(cells, rarer, f"has day and month in another order than other cells. {_MEND}")
    proven = (first > 12).any() or (second > 12).any()
    return Reading("date", day_first=bool((first > 12).any()) if proven else None, century=century)


def parse_dates(text: pd.Series, reading: Reading) -> pd.Series:
    """Each cell on its own. Times with a zone are moved to UTC."""
    spelt = _year_first(_with_centuries(text, reading.century), text, reading.day_first)
    dates = pd.to_datetime(spelt, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    with warnings.catch_warnings(action="ignore"):
        # One format, inferred from the first cell, is far quicker than one for each cell.
        for spelling in (None, "mixed"):
            # Given 2024-13-01, pandas would swap the month and the day.
            left = spelt[dates.isna() & ~spelt.str.match(r"\d{4}[-/.](?:1[3-9]|[2-9]\d)")]
            if len(left):
                parsed = pd.to_datetime(left, format=spelling, utc=True, errors="coerce")
                dates = dates.fillna(parsed.dt.as_unit("us"))
    if dates.isna().any():
        raise bad_cell(text, dates.isna(), "is not a date. Mend or empty that cell.")
    return dates.dt.tz_localize(None)


def _part(text: pd.Series, pattern: str, group: int) -> pd.Series:
    return text.str.replace(pattern, rf"\{group}", regex=True)


def _year_last(text: pd.Series) -> tuple[pd.Series, pd.Series, pd.Series, pd.Series]:
    """The cells such as 31/01/2024, their first and second numbers, and what stands between those."""
    pattern = f"^{_YEAR_LAST}.*$"
    cells = text[text.str.match(pattern)]
    first, between, second = (_part(cells, pattern, group) for group in (1, 2, 3))
    return (
        cells,
        first.astype("int64[pyarrow]").astype(int),
        second.astype("int64[pyarrow]").astype(int),
        between,
    )


def _with_centuries(text: pd.Series, century: Century | None) -> pd.Series:
    if not len(short := text[text.str.match(_SHORT_YEAR)]):
        return text
    now = date.today().year
    past = now - (now - _part(short, _SHORT_YEAR, 2).astype(int)) % 100
    distant = past < now - 50
    if century is None and distant.any():
        raise bad_cell(short, distant, f"may be in this century or the last. {_MEND}")
    years = (past + 100 * (distant & (century == "future"))).astype("str")
    spelt = _part(short, _SHORT_YEAR, 1) + years + _part(short, _SHORT_YEAR, 3)
    return spelt.reindex(text.index).fillna(text)


def _year_first(text: pd.Series, written: pd.Series, day_first: bool | None) -> pd.Series:
    cells, first, second, between = _year_last(text)
    if not len(cells):
        return text
    if day_first is None:
        # Nobody who puts the month first writes dates with points.
        leads = (first > 12) | (between == ".")
        if (doubtful := ~leads & (second <= 12) & (first != second)).any():
            raise bad_cell(written[cells.index], doubtful, f"may have the day or the month first. {_MEND}")
    else:
        leads = pd.Series(day_first, index=cells.index)
    if (swapped := second.where(leads, first) > 12).any():
        mend = f"has day and month in another order than the audit's table. {_MEND}"
        raise bad_cell(written[cells.index], swapped, mend)
    by_day, by_month = (
        cells.str.replace(f"^{_YEAR_LAST}", to, regex=True) for to in (r"\4-\3-\1", r"\4-\1-\3")
    )
    return by_day.where(leads, by_month).reindex(text.index).fillna(text)
