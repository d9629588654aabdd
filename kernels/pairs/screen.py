"""The conditional test: which pairs does the outcome need, beside main effects and the other pairs?

A pair can be wrongly named in two ways, and each has its share of alpha. It can enter the model by chance,
which a Bonferroni correction over all pairs bounds. Or it can enter in place of something real, which the
challenges bound, with Holm's correction over the pairs that entered.
"""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..glm import Fit
from ..sample import Sample
from ..score_test import ScoreTest, holm
from ..splits import thin
from ..threads import one_thread
from . import Names, Pair
from .challenge import Challenge, against_rivals, beside_the_rest, without_proportionality
from .tester import PairTest, PairTester

MOST_ROWS = 50_000
MOST_PAIRS = 24
_ENTRY_SHARE = 0.8
_CHALLENGE_SHARE = 0.2
_COLUMNS = [
    *("feature_a", "feature_b", "p_value", "p_adjusted", "passes", "entered", "p_challenge", "p_alone"),
    *("through", "rival_a", "rival_b", "status"),
]


def screen_interactions(
    X: Any, y: Any, *, groups: Any = None, weights: Any = None, time: Any = None, alpha: float = 0.05
) -> pd.DataFrame:
    """Tests every pair of columns of X for an interaction on the link scale of y.

    The chance that any pair `passes` falsely is at most `alpha`. See `screen` for the columns.
    More than 50,000 rows are sampled down to that.
    """
    sample = thin(Sample.of(X, y, groups=groups, weights=weights, time=time), MOST_ROWS, 0)
    return screen(sample, alpha)


@one_thread()
def screen(sample: Sample, alpha: float) -> pd.DataFrame:
    """One row for each pair that was tested, those that entered the model first.

    p_value:     beside the pairs that entered before it; for a pair that did not enter, beside all that did.
    p_adjusted:  counts every pair and every challenge. A pair `passes` when it is at most alpha.
    entered:     its place in the order of entry, from 1.
    p_challenge: its weakest showing against what it could stand in for.
    p_alone:     beside main effects only.
    rival_a, _b: the pair that explains it, or that it cannot be told from.
    status:      passes, ambiguous, proportionality, crowded (the model was full), explained or absent.
    """
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, and is {alpha}.")
    if len(sample.features) < 2:
        return pd.DataFrame(columns=_COLUMNS).astype({"passes": bool})
    search = _Search(PairTester(sample), alpha)
    while search.forward():
        search.backward()
    return search.table()


def entered_names(table: pd.DataFrame) -> list[Names]:
    """The pairs of `screen`'s table that entered the model, in their order of entry."""
    entered = table.dropna(subset="entered").sort_values("entered")
    return list(zip(entered.feature_a, entered.feature_b, strict=True))


