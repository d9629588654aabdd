"""The conditional test: which pairs does the outcome need, beside main effects and the other pairs?

A pair can be wrongly named in two ways, and each has its share of alpha. It can enter the model by chance,
which a Bonferroni correction over all pairs bounds. Or it can enter in place of something real, which the
challenges bound, with Holm's correction over the pairs that entered.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..errors import InputError
from ..inference.challenge import (
    BEND_LEVEL,
    CHALLENGE_SHARE,
    Challenge,
    Challenger,
    Claim,
    bend_p_value,
    hardest,
    judged,
    left_out,
    retested,
)
from ..inference.score_test import Combined, ScoreTest
from ..inference.status import Evidence, Status
from ..model.bend import fitted_index, link_bend, rising_link
from ..model.design import Columns
from ..model.outcome import OutcomeModel
from ..model.term import Subset
from ..sample import Sample
from ..threads import one_thread
from .rough import rough_p_values

MOST_PAIRS = 24
SHORTLIST = 300
# Pairs are tested in full in rounds of about this many cells of the design times pairs.
_ROUND_CELLS, _FEWEST_A_ROUND = 200_000_000, 4
ROUGH = "rough score"
_BEND_CHECKS = 3
# In a costly model, a pair with so small a p-value by Wald's test meets the later pairs only as a challenge.
_CLEARLY_NEEDED = 1e-4
_COLUMNS = [
    *("feature_a", "feature_b", "p_value", "p_adjusted", "passes", "entered", "p_challenge", "p_alone"),
    *("through", "rival_a", "rival_b", "status"),
]


def screen_interactions(
    X: Any, y: Any, *, groups: Any = None, weights: Any = None, time: Any = None, alpha: float = 0.05
) -> pd.DataFrame:
    """Tests every pair of columns of X for an interaction on the link scale of y.

    The chance that any pair `passes` falsely is at most `alpha`. See `PairTests.table` for the columns.
    """
    return screen(Sample.of(X, y, groups=groups, weights=weights, time=time), alpha)[1].table()


@dataclass(frozen=True)
class PairTests:
    """The evidence on each pair that was tested, those that `entered` the model first.

    alone: each pair's p-value beside main effects only. through: the direction in which it showed most.
    slopes: for an entered pair of ordered features, the z of their trends' product beside the other terms.
    proportionality: the table of that check, if a challenge needed it.
    """

    names: list[str]
    evidence: dict[Subset, Evidence] = field(default_factory=dict)
    entered: list[Subset] = field(default_factory=list)
    alone: dict[Subset, float] = field(default_factory=dict)
    through: dict[Subset, str] = field(default_factory=dict)
    slopes: dict[Subset, float] = field(default_factory=dict)
    proportionality: pd.DataFrame | None = field(default=None, compare=False)

    def of(self, a: str, b: str | None) -> Evidence:
        """By the features' names, in either order."""
        pair = tuple(sorted(map(self.names.index, (a, b or a))))
        return self.evidence.get(pair, Evidence(Status.ABSENT))

    def p_adjusted(self, a: str, b: str | None) -> float | None:
        """None unless the pair holds."""
        return own.p_adjusted if (own := self.of(a, b)).status.verdict == "holds" else None

    def partners(self, name: str) -> list[str]:
        """In the pairs that hold."""
        return sorted(other for other in self.names if self.p_adjusted(name, other) is not None)

    @property
    def in_full(self) -> int:
        """How many pairs had more than a rough score."""
        return sum(own != ROUGH for own in self.through.values())

    def named(self, pair: Subset) -> tuple[str, str]:
        return self.names[pair[0]], self.names[pair[1]]

    def table(self) -> pd.DataFrame:
        """p_value: beside the pairs that entered before it; for one that did not enter, beside all that did.

        p_adjusted:  counts every pair and every challenge. A pair `passes` when it is at most alpha.
        entered:     its place in the order of entry, from 1.
        p_challenge: its largest p-value beside what it could stand in for.
        rival_a, _b: the pair that explains it, or that it cannot be told from.
        """
        rows = [
            (
                *(*self.named(pair), own.p_value, own.p_adjusted, own.status is Status.PASSES),
                self.entered.index(pair) + 1 if pair in self.entered else None,
                *(own.p_challenge, self.alone.get(pair), self.through[pair]),
                *(own.rival_names(self.names) or (None, None)),
                own.status.value,
            )
            for pair, own in self.evidence.items()
        ]
        numbers = {name: float for name in _COLUMNS if name.startswith("p_")}
        return pd.DataFrame(rows, columns=_COLUMNS).astype(numbers | {"entered": "Int64", "passes": bool})


