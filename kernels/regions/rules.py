"""Conditions on one feature, rules made of them, and both as text."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import InputError, unknown_name
from ..sample.features import Feature

_COMPARISON = re.compile(r"\s*(<=|>=|≤|≥|!=|≠|==|=|<|>|in\b|is\b)\s*(.+?)( or missing)?\s*", re.DOTALL)


@dataclass(frozen=True)
class Condition:
    """The encoded value is one of `levels`, or else low <= value < high. `missing` lets a missing one in."""

    feature: str
    low: float | None = None
    high: float | None = None
    levels: tuple[float, ...] | None = None
    missing: bool = False

    def met(self, x: np.ndarray) -> np.ndarray:
        if self.levels is not None:
            inside = np.isin(x, self.levels)
        else:
            low, high = -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high
            inside = (x >= low) & (x < high)
        return inside | np.isnan(x) if self.missing else inside

    def within(self, other: "Condition") -> "Condition":
        """Where both hold."""
        missing = self.missing and other.missing
        for listed, rest in ((self, other), (other, self)):
            if listed.levels is not None:
                levels = np.array(listed.levels)
                return Condition(
                    self.feature, levels=tuple(levels[rest.met(levels)].tolist()), missing=missing
                )
        low = max((end for end in (self.low, other.low) if end is not None), default=None)
        high = min((end for end in (self.high, other.high) if end is not None), default=None)
        return Condition(self.feature, low, high, None, missing)

    def to_dict(self, feature: Feature) -> dict[str, Any]:
        """A category's levels go by name, and a number's by value."""
        levels = self.levels and [feature.label(v) if feature.categorical else v for v in self.levels]
        listed = None if levels is None else list(levels)
        return {"feature": self.feature, "low": self.low, "high": self.high} | {
            "levels": listed,
            "missing": self.missing,
        }

    @classmethod
    def from_dict(cls, given: Mapping[str, Any], feature: Feature) -> Self:
        levels = given["levels"]
        if levels is not None:
            levels = tuple(_value(feature, level) for level in levels)
        return cls(feature.name, given["low"], given["high"], levels, given["missing"])


Rule = tuple[Condition, ...]
"""All of its conditions, of which there is at most one for each feature."""


def narrowed(rule: Rule, condition: Condition) -> Rule:
    if all(own.feature != condition.feature for own in rule):
        return (*rule, condition)
    return tuple(own.within(condition) if own.feature == condition.feature else own for own in rule)


@dataclass(frozen=True)
class Column:
    """What a feature's text needs: an ordinal number's `values`, and whether the column has `gaps`.

    A column that is `pooled` has rare levels, which have no name here and go with the missing values.
    """

    feature: Feature
    values: tuple[float, ...] = ()
    gaps: bool = False
    pooled: bool = False

    def text(self, condition: Condition) -> str:
        name, levels = self.feature.name, condition.levels
        if levels is None and len(inside := np.array(self.values)[condition.met(np.array(self.values))]) == 1:
            levels = (float(inside[0]),)
        low, high = (None if end is None else self._label(end) for end in (condition.low, condition.high))
        absent = " or ".join(["missing"] * self.gaps + ["rare"] * self.pooled)
        if levels == ():
            return f"{name} is {absent or 'missing'}"
        if levels is not None:
            said = self._listed(levels)
        elif low is None:
            said = f"{name} is known" if high is None else f"{name} < {high}"
        else:
            said = f"{name} ≥ {low}" if high is None else f"{low} ≤ {name} < {high}"
        return f"({said} or {absent})" if condition.missing and absent else said

    def _listed(self, levels: Collection[float]) -> str:
        name, others = self.feature.name, sorted(set(range(len(self.feature.levels))) - set(levels))
        if self.feature.categorical and not others:
            return f"{name} is {'common' if self.pooled else 'known'}"
        negated = self.feature.categorical and not self.pooled and len(others) + 2 < len(levels)
        labels = [self._label(level) for level in (others if negated else levels)]
        if len(labels) == 1:
            return f"{name} {'≠' if negated else '='} {labels[0]}"
        return f"{name} {'not in' if negated else 'in'} {{{', '.join(labels)}}}"

    def _label(self, value: float) -> str:
        if self.feature.kind == "number":
            return np.format_float_positional(value, precision=12, fractional=False, trim="-")
        if self.feature.kind == "date" and value % 1:
            return str(pd.Timestamp(value, unit="D").round("s"))
        return self.feature.label(value)


def parse(text: str, features: Mapping[str, Feature]) -> Rule:
    """A rule as it is printed, such as `workingday = 1 and 0.2 <= temp < 0.49 and season in {a, b}`."""
    rule: Rule = ()
    # An "and" inside a name or a level is followed by no comparison of a known feature.
    pending = ""
    for piece in reversed(text.split(" and ")):
        pending = f"{piece} and {pending}" if pending else piece
        if found := _clause(pending.strip(), features):
            rule, pending = (*found, *rule), ""
    if pending or not rule:
        raise InputError(
            f"Cannot read {pending!r} as a condition. Name a column, as in 'age < 30' or 'grade in {{A, B}}'."
        )
    joined: Rule = ()
    for condition in rule:
        joined = narrowed(joined, condition)
    return joined


def _clause(text: str, features: Mapping[str, Feature]) -> Rule:
    if text.startswith("(") and text.endswith(" or missing)"):
        text = text[1:-1]
    for name in sorted(features, key=len, reverse=True):
        feature = features[name]
        if between := re.fullmatch(rf"(.+?)\s*(?:<=|≤)\s*({re.escape(name)}\s*<.+)", text):
            low = Condition(name, low=_value(feature, between[1]), missing=True)
            return (low, *_clause(between[2], {name: feature}))
        rest = re.sub(r"^\s+not in\b", " != ", text.removeprefix(name))
        if text.startswith(name) and (match := _COMPARISON.fullmatch(rest)):
            return (
                replace(
                    _compared(feature, match[1], match[2]), missing=bool(match[3]) or rest == " is missing"
                ),
            )
    return ()


def _compared(feature: Feature, sign: str, given: str) -> Condition:
    name = feature.name
    if sign == "is" and given in ("missing", "known"):
        return Condition(name, levels=() if given == "missing" else None)
    if sign in ("<", "<=", "≤", ">", ">=", "≥"):
        if feature.categorical:
            raise InputError(
                f"{name!r} is a category, so it has no {sign}. List its levels: {name} in {{a, b}}."
            )
        cut = _value(feature, given)
        cut = float(np.nextafter(cut, np.inf)) if sign in ("<=", "≤", ">") else cut
        return Condition(name, high=cut) if sign in ("<", "<=", "≤") else Condition(name, low=cut)
    listed = given[1:-1].split(",") if given[0] + given[-1] == "{}" else [given]
    levels = {_value(feature, level.strip()) for level in listed}
    if sign in ("!=", "≠"):
        if not feature.categorical:
            raise InputError(
                f"{name!r} is no category, so it has no {sign}. List the values that it may have."
            )
        levels = set(map(float, range(len(feature.levels)))) - levels
    return Condition(name, levels=tuple(sorted(levels)))


def _value(feature: Feature, given: Any) -> float:
    if not feature.categorical:
        return float(feature.encode(pd.Series([given]))[0] if isinstance(given, str) else given)
    if given not in feature.levels:
        raise unknown_name(f"level of {feature.name!r} called", given, feature.levels)
    return float(feature.levels.index(given))
