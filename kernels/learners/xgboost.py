"""XGBoost: boosted trees grown level by level."""

from typing import Any

import numpy as np
import xgboost

from ..sample import Sample
from ..targets import Target
from ..trees import Forest, read_model
from . import Trainer
from .scaling import rescaled, standard_labels

DEFAULTS = {"n_estimators": 120, "max_depth": 4, "learning_rate": 0.1, "subsample": 0.8, "max_bin": 64}
_ALIASES = {"eta": "learning_rate", "lambda": "reg_lambda", "alpha": "reg_alpha", "min_split_loss": "gamma"}
_OBJECTIVES = {"logistic": "binary:logistic", "squared": "reg:squarederror"}


def unknown(params: dict[str, Any]) -> list[str]:
    known = {*xgboost.XGBRegressor().get_params(), *_ALIASES, "rate_drop", "skip_drop"}
    return [name for name in params if name not in known]


def bind(sample: Sample, params: dict[str, Any]) -> Trainer:
    settings = DEFAULTS | {_ALIASES.get(name, name): value for name, value in params.items()}
    rounds = settings.pop("n_estimators")
    for ours in ("n_jobs", "random_state", "objective"):
        settings.pop(ours, None)
    rows = xgboost.QuantileDMatrix(
        sample.X,
        weight=sample.weights,
        feature_types=["c" if feature.categorical else "q" for feature in sample.features],
        enable_categorical=True,
        max_bin=settings["max_bin"],
        nthread=1,
    )

    def train(target: Target, seed: int) -> Forest:
        labels, shift, scale = standard_labels(target, sample.weights)
        rows.set_label(labels)
        chosen = settings | {"seed": seed, "nthread": 1, "verbosity": 0}
        if target.objective:
            booster = xgboost.train(chosen | {"objective": _OBJECTIVES[target.objective]}, rows, rounds)
        else:
            slopes = target.boosting(sample.weights)

            def objective(eta: np.ndarray, _: Any) -> tuple[np.ndarray, np.ndarray]:
                return slopes(eta.astype(float))

            booster = xgboost.train(chosen | {"base_score": 0.0}, rows, rounds, obj=objective)
        return rescaled(read_model(booster), shift, scale)

    return train
