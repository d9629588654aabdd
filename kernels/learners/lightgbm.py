"""LightGBM: boosted trees grown leaf by leaf."""

from functools import cache
from typing import Any

import lightgbm
import numpy as np

from ..errors import InputError
from ..sample import Sample
from ..targets import Target
from ..trees import Forest, read_model
from . import Trainer
from .scaling import margin_slopes, rescaled, standard_labels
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
    "feature_pre_filter": False,
    "data_random_seed": 0,
}
# The sample says which columns are categories, and nothing is evaluated or ranked.
_WITHOUT_EFFECT = ("categorical_feature", "eval_metric", "importance_type", "silent")
_LOSSES = {
    "logistic": ("binary", "cross_entropy"),
    "squared": ("regression", "regression_l2", "l2", "mse"),
    "log": ("poisson", "gamma", "tweedie"),
}
_UNITS = {"lambda_l1": 1, "max_delta_step": 1, "min_gain_to_split": 2}
_OBJECTIVES = {"logistic": "binary", "squared": "regression"}


@cache
def _main_names() -> dict[str, str]:
    """LightGBM ignores a setting that it does not know, or that it has under two names.

    Its Python package lists them only privately, so they are not asked for until a setting is given.
    """
    listed = lightgbm.basic._ConfigAliases._get_all_param_aliases()
    return {alias: name for name, aliases in listed.items() for alias in aliases}


def unknown(params: dict[str, Any]) -> list[str]:
    return [name for name in params if name not in (*_main_names(), *_WITHOUT_EFFECT, "class_weight")]


def laid_over(defaults: dict[str, Any], params: dict[str, Any], sample: Sample) -> dict[str, Any]:
    given = {k if k in defaults else _main_names().get(k, k): value for k, value in params.items()}
    check_loss(given.pop("objective", None), sample.target, _LOSSES)
    refuse_early_stopping(given.pop("early_stopping_round", None))
    if class_weight := given.pop("class_weight", None):
        if class_weight != "balanced":
            raise InputError("Give class_weight as 'balanced', or set scale_pos_weight.")
        given["is_unbalance"] = True
    if given.get("num_iterations", 1) < 1:
        raise InputError("A learner needs at least one tree. Raise n_estimators.")
    kept = {name: value for name, value in given.items() if name not in _WITHOUT_EFFECT}
    return by_position(defaults | kept | _FIXED, sample)


def binned(sample: Sample, settings: dict[str, Any]) -> lightgbm.Dataset:
    return lightgbm.Dataset(
        sample.X,
        label=np.zeros(len(sample)),
        weight=sample.weights,
        categorical_feature=[j for j, feature in enumerate(sample.features) if feature.categorical],
        params=settings,
    ).construct()


def objective_of(target: Target, weights: np.ndarray) -> tuple[str, Any]:
    """LightGBM's name for the target's loss, and its derivatives where LightGBM has none."""
    if target.objective:
        return _OBJECTIVES[target.objective], None
    return "none", margin_slopes(target, weights)


def grow(settings: dict[str, Any], rows: lightgbm.Dataset, slopes: Any = None) -> lightgbm.Booster:
    booster = lightgbm.Booster(settings, rows)
    for _ in range(settings["num_iterations"]):
        booster.update(fobj=slopes)
    return booster


def bind(sample: Sample, params: dict[str, Any]) -> Trainer:
    settings = laid_over(DEFAULTS, params, sample)
    rows = binned(sample, settings)

    def train(target: Target, seed: int) -> Forest:
        labels, shift, scale = standard_labels(target, sample.weights)
        objective, slopes = objective_of(target, sample.weights)
        chosen = in_standard_units(settings, _UNITS, scale) | {"objective": objective, "seed": seed}
        return rescaled(read_model(grow(chosen, rows.set_label(labels), slopes)), shift, scale)

    return train
