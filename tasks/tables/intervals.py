"""Start-stop rows: one subject's follow-up in several rows, each of which starts where the last stopped."""

import re

import numpy as np
import pandas as pd
from pandas.api import types

from ...kernels.errors import InputError
from .limits import FEWEST_GROUPS
from .names import words

_START = re.compile(r"(t|time )?(start|entry|begin)( time| age)?|age (at )?(start|entry)")
_STOP = re.compile(r"(t|time )?(stop|exit|end)( time| age)?|age (at )?(stop|exit|end)")
_FEWEST_LINKS = 10
_NEARLY_ALL = 0.95


def refuse_unnamed_start(table: pd.DataFrame, target: str, settled: set[str]) -> None:
    """A start that was taken for a feature would give each row a time at risk that it never had."""
    stop = table[target]
    for name in (str(name) for name in table.columns if name != target and name not in settled):
        start = table[name]
        if not types.is_float_dtype(start) or (start < stop).mean() < _NEARLY_ALL or start.nunique() < 2:
            continue
        named = _START.fullmatch(words(name)) and _STOP.fullmatch(words(target))
        if named or chained(start, stop) is not None or subject(table, name, target):
            raise InputError(
                f"Each row seems to run from {name!r} to {target!r}. Pass --start {name}, so that it is at "
                f"risk only in between. If {name!r} is no start, name it in --keep or --drop."
            )


def subject(table: pd.DataFrame, start: str, stop: str) -> str | None:
    """The column within whose values the rows follow on from each other."""
    order = np.argsort(table[start].to_numpy(), kind="stable")
    starts, stops = table[start].to_numpy()[order], table[stop].to_numpy()[order]
    if np.isin(starts, stops).sum() < _FEWEST_LINKS:
        return None
    found = []
    for name in table.columns.difference([start, stop], sort=False):
        codes, values = pd.factorize(table[name])
        if len(values) < FEWEST_GROUPS or codes.min() < 0:
            continue
        within = np.argsort(codes[order], kind="stable")
        same = np.diff(codes[order][within]) == 0
        gaps = (starts[within][1:] - stops[within][:-1])[same]
        if (gaps == 0).sum() >= max(_FEWEST_LINKS, len(gaps) / 2) and (gaps >= 0).mean() >= _NEARLY_ALL:
            # A measurement that differs between all subjects would do too, but is less likely whole.
            measured = types.is_float_dtype(values) and bool((values.to_numpy() % 1).any())
            found.append((bool((gaps < 0).any()), len(values), measured, str(name)))
    return min(found, key=lambda own: own[:3])[-1] if found else None


def chained(start: pd.Series, stop: pd.Series) -> np.ndarray | None:
    """Codes of subjects, if nearly every row that starts late does so where the row above it stops."""
    follows = (start == stop.shift()).to_numpy()
    if follows.sum() < max(_FEWEST_LINKS, _NEARLY_ALL * (start > start.min()).sum()):
        return None
    return np.cumsum(~follows) - 1
