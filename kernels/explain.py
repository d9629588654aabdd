"""SHAP values of a fitted model, in shap's convention, for a DataFrame or a matrix.

Tree models go through the exact kernel. Columns come back in the order in which X has them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from .errors import InputError
from .features import as_frame
from .trees import Forest, own_margin, read_model, reader_of

_BACKGROUND_ROWS = 100
_EXACT_FEATURES = 8  # up to here every subset is tried; beyond, orders of the features are sampled
_ORDERS = 10
_CHECKED_ROWS = 16384  # at once


def shap_values(model: Any, X: Any) -> np.ndarray:
    """(rows, features), on the margin. A binary classifier gives the values of its second class."""
    return _values(model, X)[0]


def shap_interactions(model: Any, X: Any) -> np.ndarray:
    """(rows, features, features) of a tree model: half of a pair on each side, main effects on the diagonal."""
    job = _TreeJob.of(model, X)
    values = job.forest.shap_interactions(job.matrix)
    job.check(values.sum(axis=(1, 2)))
    return job.as_given(values, 1, 2)


def interaction_strength(model: Any, X: Any, weights: np.ndarray | None = None) -> pd.DataFrame:
    """The (weighted) mean absolute interaction values of a tree model, in bounded memory."""
    job = _TreeJob.of(model, X)
    strength = job.forest.strength(job.matrix, weights)
    blocks = np.array_split(job.matrix, len(job.matrix) // _CHECKED_ROWS + 1)
    job.check(np.concatenate([job.forest.shap_values(block).sum(axis=1) for block in blocks]))
    names = _names(X, job.forest.inputs.names)
    return pd.DataFrame(job.as_given(strength, 0, 1), index=names, columns=names)


def shap_explanation(model: Any, X: Any) -> Any:
    """The SHAP values as a `shap.Explanation`, for shap's plots."""
    import shap

    values, base, names = _values(model, X)
    return shap.Explanation(values, np.full(len(values), base), np.asarray(X), feature_names=names)


def _values(model: Any, X: Any) -> tuple[np.ndarray, float, list[str]]:
    if not isinstance(model, Forest) and reader_of(model) is None:
        return *_by_masking(model, X), _names(X, None)
    job = _TreeJob.of(model, X)
    values = job.forest.shap_values(job.matrix)
    job.check(values.sum(axis=1))
    return job.as_given(values, 1), job.forest.expected_value, _names(X, job.forest.inputs.names)


def _names(X: Any, trained: tuple[str, ...] | None) -> list[str]:
    if isinstance(X, pd.DataFrame):
        return [str(name) for name in X.columns]
    return list(trained or (f"x{index}" for index in range(np.shape(X)[1])))


@dataclass(frozen=True)
class _TreeJob:
    """A tree model with its rows, which are in the model's order of columns."""

    model: Any
    forest: Forest
    matrix: np.ndarray
    rows: np.ndarray | pd.DataFrame  # for the model's own library
    positions: np.ndarray  # of the model's columns in X

    @staticmethod
    def of(model: Any, X: Any) -> "_TreeJob":
        forest = read_model(model)
        inputs = forest.inputs
        if not isinstance(X, pd.DataFrame):
            matrix = inputs.check(X)
            return _TreeJob(model, forest, matrix, matrix, np.arange(inputs.count))
        positions = inputs.positions(X)
        frame = X.iloc[:, positions]
        matrix = inputs.encode(frame)
        if not inputs.levels:
            return _TreeJob(model, forest, matrix, matrix, positions)
        # The library codes the categories itself, so that the check covers our coding too.
        text = [name for name, dtype in frame.dtypes.items() if not types.is_numeric_dtype(dtype)]
        return _TreeJob(model, forest, matrix, frame.astype(dict.fromkeys(text, "category")), positions)

    def as_given(self, values: np.ndarray, *axes: int) -> np.ndarray:
        if (np.diff(self.positions) < 0).any():
            for axis in axes:
                values = values.take(np.argsort(self.positions), axis)
        return values

    def check(self, sums: np.ndarray) -> None:
        """Refuse values that do not add up to the model's own prediction."""
        if not len(sums):
            return
        forest, name = self.forest, type(self.model).__name__
        try:
            own = forest.predict(self.matrix) if self.model is forest else own_margin(self.model, self.rows)
        except (TypeError, ValueError) as error:
            raise InputError(f"This {name} cannot predict on X: {error}") from error
        # XGBoost adds its trees in single precision, so its error grows with their number.
        size = max(np.abs(own).max(), abs(forest.offset), np.abs(sums).max())
        gap = np.abs(sums + forest.expected_value - own)
        wrong = ~(gap <= 1e-6 * size * (1 + np.sqrt(len(forest.roots))))
        if wrong.any():
            raise InputError(
                f"This {name} was not read exactly: in {wrong.sum()} of {len(own)} rows its SHAP values miss "
                f"its prediction, by up to {gap.max():.3g}. Check that X is coded as in training."
            )


def _margin_function(model: Any) -> Callable[[Any], Any]:
    """The margin where the model has one; else the second class's probability, or the prediction."""
    if len(getattr(model, "classes_", ())) > 2:
        raise InputError(f"This {type(model).__name__} is multiclass. Fit one model a class.")
    if type(model).__module__.startswith("catboost"):
        return lambda rows: model.predict(rows, prediction_type="RawFormulaVal")
    if hasattr(model, "decision_function"):
        return model.decision_function
    if hasattr(model, "predict_proba"):
        return lambda rows: model.predict_proba(rows)[:, -1]
    if hasattr(model, "predict"):
        return model.predict
    if callable(model):
        return model
    raise InputError(f"A {type(model).__name__} cannot predict. Pass a fitted model or a function.")


def _by_masking(model: Any, X: Any) -> tuple[np.ndarray, float]:
    """Values and their base from the shap package, with unknown features drawn from a sample of X."""
    import shap

    predict, frame = _margin_function(model), as_frame(X)
    n, p = frame.shape
    if not n:
        raise InputError("X has no rows to explain.")
    trained = [str(name) for name in getattr(model, "feature_names_in_", frame.columns)]
    order = trained if sorted(trained) == sorted(frame.columns) else frame.columns

    # shap masks numbers only, and takes close numbers for equal. So it is given, for each cell, the first
    # row with that cell's value, and the model gets the cells back in their own types.
    def margin(sources: np.ndarray) -> np.ndarray:
        picked = sources.astype(np.int64).T
        rows = pd.DataFrame({name: frame[name].array.take(picked[i]) for i, name in enumerate(frame.columns)})
        try:
            out = np.asarray(predict(rows[order] if isinstance(X, pd.DataFrame) else rows.to_numpy()), float)
        except (TypeError, ValueError) as error:
            raise InputError(f"This {type(model).__name__} cannot predict on X: {error}") from error
        if out.size != len(rows):
            raise InputError(f"This {type(model).__name__} has several outputs. Fit one model an output.")
        return out.reshape(-1)

    sources = np.repeat(np.arange(n, dtype=float)[:, None], p, axis=1)
    background = sources[np.random.default_rng(0).permutation(n)[:_BACKGROUND_ROWS]]
    masker = shap.maskers.Independent(background, max_samples=_BACKGROUND_ROWS)
    if p <= _EXACT_FEATURES:
        found = shap.explainers.Exact(margin, masker)(sources, silent=True)
    else:
        found = shap.explainers.Permutation(margin, masker, seed=0)(
            sources, max_evals=_ORDERS * (2 * p + 1), silent=True
        )
    return found.values, float(found.base_values[0])
