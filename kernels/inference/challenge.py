"""Could a finding be standing in for something else?

A finding is challenged in the direction in which it entered, one-sided if that is a single one, so that a
guard costs little on a table that does not need it. Most rivals join by Neyman's C(alpha), with no refit.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ..model.bend import link_bend, rising_link
from ..model.design import Columns
from ..model.fit import Fit
from ..model.outcome import OutcomeModel
from ..model.refine import FLAT_PRIOR, main_keys
from ..model.term import Subset
from ..proportionality import proportionality
from .multiplicity import holm
from .rivals import Rival, missing_rivals, time_rivals
from .score_test import Combined, Projected, Scores, ScoreTest
from .status import Evidence, Status

CHALLENGE_SHARE = 0.2
"""Of alpha. The rest is for entering by chance."""
_MOST_LOOK_ALIKES = 12
_BENT_LOOK_ALIKES = 3
_REFITTED_ABOVE = 1e-3
_DIRECTED_SHARE = 0.9
# What the ridge alone leaves of a finding's information, beside a rival that spans it.
_RESTATED = 1e-3
# A bend is offered on slight evidence where it leaves half of a finding's information, else on strong.
BEND_LEVEL, _CLEAR_BEND_LEVEL, _LENIENT_BEND_LEVEL = 0.01, 0.1, 0.3
# A feature whose effect varies at this level, or one this like it, gives findings that periods only weaken.
_VARYING_LEVEL, _RELATED = 0.01, 0.5


class Challenge(NamedTuple):
    """A finding's p-value beside a rival, and its status if that is too large."""

    p_value: float
    status: Status = Status.AMBIGUOUS
    rival: Subset | None = None
    stand_ins: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Claim:
    """That the outcome needs some (rows, k) `columns` of the `features`, as the test `entry` showed."""

    features: Subset
    columns: Columns
    tests: dict[str, list[int]]
    entry: Combined
    _projected: dict[ScoreTest, Projected] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def of(cls, model: OutcomeModel, term: Subset, entry: Combined) -> Self:
        return cls(term, *model.directions(term), entry)

    @property
    def direction(self) -> list[int]:
        return self.tests.get(self.entry.through, [])

    def p_value(self, scores: Scores, afresh: int = 0) -> float:
        """In the direction of entry, with a tenth kept for the others.

        With `afresh`, it is as hard to pass as entering among so many candidates.
        """
        directed = scores.test(self.direction).p_value
        if len(self.direction) == 1:
            directed = (
                directed / 2 if directed < 1 and scores.score[self.direction[0]] * self.entry.sign > 0 else 1
            )
        overall = scores.combined(self.tests).p_value
        p_value = min(directed / _DIRECTED_SHARE, overall / (1 - _DIRECTED_SHARE))
        return min(max(p_value, overall * afresh * CHALLENGE_SHARE), 1)

    def information(self, scores: Scores) -> float:
        return float(scores.model.diagonal()[self.direction].sum())

    def projected(self, test: ScoreTest) -> Projected:
        """Kept for the latest test, against which one rival follows another."""
        if test not in self._projected:
            self._projected.clear()
            self._projected[test] = test.projected(self.columns)
        return self._projected[test]

    def against(self, test: ScoreTest) -> float:
        return self.p_value(test.of(self.projected(test)))

    def with_rival(self, test: ScoreTest, rival: Columns | Projected) -> "Contest":
        projected = rival if isinstance(rival, Projected) else test.projected(rival)
        return Contest(test.of(self.projected(test).joined(projected)), self.columns.shape[1], self.direction)


@dataclass(frozen=True)
class Contest:
    """The `scores` of a claim's columns, which are the first `width`, and of a rival's."""

    scores: Scores
    width: int
    direction: list[int]

    @cached_property
    def claim(self) -> Scores:
        """Beside the rival."""
        return self.scores.beside(range(self.width), range(self.width, len(self.scores.score)))

    def rival(self, *, whole: bool = False) -> Scores:
        """Beside the claim's direction, or the `whole` claim."""
        theirs = range(self.width, len(self.scores.score))
        return self.scores.beside(theirs, range(self.width) if whole else self.direction)


