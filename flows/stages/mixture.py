"""Which combinations of categories matter? The mixture's weights point at them, and inner folds confirm them.

For a continuous target, plots["check"] and tables["calibration"] also say how well the mixture predicts.
"""

from collections.abc import Iterable

import numpy as np

from ...kernels.errors import InputError
from ...kernels.findings import StageResult
from ...kernels.inference.gain import Gain, gains
from ...kernels.mixture.confirm import WEIGHED_ROWS, Examined, MixturePlan
from ...kernels.mixture.held_out import is_settled
from ...kernels.mixture.result import Subsets, says_nothing, summarise, worth_folds
from ...kernels.mixture.search import subset_count
from ...kernels.model.term import Subset
from ...kernels.sample import Sample
from ...tasks import fanout
from ...tasks.cache.store import Handle, load
from ...tasks.stages import mixture as tasks
from ...tasks.stages.samples import thinned
from ..context import Context
from ..folds import over_folds
from ..notes import sampled
from . import stage

NEEDS = ("interactions",)

_CHECKED_ROWS = {"quick": 5_000, "standard": 10_000, "thorough": 50_000}


@stage
def run(context: Context) -> StageResult:
    study, sample, earlier = context.study, context.sample(), context.earlier("interactions")
    if earlier is None or earlier.skipped:
        return StageResult("mixture", skipped="There is only one feature, so there is no combination.")
    plan = MixturePlan(**study.mixture.model_dump(), alpha=study.alpha, seed=study.seed)
    outcome, data = context.outcome.model, context.train
    pairs = {tuple(map(sample.index, finding.features)): finding for finding in earlier.findings}
    examined = fanout.run(tasks.examine_subsets, "weights and tests", outcome=outcome, plan=plan)
    subsets = worth_folds(examined, pairs, study.alpha)
    twos = [subset for subset in subsets if len(subset) == 2]
    steps = fanout.run(tasks.pair_steps, "steps", outcome=outcome, pairs=twos) if twos else {}
    subsets = [subset for subset in subsets if not says_nothing(steps.get(subset), study.alpha)]
    gained = _gains(context, subsets, plan)
    result = summarise(Subsets(sample.names, examined, pairs, gained, study.alpha, steps))
    result.settings = study.mixture.model_dump() | {"folds": plan.folds.count}
    result.notes = list(_notes(sample, examined, plan))
    if sample.target.additive_noise:
        checked = thinned(data, _CHECKED_ROWS[study.effort], study.seed)
        result.notes += sampled("The mixture's intervals are checked with", len(load(checked)), len(sample))
        _check_predictions(checked, sorted(examined.features), plan, result)
    return result


def _gains(context: Context, subsets: list[Subset], plan: MixturePlan) -> dict[Subset, Gain]:
    if not subsets:
        return {}
    (outcome, tests), sample = context.outcome, context.sample()
    if is_settled(sample):
        losses = fanout.run(tasks.settled_folds, "inner folds", outcome=outcome, subsets=subsets, plan=plan)
    else:
        shared = {"data": context.train, "subsets": subsets, "entered": tests.entered, "bins": plan.bins}
        losses = np.concatenate(over_folds(tasks.subset_fold, plan.folds, "inner folds", 0.3, **shared))
    return dict(zip(subsets, gains(sample.select([]).take(plan.folds.tested(sample)), losses), strict=True))


def _check_predictions(data: Handle, features: list[int], plan: MixturePlan, result: StageResult) -> None:
    try:
        check = fanout.run(
            tasks.mixture_check,
            "calibration",
            data=data,
            features=features,
            plan=plan,
            fold=[*plan.folds][-1],
        )
    except InputError as error:
        # Groups that are just enough for the inner folds are too few for folds within one of them.
        result.notes.append(f"The mixture's intervals were not checked. {error}")
        return
    result.plots["check"], result.tables["calibration"] = check, check.calibration
    result.metrics |= {"rmse": check.rmse, "offset_rmse": check.offset_rmse}


def _notes(sample: Sample, examined: Examined, plan: MixturePlan) -> Iterable[str]:
    yield from sampled("The mixture's weights use", min(WEIGHED_ROWS, len(sample)), len(sample))
    if len(examined.features) < len(sample.features):
        yield (
            f"Subsets are drawn from the {len(examined.features)} features that are in pairs or have the "
            "largest main effects. The offset and the correction count all features."
        )
    if (count := subset_count(len(examined.features), plan.max_order)) > plan.max_subsets:
        yield f"A search picked up to {plan.max_subsets} of the {count:,} subsets for each mixture."
    if any(test.status == "crowded" for test in examined.larger.values()):
        yield "The search ended while further combinations had support. Raise mixture.max_found to go on."
