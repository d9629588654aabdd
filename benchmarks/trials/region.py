"""Regions of XGBoost, as the stage tests them. The vote is left out, which can only let more of them hold."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from planted import SCENARIOS, Scenario, Trial, plant

from holdsup.flows.stages.regions import plan_of
from holdsup.flows.study import Study
from holdsup.kernels.learners import Learner
from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.pairs.screen import PairTests, screen
from holdsup.kernels.regions.confirm import confirm, holding_splits
from holdsup.kernels.regions.partition import Partition
from holdsup.kernels.regions.refits import FOLDS, Searcher, fold_claims
from holdsup.kernels.regions.space import rows_in
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.splits import Folds

ALPHA = 0.05
PLANTED = {
    ("additive, independent", "continuous"): Scenario(correlation=0.0),
    ("additive, correlated 0.7", "continuous"): Scenario(correlation=0.7),
    ("additive, correlated 0.7", "binary"): Scenario(correlation=0.7),
    ("stepped main effects", "continuous"): SCENARIOS["stepped"],
    ("corner among decoys", "ordinal"): SCENARIOS["corner"],
    ("product with a twin", "survival"): SCENARIOS["twins"],
    ("product in groups", "binary"): Scenario(rows=3000, pair="product", strength=0.8, twist="groups"),
    ("number x category", "continuous"): SCENARIOS["number x category"],
}


def held(
    sample: Sample, seed: int, found: tuple[OutcomeModel, PairTests] | None = None
) -> Iterator[tuple[Partition, int]]:
    """Each split that holds, as its partition and region."""
    model, pairs = found or screen(sample, ALPHA)
    # No region can hold without its pair, so the other features need no search.
    if not (names := [name for name in sample.names if pairs.partners(name)]):
        return
    learner, plan = Learner("xgboost"), plan_of(Study(target="y"))
    searcher = Searcher(learner.fit(sample, seed), sample, plan)
    partitions = [searcher.found(name, pairs.partners(name)).partition for name in names]
    claims = [
        (s, fold_claims(sample, learner, s, partitions, plan, seed))
        for s in Folds(FOLDS, seed).splits(sample)
    ]
    tests = confirm(model, partitions, claims, pairs, ALPHA)
    for partition in partitions:
        for index in holding_splits(partition, tests[partition.feature], pairs, ALPHA):
            yield partition, index


def _planted(scenario: Scenario, kind: str, seed: int) -> Trial:
    planted = plant(scenario, kind, seed)
    named = {
        tuple(sorted((p.feature, str(p.regions[index].split_on)))) for p, index in held(planted.sample, seed)
    }
    return Trial(bool(named - planted.pairs), planted.pairs <= named if planted.pairs else None)


def _stepped_slope(nested: bool, seed: int) -> Trial:
    """The slope of a is 1[b > 1], or that times 1 + 1[d > 0]. c is a decoy for b.

    The pairs are real, so what can be false is a split of rows in which a has one slope.
    """
    rng = np.random.default_rng(seed)
    a, b, c, d, e = rng.standard_normal((5, 2000))
    frame = pd.DataFrame({"a": a, "b": np.exp(0.4 + b), "c": 0.8 * b + 0.6 * c, "d": d, "e": e})
    slope = (frame.b > 1).to_numpy() * (1.0 + nested * (d > 0))
    sample = Sample.of(frame, a * slope + np.sin(frame.c) + 0.5 * d + rng.standard_normal(len(a)))
    trial = Trial(False, False)
    for partition, index in held(sample, seed):
        if not {partition.feature, partition.regions[index].split_on} <= set("abd" if nested else "ab"):
            trial = trial._replace(false=True)
        elif partition.feature == "a":
            sides = [
                rows_in(partition.regions[k].rule, sample.X, sample.names) for k in partition.children(index)
            ]
            real = bool(np.ptp([slope[side].mean() for side in sides]) > 0.1)
            trial = Trial(trial.false or not real, trial.found or (real and bool(index) == nested))
    return trial


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario and kind of target, a function from a seed to a Trial."""
    found = {key: partial(_planted, scenario, key[1]) for key, scenario in PLANTED.items()}
    return found | {
        ("a slope that starts at a cut", "continuous"): partial(_stepped_slope, False),
        ("a second split in one branch", "continuous"): partial(_stepped_slope, True),
    }
