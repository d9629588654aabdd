"""What a pair looks like: one feature's curve at a few values of the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from ..inference.influence import Influence, Uncertainty
from ..labels import FEWEST_NAMED
from ..model.codings import Values
from ..model.smooth import TermFit
from ..model.term import Pair
from ..readable.knots import rounded
from ..sample import Sample
from ..sample.features import Feature
from ..sample.grids import stand_ins

_POINTS = 25
_LINES = 4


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
    """Going from `low` to `high` of `feature` changes eta by `effects[k]` where `partner` is `at[k]`.

    `difference` is the second effect less the first. `intervals` and `interval` are their 95% intervals.
    """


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
    columns, chosen = _columns(model, pair, values), model.fit.block(*pair, pair)
    uncertainty = Influence(model.fit).uncertainty(chosen)
    eta = (model.fit.intercept + columns @ model.fit.coef[chosen]).reshape(len(at), len(x))
    errors = uncertainty.errors(columns).reshape(eta.shape)
    rows = np.zeros((len(at) + 1, len(x) + 1))
    np.add.at(rows, (line, point), 1)
    eta[rows[:-1, :-1] < FEWEST_NAMED] = np.nan
    drawn = ~np.isnan(eta).all(axis=1)
    at, eta, errors = at[drawn], eta[drawn], errors[drawn]
    x_labels, line_labels = [feature.label(v) for v in x], [partner.label(v) for v in at]
    contrast = _contrast(model, pair, uncertainty, along, across)
    return Shape(feature, partner, x, x_labels, line_labels, eta, errors, contrast)


def _columns(model: TermFit, pair: Pair, values: Values) -> np.ndarray:
    return np.concatenate([model.entries[key].columns(values) for key in (*pair, pair)], axis=1)


def _contrast(
    model: TermFit, pair: Pair, uncertainty: Uncertainty, along: int, across: int
) -> dict[str, Any] | None:
    """Its four corners follow from the features alone, so the intervals need no allowance for a search."""
    sample = model.fit.sample
    feature, partner = sample.features[along], sample.features[across]
    step, at = ends(feature, sample.X[:, along]), ends(partner, sample.X[:, across])
    if not (step and at):
        return None
    corners = _columns(model, pair, {feature.name: np.tile(step, 2), partner.name: np.repeat(at, 2)})
    rises = corners[1::2] - corners[::2]
    contrasts = np.vstack([rises, rises[1] - rises[0]])
    effects = contrasts @ model.fit.coef[model.fit.block(*pair, pair)]
    intervals = effects[:, None] + np.outer(uncertainty.errors(contrasts), ndtri([0.025, 0.975]))
    return {
        "feature": feature.name,
        "partner": partner.name,
        "low": feature.label(step[0]),
        "high": feature.label(step[1]),
        "at": [partner.label(value) for value in at],
        "effects": effects[:2].tolist(),
        "intervals": intervals[:2].tolist(),
        "difference": float(effects[2]),
        "interval": intervals[2].tolist(),
    }


def ends(feature: Feature, x: np.ndarray) -> list[float]:
    """The two encoded values between which a feature's effect is quoted, or none if it has no two.

    They are a number's rounded quartiles, or a category's two commonest levels. Where the quartiles are one
    value, the other end is the median of the rest. A feature with one value is compared with its absence.
    """
    line = np.sort(x[feature.on_line(x)])
    if len(line) < FEWEST_NAMED:
        return []
    if feature.categorical:
        levels, counts = np.unique(line, return_counts=True)
        commonest = np.sort(np.argsort(-counts, kind="stable")[:2])
        found = [float(levels[at]) for at in commonest if counts[at] >= FEWEST_NAMED]
    else:
        low, high, *values = np.quantile(line, [0.1, 0.9, 0.25, 0.75], method="inverted_cdf")
        if values[0] == values[1] and len(rest := line[line != values[0]]) >= FEWEST_NAMED:
            values[1] = rest[len(rest) // 2]
        room = (high - low or np.ptp(line) or 1) / 10
        found = sorted({rounded(line, value, room, whole=feature.kind == "date") for value in values})
    gaps = zip((np.nan, *feature.special), feature.gaps(x), strict=True)
    found += [code for code, rows in gaps if rows.sum() >= FEWEST_NAMED]
    return found[:2] if len(found) > 1 else []
