"""The target columns as one of the kinds of target, or the reason why they cannot be."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from pandas.api import types

from ...kernels.errors import InputError, unknown_name
from ...kernels.findings import ColumnRole
from ...kernels.sample.features import describe
from ...kernels.targets import Amount, Binary, Continuous, Ordinal, Rate, Survival, Target
from .events import named_as_censoring, plainly_censored, unclear
from .levels import level_key
from .limits import FEWEST_EVENTS, MOST_GRADES
from .names import bad_cell, find_name, rejoin

_YES_NO = [("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"), ("negative", "positive")]


@dataclass
class BuiltTarget:
    """`positive`, `order` and `censored` are the study's settings, resolved and spelt as in the table."""

    target: Target
    roles: list[ColumnRole]
    positive: str | None = None
    order: list[str] = field(default_factory=list)
    censored: list[str] = field(default_factory=list)


def build_target(
    column: pd.Series,
    event: pd.Series | None,
    positive: str | None,
    order: list[str],
    *,
    censored: Sequence[str] = (),
    start: pd.Series | None = None,
    exposure: pd.Series | None = None,
    link: str = "auto",
) -> BuiltTarget:
    """From typed columns with no missing cell. A number is Continuous unless a log link is asked for."""
    name = str(column.name)
    if event is None and (censored or start is not None):
        flag = "--censored" if censored else "--start"
        raise InputError(f"{flag} is for a survival target. Name the event column with --event.")
    if (link != "auto" or exposure is not None) and (order or event is not None or positive is not None):
        flag = "--link" if exposure is None else "--exposure"
        raise InputError(
            f"{flag} is for a count or an amount, so it cannot go with --event, --order or --positive."
        )
    if order and (event is not None or positive is not None):
        raise InputError("--order makes the target ordinal, so it cannot go with --event or --positive.")
    if types.is_datetime64_any_dtype(column):
        raise InputError(f"The target {name!r} holds dates. Add a column of durations, and pass that.")
    distinct = column.nunique()
    if distinct < 2:
        raise InputError(f"The target {name!r} is constant, so there is nothing to explain. Pick another.")
    if event is not None:
        return _survival(column, event, positive, list(censored), start)
    if link != "auto" or exposure is not None:
        return _number(column, link, exposure)
    ranked = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
    if order or (ranked and positive is None):
        return _ordinal(column, order or list(_labelled(column)[1]))
    if distinct == 2 or positive is not None:
        return _binary(column, positive)
    if not types.is_float_dtype(column):
        cause = f"The target {name!r} has {distinct:,} labels in no order"
        mend = "Give them from lowest to highest with --order, or name the event with --positive."
        raise InputError(f"{cause}: {_listed(_labelled(column)[1])}. {mend}", public=f"{cause}. {mend}")
    return _number(column, "identity", None)


def _number(column: pd.Series, link: str, exposure: pd.Series | None) -> BuiltTarget:
    name, y = str(column.name), column.to_numpy()
    if not types.is_float_dtype(column):
        raise InputError(f"--link and --exposure are for numbers, and the target {name!r} holds labels.")
    roles = [ColumnRole(name, "target", "continuous")]
    if link == "identity":
        if exposure is not None:
            raise InputError("An exposure multiplies the mean, so it needs the log link. Leave out --link.")
        return BuiltTarget(Continuous(y), roles)
    if (y < 0).any():
        raise bad_cell(column, column < 0, "is negative, which a log link cannot model. Mend that row.")
    _need_rows(int(np.count_nonzero(y)), column, "above zero")
    if exposure is None:
        return BuiltTarget(Amount(y), roles)
    roles.append(ColumnRole(str(exposure.name), "exposure", f"the mean of {name} is in proportion to it"))
    return BuiltTarget(Rate(y, exposure=exposure.to_numpy(), exposure_name=str(exposure.name)), roles)


