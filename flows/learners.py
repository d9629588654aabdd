"""The learners that a study names, and the black box that the stages explain."""

import math

import numpy as np

from ..kernels.errors import InputError
from ..kernels.learners import Learner
from ..kernels.learners.saved import supplied
from ..kernels.learners.supplied import Supplied
from ..kernels.sample import Sample
from ..kernels.targets.link import Forecast
from ..tasks import fanout
from ..tasks.cache.store import Handle, load, put
from ..tasks.saved_model import named_model
from ..tasks.stages.samples import fit_learner
from .context import Context
from .options.learners import LearnerOptions
from .study import Study

# The most rows that the black box is fitted to. The stages share that fit through the cache.
FITTED_ROWS = {"quick": 5_000, "standard": 25_000, "thorough": 100_000}


def learner_of(options: LearnerOptions) -> Learner:
    if isinstance(options.estimator, str):
        raise InputError(
            f"The learner {options.family} was an instance, which a study file cannot hold. Pass it in "
            "`learners` from Python."
        )
    return Learner(options.family, options.params, options.estimator)


def learners_of(study: Study) -> list[Learner]:
    """The learners that vote. The first is the black box, or has the settings of the study's own model."""
    learners = [learner_of(options) for options in study.learners]
    first = own_learner(study)
    if first is None:
        return learners
    return [first, *(learner for learner in learners if learner != Learner(first.family))]


def own_learner(study: Study) -> Learner | None:
    """What refits the study's own model. None if it has none, or one that can only predict."""
    if not study.model:
        return None
    code = study.model_missing
    return _supplied(study.model).learner(None if code is None or math.isnan(code) else code)


def check_learners(study: Study, train: Sample) -> None:
    """Refuses a model that does not match the table, and a learner that cannot fit it."""
    if study.model:
        _supplied(study.model).model(train, study.model_missing, named_model(study.model).table)
    elif study.model_missing is not None:
        raise InputError("--model-missing describes the training of --model. Give that too, or leave it out.")
    elif study.model_unseen:
        raise InputError("--model-unseen describes the training of --model. Give that too, or leave it out.")
    for learner in learners_of(study):
        learner.check(train)


def black_box(context: Context, data: Handle) -> Handle:
    """The stored Model to explain: the study's own, or else the first learner fitted to `data`.

    `data` is the training sample or some of its rows, with all of its columns.
    """
    study = context.study
    if study.model:
        # No cached task: a model's pickle names the functions that it calls, and would hide a change to them.
        table = named_model(study.model).table
        return put(_supplied(study.model).model(load(context.train), study.model_missing, table))
    return fanout.run(fit_learner, "single fit", data=data, learner=learners_of(study)[0], seed=study.seed)


def as_it_stands(context: Context, scored: Sample, horizon: float | None) -> Forecast:
    """The study's own model, never refitted. Any cut points or baseline hazards come from the rows."""
    sums = np.zeros((len(scored), 1 + len(scored.target.competing)))
    sums[:, 0] = load(black_box(context, context.train)).predict(scored.X)
    return scored.target.joint_link(sums, scored.weights, horizon).forecast(sums)


def black_box_notes(study: Study) -> list[str]:
    """What a reader should know of the refits of the study's own model."""
    if not study.model:
        return []
    return ["The model explained is the one that was supplied.", *_supplied(study.model).notes()]


def _supplied(place: str) -> Supplied:
    named = named_model(place)
    return supplied(named.model, named.types)
