"""Harrell's C in n log n, with its influence function."""

import numpy as np

from ..compiling import njit


def concordance(
    slot: np.ndarray, event: np.ndarray, eta: np.ndarray, weights: np.ndarray, first: np.ndarray | None = None
) -> float:
    """`slot` ranks the times, and a row is at risk from its `first`. NaN when no pair can be compared."""
    stage, rank, mass = _staged(slot, event, eta, weights, first)
    right, pairs = _against_later(stage, rank, mass) @ (mass * (stage % 2 == 0))
    return right / pairs if pairs > 1e-9 else np.nan


def concordance_influence(
    slot: np.ndarray, event: np.ndarray, eta: np.ndarray, weights: np.ndarray, first: np.ndarray | None = None
) -> tuple[float, np.ndarray]:
    """C, and (rows,) its derivative by each row's share of the weight. For an AUC this is DeLong's method."""
    stage, rank, mass = _staged(slot, event, eta, weights, first)
    ended = stage % 2 == 0
    as_earlier = _against_later(stage, rank, mass) * ended
    right, pairs = as_earlier @ mass
    if pairs <= 1e-9:
        return np.nan, np.zeros(len(eta))
    own = as_earlier + _against_later(-stage, rank.max() + 1 - rank, mass * ended)
    slopes = (own[0] - right / pairs * own[1]) * weights.sum() / pairs
    return right / pairs, slopes if first is None else slopes[: len(eta)] - slopes[len(eta) :]


def _staged(
    slot: np.ndarray, event: np.ndarray, eta: np.ndarray, weights: np.ndarray, first: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An order in which events are even and precede the censoring at their time; eta's ranks; the weights."""
    if first is not None:
        # A copy of negative weight, censored just before a row enters, cancels it at the earlier times.
        slot, event = np.r_[slot + 1, first], np.r_[event, np.zeros(len(event))]
        eta, weights = np.r_[eta, eta], np.r_[weights, -weights]
    return 2 * slot + (event == 0), np.unique(eta, return_inverse=True)[1] + 1, weights.astype(float)


def _against_later(stage: np.ndarray, rank: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(2, rows): the weight of the later rows that have a lower rank, with ties halved, and of them all."""
    order, found = np.argsort(-stage), np.empty((2, len(stage)))
    found[:, order] = _count(stage[order], rank[order], weights[order])
    return found


@njit(nogil=True)
def _count(stage: np.ndarray, rank: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Walks from the latest row back, with a Fenwick tree of the weights of later rows by rank."""
    tree, tied = np.zeros(len(rank) + 1), np.zeros(len(rank) + 1)
    found = np.zeros((2, len(rank)))
    later, entered = 0.0, 0
    for row in range(len(rank)):
        while stage[entered] > stage[row]:
            node = rank[entered]
            tied[node] += weights[entered]
            while node < len(tree):
                tree[node] += weights[entered]
                node += node & -node
            later += weights[entered]
            entered += 1
        lower, node = tied[rank[row]] / 2, rank[row] - 1
        while node > 0:
            lower += tree[node]
            node -= node & -node
        found[0, row], found[1, row] = lower, later
    return found
