"""Searches on several fits of the black box: the one that is reported, and resampled ones."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..learners import Learner, Model
from ..sample import Sample
from ..sample.splits import resample, thin
from ..seeding import seed_for
from .disclosure import pooled
from .effect import Curve, Method
from .explained import Fitted
from .find import FeatureEffect, spread_of
from .finders import LevelWise, NodeWise
from .partition import Partition
from .proposers import Threshold
from .rules import Rule
from .space import Space

Splits = tuple[Partition, list[int]]
"""A partition, and the regions whose splits are in question."""


@dataclass(frozen=True)
class SearchPlan:
    """How every fit is searched. Effects are taken on at most `rows` rows."""

    method: Method
    finder: NodeWise | LevelWise
    rows: int = 5000


@dataclass(frozen=True)
class Found:
    """One feature in the reported fit. `curves` has one for each region of `partition`.

    `free` is the search over all columns. `partition` keeps to the feature's partners in pairs that hold,
    or if they give no split, it is the first split of `free`.
    """

    free: Partition
    partition: Partition
    curves: list[Curve]


class Searcher:
    """One fitted model on some rows of a sample. The search takes rare levels together, as missing."""

    def __init__(self, model: Model, sample: Sample, plan: SearchPlan) -> None:
        rows = thin(sample, plan.rows, 0)
        space = Space.of(pooled(rows.X, sample), rows.features, rows.weights)
        self._model, self._plan = Fitted.of(model, np.asfortranarray(rows.X)), plan
        self._space = replace(space, scale=spread_of(self._model, space.weights))
        self._latest: dict[str, FeatureEffect] = {}

    @property
    def least_share(self) -> float | None:
        """Of the rows, on each side of a cut that is moved. None where the plan fixes the cuts."""
        finder = self._plan.finder
        free = isinstance(finder, NodeWise) and isinstance(finder.continuous_proposer, Threshold)
        return finder.fewest(self._space) / len(self._space) if free else None

    def effect(self, name: str) -> FeatureEffect:
        if name not in self._latest:
            space = self._space.about(self._space.index(name))
            self._latest = {name: FeatureEffect.of(self._model, space, self._plan.method)}
        return self._latest[name]

    def found(self, name: str, partners: Sequence[str]) -> Found:
        effect = self.effect(name)
        free = partition = effect.find_regions(self._plan.finder)
        if not set(free.split_features) <= set(partners):
            partition = effect.find_regions(self._plan.finder, partners)
            if not partition.split_features:
                partition = free.pruned({0}, "The split above cannot hold.")
        return Found(
            free, partition, [effect.curve(r.rule) for r in partition.regions if partition.split_features]
        )

    def moved(self, found: Found, index: int, cut: float) -> Found:
        """With one region's two-way cut elsewhere. A split below that is left with an empty side goes."""
        old, effect = found.partition, self.effect(found.partition.feature)
        assert effect.score_fn is not None
        new = Partition.root(effect.space, effect.score_fn)
        for at, region in enumerate(old.regions):
            sides = [c for k in old.children(at) for c in old.regions[k].rule if c.feature == region.split_on]
            if at == index:
                sides = [replace(sides[0], high=cut), replace(sides[1], low=cut)]
            if len(sides) > 1 and sides[0].high is not None:
                # The outer ends are the parent's, which may have moved.
                last = max(k for k, side in enumerate(sides) if side.levels is None)
                sides[0], sides[last] = replace(sides[0], low=None), replace(sides[last], high=None)
            children = [(side,) for side in sides]
            new = (
                new.split(at, children, effect.space, effect.score_fn)
                if sides
                else new.stopped(at, region.reason)
            )
        whole = [at for at in range(len(new.regions)) if all(new.regions[k].rows for k in new.children(at))]
        new = new.pruned(whole, "The cut above has moved past this one.")
        return Found(found.free, new, [effect.curve(region.rule) for region in new.regions])

    def recurring(self, partition: Partition, wanted: Collection[int]) -> list[int]:
        """Another fit's `wanted` regions that this fit's free search splits on the same column."""
        effect = self.effect(partition.feature)
        finder = replace(self._plan.finder, max_depth=1 + max(partition.regions[k].depth for k in wanted))
        mine, same, own = effect.find_regions(finder), [], {0: 0}
        for index, region in enumerate(partition.regions):
            if region.split_on and index in own and mine.regions[own[index]].split_on == region.split_on:
                same.append(index)
                children = mine.children(own[index])
                rules = [mine.regions[child].rule for child in children]
                for child in partition.children(index):
                    own[child] = children[_nearest(effect.space, partition.regions[child].rule, rules)]
        return [index for index in same if index in wanted]


def recurrence(
    sample: Sample, learner: Learner, splits: Sequence[Splits], plan: SearchPlan, draw: int, seed: int
) -> dict[str, list[int]]:
    """By feature, the regions whose split recurs in a fit to four fifths of the clusters."""
    own_seed = seed_for(seed, "regions resample", draw)
    part = resample(sample, own_seed)
    searcher = Searcher(learner.fit(part, own_seed), part, plan)
    return {partition.feature: searcher.recurring(partition, wanted) for partition, wanted in splits}


def _nearest(space: Space, rule: Rule, others: Sequence[Rule]) -> int:
    """The place of the rule that shares most rows with this one, for their size."""
    mask = space.mask(rule)
    return int(
        np.argmax([(mask & other).sum() / max((mask | other).sum(), 1) for other in map(space.mask, others)])
    )
