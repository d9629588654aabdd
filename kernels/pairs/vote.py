"""One learner's vote: is the pair larger than under the additive null? (Besag and Clifford, 1991)"""

from math import ceil
from typing import NamedTuple

import numpy as np


class Vote(NamedTuple):
    p_value: float
    draws: int
    won: bool


def usual_draws(alpha: float) -> int:
    """With these, a pair wins if at most one draw reaches it."""
    return ceil(2 / alpha)


def _limit(most: int, alpha: float) -> int:
    """With this many null draws as large as the pair, it cannot win, whatever the others are."""
    return max(ceil(alpha * most), 1)


def _reached(observed: np.ndarray | float, null: np.ndarray) -> np.ndarray:
    return np.cumsum(null >= observed, axis=0)


def settled(observed: np.ndarray, null: np.ndarray, most: int, alpha: float) -> bool:
    """Whether no further draw can change a vote. null: (draws, pairs)."""
    return len(null) >= most or bool((_reached(observed, null)[-1] >= _limit(most, alpha)).all())


def vote(observed: float, null: np.ndarray, most: int, alpha: float, *, early_stop: bool) -> Vote:
    """null: (draws,) in the order drawn. The vote is the same with and without early stopping."""
    reached, limit = _reached(observed, null), _limit(most, alpha)
    if early_stop and reached[-1] >= limit:
        draws = int(np.argmax(reached >= limit)) + 1
        return Vote(limit / draws, draws, False)
    p_value = float(reached[-1] + 1) / (len(null) + 1)
    return Vote(p_value, len(null), p_value < alpha)
