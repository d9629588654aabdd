"""The finders: which splits to make, and when to stop. A finder is any object with `find_regions`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..errors import InputError
from .partition import Partition, Region
from .proposers import FOR_CATEGORIES, FOR_NUMBERS, Proposer, Threshold, proposer_of
from .scan import TIE, Choice, Scan
from .space import ScoreFn, Space

# Rounding leaves this much of the predictions' spread in an effect that is the same for all rows.
_ROUNDING = 1e-9


class Finder(Protocol):
    def find_regions(self, space: Space, score_fn: ScoreFn) -> Partition: ...


@dataclass(frozen=True)
class Search:
    """The settings that the built-in finders share.

    min_drop:           the share of a node's heterogeneity that a split must remove.
    small_enough:       a node with less heterogeneity is left whole. It is a share of the predictions'
                        standard deviation, or with relative=False in their own units.
    min_rows, min_share: the least size of a region, in rows and as a share of all rows.
    search_categorical: whether an ordinal or nominal feature gets regions at all.
    ordinals_as_levels: whether an ordinal number is split by the categorical proposer, and not by cuts.
    """

    min_drop: float = 0.05
    small_enough: float = 0.03
    relative: bool = True
    max_depth: int = 2
    min_rows: int = 10
    min_share: float = 0.0
    search_categorical: bool = True
    ordinals_as_levels: bool = False
    categorical_proposer: str | Proposer = "subsets"
    continuous_proposer: str | Proposer = "threshold"

    def __post_init__(self) -> None:
        limits = {"min_drop": (0, 1), "small_enough": (0, np.inf), "max_depth": (0, 10)}
        for name, (low, high) in (limits | {"min_rows": (1, np.inf), "min_share": (0, 0.5)}).items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f"{name} must be from {low} to {high}, and is {getattr(self, name)}.")
        proposer_of(self.categorical_proposer, FOR_CATEGORIES)
        proposer_of(self.continuous_proposer, FOR_NUMBERS)

    def choices(
        self, space: Space, score_fn: ScoreFn, nodes: Sequence[np.ndarray], before: float, count: int = 1
    ) -> list[Choice]:
        """The best split on each of the `count` best columns, for nodes whose heterogeneity is `before`."""
        groups = proposer_of(self.categorical_proposer, FOR_CATEGORIES)
        cuts = proposer_of(self.continuous_proposer, FOR_NUMBERS)

        def scan(k: int) -> Scan:
            return Scan(space, score_fn, nodes, k, self.fewest(space), before)

        found = [
            scan(k).by_groups(groups) if self._by_level(space, k) else scan(k).by_cuts(cuts)
            for k in space.candidates
        ]
        waiting, chosen = [choice for choice in found if choice], []
        while waiting and len(chosen) < count:
            least = min(choice.rank for choice in waiting) + TIE * before
            best = waiting.pop(next(at for at, choice in enumerate(waiting) if choice.rank <= least))
            if (
                isinstance(cuts, Threshold)
                and cuts.spacing == "quantile"
                and not self._by_level(space, best.column)
            ):
                best = scan(best.column).refined(best, cuts)
            chosen.append(best)
        return chosen

    def _by_level(self, space: Space, k: int) -> bool:
        ordinal = space.kinds[k] == "ordinal" and self.ordinals_as_levels
        return space.features[k].categorical or space.kinds[k] == "nominal" or ordinal

    def fewest(self, space: Space) -> float:
        """The least rows in a region."""
        return max(self.min_rows, self.min_share * len(space))

    def _choose(
        self, space: Space, score_fn: ScoreFn, regions: Sequence[Region], before: float
    ) -> Choice | str:
        """The best split that the regions can share, or why there is none."""
        smallest, fewest = min(region.rows for region in regions), self.fewest(space)
        if not self.search_categorical and space.kinds[space.feature] != "continuous":
            return "Ordinal and nominal features are not searched."
        if regions[0].depth >= self.max_depth:
            return f"The depth is limited to {self.max_depth}."
        if smallest < 2 * fewest:
            return f"{smallest:,} rows are too few for two regions of at least {np.ceil(fewest):,.0f}."
        if np.isnan(before):
            return "Too few rows have a value of the feature to measure its effect."
        if before <= max(self.small_enough * (space.scale if self.relative else 1), _ROUNDING * space.scale):
            return "The model gives the feature nearly the same effect in all of these rows."
        nodes = [np.flatnonzero(space.mask(region.rule)) for region in regions]
        found = self.choices(space, score_fn, nodes, before)
        return (
            found[0] if found else f"No other column gives regions of at least {np.ceil(fewest):,.0f} rows."
        )

    @property
    def _too_little(self) -> str:
        return f"No split removes {100 * self.min_drop:g}% of the variation in the feature's effect."


@dataclass(frozen=True)
class NodeWise(Search):
    """Each node takes its own best split."""

    def find_regions(self, space: Space, score_fn: ScoreFn) -> Partition:
        partition, index = Partition.root(space, score_fn), 0
        while index < len(partition.regions):
            region = partition.regions[index]
            choice = self._choose(space, score_fn, [region], region.heterogeneity)
            if isinstance(choice, str):
                partition = partition.stopped(index, choice)
            elif 1 - choice.mean / region.heterogeneity < self.min_drop:
                partition = partition.stopped(index, self._too_little)
            else:
                partition = partition.split(index, [(child,) for child in choice.children], space, score_fn)
            index += 1
        return partition


@dataclass(frozen=True)
class LevelWise(Search):
    """All nodes of a level take the same split."""

    def find_regions(self, space: Space, score_fn: ScoreFn) -> Partition:
        partition = Partition.root(space, score_fn)
        level, before = range(1), partition.regions[0].heterogeneity
        while True:
            choice = self._choose(space, score_fn, partition.regions[level.start :], before)
            if isinstance(choice, str) or 1 - choice.rank / before <= self.min_drop:
                for index in level:
                    partition = partition.stopped(
                        index, choice if isinstance(choice, str) else self._too_little
                    )
                return partition
            for index in level:
                partition = partition.split(index, [(child,) for child in choice.children], space, score_fn)
            level, before = range(level.stop, len(partition.regions)), choice.rank


FINDERS: dict[str, type[NodeWise | LevelWise]] = {"node_wise": NodeWise, "level_wise": LevelWise}
