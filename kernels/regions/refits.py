"""Searches on several fits of the black box: the one that is reported, those of folds, and resampled ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..learners import Learner, Model
from ..sample import Sample
from ..sample.splits import Split, resample, thin
from ..seeding import seed_for
from .effect import Curve, Method
from .explained import Fitted
from .find import FeatureEffect, spread_of
from .finders import LevelWise, NodeWise
from .partition import Partition
from .rules import Rule, narrowed
from .space import Space

FOLDS = 2
# A fold names this many columns for each node, so that two strong partners need not come in one order.
SHORTLIST = 3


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


class Claim(NamedTuple):
    """That within `parent`, a feature has these different effects in the `children`."""

    parent: Rule
    children: list[Rule]
    curves: list[Curve]


class Searcher:
    """One fitted model on some rows of a sample."""

    def __init__(self, model: Model, sample: Sample, plan: SearchPlan) -> None:
        rows = thin(sample, plan.rows, 0)
        space = Space.of(rows.X, rows.features, rows.weights)
        self._model, self._plan = Fitted.of(model, space.X), plan
        self._space = replace(space, scale=spread_of(self._model, space.weights))

    def effect(self, name: str) -> FeatureEffect:
        return FeatureEffect.of(self._model, self._space.about(self._space.index(name)), self._plan.method)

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

    def claims(self, partition: Partition) -> dict[int, list[Claim]]:
        """For each split of another fit that this fit makes too: its own version, then the other's.

        This fit makes a split if the column is among its best few for the node, and helps at all. The
        cuts are its own, so its own version is one of a list that the other fit had no part in.
        """
        effect, finder = self.effect(partition.feature), self._plan.finder
        space, found = effect.space, {}
        own: dict[int, Rule] = {0: ()}
        for index, region in enumerate(partition.regions):
            if region.split_on is None or index not in own or effect.score_fn is None:
                continue
            mask = space.mask(own[index])
            before = effect.heterogeneity(mask)
            for choice in finder.choices(space, effect.score_fn, [np.flatnonzero(mask)], before, SHORTLIST):
                if space.names[choice.column] != region.split_on or not choice.mean < before:
                    continue
                mine = [narrowed(own[index], child) for child in choice.children]
                theirs = [partition.regions[child].rule for child in partition.children(index)]
                found[index] = [
                    Claim(parent, rules, [effect.curve(rule) for rule in rules])
                    for parent, rules in ((own[index], mine), (region.rule, theirs))
                ]
                for child, rule in zip(partition.children(index), theirs, strict=True):
                    own[child] = mine[_nearest(space, rule, mine)]
        return found

    def recurring(self, partition: Partition) -> list[int]:
        """The regions of another fit's partition that this fit's free search splits on the same column."""
        effect = self.effect(partition.feature)
        finder = replace(self._plan.finder, max_depth=max(region.depth for region in partition.regions))
        mine, same, own = effect.find_regions(finder), [], {0: 0}
        for index, region in enumerate(partition.regions):
            if region.split_on and index in own and mine.regions[own[index]].split_on == region.split_on:
                same.append(index)
                children = mine.children(own[index])
                rules = [mine.regions[child].rule for child in children]
                for child in partition.children(index):
                    own[child] = children[_nearest(effect.space, partition.regions[child].rule, rules)]
        return same


Claims = Mapping[str, dict[int, list[Claim]]]


def fold_claims(
    sample: Sample,
    learner: Learner,
    split: Split,
    partitions: Sequence[Partition],
    plan: SearchPlan,
    seed: int,
) -> Claims:
    """By feature and region, from a fit that has not seen the fold's test rows."""
    train = sample.take(split.train)
    searcher = Searcher(learner.fit(train, seed_for(seed, "regions fold")), train, plan)
    return {partition.feature: searcher.claims(partition) for partition in partitions}


def recurrence(
    sample: Sample, learner: Learner, partitions: Sequence[Partition], plan: SearchPlan, draw: int, seed: int
) -> dict[str, list[int]]:
    """By feature, the regions whose split recurs in a fit to four fifths of the clusters."""
    own_seed = seed_for(seed, "regions resample", draw)
    part = resample(sample, own_seed)
    searcher = Searcher(learner.fit(part, own_seed), part, plan)
    return {partition.feature: searcher.recurring(partition) for partition in partitions}


def _nearest(space: Space, rule: Rule, others: Sequence[Rule]) -> int:
    """The place of the rule that shares most rows with this one, for their size."""
    mask = space.mask(rule)
    return int(
        np.argmax([(mask & other).sum() / max((mask | other).sum(), 1) for other in map(space.mask, others)])
    )
