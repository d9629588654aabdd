"""Where does a feature act differently? A split holds if its pair does and held-out outcomes confirm it."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ...kernels.findings import StageResult
from ...kernels.pairs.screen import PairTests
from ...kernels.regions.confirm import SplitTest
from ...kernels.regions.find import METHODS
from ...kernels.regions.finders import FINDERS
from ...kernels.regions.partition import Partition
from ...kernels.regions.proposers import Threshold
from ...kernels.regions.refits import FOLDS, SearchPlan
from ...kernels.regions.result import FeatureRegions, summarise
from ...kernels.sample import Sample
from ...tasks import fanout
from ...tasks.cache.store import Handle, load
from ...tasks.stages import regions as tasks
from ..context import Context
from ..folds import over_folds
from ..learners import black_box, black_box_notes, check_learners, learners_of
from ..notes import sampled
from ..study import Study
from . import stage
from .interactions import single_fit

NEEDS = ("interactions",)

_SEARCHED_ROWS = {"quick": 3_000, "standard": 5_000, "thorough": 25_000}
_RESAMPLES = {"quick": 5, "standard": 10, "thorough": 40}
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
    (_, tested, pairs), (data, strength), plan = context.outcome, single_fit(context), plan_of(study)
    names = list(dict.fromkeys(study.regions.features)) or _leading(strength, pairs)
    shared = {"data": data, "model": black_box(context, data), "plan": plan}
    calls = [
        shared | {"partners": {name: pairs.partners(name) for name in batch}}
        for batch in fanout.batches(names, _BATCH)
    ]
    found = [one for batch in fanout.fan_out(tasks.search, calls, "search", share=0.1) for one in batch]
    partitions = [one.partition for one in found if one.partition.split_features]

    tests = _tests(context, partitions) if partitions else {}
    resamples = _RESAMPLES[study.effort] if study.regions.resamples is None else study.regions.resamples
    calls = [
        _refit(study, data, partitions) | {"draws": draws}
        for draws in fanout.batches(range(resamples), _BATCH)
        if partitions
    ]
    recurs = [
        one for batch in fanout.fan_out(tasks.resample_batch, calls, "resamples", share=0.4) for one in batch
    ]

    result = summarise(
        [
            FeatureRegions(
                sample.features[sample.index(name)],
                one,
                tests.get(name, {}),
                [draw[name] for draw in recurs if name in draw],
                pairs,
                study.alpha,
            )
            for name, one in zip(names, found, strict=True)
        ]
    )
    result.settings = study.regions.model_dump() | {"resamples": resamples, "folds": FOLDS}
    result.notes = [*black_box_notes(study), *_notes(study, sample, load(data), load(tested), len(names))]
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


def _refit(study: Study, data: Handle, partitions: list[Partition]) -> dict:
    learner = learners_of(study)[0]
    return {
        "data": data,
        "learner": learner,
        "partitions": partitions,
        "plan": plan_of(study),
        "seed": study.seed,
    }


def _tests(context: Context, partitions: list[Partition]) -> dict[str, dict[int, SplitTest]]:
    (outcome, data, pairs), folds = context.outcome, context.folds(FOLDS)
    claims = over_folds(tasks.search_fold, folds, "folds", 0.15, **_refit(context.study, data, partitions))
    shared = {"outcome": outcome, "partitions": partitions, "claims": claims, "pairs": pairs, "folds": folds}
    return fanout.run(tasks.held_out_tests, "held-out tests", **shared, alpha=context.study.alpha)


def _notes(study: Study, sample: Sample, fitted: Sample, tested: Sample, searched: int) -> Iterable[str]:
    if searched < len(sample.features):
        yield f"{searched} of the {len(sample.features)} features were searched. The correction counts all."
    yield from sampled("The learner is fitted to", len(fitted), len(sample))
    if (rows := _SEARCHED_ROWS[study.effort]) < len(fitted):
        yield from sampled("Effects and regions are measured on", rows, len(sample))
    yield from sampled("Splits are confirmed on", len(tested), len(sample))
