"""What a subset's cells, and the whole mixture, are worth on rows that they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..model.smooth import TermFit
from ..model.term import Subset
from ..sample import Sample
from ..sample.splits import Split
from .calibration import calibration
from .confirm import MixturePlan
from .model import Mixture, Settings
from .shifts import Residuals, grid_of
from .tester import smaller


def fold_losses(
    sample: Sample, split: Split, subsets: Sequence[Subset], entered: Sequence[Subset], bins: int
) -> np.ndarray:
    """(test rows, 1 + subsets): the additive model's loss, then what each subset's cells take off it.

    A pair's cells shift the additive model. Larger subsets shift in turn a model that also has the `entered`
    pairs and their own smaller parts. `subsets` lists the pairs first.
    """
    train, test = sample.take(split.train), sample.take(split.test)
    model = TermFit.additive(train)

    def loss(eta: np.ndarray) -> np.ndarray:
        return test.target.loss(eta[split.test], test.weights)

    def shifted(eta: np.ndarray, subset: Subset) -> np.ndarray:
        grid, places = grid_of(sample, subset, bins)
        keys = grid.keys(places)
        cell, known = pd.factorize(keys[split.train])
        shift = Residuals(train, eta[split.train]).shifts(cell).shift
        return eta + np.r_[shift, 0][pd.Index(known).get_indexer(keys)]

    eta = model.predict(sample)
    found = [loss(eta)]
    found += [found[0] - loss(shifted(eta, subset)) for subset in subsets if len(subset) == 2]
    if larger := [subset for subset in subsets if len(subset) > 2]:
        for part in dict.fromkeys([*entered, *(part for subset in larger for part in smaller(subset))]):
            model = model.with_pair(part) if len(part) == 2 else model
        eta = model.predict(sample)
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
