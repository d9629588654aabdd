"""SHAP values of the models that have no reader, from CatBoost or the shap package."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, quoting
from ..sample.features import as_frame, is_table

_BACKGROUND_ROWS = 100
_EXACT_FEATURES = 8  # up to here every subset is tried; beyond, orders of the features are sampled
_ORDERS = 10


def is_catboost(model: Any) -> bool:
    return any(kind.__module__.startswith("catboost") for kind in type(model).__mro__)


def with_background(frame: pd.DataFrame, background: Any) -> tuple[pd.DataFrame, np.ndarray]:
    """The frame with any background below it, and the rows that unknown features are drawn from."""
    if background is None:
        if all(column.nunique(dropna=False) == 1 for _, column in frame.items()):
            raise InputError(
                "This model's SHAP values compare a row with others, and X has no two different rows. Pass "
                "typical rows, such as those that it was trained on, in `background`."
            )
        return frame, np.arange(len(frame))
    behind = as_frame(background)
    if not is_table(background) and np.ndim(background) == 2 and behind.shape[1] == frame.shape[1]:
        behind = behind.set_axis(frame.columns, axis=1)
    if not len(behind) or not set(frame.columns) <= set(behind.columns):
        raise InputError("`background` must have at least one row, and each of X's columns.")
    both = pd.concat([frame, behind[frame.columns]], ignore_index=True)
    categories = [name for name, dtype in frame.dtypes.items() if dtype == "category"]
    return both.astype(dict.fromkeys(categories, "category")), np.arange(len(frame), len(both))


class TableModel:
    """A model with the table that it is explained on. `order` puts `frame`'s columns in the model's order."""

    def __init__(self, model: Any, X: Any) -> None:
        self.name, self.function, self.frame = type(model).__name__, margin_function(model), as_frame(X)
        if len(getattr(model, "classes_", ())) > 2:
            raise InputError(f"This {self.name} is multiclass. Fit one model a class.")
        if not len(self.frame):
            raise InputError("X has no rows to explain.")
        columns = self.frame.columns
        names = getattr(model, "feature_names_" if is_catboost(model) else "feature_names_in_", ())
        named = is_table(X) and set(names) == set(columns)
        self.order = columns.get_indexer(names if named else columns)
        self.labels = (X.columns if isinstance(X, pd.DataFrame) else columns) if is_table(X) else None

    def margin(self, rows: pd.DataFrame) -> np.ndarray:
        """Of rows in the model's order of columns, which it is given in the form that X has."""
        try:
            given = rows.to_numpy() if self.labels is None else rows.set_axis(self.labels[self.order], axis=1)
            out = np.asarray(self.function(given), dtype=np.float64)
        except Exception as error:
            raise quoting(f"This {self.name} cannot predict on X", error) from error
        if out.size != len(rows):
            raise InputError(f"This {self.name} has several outputs. Fit one model an output.")
        return out.reshape(-1)


def row_numbers(frame: pd.DataFrame) -> np.ndarray:
    """Masking takes only numbers, so each cell stands as the number of its row."""
    return np.repeat(np.arange(len(frame), dtype=np.float64)[:, None], frame.shape[1], axis=1)


def cells_at(frame: pd.DataFrame, numbers: np.ndarray) -> pd.DataFrame:
    """The cells that (rows, features) row numbers stand for, in their own types."""
    sources = numbers.astype(np.int64).T
    return pd.DataFrame({name: frame[name].array.take(sources[j]) for j, name in enumerate(frame)})


def explain_other(
    model: Any, X: Any, background: Any = None, *, pairs: bool = False
) -> tuple[np.ndarray, float]:
    """Values (rows, features), or with `pairs` CatBoost's interaction values, and their base."""
    table = TableModel(model, X)
    rows, back = table.frame.iloc[:, table.order], np.argsort(table.order)
    table.margin(rows)  # bad input fails here, in the model's own words
    if is_catboost(model):
        values, base = _of_catboost(model, rows, pairs)
        return values[:, back][:, :, back] if pairs else values[:, back], base
    both, behind = with_background(table.frame, background)
    both = both[rows.columns]
    if type(model).__module__.startswith("sklearn.linear_model") and hasattr(model, "coef_"):
        values, base = _of_linear(model, rows.to_numpy(np.float64), both.iloc[behind].to_numpy(np.float64))
    else:
        values, base = _by_masking(table.margin, both, len(rows), behind)
    return values[:, back], base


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


def _of_catboost(model: Any, rows: pd.DataFrame, pairs: bool) -> tuple[np.ndarray, float]:
    """CatBoost's own values, whose last entry on each axis is the base."""
    import catboost

    pool = catboost.Pool(
        rows,
        cat_features=model.get_cat_feature_indices(),
        text_features=model.get_text_feature_indices() or None,
    )
    values = model.get_feature_importance(pool, type="ShapValues")
    if pairs:
        return model.get_feature_importance(pool, type="ShapInteractionValues")[:, :-1, :-1], values[0, -1]
    return values[:, :-1], values[0, -1]


def _of_linear(model: Any, X: np.ndarray, background: np.ndarray) -> tuple[np.ndarray, float]:
    slopes, centre = np.ravel(model.coef_), background.mean(axis=0)
    return (X - centre) * slopes, float(centre @ slopes + np.asarray(model.intercept_).item())


def _by_masking(
    predict: Callable[[pd.DataFrame], np.ndarray], frame: pd.DataFrame, count: int, behind: np.ndarray
) -> tuple[np.ndarray, float]:
    """Of the first `count` rows. Unknown features are drawn from a sample of the rows `behind`."""
    import shap

    # The sample's numbers are complemented, as shap takes close numbers for equal.
    def by_numbers(numbers: np.ndarray) -> np.ndarray:
        return predict(cells_at(frame, np.where(numbers < 0, -1 - numbers, numbers)))

    numbers, p = row_numbers(frame), frame.shape[1]
    sample = -1 - numbers[np.random.default_rng(0).permutation(behind)[:_BACKGROUND_ROWS]]
    masker = shap.maskers.Independent(sample, max_samples=_BACKGROUND_ROWS)
    if p <= _EXACT_FEATURES:
        found = shap.explainers.Exact(by_numbers, masker)(numbers[:count], silent=True)
    else:
        state = np.random.get_state()  # noqa: NPY002 - shap seeds the caller's global generator
        try:
            explainer = shap.explainers.Permutation(by_numbers, masker, seed=0)
            found = explainer(numbers[:count], max_evals=_ORDERS * (2 * p + 1), silent=True)
        finally:
            np.random.set_state(state)  # noqa: NPY002
    return found.values, float(found.base_values[0])
