"""The readable model as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from ..errors import InputError, unknown_name
from ..labels import level_name
from ..model.scale import better_scale, with_variance
from ..sample import Sample
from ..sample.estimator_input import fitted_input, new_input
from ..sample.features import as_frame, decode, is_table
from ..targets import Amount, Binary, Continuous, Target
from ..targets.link import Forecast
from ..threads import one_thread
from .fitting import Limits, ReadableFit
from .plan import Advice

_LINKS = ("auto", "identity", "log")


class _Readable(BaseEstimator):
    def __init__(
        self,
        *,
        max_pairs: int = 20,
        max_features: int | None = None,
        monotone: Mapping[str, str] | None = None,
        pairs: Sequence[tuple[str, str]] = (),
        keep: Sequence[str] = (),
    ) -> None:
        self.max_pairs = max_pairs
        self.max_features = max_features
        self.monotone = monotone
        self.pairs = pairs
        self.keep = keep

    def fit(self, X: Any, y: Any, *, weights: Any = None, groups: Any = None, time: Any = None) -> Self:
        """Choose the terms and fit them.

        Parameters
        ----------
        X
            A pandas, polars or Arrow table, which may hold text, dates and missing values; or an array of
            numbers, whose columns are x0, x1 and so on.
        y
            The outcome of each row.
        weights
            Sampling weights. Only their ratios count, so a weight of 2 is not a second row.
        groups, time
            Which rows depend on each other. Effects are then shrunk further, and pairs are tried on whole
            groups or on later rows.

        Returns
        -------
        self
        """
        if self.max_pairs < 0 or (self.max_features is not None and self.max_features < 1):
            raise InputError("max_pairs must be at least 0, and max_features at least 1 or None.")
        if any(len({*pair}) != 2 or isinstance(pair, str) for pair in self.pairs):
            raise InputError('Each of the pairs needs two different columns, as in [("age", "dose")].')
        encoded, self.features_ = fitted_input(self, X)
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        target = self._target(column_or_1d(y, warn=True))
        sample = Sample.of(encoded, target, groups=groups, weights=weights, time=time)
        keep = (self.keep,) if isinstance(self.keep, str) else tuple(self.keep)
        limits = Limits(self.max_pairs, self.max_features, dict(self.monotone or {}), keep)
        with one_thread():
            sample = self._scaled(replace(sample, features=self.features_))
            fitted = ReadableFit.chosen(sample, limits, Advice(pairs=tuple(self.pairs)))
            self.model_ = fitted.monotone(limits.monotone).model("y")
        return self

    def _target(self, y: np.ndarray) -> Target:
        raise NotImplementedError

    def _scaled(self, sample: Sample) -> Sample:
        return sample

    def _forecast(self, X: Any) -> Forecast:
        X = as_frame(X) if is_table(X) and not isinstance(X, pd.DataFrame) else X
        encoded = new_input(self, X)
        # Only the table itself still tells an unseen level from a missing one.
        table = as_frame(X) if is_table(X) else decode(encoded, self.features_)
        if not hasattr(self, "feature_names_in_"):
            table = table.set_axis([feature.name for feature in self.features_], axis=1)
        return self.model_.forecast(self.model_.encoded(table), len(table))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class ReadableClassifier(ClassifierMixin, _Readable):
    """A logistic model of shrunk curves, levels and a few pairs, for two classes.

    Parameters
    ----------
    max_pairs
        The most pairs. With 0 the model is additive.
    max_features
        The most features. By default, all that are of use.
    monotone
        Such as ``{"income": "down"}``: "up", "down" or "auto" for each number that is bounded.
    pairs
        Pairs that enter first, whatever the evidence, such as those that hold in an audit.
    keep
        Features that always stay, with their line or levels not shrunk.

    Attributes
    ----------
    model_ : ReadableModel
        Its `terms` are the effects, and `to_json` gives the file that `holdsup predict` reads.
    classes_ : ndarray
        The model gives the log-odds of the second.

    Examples
    --------
    >>> from holdsup.kernels.portfolio import credit_portfolio
    >>> X = credit_portfolio()
    >>> y = X.pop("default")
    >>> ReadableClassifier(monotone={"income": "down"}).fit(X, y).predict_proba(X[:3]).shape
    (3, 2)
    """

    def _target(self, y: np.ndarray) -> Target:
        if pd.isna(y).any():
            raise InputError("y holds NaN or another missing value. Remove those rows.")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) > 2:
            raise InputError("Only binary classification is supported. For grades, use OrdinalDecomposition.")
        if len(self.classes_) < 2:
            raise InputError("y has one class. Pass rows of both.")
        return Binary(codes.astype(float), (level_name(self.classes_[0]), level_name(self.classes_[1])))

    def decision_function(self, X: Any) -> np.ndarray:
        """(rows,) the log-odds of the second class."""
        return self._forecast(X).eta

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, 2) the chance of each class."""
        return expit(self.decision_function(X)[:, None] * [-1, 1])

    def predict(self, X: Any) -> np.ndarray:
        """(rows,) the likelier class."""
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        assert tags.classifier_tags is not None
        tags.classifier_tags.multi_class = False
        return tags


class ReadableRegressor(RegressorMixin, _Readable):
    """A model of shrunk curves, levels and a few pairs, for a number.

    Parameters
    ----------
    max_pairs, max_features, monotone, pairs, keep
        As in `ReadableClassifier`.
    link
        Whether effects add ("identity") or multiply ("log"). With "auto" the data chooses.

    Attributes
    ----------
    model_ : ReadableModel
        Its `terms` are the effects, and `to_json` gives the file that `holdsup predict` reads.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> model = ReadableRegressor().fit(X, X[:, 0] * X[:, 1])
    >>> [term.title for term in model.model_.terms]
    ['x0', 'x1', 'x0 × x1']
    """

    def __init__(
        self,
        *,
        max_pairs: int = 20,
        max_features: int | None = None,
        monotone: Mapping[str, str] | None = None,
        pairs: Sequence[tuple[str, str]] = (),
        keep: Sequence[str] = (),
        link: Literal["auto", "identity", "log"] = "auto",
    ) -> None:
        super().__init__(
            max_pairs=max_pairs, max_features=max_features, monotone=monotone, pairs=pairs, keep=keep
        )
        self.link = link

    def _target(self, y: np.ndarray) -> Target:
        return Continuous(check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"))

    def _scaled(self, sample: Sample) -> Sample:
        y = sample.target.y
        if self.link not in _LINKS:
            raise unknown_name("link", self.link, _LINKS)
        if self.link == "identity" or not np.ptp(y):
            return sample
        if self.link == "auto":
            return sample.with_target(better_scale(sample))
        if y.min() < 0:
            raise InputError('y has negative values, which a log link cannot fit. Use link="identity".')
        return sample.with_target(with_variance(sample.with_target(Amount(y))))

    def predict(self, X: Any) -> np.ndarray:
        """(rows,) the expected outcome."""
        return self._forecast(X).expected
