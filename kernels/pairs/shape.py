"""What a pair looks like: one feature's curve at a few values of the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..inference.influence import Influence
from ..model.smooth import TermFit
from ..model.term import Pair
from ..sample import Sample
from ..sample.features import Feature
from ..sample.grids import stand_ins

_POINTS = 25
_LINES = 4
_FEWEST_ROWS = 5


@dataclass(frozen=True)
class Shape:
    """eta over `feature`, a line for each of a few values of `partner`, the rest at their average.

    x:      (points,) encoded values, and `x_labels` the same in the user's terms.
    eta:    (lines, points), NaN where hardly any row is near.
    errors: (lines, points) standard errors.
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
    model, found = TermFit.additive(sample), {}
    for pair in entered:
        model = model.with_pair(pair)
        if pair in wanted:
            found[pair] = _shape(model, pair)
    return [found[pair] for pair in wanted]


def _shape(model: TermFit, pair: Pair) -> Shape:
    sample = model.fit.sample

    def suits_the_axis(j: int) -> tuple[bool, bool, int]:
        feature = sample.features[j]
        return not feature.categorical, bool(feature.period), min(len(np.unique(sample.X[:, j])), _POINTS - 1)

    along, across = sorted(pair, key=suits_the_axis, reverse=True)
    feature, partner = sample.features[along], sample.features[across]
    points = int(np.clip(len(sample) // 60, 4, _POINTS))
    x, point = stand_ins(feature, sample.X[:, along], _POINTS, np.linspace(0.02, 0.98, points))
    at, line = stand_ins(partner, sample.X[:, across], _LINES, np.array([0.1, 0.5, 0.9]))
    values = {feature.name: np.tile(x, len(at)), partner.name: np.repeat(at, len(x))}
    columns = np.concatenate([model.entries[key].columns(values) for key in (*pair, pair)], axis=1)
    chosen = model.fit.block(*pair, pair)
    eta = (model.fit.intercept + columns @ model.fit.coef[chosen]).reshape(len(at), len(x))
    errors = Influence(model.fit).uncertainty(chosen).errors(columns).reshape(eta.shape)
    rows = np.zeros((len(at) + 1, len(x) + 1))
    np.add.at(rows, (line, point), 1)
    eta[rows[:-1, :-1] < _FEWEST_ROWS] = np.nan
    drawn = ~np.isnan(eta).all(axis=1)
    at, eta, errors = at[drawn], eta[drawn], errors[drawn]
    x_labels, line_labels = [feature.label(v) for v in x], [partner.label(v) for v in at]
    contrast = _contrast(eta, errors, x_labels, line_labels)
    named = contrast and {"feature": feature.name, "partner": partner.name} | contrast
    return Shape(feature, partner, x, x_labels, line_labels, eta, errors, named)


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
