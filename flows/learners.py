"""The learners that a study names."""

from ..kernels.learners import Learner
from .options.learners import LearnerOptions
from .study import Study


def learner_of(options: LearnerOptions) -> Learner:
    return Learner(options.family, options.params)


def learners_of(study: Study) -> list[Learner]:
    """The learners that vote. The first is the black box that the other stages explain."""
    return [learner_of(options) for options in study.learners]
