"""Scores whose true SD is known. ROBUST is false when that SD is at the limit or over it.

The grade sees only the scores, so these trials stand for every kind of target.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from planted import Trial

from holdsup.kernels.sample import Sample
from holdsup.kernels.seeds.contest import compare_configurations
from holdsup.kernels.seeds.result import summarise
from holdsup.kernels.seeds.scoring import independent_units, sampling_errors
from holdsup.kernels.seeds.stability import first_look, seed_stability

_LIMIT = 0.005
# Each has an SD of 1. A skewed score's long tail is on the low side.
_SHAPES: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "exponential": lambda rng, n: -rng.exponential(size=n),
    "lognormal": lambda rng, n: -rng.lognormal(size=n) / np.sqrt(np.e * (np.e - 1)),
    "Student 5": lambda rng, n: rng.standard_t(5, n) / np.sqrt(5 / 3),
    "one in ten fails": lambda rng, n: (rng.standard_normal(n) - 10 * (rng.random(n) < 0.1)) / np.sqrt(10),
}
_CASES = [
    *(("normal", 1.2, seeds) for seeds in (10, 30, 100)),
    *(("lognormal", 1.2, seeds) for seeds in (30, 100)),
    ("normal", 1.0, 30),
    ("exponential", 1.0, 30),
    ("Student 5", 1.0, 60),
    ("one in ten fails", 1.2, 30),
    ("normal", 0.5, 30),
    ("normal", 0.65, 60),
]


def _trial(shape: str, ratio: float, seeds: int, seed: int) -> Trial:
    scores = 0.8 + ratio * _LIMIT * _SHAPES[shape](np.random.default_rng([seed, seeds]), seeds)
    robust = seed_stability(scores, _LIMIT).grade == "ROBUST"
    return Trial(robust) if ratio >= 1 else Trial(False, robust)


def _two_looks(ratio: float, seed: int) -> Trial:
    """As the stage does by default: 30 seeds, and 60 if the grade needs them."""
    scores = 0.8 + ratio * _LIMIT * np.random.default_rng(seed).standard_normal(60)
    more, alpha = first_look(scores[:30], len(scores), _LIMIT, 0.05)
    robust = seed_stability(scores if more else scores[:30], _LIMIT, alpha=alpha).grade == "ROBUST"
    return Trial(robust) if ratio >= 1 else Trial(False, robust)


def _contest(lead: float, seed: int) -> Trial:
    """Two configurations vie for the top, above a third. The best on the first seed is the tuned winner."""
    scores = np.random.default_rng(seed).standard_normal((60, 3)) + np.array([lead, 0, -3])
    contest = compare_configurations(dict(zip("abc", scores.T, strict=True)))
    held, best = contest.luck is False, lead > 0 and contest.tuned == "a"
    return Trial(held and not best, held and best if lead else None)


def _few_groups(count: int, seed: int) -> Trial:
    """Two configurations are equal over all groups, and each suits some. `count` groups score them."""
    rng, groups = np.random.default_rng([seed, count]), np.arange(400) % count
    etas, tilt = rng.standard_normal((2, 400)), rng.normal(0, 0.4, count)[groups]
    test = Sample.of(etas.T, rng.normal((1 + tilt) * etas[0] + (1 - tilt) * etas[1]), groups=groups)
    scores = pd.DataFrame(rng.normal([test.target.score(eta, test.weights) for eta in etas], 0.001, (30, 2)))
    errors = sampling_errors(test, list(etas), seed)
    found = summarise(scores.add_prefix("c"), errors, test.target, None, 0.05, independent_units(test))
    return Trial(found.findings[1].verdict == "holds")


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario, a function from a seed to a Trial."""
    graded = {
        (f"{shape}, SD {ratio:g} x limit, {seeds} seeds", "any"): partial(_trial, shape, ratio, seeds)
        for shape, ratio, seeds in _CASES
    }
    return graded | {
        **{(f"two looks, SD {own:g} x limit", "any"): partial(_two_looks, own) for own in (1.0, 0.65)},
        ("equal configurations", "any"): partial(_contest, 0.0),
        ("one better configuration", "any"): partial(_contest, 2.0),
        ("equal configurations, scored on 2 groups", "any"): partial(_few_groups, 2),
    }
