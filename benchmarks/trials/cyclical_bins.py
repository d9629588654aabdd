"""An hour and a month. A trial is false if either gets more bins than the truth has.

The planted truth is a night window from 22:00 to 02:59. It is found if it is exactly one bin of the hour, and
the month has one bin.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from planted import KINDS, Scenario, Trial, plant
from scipy.special import expit, ndtr

from holdsup.kernels.cyclical.circle import Rules
from holdsup.kernels.cyclical.result import examine
from holdsup.kernels.portfolio import credit_portfolio
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.features import Feature
from holdsup.kernels.sample.splits import holdout
from holdsup.kernels.targets import Survival

_FEATURES = (Feature("hour", period=24), Feature("month", period=12))
_SCENARIOS = {
    "small": Scenario(rows=500, kinds=("binary",)),
    "rare events": Scenario(rows=3000, twist="rare events", kinds=("binary", "survival")),
    "uneven noise": Scenario(correlation=0.0, twist="uneven noise", kinds=("continuous",)),
    "weights": Scenario(twist="weights", kinds=("binary", "ordinal")),
    "groups": Scenario(twist="groups", kinds=("binary", "survival")),
    "15 groups": Scenario(twist="groups", group_rows=134, kinds=("continuous",)),
    "time": Scenario(twist="time", kinds=("continuous",)),
    "drift": Scenario(twist="time", kinds=("continuous",)),
    "trend": Scenario(twist="time", kinds=("binary",)),
    "night": Scenario(rows=3000, kinds=KINDS[1:]),
}


def _sample(name: str, kind: str, seed: int) -> Sample:
    sample = plant(_SCENARIOS[name], kind, seed).sample
    rows, rng = len(sample), np.random.default_rng([seed, 24])
    hour, month = rng.integers(0, 24, rows), rng.integers(1, 13, rows)
    eta = None
    if name == "uneven noise":
        hour = np.floor(24 * ndtr(sample.X[:, 1]))
    if name == "weights":
        sample = replace(sample, weights=sample.weights * (1 + 4 * (month > 9))).take(np.arange(rows))
    if sample.groups is not None:
        month = month[sample.groups]
    if sample.time is not None:
        # Ten years, of which the rows' hours are a few each day.
        month, hour = np.arange(rows) * 120 // rows % 12 + 1, np.arange(rows) * 3 // 2 % 24
    if name == "drift":
        eta = np.cumsum(rng.normal(0, 0.2, rows))
    if name == "trend":
        eta = np.linspace(-4, 4, rows)
    if name == "night":
        eta = (1.5 if kind == "continuous" else 1.0) * ((hour >= 22) | (hour <= 2))
    if eta is not None:
        drawn = sample.target.simulate(eta, rng.random(rows), fitted=np.zeros(rows), weights=sample.weights)
        sample = sample.with_target(drawn)
    return replace(sample, X=np.column_stack([hour, month]).astype(float), features=_FEATURES)


def _judged(sample: Sample, seed: int, *, night: bool) -> Trial:
    hour, month = (examine(sample, j, Rules(), 0.05, seed + j)[0].details for j in range(2))
    found = "22:00 to 02:59" in hour["ranges"] and month["bins"] == 1
    return Trial(hour["bins"] > 1 + night or month["bins"] > 1, found if night else None)


def _trial(name: str, kind: str, seed: int) -> Trial:
    return _judged(_sample(name, kind, seed), seed, night=name == "night")


def _demo(seed: int) -> Trial:
    """On the rows that an audit trains on."""
    loans = credit_portfolio(seed=seed)
    sample = replace(Sample.of(loans[["hour", "month"]], loans["default"]), features=_FEATURES)
    return _judged(sample.take(holdout(sample, 0).train), seed, night=True)


def _alone(feature: Feature, draw: Callable[[np.random.Generator], Sample], seed: int) -> Trial:
    """One cyclical feature without an effect, which has the whole of alpha."""
    sample = replace(draw(np.random.default_rng([seed, 12])), features=(feature,))
    return Trial(examine(sample, 0, Rules(), 0.05, seed)[0].verdict == "holds")


def _shocked(rng: np.random.Generator, units: np.ndarray) -> np.ndarray:
    """Events whose risk has a shock of its own in each unit."""
    return 1.0 * (rng.random(len(units)) < expit(rng.normal(-1.5, 0.5, units.max() + 1)[units]))


def _large_hospital(rng: np.random.Generator) -> Sample:
    """One of 40 hospitals has a third of the rows, and most of those admitted at night."""
    groups = np.where(rng.random(4000) < 1 / 3, 0, rng.integers(1, 40, 4000))
    night = rng.random(4000) < np.where(groups == 0, 0.5, 0.05)
    hour = np.where(night, rng.integers(0, 7, 4000), rng.integers(7, 24, 4000))
    return Sample.of(hour[:, None], _shocked(rng, groups), groups=groups)


def _vintages(count: int, role: str, rng: np.random.Generator) -> Sample:
    """Monthly vintages of unequal size, as the groups or as the time."""
    sizes = rng.lognormal(size=count)
    vintage = rng.choice(count, 4000, p=sizes / sizes.sum())
    return Sample.of(vintage[:, None] % 12 + 1, _shocked(rng, vintage), **{role: vintage})


def _follow_up(rng: np.random.Generator) -> Sample:
    """All follow-up ends with the year, so a later month has fewer events at the same hazard."""
    month, time = rng.integers(1, 13, 2000), rng.exponential(40 * rng.lognormal(size=2000))
    ended = Survival(np.ceil(np.minimum(time, 13 - month)), 1.0 * (time <= 13 - month))
    return Sample.of(month[:, None], ended)


def _rare_losses(rng: np.random.Generator) -> Sample:
    """At night a loss is a tenth as likely and ten times as large."""
    hour = rng.integers(0, 24, 2000)
    chance = np.where(hour < 5, 0.03, 0.3)
    return Sample.of(hour[:, None], (rng.random(2000) < chance) * rng.exponential(1 / chance))


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario and kind of target, a function from a seed to a Trial."""
    planted = {
        (name, kind): partial(_trial, name, kind) for name, s in _SCENARIOS.items() for kind in s.kinds
    }
    hour, month = _FEATURES
    alone = {
        ("one large hospital", "binary"): partial(_alone, hour, _large_hospital),
        ("12 unequal vintages as groups", "binary"): partial(_alone, month, partial(_vintages, 12, "groups")),
        ("120 unequal vintages", "binary"): partial(_alone, month, partial(_vintages, 120, "time")),
        ("rare, large losses", "continuous"): partial(_alone, hour, _rare_losses),
        ("follow-up ends with the year", "survival"): partial(_alone, month, _follow_up),
    }
    return {("demo", "binary"): _demo} | planted | alone
