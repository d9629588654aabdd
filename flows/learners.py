"""The learners that a study names, and the black box that the stages explain."""

from ..kernels.learners import Learner
from ..tasks import fanout
from ..tasks.samples import fit_learner
from ..tasks.store import Handle
from .context import Context
from .options.learners import LearnerOptions
from .study import Study


def learner_of(options: LearnerOptions) -> Learner:
    return Learner(options.family, options.params)


def learners_of(study: Study) -> list[Learner]:
    """The learners that vote. The first is the black box that the other stages explain."""
    return [learner_of(options) for options in study.learners]


def black_box(context: Context, data: Handle) -> Handle:
    """The stored Model to explain on the sample `data`: the first learner, fitted to it."""
    study = context.study
    return fanout.run(fit_learner, "single fit", data=data, learner=learners_of(study)[0], seed=study.seed)