def scale_role(name: str, target: Amount | Continuous, chosen: bool) -> ColumnRole:
    """Says on which scale a number is modelled. `chosen` is whether the data decided that."""
    if isinstance(target, Continuous):
        why = "; the log link fits no better (--link changes that)" if chosen else ""
        return ColumnRole(name, "target", f"continuous: effects add{why}")
    why = ", which suits it better (--link changes that)" if chosen else ""
    variance = f"the variance follows the mean to the power {target.power:g}"
    return ColumnRole(name, "target", f"effects multiply, through a log link{why}; {variance}")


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


def _is_event(column: pd.Series, positive: str, flag: str = "--positive") -> tuple[np.ndarray, str]:
    codes, labels = _labelled(column)
    if (label := _find_label(positive, labels)) is None:
        raise InputError(
            str(unknown_name(f"{column.name!r} label", positive, labels)),
            public=f"No row of {column.name!r} has the label in {flag}. Check its spelling.",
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


def _survival(
    time: pd.Series, event: pd.Series, positive: str | None, censored: list[str], start: pd.Series | None
) -> BuiltTarget:
    if not types.is_float_dtype(time):
        raise InputError(f"With --event, the target is the follow-up time, but {time.name!r} holds labels.")
    if (time < 0).any():
        raise bad_cell(time, time < 0, "is a negative follow-up time. Mend or remove that row.")
    if time.nunique() == 2 and event.nunique() > 2 and not censored:
        raise InputError(f"The follow-up time {time.name!r} has two values. Swap --target and --event.")
    codes, labels = _labelled(event)
    censored = [_is_event(event, label, "--censored")[1] for label in rejoin(censored, labels)]
    happened, positive = _is_event(event, _event_label(event, censored) if positive is None else positive)
    if positive in censored:
        raise InputError("--positive and --censored name the same code. Give each code one meaning.")
    others = [label for label in labels if label != positive]
    if not (censored := censored or (others if len(others) < 2 else plainly_censored(others))):
        mend = (
            "Name those that mean censoring with --censored. Any other code but --positive is then a "
            "competing event, after which the event cannot happen."
        )
        if others:
            raise unclear(event.name, _listed(labels), "more than two codes", mend)
    _need_rows(happened.sum(), event, "events")
    competing = [label for label in others if label not in censored]
    competed = np.isin(codes, [labels.index(label) for label in competing]).astype(float)
    reason = f"the event is {positive!r}, in {happened.sum():,.0f} rows; "
    if competing:
        reason += f"competing with it: {_listed(competing)}, in {competed.sum():,.0f}; "
    roles = [
        ColumnRole(str(time.name), "target", "survival: the follow-up time"),
        ColumnRole(str(event.name), "event", f"{reason}the rest are censored"),
    ]
    if start is not None:
        roles.append(ColumnRole(str(start.name), "start", "a row is at risk only after this time"))
    entry = None if start is None else start.to_numpy()
    target = Survival(time.to_numpy(), happened, entry=entry, competed=competed if competing else None)
    return BuiltTarget(target, roles, positive, censored=censored if len(others) > 1 else [])


def _event_label(event: pd.Series, censored: list[str]) -> str:
    """The code of the event, where the study does not name it."""
    labels = _labelled(event)[1]
    known = censored or plainly_censored(list(labels))
    left = [label for label in labels if label not in known]
    usual = None if known else _usual_event(labels)
    if usual is not None and named_as_censoring(event.name):
        raise InputError(
            f"By its name, {usual!r} in {event.name!r} may mean censored. If it does, pass --censored "
            f"{usual}. If it means the event, pass --positive {usual}."
        )
    if not left or usual not in (None, *labels):
        raise InputError(f"The event column {event.name!r} has no events: every row is censored. Check it.")
    if usual is None and not (known and len(left) == 1):
        mend = "Name the code that means the event with --positive."
        raise unclear(event.name, f"{_listed(labels)}, not 0 and 1", "other codes than 0 and 1", mend)
    return usual or left[0]
