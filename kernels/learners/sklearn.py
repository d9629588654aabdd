"""Any scikit-learn estimator. Tree models go through the exact kernel, and the others are probed.

A classifier fits a binary target. A regressor fits any target, through one Newton step from the constant.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from threading import Lock
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.utils import all_estimators, get_tags

from ..errors import InputError
from ..sample import Sample
from ..sample.estimator_input import weight_keyword
from ..sample.features import decode
from ..targets import Target
from ..trees import Forest, from_lightgbm, from_sklearn, from_xgboost, read_model, reader_of
from . import Model, Trainer
from .design import Design
from .frames import Types, accepted_frames
from .predictor import Scores
from .probed import Probed, background_of
from .scaling import calibration, newton_step, rescaled
from .settings import needs_binary

_MOST_NATIVE_LEVELS = 255
_CHECKED_ROWS = 200
# To the boosters, no number of jobs means every core.
_BOOSTER_SETTINGS: dict[Any, dict[str, int]] = {
    from_lightgbm: {"n_jobs": 1, "verbose": -1},
    from_xgboost: {"n_jobs": 1},
}
# A scikit-learn fit swaps the process's warning filters, and two at once corrupt them.
_fitting = Lock()


@cache
def estimator_classes() -> dict[str, type]:
    """The classes that a study may name. A name is looked up here, and never imported."""
    return dict(all_estimators(["classifier", "regressor"]))


def bind(sample: Sample, estimator: Any, types: Types | None = None, missing: float | None = None) -> Trainer:
    """With `types`, the estimator is a supplied model, and `missing` stood for a blank in its training."""
    template, name = clone(estimator), type(estimator).__name__
    classifier = is_classifier(template)
    if classifier:
        needs_binary(name, sample.target)
    weights = {weight_keyword(template): sample.weights} if np.ptp(sample.weights) else {}
    if reader_of(template) is from_sklearn and types is None:
        rows, filled = _tree_rows(template, sample)
        grown = partial(_forest, filled=filled)
    else:
        if types is not None:
            _settle(template, estimator)
            inputs = accepted_frames(
                estimator, estimator.predict, sample, types, missing=missing, complete=True
            )
        elif isinstance(template, Pipeline):  # It picks and prepares its own columns.
            inputs = partial(decode, features=sample.features)
        else:
            inputs = Design.of(sample).matrix
        rows, background = inputs(sample.X), background_of(sample.X, sample.weights)
        grown = partial(_probed, inputs=inputs, background=background)

    def train(target: Target, seed: int) -> Model:
        labels = target.y.astype(int) if classifier else newton_step(target, sample.weights)[0]
        chosen = _run_settings(template, seed)
        with _fitting:
            fitted = clone(template).set_params(**chosen).fit(rows, labels, **weights)
            return grown(fitted, sample.with_target(target))

    return train


def _run_settings(template: Any, seed: int) -> dict[str, Any]:
    """The seed, one thread and silence, for the estimator and each of its parts."""
    parts = template.get_params()
    ours, chosen = {"random_state": seed, "n_jobs": None, "verbose": False}, {}
    for key in parts:
        if (name := key.rpartition("__")[2]) in ours:
            chosen[key] = ours[name]
    for prefix, part in {"": template, **{f"{key}__": part for key, part in parts.items()}}.items():
        chosen |= {prefix + name: value for name, value in _BOOSTER_SETTINGS.get(reader_of(part), {}).items()}
    return chosen


def _settle(template: Any, fitted: Any) -> None:
    """A refit takes the columns that the fit chose, and must bear a level that its own rows lacked."""
    if isinstance(template, Pipeline):
        for (_, step), (_, own) in zip(template.steps, fitted.steps, strict=True):
            _settle(step, own)
    elif isinstance(template, ColumnTransformer):
        chosen = {name: columns for name, _, columns in fitted.transformers_}
        template.transformers = [(name, step, chosen[name]) for name, step, _ in template.transformers]
    parts = template.get_params().values() if hasattr(template, "get_params") else ()
    for part in parts:
        if isinstance(part, OneHotEncoder) and part.handle_unknown == "error":
            part.set_params(handle_unknown="ignore")
        elif isinstance(part, OrdinalEncoder) and part.handle_unknown == "error":
            part.set_params(handle_unknown="use_encoded_value", unknown_value=-1)


def _tree_rows(template: Any, sample: Sample) -> tuple[np.ndarray, bool]:
    """The rows, and whether a missing value was filled with one below all others. Categories are codes."""
    if "categorical_features" in template.get_params() and hasattr(template, "max_bins"):
        most = min(template.max_bins, _MOST_NATIVE_LEVELS)
        native = [feature.categorical and len(feature.levels) <= most for feature in sample.features]
        template.set_params(categorical_features=native if any(native) else None)
    if get_tags(template).input_tags.allow_nan:
        return sample.X, False
    below = -2 * np.abs(np.nan_to_num(sample.X)).max(axis=0) - 1
    return np.where(np.isnan(sample.X), below, sample.X), True


def _forest(fitted: Any, sample: Sample, filled: bool) -> Forest:
    forest = read_model(fitted)
    if filled:
        nodes = forest.nodes.copy()
        nodes["missing_left"] = True
        forest = replace(forest, nodes=nodes)
    start = sample.target.start(sample.weights)
    if not is_classifier(fitted):
        return rescaled(forest, start, sample.target.unit(sample.weights))
    if hasattr(fitted, "decision_function"):
        return rescaled(forest, 0.0, 2.0 if fitted.loss == "exponential" else 1.0)
    # Leaves hold probabilities. The tangent of the logit keeps them a sum of trees.
    slope = 1 / (expit(start) * expit(-start))
    return rescaled(forest, start - slope * expit(start), slope)


def _probed(
    fitted: Any, sample: Sample, inputs: Callable[[np.ndarray], Any], background: np.ndarray
) -> Probed:
    target, weights = sample.target, sample.weights
    if not is_classifier(fitted):
        return Probed(
            Scores(fitted, "predict", inputs), background, target.start(weights), target.unit(weights)
        )
    decision = Scores(fitted, "decision_function", inputs)
    if hasattr(fitted, "predict_proba"):
        X = sample.X[:_CHECKED_ROWS]
        risk = fitted.predict_proba(inputs(X))[:, 1]
        if hasattr(fitted, "decision_function") and np.allclose(expit(decision(X)), risk):
            return Probed(decision, background)
        return Probed(Scores(fitted, "predict_proba", inputs, 0.5 / len(sample)), background)
    if not hasattr(fitted, "decision_function"):
        raise InputError(f"A {type(fitted).__name__} gives labels but no scores. Choose a learner that does.")
    return Probed(decision, background, *calibration(sample, decision(sample.X)))
