"""The rows that are partitioned, and how each column is read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np

from ..errors import InputError, unknown_name
from ..sample.features import Feature
from .rules import Column, Rule

Kind = Literal["continuous", "ordinal", "nominal"]
ScoreFn = Callable[[np.ndarray], float]
"""The heterogeneity of the rows in a boolean mask. NaN, or a ValueError, rules the region out."""

ORDINAL_BELOW = 10
"""A number with fewer values is read as levels."""


@dataclass(frozen=True, eq=False)
class Space:
    """What a finder is given. X is (rows, features) as `features.encode` gives it.

    feature:    the column whose effect is studied, and `candidates` those that may be split on.
    weights:    (rows,), which average 1.
    scale:      the standard deviation of the predictions, to which thresholds are relative.
    """

    X: np.ndarray
    features: tuple[Feature, ...]
    kinds: tuple[Kind, ...]
    weights: np.ndarray
    feature: int = 0
    candidates: tuple[int, ...] = ()
    scale: float = 1.0

    @classmethod
    def of(
        cls,
        X: np.ndarray,
        features: Sequence[Feature],
        weights: np.ndarray,
        kinds: Mapping[str, Kind] | None = None,
    ) -> Self:
        """Unless `kinds` says otherwise, fewer than ten whole numbers are ordinal."""
        X = np.asfortranarray(X)
        found: dict[str, Kind] = {
            feature.name: _kind(feature, x) for feature, x in zip(features, X.T, strict=True)
        }
        for name, kind in (kinds or {}).items():
            if name not in found:
                raise unknown_name("column", name, found)
            if kind not in get_args(Kind):
                raise unknown_name("kind of feature", kind, get_args(Kind))
            if kind == "continuous" and found[name] == "nominal":
                raise InputError(f"{name!r} holds categories, so it can only be ordinal or nominal.")
            found[name] = kind
        return cls(X, tuple(features), tuple(found.values()), weights / weights.mean())

    def about(self, feature: int, candidates: Sequence[int] | None = None) -> Self:
        """The same rows, for another feature. By default every other column may be split on."""
        listed = range(len(self.features)) if candidates is None else dict.fromkeys(candidates)
        return replace(self, feature=feature, candidates=tuple(k for k in listed if k != feature))

    def __len__(self) -> int:
        return len(self.X)

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def index(self, name: str) -> int:
        if name not in self.names:
            raise unknown_name("column", name, self.names)
        return self.names.index(name)

    def mask(self, rule: Rule) -> np.ndarray:
        return rows_in(rule, self.X, self.names)

    def column(self, name: str) -> Column:
        j = self.index(name)
        x, gaps = self.X[:, j], np.isnan(self.X[:, j])
        few = self.kinds[j] != "continuous" and not self.features[j].categorical
        return Column(self.features[j], tuple(np.unique(x[~gaps]).tolist()) if few else (), bool(gaps.any()))


def rows_in(rule: Rule, X: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """(rows,) which rows of an encoded matrix, whose columns are `names`, meet the rule."""
    inside = np.ones(len(X), dtype=bool)
    for condition in rule:
        inside &= condition.met(X[:, names.index(condition.feature)])
    return inside


def _kind(feature: Feature, x: np.ndarray) -> Kind:
    if feature.categorical:
        return "nominal"
    # The first rows settle it for most columns, without a sort of them all.
    for part in (x[:200], x):
        values = np.unique(part[~np.isnan(part)])
        if len(values) >= ORDINAL_BELOW or (values % 1).any():
            return "continuous"
    return "ordinal"
