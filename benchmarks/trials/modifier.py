"""Modifiers of a treatment's effect, with all eight other features as the family."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from planted import KINDS, NAMES, Scenario, Trial, outcome
from scipy.special import expit

from holdsup.kernels.inference.status import Status
from holdsup.kernels.modifiers.screen import screen_modifiers
from holdsup.kernels.pairs.screen import screen
from holdsup.kernels.sample import Sample

# A change in the effect per SD that the textbook test finds in about three of four samples.
_SLOPES = {"binary": 0.7, "continuous": 0.3, "ordinal": 0.5, "survival": 0.38}


@dataclass(frozen=True)
class Design:
    """Neighbouring features correlate, and a and c have curved main effects.

    real:     the features that modify the effect, each by `strength` times the kind's slope.
    assigned: at random, by `features` (confounded), by `group`, to three `arms`, or as a confounded `dose`.
    groups:   how many. Each has its own level, and its own slope of the effect by b, whose mean is 0.
    """

    real: str = ""
    strength: float = 1.0
    correlation: float = 0.3
    assigned: str = "random"
    groups: int = 0
    twist: str | None = None
    rows: int = 600


def draw(design: Design, kind: str, seed: int) -> Sample:
    """The treatment is the last feature."""
    rng, rows = np.random.default_rng([seed, KINDS.index(kind), 17]), design.rows
    lags = np.abs(np.subtract.outer(np.arange(8), np.arange(8)))
    X = rng.standard_normal((rows, 8)) @ np.linalg.cholesky(design.correlation**lags).T
    groups = np.arange(rows) % design.groups if design.groups else None
    chance = rng.random(rows)[groups if design.assigned == "group" else slice(None)]
    given = 1.0 * (chance < expit((design.assigned == "features") * (X[:, 0] + X[:, 2])))
    column = given
    if design.assigned == "arms":
        column = pd.Categorical.from_codes((3 * chance).astype(int), ["placebo", "low", "high"])
        given = 0.6 * column.codes
    if design.assigned == "dose":
        column = given = 0.3 * X[:, 2] + 0.4 * rng.standard_normal(rows)
    change = design.strength * _SLOPES[kind] * X[:, [NAMES.index(name) for name in design.real]].sum(axis=1)
    shared = np.zeros(rows)
    if groups is not None:
        shared, slopes = rng.standard_normal((2, design.groups))[:, groups]
        change = change + 0.4 * slopes * X[:, 1]
    mains = np.tanh(1.5 * X[:, 0]) + 0.35 * (X[:, 2] ** 2 - 1) + 0.3 * X[:, 5]
    eta = mains + (given - given.mean()) * (change - 0.5)
    target = outcome(kind, eta, shared, X, Scenario(twist=design.twist), rng)
    return Sample.of(pd.DataFrame(X, columns=NAMES).assign(treatment=column), target, groups=groups)


def _trial(design: Design, kind: str, seed: int) -> Trial:
    evidence = screen_modifiers(screen(draw(design, kind, seed), 0.05)[0], 8, range(8), 0.05)
    passing = {NAMES[j] for j, own in evidence.items() if own.status is Status.PASSES}
    return Trial(bool(passing - {*design.real}), bool(passing & {*design.real}) if design.real else None)


DESIGNS = {
    "randomised": (Design(), KINDS),
    "confounded": (Design(assigned="features"), ("binary", "continuous", "survival")),
    "confounded dose": (Design(assigned="dose"), ("continuous",)),
    "40 groups": (Design(assigned="group", groups=40), ("binary", "continuous")),
    "not proportional": (Design(assigned="features", twist="not proportional"), ("ordinal", "survival")),
    "one modifier": (Design("b"), KINDS),
    "correlated neighbours": (Design("b", correlation=0.8), ("binary", "continuous")),
    "between two modifiers": (Design("df", 0.6, correlation=0.7), ("continuous",)),
    "among weak modifiers": (Design("abcefgh", 0.25, correlation=0.7), ("continuous",)),
    "three arms": (Design("b", assigned="arms"), ("survival",)),
    "modified dose": (Design("b", 1.25, assigned="dose"), ("continuous",)),
    "modifier in 40 groups": (Design("e", groups=40), ("continuous",)),
}


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario and kind of target, a function from a seed to a Trial."""
    return {
        (name, kind): partial(_trial, design, kind)
        for name, (design, kinds) in DESIGNS.items()
        for kind in kinds
    }
