"""Input for a scikit-learn estimator. X is a frame whose columns are matched by name, or an array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from ..errors import InputError
from .features import Feature, as_frame, describe, encode, is_table

_ARRAY = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


def fitted_input(estimator: Any, X: Any) -> tuple[np.ndarray, tuple[Feature, ...]]:
    """The encoded rows and their features. Sets `n_features_in_` and `feature_names_in_`."""
    if is_table(X):
        frame = as_frame(X)
        if frame.empty:
            raise InputError("X is empty. Pass a table with at least one row and one column.")
        validate_data(estimator, X if isinstance(X, pd.DataFrame) else frame, skip_check_array=True)
    else:
        frame = as_frame(validate_data(estimator, X, **_ARRAY))
    frame = frame.infer_objects()
    features = tuple(describe(name, frame[name]) for name in frame.columns)
    return encode(frame, features), features


def new_input(estimator: Any, X: Any) -> np.ndarray:
    """Rows encoded as the estimator's `features_`."""
    check_is_fitted(estimator)
    features: Sequence[Feature] = estimator.features_
    if is_table(X) and not isinstance(X, pd.DataFrame):
        X = as_frame(X)
    if isinstance(X, pd.DataFrame) and hasattr(estimator, "feature_names_in_"):
        return encode(as_frame(X), features)
    if isinstance(X, pd.DataFrame):
        validate_data(estimator, X, reset=False, skip_check_array=True)
    else:
        X = pd.DataFrame(validate_data(estimator, X, reset=False, **_ARRAY))
    return encode(X.set_axis([feature.name for feature in features], axis=1), features)


def weight_keyword(estimator: Any) -> str:
    """The argument of `fit` that takes weights. A pipeline hands them to its last step."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_keyword(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        name = type(estimator).__name__
        raise InputError(f"{name} takes no weights. Leave them out, or choose an estimator that does.")
    return "sample_weight"
