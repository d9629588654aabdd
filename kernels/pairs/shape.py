"""What a pair looks like: one feature's curve at a few values of the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..features import Feature
from ..sample import Sample
from ..terms import TermModel
from . import Pair

_POINTS = 25
_LINES = 4
_FEWEST_ROWS = 5


@dataclass(frozen=True)
class Shape:
    """eta over `feature`, a line for each of a few values of `partner`, the rest at their average.

    x:      (points,) encoded values, and `x_labels` the same in the user's terms.
    eta:    (lines, points), NaN where hardly any row is near.
    errors: (lines, points) standard errors that treat rows as independent.
    """

    feature: Feature
    partner: Feature
    x: np.ndarray
    x_labels: list[str]
    line_labels: list[str]
    eta: np.ndarray
    errors: np.ndarray
    contrast: dict[str, Any] | None
    """Going from `low` to `high` of `feature` changes eta by `effects[k]` where `partner` is `at[k]`."""


def shapes(sample: Sample, entered: Sequence[Pair], wanted: Sequence[Pair]) -> list[Shape]:
    """The shapes of the `wanted` pairs, each fitted beside the pairs that entered before it."""
    model, found = TermModel.additive(sample), {}
    for pair in entered:
        model = model.with_pair(pair)
        if pair in wanted:
            found[pair] = _shape(model, pair)
    return [found[pair] for pair in wanted]


def _shape(model: TermModel, pair: Pair) -> Shape:
    sample = model.fit.sample

    def suits_the_axis(j: int) -> tuple[bool, bool, int]:
        feature = sample.features[j]
        return not feature.categorical, bool(feature.period), min(len(np.unique(sample.X[:, j])), _POINTS - 1)

    along, across = sorted(pair, key=suits_the_axis, reverse=True)
    feature, partner = sample.features[along], sample.features[across]
    points = int(np.clip(len(sample) // 60, 4, _POINTS))
    x, point = stand_ins(feature, sample.X[:, along], _POINTS, np.linspace(0.02, 0.98, points))
    at, line = stand_ins(partner, sample.X[:, across], _LINES, np.array([0.1, 0.5, 0.9]))
    X = np.zeros((len(at) * len(x), sample.X.shape[1]))
    X[:, along], X[:, across] = np.tile(x, len(at)), np.repeat(at, len(x))
    keys = [*pair, pair]
    columns = np.concatenate([model.terms[key].columns(X) for key in keys], axis=1)
    chosen = np.concatenate([np.flatnonzero(model.fit.block(key)) for key in keys])
    eta = (model.fit.intercept + columns @ model.fit.coef[chosen]).reshape(len(at), len(x))
    variances = ((columns @ model.fit.covariance()[np.ix_(chosen, chosen)]) * columns).sum(axis=1)
    errors = np.sqrt(np.maximum(variances, 0)).reshape(eta.shape)
    rows = np.zeros((len(at) + 1, len(x) + 1))
    np.add.at(rows, (line, point), 1)
    eta[rows[:-1, :-1] < _FEWEST_ROWS] = np.nan
    drawn = ~np.isnan(eta).all(axis=1)
    at, eta, errors = at[drawn], eta[drawn], errors[drawn]
    x_labels, line_labels = [feature.label(v) for v in x], [partner.label(v) for v in at]
    contrast = _contrast(eta, errors, x_labels, line_labels)
    named = contrast and {"feature": feature.name, "partner": partner.name} | contrast
    return Shape(feature, partner, x, x_labels, line_labels, eta, errors, named)


def stand_ins(
    feature: Feature, x: np.ndarray, most: int, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Values that stand for a feature, and each row's nearest one (-1 for none)."""
    off_line = ~feature.on_line(x)
    values, counts = np.unique(x[~off_line], return_counts=True)
    if feature.categorical:
        values = np.sort(values[np.argsort(-counts, kind="stable")[:most]])
    elif len(values) > most:
        # Three digits of the spread read well, and are no row's own value.
        digits = 2 - int(np.floor(np.log10(values[-1] - values[0])))
        values = np.unique(np.quantile(x[~off_line], shares, method="inverted_cdf").round(digits))
    nearest = np.searchsorted((values[1:] + values[:-1]) / 2, x)
    nearest[off_line | (feature.categorical & ~np.isin(x, values))] = -1
    for code in (*feature.special, np.nan):
        if (rows := np.isnan(x) if np.isnan(code) else x == code).mean() >= 0.02:
            nearest[rows], values = len(values), np.r_[values, code]
    return values, nearest


def _contrast(
    eta: np.ndarray, errors: np.ndarray, points: list[str], lines: list[str]
) -> dict[str, Any] | None:
    """The two points and two lines whose difference of differences is largest for its error."""
    rise = eta[:, None, :] - eta[:, :, None]
    noise = errors[:, None, :] ** 2 + errors[:, :, None] ** 2
    clarity = np.abs(rise[:, None] - rise[None, :]) / np.sqrt(noise[:, None] + noise[None, :] + 1e-300)
    clarity = np.triu(np.nan_to_num(clarity))
    if not clarity.any():
        return None
    first, second, low, high = np.unravel_index(clarity.argmax(), clarity.shape)
    effects = [float(rise[line, low, high]) for line in (first, second)]
    return {"low": points[low], "high": points[high], "at": [lines[first], lines[second]], "effects": effects}
