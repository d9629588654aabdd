"""LightGBM: boosted trees grown leaf by leaf."""

from typing import Any

import lightgbm
import numpy as np

from ..sample import Sample
from ..targets import Target
from ..trees import Forest, read_model
from . import Trainer
from .scaling import rescaled, standard_labels

DEFAULTS = {
    "num_iterations": 100,
    "num_leaves": 15,
    "learning_rate": 0.1,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l2": 1.0,
    "max_bin": 63,
}
_FIXED = {"num_threads": 1, "verbosity": -1, "deterministic": True, "force_col_wise": True, "metric": "None"}
_OBJECTIVES = {"logistic": "binary", "squared": "regression"}
# LightGBM ignores a setting that it does not know, or that it has under two names, and lists them only here.
_MAIN_NAMES = {
    alias: name
    for name, aliases in lightgbm.basic._ConfigAliases._get_all_param_aliases().items()
    for alias in aliases
}


def unknown(params: dict[str, Any]) -> list[str]:
    return [name for name in params if name not in _MAIN_NAMES]


def laid_over(defaults: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
    return defaults | {_MAIN_NAMES.get(name, name): value for name, value in params.items()} | _FIXED


def binned(sample: Sample, settings: dict[str, Any]) -> lightgbm.Dataset:
    return lightgbm.Dataset(
        sample.X,
        label=np.zeros(len(sample)),
        weight=sample.weights,
        categorical_feature=[j for j, feature in enumerate(sample.features) if feature.categorical],
        params=settings | {"feature_pre_filter": False, "data_random_seed": 0},
    ).construct()


def grow(rows: lightgbm.Dataset, labels: np.ndarray, settings: dict[str, Any], seed: int) -> Forest:
    rows.set_label(labels)
    seeded = settings | {"seed": seed, "feature_pre_filter": False, "data_random_seed": 0}
    return read_model(lightgbm.train(seeded, rows, keep_training_booster=True))


def bind(sample: Sample, params: dict[str, Any]) -> Trainer:
    settings = laid_over(DEFAULTS, params)
    rows = binned(sample, settings)

    def train(target: Target, seed: int) -> Forest:
        labels, shift, scale = standard_labels(target, sample.weights)
        slopes = target.boosting(sample.weights)
        objective = _OBJECTIVES[target.objective] if target.objective else lambda eta, _: slopes(eta)
        return rescaled(grow(rows, labels, settings | {"objective": objective}, seed), shift, scale)

    return train
