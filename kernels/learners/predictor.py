"""A user's model of any kind, such as a Pipeline, which is known only through its predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ..errors import InputError
from ..sample import Sample
from ..sample.splits import thin
from ..trees import from_sklearn, reader_of
from . import Learner
from .frames import Types, accepted_frames, cannot_predict
from .probed import Probed, background_of
from .supplied import CHECKED_ROWS, Supplied

# A forest's risk can be exactly 0 or 1, which has no log-odds.
_LEAST_RISK = 1e-4
# With these settings, trees are refitted on their own columns in their own order.
_BY_POSITION = ("monotonic_cst", "interaction_cst")


@dataclass(frozen=True, eq=False)
class Scores:
    """One number a row from a model's `method`. With a `floor` they are risks, and become log-odds.

    `seen` holds its scores on the table. They put into the cache's key what a pickle leaves out: the code
    of the functions that it names.
    """

    model: Any
    method: str
    inputs: Callable[[np.ndarray], Any]
    floor: float | None = None
    seen: np.ndarray | None = None

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return self.of(self.inputs(X))

    def of(self, rows: Any) -> np.ndarray:
        values = _one_column(getattr(self.model, self.method)(rows), len(rows))
        return values if self.floor is None else logit(np.clip(values, self.floor, 1 - self.floor))


class Predictor(Supplied):
    """Anything with `predict_proba`, `decision_function` or `predict`, or a function of a DataFrame."""

    def __init__(self, model: Any, types: Types) -> None:
        self.fitted, self.types = model, dict(types)
        self.name = type(self.fitted).__name__
        methods = ("predict_proba", "decision_function", "predict", "__call__")
        method = next((method for method in methods if hasattr(self.fitted, method)), None)
        if method is None or isinstance(model, type):
            raise InputError(
                f"A {self.name} cannot predict. Pass a fitted model, its file or its MLflow URI."
            )
        self.method, self.estimator = method, hasattr(self.fitted, "__sklearn_tags__")
        if self.estimator:
            _check_fitted(self.fitted)
        self.classes = tuple(getattr(self.fitted, "classes_", ()))
        if len(self.classes) > 2:
            raise InputError(f"This {self.name} is multiclass. Fit one model a class.")
        self.loss = "a classifier's" if self.classes else "a regression's"

    def learner(self, missing: float | None = None) -> Learner | None:
        if not self.estimator:
            return None
        positional = any(self.fitted.get_params().get(name) is not None for name in _BY_POSITION)
        if reader_of(self.fitted) is from_sklearn and not positional:
            return Learner.of(self.fitted)
        return Learner(
            self.name, {"missing": missing} if missing is not None else {}, self.fitted, self.types
        )

    def notes(self) -> list[str]:
        if self.estimator:
            return []
        return [
            "The supplied model cannot be refitted, so the first learner stands in for it in every refit."
        ]

    def margin(self, sample: Sample, missing: float | None) -> Probed:
        predict = getattr(self.fitted, self.method)
        self.frames = accepted_frames(self.fitted, predict, sample, self.types, missing=missing)
        rows, scores = thin(sample, CHECKED_ROWS, 0), Scores(self.fitted, self.method, self.frames)
        try:
            scores = self._with_link(scores, rows)
            self.scores = replace(scores, seen=scores(rows.X))
        except InputError:
            raise
        except Exception as error:
            raise cannot_predict(error) from error
        return Probed(self.scores, background_of(sample.X, sample.weights))

    def on_table(self, table: pd.DataFrame) -> np.ndarray:
        rows = table[[name for name in self.frames.names if name in table]]
        return self.scores.of(rows.to_numpy() if self.frames.as_array else rows)

    def _with_link(self, scores: Scores, rows: Sample) -> Scores:
        """Settles `link`, and the method that gives the score without loss."""
        values, binary = scores(rows.X), rows.target.objective == "logistic"
        if not np.isfinite(values).all():
            raise InputError(
                f"The model gives no prediction for {(~np.isfinite(values)).sum():,} rows. If a number stood "
                "for a blank in its training, name it in --model-missing."
            )
        probabilities = self.method == "predict_proba"
        if binary and not probabilities and np.isin(values, (0, 1)).all():
            raise _labels_only()
        if probabilities and hasattr(self.fitted, "decision_function"):
            decision = replace(scores, method="decision_function")
            if np.allclose(expit(decision(rows.X)), values, atol=1e-6):
                self.link = "logistic"
                return decision
        if probabilities or (binary and self.method != "decision_function" and _are_risks(values)):
            self.link = "logistic"
            inside = np.minimum(values, 1 - values)
            return replace(scores, floor=inside[inside > 0].min(initial=_LEAST_RISK))
        self.link = "score" if binary else "logistic" if self.classes else "identity"
        return scores


def _are_risks(values: np.ndarray) -> bool:
    return bool(((values >= 0) & (values <= 1)).all())


def _labels_only() -> InputError:
    return InputError(
        "The model gives labels, and no probabilities or scores. Pass the classifier itself, or log a model "
        "whose predict returns the probability of the event."
    )


def _one_column(output: Any, rows: int) -> np.ndarray:
    """Of two probabilities that add up to one, the second."""
    try:
        values = np.asarray(pd.DataFrame(output) if isinstance(output, dict) else output, dtype=float)
    except (TypeError, ValueError):
        raise _labels_only() from None
    if values.shape == (rows, 2) and np.allclose(values.sum(axis=1), 1, atol=1e-4):
        return values[:, 1]
    if values.size != rows:
        raise InputError("The model has several outputs. Pass one that gives one number a row.")
    return values.reshape(rows)


def _check_fitted(estimator: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InputError(
            f"This {type(estimator).__name__} is not fitted. Fit it first, or pass it in `learners`."
        ) from None
