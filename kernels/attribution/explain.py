"""SHAP values of a fitted model, in shap's convention, for a DataFrame or a matrix.

Tree models go through the exact kernel. Columns come back in the order in which X has them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, quoting
from ..sample.features import as_frame, is_table
from ..trees import Forest, own_margin, read_model, reader_of
from ..trees.forest import row_weights
from ..trees.others import explain_other, is_catboost

_CHECKED_ROWS = 16384  # at once
_CELLS_AT_ONCE = 2**24


def shap_values(model: Any, X: Any, background: Any = None) -> np.ndarray:
    """SHAP values on the model's margin. A binary classifier gives those of its second class.

    Parameters
    ----------
    model : fitted model or function
    X : DataFrame, polars or Arrow table, or matrix
        The rows to explain. Columns are matched by name, where the model has names.
    background : like X, optional
        For a model that is not trees, the rows that X is compared with. By default, X itself.

    Returns
    -------
    ndarray of shape (rows, features)
    """
    return _values(model, as_table(X), background)[0]


def shap_interactions(model: Any, X: Any) -> np.ndarray:
    """(rows, features, features) of a tree model: half a pair on each side, main effects on the diagonal."""
    if is_catboost(model):
        return explain_other(model, as_table(X), pairs=True)[0]
    job = _TreeJob.of(model, as_table(X))
    values = job.forest.shap_interactions(job.matrix)
    job.check(values.sum(axis=(1, 2)))
    return job.as_given(values, 1, 2)


def interaction_strength(model: Any, X: Any, weights: np.ndarray | None = None) -> pd.DataFrame:
    """The (weighted) mean absolute interaction values of a tree model, in bounded memory."""
    X = as_table(X)
    if is_catboost(model):
        weights, step = row_weights(weights, len(X)), max(_CELLS_AT_ONCE // X.shape[1] ** 2, 1)
        total = sum(
            np.tensordot(weights[at : at + step], np.abs(shap_interactions(model, X[at : at + step])), 1)
            for at in range(0, len(X), step)
        )
        return pd.DataFrame(total / weights.sum(), index=_names(X, None), columns=_names(X, None))
    job = _TreeJob.of(model, X)
    strength = job.forest.strength(job.matrix, weights)
    blocks = np.array_split(job.matrix, len(job.matrix) // _CHECKED_ROWS + 1)
    job.check(np.concatenate([job.forest.shap_values(block).sum(axis=1) for block in blocks]))
    names = _names(X, job.forest.inputs.names)
    return pd.DataFrame(job.as_given(strength, 0, 1), index=names, columns=names)


def shap_explanation(model: Any, X: Any, background: Any = None) -> Any:
    """The SHAP values as a `shap.Explanation`, for shap's plots."""
    import shap

    X = as_table(X)
    values, base, names = _values(model, X, background)
    return shap.Explanation(values, np.full(len(values), base), np.asarray(X), feature_names=names)


def as_table(X: Any) -> Any:
    """A table with named columns as a DataFrame, and a list of rows as an array."""
    if is_table(X) and not isinstance(X, pd.DataFrame):
        return as_frame(X)
    return np.asarray(X) if isinstance(X, list | tuple) else X


def check_background(model: Any, background: Any) -> None:
    if background is not None and (isinstance(model, Forest) or reader_of(model) or is_catboost(model)):
        raise InputError("A tree model is compared with its own training rows. Leave `background` out.")


def _values(model: Any, X: Any, background: Any) -> tuple[np.ndarray, float, list[str]]:
    check_background(model, background)
    if not isinstance(model, Forest) and reader_of(model) is None:
        return *explain_other(model, X, background), _names(X, None)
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
        if all(pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes) and not inputs.levels:
            return _TreeJob(model, forest, matrix, matrix, positions)
        # The library codes the categories itself, so that the check covers our coding too.
        return _TreeJob(model, forest, matrix, inputs.typed(frame), positions)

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
            raise quoting(f"This {name} cannot predict on X", error) from error
        gap = np.abs(sums + forest.expected_value - own)
        wrong = ~(gap <= forest.tolerance)
        if wrong.any():
            raise InputError(
                f"This {name} was not read exactly: in {wrong.sum()} of {len(own)} rows its SHAP values miss "
                f"its prediction, by up to {gap.max():.3g}. Check that X is coded as in training."
            )
