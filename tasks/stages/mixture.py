"""The units of work of the `mixture` stage."""

import numpy as np

from ...kernels.mixture import held_out
from ...kernels.mixture.confirm import Examined, MixturePlan, examine
from ...kernels.mixture.steps import steps
from ...kernels.model.term import Subset
from ...kernels.regions.jumps import Jump
from ...kernels.sample.splits import Fold
from ..cache.caching import cached
from ..cache.store import Handle, load


@cached
def examine_subsets(outcome: Handle, plan: MixturePlan) -> Examined:
    """Fit the mixture's weights, and test the larger subsets that they point at."""
    return examine(load(outcome), plan)


@cached
def pair_steps(outcome: Handle, pairs: list[Subset]) -> dict[Subset, Jump]:
    """Test whether each pair of numbers has a step that the smooth pair lacks."""
    return steps(load(outcome), pairs)


@cached
def subset_fold(
    data: Handle, subsets: list[Subset], entered: list[Subset], bins: int, fold: Fold
) -> np.ndarray:
    """What each subset's cells take off the loss of one fold's test rows."""
    return held_out.fold_losses(load(data), fold.split(load(data)), subsets, entered, bins)


@cached
def settled_folds(outcome: Handle, subsets: list[Subset], plan: MixturePlan) -> np.ndarray:
    """What each subset's cells take off the loss of every fold's test rows, in a large table."""
    return held_out.settled_losses(load(outcome), plan.folds, subsets, plan.bins)


@cached
def mixture_check(data: Handle, features: list[int], plan: MixturePlan, fold: Fold) -> held_out.Check:
    """The mixture's error and the coverage of its intervals, on one fold."""
    sample = load(data).select(features)
    return held_out.check(sample, fold.split(sample), plan)
