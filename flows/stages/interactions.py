"""Which pairs are real? A pair holds when the conditional test and the vote agree."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from ...kernels.errors import InputError
from ...kernels.findings import StageResult
from ...kernels.pairs import Pair, gain, screen
from ...kernels.pairs.result import Evidence, Names, ranking, summarise
from ...kernels.pairs.shape import Shape
from ...kernels.pairs.vote import usual_draws
from ...kernels.sample import Sample
from ...tasks import fanout
from ...tasks import interactions as tasks
from ...tasks.samples import thinned
from ...tasks.store import Handle, load, put
from ..context import Context
from ..learners import FITTED_ROWS, black_box, black_box_notes, check_learners, learner_of, learners_of
from ..notes import sampled
from ..study import Study
from ..voting import Election
from . import stage

NEEDS = ()

_VOTING_FEATURES = 30
_BOOTSTRAPS = {"quick": 10, "standard": 20, "thorough": 100}


def check(study: Study, train: Sample) -> None:
    surrogate, draws = study.interactions.surrogate, study.interactions.null_draws
    check_learners(study, train)
    if surrogate:
        learner_of(surrogate).check(train)
    if draws and (draws + 1) * study.alpha <= 1:
        raise InputError(
            f"With {draws} null draws no pair can win a vote at alpha {study.alpha}. "
            f"Set null_draws to {usual_draws(study.alpha)}, or leave it out."
        )


@stage
def run(context: Context) -> StageResult:
    study, sample = context.study, context.sample()
    if len(sample.features) < 2:
        return StageResult("interactions", skipped="There is only one feature, so there is no pair.")
    tested = thinned(context.train, screen.MOST_ROWS, study.seed)
    voting = thinned(context.train, FITTED_ROWS[study.effort], study.seed)
    test = {"data": tested, "alpha": study.alpha}
    with fanout.started(tasks.conditional_test, [test], "conditional test", share=0.1) as screened:
        strength = fanout.run(tasks.single_fit, "ranking", data=voting, model=black_box(context, voting))
        (table,) = screened()
    entered = screen.entered_names(table)
    leading = _pairs(ranking(strength).merge(table[table.entered.isna()]))[: study.interactions.leading_pairs]
    voted = entered + leading

    election = _election(study, voting, strength, voted)
    with _measuring(study, tested, entered, leading, _pairs(table[table.passes])) as measured:
        ballots = election.hold()
        gains, shapes = measured()

    result = summarise(
        Evidence(table, strength, voted, ballots, gains, shapes, study.alpha, sample.few_clusters())
    )
    result.settings = {"null_draws": election.null_draws, "bootstraps": election.bootstraps}
    result.settings["folds"] = tasks.FOLDS
    result.notes = list(_notes(sample, load(tested), load(election.data), len(table), len(voted)))
    result.notes += black_box_notes(study)
    return result


@contextmanager
def _measuring(
    study: Study, data: Handle, entered: list[Names], leading: list[Names], passing: list[Names]
) -> Iterator[Callable[[], tuple[dict[Names, gain.Gain], dict[Names, Shape]]]]:
    """As `fanout.started`, for the gains of the voted pairs and the shapes of those that pass."""
    sample = load(data)
    model = {"data": data, "entered": _indices(sample, entered)}
    others = {"others": _indices(sample, leading), "seed": study.seed}
    each_fold = [model | others | {"fold": fold} for fold in range(tasks.FOLDS)]
    with (
        fanout.started(tasks.pair_shapes, [model | {"wanted": _indices(sample, passing)}], "shapes") as drawn,
        fanout.started(tasks.gain_fold, each_fold, "gains", share=0.08) as folds,
    ):

        def results() -> tuple[dict[Names, gain.Gain], dict[Names, Shape]]:
            rows, losses = fanout.stacked(folds())
            gains = gain.gains(sample.take(rows), losses, study.alpha)
            return dict(zip(entered + leading, gains, strict=True)), dict(zip(passing, *drawn(), strict=True))

        yield results


def _pairs(table: pd.DataFrame) -> list[Names]:
    return list(zip(table.feature_a, table.feature_b, strict=True))


def _indices(sample: Sample, pairs: list[Names]) -> list[Pair]:
    return [(sample.index(a), sample.index(b)) for a, b in pairs]


def _election(study: Study, data: Handle, strength: pd.DataFrame, voted: list[Names]) -> Election:
    """In a wide table the learners see the voted pairs' features, and the strongest of the others."""
    sample, options = load(data), study.interactions
    if len(sample.features) > _VOTING_FEATURES:
        strongest = np.argsort(-strength.to_numpy().sum(axis=0), kind="stable")[:_VOTING_FEATURES]
        sample = sample.select(
            sorted({*strongest.tolist(), *(j for p in _indices(sample, voted) for j in p)})
        )
        data = put(sample)
    return Election(
        data,
        learners_of(study),
        options.surrogate and learner_of(options.surrogate),
        _indices(sample, voted),
        options.null_draws or usual_draws(study.alpha) * (4 if study.effort == "thorough" else 1),
        options.bootstraps or _BOOTSTRAPS[study.effort],
        options.early_stop,
        study.alpha,
        study.seed,
    )


def _notes(sample: Sample, tested: Sample, voting: Sample, listed: int, voted: int) -> Iterable[str]:
    pairs = len(sample.features) * (len(sample.features) - 1) // 2
    yield from sampled("The conditional test and the gains use", len(tested), len(sample))
    if listed < pairs:
        yield (
            f"All {pairs:,} pairs were scored, and the {listed} most promising were tested in full. "
            "The correction counts all of them."
        )
    yield from sampled("The learners vote on", len(voting), len(sample))
    if len(voting.features) < len(sample.features):
        yield f"The learners vote with the {len(voting.features)} features that matter most."
    if voted < listed:
        yield f"{voted} pairs were voted on: those that the outcome supports, and the single fit's largest."
