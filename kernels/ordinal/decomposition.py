"""A classifier for ordered classes, made of binary ones."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from ..errors import InputError, unknown_name
from ..model.basis import Basis, basis_for
from ..sample.estimator_input import fitted_input, new_input, weight_keyword
from ..threads import unlogged
from ..trees.forest import row_weights
from .classifiers import base_classifier, for_question
from .metrics import positions
from .questions import DECOMPOSITIONS, distribution, median_grade, questions

_MOST_LEVELS = 256


class OrdinalDecomposition(ClassifierMixin, BaseEstimator):
    """Fits one binary classifier for each step between classes.

    estimator:        "logistic", "svm", "rf", "xgb", or any classifier with `predict_proba`.
    decomposition:    "one-vs-following" asks all rows whether they are above a class, "one-vs-next" asks
                      the rows of a class and the next, and "continuation-ratio" those that reach the class.
    order:            the classes from lowest to highest. By default, a Categorical's or the numbers'.
    estimator_params: settings laid over the base classifier's.
    decision:         `predict` gives the "mode", or the "median", which has the smaller absolute error.
    random_state:     seeds the named classifiers.

    Fitted, it has `classes_` in their order, which the columns of `predict_proba` follow, and `estimators_`.
    """

    def __init__(
        self,
        estimator: Any = "logistic",
        decomposition: str = "one-vs-following",
        order: Sequence[Any] | None = None,
        *,
        estimator_params: dict[str, Any] | None = None,
        decision: str = "mode",
        random_state: Any = 42,
    ) -> None:
        self.estimator = estimator
        self.decomposition = decomposition
        self.order = order
        self.estimator_params = estimator_params
        self.decision = decision
        self.random_state = random_state

    @unlogged()  # pyright: ignore[reportCallIssue]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.decomposition not in DECOMPOSITIONS:
            raise unknown_name("decomposition", self.decomposition, DECOMPOSITIONS)
        if self.decision not in ("mode", "median"):
            raise unknown_name("decision", self.decision, ("mode", "median"))
        base = base_classifier(self.estimator, self.estimator_params or {}, self.random_state)
        X, self.features_ = fitted_input(self, X)
        self.classes_, grade = self._grades(y)
        check_consistent_length(X, grade)
        weights = None if sample_weight is None else row_weights(sample_weight, len(X))
        if weights is not None:
            X, grade, weights = X[weights > 0], grade[weights > 0], weights[weights > 0]
        self._learn_encoding(X, weights)
        design = self._design(X)
        self.present_, self.estimators_ = np.unique(grade), []
        for rows, above in questions(grade, self.decomposition):
            answers = above.astype(int)
            model = for_question(base, answers, self.random_state)
            extra = {} if weights is None else {weight_keyword(model): weights[rows]}
            self.estimators_.append(model.fit(design[rows], answers, **extra))
        return self

    def transform_features(self, X: Any) -> np.ndarray:
        """What the base classifiers see: scaled numbers, then indicators of levels and of missing values."""
        return self._design(new_input(self, X))

    def predict_proba(self, X: Any) -> np.ndarray:
        design = self.transform_features(X)
        above = np.empty((len(design), len(self.estimators_)))
        for at, model in enumerate(self.estimators_):
            above[:, at] = model.predict_proba(design)[:, 1]
        return distribution(above, self.decomposition, self.present_, len(self.classes_))

    def predict(self, X: Any) -> np.ndarray:
        chances = self.predict_proba(X)
        return self.classes_[chances.argmax(axis=1) if self.decision == "mode" else median_grade(chances)]

    def _grades(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        order = self.order
        dtype: Any = getattr(y, "dtype", None)
        if order is None and getattr(dtype, "ordered", False):
            order = y.dtype.categories
        labels = column_or_1d(np.asarray(y) if isinstance(dtype, pd.CategoricalDtype) else y, warn=True)
        if pd.isna(labels).any():
            raise InputError("y contains NaN. Remove the rows that have no label.")
        if order is None:
            labels = pd.Series(labels).infer_objects().to_numpy()
            check_classification_targets(labels)
            order = np.unique(labels)
            # With two classes, either order gives the same model.
            if len(order) > 2 and order.dtype.kind not in "iufb":
                raise InputError(
                    f"The labels, such as {order[0]!r}, are text in no order. Pass order=[lowest, ..., "
                    "highest], or y as an ordered Categorical."
                )
        grade = positions(labels, order)
        classes = np.array(order)
        # The classes are as y spells them, so that a prediction compares equal to a label.
        return classes.astype(labels.dtype) if labels.dtype.kind in "iuf" else classes, grade

    def _learn_encoding(self, X: np.ndarray, weights: np.ndarray | None) -> None:
        self.numbers_ = [
            j
            for j, feature in enumerate(self.features_)
            if not feature.categorical and not np.isnan(X[:, j]).all()
        ]
        self.scaler_ = (
            StandardScaler().fit(X[:, self.numbers_], sample_weight=weights) if self.numbers_ else None
        )
        self.indicators_ = [
            basis_for(feature, x, _MOST_LEVELS)
            if feature.categorical
            else Basis(missing=bool(np.isnan(x).any()))
            for feature, x in zip(self.features_, X.T, strict=True)
        ]

    def _design(self, X: np.ndarray) -> np.ndarray:
        scaled = [np.nan_to_num(self.scaler_.transform(X[:, self.numbers_]))] if self.scaler_ else []
        return np.hstack(
            [*scaled, *(basis.columns(x) for basis, x in zip(self.indicators_, X.T, strict=True))]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
