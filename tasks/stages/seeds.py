"""The units of work of the `seeds` stage."""

import numpy as np

from ...kernels.learners import Learner
from ...kernels.seeds import scoring
from ..cache.caching import cached
from ..cache.store import Handle, load


@cached
def can_score(test: Handle) -> bool:
    """Whether any two rows can be ranked by their outcomes."""
    rows = load(test)
    return bool(np.isfinite(rows.target.concordance(np.zeros(len(rows)), rows.weights)))


@cached
def seed_batch(train: Handle, test: Handle, learner: Learner, seeds: list[int]) -> np.ndarray:
    """Refit with each seed, and score on the same rows."""
    return scoring.seed_scores(load(train), load(test), learner, seeds)


@cached
def sampling_errors(test: Handle, models: list[Handle], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """How much the scores, and their differences, would change with other rows to score on."""
    rows = load(test)
    return scoring.sampling_errors(rows, [load(model).predict(rows.X) for model in models], seed)
