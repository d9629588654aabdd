"""What to drop, curve and cross? SHAP values name candidates, and the outcome gives the verdicts."""

from collections.abc import Iterable

import numpy as np

from ...kernels.errors import InputError
from ...kernels.findings import StageResult
from ...kernels.recommend import selection, subcohorts
from ...kernels.recommend.exclusions import Credited
from ...kernels.recommend.result import Recommendations, summarise
from ...kernels.recommend.rules import Rules
from ...kernels.recommend.screen import Candidates, combine
from ...kernels.sample import Sample
from ...kernels.sample.splits import some_rows, thin
from ...tasks import fanout
from ...tasks.cache.store import Handle, load, put
from ...tasks.stages import recommend as tasks
from ...tasks.stages.samples import thinned
from ..context import Context
from ..folds import over_folds
from ..learners import FITTED_ROWS, black_box, black_box_notes, learners_of
from ..study import Study
from . import stage

NEEDS = ("interactions",)

_SUBCOHORT_ROWS = {"quick": 2_000, "standard": 5_000, "thorough": 25_000}
_CROSSED_FEATURES = 30


def check(study: Study, train: Sample) -> None:
    if study.recommend.subcohort is not None:
        subcohorts.halves_by_column(train, study.recommend.subcohort)
    for name in study.recommend.cutpoints:
        if train.features[train.index(name)].kind != "number":
            raise InputError(f"recommend.cutpoints names {name!r}, which holds no numbers. Take it out.")


@stage
def run(context: Context) -> StageResult:
    study, options, sample = context.study, context.study.recommend, context.sample()
    outcome, data = context.outcome.model, thinned(context.train, FITTED_ROWS[study.effort], study.seed)
    risk, directions = _cross_fitted(context, data)
    cohorts = _subcohorts(context, data, risk)
    candidates = _screen(cohorts, study)

    pairs = context.earlier("interactions") or StageResult("interactions")
    confirmation = fanout.run(
        tasks.confirm_on_outcome,
        "confirmation",
        outcome=outcome,
        directions=put(Credited(some_rows(len(sample), len(directions), study.seed), directions)),
        alpha=study.alpha,
        margin=options.exclusion_margin,
        keep=study.keep,
        check=context.outcome.pairs.proportionality,
    )
    filtered, riley = fanout.run(
        tasks.classical_checks,
        "product terms",
        outcome=outcome,
        pairs=selection.with_others(selection.ranked(candidates.tests), confirmation.rivals),
        alpha=study.alpha,
        shrinkage=options.shrinkage,
    )

    evidence = Recommendations(sample, candidates, confirmation, pairs.findings, filtered, riley)
    result = summarise(evidence, top_k=options.top_k, budget=options.budget, n_bins=options.n_bins)
    result.settings |= {"subcohorts": options.subcohort or "cross-fitted risk", "folds": subcohorts.FOLDS}
    result.notes += [*_notes(sample, cohorts), *black_box_notes(study)]
    return result


def _cross_fitted(context: Context, data: Handle) -> tuple[np.ndarray, np.ndarray]:
    """Held-out risk and SHAP values. With a time, the earliest rows have no risk."""
    shared = {"data": data, "learner": learners_of(context.study)[0], "seed": context.study.seed}
    risk, directions = np.full(len(load(data)), np.nan), np.zeros(load(data).X.shape)
    for rows, *held_out in over_folds(
        tasks.risk_fold, context.folds(subcohorts.FOLDS), "cross-fitted risk", 0.2, **shared
    ):
        risk[rows], directions[rows] = held_out
    return risk, directions


def _subcohorts(context: Context, data: Handle, risk: np.ndarray) -> list[Handle]:
    study, sample, column = context.study, load(data), context.study.recommend.subcohort
    sides = subcohorts.halves(risk) if column is None else subcohorts.halves_by_column(sample, column)
    model, most = black_box(context, data), _SUBCOHORT_ROWS[study.effort]
    calls = [
        {"name": name, "rows": put(thin(sample.take(rows), most, study.seed)), "model": model}
        for name, rows in zip(subcohorts.NAMES, sides, strict=True)
    ]
    return fanout.fan_out(tasks.explain_subcohort, calls, "subcohorts", share=0.05)


def _screen(cohorts: list[Handle], study: Study) -> Candidates:
    options = study.recommend
    rules = Rules.among(options.model_dump() | {"alpha": study.alpha, "seed": study.seed})
    # A feature that forms the subcohorts barely varies within them, which is no sign that it can go.
    keep = [*study.keep, *filter(None, [options.subcohort])]
    excluded = fanout.run(tasks.negligible, "negligible features", cohorts=cohorts, rules=rules, keep=keep)
    sizes = sum(np.abs(load(cohort).phi).mean(axis=0) for cohort in cohorts)
    leading = np.sort(np.argsort(-sizes, kind="stable")[:_CROSSED_FEATURES])
    shared = {
        "crossed": [load(cohorts[0]).features[j] for j in leading],
        "excluded": excluded,
        "rules": rules,
    }
    calls = [shared | {"cohort": cohort} for cohort in cohorts]
    return combine(fanout.fan_out(tasks.screen_subcohort, calls, "screen", share=0.1), excluded, rules)


def _notes(sample: Sample, cohorts: list[Handle]) -> Iterable[str]:
    low, high = (len(load(cohort).phi) for cohort in cohorts)
    if low + high < len(sample):
        yield f"The SHAP screen uses {low:,} rows of the low subcohort and {high:,} of the high one."
    if len(sample.features) > _CROSSED_FEATURES:
        yield f"The screen looks for pairs among the {_CROSSED_FEATURES} features that matter most."
