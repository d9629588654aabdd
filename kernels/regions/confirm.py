"""Do outcomes that did not choose a split bear it out?

Each test is on a fold's held-out rows within the split's parent. It asks whether the outcome moves with the
difference between the children's effects, as the fold's model drew them, beside flexible main effects, the
children's own levels and every other pair in the outcome. That is one degree of freedom, and one-sided.

Half of the rows may be unable to tell two real pairs apart: only holidays tell working days from weekdays.
The conditional test has done that on all rows. So a first split whose pair holds is confirmed without the
look-alikes that entered after that pair, and must then also pass beside them on both folds together.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..glm import Fit
from ..pairs import Pair
from ..pairs.tester import PairTester
from ..sample import Sample
from ..score_test import ScoreTest
from ..splits import Split
from .partition import Partition
from .refits import SHORTLIST, Claim, Claims
from .space import rows_in

# The rest of alpha is the conditional test's, for a pair that stands in for another.
_OWN_SHARE = 0.8
_NEAR = 0.1
_FREE = 10.0
_REFITTED_MAINS = 30
_FEWEST_ROWS = 5
_LEAST_OUTCOMES = 20


@dataclass(frozen=True)
class Pairs:
    """What the conditional test found: the pairs that the outcome may need, and those that hold."""

    adjusted_for: list[tuple[str, str]] = field(default_factory=list)
    holding: dict[frozenset[str], float] = field(default_factory=dict)
    doubted: frozenset[frozenset[str]] = frozenset()

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Pairs":
        """From `pairs.screen`'s table. Where it has a `verdict`, that decides which pairs hold."""
        unsure = np.where(table.status.isin(["absent", "explained"]), "unsupported", "inconclusive")
        verdicts = table.get("verdict", np.where(table.passes, "holds", unsure))
        table = table.assign(
            verdict=verdicts, key=list(map(frozenset, zip(table.feature_a, table.feature_b, strict=True)))
        )
        entered, holding = (
            table[table.entered.notna()].sort_values("entered"),
            table[table.verdict == "holds"],
        )
        # Where the data cannot tell two pairs apart, either may be the one to adjust for.
        rivals = entered[entered.rival_a.notna()]
        listed = [
            *zip(entered.feature_a, entered.feature_b, strict=True),
            *zip(rivals.rival_a, rivals.rival_b, strict=True),
        ]
        return cls(
            list(dict.fromkeys(listed)),
            dict(zip(holding.key, map(float, holding.p_adjusted), strict=True)),
            frozenset(table.key[table.verdict == "inconclusive"]),
        )

    def partners(self, name: str) -> list[str]:
        return sorted(other for pair in self.holding if name in pair for other in pair - {name})

    def p_adjusted(self, a: str, b: str | None) -> float | None:
        """None unless the pair holds."""
        return self.holding.get(frozenset((a, b or a)))


@dataclass(frozen=True)
class Tested:
    """One split. `p_value` counts the folds, and `p_adjusted` every split that any fold could have named."""

    p_value: float
    p_adjusted: float
    folds: int


class _Tried(NamedTuple):
    """A claim on the rows in its parent. `sides` and `curves` are (rows, children)."""

    rows: np.ndarray
    sides: np.ndarray
    curves: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["_Tried"]) -> "_Tried":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def confirm(
    sample: Sample,
    partitions: Sequence[Partition],
    folds: Sequence[tuple[Split, Claims]],
    pairs: Pairs,
    alpha: float,
) -> dict[str, dict[int, Tested]]:
    """By feature and region. Below the root, a split is tested only if it and those above it could hold."""
    outcome = _Outcome(sample, pairs)
    halves = [(split.test, outcome.coefficients(split.train), claims) for split, claims in folds]

    def tested(name: str, split_on: str, index: int, count: float) -> Tested:
        pair, holds = outcome.pair(name, split_on), pairs.p_adjusted(name, split_on) is not None
        beaten = outcome.beaten_by(pair) if holds and not index else []
        made = [(rows, coef, claims[name][index]) for rows, coef, claims in halves if index in claims[name]]
        own = [outcome.p_value(name, pair, versions, rows, coef, beaten) for rows, coef, versions in made]
        p_value = min(len(folds) * min(own, default=1.0), 1.0)
        adjusted = min(p_value * count, 1.0)
        if beaten and adjusted <= alpha:
            # Each row is scored by the curves of the fit that did not see it.
            every = _Tried.joined([outcome.tried(name, versions[-1], rows) for rows, _, versions in made])
            adjusted = max(adjusted, outcome.test(every, pair, [], outcome.fit.coef))
        return Tested(p_value, adjusted, len(made))

    found: dict[str, dict[int, Tested]] = {}
    for partition in partitions:
        # Each depth has half the alpha of the one above, shared among all of its possible splits.
        name, counts = partition.feature, {0: len(sample.features) * 2 * SHORTLIST / _OWN_SHARE}
        tests = found[name] = {}
        for index, region in enumerate(partition.regions):
            holds = pairs.p_adjusted(name, region.split_on) is not None
            if region.split_on is None or index not in counts or (index and not holds):
                continue
            tests[index] = tested(name, region.split_on, index, counts[index])
            if holds and tests[index].p_adjusted <= alpha:
                width = max(
                    len(claim.children) for _, claims in folds for claim in claims[name].get(index, ())
                )
                counts |= dict.fromkeys(partition.children(index), counts[index] * 2 * SHORTLIST * width)
    return found


