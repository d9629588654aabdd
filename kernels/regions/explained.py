"""A model and its rows behind one face, whatever library it is from. Everything is on the link scale."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import logit

from ..attribution import explain
from ..errors import InputError
from ..learners import Model
from ..learners.probed import Probed
from ..trees import Forest, read_model, reader_of
from .loops import forest_curves

# A forest's votes can be unanimous, which has no log-odds.
_LEAST_VOTE = 1e-3
_LEAST_PROBABILITY = 1e-15


class Explained(ABC):
    """X is (rows, features) as `features.encode` gives it, and so are all values passed in."""

    X: np.ndarray
    supplied: dict[str, np.ndarray]
    """The user's own "slopes" or "shap" values of the one feature that is studied."""

    @abstractmethod
    def predict(self, j: int | None = None, values: np.ndarray | None = None) -> np.ndarray:
        """(rows,), with feature j set to (rows,) `values` if given."""

    @abstractmethod
    def shap(self, j: int) -> np.ndarray: ...

    def curves(self, j: int, grid: np.ndarray) -> np.ndarray:
        """(rows, grid): the ICE curves, each up to a constant."""
        return np.column_stack([self.predict(j, np.full(len(self.X), value)) for value in grid])

    def slopes(self, j: int) -> np.ndarray:
        raise InputError(
            "RHALE needs a derivative. Pass `derivative` or a PyTorch module, or use method='ale'."
        )

    def local(self, what: Literal["slopes", "shap"], j: int) -> np.ndarray:
        """(rows,) as supplied, or else computed. A row with a missing value needs none."""
        values = self.supplied[what] if what in self.supplied else getattr(self, what)(j)
        if not (np.isfinite(values) | np.isnan(self.X[:, j])).all():
            raise InputError("A derivative or SHAP value is missing or infinite. Each row needs a number.")
        return np.nan_to_num(values)

    def _holders(self, j: int, values: np.ndarray) -> np.ndarray:
        """For each value a row that has it, or -1. The model's own form of a value is read from that row."""
        known, first = np.unique(self.X[:, j], return_index=True)
        found = pd.Index(known).get_indexer(values)
        return np.where(found < 0, -1, first[found])


@dataclass(eq=False)
class Fitted(Explained):
    """One of holdsup's own models. `matrix` is X as the model codes it, where feature j is at `place[j]`."""

    model: Model
    X: np.ndarray
    matrix: np.ndarray
    place: np.ndarray
    supplied: dict[str, np.ndarray] = field(default_factory=dict)
    _shap: np.ndarray | None = None

    @classmethod
    def of(cls, model: Model, X: np.ndarray) -> "Fitted":
        return cls(model, X, X, np.arange(X.shape[1]))

    def predict(self, j: int | None = None, values: np.ndarray | None = None) -> np.ndarray:
        if j is None or values is None:
            return self.model.predict(self.matrix)
        changed = self.matrix.copy()
        changed[:, self.place[j]] = self._coded(j, values)
        return self.model.predict(changed)

    def curves(self, j: int, grid: np.ndarray) -> np.ndarray:
        if not isinstance(self.model, Forest):
            return super().curves(j, grid)
        return forest_curves(self.model, self.matrix, int(self.place[j]), self._coded(j, grid))

    def shap(self, j: int) -> np.ndarray:
        if self._shap is None:
            self._shap = self.model.shap_values(self.matrix)
        return self._shap[:, self.place[j]]

    def _coded(self, j: int, values: np.ndarray) -> np.ndarray:
        if self.matrix is self.X:
            return values
        rows = self._holders(j, values)
        return np.where(rows < 0, values, self.matrix[rows, self.place[j]])


