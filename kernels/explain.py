"""SHAP values of a fitted model, in shap's convention, for a DataFrame or a matrix.

Tree models go through the exact kernel. Columns come back in the order in which X has them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .errors import InputError
from .trees import Forest, own_margin, read_model, reader_of
from .trees.others import explain_other

_CHECKED_ROWS = 16384  # at once


def shap_values(model: Any, X: Any) -> np.ndarray:
    """(rows, features), on the margin. A binary classifier gives the values of its second class."""
    return _values(model, X)[0]


def shap_interactions(model: Any, X: Any) -> np.ndarray:
    """(rows, features, features) of a tree model: half a pair on each side, main effects on the diagonal."""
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
        return *explain_other(model, X), _names(X, None)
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
            raise InputError(f"This {name} cannot predict on X: {error}") from error
        gap = np.abs(sums + forest.expected_value - own)
        wrong = ~(gap <= forest.tolerance)
        if wrong.any():
            raise InputError(
                f"This {name} was not read exactly: in {wrong.sum()} of {len(own)} rows its SHAP values miss "
                f"its prediction, by up to {gap.max():.3g}. Check that X is coded as in training."
            )
