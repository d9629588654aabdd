"""Where does a feature act differently? A split holds if its pair does and the change is not gradual."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from ...kernels.findings import StageResult
from ...kernels.pairs.screen import PairTests
from ...kernels.regions.confirm import SplitTest
from ...kernels.regions.find import METHODS
from ...kernels.regions.finders import FINDERS
from ...kernels.regions.proposers import Threshold
from ...kernels.regions.refits import Found, SearchPlan, Splits
from ...kernels.regions.result import FeatureRegions, summarise
from ...kernels.sample import Sample
from ...tasks import fanout
from ...tasks.cache.store import load
from ...tasks.stages import regions as tasks
from ..context import Context
from ..learners import black_box, black_box_notes, check_learners, learners_of
from ..notes import sampled
from ..study import Study
from . import stage
from .interactions import single_fit

NEEDS = ("interactions",)

_SEARCHED_ROWS = {"quick": 3_000, "standard": 5_000, "thorough": 25_000}
_RESAMPLES = {"quick": 3, "standard": 5, "thorough": 40}
_MOST_FEATURES = 20
_BATCH = 5


def check(study: Study, train: Sample) -> None:
    check_learners(study, train)
    for name in study.regions.features:
        train.index(name)


@stage
def run(context: Context) -> StageResult:
    study, sample, earlier = context.study, context.sample(), context.earlier("interactions")
    if earlier is None or earlier.skipped:
        return StageResult("regions", skipped="There is only one feature, so there is nothing to split on.")
    (outcome, pairs), (data, strength), plan = context.outcome, single_fit(context), plan_of(study)
    names = list(dict.fromkeys(study.regions.features)) or _leading(strength, pairs)
    shared = {"data": data, "model": black_box(context, data), "outcome": outcome, "pairs": pairs}
    # The features that are in pairs share refits of the outcome's model, and so one task.
    paired = _partners_together([name for name in names if pairs.partners(name)], pairs)
    batches = [paired] * bool(paired) + fanout.batches([n for n in names if n not in paired], _BATCH)
    calls = [shared | {"names": batch, "plan": plan, "alpha": study.alpha} for batch in batches]
    searched = [one for batch in fanout.fan_out(tasks.search, calls, "search", share=0.6) for one in batch]
    found = sorted(searched, key=lambda own: names.index(own[0].partition.feature))
    splits = [(one.partition, own) for one, tests in found if (own := _in_question(study, one, tests))]

    resamples = _RESAMPLES[study.effort] if study.regions.resamples is None else study.regions.resamples
    shared = {"data": data, "learner": learners_of(study)[0], "splits": splits, "plan": plan}
    calls = [
        shared | {"draws": draws, "seed": study.seed}
        for draws in fanout.batches(range(resamples), _BATCH)
        if splits
    ]
    recurs = [
        one for batch in fanout.fan_out(tasks.resample_batch, calls, "resamples", share=0.3) for one in batch
    ]

    result = summarise(
        [
            FeatureRegions(sample, one, tests, _recurrence(name, splits, recurs), pairs, study.alpha)
            for name, (one, tests) in zip(names, found, strict=True)
        ]
    )
    result.settings = study.regions.model_dump() | {"resamples": resamples}
    result.notes = [*black_box_notes(study), *_notes(study, sample, load(data), len(names))]
    return result


def plan_of(study: Study) -> SearchPlan:
    options = study.regions
    settings = options.model_dump(exclude={"features", "method", "finder", "grid", "resamples"})
    if options.continuous_proposer == "threshold":
        settings["continuous_proposer"] = Threshold(options.grid)
    return SearchPlan(
        METHODS[options.method](), FINDERS[options.finder](**settings), _SEARCHED_ROWS[study.effort]
    )


def _leading(strength: pd.DataFrame, pairs: PairTests) -> list[str]:
    """The features of the pairs that hold, then those that interact most in the single fit."""
    total = strength.sum() - np.diag(strength)
    return sorted(strength.index, key=lambda name: (not pairs.partners(name), -total[name]))[:_MOST_FEATURES]


def _partners_together(names: list[str], pairs: PairTests) -> list[str]:
    near = [other for name in names for other in (name, *pairs.partners(name)) if other in names]
    return list(dict.fromkeys(near))


def _in_question(study: Study, found: Found, tests: Mapping[int, SplitTest]) -> list[int]:
    """The regions whose splits are sought again. By default, only those that were put to the test."""
    if study.effort == "thorough" or study.regions.resamples:
        return [index for index, region in enumerate(found.partition.regions) if region.split_on]
    return sorted(tests)


def _recurrence(name: str, splits: list[Splits], draws: list[dict[str, list[int]]]) -> dict[int, float]:
    wanted = [index for partition, own in splits if partition.feature == name and draws for index in own]
    return {index: float(np.mean([index in draw[name] for draw in draws])) for index in wanted}


def _notes(study: Study, sample: Sample, fitted: Sample, searched: int) -> Iterable[str]:
    if searched < len(sample.features):
        yield f"{searched} of the {len(sample.features)} features were searched. The correction counts all."
    yield from sampled("The learner is fitted to", len(fitted), len(sample))
    if (rows := _SEARCHED_ROWS[study.effort]) < len(fitted):
        yield from sampled("Effects and regions are measured on", rows, len(sample))
