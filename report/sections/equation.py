"""The whole readable model as tables, from which a reader works out any row's forecast on paper."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...kernels.model.codings import Ramps
from ...kernels.model.term import Factor
from ...kernels.readable.model import FittedTerm, ReadableModel
from ...kernels.sample.features import Feature
from ...kernels.targets.by_hand import by_hand
from ..blocks import Block, Fold, Grid, Text

_DIGITS = 4


def blocks(model: ReadableModel) -> list[Block]:
    """Every term is straight between its knots, so its values at those give it exactly."""
    link, features = by_hand(model.link, model.target), {own.name: own for own in model.features}
    solved = [_solved(term, features) for term in model.terms]
    decimals = _decimals([effects for _, effects in solved] or [np.array(model.intercepts)])
    starts = _worded(np.array(model.intercepts), decimals)
    if len(starts) == 1:
        start = f"Start from {starts[0]}, and add the row's value in each table below. Call the total S."
    else:
        each = "; ".join(f"{name}: {start}" for name, start in zip(link.sums, starts, strict=True))
        start = f"There are {len(starts)} totals S. Start from these, and add the row's values below. {each}."
    between = (
        "Between two listed numbers, interpolate on a straight line, and for a pair in both directions. "
        "Beyond the first or the last, take that one. A level or missing value that is not listed adds 0."
    )
    grids = [
        grid
        for term, own in zip(model.terms, solved, strict=True)
        for grid in _grids(term, *own, link.sums, decimals)
    ]
    if link.constants:
        places = _decimals([*link.constants.values()])
        rows = [(name, _worded(values, places)) for name, values in link.constants.items()]
        grids.append(Grid(link.over, [*link.at], rows))
    return [Fold("Work out a forecast by hand", [Text(f"{start} {link.rule}"), Text(between), *grids], True)]


def _points(factor: Factor, feature: Feature) -> dict[str, float]:
    """By label, the encoded values at which a factor is tabulated."""
    if feature.categorical:
        levels = {feature.label(code): code for code in map(float, range(len(feature.levels)))}
        return levels | {"(missing)": np.nan}
    knots = factor.coding.knots if isinstance(factor.coding, Ramps) else ()
    line = Feature(feature.name, feature.kind)
    # A knot may be a special code too, and is then read just beside it.
    points = {
        line.label(x) if line.kind == "date" else f"{x:.12g}": x
        + (x in feature.special) * 1e-9 * (abs(x) or 1)
        for x in knots
    }
    return points | {f"code {feature.label(x)}": x for x in feature.special} | {"(missing)": np.nan}


def _solved(term: FittedTerm, features: dict[str, Feature]) -> tuple[list[list[str]], np.ndarray]:
    """Each side's labels, and the effects with an axis for each side and a last one for the sums."""
    sides = []
    for factor in term.factors:
        feature = features[factor.features[0]]
        points = _points(factor, feature)
        x = np.array([*points.values()])
        listed = np.count_nonzero(factor.centred({feature.name: x}), axis=1) > 0
        if not feature.categorical:
            listed |= ~np.isnan(x)
        sides.append(
            {label: value for (label, value), own in zip(points.items(), listed, strict=True) if own}
        )
    mesh = np.meshgrid(*([*side.values()] for side in sides), indexing="ij")
    effects = term.effect({name: x.ravel() for name, x in zip(term.features, mesh, strict=True)})
    return [[*side] for side in sides], effects.reshape(*mesh[0].shape, len(term.coefficients))


def _grids(
    term: FittedTerm, labels: list[list[str]], effects: np.ndarray, sums: list[str], decimals: int
) -> Iterator[Grid]:
    if len(labels) == 1:
        names = sums if len(sums) > 1 else ["adds"]
        yield Grid(
            term.title,
            labels[0],
            [(n, _worded(own, decimals)) for n, own in zip(names, effects.T, strict=True)],
        )
        return
    for name, own in zip(sums, np.moveaxis(effects, 2, 0), strict=True):
        caption = term.title + f": {name}" * (len(sums) > 1)
        turned = [
            Grid(
                f"{term.features[down]} ↓ {term.features[1 - down]} →",
                labels[1 - down],
                [(label, _worded(row, decimals)) for label, row in zip(labels[down], table, strict=True)],
                caption,
            )
            for down, table in enumerate((own, own.T))
        ]
        yield min(turned, key=lambda grid: grid.lines)


def _decimals(arrays: Sequence[np.ndarray]) -> int:
    largest = max((np.abs(own).max(initial=0) for own in arrays), default=0) or 1
    return max(_DIGITS - 1 - math.floor(math.log10(largest)), 0)


def _worded(values: np.ndarray, decimals: int) -> list[str]:
    return [f"{value:z.{decimals}f}".replace("-", "−") for value in values]