class _Outcome:
    """The outcome's model: rich main effects, and the pairs in the order in which they entered."""

    def __init__(self, sample: Sample, pairs: Pairs) -> None:
        self.sample, self._tester = sample, PairTester(sample)
        self._pairs = list(dict.fromkeys(self.pair(*names) for names in pairs.adjusted_for))
        self.fit = self._tester.with_pairs(self._tester.additive, self._pairs)

    def pair(self, a: str, b: str) -> Pair:
        low, high = sorted((self.sample.index(a), self.sample.index(b)))
        return low, high

    def coefficients(self, rows: np.ndarray) -> np.ndarray:
        return Fit.of(self.sample.take(rows), {"all": self.fit.design[rows, 1:]}, self.fit.prior[1:]).coef

    def beaten_by(self, pair: Pair) -> list[Pair]:
        """The look-alikes that entered after a pair."""
        later = self._pairs[self._pairs.index(pair) + 1 :] if pair in self._pairs else []
        return self._tester.alike(pair, later)

    def tried(self, name: str, claim: Claim, rows: np.ndarray) -> _Tried:
        X, names = self.sample.X[rows], self.sample.names
        sides = np.column_stack([rows_in(rule, X, names) for rule in claim.children])
        inside = sides.any(axis=1)
        curves = np.column_stack([curve.at(X[inside, names.index(name)]) for curve in claim.curves])
        return _Tried(rows[inside], sides[inside], curves)

    def p_value(
        self,
        name: str,
        pair: Pair,
        versions: Sequence[Claim],
        rows: np.ndarray,
        coef: np.ndarray,
        omitted: Sequence[Pair],
    ) -> float:
        """The largest of the p-values of a split's versions, on these rows."""
        every = (self.tried(name, claim, rows) for claim in versions)
        distinct = {(tried.rows.tobytes(), tried.sides.tobytes()): tried for tried in every}
        above = [self.pair(name, condition.feature) for condition in versions[0].parent]
        return max(self.test(tried, pair, above, coef, omitted) for tried in distinct.values())

    def test(
        self, tried: _Tried, pair: Pair, above: Sequence[Pair], coef: np.ndarray, omitted: Sequence[Pair] = ()
    ) -> float:
        """Blocks near the pair are refitted on the rows. The others, which are most, keep their `coef`."""
        rows, sides, curves = tried
        left_out = self.fit.block(None, pair, *omitted)
        near = self._near(pair, above) & ~left_out
        far = np.where(near | left_out, 0, coef)
        if (sides.sum(axis=0) >= _FEWEST_ROWS).sum() < 2 or not np.ptp(curves, axis=0).any():
            return 1.0
        tested, design = self.sample.take(rows), self.fit.design
        if tested.target.effective_size() < _LEAST_OUTCOMES:
            return 1.0
        sides, curves = sides - sides.mean(axis=0), curves - curves.mean(axis=0)
        curves /= curves.std()
        rest = (design @ far)[rows] / tested.target.unit(tested.weights)
        columns = np.column_stack([design[np.ix_(rows, near)], rest, sides, curves])
        prior = np.r_[self.fit.prior[near], np.full(1 + 2 * sides.shape[1], _FREE)]
        fit = Fit.of(tested, {"all": columns - columns.mean(axis=0)}, prior)
        (scores,) = ScoreTest(fit).scores([(sides * curves).sum(axis=1, keepdims=True)])
        result = scores.test()
        return result.p_value / 2 if result.df and scores.score[0] > 0 else 1.0

    def _near(self, pair: Pair, above: Sequence[Pair]) -> np.ndarray:
        """A mask of the columns that could stand in for the pair, and of the pairs of the splits above it."""
        every = range(len(self.sample.features))
        sides = [self._tester.likeness(pair, [(j, k) for k in every]) for j in pair]
        mains = np.argsort(-np.maximum(*sides), kind="stable")[:_REFITTED_MAINS].tolist()
        return self.fit.block(*mains, *above, *self._tester.alike(pair, self._pairs, _NEAR))


def holding_splits(
    partition: Partition, tests: Mapping[int, Tested], pairs: Pairs, alpha: float
) -> dict[int, float]:
    """The regions whose split holds, each with its adjusted p-value, which is no less than its parent's."""
    held: dict[int | None, float] = {None: 0.0}
    for index, test in sorted(tests.items()):
        region = partition.regions[index]
        paired = pairs.p_adjusted(partition.feature, region.split_on)
        if paired is not None and region.parent in held and test.p_adjusted <= alpha:
            held[index] = max(test.p_adjusted, paired, held[region.parent])
    return {index: p for index, p in held.items() if index is not None}
