"""What a term is worth: the share of a model's held-out loss that adding the term removes."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..model.smooth import Entry, TermFit
from ..model.term import Pair
from ..sample import Sample
from ..sample.splits import Fold


class Gain(NamedTuple):
    share: float
    error: float

    def interval(self, alpha: float) -> tuple[float, float]:
        reach = float(ndtri(1 - alpha / 2)) * self.error
        return self.share - reach, self.share + reach


def losses_removed(model: TermFit, test: Sample, terms: Iterable[tuple[Hashable, Entry, bool]]) -> np.ndarray:
    """(test rows, 1 + terms): the model's loss, then what each (key, term, whether it stays) takes off it.

    A term that stays is in the model for those after it, so that two which say the same are not both
    credited. One that is shrunk until it fits worse than what it replaces is passed over.
    """
    found = [before := model.loss(test, blocks := {})]
    for key, entry, stays in terms:
        larger = model.with_term(key, entry)
        if stays and larger.fit.deviance >= model.fit.deviance:
            larger = model
        found.append(before - (after := larger.loss(test, blocks)))
        if stays:
            model, before = larger, after
    return np.column_stack(found)


def pair_losses(sample: Sample, fold: Fold, entered: Sequence[Pair], others: Sequence[Pair]) -> np.ndarray:
    """The `entered` pairs join the additive model in turn, and each other pair joins all of them."""
    train, test = fold.parts(sample)
    terms = ((pair, Entry.pair(train, pair), pair in entered) for pair in [*entered, *others])
    return losses_removed(TermFit.additive(train), test, terms)


def gains(tested: Sample, losses: np.ndarray) -> list[Gain]:
    """From the folds' losses, stacked in the order of `tested`."""
    total = max(float(np.average(losses[:, 0], weights=tested.weights)), 1e-300)
    shares = np.average(losses[:, 1:], axis=0, weights=tested.weights) / total
    return [
        Gain(float(share), tested.mean_and_error(removed - share * losses[:, 0])[1] / total)
        for share, removed in zip(shares, losses[:, 1:].T, strict=True)
    ]
