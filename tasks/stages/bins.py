"""The units of work of the `bins` stage."""

import numpy as np

from ...kernels.cyclical.binning import Binning
from ...kernels.cyclical.circle import Rules
from ...kernels.cyclical.result import examine
from ...kernels.findings import Finding
from ...kernels.sample.splits import Fold
from ...kernels.uplift import screen
from ..cache.caching import cached
from ..cache.store import Handle, load


@cached
def cyclical_bins(
    data: Handle, feature: int, rules: Rules, alpha: float, seed: int
) -> tuple[Finding, Binning]:
    """Find the best arcs of one feature, and how many of them the data supports."""
    return examine(load(data), feature, rules, alpha, seed)


@cached
def uplift_in_sample(data: Handle, pairs: list[screen.Pair]) -> screen.Uplift:
    """Each pair's joint bins, and its IV on the rows that chose them."""
    return screen.in_sample(load(data), pairs)


@cached
def uplift_fold(data: Handle, pairs: list[screen.Pair], fold: Fold) -> np.ndarray:
    """One fold's held-out IV of each pair and of its two features."""
    sample = load(data)
    return screen.held_out(sample, pairs, fold.split(sample))
