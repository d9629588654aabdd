"""Which subsets the mixture points at, and which of the larger ones the outcome needs.

A `subset` finding can be false in three ways, and each has its share of alpha. A pair can be false, which
its adjusted p-value from the conditional test bounds. A larger subset can enter by chance, which a
Bonferroni correction over every possible one bounds, however few were tested. Or it can enter in place of
something real, which the challenges bound.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from ..inference.challenge import Challenge, Challenger, Claim, hardest, judged, left_out
from ..inference.score_test import Combined, ScoreTest
from ..inference.status import Evidence, Status
from ..model.around import fit_near
from ..model.fit import Fit
from ..model.outcome import OutcomeModel
from ..model.refine import main_keys
from ..model.term import Subset
from ..sample.splits import Folds, some_rows
from .cells import Crossing
from .levels import Grid
from .search import subset_count
from .shifts import Residuals
from .tester import cleared_test, look_alikes, smaller

PAIR_SHARE, _ENTRY_SHARE, _CHALLENGE_SHARE = 0.5, 0.4, 0.1
_FOLDS = 5
MOST_FEATURES = 24
WEIGHED_ROWS = 50_000
# A weight that a reader of the table would take for a finding.
NOTABLE = 0.15
_LEAST_WEIGHT = 0.05
_MOST_PAIRS = 8
_NOMINEES = 3
_RIVALS = 2


@dataclass(frozen=True)
class MixturePlan:
    """As the stage's options describe them."""

    max_order: int = 3
    max_subsets: int = 128
    bins: int = 4
    max_found: int = 4
    alpha: float = 0.05
    seed: int = 0

    @property
    def folds(self) -> Folds:
        return Folds(_FOLDS, self.seed)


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
    larger: dict[Subset, Evidence]
    cells: dict[Subset, pd.DataFrame]

    @property
    def passing(self) -> list[Subset]:
        return [subset for subset, test in self.larger.items() if test.status is Status.PASSES]


def examine(model: OutcomeModel, plan: MixturePlan) -> Examined:
    sample, entered, search = model.sample, model.terms, _Search(model, plan)
    additive = Residuals(sample, model.additive.eta)
    weights = search.weigh(additive.eta)
    plain = search.weigh(sample.constant_eta(), 1)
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
    cells = {pair: additive.cell_table(pair, plan.bins) for pair in pairs}
    if not search.candidates:
        return Examined(search.features, both, pairs, {}, cells)

    notable = [s for s in both.subset[both[["weight", "plain_weight"]].max(axis=1) >= NOTABLE] if len(s) > 2]
    search.run(notable, weights)
    larger = search.outcomes(cells)
    if search.found:
        # The conditional test knew of no larger subset, so a pair may have stood in for one.
        beside = {p: ScoreTest(search.model.fit.without(p)).terms(model, [p])[p].p_value for p in pairs}
        pairs = [p for p in pairs if beside[p] <= _CHALLENGE_SHARE * plan.alpha]
    return Examined(search.features, both, pairs, larger, cells)


