"""A learner's score on one fixed split: over seeds, and over resamples of the rows that score it."""

from collections.abc import Sequence

import numpy as np

from ..learners import Learner
from ..sample import Sample

_RESAMPLES = 200


def seed_scores(train: Sample, test: Sample, learner: Learner, seeds: Sequence[int]) -> np.ndarray:
    """(seeds,) the headline metric on `test`, from one fit a seed."""
    fit = learner.bind(train)
    return np.array(
        [test.target.score(fit(train.target, seed).predict(test.X), test.weights) for seed in seeds]
    )


def independent_units(test: Sample) -> float:
    """What the sampling error rests on: the effective number of clusters, rows or events."""
    # The effective size counts an event as three rows.
    return min(test.target.effective_size() / 3, test.dependence.effective_units(test.weights))


def sampling_errors(test: Sample, etas: Sequence[np.ndarray], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """(models,) each: the standard error of a model's score, and of its difference from the first model's.

    Clusters are resampled whole. With both groups and a time, the larger error counts.
    """
    rng, errors = np.random.default_rng(seed), []
    for units in test.dependence.units:
        count = len(units)
        scores = np.empty((_RESAMPLES, len(etas)))
        for draw in scores:
            copies = units.bootstrap(rng)
            rows = np.flatnonzero(copies)
            target, weights = test.target.take(rows), (test.weights * copies)[rows]
            draw[:] = [target.score(eta[rows], weights) for eta in etas]
        # A resample without an event has no score.
        scores = scores[np.isfinite(scores).all(axis=1)]
        spread = np.std([scores, scores - scores[:, :1]], axis=1, ddof=1)
        errors.append(spread * np.sqrt(count / (count - 1)) if count > 1 else np.full(spread.shape, np.nan))
    own, paired = np.max(errors, axis=0)
    return own, paired
