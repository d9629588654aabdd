"""A fitted model from Python that is not among the exact kernel's trees, as a Model of a table."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..sample import Sample
from ..sample.features import as_frame, describe, encode
from ..targets import Continuous
from ..trees.others import is_catboost, margin_function, with_background
from . import Model
from .columns import sources_of
from .probed import Probed, typical_rows

_BACKGROUND = 32


def on_table(model: Any, X: Any, background: Any = None) -> tuple[Model, np.ndarray]:
    """The model's margin as `shap_values` defines it, and X as the matrix that it takes."""
    frame, predict = as_frame(X), margin_function(model)
    if len(getattr(model, "classes_", ())) > 2:
        raise InputError(f"This {type(model).__name__} is multiclass. Fit one model a class.")
    if not len(frame):
        raise InputError("X has no rows to explain.")
    count = len(frame)
    if not is_catboost(model):
        frame, behind = with_background(frame, background)
    else:
        behind = np.arange(count)
    features = tuple(describe(name, frame[name]) for name in frame.columns)
    matrix, ones = encode(frame, features), np.ones(len(frame))
    if is_catboost(model):
        from .catboost_trees import Columns, Margin, as_model, trained_names

        sample = Sample(matrix, features, Continuous(ones), ones)
        sources = sources_of(trained_names(model), len(model.feature_names_), sample)
        positions = [source.position for source in sources]
        dummies = {i: source for i, source in enumerate(sources) if source.level is not None}
        columns = Columns.of(sample, positions, model.get_cat_feature_indices(), dummies)
        return as_model(Margin([model], columns), sample), matrix

    # Each cell stands as the number of its row, so the model gets it back in its own type.
    cells = np.repeat(np.arange(len(frame), dtype=float)[:, None], len(features), axis=1)
    trained = [str(name) for name in getattr(model, "feature_names_in_", frame.columns)]
    order = trained if sorted(trained) == sorted(frame.columns) else list(frame.columns)

    def margin(sources: np.ndarray) -> np.ndarray:
        picked = dict(zip(frame.columns, sources.astype(np.int64).T, strict=True))
        rows = pd.DataFrame({name: frame[name].array.take(picked[name]) for name in order})
        try:
            values = predict(rows if isinstance(X, pd.DataFrame) else rows.to_numpy())
            return np.asarray(values, dtype=float).reshape(len(rows))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"This {type(model).__name__} gives no one number for a row of X: {error}"
            ) from error

    typical = behind[typical_rows(matrix[behind], ones[behind], _BACKGROUND)]
    return Probed(margin, cells[typical]), cells[:count]
