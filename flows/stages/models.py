"""How close does the readable model come to the black box? Inner folds choose; the holdout scores."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...kernels.findings import Finding, StageResult
from ...kernels.readable import advice, boosting, grades, selection
from ...kernels.readable.fitting import most_rows
from ...kernels.readable.model import ReadableModel
from ...kernels.readable.plan import VARIANTS, Advice, Spec, plan
from ...kernels.readable.result import summarise
from ...kernels.sample import Sample
from ...kernels.sample.splits import Folds
from ...kernels.targets.link import Forecast
from ...tasks import fanout
from ...tasks.cache.caching import Cached
from ...tasks.cache.store import Handle, load
from ...tasks.model_folder import model_files
from ...tasks.stages import models as tasks
from ...tasks.stages.samples import thinned
from ..context import Context
from ..folds import over_folds
from ..learners import check_learners, learners_of
from ..notes import sampled
from ..study import Study
from . import stage

NEEDS = ()

_CHOOSING_ROWS = {"quick": 10_000, "standard": 30_000, "thorough": 100_000}
_SCORED_ROWS = 50_000
_FEW_ROWS = 5_000


@dataclass
class _Inner:
    """The inner folds, and the rows that they divide."""

    data: Handle
    folds: Folds

    @property
    def rows(self) -> np.ndarray:
        return self.folds.tested(load(self.data))

    def tested(self) -> Sample:
        return load(self.data).take(self.rows)

    def each(self, task: Cached[..., Any], label: str, share: float, **arguments: Any) -> list[Any]:
        return over_folds(task, self.folds, label, share, data=self.data, **arguments)


def check(study: Study, train: Sample) -> None:
    check_learners(study, train)


@stage
def run(context: Context) -> StageResult:
    study, options, sample = context.study, context.study.models, context.sample()
    findings = [finding for result in context.results.values() for finding in result.findings]
    held = advice.advice_from(findings, options.max_pairs)
    data = thinned(
        context.train, most_rows(sample, min(advice.possible_pairs(findings), options.max_pairs)), study.seed
    )
    choosing = thinned(data, _CHOOSING_ROWS[study.effort], study.seed)
    holdout = thinned(context.holdout, _SCORED_ROWS, study.seed)
    many = study.effort == "quick" or (study.effort == "standard" and len(sample) > _FEW_ROWS)
    inner = _Inner(choosing, context.folds(options.folds or (3 if many else 5)))
    horizon = study.horizon or sample.target.horizon(None, study.target)
    fitting = {"data": data, "target": study.target, "horizon": horizon}

    rules = {"curve": options.curve, "hierarchy": options.hierarchy, "keep": study.keep}
    plans = {"linear": plan(sample.names, held, "baseline", keep=study.keep)}
    plans["additive"] = plan(
        sample.names, Advice(nonlinear=tuple(sample.names)), "nonlinear", keep=study.keep
    )
    plans |= {variant: plan(sample.names, held, variant, **rules) for variant in VARIANTS}
    models = _fit_each({name: own.specs for name, own in plans.items()}, fitting)

    specs, decisions = _recommended_terms(plans["all"].specs, findings, inner, study)
    ordinal = _ordinal_tables(specs, inner, study) if sample.target.grades else {}
    form = ordinal["ordinal"].query("chosen").form.iloc[0] if ordinal else None
    fitted, description = fanout.run(tasks.fit_recommended, "recommended", specs=specs, form=form, **fitting)
    models |= fitted

    others, tuning = _black_boxes(data, holdout, inner, horizon, study)
    if ordinal and options.base_classifiers:
        shared = {
            "data": choosing,
            "holdout": holdout,
            "classifiers": options.base_classifiers,
            "seed": study.seed,
        }
        others |= fanout.run(tasks.forecast_classifiers, "decompositions", **shared)
    scoring = {"holdout": holdout, "draws": options.bootstraps, "seed": study.seed}
    comparison = fanout.run(tasks.score_models, "holdout", models=models, others=others, **scoring)

    result = summarise(models, description, comparison, decisions)
    result.tables |= {"tuning": tuning} | ordinal
    result.files = model_files(models["recommended"], context.recipe)
    result.settings = {"folds": inner.folds.count} | {
        k: v for k, v in {"horizon": horizon, "form": form}.items() if v
    }
    used = [len(load(rows)) for rows in (data, choosing, holdout)]
    result.notes = list(_notes(context, used, len(advice.holding(findings, "interaction")), horizon))
    result.notes += _over_budget(context, result.metrics["degrees_of_freedom"])
    result.notes += [f"{a} × {b} was dropped with its excluded partner." for a, b in plans["all"].skipped]
    return result


def _fit_each(plans: dict[str, list[Spec]], fitting: dict[str, Any]) -> dict[str, ReadableModel]:
    """Variants with the same terms are fitted once."""
    distinct = list(dict.fromkeys(map(tuple, plans.values())))
    calls = [fitting | {"specs": list(specs)} for specs in distinct]
    fitted = fanout.fan_out(tasks.fit_variant, calls, "variants", share=0.15)
    return {name: fitted[distinct.index(tuple(specs))] for name, specs in plans.items()}


def _recommended_terms(
    specs: list[Spec], findings: list[Finding], inner: _Inner, study: Study
) -> tuple[list[Spec], list[selection.Decision]]:
    """All that holds, with each pair as flexible as when it was tested; then what the inner folds accept."""

    def decided(base: list[Spec], offers: list[advice.Offer], label: str) -> list[selection.Decision]:
        if not offers:
            return []
        losses = inner.each(tasks.offer_fold, label, 0.15, specs=base, offers=offers)
        return selection.decide(inner.tested(), np.concatenate(losses), offers)

    sample = load(inner.data)
    mains = [spec for spec in specs if not spec.parts]
    pairs = [replace(spec, form="surface", parts=()) for spec in specs if spec.parts]
    if offers := advice.curve_offers(findings, mains, sample, study.models.curve):
        offers = fanout.run(tasks.rank_curves, "ranking curves", data=inner.data, specs=mains, offers=offers)
    curves = decided(mains, offers, "curves")
    specs = [*selection.with_accepted(mains, curves), *pairs]
    offers = advice.further_offers(findings, specs, sample, study.models.max_pairs - len(pairs))
    further = decided(specs, offers, "further terms")
    return selection.with_accepted(specs, further), [*curves, *further]


def _ordinal_tables(specs: list[Spec], inner: _Inner, study: Study) -> dict[str, pd.DataFrame]:
    scores = inner.each(
        tasks.grade_fold,
        "decompositions",
        0.15,
        specs=specs,
        classifiers=study.models.base_classifiers,
        seed=study.seed,
    )
    return {
        "ordinal": grades.choose(inner.tested(), pd.concat(scores, ignore_index=True)),
        "proportional_odds": fanout.run(
            tasks.proportional_odds, "proportional odds", data=inner.data, alpha=study.alpha
        ),
    }


def _black_boxes(
    data: Handle, holdout: Handle, inner: _Inner, horizon: float | None, study: Study
) -> tuple[dict[str, Forecast], pd.DataFrame]:
    """The best of the boosters and the study's learner, which stands for any supplied model, refitted."""
    searched, own = boosting.candidates(study.effort), learners_of(study)[0]
    by_fold = inner.each(tasks.tuning_fold, "tuning", 0.35, learners=searched, fixed=own, seed=study.seed)
    trials = list(zip(*by_fold, strict=True))
    learners = [boosting.settled(*both) for both in zip([*searched, own], trials, strict=True)]
    losses = [np.mean([trial.loss for trial in own_trials]) for own_trials in trials]
    chosen = {"boosted": int(np.argmin(losses))} | ({"supplied": len(searched)} if study.model else {})
    shared = {
        "data": data,
        "holdout": holdout,
        "tested": inner.data,
        "rows": inner.rows,
        "horizon": horizon,
        "seed": study.seed,
    }
    calls = [
        shared | {"learner": learners[at], "held_out": np.concatenate([trial.eta for trial in trials[at]])}
        for at in chosen.values()
    ]
    forecasts = fanout.fan_out(tasks.forecast_learner, calls, "black box", share=0.05)
    return dict(zip(chosen, forecasts, strict=True)), boosting.tuning_table(learners, losses)


