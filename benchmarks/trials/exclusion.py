"""Exclusions. The hardest case is a feature whose true share is at the margin, so several plant one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from planted import SCENARIOS, Scenario, Trial, plant
from scipy.special import expit

from holdsup.kernels.learners import Learner
from holdsup.kernels.recommend.confirm import MARGIN, confirm, entered_pairs
from holdsup.kernels.recommend.exclusions import Credited
from holdsup.kernels.recommend.subcohorts import FOLDS, cross_fitted
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.splits import Folds
from holdsup.kernels.targets import Continuous

_INDEPENDENT = Scenario(correlation=0.0, mains="linear")
# The variance of the linear main effects, and the size of a further effect that is the margin's share.
_MAINS = 0.86
_AT_MARGIN = (_MAINS * MARGIN / (1 - MARGIN)) ** 0.5


def _excluded(sample: Sample, seed: int, *, pairs: bool = True) -> set[str]:
    directions = np.zeros(sample.X.shape)
    for split in Folds(FOLDS, seed).splits(sample):
        directions[split.test] = cross_fitted(sample, Learner("xgboost"), split, seed)[1]
    table = confirm(
        sample,
        entered_pairs(sample, 0.05) if pairs else [],
        0.05,
        directions=Credited(np.arange(len(sample)), directions),
    ).exclusions
    return set(table.feature[table.status == "passes"])


def _planted(scenario: Scenario, kind: str, needed: str, seed: int) -> Trial:
    excluded = _excluded(plant(scenario, kind, seed).sample, seed)
    return Trial(bool(excluded & set(needed)), "h" in excluded)


def _added(scenario: Scenario, effect: Callable[..., np.ndarray], needed: str, seed: int) -> Trial:
    sample = plant(scenario, "continuous", seed).sample
    y = sample.target.y + effect(**dict(zip(sample.names, sample.X.T, strict=True)))
    excluded = _excluded(sample.with_target(Continuous(y)), seed)
    return Trial(bool(excluded & set("acef" + needed)), None if "h" in needed else "h" in excluded)


def _copies(seed: int) -> Trial:
    """b is all but a copy of a. One may go, and never both."""
    sample = plant(_INDEPENDENT, "continuous", seed).sample
    X = sample.X.copy()
    X[:, 1] = X[:, 0] + 0.02 * X[:, 1]
    excluded = _excluded(replace(sample, X=X), seed)
    return Trial(excluded >= {"a", "b"} or bool(excluded & set("cef")), bool(excluded & {"a", "b"}))


def _economic_series(seed: int) -> Trial:
    """b and d both matter, and each has one value in each of 24 vintages."""
    sample, rng = plant(_INDEPENDENT, "continuous", seed).sample, np.random.default_rng([seed, 24])
    X, vintage = sample.X.copy(), np.arange(len(sample)) * 24 // len(sample)
    series = rng.standard_normal((24, 2))
    X[:, [1, 3]] = ((series - series.mean(axis=0)) / series.std(axis=0))[vintage]
    y = rng.normal(X[:, :6] @ [0.6, 0.4, -0.5, 0.4, 0.4, 0.4], 0.5)
    excluded = _excluded(replace(sample, X=X, target=Continuous(y), time=vintage), seed)
    return Trial(bool(excluded & set("abcdef")), "h" in excluded)


def _difference(seed: int) -> Trial:
    """b and d are near copies, like two balances. Neither matters alone, and their difference does."""
    sample = plant(_INDEPENDENT, "continuous", seed).sample
    X, y = sample.X.copy(), sample.target.y + _AT_MARGIN * sample.X[:, 3]
    X[:, 3] = X[:, 1] + 0.05 * X[:, 3]
    excluded = _excluded(replace(sample, X=X, target=Continuous(y)), seed)
    return Trial(bool(excluded & set("abcdef")), "h" in excluded)


def _flag(share: float, odds_ratio: float, seed: int, *, missing: bool = False) -> Trial:
    """b is a flag, or a number that is `missing`, in a `share` of the rows."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((6000, 4)), columns=list("abch"))
    flag = rng.random(len(frame)) < share
    y = rng.random(len(frame)) < expit(frame.a - 0.8 * frame.c - 1 + np.log(odds_ratio) * flag)
    excluded = _excluded(Sample.of(frame.assign(b=frame.b.mask(flag) if missing else 1.0 * flag), y), seed)
    harmless = odds_ratio == 1
    return Trial(bool(excluded & set("ac" if harmless else "abc")), ("b" if harmless else "h") in excluded)


