"""What a subset's cells, and the whole mixture, are worth on rows that they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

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
    for a, b in _pairs_below(subsets, entered):
        model = model.with_pair((a, b))
    return _Cells(sample, subsets, bins, additive, model.predict(sample)).losses(split)


def is_settled(sample: Sample) -> bool:
    """Whether rows are so many that a fit to all of them has learnt next to nothing of any fold's noise."""
    units = min(sample.dependence.fewest, sample.target.effective_size())
    return len(sample) >= LARGE and units >= _UNITS_A_FEATURE * len(sample.features)


def settled_losses(model: OutcomeModel, folds: Folds, subsets: Sequence[Subset], bins: int) -> np.ndarray:
    """As `fold_losses` for each fold in turn. Of the model, a fold refits only each subset's margins."""
    paired = model.with_terms(_pairs_below(subsets, ()))
    cells = _Cells(model.sample, subsets, bins, model.additive.eta, paired.fit.eta, margins=True)
    return np.concatenate([cells.losses(split) for split in folds.splits(model.sample)])


def _pairs_below(subsets: Sequence[Subset], entered: Sequence[Subset]) -> list[Subset]:
    parts = [part for subset in subsets for part in smaller(subset)]
    return [part for part in dict.fromkeys([*entered, *parts]) if len(part) == 2] if parts else []


@dataclass(frozen=True)
class _Cells:
    """`additive` and `paired` are the (rows,) etas that the pairs' cells shift, and the larger subsets'.

    If those were fitted to the test rows too, the training rows' residuals mirror the test rows' noise. With
    `margins`, that is taken out first, or the cells would be charged for it.
    """

    sample: Sample
    subsets: Sequence[Subset]
    bins: int
    additive: np.ndarray
    paired: np.ndarray
    margins: bool = False

    @cached_property
    def _keys(self) -> dict[Subset, np.ndarray]:
        parts = {part for own in self.subsets for part in [own, *smaller(own), *combinations(own, 1)]}
        grid, _ = grid_of(self.sample, features := tuple({j for part in parts for j in part}), self.bins)
        return {part: grid.keys(tuple(map(features.index, part))) for part in parts}

    def losses(self, split: Split) -> np.ndarray:
        train, test = (self.sample.select([]).take(rows) for rows in split)

        def loss(eta: np.ndarray) -> np.ndarray:
            return test.target.loss(eta[split.test], test.weights)

        def shifted(eta: np.ndarray, subset: Subset, *, shrunk: bool = True) -> np.ndarray:
            cell, known = pd.factorize(self._keys[subset][split.train])
            residuals = Residuals(train, eta[split.train])
            shift = residuals.shifts(cell).shift if shrunk else residuals.step(cell)
            return eta + np.r_[shift, 0][pd.Index(known).get_indexer(self._keys[subset])]

        def gain(eta: np.ndarray, subset: Subset) -> tuple[np.ndarray, np.ndarray]:
            for part in combinations(subset, len(subset) - 1) if self.margins else ():
                eta = shifted(eta, part, shrunk=False)
            return loss(eta) - loss(after := shifted(eta, subset)), after

        found = [loss(self.additive), *(gain(self.additive, own)[0] for own in self.subsets if len(own) == 2)]
        eta, larger = self.paired, [subset for subset in self.subsets if len(subset) > 2]
        for subset in larger:
            for part in smaller(subset):
                eta = shifted(eta, part) if len(part) > 2 and part not in larger else eta
            removed, eta = gain(eta, subset)
            found.append(removed)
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
