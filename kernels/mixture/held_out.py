"""What a subset's cells, and the whole mixture, are worth on rows that they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..model.outcome import OutcomeModel
from ..model.smooth import TermFit
from ..model.term import Subset
from ..sample import Sample
from ..sample.discretised import LARGE
from ..sample.splits import Folds, Split
from .calibration import calibration
from .confirm import MixturePlan
from .levels import Grid
from .model import Mixture, Settings
from .shifts import Residuals, grid_of
from .tester import smaller

_UNITS_A_FEATURE = 500


def fold_losses(
    sample: Sample, split: Split, subsets: Sequence[Subset], entered: Sequence[Subset], bins: int
) -> np.ndarray:
    """(test rows, 1 + subsets): the additive model's loss, then what each subset's cells take off it.

    A pair's cells shift the additive model. Larger subsets shift in turn a model that also has the `entered`
    pairs and their own smaller parts. `subsets` lists the pairs first.
    """
    model = TermFit.additive(sample.take(split.train))
    additive = model.predict(sample)
    for pair in _pairs_below(subsets, entered):
        model = model.with_pair(pair)
    return _Cells(sample, subsets, bins, additive, model.predict(sample)).losses(split)


def is_settled(sample: Sample) -> bool:
    """Whether rows are so many that a fit to all of them has learnt next to nothing of any fold's noise."""
    units = min(sample.dependence.fewest, sample.target.effective_size())
    return len(sample) >= LARGE and units >= _UNITS_A_FEATURE * len(sample.features)


def settled_losses(model: OutcomeModel, folds: Folds, subsets: Sequence[Subset], bins: int) -> np.ndarray:
    """As `fold_losses` for each fold in turn, but only the cells are refitted.

    What the model has learnt of the test rows can only lower the cells' gain.
    """
    paired = model.with_terms(_pairs_below(subsets, ()))
    cells = _Cells(model.sample, subsets, bins, model.additive.eta, paired.fit.eta)
    return np.concatenate([cells.losses(split) for split in folds.splits(model.sample)])


def _pairs_below(subsets: Sequence[Subset], entered: Sequence[Subset]) -> list[Subset]:
    parts = [part for subset in subsets for part in smaller(subset)]
    return [part for part in dict.fromkeys([*entered, *parts]) if len(part) == 2] if parts else []


class _Cells:
    """`additive` and `paired` are the (rows,) etas that the pairs' cells shift, and the larger subsets'."""

    def __init__(
        self, sample: Sample, subsets: Sequence[Subset], bins: int, additive: np.ndarray, paired: np.ndarray
    ) -> None:
        self._outcomes, self._subsets, self._additive, self._paired = (
            sample.select([]),
            subsets,
            additive,
            paired,
        )
        wanted = {*subsets, *(part for subset in subsets for part in smaller(subset) if len(part) > 2)}
        self._keys = {subset: Grid.keys(*grid_of(sample, subset, bins)) for subset in wanted}

    def losses(self, split: Split) -> np.ndarray:
        train, test = self._outcomes.take(split.train), self._outcomes.take(split.test)

        def loss(eta: np.ndarray) -> np.ndarray:
            return test.target.loss(eta[split.test], test.weights)

        def shifted(eta: np.ndarray, subset: Subset) -> np.ndarray:
            cell, known = pd.factorize(self._keys[subset][split.train])
            shift = Residuals(train, eta[split.train]).shifts(cell).shift
            return eta + np.r_[shift, 0][pd.Index(known).get_indexer(self._keys[subset])]

        found = [loss(self._additive)]
        found += [found[0] - loss(shifted(self._additive, own)) for own in self._subsets if len(own) == 2]
        eta, larger = self._paired, [subset for subset in self._subsets if len(subset) > 2]
        for subset in larger:
            for part in smaller(subset):
                eta = shifted(eta, part) if len(part) > 2 and part not in larger else eta
            before, eta = loss(eta), shifted(eta, subset)
            found.append(before - loss(eta))
        return np.column_stack(found)


@dataclass(frozen=True)
class Check:
    """The mixture with an offset, on the rows of one fold."""

    rows: int
    rmse: float
    offset_rmse: float
    calibration: pd.DataFrame


def check(sample: Sample, split: Split, plan: MixturePlan) -> Check:
    """For a continuous target."""
    settings = Settings(True, plan.max_order, plan.max_subsets, plan.bins, seed=plan.seed)
    mixture, test = Mixture.of(sample.take(split.train), settings), sample.take(split.test)
    y, parts = test.target.y, []
    for rows in mixture.batches(len(test)):
        forecast = mixture.forecast(test.X[rows])[0]
        parts.append([y[rows] - forecast.mean(), y[rows] - forecast.base, forecast.cdf(y[rows])])
    *errors, below = np.concatenate(parts, axis=1)
    rmse, offset_rmse = np.sqrt(np.average(np.square(errors), axis=1, weights=test.weights))
    return Check(len(test), float(rmse), float(offset_rmse), calibration(below, weights=test.weights))
