"""SHAP values of the models that have no reader, from the shap package."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..features import as_frame

_BACKGROUND_ROWS = 100
_EXACT_FEATURES = 8  # up to here every subset is tried; beyond, orders of the features are sampled
_ORDERS = 10


def explain_other(model: Any, X: Any) -> tuple[np.ndarray, float]:
    """Values (rows, features), and the base that they add to."""
    name, frame = type(model).__name__, as_frame(X)
    if len(getattr(model, "classes_", ())) > 2:
        raise InputError(f"This {name} is multiclass. Fit one model a class.")
    if not len(frame):
        raise InputError("X has no rows to explain.")
    library = type(model).__module__.split(".")
    names = getattr(model, "feature_names_" if library[0] == "catboost" else "feature_names_in_", None)
    named = isinstance(X, pd.DataFrame) and names is not None and set(names) == set(frame.columns)
    rows = frame[list(names)] if named and names is not None else frame

    def predict(rows: pd.DataFrame) -> np.ndarray:
        function = margin_function(model)
        try:
            given = (
                rows.set_axis(X.columns[order], axis=1) if isinstance(X, pd.DataFrame) else rows.to_numpy()
            )
            out = np.asarray(function(given), dtype=np.float64)
        except Exception as error:
            raise InputError(f"This {name} cannot predict on X: {error}") from error
        if out.size != len(rows):
            raise InputError(f"This {name} has several outputs. Fit one model an output.")
        return out.reshape(-1)

    order = frame.columns.get_indexer(rows.columns)
    predict(rows)  # bad input fails here, in the model's own words
    if library[0] == "catboost":
        values, base = _of_catboost(model, rows)
    elif library[:2] == ["sklearn", "linear_model"] and hasattr(model, "coef_"):
        values, base = _of_linear(model, rows.to_numpy(np.float64))
    else:
        values, base = _by_masking(predict, rows)
    return values[:, np.argsort(order)], base


def margin_function(model: Any) -> Callable[[Any], Any]:
    """The margin where the model has one; else the second class's probability, or the prediction."""
    if hasattr(model, "decision_function"):
        return model.decision_function
    if hasattr(model, "predict_proba"):
        return lambda rows: model.predict_proba(rows)[:, -1]
    if hasattr(model, "predict"):
        return model.predict
    if callable(model):
        return model
    raise InputError(f"A {type(model).__name__} cannot predict. Pass a fitted model or a function.")


def _of_catboost(model: Any, rows: pd.DataFrame) -> tuple[np.ndarray, float]:
    import shap

    explainer = shap.TreeExplainer(model)
    return explainer.shap_values(rows), np.asarray(explainer.expected_value).item()


def _of_linear(model: Any, X: np.ndarray) -> tuple[np.ndarray, float]:
    import shap

    terms = np.ravel(model.coef_), np.asarray(model.intercept_).item()
    explainer = shap.LinearExplainer(terms, shap.maskers.Independent(X, max_samples=len(X)))
    return explainer.shap_values(X), float(explainer.expected_value)


def _by_masking(
    predict: Callable[[pd.DataFrame], np.ndarray], frame: pd.DataFrame
) -> tuple[np.ndarray, float]:
    """Unknown features are drawn from a sample of the rows."""
    import shap

    # shap masks numbers only. So it is given each cell's row number, and the model gets the cells back in
    # their own types. The sample's numbers are complemented, as shap takes close numbers for equal.
    def by_numbers(numbers: np.ndarray) -> np.ndarray:
        sources = numbers.astype(np.int64).T
        sources = np.where(sources < 0, ~sources, sources)
        return predict(
            pd.DataFrame({name: frame[name].array.take(sources[i]) for i, name in enumerate(frame)})
        )

    n, p = frame.shape
    numbers = np.repeat(np.arange(n, dtype=np.float64)[:, None], p, axis=1)
    sample = -1 - numbers[np.random.default_rng(0).permutation(n)[:_BACKGROUND_ROWS]]
    masker = shap.maskers.Independent(sample, max_samples=_BACKGROUND_ROWS)
    if p <= _EXACT_FEATURES:
        found = shap.explainers.Exact(by_numbers, masker)(numbers, silent=True)
    else:
        state = np.random.get_state()  # noqa: NPY002 - shap seeds the caller's global generator
        try:
            explainer = shap.explainers.Permutation(by_numbers, masker, seed=0)
            found = explainer(numbers, max_evals=_ORDERS * (2 * p + 1), silent=True)
        finally:
            np.random.set_state(state)  # noqa: NPY002
    return found.values, float(found.base_values[0])