def _notes(context: Context, used: list[int], pairs: int, horizon: float | None) -> Iterator[str]:
    study, rows, kept_back = context.study, len(context.sample()), context.summary.holdout_rows
    fitted, choosing, scored = used
    yield from sampled("Every model is fitted to", fitted, rows)
    if choosing < fitted:
        yield from sampled("The inner folds use", choosing, rows)
    yield from sampled("The scores use", scored, kept_back, "rows kept back")
    if pairs > study.models.max_pairs:
        yield f"Of the {pairs} pairs that hold, the model has the largest {study.models.max_pairs}."
    if not context.earlier("interactions"):
        yield "The interactions stage did not run, so the readable model has no pairs."
    if not context.earlier("recommend"):
        yield "The recommend stage did not run, so nothing is excluded, and the inner folds chose the curves."
    if horizon and not study.horizon:
        yield f"Risk is given at {study.target} = {horizon:g}, near the median follow-up. --horizon sets it."
    if study.model:
        yield "The supplied model may have seen the rows kept back, so it was refitted with its settings."


def _over_budget(context: Context, spent: float) -> Iterator[str]:
    recommend = context.earlier("recommend")
    budget = recommend.metrics.get("parameter_budget") if recommend else None
    if budget is not None and spent > budget:
        yield (
            f"After shrinkage the readable model has {spent:.0f} parameters, and Riley's budget for the "
            f"linear model's signal is {budget:.0f}. Its calibration slope shows whether it is overfitted."
        )