class _Search:
    def __init__(self, tester: PairTester, alpha: float) -> None:
        self.tester, self.alpha = tester, alpha
        self.fit: Fit = tester.additive
        self.factor = len(tester.pairs) / _ENTRY_SHARE
        self.most = int(np.clip(tester.sample.target.effective_size() / 50, 2, MOST_PAIRS))
        self.entered: dict[Pair, PairTest] = {}
        self.challenges: dict[Pair, Challenge] = {}
        self.removed: set[Pair] = set()
        self.outside: dict[Pair, PairTest] = {}
        self.alone = self._scan()

    def _scan(self) -> dict[Pair, PairTest]:
        listed = self.tester.shortlist(self.fit, [p for p in self.tester.pairs if p not in self.entered])
        again = [pair for pair in self.outside if pair in self.removed and pair not in listed]
        self.outside = self.tester.test(ScoreTest(self.fit), listed + again)
        return self.outside

    def _waiting(self, tests: dict[Pair, PairTest]) -> dict[Pair, PairTest]:
        return {
            p: t for p, t in tests.items() if t.p_value * self.factor <= self.alpha and p not in self.removed
        }

    def forward(self) -> bool:
        """Adds the best pair while any passes. Only the leader of the queue is tested afresh each time."""
        count = len(self.entered)
        while (queue := self._waiting(self.outside)) and len(self.entered) < self.most:
            fresh, against = set(queue), ScoreTest(self.fit)
            while queue and len(self.entered) < self.most:
                leader = max(queue, key=lambda pair: queue[pair].evidence)
                test = queue.pop(leader)
                if leader in fresh:
                    self.entered[leader] = test
                    self.fit = self.tester.with_pairs(self.fit, [leader])
                    fresh, against = set(), ScoreTest(self.fit)
                else:
                    queue |= self._waiting(self.tester.test(against, [leader]))
                    fresh.add(leader)
            self._scan()
        return len(self.entered) > count

    def backward(self) -> None:
        """Removes the pairs that later ones have made redundant, the weakest first."""
        level = _CHALLENGE_SHARE * self.alpha
        self.challenges = {}
        doubtful, count = list(self.entered), len(self.entered)
        while doubtful:
            for pair in doubtful:
                p_value = beside_the_rest(self.tester, self.fit.without(pair), pair, self._others(pair))
                self.challenges[pair] = Challenge(p_value, None)
            doubtful = [pair for pair in doubtful if self.challenges[pair].p_value > level]
            if doubtful:
                weakest = max(doubtful, key=lambda pair: self.challenges[pair].p_value)
                doubtful.remove(weakest)
                self.removed.add(weakest)
                self.outside[weakest] = self.entered.pop(weakest)
                self.fit = self.fit.without(weakest)
        if len(self.entered) < count:
            self._scan()

    def _others(self, pair: Pair) -> list[Pair]:
        return [other for other in self.entered if other != pair]

    def _weakest_showing(self, pair: Pair, pieces: list[tuple[np.ndarray, Fit]]) -> Challenge:
        reduced = self.fit.without(pair)
        showings = [
            self.challenges[pair],
            against_rivals(self.tester, reduced, pair, self._others(pair)),
            without_proportionality(self.tester, reduced, pair, pieces),
        ]
        return max(showings, key=lambda showing: showing.p_value)

    def _nearest(self, pair: Pair) -> Pair | None:
        return next(iter(self.tester.alike(pair, self._others(pair))), None)

    def table(self) -> pd.DataFrame:
        pieces = self.fit.in_pieces() if self.entered else []
        showings = [self._weakest_showing(pair, pieces) for pair in self.entered]
        # The earlier a pair entered, the more it matters, and the more of the share it gets.
        weights = 1 / np.arange(1, len(showings) + 1)
        challenged = holm([showing.p_value for showing in showings], weights=weights) / _CHALLENGE_SHARE
        rows = []
        for place, (pair, test) in enumerate(self.entered.items()):
            p_challenge, rival = showings[place]
            adjusted = min(max(test.p_value * self.factor, challenged[place]), 1.0)
            if adjusted <= self.alpha:
                status, rival = "passes", None
            elif isinstance(rival, str):
                status, rival = rival, None
            else:
                status, rival = "ambiguous", rival or self._nearest(pair)
            rows.append(self._row(pair, test, adjusted, status, rival, place + 1, p_challenge))
        for pair, test in sorted(self.outside.items(), key=lambda item: item[1].p_value):
            rival = self._nearest(pair)
            status = (
                "crowded" if test.p_value * self.factor <= self.alpha else "explained" if rival else "absent"
            )
            # A pair that never faced the challenges has no adjusted p-value, however small its own is.
            adjusted = np.nan if status == "crowded" else min(test.p_value * self.factor, 1.0)
            rows.append(self._row(pair, test, adjusted, status, rival, None, np.nan))
        return pd.DataFrame(rows, columns=_COLUMNS).astype({"entered": "Int64"})

    def _row(
        self,
        pair: Pair,
        test: PairTest,
        adjusted: float,
        status: str,
        rival: Pair | None,
        place: int | None,
        p_challenge: float,
    ) -> tuple:
        names = self.tester.sample.names
        alone = self.alone[pair].p_value if pair in self.alone else np.nan
        rivals = (None, None) if rival is None else (names[rival[0]], names[rival[1]])
        found = (test.p_value, adjusted, status == "passes", place, p_challenge, alone, test.through)
        return (names[pair[0]], names[pair[1]], *found, *rivals, status)
