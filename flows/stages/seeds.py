"""Is the model's score luck? Refit on one split with many seeds, and set the spread against a limit."""

import numpy as np
import pandas as pd

from ...kernels.findings import StageResult
from ...kernels.learners import Learner, labels
from ...kernels.sample import Sample
from ...kernels.sample.splits import holdout
from ...kernels.seeds.result import summarise
from ...kernels.seeds.scoring import independent_units
from ...kernels.seeds.stability import FEWEST_FOR_ROBUST, first_look, seeds_from
from ...tasks import fanout
from ...tasks.cache.store import Handle, load, put
from ...tasks.stages import seeds as tasks
from ...tasks.stages.samples import fit_learner, thinned
from ..context import Context
from ..learners import FITTED_ROWS, black_box_notes, check_learners, learner_of, learners_of, own_learner
from ..notes import sampled
from ..study import Study
from . import stage

_SEEDS = {"quick": 30, "standard": 60, "thorough": 200}
_BATCH = 15


def check(study: Study, train: Sample) -> None:
    check_learners(study, train)
    for rival in study.seeds.rivals:
        learner_of(rival).check(train)


@stage
def run(context: Context) -> StageResult:
    study, rows = context.study, len(context.sample())
    sample = load(thinned(context.train, FITTED_ROWS[study.effort], study.seed))
    if len(sample.dependence.units[0]) < 4:
        return StageResult("seeds", skipped="There are too few groups or times for a holdout.")
    fitted, scored = (sample.take(part) for part in holdout(sample, study.seed))
    train, test = put(fitted), put(scored)
    if not (fitted.target.effective_size() and tasks.can_score(test)):
        return StageResult(
            "seeds", skipped="The outcome varies too little to score a model on part of the rows."
        )

    learners = [learners_of(study)[0], *map(learner_of, study.seeds.rivals)]
    seeds = seeds_from(study.seed, study.seeds.n_seeds or _SEEDS[study.effort])
    scores, alpha = _enough_scores(study, train, test, learners, seeds)
    calls = [{"data": train, "learner": learner, "seed": seeds[0]} for learner in learners]
    models = fanout.fan_out(fit_learner, calls, "single fits")
    errors = fanout.run(tasks.sampling_errors, "sampling error", test=test, models=models, seed=study.seed)

    result = summarise(scores, errors, sample.target, study.seeds.sigma_max, alpha, independent_units(scored))
    result.settings = {"n_seeds": len(scores), "fitted_rows": len(fitted), "scored_rows": len(scored)}
    if own_learner(study):
        result.notes.append("The seeds judge refits with the supplied model's settings.")
    result.notes += black_box_notes(study)[1:]
    result.notes += sampled("The seeds are fitted and scored on", len(sample), rows)
    return result


def _enough_scores(
    study: Study, train: Handle, test: Handle, learners: list[Learner], seeds: list[int]
) -> tuple[pd.DataFrame, float]:
    """With the level to grade them at. By default, later seeds are fitted only if the grade needs them."""
    if study.effort != "standard" or study.seeds.n_seeds or study.seeds.rivals:
        return _scores(train, test, learners, seeds), study.alpha
    scores = _scores(train, test, learners, seeds[:FEWEST_FOR_ROBUST])
    more, alpha = first_look(scores.to_numpy()[:, 0], len(seeds), study.seeds.sigma_max, study.alpha)
    if more:
        scores = pd.concat([scores, _scores(train, test, learners, seeds[FEWEST_FOR_ROBUST:])])
    return scores, alpha


def _scores(train: Handle, test: Handle, learners: list[Learner], seeds: list[int]) -> pd.DataFrame:
    """Seeds x configurations."""
    calls = [
        {"train": train, "test": test, "learner": learner, "seeds": batch}
        for learner in learners
        for batch in fanout.batches(seeds, _BATCH)
    ]
    scores = np.concatenate(fanout.fan_out(tasks.seed_batch, calls, "seeds", share=0.9))
    return pd.DataFrame(scores.reshape(len(learners), -1).T, pd.Index(seeds, name="seed"), labels(learners))
