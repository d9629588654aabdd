"""Could a term that entered the model be standing in for something else?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..model.fit import Fit
from ..model.outcome import OutcomeModel
from ..model.term import Subset
from .multiplicity import holm
from .score_test import ScoreTest
from .status import Evidence, Status

_RIVALS_SCANNED = 12
_RIVALS_FITTED = 3
_DIRECTED_SHARE = 0.8


class Challenge(NamedTuple):
    """A term's p-value beside a rival, and its status if that is too large."""

    p_value: float
    status: Status = Status.AMBIGUOUS
    rival: Subset | None = None


def hardest(challenges: Sequence[Challenge]) -> Challenge:
    return max(challenges, key=lambda own: own.p_value, default=Challenge(0.0))


def judged(
    entries: Sequence[float], factor: float, challenges: Sequence[Challenge], share: float, alpha: float
) -> list[Evidence]:
    """For terms in their order of entry, whose p-values then were `entries`, to be multiplied by `factor`.

    The challenges have their `share` of alpha. The earlier a term entered, the more of that it gets.
    """
    weights = 1 / np.arange(1, len(entries) + 1)
    challenged, found = holm([own.p_value for own in challenges], weights) / share, []
    for p_value, own, p_challenge in zip(entries, challenges, challenged, strict=True):
        adjusted = float(min(max(p_value * factor, p_challenge), 1))
        status, rival = (Status.PASSES, None) if adjusted <= alpha else (own.status, own.rival)
        found.append(Evidence(status, p_value, adjusted, own.p_value, rival))
    return found


def left_out(p_value: float, factor: float, alpha: float, rival: Subset | None = None) -> Evidence:
    """For a term outside the final model."""
    if p_value * factor <= alpha:
        return Evidence(Status.CROWDED, p_value, rival=rival)
    return Evidence(
        Status.EXPLAINED if rival else Status.ABSENT, p_value, min(p_value * factor, 1.0), rival=rival
    )


def beside_the_rest(model: OutcomeModel, reduced: Fit, pair: Subset, others: Sequence[Subset]) -> float:
    """The pair's p-value in a fit that lacks it and holds the `others`.

    If the pair is real, the others that are like it have taken up part of its shape. That part gives a
    direction which is fixed by the fitted values and so independent of the residuals (Fisher and McAleer's
    JA test), and one degree of freedom tells two look-alikes apart far sooner than the full test.
    """
    against = ScoreTest(reduced)
    overall = against.terms(model, [pair])[pair].p_value
    alike = model.alike(pair, others)
    if not alike:
        return overall
    columns = model.additive.project(model.directions(pair)[0])
    weighed = reduced.working.weigh(columns)
    shape = np.linalg.lstsq(weighed.T @ columns, weighed.T @ reduced.part(*alike), rcond=1e-6)[0]
    (scores,) = against.scores([columns @ shape[:, None]])
    directed = scores.test().p_value / 2 if scores.score[0] > 0 else 1.0
    return min(overall / (1 - _DIRECTED_SHARE), directed / _DIRECTED_SHARE, 1.0)


def against_rivals(model: OutcomeModel, reduced: Fit, pair: Subset, others: Sequence[Subset]) -> Challenge:
    """The pair's largest p-value beside a look-alike that did not enter the model."""
    outside = [other for other in model.pairs if other != pair and other not in others]
    nearest = model.alike(pair, outside)[:_RIVALS_SCANNED]
    scanned = ScoreTest(reduced).terms(model, nearest)
    rivals = sorted((r for r in nearest if scanned[r].p_value < 0.2), key=lambda r: -scanned[r].evidence)
    beside = {rival: model.add(reduced, rival) for rival in rivals[:_RIVALS_FITTED]}
    return hardest(
        [Challenge(beside_the_rest(model, fit, pair, [*others, r]), rival=r) for r, fit in beside.items()]
    )


def without_proportionality(
    model: OutcomeModel, reduced: Fit, term: Subset, pieces: list[tuple[np.ndarray, Fit]]
) -> Challenge:
    """The term's p-value when every other term may differ between the `pieces` of the reduced fit.

    Main effects that fade with time, or that act on only some grades, look like interactions to a model
    with one coefficient for all of them.
    """
    if not pieces:
        return Challenge(0.0)
    return Challenge(ScoreTest(reduced, pieces).terms(model, [term])[term].p_value, Status.NOT_PROPORTIONAL)
