"""Curves, confirmed on the outcome beside the pairs that the conditional test lets in."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from planted import SCENARIOS, Scenario, Trial, plant
from scipy.special import expit

from holdsup.kernels.pairs.screen import screen
from holdsup.kernels.recommend.curves import confirm_curves
from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Binary, Continuous, Survival


def _passing(sample: Sample) -> set[str]:
    curves = confirm_curves(screen(sample, 0.05)[0], 0.05)[0]
    return {sample.names[j] for j, own in curves.items() if own.status.verdict == "holds"}


def _planted(scenario: Scenario, kind: str, seed: int) -> Trial:
    planted = plant(scenario, kind, seed)
    passing = _passing(planted.sample)
    return Trial(bool(passing - planted.curved), "c" in passing if planted.curved else None)


def _beside_pair(strength: float, stepped: bool, seed: int) -> Trial:
    """Straight effects, and a product of neighbours that is nearly the sum of their squares.

    Where it is `stepped`, c has a curve and b has none.
    """
    sample = plant(_LINEAR, "continuous", seed).sample
    b, c = sample.X[:, 1], sample.X[:, 2]
    y = sample.target.y + strength * b * (np.sign(c - 0.3) if stepped else c)
    return Trial(bool(_passing(sample.with_target(Continuous(y))) - ({"c"} if stepped else set())))


def _skewed(seed: int) -> Trial:
    """Straight effects of log-normal features, with little noise."""
    sample = plant(replace(_LINEAR, twist="heavy tails"), "continuous", seed).sample
    noise = np.random.default_rng(seed).standard_normal(len(sample))
    y = sample.X[:, [0, 2, 4]] @ [1.0, -1.0, 0.5] + 0.3 * noise
    return Trial(bool(_passing(sample.with_target(Continuous(y)))))


def _outliers(seed: int) -> Trial:
    """A ratio lies between 0 and 1, but for five rows in the thousands. Its effect is straight."""
    rng = np.random.default_rng([seed, 5])
    X = np.column_stack([rng.random(3000), rng.standard_normal((3000, 3))])
    X[:5, 0] = rng.uniform(500, 5000, 5)
    events = rng.random(3000) < expit(2.5 * X[:, 0] + 0.6 * X[:, 1] - 2.5)
    return Trial(bool(_passing(Sample.of(X, Binary(1.0 * events)))))


def _unequal_groups(seed: int) -> Trial:
    """The largest of 60 groups has about 30% of the rows. Each has its own level and its own slope."""
    rng, sizes = np.random.default_rng([seed, 60]), np.arange(1, 61) ** -1.2
    groups = rng.choice(60, 4000, p=sizes / sizes.sum())
    X = 0.8 * rng.standard_normal((60, 4))[groups] + 0.6 * rng.standard_normal((4000, 4))
    level, slope = rng.normal(0.5, 0.4, (2, 60))[:, groups]
    y = rng.normal(level + slope * X[:, 0] + 0.6 * X[:, 1])
    return Trial(bool(_passing(Sample.of(X, y, groups=groups))))


def _yearly(seed: int) -> Trial:
    """Follow-up is counted in whole years, up to five, so most events are tied. Only feature 1 is curved."""
    rng = np.random.default_rng([seed, 365])
    X, leaves = rng.standard_normal((10_000, 4)), rng.integers(1, 6, 10_000)
    time = rng.exponential(10 * np.exp(-X[:, 0] - 0.15 * X[:, 1] ** 2))
    sample = Sample.of(X, Survival(np.minimum(np.ceil(time), leaves), 1.0 * (time <= leaves)))
    passing, curved = _passing(sample), sample.names[1]
    return Trial(bool(passing - {curved}), curved in passing)


_LINEAR = SCENARIOS["linear"]
_PLANTED = {
    ("uneven noise", "continuous"): replace(_LINEAR, twist="uneven noise"),
    ("smooth", "binary"): SCENARIOS["smooth"],
    ("large", "binary"): SCENARIOS["large"],
    ("stepped", "continuous"): SCENARIOS["stepped"],
    ("groups", "ordinal"): replace(_LINEAR, twist="groups"),
    ("35 groups", "continuous"): replace(SCENARIOS["35 groups"], mains="linear"),
    ("small", "survival"): replace(_LINEAR, rows=300),
    ("not proportional", "ordinal"): replace(SCENARIOS["not proportional"], mains="linear"),
    ("15 groups, own slopes", "continuous"): replace(SCENARIOS["15 groups, own slopes"], mains="linear"),
    ("weights", "survival"): replace(SCENARIOS["smooth"], twist="weights"),
    ("weak product", "continuous"): replace(SCENARIOS["weak product"], rows=1500),
    ("rare events", "binary"): replace(SCENARIOS["rare events"], mains="linear"),
    ("not proportional", "survival"): replace(SCENARIOS["not proportional"], mains="linear", rows=2000),
}


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario and kind of target, a function from a seed to a Trial."""
    return {key: partial(_planted, scenario, key[1]) for key, scenario in _PLANTED.items()} | {
        ("hidden pair", "continuous"): partial(_beside_pair, 0.2, False),
        ("strong pair", "continuous"): partial(_beside_pair, 1.5, False),
        ("stepped pair", "continuous"): partial(_beside_pair, 1.0, True),
        ("skewed", "continuous"): _skewed,
        ("outliers", "binary"): _outliers,
        ("yearly follow-up", "survival"): _yearly,
        ("unequal groups", "continuous"): _unequal_groups,
    }
