"""`find_regions`: where a fitted model gives one feature a different effect."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..attribution.explain import as_table
from ..errors import InputError, unknown_name
from ..sample.features import as_frame, describe, encode
from .ale import ALE, RHALE
from .dependence import ShapDependence
from .effect import Curve, Effect, Method
from .explained import Called, Explained, explained, is_trees
from .finders import FINDERS, Finder, LevelWise, NodeWise
from .partition import Partition, Region
from .pdp import PDP
from .proposers import Multiway, OneVsRest, Ordered, Quantiles, Subsets, Threshold
from .rules import Condition, Rule
from .space import Kind, Space

__all__ = [
    "ALE",
    "PDP",
    "RHALE",
    "Condition",
    "LevelWise",
    "Multiway",
    "NodeWise",
    "OneVsRest",
    "Ordered",
    "Partition",
    "Quantiles",
    "ShapDependence",
    "Subsets",
    "Threshold",
    "feature_effect",
    "find_regions",
]

METHODS: dict[str, Callable[[], Method]] = {"pdp": PDP, "ale": ALE, "rhale": RHALE, "shap": ShapDependence}
_MOST_ROWS = 100_000
_MOST_MASKED_ROWS = 1000
_SCALE_ROWS = 5000


@dataclass(frozen=True)
class FeatureEffect:
    """One feature's local effects, which any number of searches share. `score_fn` is None for a constant."""

    space: Space
    score_fn: Effect | None

    @classmethod
    def of(cls, model: Explained, space: Space, method: Method) -> "FeatureEffect":
        varies = len(np.unique(space.X[:, space.feature])) > 1
        return cls(space, method.effect(model, space) if varies else None)

    def find_regions(
        self, finder: str | Finder = "node_wise", split_on: Sequence[str] | None = None, **settings: Any
    ) -> Partition:
        space, chosen = self.space, _finder(finder, settings)
        if split_on is not None:
            names = [split_on] if isinstance(split_on, str) else split_on
            space = space.about(space.feature, [space.index(str(name)) for name in names])
        if self.score_fn is None:
            root = Region((), 0.0, len(space), 1.0, reason="The feature is constant, so it has no effect.")
            return Partition(space.names[space.feature], (root,), {})
        return chosen.find_regions(space, self.score_fn)

    def partition(self, rules: Sequence[Rule | str]) -> Partition:
        """The user's own regions, scored."""
        return Partition.from_rules(self.space, self._effect(), rules)

    def heterogeneity(self, mask: np.ndarray | None = None) -> float:
        return self._effect()(self.space.mask(()) if mask is None else mask)

    def curve(self, rule: Rule = ()) -> Curve:
        """The mean effect in a region, by default all rows."""
        return self._effect().curve(self.space.mask(rule))

    def _effect(self) -> Effect:
        if self.score_fn is None:
            raise InputError(f"{self.space.names[self.space.feature]!r} is constant, so it has no effect.")
        return self.score_fn


def find_regions(
    model: Any,
    X: Any,
    feature: str | int,
    method: str | Method = "pdp",
    finder: str | Finder = "node_wise",
    *,
    split_on: Sequence[str] | None = None,
    kinds: Mapping[str, Kind] | None = None,
    weights: Any = None,
    derivative: Any = None,
    shap_values: Any = None,
    max_rows: int | None = None,
    seed: int = 0,
    **settings: Any,
) -> Partition:
    """The regions in which the model gives `feature` different effects on its link scale.

    They describe the model, noise included: only the `regions` stage tests them on outcomes.
    `settings` go to a built-in finder (see `finders.Search`), and the rest to `feature_effect`.
    """
    chosen = _finder(finder, settings)
    given = {"derivative": derivative, "shap_values": shap_values, "max_rows": max_rows, "seed": seed}
    return feature_effect(model, X, feature, method, kinds=kinds, weights=weights, **given).find_regions(
        chosen, split_on
    )


