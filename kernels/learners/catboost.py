"""CatBoost: symmetric boosted trees, with its own target statistics for categories."""

import inspect
from typing import Any

import catboost
import numpy as np

from ..sample import Sample
from ..targets import Target
from . import Model, Trainer
from .catboost_trees import Columns, Margin, as_model
from .columns import Source
from .scaling import margin_slopes, standard_labels
from .settings import by_position, check_loss, refuse_early_stopping

# A split on a combination of categories could not be read as a tree, and would have to be probed.
DEFAULTS = {"iterations": 120, "depth": 4, "learning_rate": 0.1, "border_count": 63, "max_ctr_complexity": 1}
LIBRARY_DEFAULTS = {"iterations": 1000, "depth": 6, "learning_rate": None, "border_count": 254}
_ALIASES = {
    **dict.fromkeys(["n_estimators", "num_boost_round", "num_trees"], "iterations"),
    **{"max_depth": "depth", "eta": "learning_rate", "max_bin": "border_count", "reg_lambda": "l2_leaf_reg"},
    **{"objective": "loss_function", "random_state": "random_seed", "n_jobs": "thread_count"},
}
_FIXED = {"thread_count": 1, "logging_level": "Silent", "allow_writing_files": False, "task_type": "CPU"}
# The sample says which columns are categories, nothing is evaluated, and no file is read or written.
_WITHOUT_EFFECT = (
    *("cat_features", "verbose", "silent", "eval_metric", "custom_metric", "custom_loss", "use_best_model"),
    *("train_dir", "save_snapshot", "snapshot_file", "input_borders", "output_borders"),
)
_LOSSES = {
    "logistic": ("Logloss", "CrossEntropy"),
    "squared": ("RMSE",),
    "log": ("Poisson",),
    "log-hazard": ("Cox",),
}
_OBJECTIVES = {"logistic": "Logloss", "squared": "RMSE"}
_STAGES = 4


def unknown(params: dict[str, Any]) -> list[str]:
    known = {*inspect.signature(catboost.CatBoostClassifier).parameters, *_ALIASES}
    return [name for name in params if name not in known]


def bind(sample: Sample, params: dict[str, Any]) -> Trainer:
    given = {_ALIASES.get(name, name): value for name, value in params.items()}
    check_loss(given.pop("loss_function", None), sample.target, _LOSSES)
    refuse_early_stopping(given.pop("early_stopping_rounds", None) or given.pop("od_wait", None))
    chosen = (DEFAULTS | given | _FIXED).items()
    settings = by_position({k: v for k, v in chosen if v is not None and k not in _WITHOUT_EFFECT}, sample)
    categories = [j for j, feature in enumerate(sample.features) if feature.categorical]
    sources = [Source(j) for j in range(len(sample.features))]
    columns, weights = Columns.of(sample, sources, categories), sample.weights

    def grow(labels: np.ndarray, weights: np.ndarray, **own: Any) -> Any:
        return catboost.CatBoost(settings | own).fit(columns.pool(sample.X, label=labels, weight=weights))

    def train(target: Target, seed: int) -> Model:
        labels, shift, scale = standard_labels(target, weights)
        if target.objective:
            model = grow(labels, weights, loss_function=_OBJECTIVES[target.objective], random_seed=seed)
            return as_model(Margin([model], columns), sample, shift, scale)
        # CatBoost shows a custom loss only blocks of rows, so each stage of trees fits one Newton step.
        models, eta = [], np.zeros(len(sample))
        for rounds in filter(len, np.array_split(np.arange(settings["iterations"]), _STAGES)):
            slope, curvature = margin_slopes(target, weights)(eta)
            curvature = np.maximum(curvature, weights * curvature.mean() / 4)
            own = {"loss_function": "RMSE", "iterations": len(rounds), "random_seed": seed + len(models)}
            models.append(grow(-slope / curvature, curvature / curvature.mean(), **own))
            eta = eta + Margin(models[-1:], columns)(sample.X)
        return as_model(Margin(models, columns), sample, shift, scale)

    return train
