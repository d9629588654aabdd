"""The black box to measure against: LightGBM, with its size and its number of trees chosen on inner folds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd

from ..learners import Learner
from ..learners.lightgbm import DEFAULTS, binned, laid_over, objective_of
from ..learners.scaling import standard_labels
from ..sample import Sample
from ..sample.splits import Split

_SHARED = {"learning_rate": 0.05, "feature_fraction": 0.7, "max_bin": 255, "lambda_l2": 5.0}
_GRIDS = {
    "quick": [(4, 20), (31, 20)],
    "standard": [(2, 20), (4, 20), (12, 40), (48, 10)],
    "thorough": [(2, 20), *((leaves, rows) for leaves in (4, 8, 16, 48, 128) for rows in (5, 20, 80))],
}
_MOST_TREES = {"quick": 600, "standard": 2000, "thorough": 5000}
_STRIDE = 20
_PATIENCE = 3


class Trial(NamedTuple):
    """A candidate on one fold: the test rows' eta and mean loss, and the number of trees if searched."""

    eta: np.ndarray
    loss: float
    trees: int | None = None


def candidates(effort: str) -> list[Learner]:
    """Each has the most trees that it may grow."""
    return [
        Learner(
            "lightgbm",
            _SHARED
            | {"num_leaves": leaves, "min_data_in_leaf": rows, "num_iterations": _MOST_TREES[effort]}
            # A stump moves one feature a round, and needs longer steps.
            | ({"learning_rate": 0.15} if leaves == 2 else {}),
        )
        for leaves, rows in _GRIDS[effort]
    ]


def plain_trial(sample: Sample, split: Split, learner: Learner, seed: int) -> Trial:
    test = sample.take(split.test)
    eta = learner.fit(sample.take(split.train), seed).predict(test.X)
    return Trial(eta, _loss(test, eta))


def stopped_trial(sample: Sample, split: Split, learner: Learner, seed: int) -> Trial:
    """Grows trees until the test rows' loss has stopped falling."""
    train, test = sample.take(split.train), sample.take(split.test)
    settings: dict[str, Any] = laid_over(DEFAULTS, learner.params, train) | {"seed": seed}
    most, (objective, slopes) = settings.pop("num_iterations"), objective_of(train.target, train.weights)
    labels, shift, scale = standard_labels(train.target, train.weights)
    booster = lightgbm.Booster(settings | {"objective": objective}, binned(train, settings).set_label(labels))
    X, margin, best = np.ascontiguousarray(test.X), np.zeros(len(test)), Trial(np.zeros(len(test)), np.inf, 0)
    for trees in range(_STRIDE, most + 1, _STRIDE):
        before = booster.current_iteration()
        for _ in range(_STRIDE):
            booster.update(fobj=slopes)
        if booster.current_iteration() > before:
            margin += np.asarray(
                booster.predict(
                    X, start_iteration=before, num_iteration=_STRIDE, raw_score=True, num_threads=1
                )
            )
        if (loss := _loss(test, eta := shift + scale * margin)) < best.loss:
            best = Trial(eta, loss, trees)
        elif trees - (best.trees or 0) >= _PATIENCE * _STRIDE:
            break
    return best


def _loss(test: Sample, eta: np.ndarray) -> float:
    return float(np.average(test.target.loss(eta, test.weights), weights=test.weights))


def settled(learner: Learner, trials: Sequence[Trial]) -> Learner:
    """The candidate with its number of trees. All the rows carry a few more than a fold's share did."""
    if trials[0].trees is None:
        return learner
    trees = np.mean([trial.trees or 0 for trial in trials]) * (1 + 1 / len(trials))
    return Learner(learner.family, learner.params | {"num_iterations": round(trees)})


def tuning_table(learners: Sequence[Learner], losses: Sequence[Any]) -> pd.DataFrame:
    settings = [
        ", ".join(f"{name}={value}" for name, value in learner.params.items()) for learner in learners
    ]
    table = pd.DataFrame(
        {"family": [learner.family for learner in learners], "settings": settings, "inner_loss": losses}
    )
    return table.assign(chosen=table.index == np.argmin(losses))
