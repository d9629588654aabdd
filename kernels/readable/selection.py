"""Inner folds decide on the terms that no verdict settles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..inference.gain import gains, losses_removed
from ..inference.score_test import ScoreTest
from ..sample import Sample
from ..sample.splits import Fold
from .advice import Offer
from .building import build
from .fitting import ReadableFit
from .plan import Spec

MOST_CURVES = 24


class Decision(NamedTuple):
    """`gain` is the share of the held-out loss that the term removes, and `error` its standard error."""

    offer: Offer
    gain: float
    error: float
    accepted: bool


def ranked_curves(sample: Sample, specs: Sequence[Spec], offers: Sequence[Offer]) -> list[Offer]:
    """The most promising first, so that a curve is not credited with a correlated neighbour's bend."""
    test = ScoreTest(ReadableFit.planned(sample, specs).fit)
    evidence = [test.test(build(offer.spec, sample).columns(sample.values)).evidence for offer in offers]
    return [offers[at] for at in np.argsort(-np.array(evidence), kind="stable")[:MOST_CURVES]]


def fold_losses(sample: Sample, fold: Fold, specs: Sequence[Spec], offers: Sequence[Offer]) -> np.ndarray:
    """(test rows, 1 + offers): the loss of the model of `specs`, then what each offer takes off it."""
    train, test = fold.parts(sample)
    terms = ((spec.key, build(spec, train), not simplifies) for spec, simplifies in offers)
    return losses_removed(ReadableFit.planned(train, specs), test, terms)


def decide(tested: Sample, losses: np.ndarray, offers: Sequence[Offer]) -> list[Decision]:
    """The simpler model wins unless the other is better by a standard error."""
    return [
        Decision(offer, gain, error, gain >= -error if offer.simplifies else gain > error)
        for offer, (gain, error) in zip(offers, gains(tested, losses), strict=True)
    ]


def with_accepted(specs: Sequence[Spec], decisions: Sequence[Decision]) -> list[Spec]:
    accepted = [decision.offer.spec for decision in decisions if decision.accepted]
    return list({spec.key: spec for spec in (*specs, *accepted)}.values())
