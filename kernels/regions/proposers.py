"""Candidate splits of one column. A proposer is any object with `propose(node)`.

For numbers a candidate is a tuple of cuts, and its children lie between them. For categories it is a tuple
of groups of encoded levels. The search itself tries missing values with each child, and on their own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal, Protocol

import numpy as np

from ..errors import InputError, unknown_name
from ..labels import FEWEST_NAMED
from ..sample.features import Feature

Cuts = tuple[float, ...]
Groups = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Node:
    """One column, in the rows that are being split.

    values:   sorted and without missing ones: every row's for a number, and each level once for a category.
    column:   every row's value in the whole table.
    profiles: gives (levels, any): the studied feature's mean effect at each of this column's levels.
    """

    feature: Feature
    values: np.ndarray
    column: np.ndarray
    ordered: bool = True
    profiles: Callable[[], np.ndarray] | None = None


class Proposer(Protocol):
    def propose(self, node: Node) -> Sequence[Any]: ...


@dataclass(frozen=True)
class Threshold:
    """Two-way cuts that divide the node's rows into `grid` equal shares; the best is then refined.

    With spacing "equal" they are fixed, and divide the whole table's range into equal lengths.
    """

    grid: int = 32
    spacing: Literal["quantile", "equal"] = "quantile"

    def __post_init__(self) -> None:
        if not 2 <= self.grid <= 1024 or self.spacing not in ("quantile", "equal"):
            raise InputError("A Threshold needs a grid from 2 to 1024, and a spacing of quantile or equal.")

    def propose(self, node: Node) -> list[Cuts]:
        if self.spacing == "equal":
            cuts = np.linspace(np.nanmin(node.column), np.nanmax(node.column), self.grid + 1)[1:-1]
        else:
            cuts = quantile_cuts(node.values, self.grid)
        return [(cut,) for cut in cuts.tolist()]


@dataclass(frozen=True)
class Quantiles:
    """One candidate for each number of children, with equal shares of the node, or of the whole table."""

    max_children: int = 5
    scope: Literal["node", "table"] = "node"

    def __post_init__(self) -> None:
        if self.max_children < 2 or self.scope not in ("node", "table"):
            raise InputError("Quantiles need max_children of at least 2, and a scope of node or table.")

    def propose(self, node: Node) -> list[Cuts]:
        values = node.values if self.scope == "node" else np.sort(node.column[~np.isnan(node.column)])
        found = []
        for children in range(2, self.max_children + 1):
            cuts = np.unique(np.quantile(values, np.arange(1, children) / children))
            cuts = cuts[cuts > values[0]].tolist()
            found.append(
                tuple(sorted({plain_cut(values, c) for c in cuts}) if self.scope == "node" else cuts)
            )
        return [cuts for cuts in dict.fromkeys(found) if cuts]


@dataclass(frozen=True)
class OneVsRest:
    def propose(self, node: Node) -> list[Groups]:
        levels = node.values.tolist()
        return [_against_rest((level,), levels) for level in levels]


@dataclass(frozen=True)
class Ordered:
    """Cuts along an order: the names in `order`, an ordinal feature's own, or else likeness of effects."""

    order: Sequence[str] | None = None

    def propose(self, node: Node) -> list[Groups]:
        levels = node.values[self._places(node)].tolist()
        return [_against_rest(tuple(levels[:count]), levels) for count in range(1, len(levels))]

    def _places(self, node: Node) -> np.ndarray:
        labels, named = [node.feature.label(level) for level in node.values], list(map(str, self.order or ()))
        if set(labels) <= set(named):
            return np.argsort([named.index(label) for label in labels])
        if set(labels) & set(named):
            absent = next(label for label in labels if label not in named)
            raise InputError(
                f"The order lacks the level {absent!r} of {node.feature.name!r}. List every level."
            )
        if node.ordered or node.profiles is None:
            return np.arange(len(labels))
        profiles = np.nan_to_num(node.profiles())
        axis = np.linalg.svd(profiles - profiles.mean(axis=0), full_matrices=False)[0][:, 0].round(6)
        return np.argsort(axis * np.sign(axis[np.abs(axis).argmax()]), kind="stable")


@dataclass(frozen=True)
class Subsets:
    """Every two-way grouping of up to `max_levels` levels. With more: single levels, and ordered cuts."""

    max_levels: int = 8

    def __post_init__(self) -> None:
        if not 2 <= self.max_levels <= 12:
            raise InputError("Subsets need max_levels from 2 to 12, since each level doubles the candidates.")

    def propose(self, node: Node) -> list[Groups]:
        first, *others = levels = node.values.tolist()
        if len(levels) > self.max_levels:
            return OneVsRest().propose(node) + Ordered().propose(node)
        sides = (side for size in range(len(others)) for side in combinations(others, size))
        return [_against_rest((first, *side), levels) for side in sides]


@dataclass(frozen=True)
class Multiway:
    def propose(self, node: Node) -> list[Groups]:
        return [tuple((level,) for level in node.values.tolist())]


FOR_NUMBERS = {"threshold": Threshold, "quantiles": Quantiles}
FOR_CATEGORIES = {"one_vs_rest": OneVsRest, "subsets": Subsets, "ordered": Ordered, "multiway": Multiway}


def proposer_of(given: str | Proposer, known: dict[str, Any]) -> Proposer:
    if isinstance(given, str):
        if given not in known:
            raise unknown_name("proposer", given, known)
        return known[given]()
    if not callable(getattr(given, "propose", None)):
        raise InputError(f"A {type(given).__name__} is no proposer. Give it a method `propose(node)`.")
    return given


def quantile_cuts(values: np.ndarray, grid: int) -> np.ndarray:
    """About `grid` cuts among sorted values. A value that many rows share is cut off on both sides."""
    starts = np.flatnonzero(values[1:] > values[:-1]) + 1
    if len(starts) > grid:
        wanted = np.arange(1, grid) * len(values) // grid
        after = np.searchsorted(starts, wanted, side="right")
        low, high = starts[np.maximum(after - 1, 0)], starts[np.minimum(after, len(starts) - 1)]
        starts = np.unique(np.r_[low, high[high - low >= max(len(values) / grid, 2)]])
    return values[starts]


def plain_cut(values: np.ndarray, cut: float) -> float:
    """The number with the fewest digits that divides the sorted values as `cut` does."""
    at = int(np.searchsorted(values, cut))
    if not 0 < at < len(values):
        return cut
    return round_between(values[at - 1], values[at], int(np.searchsorted(values, values[at], "right")) - at)


def round_between(low: float, high: float, rows: int) -> float:
    """The roundest number above `low` and under `high`, or at `high` if enough `rows` share that value.

    Between two neighbouring whole numbers, such as days, a fraction would hide nothing.
    """
    low, high = float(low), float(high)
    shared = rows >= FEWEST_NAMED or (low.is_integer() and high - low == 1)
    coarsest = -int(np.ceil(np.log10(max(abs(low), abs(high))))) - 1
    for digits in range(coarsest, coarsest + 18):
        for near in ((low + high) / 2, high):
            if low < (rounded := round(near, digits)) < high or (rounded == high and shared):
                return rounded + 0.0
    return high


def _against_rest(group: tuple[float, ...], levels: list[float]) -> Groups:
    return group, tuple(level for level in levels if level not in group)
