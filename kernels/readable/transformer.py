"""Recommendations as a scikit-learn transformer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..errors import InputError, unknown_name
from ..model.basis import basis_for
from ..model.codings import Bins, Coding, Flexible, by_name, flags_for
from ..model.term import Factor, Term
from ..sample.estimator_input import fitted_input, new_input
from ..sample.features import Feature
from .building import form_of, main_coding
from .plan import Advice, Spec, plan

_KEYS = ("exclusion", "nonlinear", "interaction", "cyclical_bins")
_MOST_COLUMNS = 20_000


class RecommendedTerms(TransformerMixin, BaseEstimator):
    """Turns a table into the columns of a linear, logistic or Cox model that follows recommendations.

    recommendations: as in recommendations.json: {"exclusion": [names], "nonlinear": [names], "interaction":
                     {name: [partners]}}, and "cyclical_bins": {name: {"period": p, "split_points": [...]}}.
    variant:         "baseline" applies none of them, "exclusion", "nonlinear" (with the bins) and
                     "interaction" one kind, and "all" every one.
    curve:           "spline", of `spline_columns` columns, or "square".
    n_bins:          a non-linear feature with at most this many values gets an indicator for each.
    hierarchy:       a pair with an excluded partner is dropped ("drop"), or spares the partner ("keep").
    keep:            features that are never excluded.
    groups:          {name: [columns]}, for a feature that X holds as several columns.

    Fitted, it has `terms_`, and `skipped_`: the pairs that were dropped with a partner.
    """

    def __init__(
        self,
        recommendations: Mapping[str, Any] | None = None,
        variant: str = "all",
        *,
        curve: str = "spline",
        spline_columns: int = 5,
        n_bins: int = 10,
        hierarchy: str = "drop",
        keep: Sequence[str] = (),
        groups: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.recommendations = recommendations
        self.variant = variant
        self.curve = curve
        self.spline_columns = spline_columns
        self.n_bins = n_bins
        self.hierarchy = hierarchy
        self.keep = keep
        self.groups = groups

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.spline_columns < 3 or self.n_bins < 2:
            raise InputError("spline_columns must be at least 3, and n_bins at least 2.")
        X, self.features_ = fitted_input(self, X)
        features, values = {f.name: f for f in self.features_}, by_name(X, self.features_)
        rules = {"curve": self.curve, "hierarchy": self.hierarchy, "keep": self._columns(self.keep)}
        specs, self.skipped_ = plan(list(features), self._advice(), self.variant, **rules)
        factors, self.terms_ = {}, []
        for spec in specs:
            if spec.parts:
                self.terms_.append(Term("pair", tuple(factors[name] for name in spec.features)))
            else:
                name = spec.features[0]
                factors[name] = Factor.of(self._coding(spec, features[name], values[name]), values)
                self.terms_.append(Term(form_of(factors[name].coding), (factors[name],)))
        if (width := sum(term.width for term in self.terms_)) > _MOST_COLUMNS:
            widest = max(self.terms_, key=lambda term: term.width).title
            raise InputError(
                f"The terms need {width:,} columns, and the limit is {_MOST_COLUMNS:,}. "
                f"Pool the levels of {widest}, or leave it out."
            )
        return self

    def transform(self, X: Any) -> np.ndarray:
        X = new_input(self, X)
        values = by_name(X, self.features_)
        return np.hstack([X[:, :0], *(term.columns(values) for term in self.terms_)])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        features = {feature.name: feature for feature in self.features_}
        if input_features is not None:
            if len(input_features) != len(features):
                raise InputError(f"input_features should have length equal to {len(features)}, as in fit.")
            if hasattr(self, "feature_names_in_") and list(input_features) != list(features):
                raise InputError("input_features is not equal to feature_names_in_.")
            renamed = zip(features.values(), input_features, strict=True)
            features = {feature.name: replace(feature, name=str(name)) for feature, name in renamed}
        names, seen = [], Counter[str]()
        for name in (name for term in self.terms_ for name in term.names(features)):
            seen[name] += 1
            names.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
        return np.array(names, dtype=object)

    def _columns(self, names: Sequence[str]) -> tuple[str, ...]:
        """The columns that the names stand for. One name may stand alone."""
        groups = self.groups or {}
        names = [names] if isinstance(names, str) else names
        return tuple(str(column) for name in names for column in groups.get(name, [name]))

    def _advice(self) -> Advice:
        given = self.recommendations or {}
        for key in given.keys() - _KEYS:
            raise unknown_name("kind of recommendation", key, _KEYS)
        pairs = [
            pair
            for name, partners in given.get("interaction", {}).items()
            for pair in product(self._columns([name]), self._columns(partners))
        ]
        for a in (a for a, b in pairs if a == b):
            raise InputError(f"{a!r} is its own partner. List it under nonlinear for a curve.")
        bins = {}
        for name, cycle in given.get("cyclical_bins", {}).items():
            if not isinstance(cycle, Mapping) or not cycle.get("period") or "split_points" not in cycle:
                raise InputError(f"The bins of {name!r} need a period and split_points.")
            starts = sorted({float(start) for start in cycle["split_points"]})
            bins[name] = cycle["period"], tuple(starts or [0.0])
        excluded, curved = (self._columns(given.get(key, ())) for key in ("exclusion", "nonlinear"))
        return Advice(excluded, curved, tuple(pairs), bins)

    def _coding(self, spec: Spec, feature: Feature, x: np.ndarray) -> Coding:
        """Codings of full rank, each with a reference level, since the model on top may have no penalty."""
        most = len(feature.levels) if feature.categorical else self.n_bins
        basis = basis_for(feature, x, self.spline_columns, most_levels=most)
        if feature.categorical:
            basis = replace(basis, levels=basis.levels[1:])
        coding = main_coding(spec, feature, x, basis)
        if isinstance(coding, Flexible) and basis.cuts:
            return Bins(feature.name, flags_for(feature, x), tuple(np.unique(x[feature.on_line(x)]).tolist()))
        return coding

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