class _Search:
    """A mixture averages and cannot add, so one strong subset hides the rest.

    What is found therefore joins the offset, and the weights are fitted again to what is left.
    The weights only nominate, so they take a sample of a large table. The tests take every row.
    """

    def __init__(self, model: OutcomeModel, plan: MixturePlan) -> None:
        self.model, self.plan, sample, entered = model, plan, model.sample, model.terms
        self._rows = some_rows(len(sample), WEIGHED_ROWS, plan.seed)
        self._weighed = some = sample.take(self._rows)
        self.grid = Grid.of(some.X, some.features, plan.bins)
        self.crossing = Crossing.of(plan.folds.splits(some), len(some))
        width = len(sample.features)
        strongest = sorted(range(width), key=lambda j: -model.additive.part(*main_keys(j)).std())
        self.features = list(dict.fromkeys([*(j for pair in entered for j in pair), *strongest]))[
            :MOST_FEATURES
        ]
        self.candidates = subset_count(width, plan.max_order) - subset_count(width, 2)
        self.tests: dict[Subset, Combined] = {}
        self.found: list[Subset] = []
        self.refuted: set[Subset] = set()

    def weigh(self, eta: np.ndarray, smallest: int = 2) -> pd.DataFrame:
        residuals = Residuals(self._weighed, eta[self._rows])
        order, most = self.plan.max_order, self.plan.max_subsets
        return residuals.weigh(self.grid, self.crossing, self.features, order, most, smallest)

    def run(self, notable: list[Subset], additive: pd.DataFrame) -> None:
        """`additive` has the weights beside the main effects alone."""
        while len(self.found) < self.plan.max_found:
            fit = self.model.fit
            ranked = (additive if fit is self.model.additive else self.weigh(fit.eta)).subset
            nominees = [s for s in ranked if len(s) > 2 and self._open(s)][:_NOMINEES]
            waiting = [s for s, test in self.tests.items() if self._passes(test)]
            if not self._enter([*waiting, *nominees, *(s for s in notable if s not in self.tests)]):
                break

    def _open(self, subset: Subset) -> bool:
        return subset not in self.refuted and subset not in self.model.terms

    def _passes(self, test: Combined) -> bool:
        return test.p_value * self.candidates / _ENTRY_SHARE <= self.plan.alpha

    def _enter(self, nominees: list[Subset]) -> bool:
        """Adds the best of the nominees and their look-alikes, if it passes beside its own smaller parts."""
        fresh: dict[Subset, Combined] = {}
        while True:
            new = [s for s in dict.fromkeys(nominees) if s not in fresh and self._open(s)]
            tested = ScoreTest(fit_near(self.model, new)).terms(self.model, new) if new else {}
            fresh, self.tests = fresh | tested, self.tests | tested
            queue = [s for s, test in fresh.items() if self._passes(test) and self._open(s)]
            if not queue or len(self.refuted) >= 2 * self.plan.max_found:
                return False
            *_, leader = max((-len(subset), fresh[subset].evidence, subset) for subset in queue)
            nominees = [s for s in look_alikes(self.model, leader) if s not in fresh and self._open(s)]
            if nominees:
                continue
            model = self.model.with_terms(smaller(leader))
            self.tests[leader] = max(fresh[leader], cleared_test(model, model.fit, leader))
            if self._passes(self.tests[leader]):
                self.found.append(leader)
                self.model = model.with_terms([leader])
                return True
            self.refuted.add(leader)

    def outcomes(self, cells: dict[Subset, pd.DataFrame]) -> dict[Subset, Evidence]:
        """Also gives `cells` a table for each subset that was found."""
        model, challenges = self.model, []
        factor, alpha = self.candidates / _ENTRY_SHARE, self.plan.alpha
        for subset in self.found:
            reduced = model.fit.without(*(s for s in self.found if set(subset) <= set(s)))
            challenges.append(self._hardest_challenge(reduced, subset))
            cells[subset] = Residuals(model.sample, reduced.eta).cell_table(subset, self.plan.bins)
        entries = [(self.tests[s].p_value, self.tests[s].p_value * factor) for s in self.found]
        larger = dict(zip(self.found, judged(entries, challenges, _CHALLENGE_SHARE, alpha), strict=True))
        twins = {own.rival: subset for subset, own in larger.items() if own.rival}
        again = [s for s in {*twins, *self.tests} if s not in self.tests or self._passes(self.tests[s])]
        tests = self.tests | ScoreTest(model.fit).terms(model, sorted({*again} - {*larger}))
        for subset in sorted(tests.keys() - larger.keys(), key=lambda s: (tests[s], s)):
            own = left_out(tests[subset].p_value, factor, alpha)
            larger[subset] = (
                replace(own, status=Status.AMBIGUOUS, rival=twins[subset]) if subset in twins else own
            )
        return larger

    def _hardest_challenge(self, reduced: Fit, subset: Subset) -> Challenge:
        """Beside the rest, beside each likely rival, and with main effects that need not be proportional."""
        model = self.model
        scanned = ScoreTest(reduced).terms(
            model, [s for s in look_alikes(model, subset) if s not in reduced.owners]
        )
        rivals = sorted((s for s in scanned if scanned[s].p_value < 0.2), key=lambda s: -scanned[s].evidence)
        beside = {None: reduced} | {rival: model.add(reduced, rival) for rival in rivals[:_RIVALS]}
        challenges = [
            Challenge(cleared_test(model, fit, subset).p_value, rival=r) for r, fit in beside.items()
        ]
        larger = [s for s in self.found if set(subset) <= set(s)]
        claim, challenger = Claim.of(model, subset, self.tests[subset]), Challenger(model, self.plan.alpha)
        return hardest(
            [
                *challenges,
                challenger.hardest(
                    claim, ScoreTest(reduced), [], lambda fit, _: fit.without(*larger), self.candidates
                ),
            ]
        )
