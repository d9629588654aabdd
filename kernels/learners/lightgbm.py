"""LightGBM: boosted trees grown leaf by leaf."""

from typing import Any

import lightgbm
import numpy as np

from ..errors import InputError
from ..sample import Sample
from ..targets import Target
from ..trees import Forest, read_model
from . import Trainer
from .scaling import rescaled, standard_labels
from .settings import by_position, check_loss, in_standard_units, refuse_early_stopping

DEFAULTS = {
    "num_iterations": 100,
    "num_leaves": 15,
    "learning_rate": 0.1,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l2": 1.0,
    "max_bin": 63,
}
LIBRARY_DEFAULTS = {
    "num_leaves": 31,
    "bagging_fraction": 1.0,
    "bagging_freq": 0,
    "lambda_l2": 0.0,
    "max_bin": 255,
}
_FIXED = {
    "num_threads": 1,
    "num_machines": 1,
    "machines": "",
    "device_type": "cpu",
    "verbosity": -1,
    "deterministic": True,
    "force_col_wise": True,
    "force_row_wise": False,
    "metric": "None",
}
# The sample says which columns are categories, and nothing is evaluated or ranked.
_WITHOUT_EFFECT = ("categorical_feature", "eval_metric", "importance_type", "silent")
_LOSSES = {"binary": ("binary", "cross_entropy"), "continuous": ("regression", "regression_l2", "l2", "mse")}
_UNITS = {"lambda_l1": 1, "max_delta_step": 1, "min_gain_to_split": 2}
_OBJECTIVES = {"logistic": "binary", "squared": "regression"}
# LightGBM ignores a setting that it does not know, or that it has under two names, and lists them only here.
_MAIN_NAMES = {
    alias: name
    for name, aliases in lightgbm.basic._ConfigAliases._get_all_param_aliases().items()
    for alias in aliases
}


def unknown(params: dict[str, Any]) -> list[str]:
    return [name for name in params if name not in (*_MAIN_NAMES, *_WITHOUT_EFFECT, "class_weight")]


def laid_over(defaults: dict[str, Any], params: dict[str, Any], sample: Sample) -> dict[str, Any]:
    given = {_MAIN_NAMES.get(name, name): value for name, value in params.items()}
    check_loss(given.pop("objective", None), sample.target, _LOSSES)
    refuse_early_stopping(given.pop("early_stopping_round", None))
    if class_weight := given.pop("class_weight", None):
        if class_weight != "balanced":
            raise InputError("Give class_weight as 'balanced', or set scale_pos_weight.")
        given["is_unbalance"] = True
    kept = {name: value for name, value in given.items() if name not in _WITHOUT_EFFECT}
    return by_position(defaults | kept | _FIXED, sample)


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
    settings = laid_over(DEFAULTS, params, sample)
    rows = binned(sample, settings)

    def train(target: Target, seed: int) -> Forest:
        labels, shift, scale = standard_labels(target, sample.weights)
        slopes = target.boosting(sample.weights)
        objective = _OBJECTIVES[target.objective] if target.objective else lambda eta, _: slopes(eta)
        chosen = in_standard_units(settings, _UNITS, scale) | {"objective": objective}
        return rescaled(grow(rows, labels, chosen, seed), shift, scale)

    return train
