"""The black box to measure against: LightGBM, with its size and its number of trees chosen on inner folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd

from ..learners import Learner
from ..learners.lightgbm import DEFAULTS, binned, laid_over, objective_of
from ..learners.scaling import standard_labels
from ..sample import Sample
from ..sample.splits import Split, inner_splits
from ..targets.link import Forecast

_SHARED = {"learning_rate": 0.05, "feature_fraction": 0.7, "max_bin": 255, "lambda_l2": 5.0}
_GRIDS = {
    "quick": [(4, 20), (31, 20)],
    "standard": [(2, 20), (4, 20), (12, 40), (48, 10)],
    "thorough": [(2, 20), *((leaves, rows) for leaves in (4, 8, 16, 48, 128) for rows in (5, 20, 80))],
}
_MOST_TREES = {"quick": 600, "standard": 2000, "thorough": 5000}
# With more rows than this, one inner fold tunes steadily enough.
_FEW_ROWS = 1000
# From here on a round is costly, and steps twice as long lose next to nothing.
_MANY_ROWS = 10_000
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


@dataclass(frozen=True)
class Tuning:
    """`trials` has a list for each of the `learners`, with an entry for each of the `splits` of `sample`."""

    sample: Sample
    splits: list[Split]
    learners: list[Learner]
    trials: list[list[Trial]]
    seed: int

    @classmethod
    def of(cls, sample: Sample, searched: Sequence[Learner], fixed: Learner, seed: int) -> "Tuning":
        """Each booster with early stopping, and then the `fixed` learner as it is."""
        splits = inner_splits(sample, 3, seed)[-1 if len(sample) > _FEW_ROWS else 0 :]
        if len(sample) >= _MANY_ROWS:
            searched = [
                Learner(own.family, own.params | {"learning_rate": 2 * own.params["learning_rate"]})
                for own in searched
            ]
        trials = [[stopped_trial(sample, split, own, seed) for split in splits] for own in searched]
        # All the rows carry a few more trees than two thirds of them did.
        trees = [round(np.mean([trial.trees or 0 for trial in own]) * 4 / 3) for own in trials]
        learners = [
            Learner(own.family, own.params | {"num_iterations": n})
            for own, n in zip(searched, trees, strict=True)
        ]
        trials.append([plain_trial(sample, split, fixed, seed) for split in splits])
        return cls(sample, splits, [*learners, fixed], trials, seed)

    @property
    def losses(self) -> list[float]:
        return [float(np.mean([trial.loss for trial in own])) for own in self.trials]

    @property
    def best(self) -> int:
        return int(np.argmin(self.losses))

    def forecast(self, at: int, train: Sample, test: Sample, horizon: float | None) -> Forecast:
        """By one learner, fitted to `train`. Cut points and baseline hazards suit its held-out eta."""
        learner, tested = (
            self.learners[at],
            self.sample.take(np.concatenate([own.test for own in self.splits])),
        )
        trials = [self.trials[at]]
        for other in map(self.sample.with_target, self.sample.target.competing):
            trials.append([plain_trial(other, split, learner, self.seed) for split in self.splits])
        held_out = np.column_stack([np.concatenate([trial.eta for trial in own]) for own in trials])
        fitted = (
            learner.fit(train.with_target(own), self.seed) for own in (train.target, *train.target.competing)
        )
        link = tested.target.joint_link(held_out, tested.weights, horizon)
        return link.forecast(np.column_stack([model.predict(test.X) for model in fitted]))

    def table(self) -> pd.DataFrame:
        settings = [
            ", ".join(f"{name}={value}" for name, value in own.params.items()) for own in self.learners
        ]
        table = pd.DataFrame(
            {"family": [own.family for own in self.learners], "settings": settings, "inner_loss": self.losses}
        )
        return table.assign(chosen=table.index == self.best)
