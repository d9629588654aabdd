"""Where does a feature act differently? A split holds if its pair does and held-out outcomes confirm it."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ...kernels.findings import StageResult
from ...kernels.regions.confirm import Pairs, Tested
from ...kernels.regions.find import METHODS
from ...kernels.regions.finders import FINDERS
from ...kernels.regions.partition import Partition
from ...kernels.regions.proposers import Threshold
from ...kernels.regions.refits import FOLDS, Plan
from ...kernels.regions.result import Evidence, summarise
from ...kernels.sample import Sample
from ...tasks import fanout
from ...tasks import regions as tasks
from ...tasks.samples import thinned
from ...tasks.store import Handle, load
from ..context import Context
from ..learners import FITTED_ROWS, black_box, black_box_notes, check_learners, learners_of
from ..notes import sampled
from ..study import Study
from . import stage

NEEDS = ("interactions",)

_TESTED_ROWS = {"quick": 15_000, "standard": 25_000, "thorough": 50_000}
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
    pairs, plan = Pairs.of(earlier.tables["pairs"]), plan_of(study)
    names = list(dict.fromkeys(study.regions.features)) or _leading(earlier.plots["strength"], pairs)

    data = thinned(context.train, FITTED_ROWS[study.effort], study.seed)
    shared = {"data": data, "model": black_box(context, data), "plan": plan}
    calls = [
        shared | {"partners": {name: pairs.partners(name) for name in batch}}
        for batch in fanout.batches(names, _BATCH)
    ]
    found = [one for batch in fanout.fan_out(tasks.search, calls, "search", share=0.1) for one in batch]
    partitions = [one.partition for one in found if one.partition.split_features]

    tested = thinned(context.train, _TESTED_ROWS[study.effort], study.seed)
    tests = _tests(study, tested, partitions, pairs) if partitions else {}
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
            Evidence(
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


def plan_of(study: Study) -> Plan:
    options = study.regions
    settings = options.model_dump(exclude={"features", "method", "finder", "grid", "resamples"})
    if options.continuous_proposer == "threshold":
        settings["continuous_proposer"] = Threshold(options.grid)
    return Plan(METHODS[options.method](), FINDERS[options.finder](**settings), _SEARCHED_ROWS[study.effort])


def _leading(strength: pd.DataFrame, pairs: Pairs) -> list[str]:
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


def _tests(
    study: Study, data: Handle, partitions: list[Partition], pairs: Pairs
) -> dict[str, dict[int, Tested]]:
    calls = [_refit(study, data, partitions) | {"fold": fold} for fold in range(FOLDS)]
    claims = fanout.fan_out(tasks.search_fold, calls, "folds", share=0.15)
    shared = {"data": data, "partitions": partitions, "claims": claims, "pairs": pairs}
    return fanout.run(tasks.held_out_tests, "held-out tests", **shared, alpha=study.alpha, seed=study.seed)


def _notes(study: Study, sample: Sample, fitted: Sample, tested: Sample, searched: int) -> Iterable[str]:
    if searched < len(sample.features):
        yield f"{searched} of the {len(sample.features)} features were searched. The correction counts all."
    yield from sampled("The learner is fitted to", len(fitted), len(sample))
    if (rows := _SEARCHED_ROWS[study.effort]) < len(fitted):
        yield from sampled("Effects and regions are measured on", rows, len(sample))
    yield from sampled("Splits are confirmed on", len(tested), len(sample))
