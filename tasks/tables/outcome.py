"""The outcome of new rows, read as the audit read it. A batch may be small, and may have no event."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...kernels.errors import InputError, unknown_name
from ...kernels.labels import FEWEST_NAMED
from ...kernels.readable.model import ReadableModel
from ...kernels.sample.features import Feature, describe
from ...kernels.targets import Amount, Binary, Continuous, Ordinal, Rate, Survival, Target
from ...kernels.targets.amount import Mean
from ...kernels.targets.binary import Chance
from ...kernels.targets.grades import Grades
from ...kernels.targets.risk import Risk
from . import rows
from .events import plainly_censored, unclear
from .levels import level_key
from .names import bad_cell, find_name
from .raw import RawTable
from .recipe import OutcomeRecipe, Recipe
from .replay import replay


def as_audited(named: OutcomeRecipe, table: pd.DataFrame, target: Target, recipe: Recipe) -> OutcomeRecipe:
    """Completes a recipe that has the study's columns and codes, from the audit's table and its readings."""
    column, labels = table[named.event or named.target], ()
    if target.events is not None and column.value_counts().loc[lambda rows: rows > 0].min() >= FEWEST_NAMED:
        labels = describe("", column, categorical=True).levels
    levels = (*labels, *target.grades, *named.censored, named.positive or "")
    columns = [
        Feature(own, levels=levels) for own in (named.target, named.event, named.start, named.weight) if own
    ]
    variance = {"power": target.power, "spread": target.spread} if isinstance(target, Amount) else {}
    return replace(named, labels=labels, readings=recipe.restricted_to(columns).columns, **variance)


def read_outcome(
    raw: RawTable, model: ReadableModel, recipe: Recipe, notes: list[str]
) -> tuple[Target | None, np.ndarray]:
    """The target, and a mask of the rows that it is for. Adds to `notes` why there is none."""
    outcome, link, nobody = recipe.outcome, model.link, np.zeros(len(raw.cells), dtype=bool)
    name, event, start = outcome.target or model.target, outcome.event, outcome.start
    if (event or start) and not isinstance(link, Risk):
        raise InputError("--event and --start are for a survival model, and this is none. Leave them out.")
    if isinstance(link, Risk) and event is None:
        notes.append(
            "The model does not name its event column, so no outcome is checked. Give it in --event."
        )
        return None, nobody
    for needed in filter(None, [name, event, *link.inputs]):
        if find_name(needed, raw.cells.columns) is None:
            flag = {name: "--target", event: "--event"}.get(needed)
            mend = f" If it has another name, give that in {flag}." if flag else ""
            notes.append(f"The table has no column {needed}, so no outcome is checked.{mend}")
            return None, nobody
    if start and find_name(start, raw.cells.columns) is None:
        notes.append(f"The table has no column {start}, so every row is at risk from the origin.")
        start = None

    codes = (*outcome.labels, *outcome.censored, *filter(None, [outcome.positive]))
    labelled = isinstance(link, Chance | Grades)
    levels = tuple(dict.fromkeys(link.labels if isinstance(link, Grades) else codes))
    columns = [Feature(name, "category", levels) if labelled else Feature(name)]
    columns += [Feature(event, "category", levels)] if event else []
    columns += [Feature(own) for own in filter(None, [start, *link.inputs])]
    table = pd.concat([replayed(raw, feature, recipe) for feature in columns], axis=1)
    filled = table[[name, *filter(None, [event])]].notna().all(axis=1)
    if not filled.all():
        notes.append(
            f"{(~filled).sum():,} of {len(table):,} rows have no outcome, and count only towards stability."
        )
    kept = rows.at_risk(table[filled], name, start, next(iter(link.inputs), None), notes)
    if kept.empty:
        return None, nobody
    target = _target(
        model, outcome, kept[name], kept.get(event), kept.get(start), kept.get(next(iter(link.inputs), None))
    )
    return target, table.index.isin(kept.index)


def replayed(raw: RawTable, feature: Feature, recipe: Recipe) -> pd.Series:
    """One column, by the audit's reading of it if there is one."""
    reading = recipe.outcome.readings.get(feature.name) or recipe.columns.get(feature.name)
    own = replace(recipe, columns={feature.name: reading} if reading else {})
    return replay(raw, [feature], own).values[feature.name]


def _target(
    model: ReadableModel,
    outcome: OutcomeRecipe,
    column: pd.Series,
    event: pd.Series | None,
    start: pd.Series | None,
    exposure: pd.Series | None,
) -> Target:
    link = model.link
    if isinstance(link, Grades):
        _refuse_others(column, link.labels, "Spell the grades as the audit's table did.")
        return Ordinal(Feature("", "category", link.labels).encode(column).astype(int), link.labels)
    if isinstance(link, Chance):
        if outcome.positive is None:  # A model in format 1 has only its link's labels.
            closed = link.labels[0] != f"not {link.labels[1]}"
            outcome = replace(outcome, positive=link.labels[1], labels=link.labels * closed)
        return Binary(_happened(column, outcome), link.labels)
    y = column.to_numpy()
    if isinstance(link, Risk | Mean) and (y < 0).any():
        raise bad_cell(column, y < 0, "is negative, which this model's outcome cannot be. Mend that row.")
    if isinstance(link, Mean) and exposure is not None:
        return Rate(
            y, outcome.power, outcome.spread, exposure=exposure.to_numpy(), exposure_name=str(exposure.name)
        )
    if isinstance(link, Mean):
        return Amount(y, outcome.power, outcome.spread)
    if not isinstance(link, Risk) or event is None:
        return Continuous(y)
    if outcome.positive is None:
        outcome = replace(outcome, positive="1", labels=("0", "1"))
    happened, competes = _happened(event, outcome), len(link.log_hazards) > 1
    others = sorted({level_key(label) for label in event[happened == 0].unique()})
    censored = outcome.censored or (others if len(others) < 2 else plainly_censored(others))
    competed = (1 - happened) * ~_among(event, censored)
    if others and (not censored or (competed.any() and not competes)):
        mend = "The model knows no competing event. Name every code that means censoring with --censored."
        raise unclear(event.name, ", ".join(map(repr, others[:8])), "more than two codes", mend)
    entry = None if start is None else start.to_numpy()
    return Survival(y, happened, entry=entry, competed=competed if competes else None)


def _among(column: pd.Series, labels: Sequence[str]) -> np.ndarray:
    keys = set(map(_key, labels))
    return column.isin([own for own in column.unique() if _key(own) in keys]).to_numpy()


def _key(label: str) -> str:
    """A database may give as true and false what a file held as 1 and 0."""
    return {"true": "1", "false": "0"}.get(key := level_key(label), key)


def _refuse_others(column: pd.Series, labels: Sequence[str], mend: str) -> None:
    if (new := ~_among(column, labels)).any():
        raise bad_cell(column, new, f"is no outcome that the audit saw. {mend}")


def _happened(column: pd.Series, outcome: OutcomeRecipe) -> np.ndarray:
    """Codes that mean something else than they did in the audit must never be read in silence."""
    happened, present = _among(column, [outcome.positive or ""]), list(column.unique())
    if outcome.labels:
        mend = "If the table has other codes, name that of the event with --positive."
        _refuse_others(column, [*outcome.labels, *outcome.censored], mend)
    elif not happened.any() and len(present) > max(len(outcome.censored), 1):
        raise InputError(
            str(unknown_name(f"{column.name!r} label", outcome.positive, present)),
            public=f"No row of {column.name!r} has the event's label. Name it in --positive.",
        )
    return happened.astype(float)
