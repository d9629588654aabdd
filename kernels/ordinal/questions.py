"""The three ways to ask about ordered grades with yes-or-no questions, and to put the answers together."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
from scipy.special import softmax

Decomposition = Literal["one-vs-following", "one-vs-next", "continuation-ratio"]
DECOMPOSITIONS: tuple[Decomposition, ...] = get_args(Decomposition)

# No grade is ever impossible: one row of it would make the log loss infinite.
FLOOR = 1e-6
SURE = 1e-12


def questions(grade: np.ndarray, decomposition: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each grade that occurs but the highest: the rows that are asked, and whether each is above it."""
    present = np.unique(grade)
    for low, high in pairwise(present):
        asked = {
            "one-vs-following": np.ones(len(grade), dtype=bool),
            "one-vs-next": (grade == low) | (grade == high),
            "continuation-ratio": grade >= low,
        }[decomposition]
        yield np.flatnonzero(asked), grade[asked] > low


def distribution(above: np.ndarray, decomposition: str, present: np.ndarray, grades: int) -> np.ndarray:
    """(rows, grades) from the (rows, questions) chances of a yes. `present` lists the grades asked about."""
    above = np.clip(np.asarray(above, dtype=float), SURE, 1 - SURE)
    if decomposition == "one-vs-next":
        # An answer is the odds of a grade against the one below, so the odds multiply along the chain.
        odds = np.cumsum(np.log(above) - np.log1p(-above), axis=1)
        shares = softmax(np.column_stack([np.zeros(len(above)), odds]), axis=1)
    else:
        # Separate fits can cross. Sorting them never moves them further from a true, falling, curve.
        beyond = (
            -np.sort(-above, axis=1) if decomposition == "one-vs-following" else np.cumprod(above, axis=1)
        )
        shares = -np.diff(beyond, axis=1, prepend=1.0, append=0.0) if above.size else np.ones((len(above), 1))
    chances = np.zeros((len(above), grades))
    chances[:, present] = shares
    return (chances + FLOOR) / (1 + grades * FLOOR)


def median_grade(chances: np.ndarray) -> np.ndarray:
    return (np.cumsum(chances, axis=1) < 0.5).sum(axis=1)
