"""A fitted model from Python that is not among the exact kernel's trees, as a Model of a table."""

from typing import Any

import numpy as np

from ..sample import Sample
from ..sample.features import describe, encode
from ..targets import Continuous
from ..trees.others import TableModel, cells_at, is_catboost, row_numbers, with_background
from . import Model
from .columns import sources_of
from .probed import Probed, typical_rows

_BACKGROUND = 32


def on_table(model: Any, X: Any, background: Any = None) -> tuple[Model, np.ndarray]:
    """The model's margin as `shap_values` defines it, and X as the matrix that it takes."""
    table = TableModel(model, X)
    frame, behind = (table.frame, None) if is_catboost(model) else with_background(table.frame, background)
    features = tuple(describe(name, frame[name]) for name in frame.columns)
    matrix, ones = encode(frame, features), np.ones(len(frame))
    if behind is None:
        from .catboost_trees import Columns, Margin, as_model, trained_names

        sample = Sample(matrix, features, Continuous(ones), ones)
        sources = sources_of(trained_names(model), len(model.feature_names_), sample)
        columns = Columns.of(sample, sources, model.get_cat_feature_indices())
        return as_model(Margin([model], columns), sample), matrix

    def margin(numbers: np.ndarray) -> np.ndarray:
        return table.margin(cells_at(frame, numbers).iloc[:, table.order])

    cells, typical = row_numbers(frame), behind[typical_rows(matrix[behind], ones[behind], _BACKGROUND)]
    return Probed(margin, cells[typical]), cells[: len(table.frame)]
