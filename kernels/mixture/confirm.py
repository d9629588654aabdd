"""Which subsets the mixture points at, and which of the larger ones the outcome needs.

A `subset` finding can be false in three ways, and each has its share of alpha. A pair can be false, which
its adjusted p-value from the conditional test bounds. A larger subset can enter by chance, which a
Bonferroni correction over every possible one bounds, however few were tested. Or it can enter in place of
something real, which the challenges bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import pandas as pd

from ..glm import Fit
from ..sample import Sample
from ..score_test import ScoreTest, holm
from ..splits import folds
from . import Subset
from .cells import Crossing
from .levels import Grid
from .search import subset_count
from .shifts import Residuals
from .tester import SubsetTest, SubsetTester, smaller

PAIR_SHARE, _ENTRY_SHARE, _CHALLENGE_SHARE = 0.5, 0.4, 0.1
FOLDS = 5
MOST_FEATURES = 24
# A weight that a reader of the table would take for a finding.
NOTABLE = 0.15
_LEAST_WEIGHT = 0.05
_MOST_PAIRS = 8
_NOMINEES = 3
_RIVALS = 2


@dataclass(frozen=True)
class Plan:
    """As the stage's options describe them."""

    max_order: int = 3
    max_subsets: int = 128
    bins: int = 4
    max_found: int = 4
    alpha: float = 0.05
    seed: int = 0


@dataclass(frozen=True)
class Larger:
    """A tested subset of three features or more.

    status: passes, ambiguous (with `rival`, if one is known), proportionality, crowded or absent.
    """

    p_value: float
    p_adjusted: float | None
    status: str
    rival: Subset | None = None


@dataclass(frozen=True)
class Examined:
    """weights: of each subset with the additive offset, and `plain_weight` without it.

    pairs:   those of the conditional test's that the weights point at.
    larger:  the tested subsets, those that entered the model first.
    cells:   for the pairs and the subsets that pass, their shifts beside the smaller terms.
    """

    features: list[int]
    weights: pd.DataFrame
    pairs: list[Subset]
    larger: dict[Subset, Larger]
    cells: dict[Subset, pd.DataFrame]

    @property
    def passing(self) -> list[Subset]:
        return [subset for subset, test in self.larger.items() if test.status == "passes"]


def examine(sample: Sample, entered: Sequence[Subset], plan: Plan) -> Examined:
    """`entered` are the pairs that the conditional test put into its model."""
    search = _Search(sample, entered, plan)
    additive = Residuals(sample, search.tester.additive.eta)
    weights = search.weigh(additive)
    plain = search.weigh(Residuals(sample, sample.constant_eta()), 1)
    both = weights.merge(plain.rename(columns={"weight": "plain_weight"}), "outer", ["subset", "cells"])
    both = both.drop(columns="weight_sd_y").rename(columns={"weight_sd_x": "weight_sd"})
    both = both.sort_values("weight", ascending=False, kind="stable", ignore_index=True)

    carried = dict.fromkeys(entered, 0.0)
    for subset, weight in zip(weights.subset, weights.weight, strict=True):
        for pair in carried.keys() & combinations(subset, 2):
            carried[pair] += weight
    pairs = sorted((p for p in entered if carried[p] >= _LEAST_WEIGHT), key=lambda p: -carried[p])[
        :_MOST_PAIRS
    ]
    cells = {pair: additive.cell_table(search.grid, pair) for pair in pairs}
    if not search.candidates:
        return Examined(search.features, both, pairs, {}, cells)

    notable = [s for s in both.subset[both[["weight", "plain_weight"]].max(axis=1) >= NOTABLE] if len(s) > 2]
    search.run(entered, notable)
    larger = search.outcomes(cells)
    if search.found:
        # The conditional test knew of no larger subset, so a pair may have stood in for one.
        pairs = [p for p in pairs if search.tester.test_pair(search.fit, p) <= _CHALLENGE_SHARE * plan.alpha]
    return Examined(search.features, both, pairs, larger, cells)


