"""Regions of XGBoost, as the stage tests them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from planted import KINDS, SCENARIOS, Scenario, Trial, outcome, plant

from holdsup.flows.stages.regions import plan_of
from holdsup.flows.study import Study
from holdsup.kernels.learners import Learner
from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.pairs.screen import PairTests, screen
from holdsup.kernels.regions.confirm import SplitTester, holding_splits
from holdsup.kernels.regions.partition import Partition
from holdsup.kernels.regions.refits import Searcher
from holdsup.kernels.regions.space import rows_in
from holdsup.kernels.sample import Sample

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
# A region at any other cut is false, and so is every region of a product.
_TRUE_CUTS: dict[str | None, dict[str, Sequence[float] | None]] = {
    "corner": {"bf": [0.2], "fb": [0.4]},
    "xor": {"bf": [0.0], "fb": [0.0]},
    "by level": {"bf": None},
}
SLOPES: dict[str, tuple[Callable[[np.ndarray], np.ndarray], list[float]]] = {
    "a slope that grows with age": (lambda age: (age - 20) / 30, []),
    "a slope that bends at 50": (lambda age: np.maximum(age - 50, 0) / 10, []),
    "a slope that waves with age": (lambda age: np.sin(age / 5), []),
    "a slope that jumps at 60": (lambda age: 1.0 * (age >= 60), [60]),
    "a slope that turns at 60": (lambda age: np.where(age >= 60, 1.0, -1.0), [60]),
}
_BY_AGE = [
    *((slope, "continuous") for slope in list(SLOPES)[:4]),
    ("a slope that grows with age", "binary"),
    ("a slope that turns at 60", "binary"),
]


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
    tester = SplitTester(model, pairs, ALPHA)
    for name in names:
        own, tests = tester.search(searcher, name)
        for index in holding_splits(own.partition, tests, pairs, ALPHA):
            yield own.partition, index


def _at_a_cut(sample: Sample, partition: Partition, index: int, cuts: Sequence[float] | None) -> bool:
    """Whether the split is on a category (no `cuts`), or within 5% of the rows of a true cut."""
    name = str(partition.regions[index].split_on)
    x, below = sample.X[:, sample.index(name)], partition.regions[partition.children(index)[0]].rule
    cut = next(condition.high for condition in below if condition.feature == name)
    return cuts is None or any(np.mean((x < cut) != (x < true)) <= 0.05 for true in cuts)


def _counted(sample: Sample, seed: int, true: dict[str, Sequence[float] | None]) -> Trial:
    """`true` has the cuts for each feature and the one that it is split on, as in "ab"."""
    real = [
        (key := f"{p.feature}{p.regions[index].split_on}") in true and _at_a_cut(sample, p, index, true[key])
        for p, index in held(sample, seed)
    ]
    return Trial(not all(real), any(real) if true else None)


def _planted(scenario: Scenario, kind: str, seed: int) -> Trial:
    return _counted(plant(scenario, kind, seed).sample, seed, _TRUE_CUTS.get(scenario.pair, {}))


def by_age(slope: str, kind: str, seed: int, rows: int = 2000) -> Sample:
    """The slope of a depends on an age b, which c follows."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    (a, c, d), age = rng.standard_normal((3, rows)), rng.uniform(20, 80, rows).round(1)
    eta = a * SLOPES[slope][0](age) + 0.5 * d
    frame = pd.DataFrame({"a": a, "b": age, "c": age / 17 + c, "d": d})
    return Sample.of(frame, outcome(kind, eta, np.zeros(rows), np.zeros((rows, 8)), Scenario(), rng))


def _by_age(slope: str, kind: str, seed: int, rows: int = 2000) -> Trial:
    cuts = SLOPES[slope][1]
    return _counted(by_age(slope, kind, seed, rows), seed, {"ab": cuts} if cuts else {})


def _stepped_slope(nested: bool, seed: int) -> Trial:
    """The slope of a is 1[b > 1], or that times 1 + 1[d > 0]. c is a decoy for b.

    The pairs are real, so what can be false is another cut, or a split of rows in which a has one slope.
    """
    rng = np.random.default_rng(seed)
    a, b, c, d, e = rng.standard_normal((5, 2000))
    frame = pd.DataFrame({"a": a, "b": np.exp(0.4 + b), "c": 0.8 * b + 0.6 * c, "d": d, "e": e})
    slope = (frame.b > 1).to_numpy() * (1.0 + nested * (d > 0))
    sample = Sample.of(frame, a * slope + np.sin(frame.c) + 0.5 * d + rng.standard_normal(len(a)))
    trial = Trial(False, False)
    for partition, index in held(sample, seed):
        name, other = partition.feature, str(partition.regions[index].split_on)
        cuts = {"b": [1.0], "d": [0.0] * nested}.get(other, [])
        if name not in ("abd" if nested else "a") or not _at_a_cut(sample, partition, index, cuts):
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
    found |= {key: partial(_by_age, *key) for key in _BY_AGE}
    for slope in ("a slope that grows with age", "a slope that jumps at 60"):
        found[f"{slope}, 12,000 rows", "continuous"] = partial(_by_age, slope, "continuous", rows=12_000)
    return found | {
        ("a slope that starts at a cut", "continuous"): partial(_stepped_slope, False),
        ("a second split in one branch", "continuous"): partial(_stepped_slope, True),
    }