def retested(model: OutcomeModel, fit: Fit, claim: Claim, level: float) -> Combined:
    """A slow feature's entry, tested again beside time if only the variance over time kept it out."""
    if claim.entry.p_value > level and claim.entry.evidence > -2 * np.log(level):
        for rival in time_rivals(model, claim.features):
            (scores,) = _beside(fit, rival).scores([claim.columns])
            if (again := scores.combined(claim.tests)).p_value < claim.entry.p_value / 2:
                return again._replace(p_value=2 * again.p_value, evidence=claim.entry.evidence)
    return claim.entry


def _beside(fit: Fit, rival: Rival) -> ScoreTest:
    """Time as a rival takes the place of the allowance for drift."""
    return ScoreTest(fit.extend({"rival": rival.columns}, FLAT_PRIOR), drift=rival.status is not Status.DRIFT)


def bend_p_value(scores: Scores) -> float:
    return scores.combined(smoothest_first(len(scores.score))).p_value


def smoothest_first(width: int) -> dict[str, list[int]]:
    """The tests of a curve, whose directions run from the smoothest to the roughest."""
    sizes = {"one bend": 1, "two bends": 2, "any curve": width}
    return {name: list(range(k)) for k, name in sorted({min(k, width): n for n, k in sizes.items()}.items())}


class Challenger:
    """Puts findings of one model through every challenge that the table calls for."""

    def __init__(self, model: OutcomeModel, alpha: float, check: pd.DataFrame | None = None) -> None:
        """`check` is the model's table of `proportionality`. It is made when it is first needed."""
        self.model, self.alpha, self.check = model, alpha, check

    def term(
        self, term: Subset, claim: Claim | None = None, candidates: int = 1, test: ScoreTest | None = None
    ) -> Challenge:
        """The hardest challenge to a pair, in the model or not, that was picked from so many `candidates`.

        A look-alike that only swaps features for near-copies is the same finding: see `stand_ins`.
        The pair's `claim`, and the `test` against the model without it, may be at hand.
        """
        model = self.model
        test = test or ScoreTest(model.without(term).fit if term in model.terms else model.fit)
        reduced, outside = test.fit, [p for p in model.pairs if p != term and p not in model.terms]
        claim = claim or Claim.of(model, term, test.terms(model, [term])[term])
        alike = model.alike(term, outside)
        if "bend" in reduced.owners:
            # A bend is a sum of the strong features' pairs. Beside it, each of them resembles the others.
            sizes = self._sizes
            alike += sorted({*outside} - {*alike}, key=lambda p: -sizes[p[0]] * sizes[p[1]])[
                :_BENT_LOOK_ALIKES
            ]
        copies = [other for other in alike if model.swaps(term, other)]
        others = [other for other in alike if other not in copies][:_MOST_LOOK_ALIKES]
        rivals = chain(
            (Rival(model.directions(other)[0], Status.AMBIGUOUS, other) for other in others),
            missing_rivals(model, reduced, term),
        )
        found = self.hardest(claim, test, rivals, lambda fit, _: fit.without(term), candidates)
        level = CHALLENGE_SHARE * self.alpha
        same = [
            r for r in copies if claim.p_value(claim.with_rival(test, model.directions(r)[0]).claim) > level
        ]
        return found._replace(stand_ins=tuple(dict.fromkeys(s for r in same for s in model.swaps(term, r))))

    def hardest(
        self,
        claim: Claim,
        test: ScoreTest,
        rivals: Iterable[Rival],
        reduce: Callable[[Fit, np.ndarray], Fit],
        candidates: int,
    ) -> Challenge:
        """Beside the `rivals`, time, a bend of the link, and effects that are not proportional.

        `test` is against the fit without the claim, and `reduce` takes the claim from a refit to some rows.
        """
        reduced, found, whole = test.fit, [], claim.information(test.of(claim.projected(test)))
        rivals = chain(rivals, time_rivals(self.model, claim.features))
        for projected, rival in test.each_projected((own.columns, own) for own in rivals):
            own = (contest := claim.with_rival(test, projected)).claim
            # A rival may only restate the claim, as holidays and weekdays together restate working days.
            restates = rival.status is Status.AMBIGUOUS and claim.information(own) <= _RESTATED * whole
            if restates and contest.rival(whole=True).test().p_value > self.alpha:
                continue
            if rival.level is None or replace(contest.rival(), sandwiches=[]).test().p_value <= rival.level:
                p_value = claim.p_value(own)
                # Left in the residuals, a rival's share of a strong effect swells the sandwich.
                if rival.level is not None or (p_value > _REFITTED_ABOVE and own.allowance == 1):
                    p_value = claim.against(_beside(reduced, rival))
                found.append(Challenge(p_value, rival.status, rival.term))
        if len(claim.features) > 1 and "bend" not in reduced.owners:
            found += self._beside_a_bend(claim, test, whole, candidates)
        if self._pieces:
            free = ScoreTest(reduced, [(rows, reduce(fit, rows)) for rows, fit in self._pieces])
            related = self.model.association[list(claim.features)].max(axis=0) >= _RELATED
            # Effects that vary do so within a period too, so the finding must enter afresh.
            afresh = candidates if (self._varying[related] <= _VARYING_LEVEL).any() else 0
            found.append(
                Challenge(claim.p_value(free.scores([claim.columns])[0], afresh), Status.NOT_PROPORTIONAL)
            )
        return hardest(found)

    def _beside_a_bend(self, claim: Claim, test: ScoreTest, whole: float, candidates: int) -> list[Challenge]:
        """A clear bend lifts many pairs at once, so beside one a finding must enter afresh.

        `whole` is the claim's information with no rival.
        """
        own = (contest := claim.with_rival(test, link_bend(test.fit.eta))).claim
        # Another pair takes up so much of a bend that its test could not show it.
        hidden = len(claim.features) == 2 and {*self.model.terms} - {claim.features}
        level = 1.0 if hidden else _LENIENT_BEND_LEVEL
        if halved := claim.information(own) <= whole / 2:
            level = BEND_LEVEL
        if (p_value := bend_p_value(contest.rival(whole=halved))) > level or rising_link(
            self.model.sample, test.fit.eta
        ) is None:
            return []
        return [Challenge(claim.p_value(own, candidates if p_value <= _CLEAR_BEND_LEVEL else 0), Status.BEND)]

    @cached_property
    def _sizes(self) -> list[float]:
        return [self.model.additive.part(*main_keys(j)).std() for j in range(len(self.model.probes))]

    @cached_property
    def _varying(self) -> np.ndarray:
        if self.check is None:
            self.check = proportionality(
                self.model.sample, self.alpha, self.model.fit.part(*self.model.terms)
            )
        return self.check.p_value.to_numpy(float)

    @cached_property
    def _pieces(self) -> list[tuple[np.ndarray, Fit]]:
        """Refits in which every term may differ over follow-up or between grades, given a sign of that."""
        target = self.model.sample.target
        needed = target.coarse or (target.proportional and (self._varying <= self.alpha).any())
        if needed and not len(self._varying):
            self._varying = np.ones(len(self.model.probes))
        return self.model.fit.in_pieces() if needed else []