@one_thread()
def screen(sample: Sample, alpha: float) -> tuple[OutcomeModel, PairTests]:
    """The model of the outcome with the pairs that it needs, and the evidence on every pair."""
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, and is {alpha}.")
    search = _Search(OutcomeModel(sample), alpha)
    while search.forward():
        search.backward()
    return search.model.without("bend") if search.bent else search.model, search.tests()


class _Search:
    def __init__(self, model: OutcomeModel, alpha: float) -> None:
        self.model, self.alpha = model, alpha
        self.factor = len(model.pairs) / (1 - CHALLENGE_SHARE)
        self.most = int(np.clip(model.sample.target.effective_size() / 50, 2, MOST_PAIRS))
        self.entered: dict[Subset, Combined] = {}
        self.bent = False
        self.bent_away: set[Subset] = set()
        self.removed: set[Subset] = set()
        self.outside: dict[Subset, Combined] = {}
        self.untested: list[Subset] = []
        self._scan()
        self.alone = {pair: test.p_value for pair, test in self.outside.items()}

    def _scan(self) -> dict[Subset, Combined]:
        """Tests the pairs outside the model, the most promising first, until a round has one that passes.

        Where all of them would cost too much, a pair whose rough chi-square is under two thirds of what it
        takes to enter keeps its rough score.
        """
        model, earlier = self.model, [p for p in self.outside if p in self.removed]
        size = int(np.clip(_ROUND_CELLS // model.fit.design.size, _FEWEST_A_ROUND, SHORTLIST))
        listed, self.outside = [pair for pair in model.pairs if pair not in model.terms], {}
        if len(listed) > size:
            rough, promising = rough_p_values(model), (self.alpha / self.factor) ** (2 / 3)
            listed = sorted(listed, key=lambda pair: rough[pair])[:SHORTLIST]
            self.outside = {pair: Combined(max(rough[pair], 1e-300), 0, ROUGH, 0) for pair in listed}
            listed = [pair for at, pair in enumerate(listed) if at < size or rough[pair] <= promising]
        against, self.untested = ScoreTest(model.fit), list(dict.fromkeys([*listed, *earlier]))
        while self.untested and not self._waiting(self.outside):
            self.outside |= self._test(against, self.untested[:size])
            del self.untested[:size]
        self.outside |= self._test(against, [pair for pair in self.untested if pair not in self.outside])
        return self.outside

    def _test(self, against: ScoreTest, pairs: list[Subset]) -> dict[Subset, Combined]:
        model, tests = self.model, against.terms(self.model, pairs)
        if model.sample.dependence.blocks is None:
            return tests
        return {
            p: retested(model, model.fit, Claim.of(model, p, t), self.alpha / self.factor)
            for p, t in tests.items()
        }

    def _waiting(self, tests: dict[Subset, Combined]) -> dict[Subset, Combined]:
        passing = {p: t for p, t in tests.items() if t.p_value * self.factor <= self.alpha}
        return {p: t for p, t in passing.items() if t.through != ROUGH and p not in self.removed}

    def forward(self) -> bool:
        """Adds the best pair while any passes. Only the leader of the queue is tested afresh each time."""
        count = len(self.entered)
        while (queue := self._waiting(self.outside)) and len(self.entered) < self.most:
            fresh, against = set(queue), ScoreTest(self.model.fit)
            while queue and len(self.entered) < self.most:
                leader = max(queue, key=lambda pair: queue[pair].evidence)
                test = queue.pop(leader)
                if leader in fresh and self._needs_a_bend(against, leader, test):
                    self._bend()
                    beside = self._waiting(self._scan())
                    self.bent_away = {leader, *queue} - {*beside}
                    break
                if leader in fresh:
                    self.entered[leader], self.model = test, self.model.with_terms([leader])
                    if self.bent and len(self.entered) <= _BEND_CHECKS:
                        self.bent_away |= {*queue}
                        self._bend()
                    fresh, against = set(), ScoreTest(self.model.fit)
                else:
                    queue |= self._waiting(self._test(against, [leader]))
                    fresh.add(leader)
            self._scan()
        return len(self.entered) > count

    def _bend(self) -> None:
        claims = [Claim.of(self.model, pair, test) for pair, test in self.entered.items()]
        leading: dict[Hashable, Columns] = {own.features: own.columns[:, own.direction] for own in claims}
        self.model, self.bent = self.model.with_bend(leading), True

    def _needs_a_bend(self, against: ScoreTest, leader: Subset, test: Combined) -> bool:
        """Asked before each pair enters, since enough pairs together would span any bend."""
        if self.bent or len(self.entered) >= _BEND_CHECKS:
            return False
        model, claim = self.model, Claim.of(self.model, leader, test)
        contest = claim.with_rival(against, link_bend(model.fit.eta))
        beside_direction, beside_pair = (bend_p_value(contest.rival(whole=whole)) for whole in (False, True))
        if beside_pair <= BEND_LEVEL or beside_direction > BEND_LEVEL:
            return beside_pair <= BEND_LEVEL and rising_link(model.sample, model.fit.eta) is not None
        # Either the bend or a rougher pair is there. The bend must do as well on its own, by Akaike's rule.
        link, paired = rising_link(model.sample, fitted_index(model.fit)), model.add(model.fit, leader)
        spare = paired.freedom[paired.block(leader)].sum() - (0 if link is None else link.freedom.sum())
        return link is not None and link.deviance - paired.deviance <= 2 * spare * paired.dispersion

    def backward(self) -> None:
        """Removes the pairs that later ones have made redundant, the weakest first."""
        fit, count = self.model.fit, len(self.entered)
        doubtful = list(self.entered)[:-1]
        if fit.costly and not fit.sample.dependence.clusterings:
            doubtful = [pair for pair in doubtful if fit.wald(pair)[1] > _CLEARLY_NEEDED]
        while doubtful:
            p_values = {
                pair: Claim.of(self.model, pair, self.entered[pair]).against(
                    ScoreTest(self.model.fit.without(pair))
                )
                for pair in doubtful
            }
            if doubtful := [p for p in doubtful if p_values[p] > CHALLENGE_SHARE * self.alpha]:
                doubtful.remove(weakest := max(doubtful, key=p_values.__getitem__))
                self.removed.add(weakest)
                self.outside[weakest], self.model = self.entered.pop(weakest), self.model.without(weakest)
        if len(self.entered) < count:
            self._scan()

    def _nearest(self, pair: Subset) -> Subset | None:
        return next(iter(self.model.alike(pair, [other for other in self.entered if other != pair])), None)

    def tests(self) -> PairTests:
        challenger, challenges, slopes = Challenger(self.model, self.alpha), [], {}
        if self.untested:
            self.outside |= self._test(ScoreTest(self.model.fit), self.untested)
        for pair, test in self.entered.items():
            against, claim = ScoreTest(self.model.fit.without(pair)), Claim.of(self.model, pair, test)
            own = challenger.term(pair, claim, len(self.model.pairs), against)
            slopes |= _slope(against, pair)
            last = pair == [*self.entered][-1] and not self.removed
            rest = [Challenge(0.0 if last else claim.against(against), rival=self._nearest(pair))]
            if self.bent:
                # A bend that is not quite right can itself make a pair.
                rest.append(Challenge(claim.against(ScoreTest(against.fit.without("bend"))), Status.BEND))
            challenges.append(hardest([own, *rest])._replace(stand_ins=own.stand_ins))
        entries = [(test.p_value, test.p_value * self.factor) for test in self.entered.values()]
        evidence = dict(
            zip(self.entered, judged(entries, challenges, CHALLENGE_SHARE, self.alpha), strict=True)
        )
        for pair, test in sorted(self.outside.items(), key=lambda item: item[1].p_value):
            evidence[pair] = self._left_out(pair, test.p_value, evidence)
        through = {pair: test.through for pair, test in (self.outside | self.entered).items()}
        return PairTests(
            self.model.sample.names,
            evidence,
            list(self.entered),
            self.alone,
            through,
            slopes,
            challenger.check,
        )

    def _left_out(self, pair: Subset, p_value: float, evidence: dict[Subset, Evidence]) -> Evidence:
        alone, nearest = self.alone.get(pair, 1.0), self._nearest(pair)
        own = left_out(p_value, self.factor, self.alpha, nearest if alone * 100 < min(p_value, 0.1) else None)
        for other in self.entered:
            swaps = self.model.swaps(other, pair) if evidence[other].stand_ins else []
            if swaps and {*swaps} <= {*evidence[other].stand_ins}:
                return replace(own, status=Status.COPY, rival=other)
            if evidence[other].status is Status.AMBIGUOUS and evidence[other].rival == pair:
                return replace(own, status=Status.AMBIGUOUS, rival=other)
        if own.status is Status.CROWDED and pair in self.removed:
            return replace(own, status=Status.AMBIGUOUS, rival=nearest)
        if own.status is Status.ABSENT and pair in self.bent_away:
            return replace(own, status=Status.BEND)
        return own


def _slope(against: ScoreTest, pair: Subset) -> dict[Subset, float]:
    sample = against.sample
    if any(sample.features[j].period or len(sample.features[j].levels) > 2 for j in pair):
        return {}
    (scores,) = against.scores([(sample.rank(pair[0]) * sample.rank(pair[1]))[:, None]])
    return {pair: float(np.sign(scores.score[0]) * -ndtri(scores.test().p_value / 2))}
