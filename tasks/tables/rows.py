"""Which rows count, and the weights, groups and times that go with them."""

import numpy as np
import pandas as pd
from pandas.api import types

from ...kernels.errors import InputError
from ...kernels.sample import Sample
from ...kernels.sample.features import EXACT_INTEGERS
from .limits import FEWEST_GROUPS, FEWEST_ROWS, FEWEST_TIMES
from .names import bad_cell
from .roles import group_codes


def usable(
    table: pd.DataFrame, target: str, event: str | None, weight: str | None, notes: list[str]
) -> tuple[pd.DataFrame, int]:
    """The rows that have a target and some weight, and how many have no target. Adds to `notes`."""
    outcome = [target, event] if event else [target]
    for name in outcome:
        if table[name].isna().all():
            raise InputError(f"The target column {name!r} is empty. Pick another, or fill it in.")
    keep = table[outcome].notna().all(axis=1)
    if without_target := int((~keep).sum()):
        notes.append(f"Rows with no target were left out: {without_target:,} of {len(table):,}.")
    if weight and (weightless := keep & table[weight].isin([0])).any():
        notes.append(f"Rows with a weight of zero were left out: {weightless.sum():,} of {len(table):,}.")
        keep &= ~weightless
    if keep.sum() < FEWEST_ROWS:
        having = "" if keep.all() else f" with a target{' and a weight' * bool(weight)}"
        raise InputError(
            f"Too few rows: the table has {keep.sum()}{having}, and an audit needs {FEWEST_ROWS}. Pass more."
        )
    return (table if keep.all() else table[keep]), without_target


def at_risk(
    table: pd.DataFrame, target: str, start: str | None, exposure: str | None, notes: list[str]
) -> pd.DataFrame:
    """The rows that have some time at risk, or some exposure. Adds to `notes`."""
    name, use = (start, "start") if start else (exposure, "exposure")
    if name is None:
        return table
    column, outcome = _filled(table[name], use), table[target]
    for own in (column, outcome):
        if not types.is_float_dtype(own):
            raise InputError(f"With --{use}, {own.name!r} must hold numbers, and not labels or dates.")
    length = outcome - column if start else column
    if (length < 0).any():
        fault = f"starts after its row's {target!r}" if start else "is a negative exposure"
        raise bad_cell(column, length < 0, f"{fault}. Mend or remove that row.")
    empty = length == 0
    if not start and (impossible := empty & (outcome != 0)).any():
        raise bad_cell(
            column, impossible, f"is no exposure, yet {target!r} is not 0. Mend or remove that row."
        )
    if empty.any():
        what = "time at risk" if start else "exposure"
        notes.append(f"Rows with no {what} were left out: {empty.sum():,} of {len(table):,}.")
    return table[~empty] if empty.any() else table


def _filled(column: pd.Series, use: str) -> pd.Series:
    if column.isna().any():
        raise bad_cell(column, column.isna(), f"gives no {use}. Fill it in, or remove the row.")
    return column


def weights(column: pd.Series) -> np.ndarray:
    if not types.is_float_dtype(_filled(column, "weight")):
        raise InputError(f"The weights in {column.name!r} are not numbers. Name another column in --weight.")
    if (column < 0).any():
        raise bad_cell(column, column < 0, "is a negative weight. Mend or remove that row.")
    return column.to_numpy() / column.mean()


def groups(column: pd.Series) -> np.ndarray:
    codes = group_codes(_filled(column, "group"))
    if types.is_float_dtype(column) and (rounded := column.abs() > EXACT_INTEGERS).any():
        raise bad_cell(column, rounded, "has lost digits as a float. Store the identifiers as text.")
    if codes.max() + 1 < FEWEST_GROUPS:
        raise InputError(
            f"Too few groups: {column.name!r} has {codes.max() + 1}, and tests between groups need "
            f"{FEWEST_GROUPS}. Use a finer --group, or make this column a feature with --categorical."
        )
    return codes


def times(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, pd.CategoricalDtype) and not column.cat.ordered:
        raise bad_cell(column, column.notna(), "is no date or number, so --time cannot order the rows by it.")
    codes, values = pd.factorize(_filled(column, "time"), sort=True)
    if len(values) < FEWEST_TIMES:
        raise InputError(
            f"Too few times: {column.name!r} has {len(values)}, and folds in time order need {FEWEST_TIMES}. "
            "Use a finer --time."
        )
    return codes


def check_split(train: Sample, holdout: Sample) -> None:
    """A split by group or by time can leave one side with nothing to learn from or to score."""
    for side, sample, fewest in (("used for fitting", train, 10), ("set aside for scoring", holdout, 2)):
        if (informative := sample.target.informative()) < fewest:
            raise InputError(
                f"Of the {len(sample):,} rows {side}, only {informative} have the event or differ "
                "from the rest in the target. Pass more rows, or check --group and --time."
            )
