"""The readable model of all the rows, and how close it comes to the black box on rows that neither saw."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...kernels.findings import StageResult
from ...kernels.readable import boosting, cross_validation
from ...kernels.readable.advice import advice_from
from ...kernels.readable.fitting import Limits
from ...kernels.readable.plan import Advice
from ...kernels.readable.result import summarise
from ...kernels.sample import Sample
from ...tasks import fanout
from ...tasks.cache.store import load
from ...tasks.model_folder import model_files
from ...tasks.stages import models as tasks
from ...tasks.stages.samples import thinned
from ..context import Context
from ..development import for_validation
from ..learners import as_it_stands, check_learners, learners_of
from ..notes import sampled
from ..scoring import card_settings, check_scoring
from ..study import Study
from . import stage

NEEDS = ()
AFTER = ("interactions", "recommend")

_CHOOSING_ROWS = {"quick": 10_000, "standard": 30_000, "thorough": 100_000}
_COMPARED_ROWS = {"quick": 40_000, "standard": 60_000, "thorough": 400_000}
_LEAST_EFFECTIVE_ROWS = 1_000
# With so many effective rows, a verdict that turns on the scored ones is too slight to move a score.
_SETTLED_ROWS = 10_000


def check(study: Study, train: Sample) -> None:
    check_learners(study, train)
    _limits(study).check(train)
    check_scoring(study, train)


def _limits(study: Study) -> Limits:
    own = study.models.model_dump(include={"max_pairs", "max_features", "only_holding", "curve", "hierarchy"})
    return Limits(
        **own, monotone=study.monotone, keep=tuple(study.keep), choosing_rows=_CHOOSING_ROWS[study.effort]
    )


@stage
def run(context: Context) -> StageResult:
    study, options, limits = context.study, context.study.models, _limits(context.study)
    limits = replace(limits, scorecard=card_settings(study, context.sample()))
    advice = advice_from([finding for result in context.results.values() for finding in result.findings])
    horizon = study.horizon or context.sample().target.horizon(None, study.target)
    data = thinned(context.train, _compared_rows(context), study.seed)
    folds = options.folds or (3 if study.effort == "quick" else 5)
    scheme, splits = cross_validation.scoring_splits(load(data), folds, study.seed, asked=bool(options.folds))

    fitting = {"limits": limits, "horizon": horizon, "classifiers": options.base_classifiers}
    whole = fitting | {"data": context.train, "advice": advice, "target": study.target}
    each = [{"data": data, "split": split, "seed": study.seed} for split in splits]
    boosters = {
        "searched": boosting.candidates(study.effort),
        "own": learners_of(study)[0],
        "horizon": horizon,
    }
    boosters |= {"supplied": bool(study.model) and not study.model_unseen, "rows": limits.choosing_rows}
    with (
        fanout.started(tasks.fit_saved, [whole], "saved model", share=0.1) as fitted,
        fanout.started(
            tasks.boosted_fold, [own | boosters for own in each], "black box", share=0.25
        ) as boxed,
    ):
        if _retests(context):
            advised = [{"advice": found, "varied": found} for found in _verdicts(context, each)]
        else:
            advised = [{"advice": Advice(), "varied": advice}] * len(each)
        calls = [own | fitting | found for own, found in zip(each, advised, strict=True)]
        readable, sizes = zip(
            *fanout.fan_out(tasks.readable_fold, calls, "readable models", share=0.3), strict=True
        )
        (saved,), (boosted, tuning) = fitted(), zip(*boxed(), strict=True)

    rows = np.concatenate([split.test for split in splits])
    forecasts = cross_validation.joined(readable) | cross_validation.joined(boosted)
    if study.model_unseen:
        forecasts["supplied"] = as_it_stands(context, load(data).take(rows), horizon)
    scoring = {"rows": rows, "link": saved.model.link, "draws": options.bootstraps, "seed": study.seed}
    result = summarise(
        saved, fanout.run(tasks.score_models, "scores", data=data, forecasts=forecasts, **scoring), sizes
    )
    result.tables["tuning"] = pd.concat(
        [own.assign(split=at) for at, own in enumerate(tuning, 1)], ignore_index=True
    )
    result.files = model_files(
        saved.model, context.recipe, study.scoring.reasons, **for_validation(context, saved.model, result)
    )
    result.settings = {"scored_by": scheme, "folds": len(splits), "scored_rows": len(rows)}
    result.settings |= {"horizon": horizon} if horizon else {}
    result.settings |= {"model_unseen": True} if study.model_unseen else {}
    if context.sample().target.grades:
        few = thinned(data, limits.choosing_rows, study.seed)
        result.tables["proportional_odds"] = fanout.run(
            tasks.proportional_odds, "proportional odds", data=few, alpha=study.alpha
        )
    if "ordinal" in result.tables:
        result.settings["form"] = result.tables["ordinal"].query("chosen").form.iloc[0]
    result.notes = [
        *_notes(context, advice, horizon),
        *_over_budget(context, result.metrics.get("degrees_of_freedom", 0)),
    ]
    return result


def _verdicts(context: Context, each: list[dict[str, Any]]) -> list[Advice]:
    """The tests that the earlier stages ran on all the rows, again for each split."""
    study, recommends = context.study, context.earlier("recommend") is not None
    if not recommends and context.earlier("interactions") is None:
        return [Advice()] * len(each)
    tests = {
        "alpha": study.alpha,
        "margin": study.recommend.exclusion_margin if recommends else None,
        "keep": study.keep,
    }
    calls = [tests | {"data": own["data"], "split": own["split"]} for own in each]
    return fanout.fan_out(tasks.verdicts_fold, calls, "verdicts", share=0.3)


def _compared_rows(context: Context) -> int:
    """More where events are rare."""
    sample = context.sample()
    enough = round(len(sample) * _LEAST_EFFECTIVE_ROWS / max(sample.target.effective_size(), 1))
    return min(max(_COMPARED_ROWS[context.study.effort], enough), _COMPARED_ROWS["thorough"], len(sample))


def _retests(context: Context) -> bool:
    """Always where the verdicts alone say which terms the saved model has."""
    study = context.study
    strict = study.scorecard or study.models.only_holding or study.effort == "thorough"
    return strict or context.sample().target.effective_size() < _SETTLED_ROWS


def _notes(context: Context, advice: Advice, horizon: float | None) -> Iterator[str]:
    study, sample, limits = context.study, context.sample(), _limits(context.study)
    if limits.choosing_rows < len(sample) and not study.scorecard:
        yield (
            f"The readable model is fitted to all {len(sample):,} rows. Pairs without a verdict are sought "
            f"in at most {limits.choosing_rows:,}."
        )
    yield from sampled("The models are compared on", _compared_rows(context), len(sample))
    if advice != Advice() and not _retests(context):
        yield (
            "In the comparison, the variants follow the verdicts from all the rows. The readable model is "
            "built without them, so its score owes nothing to the scored rows."
        )
    if len(advice.pairs) > limits.max_pairs:
        yield f"Of the {len(advice.pairs)} pairs that hold, the model has the largest {limits.max_pairs}."
    if not context.earlier("interactions"):
        yield "The interactions stage did not run, so no pair in the readable model has a verdict."
    if not context.earlier("recommend"):
        yield "The recommend stage did not run, so no curve or exclusion in the readable model has a verdict."
    if horizon and not study.horizon:
        yield f"Risk is given at {study.target} = {horizon:g}, near the median follow-up. --horizon sets it."
    if study.model_unseen:
        yield "The supplied model is scored as it stands, since the study says that it has seen no row."
    elif study.model:
        yield (
            "The supplied model may have seen the scored rows, so it was refitted with its settings. If "
            "it has not, --model-unseen scores it as it stands."
        )
    for a, b in cross_validation.variant_plan(sample.names, advice, "all", limits).skipped:
        yield f"{a} × {b} was dropped with its excluded partner."


def _over_budget(context: Context, spent: float) -> Iterator[str]:
    recommend = context.earlier("recommend")
    budget = recommend.metrics.get("parameter_budget") if recommend else None
    if budget is not None and spent > budget:
        yield (
            f"After shrinkage the readable model has {spent:.0f} parameters, and Riley's budget for the "
            f"linear model's signal is {budget:.0f}. Its calibration slope shows whether it is overfitted."
        )
