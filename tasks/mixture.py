"""The units of work of the `mixture` stage."""

import numpy as np

from ..kernels.mixture import Subset, held_out
from ..kernels.mixture.confirm import FOLDS, Examined, Plan, examine
from ..kernels.splits import folds
from .caching import cached
from .store import Handle, load


@cached
def examine_subsets(data: Handle, entered: list[Subset], plan: Plan) -> Examined:
    """Fit the mixture's weights, and test the larger subsets that they point at."""
    return examine(load(data), entered, plan)


@cached
def subset_fold(
    data: Handle, subsets: list[Subset], entered: list[Subset], fold: int, plan: Plan
) -> tuple[np.ndarray, np.ndarray]:
    """One fold's test rows, and what each subset's cells take off their loss."""
    sample = load(data)
    split = folds(sample, FOLDS, plan.seed)[fold]
    return split.test, held_out.fold_losses(sample, split, subsets, entered, plan.bins)


@cached
def mixture_check(data: Handle, features: list[int], plan: Plan) -> held_out.Check:
    """The mixture's error and the coverage of its intervals, on the last inner fold."""
    sample = load(data).select(features)
    return held_out.check(sample, folds(sample, FOLDS, plan.seed)[-1], plan)