def hardest(challenges: Sequence[Challenge]) -> Challenge:
    return max(challenges, key=lambda own: own.p_value, default=Challenge(0.0))


def judged(
    entries: Sequence[tuple[float, float]], challenges: Sequence[Challenge], share: float, alpha: float
) -> list[Evidence]:
    """For findings in their order of entry, with their raw and their corrected p-values then.

    The challenges have their `share` of alpha. The earlier a finding entered, the more of that it gets.
    """
    weights = 1 / np.arange(1, len(entries) + 1)
    challenged, found = holm([own.p_value for own in challenges], weights) / share, []
    for (p_value, corrected), own, p_challenge in zip(entries, challenges, challenged, strict=True):
        adjusted = float(min(max(corrected, p_challenge), 1))
        status, rival = (Status.PASSES, None) if adjusted <= alpha else (own.status, own.rival)
        found.append(Evidence(status, p_value, adjusted, own.p_value, rival, own.stand_ins))
    return found


def left_out(p_value: float, factor: float, alpha: float, rival: Subset | None = None) -> Evidence:
    """For a term outside the final model."""
    if p_value * factor <= alpha:
        return Evidence(Status.CROWDED, p_value, rival=rival)
    status = Status.EXPLAINED if rival else Status.ABSENT
    return Evidence(status, p_value, min(p_value * factor, 1.0), rival=rival)