def feature_effect(
    model: Any,
    X: Any,
    feature: str | int,
    method: str | Method = "pdp",
    *,
    kinds: Mapping[str, Kind] | None = None,
    weights: Any = None,
    derivative: Any = None,
    shap_values: Any = None,
    max_rows: int | None = None,
    seed: int = 0,
) -> FeatureEffect:
    """The local effects of a feature, which is a name or a position.

    model:       a tree model, a scikit-learn estimator, a PyTorch module or a function of rows like X.
    kinds:       "continuous", "ordinal" or "nominal" by column. An ordered Categorical is ordinal.
    derivative:  for RHALE, (rows, features) or a function of rows that gives it.
    shap_values: for SHAP dependence, (rows, features), in place of computing them.
    max_rows:    more are sampled down. By default 100,000, or 1,000 where SHAP values need masking.
    """
    method, frame = _method(method, model), as_frame(X := as_table(X))
    if not frame.size or (max_rows is not None and max_rows < 1):
        raise InputError(
            "There are no rows to explain. Give X rows and columns, and a max_rows of at least 1."
        )
    features = [describe(name, frame[name]) for name in frame.columns]
    given = X if isinstance(X, pd.DataFrame) else np.asarray(X)
    masked = isinstance(method, ShapDependence) and shap_values is None
    masked = masked and isinstance(explained(model, given[:1], encode(frame[:1], features)), Called)
    most = max_rows or (_MOST_MASKED_ROWS if masked else _MOST_ROWS)
    rows = np.sort(np.random.default_rng(seed).permutation(len(frame))[:most])
    weights = np.ones(len(frame)) if weights is None else np.asarray(weights, dtype=float)
    if weights.shape != (len(frame),) or not (np.isfinite(weights) & (weights > 0)).all():
        raise InputError("Give one positive weight for each row.")

    ordered: dict[str, Kind] = {
        n: "ordinal" for n, dtype in frame.dtypes.items() if getattr(dtype, "ordered", False)
    }
    ordered.update(kinds or {})
    space = Space.of(encode(frame.iloc[rows], features), features, weights[rows], ordered)
    j = _position(feature, X, space)
    given = given.take(rows, axis=0)
    subject = explained(model, given, space.X)
    if derivative is not None:
        slopes = _column("derivative", derivative(given), given.shape, j) if callable(derivative) else None
        subject.supplied["slopes"] = (
            _column("derivative", derivative, frame.shape, j)[rows] if slopes is None else slopes
        )
    if shap_values is not None:
        subject.supplied["shap"] = _column("shap_values", shap_values, frame.shape, j)[rows]
    few = np.arange(0, len(rows), len(rows) // _SCALE_ROWS + 1)
    scale = spread_of(explained(model, given.take(few, axis=0), space.X[few]), space.weights[few])
    return FeatureEffect.of(subject, replace(space, scale=scale).about(j), method)


def spread_of(model: Explained, weights: np.ndarray) -> float:
    """The standard deviation of the predictions."""
    predictions = model.predict()
    return float(
        np.sqrt(np.average((predictions - np.average(predictions, weights=weights)) ** 2, weights=weights))
    )


def _method(method: str | Method, model: Any) -> Method:
    if isinstance(method, str):
        if method not in METHODS:
            raise unknown_name("method", method, METHODS)
        method = METHODS[method]()
    if isinstance(method, RHALE) and is_trees(model):
        raise InputError(
            "RHALE needs a derivative, and a tree model is flat between its steps. Use ALE: method='ale'."
        )
    return method


def _finder(finder: str | Finder, settings: dict[str, Any]) -> Finder:
    if not isinstance(finder, str):
        if settings or not callable(getattr(finder, "find_regions", None)):
            raise InputError(
                "A finder object needs a method `find_regions(space, score_fn)`, and holds its own settings."
            )
        return finder
    if finder not in FINDERS:
        raise unknown_name("finder", finder, FINDERS)
    for name in settings.keys() - NodeWise.__dataclass_fields__.keys():
        raise unknown_name("setting", name, NodeWise.__dataclass_fields__)
    return FINDERS[finder](**settings)


def _position(feature: str | int, X: Any, space: Space) -> int:
    if isinstance(feature, str) or (isinstance(X, pd.DataFrame) and feature in X.columns):
        return space.index(str(feature))
    if not 0 <= feature < len(space.features):
        raise InputError(f"X has {len(space.features)} columns, so there is none at position {feature}.")
    return int(feature)


def _column(name: str, values: Any, shape: tuple[int, ...], j: int) -> np.ndarray:
    values = np.asarray(values, dtype=float)
    if values.shape != shape:
        raise InputError(f"{name} must have the shape of X, {shape}, and has {values.shape}.")
    return values[:, j]
