"""The units of work of the `interactions` stage."""

import numpy as np
import pandas as pd

from ...kernels.errors import InputError
from ...kernels.inference import gain
from ...kernels.inference.null import Null
from ...kernels.learners import Learner
from ...kernels.model.refine import MainEffects
from ...kernels.model.term import Pair
from ...kernels.pairs import magnitude, shape
from ...kernels.pairs.screen import PairTests, screen
from ...kernels.sample.splits import Fold, Folds
from ..cache.caching import cached
from ..cache.digest import code_digest, digest
from ..cache.store import Handle, load, put, share, storage, write
from .samples import fit_learner


@cached
def fit_outcome(data: Handle, alpha: float) -> tuple[Handle, PairTests]:
    """Fit the model of the outcome, testing every pair beside main effects and the other pairs."""
    model, tests = screen(load(data), alpha)
    # Named for what it follows from, which is far less to digest than its design.
    write(handle := Handle(digest([code_digest(), "outcome model", data, alpha]), storage()), model)
    return share(handle, model), tests


@cached
def single_fit(data: Handle, model: Handle) -> pd.DataFrame:
    """Mean absolute interaction values of one fitted model."""
    rows = magnitude.explained_rows(load(data))
    return pd.DataFrame(load(model).strength(rows.X, rows.weights), index=rows.names, columns=rows.names)


@cached
def observe(data: Handle, learner: Learner, pairs: list[Pair], folds: Folds, seed: int) -> magnitude.Observed:
    """Each pair's magnitude in the learner's full fit, and the AUC of its cross-fitted term."""
    sample, model = load(data), load(fit_learner(data, learner, seed))
    return magnitude.observe(sample, learner, model, folds.splits(sample), pairs, seed)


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
def gain_fold(data: Handle, entered: list[Pair], others: list[Pair], fold: Fold) -> np.ndarray:
    """The loss that each pair removes from one fold's test rows."""
    return gain.pair_losses(load(data), fold, entered, others)


@cached
def pair_shapes(data: Handle, entered: list[Pair], wanted: list[Pair]) -> list[shape.Shape]:
    """The fitted curves of the pairs that pass."""
    return shape.shapes(load(data), entered, wanted)
