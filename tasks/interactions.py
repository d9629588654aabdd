"""The units of work of the `interactions` stage."""

import numpy as np
import pandas as pd

from ..kernels.errors import InputError
from ..kernels.learners import Learner
from ..kernels.null import Null
from ..kernels.pairs import Pair, gain, magnitude, shape
from ..kernels.pairs.screen import screen
from ..kernels.refine import MainEffects
from ..kernels.splits import folds
from .caching import cached
from .samples import fit_learner
from .store import Handle, load, put

FOLDS = 5


@cached
def conditional_test(data: Handle, alpha: float) -> pd.DataFrame:
    """Score-test every pair on the outcome, beside main effects and the other pairs."""
    return screen(load(data), alpha)


@cached
def single_fit(data: Handle, model: Handle) -> pd.DataFrame:
    """Mean absolute interaction values of one fitted model."""
    rows = magnitude.explained_rows(load(data))
    return pd.DataFrame(load(model).strength(rows.X, rows.weights), index=rows.names, columns=rows.names)


@cached
def observe(data: Handle, learner: Learner, pairs: list[Pair], seed: int) -> magnitude.Observed:
    """Each pair's magnitude in the learner's full fit, and the AUC of its cross-fitted term."""
    sample, model = load(data), load(fit_learner(data, learner, seed))
    return magnitude.observe(sample, learner, model, folds(sample, FOLDS, seed), pairs, seed)


@cached
def additive_null(
    data: Handle, surrogate: Learner | None, rows: np.ndarray, held_out: np.ndarray, seed: int
) -> Handle:
    """Fit the additive surrogate that all learners share, and match the noise to the held-out residuals."""
    sample = load(data)
    if surrogate is None:
        eta = MainEffects(sample).fit().eta
    else:
        model = surrogate.fit(sample, seed)
        if np.triu(model.strength(magnitude.explained_rows(sample).X), 1).any():
            raise InputError("The surrogate fits interactions, so it is no null. Give it max_depth 1.")
        eta = model.predict(sample.X)
    # With a time, the earliest rows are never held out.
    fitted = eta.copy()
    fitted[rows] = held_out
    return put(Null.of(sample, eta, fitted))


@cached
def null_batch(
    data: Handle, learner: Learner, null: Handle, pairs: list[Pair], draws: list[int], seed: int
) -> np.ndarray:
    """Refit to outcomes that were simulated without interactions."""
    return magnitude.null_magnitudes(load(data), learner, load(null), pairs, draws, seed)


@cached
def bootstrap_batch(
    data: Handle, learner: Learner, pairs: list[Pair], draws: list[int], seed: int
) -> np.ndarray:
    """Refit to subsamples."""
    return magnitude.resampled_magnitudes(load(data), learner, pairs, draws, seed)


@cached
def gain_fold(
    data: Handle, entered: list[Pair], others: list[Pair], fold: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """One fold's test rows, and the loss that each pair removes from them."""
    sample = load(data)
    split = folds(sample, FOLDS, seed)[fold]
    return split.test, gain.fold_losses(sample, split, entered, others)


@cached
def pair_shapes(data: Handle, entered: list[Pair], wanted: list[Pair]) -> list[shape.Shape]:
    """The fitted curves of the pairs that pass."""
    return shape.shapes(load(data), entered, wanted)
