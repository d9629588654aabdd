"""Subsets, as the stage reaches them. The vote is left out: a pair that passes counts as holding."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from planted import SCENARIOS, Scenario, Trial, plant
from scipy.special import expit
from trials.region import SLOPES, by_age

from holdsup.kernels.inference.gain import gains
from holdsup.kernels.mixture.confirm import MixturePlan, examine
from holdsup.kernels.mixture.held_out import fold_losses
from holdsup.kernels.mixture.result import Subsets, summarise, worth_folds
from holdsup.kernels.mixture.steps import steps
from holdsup.kernels.pairs.result import pair_finding
from holdsup.kernels.pairs.screen import screen
from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Continuous


def holding(sample: Sample, plan: MixturePlan = MixturePlan()) -> set[str]:  # noqa: B008
    """The subsets that hold, each as its features' names run together."""
    model, tests = screen(sample, plan.alpha)
    pairs = {pair: pair_finding(tests, pair, looks_real=False, few_clusters=None) for pair in tests.evidence}
    examined, found = examine(model, plan), {}
    if subsets := worth_folds(examined, pairs, plan.alpha):
        losses = [
            fold_losses(sample, split, subsets, tests.entered, plan.bins)
            for split in plan.folds.splits(sample)
        ]
        found = dict(
            zip(subsets, gains(sample.take(plan.folds.tested(sample)), np.concatenate(losses)), strict=True)
        )
    jumps = steps(model, [subset for subset in found if len(subset) == 2])
    result = summarise(Subsets(sample.names, examined, pairs, found, plan.alpha, jumps))
    return {"".join(finding.features) for finding in result.holding()}


def _planted(scenario: Scenario, kind: str, seed: int) -> Trial:
    found = holding(plant(scenario, kind, seed).sample.select([0, 1, 2, 4, 5, 6]))
    return Trial(bool(found - {"bf"}), "bf" in found) if scenario.pair else Trial(bool(found))


def _by_age(slope: str, seed: int, rows: int = 2000) -> Trial:
    """The pair is real. Its cells are false unless it has a step."""
    found = holding(by_age(slope, "continuous", seed, rows))
    return Trial(bool(found - {"ab"}), "ab" in found) if SLOPES[slope][1] else Trial(bool(found))


def _triple(sharp: bool, seed: int) -> Trial:
    """A triple of numbers, with a close decoy for two of its features and little noise."""
    rng = np.random.default_rng(seed)
    a, b, c, d, e = rng.standard_normal((5, 2000))
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "d": 0.9 * a + 0.44 * d, "e": 0.8 * c + 0.6 * e})
    signal = np.sign(a * b * c) if sharp else 0.5 * a * b * c
    found = holding(Sample.of(frame, Continuous(np.tanh(2 * a) + signal + 0.5 * rng.standard_normal(2000))))
    return Trial(bool(found - {"abc"}), "abc" in found)


def _rough_pair(seed: int) -> Trial:
    """A pair that no smooth surface fits, beside columns that follow its features."""
    rng = np.random.default_rng(seed)
    a, b, c, d, noise = rng.standard_normal((5, 3000))
    frame = pd.DataFrame({"a": a, "b": b, "c": 0.9 * a + 0.44 * c, "d": 0.6 * (a + b) + 0.5 * d})
    y = np.sin(3 * a) * np.sin(3 * b) + 2 * (a > b + 0.5) + 0.1 * noise
    # False pairs here are the conditional test's to count.
    return Trial(any(len(names) > 2 for names in holding(Sample.of(frame, Continuous(y)))))


def _hot_cell(rate: float, lift: float, seed: int) -> Trial:
    """Skewed categories and a binary outcome. Where there is a `lift`, one cell of a, b and c has it."""
    rng = np.random.default_rng(seed)
    sizes = {"a": 2, "b": 3, "c": 2, "d": 8, "e": 12}
    frame = pd.DataFrame({n: np.minimum(rng.geometric(1 / k, 6000), k) for n, k in sizes.items()})
    frame["f"] = np.where(rng.random(6000) < 0.8, frame.b, rng.integers(1, 4, 6000))
    eta = np.log(rate) + 0.5 * (frame.a == 2) + 0.1 * frame.d - 0.7
    eta += lift * ((frame.a == 1) & (frame.b == 3) & (frame.c == 2))
    found = holding(Sample.of(frame.astype("category"), rng.random(6000) < expit(eta)))
    return Trial(bool(found - {"ab", "ac", "bc", "abc"}), "abc" in found) if lift else Trial(bool(found))


_PLANTED = {
    ("stepped main effects", "continuous"): SCENARIOS["stepped"],
    ("supersets of a corner", "continuous"): SCENARIOS["corner"],
    ("supersets of a pair, in groups", "ordinal"): replace(SCENARIOS["xor"], twist="groups"),
    ("not proportional", "survival"): replace(SCENARIOS["not proportional"], rows=2500),
    ("weights", "binary"): replace(SCENARIOS["xor"], twist="weights", strength=1.2),
}


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario and kind of target, a function from a seed to a Trial."""
    slopes = ("a slope that grows with age", "a slope that jumps at 60")
    return {key: partial(_planted, scenario, key[1]) for key, scenario in _PLANTED.items()} | {
        **{(slope, "continuous"): partial(_by_age, slope) for slope in slopes},
        **{(f"{slope}, 12,000 rows", "continuous"): partial(_by_age, slope, rows=12_000) for slope in slopes},
        ("smooth triple with decoys", "continuous"): partial(_triple, False),
        ("sharp triple with decoys", "continuous"): partial(_triple, True),
        ("rough pair", "continuous"): _rough_pair,
        ("sparse cells, rare events", "binary"): partial(_hot_cell, 0.02, 0.0),
        ("one risky cell with a decoy", "binary"): partial(_hot_cell, 0.2, 3.0),
    }
