"""Metrics for ordered grades. Distances are steps in the given order, whichever grades occur."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy

from ..errors import InputError, unknown_name
from ..labels import level_name

_SMALLEST = 1e-15


def positions(labels: Any, order: Sequence[Any] | np.ndarray) -> np.ndarray:
    """Each label's place in `order`."""
    place = {level_name(label): at for at, label in enumerate(order)}
    if len(place) < len(order):
        raise InputError("The order names a class twice. List each once, from lowest to highest.")
    codes, values = pd.factorize(np.asarray(labels).ravel())
    if (codes < 0).any():
        raise InputError(f"{(codes < 0).sum()} labels are missing. Remove those rows.")
    for value in values:
        if level_name(value) not in place:
            raise unknown_name("class in the order called", level_name(value), place)
    return np.array([place[level_name(value)] for value in values], dtype=int)[codes]


def ranked_probability_scores(grade: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """(rows,) the squared distance between the forecast and the observed distribution function."""
    observed = grade[:, None] <= np.arange(chances.shape[1])
    return ((np.cumsum(chances, axis=1) - observed) ** 2).sum(axis=1)


def ordinal_metrics(
    y_true: Any,
    probabilities: Any,
    order: Sequence[Any] | np.ndarray,
    *,
    y_pred: Any = None,
    sample_weight: Any = None,
) -> dict[str, float]:
    """Every metric, by name. The columns of `probabilities` follow `order`, as an estimator's `classes_`.

    `y_pred` defaults to the likeliest class. The rank correlations take no weights, and so are NaN when
    weights differ. A metric that is not defined, as kappa with one class, is NaN.
    """
    grade, chances = positions(y_true, order), np.asarray(probabilities, dtype=float)
    if chances.shape != (len(grade), len(order)):
        raise InputError(
            f"The probabilities have shape {chances.shape}. Give a row for each of the {len(grade)} labels, "
            f"and a column for each of the {len(order)} classes."
        )
    guess = chances.argmax(axis=1) if y_pred is None else positions(y_pred, order)
    weights = np.ones(len(grade)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    weights = weights / weights.sum()
    steps = np.arange(len(order))
    apart = np.abs(steps[:, None] - steps)
    joint = np.zeros(apart.shape)
    np.add.at(joint, (grade, guess), weights)
    surprise = -np.log(np.clip(1 - chances, _SMALLEST, 1))
    ranked = np.ptp(weights) == 0 and np.ptp(grade) > 0 and np.ptp(guess) > 0
    found = {
        "accuracy": np.trace(joint),
        "within_one": joint[apart <= 1].sum(),
        "mae": (joint * apart).sum(),
        "mse": (joint * apart**2).sum(),
        "linear_kappa": _kappa(joint, apart),
        "quadratic_kappa": _kappa(joint, apart**2),
        "spearman": scipy.stats.spearmanr(grade, guess)[0] if ranked else np.nan,
        "kendall": scipy.stats.kendalltau(grade, guess)[0] if ranked else np.nan,
        "closeness": _closeness(joint),
        "rps": weights @ ranked_probability_scores(grade, chances),
        "log_loss": -weights @ np.log(np.maximum(chances[np.arange(len(grade)), grade], _SMALLEST)),
        "linear_cross_entropy": weights @ (apart[grade] * surprise).sum(axis=1),
        "quadratic_cross_entropy": weights @ (apart[grade] ** 2 * surprise).sum(axis=1),
    }
    return {name: float(value) for name, value in found.items()}


def _kappa(joint: np.ndarray, cost: np.ndarray) -> float:
    by_chance = joint.sum(axis=1) @ cost @ joint.sum(axis=0)
    return 1 - (joint * cost).sum() / by_chance if by_chance else np.nan


def _closeness(joint: np.ndarray) -> float:
    """The closeness evaluation measure: a miss costs more, the more rows lie between guess and truth."""
    shares = joint.sum(axis=1)
    true, guess = np.nonzero(joint)
    before = np.r_[0, np.cumsum(shares)]
    between = before[np.maximum(true, guess) + 1] - before[np.minimum(true, guess)] - shares[guess] / 2
    return joint[true, guess] @ np.log(between) / (joint[true, guess] @ np.log(shares[true] / 2))
