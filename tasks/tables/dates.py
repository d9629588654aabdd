"""Dates in their usual spellings. The order of day and month is proven, never guessed."""

import warnings

import pandas as pd

from .names import bad_cell

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?"
_CLOCK = r"(?:[ T,]+\d{1,2}:\d\d.*)?"
_YEAR_LAST = r"(\d{1,2})([-/.]) ?(\d{1,2})[-/.] ?(?:\d{4}|\d\d)"
_SPELLINGS = [
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
    _YEAR_LAST,
    r"(?:19|20)\d\d(?:[-/](?:0[1-9]|1[0-2])|-?Q[1-4])",
    rf"(?:[a-z]+,? )?\d{{1,2}}(?:st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*(?:\d{{4}}|\d\d)",
    rf"(?:[a-z]+,? )?{_MONTH}[- ](?:\d{{1,2}}(?:st|nd|rd|th)?,? )?\d{{4}}",
]


def look_like_dates(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(f"(?i)(?:{'|'.join(_SPELLINGS)}){_CLOCK}")


def parse_dates(text: pd.Series) -> pd.Series:
    """Times with a zone are moved to UTC."""
    dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    if len(rest := text[dates.isna()]):
        day_first = _day_first(rest)
        with warnings.catch_warnings(action="ignore"):
            # One format, inferred from the first cell, is far quicker than one for each cell.
            for spelling in (None, "mixed"):
                left = text[dates.isna()]
                for year_first, cells in left.groupby(left.str.match(r"\d{4}")):
                    order = day_first and not year_first
                    parsed = pd.to_datetime(cells, format=spelling, dayfirst=order, utc=True, errors="coerce")
                    dates = dates.fillna(parsed.dt.as_unit("us"))
    if dates.isna().any():
        raise bad_cell(text, dates.isna(), "is not a date. Mend or empty that cell.")
    return dates.dt.tz_localize(None)


def _day_first(text: pd.Series) -> bool:
    parts = text.str.extract(f"^{_YEAR_LAST}")
    first, second = parts[0].astype(float), parts[2].astype(float)
    mend = "Write the dates as 2024-12-31, or leave the column out with --drop."
    if (first > 12).any() and (second > 12).any():
        rarer = min(first > 12, second > 12, key=lambda proof: proof.sum())
        raise bad_cell(text, rarer, f"has day and month in another order than other cells. {mend}")
    if (first > 12).any() or (second > 12).any():
        return bool((first > 12).any())
    # Nobody who puts the month first writes dates with points.
    if (doubtful := first.notna() & (first != second) & (parts[1] != ".")).any():
        raise bad_cell(text, doubtful, f"may have the day or the month first. {mend}")
    return True
