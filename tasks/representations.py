"""The units of work of the `representations` stage."""

import numpy as np

from ..kernels.representations import audit
from ..kernels.representations.protocol import Protocol
from ..kernels.splits import folds
from .caching import cached
from .store import Handle, load

FOLDS = 5


@cached
def base_fold(data: Handle, plan: audit.Plan, fold: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """One fold's test rows, and their predictions without each pair."""
    sample = load(data)
    split = folds(sample, FOLDS, seed)[fold]
    return split.test, audit.without_each_pair(sample, plan, split)


@cached
def examine_formulas(
    data: Handle, plan: audit.Plan, rows: np.ndarray, held_out: np.ndarray, protocol: Protocol
) -> dict[audit.Names, audit.Examined]:
    """Test and refute each formula, and measure its share of the pair's gain."""
    return audit.examine(load(data), plan, rows, held_out, protocol)
