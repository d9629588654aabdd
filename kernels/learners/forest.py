"""A random forest: unboosted trees, each on its own rows, with features drawn at every split.

It regresses the score residuals of the constant model. LightGBM grows the trees, on binned rows.
"""

from typing import Any

from ..sample import Sample
from ..targets import Target
from ..trees import Forest, read_model
from . import Trainer
from .lightgbm import binned, grow, laid_over, unknown
from .scaling import newton_step, rescaled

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
    settings = laid_over(DEFAULTS, params, sample) | {"boosting": "rf", "objective": "regression"}
    rows, weights = binned(sample, settings), sample.weights

    def train(target: Target, seed: int) -> Forest:
        labels, shift, scale = newton_step(target, weights)
        return rescaled(read_model(grow(settings | {"seed": seed}, rows.set_label(labels))), shift, scale)

    return train
