"""Which combinations of categories matter? The mixture's weights point at them, and inner folds confirm them.

For a continuous target, plots["check"] and tables["calibration"] also say how well the mixture predicts.
"""

from collections.abc import Iterable

from ...kernels.errors import InputError
from ...kernels.findings import StageResult
from ...kernels.mixture import Subset
from ...kernels.mixture.confirm import FOLDS, Examined, Plan
from ...kernels.mixture.result import Evidence, summarise, worth_folds
from ...kernels.mixture.search import subset_count
from ...kernels.pairs import gain, screen
from ...kernels.sample import Sample
from ...kernels.targets import Continuous
from ...tasks import fanout
from ...tasks import mixture as tasks
from ...tasks.samples import thinned
from ...tasks.store import Handle, load
from ..context import Context
from ..notes import sampled
from . import stage

NEEDS = ("interactions",)


@stage
def run(context: Context) -> StageResult:
    study, sample, earlier = context.study, context.sample(), context.earlier("interactions")
    if earlier is None or earlier.skipped:
        return StageResult("mixture", skipped="There is only one feature, so there is no combination.")
    plan = Plan(**study.mixture.model_dump(), alpha=study.alpha, seed=study.seed)
    data = thinned(context.train, screen.MOST_ROWS, study.seed)
    pairs = {_indices(sample, finding.features): finding for finding in earlier.findings}
    entered = [_indices(sample, names) for names in screen.entered_names(earlier.tables["pairs"])]

    examined = fanout.run(tasks.examine_subsets, "weights and tests", data=data, entered=entered, plan=plan)
    gains = _gains(data, worth_folds(examined, pairs, study.alpha), entered, plan)
    result = summarise(Evidence(sample.names, examined, pairs, gains, study.alpha))
    result.settings = study.mixture.model_dump() | {"folds": FOLDS}
    result.notes = list(_notes(sample, load(data), examined, plan))
    if isinstance(sample.target, Continuous):
        _check_predictions(data, sorted(examined.features), plan, result)
    return result


def _indices(sample: Sample, names: Iterable[str]) -> Subset:
    return tuple(sorted(map(sample.index, names)))


def _gains(data: Handle, subsets: list[Subset], entered: list[Subset], plan: Plan) -> dict[Subset, gain.Gain]:
    if not subsets:
        return {}
    shared = {"data": data, "subsets": subsets, "entered": entered, "plan": plan}
    done = fanout.fan_out(
        tasks.subset_fold, [shared | {"fold": k} for k in range(FOLDS)], "inner folds", share=0.3
    )
    rows, losses = fanout.stacked(done)
    return dict(zip(subsets, gain.gains(load(data).take(rows), losses, plan.alpha), strict=True))


def _check_predictions(data: Handle, features: list[int], plan: Plan, result: StageResult) -> None:
    try:
        check = fanout.run(tasks.mixture_check, "calibration", data=data, features=features, plan=plan)
    except InputError as error:
        # Groups that are just enough for the inner folds are too few for folds within one of them.
        result.notes.append(f"The mixture's intervals were not checked. {error}")
        return
    result.plots["check"], result.tables["calibration"] = check, check.calibration
    result.metrics |= {"rmse": check.rmse, "offset_rmse": check.offset_rmse}


def _notes(sample: Sample, used: Sample, examined: Examined, plan: Plan) -> Iterable[str]:
    yield from sampled("The mixture uses", len(used), len(sample))
    if len(examined.features) < len(sample.features):
        yield (
            f"Subsets are drawn from the {len(examined.features)} features that are in pairs or have the "
            "largest main effects. The offset and the correction count all features."
        )
    if (count := subset_count(len(examined.features), plan.max_order)) > plan.max_subsets:
        yield f"A search picked up to {plan.max_subsets} of the {count:,} subsets for each mixture."
    if any(test.status == "crowded" for test in examined.larger.values()):
        yield "The search ended while further combinations had support. Raise mixture.max_found to go on."
