"""Harrell's C in n log n."""

import numpy as np

from ..compiling import njit


def concordance(
    slot: np.ndarray, event: np.ndarray, eta: np.ndarray, weights: np.ndarray, first: np.ndarray | None = None
) -> float:
    """`slot` ranks the times, and a row is at risk from its `first`. NaN when no pair can be compared."""
    if first is not None:
        # A copy of negative weight, censored just before a row enters, cancels it at the earlier times.
        slot, event = np.r_[slot + 1, first], np.r_[event, np.zeros(len(event))]
        eta, weights = np.r_[eta, eta], np.r_[weights, -weights]
    stage = 2 * slot + (event == 0)
    order = np.argsort(-stage, kind="stable")
    rank = np.unique(eta, return_inverse=True)[1] + 1
    right, pairs = _count(stage[order], rank[order], weights[order].astype(float))
    return right / pairs if pairs > 1e-9 else np.nan


@njit(nogil=True)
def _count(stage: np.ndarray, rank: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Walks from the latest row back, with a Fenwick tree of the weights of later rows by rank."""
    tree = np.zeros(len(rank) + 1)
    right = pairs = later = 0.0
    entered = 0
    for row in range(len(rank)):
        while stage[entered] > stage[row]:
            node = rank[entered]
            while node < len(tree):
                tree[node] += weights[entered]
                node += node & -node
            later += weights[entered]
            entered += 1
        if stage[row] % 2 == 0:
            pairs += weights[row] * later
            for node in (rank[row] - 1, rank[row]):  # lower ranks count twice, and ties once
                while node > 0:
                    right += weights[row] * tree[node] / 2
                    node -= node & -node
    return right, pairs
