"""A pair's effect: the share of the additive model's held-out loss that adding the pair removes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..sample import Sample
from ..score_test import mean_and_error
from ..splits import Split
from ..terms import TermModel
from . import Pair


class Gain(NamedTuple):
    share: float
    low: float
    high: float


def fold_losses(sample: Sample, split: Split, entered: Sequence[Pair], others: Sequence[Pair]) -> np.ndarray:
    """(test rows, 1 + pairs): the additive model's loss, then what each pair takes off it.

    The `entered` pairs are added in turn, so their gains add up. Each other pair is added to all of them.
    """
    test = sample.take(split.test)
    columns = {}

    def loss(model: TermModel) -> np.ndarray:
        for key in model.terms.keys() - columns.keys():
            columns[key] = model.terms[key].columns(test.X)
        return test.target.loss(model.fit.predict({key: columns[key] for key in model.terms}), test.weights)

    model = TermModel.additive(sample.take(split.train))
    found = [before := loss(model)]
    for pair in [*entered, *others]:
        larger = model.with_pair(pair)
        found.append(before - (after := loss(larger)))
        if pair in entered:
            model, before = larger, after
    return np.column_stack(found)


def gains(tested: Sample, losses: np.ndarray, alpha: float) -> list[Gain]:
    """From the folds' losses, stacked in the order of `tested`."""
    total = max(float(np.average(losses[:, 0], weights=tested.weights)), 1e-300)
    found = []
    for removed in losses[:, 1:].T:
        share = float(np.average(removed, weights=tested.weights)) / total
        reach = ndtri(1 - alpha / 2) * mean_and_error(removed - share * losses[:, 0], tested)[1] / total
        found.append(Gain(share, float(share - reach), float(share + reach)))
    return found
