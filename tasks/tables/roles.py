"""What each column is for, where the study does not say."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api import types

from ...kernels.errors import InputError
from ...kernels.findings import ColumnRole
from ...kernels.sample.features import Feature, describe
from .limits import FEWEST_GROUPS, MOST_LEVELS
from .names import words

ASIDE = "set aside"
IDENTIFIER = "an identifier"
_ENTITY = re.compile(
    r"(patient|subject|person|participant|customer|cust|client|borrower|obligor|member|account|user|household"
    r"|family|firm|company|hospital|clinic|site|cent(er|re)|school|cluster)"
    r" ?(id|no|nr|nbr|num|number|code|key)?|(pat|subj|usubj|p|hh)id|mrn|id"
)
_IDENTIFIER = re.compile(r"(.* )?(id|uuid|guid|key)|id .*|(row|record|case|loan) ?(id|no|number|names?)")
# Fewer values than this in a column named like `product_id` are more likely codes than identifiers.
_FEWEST_IDENTIFIERS = 50


def _whole(column: pd.Series) -> bool:
    return types.is_float_dtype(column) and bool((column.dropna() % 1 == 0).all())


def _is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def named_as_identifier(column: pd.Series) -> bool:
    named = _ENTITY.fullmatch(words(column.name)) or _IDENTIFIER.fullmatch(words(column.name))
    return bool(named) and (_is_text(column) or _whole(column))


def unusable(column: pd.Series) -> str | None:
    """Why the column can be no feature, whatever the study says."""
    filled = column.dropna()
    if filled.empty:
        return "empty"
    return "constant" if len(filled) == len(column) and (filled == filled.iloc[0]).all() else None


def unsuitable(column: pd.Series) -> str | None:
    """Why the column is no feature, unless the study names it as one."""
    if types.is_datetime64_any_dtype(column):
        return "a date; pass it as --time or --group, or in --keep to use it as a number of days"
    if _date_serials(column):
        return "a date as a spreadsheet's number; pass it as --time or --group, or in --keep to use it"
    if not _is_text(column) and not _whole(column):
        return None
    distinct, rows = column.nunique(), column.count()
    if distinct == len(column) and not _is_text(column):
        steps = np.diff(column.to_numpy())
        if np.ptp(column) == distinct - 1 or ((steps > 0).all() and np.mean(steps == 1) > 0.9):
            return "a row number"
    if distinct >= _FEWEST_IDENTIFIERS and not _is_text(column) and _counts_runs(column, distinct):
        return IDENTIFIER
    fewest = FEWEST_GROUPS if _ENTITY.fullmatch(words(column.name)) else _FEWEST_IDENTIFIERS
    if distinct >= fewest and named_as_identifier(column):
        return IDENTIFIER
    if _is_text(column) and (distinct > MOST_LEVELS or distinct > max(_FEWEST_IDENTIFIERS, rows / 10)):
        if column.cat.categories[:1000].str.count(" ").to_numpy().mean() >= 2:
            return "free text"
        return IDENTIFIER if distinct > rows / 10 else f"{distinct:,} levels, over the limit of {MOST_LEVELS}"
    return None


def _date_serials(column: pd.Series) -> bool:
    """Named as a date, and between 1927 and 2064 in days since 1900."""
    named = re.fullmatch(
        r"date( .*)?|(?!.*\bto date$).* (date|dt)|dob|(born|opened|closed|created|issued)( on| at)?",
        words(column.name),
    )
    return bool(named and types.is_float_dtype(column) and column.dropna().between(10_000, 60_000).all())


def _counts_runs(column: pd.Series, distinct: int) -> bool:
    """1, 1, 1, 2, 2, 2 and so on: the subjects of a panel, whatever the column is called."""
    first = column.iloc[0]
    return (
        first in (0, 1)
        and np.array_equal(column, first + np.arange(len(column)) * distinct // len(column))
        and len(column) % distinct == 0
    )


def as_feature(column: pd.Series, *, categorical: bool, period: int | None, special: list[float]) -> Feature:
    name = str(column.name)
    categorical = categorical or (period is None and not special and _few_codes(column))
    if (categorical or _is_text(column)) and (levels := column.nunique()) > MOST_LEVELS:
        raise InputError(
            f"Column {name!r} has {levels:,} levels, and the limit is {MOST_LEVELS}. Merge the rare ones, or "
            "leave the column out with --drop."
        )
    feature = describe(name, column, categorical=categorical)
    if special and feature.kind != "number":
        raise InputError(
            f"--special is for numbers, and {name!r} is a {feature.kind}. Leave it out of --special."
        )
    if absent := [code for code in special if not (column == code).any()]:
        raise InputError(f"No row of {name!r} holds the special code {absent[0]:g}. Check --special.")
    return replace(feature, period=period, special=tuple(sorted(set(special))))


def _few_codes(column: pd.Series) -> bool:
    return named_as_identifier(column) and column.nunique() < _FEWEST_IDENTIFIERS


def feature_role(feature: Feature, column: pd.Series) -> ColumnRole:
    facts = []
    if feature.categorical:
        facts.append(f"{len(feature.levels)} level{'s' * (len(feature.levels) > 1)}")
        numbers = sum(bool(re.fullmatch(r"-?[\d.,]+", level)) for level in feature.levels)
        if 0 < numbers < len(feature.levels):
            facts.append("numbers mixed with words")
        if not _is_text(column) and _few_codes(column):
            facts.append("codes, to judge by its name: if they are amounts, rename it")
    if feature.period:
        facts.append(f"period {feature.period}")
    if feature.special:
        facts.append(f"special codes {', '.join(map(feature.label, feature.special))}")
    if (code := _likely_code(feature, column)) is not None:
        facts.append(f"{code} looks like a code: if it is one, pass --special {feature.name}={code}")
    if missing := column.isna().sum():
        facts.append(f"missing in {missing:,} row{'s' * int(missing > 1)}")
    return ColumnRole(feature.name, "cyclical" if feature.period else feature.kind, "; ".join(facts))


def _likely_code(feature: Feature, column: pd.Series) -> str | None:
    """A value such as 999 or -99 that several rows share, further from the others than they range."""
    if feature.kind != "number" or feature.period:
        return None
    x = column.to_numpy()
    x = x[feature.on_line(x)]
    for end in (x.max(), x.min()) if len(x) else ():
        if re.fullmatch(r"-9|-?9+[6-9]", code := f"{end:.15g}"):
            rest = x[x != end]
            if len(x) - len(rest) >= 5 and len(rest) and np.abs(rest - end).min() > np.ptp(rest) > 0:
                return code
    return None


def group_codes(column: pd.Series) -> np.ndarray:
    """Numbered as they first appear, so that spelling changes no split. A row with no value is alone."""
    codes = pd.factorize(column)[0]
    alone = codes < 0
    codes[alone] = codes.max() + 1 + np.arange(alone.sum())
    return codes


def repeated_identifier(aside: list[pd.Series]) -> pd.Series | None:
    """Among the columns set aside, the one whose repeats show that rows belong together.

    Rows of one patient or one day that are taken as independent give false findings, while groups that
    were not needed cost little. Names count for more than labels, and labels for more than dates.
    """
    repeated = [column for column in aside if _repeats(column)]
    named = [column for column in repeated if named_as_identifier(column)]
    if not named:
        return min(repeated, key=lambda column: (not _is_text(column), column.nunique()), default=None)
    coarsest = min(named, key=lambda column: column.nunique())
    for other in named:
        if (coarsest.groupby(other, observed=True).nunique() > 1).mean() > 0.05:
            raise InputError(
                f"Both {coarsest.name!r} and {other.name!r} look like identifiers that repeat, so rows "
                "are not independent. Name the one that ties rows together most with --group."
            )
    return coarsest


def _repeats(column: pd.Series) -> bool:
    sizes = np.bincount(group_codes(column))
    if named_as_identifier(column):
        return len(sizes) >= FEWEST_GROUPS and len(sizes) <= 0.99 * len(column)
    return _FEWEST_IDENTIFIERS <= len(sizes) <= 0.75 * len(column) and sizes.max() <= 0.05 * len(column)
