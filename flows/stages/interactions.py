"""Which pairs are real? The conditional test gives the verdict, and the learners' vote stands beside it."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ...kernels.errors import InputError
from ...kernels.findings import StageResult
from ...kernels.inference.gain import gains
from ...kernels.pairs import Names
from ...kernels.pairs.result import Interactions, ranking, summarise
from ...kernels.pairs.vote import usual_draws
from ...kernels.sample import Sample
from ...kernels.sample.discretised import LARGE
from ...tasks import fanout
from ...tasks.cache.store import Handle, load, put
from ...tasks.stages import interactions as tasks
from ...tasks.stages.samples import thinned, thinned_by_events
from ..context import Context
from ..learners import FITTED_ROWS, black_box, black_box_notes, check_learners, learner_of, learners_of
from ..notes import sampled
from ..study import Study
from ..voting import Election
from . import stage

NEEDS = ()
FIRST = (lambda context: context.outcome, lambda context: single_fit(context))

_MANY_OUTCOMES = 1_000
_VOTING_FEATURES = 30
_VOTING_ROWS = {"quick": 3_000, "standard": 5_000}
_BOOTSTRAPS = {"quick": 5, "standard": 10, "thorough": 100}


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
    voting, strength = single_fit(context)
    data, tests = context.train, context.outcome.pairs
    folds = context.folds(_gain_folds(sample))
    ranked = [(sample.index(a), sample.index(b)) for a, b, _ in ranking(strength).to_numpy()]
    others = [pair for pair in ranked if pair in tests.evidence and pair not in tests.entered]
    others = others[: study.interactions.leading_pairs]
    voted = [*map(tests.named, tests.entered + others)]
    holding = [pair for pair in tests.entered if tests.evidence[pair].status.verdict == "holds"]

    election, model = _election(context, voting, strength, voted), {"data": data, "entered": tests.entered}
    each_fold = [model | {"others": others, "fold": fold} for fold in folds]
    with (
        fanout.started(tasks.pair_shapes, [model | {"wanted": holding}], "shapes") as drawn,
        fanout.started(tasks.gain_fold, each_fold, "gains", share=0.08) as losses,
    ):
        ballots = election.hold()
        gained = dict(
            zip(
                voted,
                gains(sample.select([]).take(folds.tested(sample)), np.concatenate(losses())),
                strict=True,
            )
        )
        shapes = dict(zip(map(tests.named, holding), *drawn(), strict=True))

    few = sample.dependence.few_clusters
    result = summarise(Interactions(tests, strength, voted, ballots, gained, shapes, study.alpha, few))
    result.settings = {
        "null_draws": election.null_draws,
        "bootstraps": election.bootstraps,
        "folds": folds.count,
    }
    result.notes = list(_notes(sample, load(election.data), tests.in_full, len(voted)))
    result.notes += black_box_notes(study)
    return result


def _gain_folds(sample: Sample) -> int:
    """Every row is scored once. More folds only leave each fit more rows, which few outcomes need."""
    return 2 if len(sample) >= LARGE else 3 if sample.target.effective_size() >= _MANY_OUTCOMES else 5


def single_fit(context: Context) -> tuple[Handle, pd.DataFrame]:
    """The rows that the black box is fitted to, and its mean absolute interaction values."""
    data = thinned(context.train, FITTED_ROWS[context.study.effort], context.study.seed)
    return data, fanout.run(tasks.single_fit, "ranking", data=data, model=black_box(context, data))


def _election(context: Context, data: Handle, strength: pd.DataFrame, voted: list[Names]) -> Election:
    """In a wide table the learners see the voted pairs' features, and the strongest of the others.

    The vote is light, unless it is thorough or clusters are so few that it makes a pair `inconclusive`.
    """
    study, options = context.study, context.study.interactions
    learners, draws = learners_of(study), usual_draws(study.alpha)
    if study.effort == "thorough":
        draws *= 10
    elif context.sample().dependence.few_clusters:
        draws = draws * 5 // 2
    else:
        learners = [learner.light() for learner in learners]
        data = thinned_by_events(data, _VOTING_ROWS[study.effort], FITTED_ROWS[study.effort], study.seed)
    sample = load(data)
    if len(sample.features) > _VOTING_FEATURES:
        strongest = np.argsort(-strength.to_numpy().sum(axis=0), kind="stable")[:_VOTING_FEATURES]
        sample = sample.select(
            sorted({*strongest.tolist(), *(sample.index(name) for pair in voted for name in pair)})
        )
        data = put(sample)
    return Election(
        data,
        learners,
        options.surrogate and learner_of(options.surrogate),
        [(sample.index(a), sample.index(b)) for a, b in voted],
        context.folds(),
        options.null_draws or draws,
        options.bootstraps or _BOOTSTRAPS[study.effort],
        options.early_stop,
        study.alpha,
        study.seed,
    )


def _notes(sample: Sample, voting: Sample, listed: int, voted: int) -> Iterable[str]:
    pairs = len(sample.features) * (len(sample.features) - 1) // 2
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
