"""Do outcomes that did not choose a split bear it out?

Each test is on a fold's held-out rows within the split's parent. It asks whether the outcome moves with the
difference between the children's effects, as the fold's model drew them, beside flexible main effects, the
children's own levels and every other pair in the outcome. That is one degree of freedom, and one-sided.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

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
_ALIKE = 0.1
_REFITTED_MAINS = 30
_FEWEST_ROWS = 5
_LEAST_OUTCOMES = 20


@dataclass(frozen=True)
class Pairs:
    """What the conditional test found: the pairs that the outcome needs or may need, and those that passed."""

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


def confirm(
    sample: Sample,
    partitions: Sequence[Partition],
    folds: Sequence[tuple[Split, Claims]],
    pairs: Pairs,
    alpha: float,
) -> dict[str, dict[int, Tested]]:
    """By feature and region. Below the root, a split is tested only if it and those above it could hold."""
    adjustment = _Adjustment(sample, pairs)
    judges = [(_Judge(adjustment, split), claims) for split, claims in folds]
    found: dict[str, dict[int, Tested]] = {}
    for partition in partitions:
        name, counts = partition.feature, {0: len(sample.features) * SHORTLIST * 2 / _OWN_SHARE}
        tests = found[name] = {}
        for index, region in enumerate(partition.regions):
            paired = pairs.p_adjusted(name, region.split_on) is not None
            if region.split_on is None or index not in counts or (index and not paired):
                continue
            own = [
                judge.p_value(name, region.split_on, c[name][index])
                for judge, c in judges
                if index in c[name]
            ]
            p_value = min(len(folds) * min(own, default=1.0), 1.0)
            tests[index] = Tested(p_value, min(p_value * counts[index], 1.0), len(own))
            if paired and tests[index].p_adjusted <= alpha:
                # Each depth has half the alpha of the one above, shared among all of its possible splits.
                widths = [len(claim.children) for _, c in judges for claim in c[name].get(index, ())]
                counts |= dict.fromkeys(
                    partition.children(index), counts[index] * 2 * SHORTLIST * max(widths)
                )
    return found


class _Adjustment:
    """The columns of rich main effects and of the pairs, for all rows."""

    def __init__(self, sample: Sample, pairs: Pairs) -> None:
        self.sample, self._tester = sample, PairTester(sample)
        self._pairs = [self.pair(*names) for names in pairs.adjusted_for]
        fit = self._tester.additive
        for pair in self._pairs:
            fit = self._tester.sharpen(self._tester.add(fit, pair), pair)
        self.fit = self._tester.mains.refine(fit) if self._pairs else fit

    def pair(self, a: str, b: str) -> Pair:
        low, high = sorted((self.sample.index(a), self.sample.index(b)))
        return low, high

    def near(self, pair: Pair, above: Sequence[Pair]) -> list[Hashable]:
        """The blocks that could stand in for the pair, and those of the splits above it."""
        every = range(len(self.sample.features))
        sides = [self._tester.likeness(pair, [(j, k) for k in every]) for j in pair]
        mains = np.argsort(-np.maximum(*sides), kind="stable")[:_REFITTED_MAINS].tolist()
        alike = self._tester.likeness(pair, self._pairs) >= _ALIKE
        return [*mains, *above, *(other for other, close in zip(self._pairs, alike, strict=True) if close)]


class _Judge:
    """One fold. Blocks near a split are refitted on the held-out rows; the others come from the training rows."""

    def __init__(self, adjustment: _Adjustment, split: Split) -> None:
        self._adjustment, self._split, whole = adjustment, split, adjustment.fit
        blocks = {"all": whole.design[split.train, 1:]}
        self._coef = Fit.of(adjustment.sample.take(split.train), blocks, whole.prior[1:]).coef

    def p_value(self, name: str, split_on: str, claims: Sequence[Claim]) -> float:
        """The larger of the claims' p-values."""
        sample = self._adjustment.sample
        X = sample.X[self._split.test]
        versions = {
            np.array([rows_in(rule, X, sample.names) for rule in c.children]).tobytes(): c for c in claims
        }
        return max(self._test(name, split_on, claim, X) for claim in versions.values())

    def _test(self, name: str, split_on: str, claim: Claim, X: np.ndarray) -> float:
        adjustment, sample, whole = self._adjustment, self._adjustment.sample, self._adjustment.fit
        inside = rows_in(claim.parent, X, sample.names)
        sides = np.column_stack([rows_in(rule, X[inside], sample.names) for rule in claim.children]).astype(
            float
        )
        if (sides.sum(axis=0) >= _FEWEST_ROWS).sum() < 2:
            return 1.0
        rows = self._split.test[inside]
        tested = sample.take(rows)
        curves = np.column_stack([curve.at(X[inside, sample.index(name)]) for curve in claim.curves])
        curves = (curves - curves.mean(axis=0)) / (curves.std() or 1.0)
        if tested.target.effective_size() < _LEAST_OUTCOMES or not curves.any():
            return 1.0
        sides -= sides.mean(axis=0)

        pair = adjustment.pair(name, split_on)
        above = [adjustment.pair(name, condition.feature) for condition in claim.parent]
        left_out = whole.block(pair, None)
        near = whole.block(*adjustment.near(pair, above)) & ~left_out
        design = whole.design[rows]
        blocks = {
            "near": design[:, near] - design[:, near].mean(axis=0),
            "far": (design @ np.where(near | left_out, 0, self._coef))[:, None]
            / sample.target.unit(sample.weights),
            "own": np.column_stack([sides, curves]),
        }
        prior = np.r_[whole.prior[near], np.full(1 + 2 * sides.shape[1], 10.0)]
        (scores,) = ScoreTest(Fit.of(tested, blocks, prior)).scores(
            [(sides * curves).sum(axis=1, keepdims=True)]
        )
        result = scores.test()
        return result.p_value / 2 if result.df and scores.score[0] > 0 else 1.0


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
