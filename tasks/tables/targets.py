"""The target columns as one of the four kinds, or the reason why they cannot be."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from pandas.api import types

from ...kernels.errors import InputError, unknown_name
from ...kernels.findings import ColumnRole
from ...kernels.sample.features import describe
from ...kernels.targets import Binary, Continuous, Ordinal, Survival, Target
from .levels import level_key
from .limits import FEWEST_EVENTS, MOST_GRADES
from .names import bad_cell, find_name, rejoin

_YES_NO = [("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"), ("negative", "positive")]


@dataclass
class BuiltTarget:
    """`positive` and `order` are the study's settings, resolved and spelt as in the table."""

    target: Target
    roles: list[ColumnRole]
    positive: str | None = None
    order: list[str] = field(default_factory=list)


def build_target(
    column: pd.Series, event: pd.Series | None, positive: str | None, order: list[str]
) -> BuiltTarget:
    """From typed columns with no missing cell."""
    name = str(column.name)
    if order and (event is not None or positive is not None):
        raise InputError("--order makes the target ordinal, so it cannot go with --event or --positive.")
    if types.is_datetime64_any_dtype(column):
        raise InputError(f"The target {name!r} holds dates. Add a column of durations, and pass that.")
    distinct = column.nunique()
    if distinct < 2:
        raise InputError(f"The target {name!r} is constant, so there is nothing to explain. Pick another.")
    if event is not None:
        return _survival(column, event, positive)
    ranked = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
    if order or (ranked and positive is None):
        return _ordinal(column, order or list(_labelled(column)[1]))
    if distinct == 2 or positive is not None:
        return _binary(column, positive)
    if not types.is_float_dtype(column):
        cause = f"The target {name!r} has {distinct:,} labels in no order"
        mend = "Give them from lowest to highest with --order, or name the event with --positive."
        raise InputError(f"{cause}: {_listed(_labelled(column)[1])}. {mend}", public=f"{cause}. {mend}")
    return BuiltTarget(Continuous(column.to_numpy()), [ColumnRole(name, "target", "continuous")])


def _labelled(column: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    feature = describe(str(column.name), column, categorical=True)
    return feature.encode(column).astype(int), feature.levels


def _listed(labels: tuple[str, ...] | list[str]) -> str:
    return ", ".join(repr(label[:40]) for label in labels[:8]) + (", ..." if len(labels) > 8 else "")


def _find_label(label: str, labels: tuple[str, ...]) -> str | None:
    return find_name(label, labels) or find_name(level_key(label), labels)


def _usual_event(labels: tuple[str, ...]) -> str | None:
    """The label that means yes, where the labels are 0 and 1 or the like."""
    by_key = {level_key(label): label for label in labels}
    return next((by_key.get(yes, yes) for no, yes in _YES_NO if by_key.keys() <= {no, yes}), None)


def _is_event(column: pd.Series, positive: str) -> tuple[np.ndarray, str]:
    codes, labels = _labelled(column)
    if (label := _find_label(positive, labels)) is None:
        raise InputError(
            str(unknown_name(f"{column.name!r} label", positive, labels)),
            public=f"No row of {column.name!r} has the label in --positive. Check its spelling.",
        )
    return (codes == labels.index(label)).astype(float), label


def _need_rows(count: float, column: pd.Series, what: str, label: str | None = None) -> None:
    if count < FEWEST_EVENTS:
        cause = f"Only {count:.0f} rows of {column.name!r} are"
        mend = f"and an audit needs {FEWEST_EVENTS}. Pass more rows."
        shown = what if label is None else repr(label)
        raise InputError(f"{cause} {shown}, {mend}", public=f"{cause} {what}, {mend}")


def _binary(column: pd.Series, positive: str | None) -> BuiltTarget:
    codes, labels = _labelled(column)
    why = ""
    if positive is None and (positive := _usual_event(labels)) is None:
        larger = types.is_float_dtype(column) or codes.mean() <= 0.5
        positive = labels[int(larger)]
        why = f", the {'larger' if types.is_float_dtype(column) else 'rarer'} label (--positive changes that)"
    y, positive = _is_event(column, positive)
    other = labels[1 - labels.index(positive)] if len(labels) == 2 else f"not {positive}"
    _need_rows(y.sum(), column, "events", positive)
    _need_rows(len(y) - y.sum(), column, "without the event", other)
    reason = f"binary; the event is {positive!r}{why}, in {y.mean():.1%} of rows"
    return BuiltTarget(
        Binary(y, (other, positive)), [ColumnRole(str(column.name), "target", reason)], positive
    )


def _ordinal(column: pd.Series, order: list[str]) -> BuiltTarget:
    codes, labels = _labelled(column)
    if len(labels) > MOST_GRADES:
        raise InputError(
            f"The target {column.name!r} has {len(labels):,} levels, and the limit for an ordinal one is "
            f"{MOST_GRADES}. Merge levels, or leave out --order to model it as a number."
        )
    given = [_find_label(label, labels) or label for label in rejoin(order, labels)]
    if twice := [label for label in given if given.count(label) > 1]:
        raise InputError(f"--order names {twice[0]!r} twice. Name each level once, from lowest to highest.")
    if left_out := [at for at, label in enumerate(labels) if label not in given]:
        mend = f"is not in --order ({_listed(order)}). Name every level, from lowest to highest."
        raise bad_cell(column, np.isin(codes, left_out), mend)
    grades = tuple(label for label in given if label in labels)
    if len(grades) == 2:
        return _binary(column, grades[1])
    y = np.array([grades.index(label) for label in labels])[codes]
    _need_rows(len(y) - np.bincount(y).max(), column, "outside its commonest level")
    absent = [label for label in given if label not in labels]
    reason = f"ordinal: {' < '.join(grades)}" + (f"; no row is {_listed(absent)}" if absent else "")
    return BuiltTarget(
        Ordinal(y, grades), [ColumnRole(str(column.name), "target", reason)], order=list(grades)
    )


def _survival(time: pd.Series, event: pd.Series, positive: str | None) -> BuiltTarget:
    if not types.is_float_dtype(time):
        raise InputError(f"With --event, the target is the follow-up time, but {time.name!r} holds labels.")
    if (time < 0).any():
        raise bad_cell(time, time < 0, "is a negative follow-up time. Mend or remove that row.")
    if time.nunique() == 2 and event.nunique() > 2:
        raise InputError(f"The follow-up time {time.name!r} has two values. Swap --target and --event.")
    labels = _labelled(event)[1]
    if positive is None:
        if (positive := _usual_event(labels)) is None:
            mend = "Name the code that means the event with --positive; all others then count as censored."
            raise InputError(
                f"The event column {event.name!r} holds {_listed(labels)}, not 0 and 1. {mend}",
                public=f"The event column {event.name!r} holds other codes than 0 and 1. {mend}",
            )
        if positive not in labels:
            raise InputError(
                f"The event column {event.name!r} has no events: every row is censored. Check it."
            )
    happened, positive = _is_event(event, positive)
    _need_rows(happened.sum(), event, "events")
    roles = [
        ColumnRole(str(time.name), "target", "survival: the follow-up time"),
        ColumnRole(
            str(event.name),
            "event",
            f"the event is {positive!r}, in {happened.sum():,.0f} rows; the rest are censored",
        ),
    ]
    return BuiltTarget(Survival(time.to_numpy(), happened), roles, positive)
