"""The units of work of the `representations` stage."""

import numpy as np

from ...kernels.representations import audit
from ...kernels.representations.protocol import Protocol
from ...kernels.sample.splits import Fold
from ..cache.caching import cached
from ..cache.store import Handle, load


@cached
def base_fold(data: Handle, plan: audit.FormulaPlan, fold: Fold) -> np.ndarray:
    """The predictions of one fold's test rows without each pair."""
    return audit.without_each_pair(load(data), plan, fold)


@cached
def examine_formulas(
    outcome: Handle,
    data: Handle,
    plan: audit.FormulaPlan,
    rows: np.ndarray,
    held_out: np.ndarray,
    protocol: Protocol,
) -> dict[audit.Names, audit.Examined]:
    """Test and refute each formula, and measure its share of the pair's gain."""
    return audit.examine(load(outcome), load(data), plan, rows, held_out, protocol)