@dataclass(eq=False)
class Called(Explained):
    """Any other model, which is called with the rows in the form in which the user gave them."""

    model: Any
    X: np.ndarray
    given: pd.DataFrame | np.ndarray
    supplied: dict[str, np.ndarray] = field(default_factory=dict)

    def predict(self, j: int | None = None, values: np.ndarray | None = None) -> np.ndarray:
        return self._link(self.given if j is None or values is None else self._changed(j, values))

    def shap(self, j: int) -> np.ndarray:
        return explain.shap_values(self._link, self.given)[:, j]

    def slopes(self, j: int) -> np.ndarray:
        if not _from_library(self.model, "torch"):
            return super().slopes(j)
        import torch

        rows = _tensor(self.model, self.given).requires_grad_()
        with torch.enable_grad():
            (slopes,) = torch.autograd.grad(_forward(self.model, rows).sum(), rows)
        return slopes[:, j].cpu().double().numpy()

    def _changed(self, j: int, values: np.ndarray) -> pd.DataFrame | np.ndarray:
        frame, rows = pd.DataFrame(self.given).copy(deep=False), self._holders(j, values)
        column = frame.iloc[:, j]
        if (rows >= 0).all():
            frame.isetitem(j, column.array.take(rows))
        elif pd.api.types.is_datetime64_any_dtype(column):
            frame.isetitem(j, pd.to_datetime(values, unit="D", utc=True).tz_convert(column.dt.tz).array)
        else:
            frame.isetitem(j, values)
        return frame if isinstance(self.given, pd.DataFrame) else frame.to_numpy()

    def _link(self, rows: Any) -> np.ndarray:
        function, name = _link_function(self.model), type(self.model).__name__
        try:
            out = np.asarray(function(rows), dtype=float)
        except Exception as error:
            raise InputError(f"This {name} cannot predict on X: {error}") from error
        if out.size != len(rows):
            raise InputError(f"This {name} has several outputs. Pass a function that returns one of them.")
        if not np.isfinite(out).all():
            raise InputError(
                f"This {name} predicts a missing or infinite value. It must give a number for each row."
            )
        return out.reshape(-1)


def explained(model: Any, given: Any, X: np.ndarray) -> Explained:
    """`given` is the user's frame or array, and X the same rows encoded."""
    if len(getattr(model, "classes_", ())) > 2:
        raise InputError(
            f"This {type(model).__name__} is multiclass. Pass a function for one class's log-odds."
        )
    if isinstance(model, Probed):
        return Fitted.of(model, X)
    if not isinstance(model, Forest) and (reader_of(model) is None or _votes(model)):
        return Called(model, X, given)
    forest = read_model(model)
    if not isinstance(given, pd.DataFrame):
        return Fitted.of(forest, forest.inputs.check(given))
    positions = forest.inputs.positions(given)
    if isinstance(model, Forest) and not forest.inputs.levels:
        return Fitted(forest, X, X[:, positions], np.argsort(positions))
    return Fitted(forest, X, forest.inputs.encode(given.iloc[:, positions]), np.argsort(positions))


def is_trees(model: Any) -> bool:
    return isinstance(model, Forest) or reader_of(model) is not None or _from_library(model, "catboost")


def _from_library(model: Any, library: str) -> bool:
    return any(kind.__module__.partition(".")[0] == library for kind in type(model).__mro__)


def _votes(model: Any) -> bool:
    """scikit-learn's tree and forest classifiers add up probabilities, not log-odds."""
    boosted = hasattr(model, "decision_function") or any(
        _from_library(model, n) for n in ("xgboost", "lightgbm")
    )
    return reader_of(model) is not None and hasattr(model, "predict_proba") and not boosted


def _link_function(model: Any) -> Callable[[Any], Any]:
    if _from_library(model, "torch"):
        import torch

        return torch.no_grad()(lambda rows: _forward(model, _tensor(model, rows)).cpu().double().numpy())
    if hasattr(model, "decision_function"):
        return model.decision_function
    if hasattr(model, "predict_proba"):
        least = _LEAST_VOTE if _votes(model[-1] if hasattr(model, "steps") else model) else _LEAST_PROBABILITY
        return lambda rows: logit(np.clip(model.predict_proba(rows)[:, -1].astype(float), least, 1 - least))
    if hasattr(model, "predict") or callable(model):
        return getattr(model, "predict", model)
    raise InputError(f"A {type(model).__name__} cannot predict. Pass a fitted model or a function.")


def _tensor(module: Any, rows: Any) -> Any:
    import torch

    like = next(module.parameters(), torch.zeros(0, dtype=torch.float64))
    return torch.tensor(np.asarray(rows, dtype=float), dtype=like.dtype, device=like.device)


def _forward(module: Any, rows: Any) -> Any:
    """Dropout and batch statistics would pass for heterogeneity, so they are off for the call."""
    modes = [(part, part.training) for part in module.modules()]
    try:
        return module.eval()(rows)
    finally:
        for part, training in modes:
            part.training = training
