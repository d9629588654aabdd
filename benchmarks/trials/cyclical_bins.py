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
from scipy.special import ndtr

from holdsup.kernels.cyclical.circle import Rules
from holdsup.kernels.cyclical.result import examine
from holdsup.kernels.features import Feature
from holdsup.kernels.portfolio import credit_portfolio
from holdsup.kernels.sample import Sample
from holdsup.kernels.splits import holdout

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


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario and kind of target, a function from a seed to a Trial."""
    planted = {
        (name, kind): partial(_trial, name, kind) for name, s in _SCENARIOS.items() for kind in s.kinds
    }
    return {("demo", "binary"): _demo} | planted
