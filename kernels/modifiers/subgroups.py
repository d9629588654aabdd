"""The subgroups of a feature, and a curve over it. Both come from its values, and never from the outcome."""

from itertools import pairwise

import numpy as np

from ..labels import FEWEST_NAMED
from ..model.basis import Basis
from ..sample.features import Feature

MOST_LEVELS = 12
# A number with no more values than this has a subgroup for each.
_FEW_VALUES = 5


def is_scale(feature: Feature, x: np.ndarray) -> bool:
    """Whether the feature is a number with too many values to take one by one."""
    return not feature.categorical and len(np.unique(x[feature.on_line(x)])) > _FEW_VALUES


def rounded_quantiles(line: np.ndarray, shares: np.ndarray | list[float]) -> np.ndarray:
    """To two digits of the values' spread, so that they read well and give away no row's own value."""
    low, high = np.quantile(np.unique(line), [0.25, 0.75])
    digits = 1 - int(np.floor(np.log10(high - low)))
    return np.quantile(line, shares, method="inverted_cdf").round(digits) + 0.0


def ranks(line: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The mid-ranks, from 0 to 1, that the values `at` have among those of `line`."""
    values, counts = np.unique(line, return_counts=True)
    return np.interp(at, values, (np.cumsum(counts) - counts / 2) / len(line))


def curve_columns(line: np.ndarray, at: np.ndarray) -> np.ndarray:
    """(len(at), 3) a cubic in the ranks, which no outlier can bend."""
    return Basis(knots=(0.0, 1.0)).columns(ranks(line, at))


def levels(feature: Feature, x: np.ndarray) -> dict[str, np.ndarray]:
    """A mask for each value that enough rows have, by its label, in the feature's own order."""
    values, counts = np.unique(x[feature.on_line(x)], return_counts=True)
    return {feature.label(value): x == value for value in values[counts >= FEWEST_NAMED]}


def subgroups(feature: Feature, x: np.ndarray) -> dict[str, np.ndarray]:
    """Masks by a label such as `age ≤ 45`: thirds of a scale, or else the commonest levels.

    Missing values and special codes are subgroups of their own. None has under `FEWEST_NAMED` rows.
    """
    name, seen = feature.name, feature.on_line(x)
    if is_scale(feature, x):
        found = _thirds(feature, x)
    else:
        every = levels(feature, x)
        common = sorted(every, key=lambda label: -every[label].sum())[:MOST_LEVELS]
        found = {f"{name} = {label}": rows for label, rows in every.items() if label in common}
        found[f"any other {name}"] = seen & ~np.any([*found.values()], axis=0)
    gaps = [f"{name} is missing", *(f"{name} is {feature.label(code)}" for code in feature.special)]
    found |= zip(gaps, feature.gaps(x), strict=True)
    return {label: rows for label, rows in found.items() if rows.sum() >= FEWEST_NAMED}


def _thirds(feature: Feature, x: np.ndarray) -> dict[str, np.ndarray]:
    name, seen = feature.name, feature.on_line(x)
    line = x[seen]
    cuts = np.unique(rounded_quantiles(line, [1 / 3, 2 / 3]))
    if not len(cuts := cuts[cuts < line.max()]):
        # Most rows are at a cap, so the rest stand against those.
        cuts = rounded_quantiles(line, [(line < line.max()).mean() - 0.5 / len(line)])
    texts = [feature.label(cut) for cut in cuts]
    between = [f"{low} < {name} ≤ {high}" for low, high in pairwise(texts)]
    labels, place = [f"{name} ≤ {texts[0]}", *between, f"{name} > {texts[-1]}"], np.searchsorted(cuts, x)
    return {label: seen & (place == at) for at, label in enumerate(labels)}
