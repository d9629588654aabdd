"""The learners that a study names, and the black box that the stages explain."""

from ..kernels.errors import InputError
from ..kernels.learners import Learner
from ..kernels.learners.saved import read_saved
from ..kernels.sample import Sample
from ..tasks import fanout
from ..tasks.samples import adopt_model, fit_learner
from ..tasks.saved_model import model_bytes
from ..tasks.store import Handle, put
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
    if not study.model:
        return learners
    first = read_saved(model_bytes(study.model)).learner()
    return [first, *(learner for learner in learners if learner != Learner(first.family))]


def check_learners(study: Study, train: Sample) -> None:
    """Refuses a model that does not match the table, and a learner that cannot fit it."""
    if study.model:
        read_saved(model_bytes(study.model)).model(train)
    for learner in learners_of(study):
        learner.check(train)


def black_box(context: Context, data: Handle) -> Handle:
    """The stored Model to explain: the study's own, or else the first learner fitted to `data`.

    `data` is the training sample or some of its rows, with all of its columns.
    """
    study = context.study
    if study.model:
        return fanout.run(adopt_model, "saved model", data=context.train, saved=put(model_bytes(study.model)))
    return fanout.run(fit_learner, "single fit", data=data, learner=learners_of(study)[0], seed=study.seed)


def black_box_notes(study: Study) -> list[str]:
    """What a reader should know of the refits of the study's own model."""
    if not study.model:
        return []
    first = learners_of(study)[0]
    notes = ["The model explained is the one that was supplied."]
    if first.family == "xgboost":
        read = ", ".join(f"{name} {value:g}" for name, value in first.params.items())
        notes.append(
            f"XGBoost saves no settings, so refits use what its trees show and else its defaults: {read}."
        )
    return notes