def _no_information(seed: int) -> Trial:
    """b is a flag that first varies in the latest rows, d has no value and g has one."""
    sample = plant(_INDEPENDENT, "continuous", seed).sample
    X, time = sample.X.copy(), np.arange(len(sample))
    X[:, 1], X[:, 3], X[:, 6] = (time >= 0.97 * len(sample)) & (X[:, 1] > 0), np.nan, 1
    excluded = _excluded(replace(sample, X=X, time=time), seed, pairs=False)
    return Trial(bool(excluded & set("abcdefg")), "h" in excluded)


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario and kind of target, a function from a seed to a Trial."""
    # This much noise leaves the bound barely able to clear the margin, and the planted effect hard to see.
    noisy = replace(_INDEPENDENT, noise=1.7)
    added = {
        "wave at the margin": (noisy, lambda b, **_: _AT_MARGIN * 2**0.5 * np.cos(3 * b), "b"),
        "pair at the margin": (noisy, lambda b, d, **_: _AT_MARGIN * b * d, "bd"),
        "groups, at the margin": (replace(_INDEPENDENT, twist="groups"), lambda b, **_: _AT_MARGIN * b, "b"),
        "200 groups, at the margin": (
            replace(_INDEPENDENT, twist="groups", group_rows=10),
            lambda b, **_: _AT_MARGIN * b,
            "b",
        ),
        "four waves at the margin": (
            noisy,
            lambda b, d, g, h, **_: (
                (_MAINS * MARGIN / (1 - 4 * MARGIN) * 2) ** 0.5
                * np.cos(3 * np.array([b, d, g, h])).sum(axis=0)
            ),
            "bdgh",
        ),
        "15 groups, at the margin": (
            replace(_INDEPENDENT, twist="groups", group_rows=134),
            lambda b, **_: _AT_MARGIN * b,
            "b",
        ),
        "weights, at the margin": (
            replace(_INDEPENDENT, twist="weights"),
            lambda b, **_: _AT_MARGIN * b,
            "b",
        ),
        "three-way product": (_INDEPENDENT, lambda a, b, d, **_: 0.6 * a * b * d, "bd"),
    }
    planted = {
        ("independent", "binary"): (replace(_INDEPENDENT, rows=4000), "acef"),
        ("independent", "ordinal"): (replace(_INDEPENDENT, rows=3000), "acef"),
        ("not proportional", "survival"): (
            replace(SCENARIOS["not proportional"], correlation=0.0, mains="linear", rows=2000),
            "abcef",
        ),
    }
    return (
        {(name, "continuous"): partial(_added, *case) for name, case in added.items()}
        | {key: partial(_planted, scenario, key[1], needed) for key, (scenario, needed) in planted.items()}
        | {("a rare flag that triples the odds", "binary"): partial(_flag, 0.005, 3.0)}
        | {("a flag in 3% of rows that doubles the odds", "binary"): partial(_flag, 0.03, 2.0)}
        | {("a flag in 3% of rows that does nothing", "binary"): partial(_flag, 0.03, 1.0)}
        | {("a rare missing value that triples the odds", "binary"): partial(_flag, 0.005, 3.0, missing=True)}
        | {("columns with no information", "continuous"): _no_information}
        | {("copies", "continuous"): _copies}
        | {("two series in 24 vintages", "continuous"): _economic_series}
        | {("difference of twins at the margin", "continuous"): _difference}
    )
