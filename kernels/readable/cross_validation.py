"""Honest scores: every model is built again, with all its choices, without the rows that it forecasts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ..sample import Sample
from ..sample.splits import Split, holdout, inner_splits, thin
from ..targets.link import Forecast
from . import grades
from .fitting import Limits, ReadableFit
from .model import ReadableModel
from .plan import VARIANTS, Advice, Plan, plan

Scheme = Literal["cross-validation", "holdout", "latest rows"]
# One holdout gives a steady score from here on: rows, and rows again where the events are few.
_MANY_ROWS, _MANY_RARE_ROWS, _FEW_EVENTS = 4_000, 20_000, 400
_MOST_CELLS = 60_000_000


def scoring_splits(sample: Sample, folds: int, seed: int, *, asked: bool) -> tuple[Scheme, list[Split]]:
    """Folds for a small table, or where they were `asked` for. With a time, always the latest rows."""
    small = len(sample) <= (_MANY_RARE_ROWS if sample.target.informative() < _FEW_EVENTS else _MANY_ROWS)
    if sample.time is None and (small or asked):
        return "cross-validation", inner_splits(sample, folds, seed)
    return "holdout" if sample.time is None else "latest rows", [holdout(sample, seed)]


class Built(NamedTuple):
    """`models` has the recommended one and its relatives. `forms` is how a form for grades was chosen."""

    models: dict[str, ReadableModel]
    fitted: ReadableFit
    forms: pd.DataFrame | None = None


def recommended(
    sample: Sample,
    limits: Limits,
    advice: Advice,
    horizon: float | None,
    target: str = "",
    classifiers: Sequence[str] = (),
    *,
    compared: bool = False,
) -> Built:
    """All that makes the saved model from rows and verdicts. If it is to be `compared`, its relatives too."""
    free = ReadableFit.chosen(sample, limits, advice)
    fitted = free.monotone(limits.monotone)
    models = {"recommended": fitted.model(target, horizon)}
    if limits.monotone:
        # A decomposition cannot keep every grade's chance within the bounds.
        return Built(models | {"unconstrained": free.model(target, horizon)}, fitted)
    if not sample.target.grades:
        return Built(models, fitted)
    table = grades.inner_choice(fitted, classifiers)
    chosen = table.form[table.chosen].iloc[0]
    forms = grades.forms(fitted, target, grades.READABLE if compared else [chosen])
    return Built({"recommended": forms[chosen]} | forms, fitted, table)


def variant_plan(names: Sequence[str], advice: Advice, variant: str, limits: Limits) -> Plan:
    advice = replace(advice, pairs=advice.pairs[: limits.max_pairs])
    return plan(names, advice, variant, curve=limits.curve, hierarchy=limits.hierarchy, keep=limits.keep)


def all_models(
    sample: Sample, limits: Limits, advice: Advice, varied: Advice, horizon: float | None
) -> dict[str, ReadableModel]:
    """The readable models that are compared. Variants follow `varied`, and like ones are fitted once."""
    plans = {name: tuple(variant_plan(sample.names, varied, name, limits).specs) for name in VARIANTS}
    mains = min(sum(len(feature.levels) or 10 for feature in sample.features), 4500)
    rows = thin(sample, _MOST_CELLS // (mains + min(len(varied.pairs), limits.max_pairs) * 100), 0)
    fitted = {specs: ReadableFit.planned(rows, specs).model("", horizon) for specs in {*plans.values()}}
    additive = ReadableFit.chosen(
        sample, Limits(max_pairs=0, keep=limits.keep, choosing_rows=limits.choosing_rows)
    )
    models = {"linear": fitted[plans["baseline"]], "additive": additive.model("", horizon)}
    models |= {name: fitted[specs] for name, specs in plans.items()}
    return models | recommended(sample, limits, advice, horizon, compared=True).models


def forecasts(models: Mapping[str, ReadableModel], test: Sample) -> dict[str, Forecast]:
    """Each model has its own codes for the levels, so the rows go to it as a table."""
    table = test.frame()
    table = table.reindex(columns=list(dict.fromkeys([*table.columns, *test.target.inputs])))
    return {name: model.forecast(model.encoded(table), len(test)) for name, model in models.items()}


def joined(parts: Sequence[Mapping[str, Forecast]]) -> dict[str, Forecast]:
    """Each model's forecasts, split after split."""
    return {
        name: Forecast(*map(np.concatenate, zip(*(own[name] for own in parts), strict=True)))
        for name in parts[0]
    }
