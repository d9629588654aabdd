"""How large pairs look to a learner: on the data, under the additive null, in resamples and out of fold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..inference.null import Null
from ..learners import Learner, Model
from ..model.term import Pair
from ..sample import Sample
from ..sample.splits import RESAMPLED_SHARE, Split, resample, thin
from ..seeding import seed_for

_EXPLAINED_ROWS = 2000


class Observed(NamedTuple):
    magnitudes: np.ndarray  # (pairs,) in the full fit
    term_auc: np.ndarray  # (pairs,)
    rows: np.ndarray  # those that a fold tests
    held_out: np.ndarray  # (rows,) their eta


def explained_rows(sample: Sample) -> Sample:
    """The rows over which a magnitude is averaged. They are the same in every replicate."""
    return thin(sample, _EXPLAINED_ROWS, 0)


def magnitudes(model: Model, rows: Sample, pairs: Sequence[Pair]) -> np.ndarray:
    """(pairs,) the mean absolute interaction value."""
    return np.average(np.abs(model.pair_values(rows.X, pairs)), axis=0, weights=rows.weights)


def observe(
    sample: Sample, learner: Learner, model: Model, splits: Sequence[Split], pairs: Sequence[Pair], seed: int
) -> Observed:
    """`model` is the learner's fit to the whole sample."""
    rows = np.concatenate([split.test for split in splits])
    found = [out_of_fold(sample, learner, split, pairs, seed) for split in splits]
    eta, terms = map(np.concatenate, zip(*found, strict=True))
    auc = term_auc(sample, model.pair_values(sample.X, pairs), rows, terms)
    return Observed(magnitudes(model, explained_rows(sample), pairs), auc, rows, eta)


def null_magnitudes(
    sample: Sample, learner: Learner, null: Null, pairs: Sequence[Pair], draws: Sequence[int], seed: int
) -> np.ndarray:
    """(draws, pairs), each from a refit to a simulated outcome. Every learner sees the same outcomes."""
    train, rows = learner.bind(sample), explained_rows(sample)
    outcomes = ((null.draw(sample, seed_for(seed, "null", k)), seed_for(seed, "null fit", k)) for k in draws)
    return np.array([magnitudes(train(outcome, fit_seed), rows, pairs) for outcome, fit_seed in outcomes])


def resampled_magnitudes(
    sample: Sample, learner: Learner, pairs: Sequence[Pair], draws: Sequence[int], seed: int
) -> np.ndarray:
    """(draws, pairs), each from a refit to a resample."""
    rows, found = explained_rows(sample), []
    for draw in draws:
        own_seed = seed_for(seed, "resample", draw)
        found.append(magnitudes(learner.fit(resample(sample, own_seed), own_seed), rows, pairs))
    return np.array(found)


def bootstrap_spread(resampled: np.ndarray) -> np.ndarray:
    """Overlapping subsamples vary less than fresh samples would. This stretches them by that factor."""
    centre = resampled.mean(axis=0)
    return np.maximum(centre + (resampled - centre) * np.sqrt(RESAMPLED_SHARE / (1 - RESAMPLED_SHARE)), 0)


def bootstrap_range(draws: np.ndarray, alpha: float) -> np.ndarray:
    """(2, pairs) from (draws, pairs). Too few draws lack their tails, and get Student's t for percentiles."""
    if len(draws) * alpha >= 2:
        return np.quantile(draws, [alpha / 2, 1 - alpha / 2], axis=0)
    reach = stdtrit(len(draws) - 1, 1 - alpha / 2) * draws.std(axis=0, ddof=1)
    return np.maximum(draws.mean(axis=0) + np.array([-reach, reach]), 0)


def out_of_fold(
    sample: Sample, learner: Learner, split: Split, pairs: Sequence[Pair], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """eta (rows,) and the interaction values (rows, pairs) of the fold's test rows."""
    model, X = learner.fit(sample.take(split.train), seed), sample.X[split.test]
    return model.predict(X), model.pair_values(X, pairs)


def term_auc(sample: Sample, in_sample: np.ndarray, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """(pairs,) how well each held-out term alone ranks the outcome, in the direction of the full fit.

    in_sample: (sample, pairs) from the full fit. held_out: (rows, pairs). Below 0.5 is a possible answer.
    """
    tested = sample.take(rows)
    signs = [1 if sample.target.concordance(term, sample.weights) >= 0.5 else -1 for term in in_sample.T]
    return np.array([tested.target.concordance(term, tested.weights) for term in (held_out * signs).T])
