"""Could a pair that entered the model be standing in for something else?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..glm import Fit
from ..score_test import ScoreTest
from . import Pair
from .tester import PairTester

_RIVALS_SCANNED = 12
_RIVALS_FITTED = 3
_DIRECTED_SHARE = 0.8


class Challenge(NamedTuple):
    """The pair's weakest showing. `rival` is a pair, "proportionality" or None for the rest of the model."""

    p_value: float
    rival: Pair | str | None


def beside_the_rest(tester: PairTester, reduced: Fit, pair: Pair, others: Sequence[Pair]) -> float:
    """The pair's p-value in a fit that lacks it and holds the `others`.

    If the pair is real, the others that are like it have taken up part of its shape. That part gives a
    direction which is fixed by the fitted values and so independent of the residuals (Fisher and McAleer's
    JA test), and one degree of freedom tells two look-alikes apart far sooner than the full test.
    """
    against = ScoreTest(reduced)
    overall = tester.test(against, [pair])[pair].p_value
    alike = tester.alike(pair, others)
    if not alike:
        return overall
    columns = tester.additive.project(tester.columns(pair))
    weighed = reduced.working.weigh(columns)
    shape = np.linalg.lstsq(weighed.T @ columns, weighed.T @ reduced.part(*alike), rcond=1e-6)[0]
    (scores,) = against.scores([columns @ shape[:, None]])
    directed = scores.test().p_value / 2 if scores.score[0] > 0 else 1.0
    return min(overall / (1 - _DIRECTED_SHARE), directed / _DIRECTED_SHARE, 1.0)


def against_rivals(tester: PairTester, reduced: Fit, pair: Pair, others: Sequence[Pair]) -> Challenge:
    """The pair's weakest showing beside a look-alike that did not enter the model."""
    outside = [other for other in tester.pairs if other != pair and other not in others]
    nearest = tester.alike(pair, outside)[:_RIVALS_SCANNED]
    scanned = tester.test(ScoreTest(reduced), nearest)
    rivals = sorted((r for r in nearest if scanned[r].p_value < 0.2), key=lambda r: -scanned[r].evidence)
    showings = [
        Challenge(beside_the_rest(tester, tester.add(reduced, rival), pair, [*others, rival]), rival)
        for rival in rivals[:_RIVALS_FITTED]
    ]
    return max(showings, key=lambda showing: showing.p_value, default=Challenge(0.0, None))


def without_proportionality(
    tester: PairTester, reduced: Fit, pair: Pair, pieces: list[tuple[np.ndarray, Fit]]
) -> Challenge:
    """The pair's p-value when every other term may differ between the pieces.

    Main effects that fade with time, or that act on only some grades, look like interactions to a model
    with one coefficient for all of them.
    """
    if not pieces:
        return Challenge(0.0, None)
    against = ScoreTest(reduced, [(rows, piece.without(pair)) for rows, piece in pieces])
    return Challenge(tester.test(against, [pair])[pair].p_value, "proportionality")
