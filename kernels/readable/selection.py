"""Inner folds decide on the terms that no verdict settles."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ..sample import Sample
from ..score_test import ScoreTest, mean_and_error
from ..splits import Split
from .advice import Offer
from .fitting import Entry, TermFit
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
    test = ScoreTest(TermFit.of(sample, specs).fit)
    evidence = [test.test(Entry.of(offer.spec, sample).columns(sample)).evidence for offer in offers]
    return [offers[at] for at in np.argsort(-np.array(evidence), kind="stable")[:MOST_CURVES]]


def fold_losses(sample: Sample, split: Split, specs: Sequence[Spec], offers: Sequence[Offer]) -> np.ndarray:
    """(test rows, 1 + offers): the loss of the model of `specs`, then what each offer takes off it.

    An addition stays for those after it, so that two which say the same are not both accepted. One that is
    of no use is shrunk to almost nothing.
    """
    test = sample.take(split.test)
    known: dict[Hashable, tuple[Entry, np.ndarray]] = {}

    def loss(model: TermFit) -> np.ndarray:
        for key, entry in model.entries.items():
            if key not in known or known[key][0] is not entry:
                known[key] = entry, entry.columns(test)
        return test.target.loss(
            model.fit.predict({key: known[key][1] for key in model.entries}), test.weights
        )

    model = TermFit.of(sample.take(split.train), specs)
    found = [before := loss(model)]
    for offer in offers:
        other = model.with_term(offer.spec)
        if not offer.simplifies and not _fits_better(other, model):
            other = model
        found.append(before - (after := loss(other)))
        if not offer.simplifies:
            model, before = other, after
    return np.column_stack(found)


def _fits_better(new: TermFit, old: TermFit) -> bool:
    """A curve that is shrunk until it fits worse than its line is no curve, however well it predicts."""
    sample = new.fit.sample
    losses = [sample.weights @ sample.target.loss(model.fit.eta, sample.weights) for model in (new, old)]
    return bool(losses[0] < losses[1])


def decide(tested: Sample, losses: np.ndarray, offers: Sequence[Offer]) -> list[Decision]:
    """The simpler model wins unless the other is better by a standard error."""
    total = max(float(np.average(losses[:, 0], weights=tested.weights)), 1e-300)
    decisions = []
    for offer, removed in zip(offers, losses[:, 1:].T, strict=True):
        gain, error = mean_and_error(removed / total, tested)
        decisions.append(Decision(offer, gain, error, gain >= -error if offer.simplifies else gain > error))
    return decisions


def with_accepted(specs: Sequence[Spec], decisions: Sequence[Decision]) -> list[Spec]:
    accepted = [decision.offer.spec for decision in decisions if decision.accepted]
    return list({spec.key: spec for spec in (*specs, *accepted)}.values())
