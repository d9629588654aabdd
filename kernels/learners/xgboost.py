"""XGBoost: boosted trees grown level by level."""

from dataclasses import replace
from typing import Any

import numpy as np
import xgboost

from ..sample import Sample
from ..targets import Target
from ..trees import Forest, read_model
from . import Trainer
from .scaling import margin_slopes, rescaled, standard_labels
from .settings import (
    INTERACTIONS,
    MONOTONE,
    by_position,
    check_loss,
    in_standard_units,
    refuse_early_stopping,
)

DEFAULTS = {"n_estimators": 120, "max_depth": 4, "learning_rate": 0.1, "subsample": 0.8, "max_bin": 64}
LIBRARY_DEFAULTS = {
    "n_estimators": 100,
    "max_depth": 6,
    "learning_rate": 0.3,
    "subsample": 1.0,
    "max_bin": 256,
}
_ALIASES = {
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "min_split_loss": "gamma",
    "num_boost_round": "n_estimators",
    "nthread": "n_jobs",
    "seed": "random_state",
}
# The audit sets threads and seeds, the sample says which columns are categories, and nothing is evaluated.
_WITHOUT_EFFECT = (
    *("n_jobs", "random_state", "device", "enable_categorical", "feature_types"),
    *("eval_metric", "importance_type", "use_label_encoder"),
)
_LOSSES = {
    "logistic": ("binary:logistic", "binary:logitraw", "reg:logistic"),
    "squared": ("reg:squarederror",),
    "log": ("count:poisson", "reg:gamma", "reg:tweedie"),
    "log-hazard": ("survival:cox",),
}
_UNITS = {"reg_alpha": 1, "max_delta_step": 1, "gamma": 2}
_OBJECTIVES = {"logistic": "binary:logistic", "squared": "reg:squarederror"}


def unknown(params: dict[str, Any]) -> list[str]:
    known = {*xgboost.XGBRegressor().get_params(), *_ALIASES, *_WITHOUT_EFFECT, "rate_drop", "skip_drop"}
    return [name for name in params if name not in known]


def bind(sample: Sample, params: dict[str, Any]) -> Trainer:
    given = {_ALIASES.get(name, name): value for name, value in params.items()}
    check_loss(given.pop("objective", None), sample.target, _LOSSES)
    refuse_early_stopping(given.pop("early_stopping_rounds", None))
    settings = by_position(DEFAULTS | {k: v for k, v in given.items() if k not in _WITHOUT_EFFECT}, sample)
    # As text, constraints need no names on the matrix.
    if MONOTONE in settings:
        settings[MONOTONE] = f"({','.join(map(str, settings[MONOTONE]))})"
    if INTERACTIONS in settings:
        settings[INTERACTIONS] = str(settings[INTERACTIONS])
    rounds, missing = settings.pop("n_estimators"), float(settings.pop("missing", np.nan))
    kinds = ["c" if feature.categorical else "q" for feature in sample.features]
    rows = xgboost.QuantileDMatrix(
        sample.X,
        missing=missing,
        weight=sample.weights,
        feature_types=kinds if "c" in kinds else None,  # XGBoost reads them back in every round.
        enable_categorical=True,
        max_bin=settings["max_bin"],
        nthread=1,
    )

    def train(target: Target, seed: int) -> Forest:
        labels, shift, scale = standard_labels(target, sample.weights)
        rows.set_label(labels)
        chosen = in_standard_units(settings, _UNITS, scale) | {"seed": seed, "nthread": 1, "verbosity": 0}
        own = None
        if target.objective:
            chosen["objective"] = _OBJECTIVES[target.objective]
        else:
            chosen["base_score"], own = 0.0, margin_slopes(target, sample.weights)
        forest = read_model(grow(chosen, rows, rounds, own))
        return rescaled(replace(forest, inputs=replace(forest.inputs, missing=missing)), shift, scale)

    return train


def grow(settings: dict[str, Any], rows: xgboost.DMatrix, rounds: int, objective: Any) -> xgboost.Booster:
    """The trees of `xgboost.train`, less the Python in each of its rounds, which holds up other threads."""
    booster = xgboost.Booster(settings, [rows])
    for index in range(rounds):
        booster.update(rows, index, objective)
    return booster
