"""A rough score for every pair at once, which says which pairs are worth a full test."""

import numpy as np
from scipy.special import chdtrc

from ..inference.exchangeable import rough_noises
from ..model.design import joined, rounded
from ..model.information import information
from ..model.outcome import OutcomeModel
from ..model.probes import RICH, Probes
from ..targets import Working

_LEAST_LEFT = 0.01


def rough_p_values(model: OutcomeModel) -> np.ndarray:
    """(features, features) the smallest p-value over a pair's tests. It mostly errs on the small side.

    No product is projected. Its variance is cut to what main effects would leave of a product of two normal
    variables with the features' correlation, and its directions count as uncorrelated.
    """
    return np.min([_p_values(model, *own) for own in rough_noises(model.fit)], axis=0)


def _p_values(model: OutcomeModel, residual: np.ndarray, variance: np.ndarray) -> np.ndarray:
    chosen = [_scored(own) for own in model.probes]
    columns = joined([own.block[:, some] for own, some in zip(model.probes, chosen, strict=True)])
    scores = information(rounded(columns), Working(residual, residual))
    noise = Working(residual, (residual**2 + variance) / 2)
    squares = scores**2 / (information(rounded(columns, 2), noise) + 1e-300)
    left = np.maximum((1 - model.association**2) / (1 + model.association**2), _LEAST_LEFT) ** 2
    owners = np.repeat(np.eye(len(chosen)), [len(some) for some in chosen], axis=1)

    def members(sort: int) -> np.ndarray:
        inside = (np.isin(some, _sorts(own)[sort]) for own, some in zip(model.probes, chosen, strict=True))
        return owners * np.concatenate([*inside])

    trend, effect, coarse, levels = map(members, range(4))
    p_values = [
        chdtrc(np.maximum(np.outer(a.sum(axis=1), b.sum(axis=1)), 1), a @ squares @ b.T / left)
        for a, b in ((trend, trend), (effect, effect), (coarse, coarse), (levels, trend), (trend, levels))
    ]
    return np.min(p_values, axis=0)


def _sorts(own: Probes) -> list[list[int]]:
    levels = own.shapes if len(own.shapes) > RICH else []
    return [own.shapes[: own.trend], own.effect or own.shapes[:1], own.coarse, levels]


def _scored(own: Probes) -> list[int]:
    return sorted({column for sort in _sorts(own) for column in sort})
