"""Do outcomes that did not choose a split bear it out?

Each test is on a fold's held-out rows within the split's parent. It asks whether the outcome moves with the
difference between the children's effects, as the fold's model drew them, beside flexible main effects, the
children's own levels and every other pair in the outcome. That is one degree of freedom, and one-sided.

Half of the rows may be unable to tell two real pairs apart: only holidays tell working days from weekdays.
The conditional test has done that on all rows. So a first split whose pair holds is confirmed without the
look-alikes that entered after that pair, and must then also pass beside them on both folds together.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..inference.score_test import ScoreTest
from ..model.fit import Fit
from ..model.outcome import OutcomeModel
from ..model.refine import main_keys
from ..model.term import Pair, Subset
from ..pairs.screen import PairTests
from ..sample.splits import Split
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
class SplitTest:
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
    model: OutcomeModel,
    partitions: Sequence[Partition],
    folds: Sequence[tuple[Split, Claims]],
    pairs: PairTests,
    alpha: float,
) -> dict[str, dict[int, SplitTest]]:
    """By feature and region. Below the root, a split is tested only if it and those above it could hold."""
    # Where the data cannot tell two pairs apart, either may be the one to adjust for.
    rivals = [rival for pair in pairs.entered if (rival := pairs.evidence[pair].rival)]
    sample, outcome = model.sample, _Outcome(model.with_terms(rivals))
    halves = [(split.test, outcome.fit.on(split.train).coef, claims) for split, claims in folds]

    def tested(name: str, split_on: str, index: int, count: float) -> SplitTest:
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
        return SplitTest(p_value, adjusted, len(made))

    found: dict[str, dict[int, SplitTest]] = {}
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
    def __init__(self, model: OutcomeModel) -> None:
        self.sample, self.fit, self._model, self._pairs = model.sample, model.fit, model, model.terms

    def pair(self, a: str, b: str) -> Pair:
        low, high = sorted((self.sample.index(a), self.sample.index(b)))
        return low, high

    def beaten_by(self, pair: Pair) -> list[Subset]:
        """The look-alikes that entered after a pair."""
        later = self._pairs[self._pairs.index(pair) + 1 :] if pair in self._pairs else []
        return self._model.alike(pair, later)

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
        omitted: Sequence[Subset],
    ) -> float:
        """The largest of the p-values of a split's versions, on these rows."""
        every = (self.tried(name, claim, rows) for claim in versions)
        distinct = {(tried.rows.tobytes(), tried.sides.tobytes()): tried for tried in every}
        above = [self.pair(name, condition.feature) for condition in versions[0].parent]
        return max(self.test(tried, pair, above, coef, omitted) for tried in distinct.values())

    def test(
        self,
        tried: _Tried,
        pair: Pair,
        above: Sequence[Pair],
        coef: np.ndarray,
        omitted: Sequence[Subset] = (),
    ) -> float:
        """Blocks near the pair are refitted on the rows. The others, which are most, keep their `coef`."""
        rows, sides, curves = tried
        left_out = self.fit.block(None, pair, *omitted)
        keys = [key for key in self._near(pair, above) if key != pair and key not in omitted]
        near = self.fit.block(*keys)
        far = np.where(near | left_out, 0, coef)
        if (sides.sum(axis=0) >= _FEWEST_ROWS).sum() < 2 or not np.ptp(curves, axis=0).any():
            return 1.0
        tested = self.sample.take(rows)
        if tested.target.effective_size() < _LEAST_OUTCOMES:
            return 1.0
        sides, curves = sides - sides.mean(axis=0), curves - curves.mean(axis=0)
        curves /= curves.std()
        rest = self.fit.combine(far)[rows] / tested.target.unit(tested.weights)
        columns = np.column_stack([self.fit.columns(*keys)[rows], rest, sides, curves])
        prior = np.r_[self.fit.prior[near], np.full(1 + 2 * sides.shape[1], _FREE)]
        fit = Fit.of(tested, {"all": columns - columns.mean(axis=0)}, prior)
        (scores,) = ScoreTest(fit).scores([(sides * curves).sum(axis=1, keepdims=True)])
        result = scores.test()
        return result.p_value / 2 if result.df and scores.score[0] > 0 else 1.0

    def _near(self, pair: Pair, above: Sequence[Pair]) -> list[Hashable]:
        """The blocks that could stand in for the pair, and the pairs of the splits above it."""
        every = range(len(self.sample.features))
        sides = [self._model.likeness(pair, [(j, k) for k in every]) for j in pair]
        mains = np.argsort(-np.maximum(*sides), kind="stable")[:_REFITTED_MAINS].tolist()
        return [
            *(key for j in mains for key in main_keys(j)),
            *above,
            *self._model.alike(pair, self._pairs, _NEAR),
        ]


def holding_splits(
    partition: Partition, tests: Mapping[int, SplitTest], pairs: PairTests, alpha: float
) -> dict[int, float]:
    """The regions whose split holds, each with its adjusted p-value, which is no less than its parent's."""
    held: dict[int | None, float] = {None: 0.0}
    for index, test in sorted(tests.items()):
        region = partition.regions[index]
        paired = pairs.p_adjusted(partition.feature, region.split_on)
        if paired is not None and region.parent in held and test.p_adjusted <= alpha:
            held[index] = max(test.p_adjusted, paired, held[region.parent])
    return {index: p for index, p in held.items() if index is not None}
