"""The table before any model: its outcome, its features by outcome, and what so many rows could show."""

from collections.abc import Iterator
from math import comb

import numpy as np
from scipy.special import ndtri

from .findings import Baseline
from .labels import FEWEST_NAMED
from .readable.knots import rounded
from .sample import Sample
from .sample.features import Feature

_MOST_LEVELS = 8
_POWER = 0.8
# The share of a pair's level that is left for the product of its trends, after challenges and other shapes.
_TREND_SHARE = 0.25


def baseline(sample: Sample, alpha: float) -> Baseline:
    """Rows are counted without their weights."""
    target, groups = sample.target, _groups(sample)
    events, rows, follow_up = target.events, [], None
    if events is not None and target.classes is None:
        follow_up = _quantiles(Feature("time"), target.y, (0.5,))[0]
    if min(map(np.sum, groups.values())) >= FEWEST_NAMED:
        for feature, x in zip(sample.features, sample.X.T, strict=True):
            few_values = len(np.unique(x[feature.on_line(x)])) <= 2
            cells = _levels if feature.categorical or few_values else _numbers
            rows += [[feature.name, *row] for row in cells(feature, x, [*groups.values()])]
    return Baseline(
        None if events is None else int(np.count_nonzero(events)),
        follow_up,
        {name: int(own.sum()) for name, own in groups.items()},
        rows,
        detectable(sample, alpha),
    )


def detectable(sample: Sample, alpha: float) -> float | None:
    """The quartile contrast, on the link scale, at which a pair is found four times in five.

    It is the normal approximation for a product of two independent normal features, in independent rows.
    """
    if not (pairs := comb(len(sample.features), 2)):
        return None
    target, weights, eta = sample.target, sample.weights, sample.constant_eta()
    curvature = target.working(eta, weights).curvature
    information = curvature.sum() ** 2 / (curvature @ weights) / target.dispersion(eta, weights)
    z = ndtri(_POWER) - ndtri(_TREND_SHARE * alpha / pairs / 2)
    return float(z / np.sqrt(information) * (2 * ndtri(0.75)) ** 2)


def _groups(sample: Sample) -> dict[str, np.ndarray]:
    """With and without the event, or else the two sides of the median."""
    target = sample.target
    if target.events is not None:
        return {"no event": target.events == 0, "event": target.events != 0}
    line = np.sort(target.y)
    cut = line[(len(line) - 1) // 2]
    if cut == line[-1]:
        cut = line[line < cut].max(initial=line[0])
    if target.grades:
        name = target.grades[int(cut)]
    else:
        cut = rounded(line, cut, np.ptp(line[[len(line) // 10, -1 - len(line) // 10]]) / 10 or 1)
        name = Feature("outcome").label(cut)
    return {f"up to {name}": target.y <= cut, f"above {name}": target.y > cut}


def _quantiles(feature: Feature, x: np.ndarray, shares: tuple[float, ...]) -> list[str]:
    line = np.sort(x)
    low, high, *values = np.quantile(line, [0.1, 0.9, *shares], method="inverted_cdf")
    room = (high - low or np.ptp(line) or 1) / 50
    whole = feature.kind == "date" or not (line % 1).any()
    return [feature.label(rounded(line, value, room, whole=whole)) for value in values]


def _count(rows: np.ndarray) -> str:
    return f"{rows.sum():,} ({rows.mean():.0%})" if rows.sum() >= FEWEST_NAMED else f"under {FEWEST_NAMED}"


def _numbers(feature: Feature, x: np.ndarray, groups: list[np.ndarray]) -> Iterator[list[str]]:
    seen = feature.on_line(x)
    yield [
        "median (quartiles)",
        *(
            "{1} ({0} to {2})".format(*_quantiles(feature, x[own & seen], (0.25, 0.5, 0.75)))
            if (own & seen).sum() >= 4 * FEWEST_NAMED
            else "too few rows"
            for own in groups
        ),
    ]
    if not seen.all():
        yield ["missing or a code" if feature.special else "missing", *(_count(~seen[own]) for own in groups)]


def _levels(feature: Feature, x: np.ndarray, groups: list[np.ndarray]) -> Iterator[list[str]]:
    """Rare levels are pooled until no count is small, since the totals would give a hidden one away."""

    def enough(rows: np.ndarray) -> bool:
        return all(rows[own].sum() >= FEWEST_NAMED for own in groups)

    values, codes, counts = np.unique(x, return_inverse=True, return_counts=True)
    named = [at for at in np.argsort(-counts, kind="stable")[:_MOST_LEVELS] if enough(codes == at)]
    rest = ~np.isin(codes, named)
    if named and rest.any() and not enough(rest):
        rest |= codes == named.pop()
    if not named:
        yield ["", *["too few rows"] * len(groups)]
        return
    for at in sorted(named):
        yield [feature.label(float(values[at])), *(_count(codes[own] == at) for own in groups)]
    if rest.any():
        yield ["all others", *(_count(rest[own]) for own in groups)]