class _Search:
    """A mixture averages and cannot add, so one strong subset hides the rest.

    What is found therefore joins the offset, and the weights are fitted again to what is left.
    """

    def __init__(self, sample: Sample, entered: Sequence[Subset], plan: Plan) -> None:
        self.sample, self.plan, self.tester = sample, plan, SubsetTester(sample)
        self.fit = self.tester.additive
        self.grid = Grid.of(sample.X, sample.features, plan.bins)
        self.crossing = Crossing.of(folds(sample, FOLDS, plan.seed), len(sample))
        width = len(sample.features)
        strongest = sorted(range(width), key=lambda j: -self.fit.part(j).std())
        self.features = list(dict.fromkeys([*(j for pair in entered for j in pair), *strongest]))[
            :MOST_FEATURES
        ]
        self.candidates = subset_count(width, plan.max_order) - subset_count(width, 2)
        self.tests: dict[Subset, SubsetTest] = {}
        self.found: list[Subset] = []
        self.refuted: set[Subset] = set()

    def weigh(self, residuals: Residuals, smallest: int = 2) -> pd.DataFrame:
        order, most = self.plan.max_order, self.plan.max_subsets
        return residuals.weigh(self.grid, self.crossing, self.features, order, most, smallest)

    def run(self, pairs: Sequence[Subset], notable: list[Subset]) -> None:
        self.fit = self.tester.add_all(self.fit, pairs)
        while len(self.found) < self.plan.max_found:
            ranked = self.weigh(Residuals(self.sample, self.fit.eta)).subset
            nominees = [s for s in ranked if len(s) > 2 and self._open(s)][:_NOMINEES]
            waiting = [s for s, test in self.tests.items() if self._passes(test)]
            if not self._enter([*waiting, *nominees, *(s for s in notable if s not in self.tests)]):
                break

    def _open(self, subset: Subset) -> bool:
        return subset not in self.refuted and subset not in self.fit.owners

    def _adjusted(self, test: SubsetTest) -> float:
        return min(test.p_value * self.candidates / _ENTRY_SHARE, 1.0)

    def _passes(self, test: SubsetTest) -> bool:
        return self._adjusted(test) <= self.plan.alpha

    def _enter(self, nominees: list[Subset]) -> bool:
        """Adds the best of the nominees and their look-alikes, if it passes beside its own smaller parts."""
        against = ScoreTest(self.fit)
        fresh: dict[Subset, SubsetTest] = {}
        while True:
            for subset in nominees:
                if subset not in fresh and self._open(subset):
                    fresh[subset] = self.tests[subset] = self.tester.test(against, subset)
            queue = [s for s, test in fresh.items() if self._passes(test) and self._open(s)]
            if not queue or len(self.refuted) >= 2 * self.plan.max_found:
                return False
            *_, leader = max((-len(subset), fresh[subset].evidence, subset) for subset in queue)
            nominees = [s for s in self.tester.look_alikes(leader) if s not in fresh and self._open(s)]
            if nominees:
                continue
            fit = self.tester.add_all(self.fit, smaller(leader))
            self.tests[leader] = max(fresh[leader], self.tester.test(ScoreTest(fit), leader, fit))
            if self._passes(self.tests[leader]):
                self.found.append(leader)
                self.fit = self.tester.add(fit, leader)
                return True
            self.refuted.add(leader)

    def outcomes(self, cells: dict[Subset, pd.DataFrame]) -> dict[Subset, Larger]:
        """Also gives `cells` a table for each subset that was found."""
        showings, larger = [], {}
        for subset in self.found:
            reduced = self.fit.without(*(s for s in self.found if set(subset) <= set(s)))
            showings.append(self._weakest_showing(reduced, subset))
            cells[subset] = Residuals(self.sample, reduced.eta).cell_table(self.grid, subset)
        challenged = holm([showing.p_value for showing in showings]) / _CHALLENGE_SHARE
        for subset, showing, p_challenge in zip(self.found, showings, challenged, strict=True):
            adjusted = min(max(self._adjusted(self.tests[subset]), float(p_challenge)), 1.0)
            doubt = (showing.status, showing.rival) if adjusted > self.plan.alpha else ("passes", None)
            larger[subset] = Larger(self.tests[subset].p_value, adjusted, *doubt)
        against = ScoreTest(self.fit)
        twins = {test.rival: subset for subset, test in larger.items() if test.rival}
        for subset in twins.keys() - self.tests.keys():
            self.tests[subset] = self.tester.test(against, subset)
        for subset, test in sorted(self.tests.items(), key=lambda item: item[::-1]):
            if subset in larger:
                continue
            if self._passes(test):
                test = self.tester.test(against, subset)
            # A subset that never faced the challenges has no adjusted p-value, however small its own is.
            outcome = (None, "crowded") if self._passes(test) else (self._adjusted(test), "absent")
            larger[subset] = Larger(test.p_value, *outcome)
            if subset in twins:
                larger[subset] = replace(larger[subset], status="ambiguous", rival=twins[subset])
        return larger

    def _weakest_showing(self, reduced: Fit, subset: Subset) -> Larger:
        """Beside the rest, beside each likely rival, and with main effects that need not be proportional."""
        tester, against = self.tester, ScoreTest(reduced)
        showings = [Larger(tester.test(against, subset, reduced).p_value, None, "ambiguous")]
        scanned = {s: tester.test(against, s) for s in tester.look_alikes(subset) if s not in reduced.owners}
        rivals = sorted((s for s in scanned if scanned[s].p_value < 0.2), key=lambda s: -scanned[s].evidence)
        for rival in rivals[:_RIVALS]:
            fit = tester.add(reduced, rival)
            showings.append(
                Larger(tester.test(ScoreTest(fit), subset, fit).p_value, None, "ambiguous", rival)
            )
        if pieces := reduced.in_pieces():
            p_value = tester.test(ScoreTest(reduced, pieces), subset).p_value
            showings.append(Larger(p_value, None, "proportionality"))
        return max(showings, key=lambda showing: showing.p_value)
