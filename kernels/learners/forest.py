"""A random forest: unboosted trees, each on its own rows, with features drawn at every split.

It regresses the score residuals of the constant model. That is the outcome itself for a binary or
continuous target, and gives log-rank-like splits for survival. LightGBM grows the trees, on binned rows.
"""

from typing import Any

from ..sample import Sample
from ..targets import Target
from ..trees import Forest
from . import Trainer
from .lightgbm import binned, grow, laid_over, unknown
from .scaling import rescaled

__all__ = ["DEFAULTS", "bind", "unknown"]

DEFAULTS = {
    "num_iterations": 60,
    "max_depth": 6,
    "num_leaves": 64,
    "min_data_in_leaf": 10,
    "bagging_fraction": 0.632,
    "bagging_freq": 1,
    "feature_fraction_bynode": 0.6,
    "max_bin": 63,
}


def bind(sample: Sample, params: dict[str, Any]) -> Trainer:
    settings = laid_over(DEFAULTS, params) | {"boosting": "rf", "objective": "regression"}
    rows, weights = binned(sample, settings), sample.weights

    def train(target: Target, seed: int) -> Forest:
        start, unit = target.start(weights), target.unit(weights)
        at = target.working(start + 0 * weights, weights)
        # One Newton step from the constant, which puts predictions near the link scale.
        labels = at.residual / weights / max(at.curvature.mean(), 1e-9) / unit
        return rescaled(grow(rows, labels, settings, seed), start, unit)

    return train
