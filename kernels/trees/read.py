"""Which reader takes a model. Models are told by their classes' names, so no library is imported."""

from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from . import from_lightgbm, from_sklearn, from_xgboost
from .forest import Forest

_READERS = {
    ("xgboost", "Booster"): from_xgboost,
    ("xgboost", "XGBModel"): from_xgboost,
    ("lightgbm", "Booster"): from_lightgbm,
    ("lightgbm", "LGBMModel"): from_lightgbm,
    **{("sklearn", family): from_sklearn for family in from_sklearn.FAMILIES},
}


def reader_of(model: Any) -> ModuleType | None:
    """The module that reads this kind of model, if there is one."""
    kinds = ((kind.__module__.partition(".")[0], kind.__name__) for kind in type(model).__mro__)
    return next((_READERS[kind] for kind in kinds if kind in _READERS), None)


def _reader(model: Any) -> ModuleType:
    reader = reader_of(model)
    if reader is None:
        raise InputError(
            f"A {type(model).__name__} cannot be read as trees. Pass a model from XGBoost or LightGBM, "
            "or one of scikit-learn's decision trees, random forests, extra trees or gradient boosters."
        )
    return reader


def read_model(model: Any) -> Forest:
    """Exactly the trees that the model predicts with. A model that cannot be read exactly is refused."""
    return model if isinstance(model, Forest) else _reader(model).read(model)


def own_margin(model: Any, X: np.ndarray | pd.DataFrame) -> np.ndarray:
    """(rows,): the margin by the model's own library, for X in the model's order of columns."""
    return np.asarray(_reader(model).margin(model, X), dtype=np.float64).reshape(len(X))
