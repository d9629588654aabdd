"""Pairs and curves that something else explains: a bend of the link, a missing value, time, or outliers.

Each table has a twin with a real effect.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from intervals import series
from planted import Trial
from scipy.special import expit

from holdsup.kernels.pairs.screen import screen
from holdsup.kernels.recommend.curves import confirm_curves
from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Survival

Rng = np.random.Generator


def _normal(rng: Rng, rows: int) -> pd.DataFrame:
    return pd.DataFrame(rng.standard_normal((rows, 5)), columns=list("abcde"))


def _floor(rng: Rng, real: bool) -> Sample:
    X = _normal(rng, 2000)
    return Sample.of(
        X, np.maximum(X.a + X.b + 0.7 * X.c + 0.6 * real * X.a * X.b + rng.standard_normal(2000), 0)
    )


def _flipped(rng: Rng, real: bool) -> Sample:
    X = _normal(rng, 7500)
    risk = expit(X.a + X.b + 0.7 * X.c + 0.5 * real * X.a * X.b - 3)
    return Sample.of(X, (rng.random(7500) < risk) | (rng.random(7500) < 0.02))


def _multiplied(rng: Rng, real: bool) -> Sample:
    """Effects that multiply, on the identity link and with little noise."""
    X = _normal(rng, 2000)
    eta = 0.4 * X.a + 0.3 * X.b + 0.3 * X.c + 0.2 * X.d + 0.15 * real * X.a * X.b
    return Sample.of(X, np.exp(eta + 0.3 * rng.standard_normal(2000)) - 1)


def _missing(rng: Rng, real: bool) -> Sample:
    X = _normal(rng, 3000)
    X["b"] = 0.6 * X.a + 0.8 * X.b
    y = X.a + 0.5 * X.b + 0.3 * real * X.a * X.b + rng.standard_normal(3000)
    return Sample.of(X.assign(a=X.a.mask(rng.random(3000) < expit(1.5 * X.b - 1))), y)


def _wandering(rng: Rng, real: bool, spread: float = 0.3) -> Sample:
    """a is a monthly series, and the slope of b wanders apart from it with an autocorrelation of 0.97."""
    X, month = _normal(rng, 4000), rng.integers(72, size=4000)
    X["a"] = series(rng, 72, 0.95)[month]
    slope = 0.5 + spread * series(rng, 72, 0.97)[month] + 0.5 * real * X.a
    return Sample.of(X, 0.3 * X.a + slope * X.b + 0.5 * X.c + rng.standard_normal(4000), time=month)


def _shift(rng: Rng, real: bool) -> Sample:
    """a trends, and the outcome's level shifts once."""
    X, time = _normal(rng, 3000), np.arange(3000) // 30
    X["a"] = 0.5 * X.a + (time - 50) / 29
    level = 1.0 * (time > rng.integers(15, 85))
    return Sample.of(X, 0.5 * X.a + X.b + level + 0.25 * real * X.a**2 + rng.standard_normal(3000), time=time)


def _outliers(rng: Rng, real: bool) -> Sample:
    """A straight effect, also through five values that are millions of times the usual spread."""
    X = _normal(rng, 2000)
    X.loc[:4, "a"] = rng.uniform(1e6, 9e6, 5)
    eta = X.a + X.b + 0.3 * real * X.a.clip(-4, 4) ** 2
    return Sample.of(X, rng.random(2000) < expit(eta - 1))


def _neighbours(rng: Rng, rows: int, correlation: float) -> pd.DataFrame:
    lags = np.abs(np.subtract.outer(np.arange(5), np.arange(5)))
    return _normal(rng, rows).dot(np.linalg.cholesky(correlation**lags).T).set_axis(list("abcde"), axis=1)


def _faintly_missing(rng: Rng, real: bool) -> Sample:
    """a stands in where b is missing, too faintly for that pair to enter."""
    X = _neighbours(rng, 1000, 0.6)
    y = 0.5 * X.a + 0.6 * X.b + 0.4 * real * X.a**2 + rng.standard_normal(1000)
    return Sample.of(X.assign(b=X.b.mask(rng.random(1000) < expit(2.5 * X.a - 1))), y)


def _volume(rng: Rng, real: bool) -> Sample:
    """Hospitals are small or large, d is their size, and a hospital's mean of a matters itself."""
    sizes = np.where(rng.random(150) < 0.5, 3, 40)
    group = np.repeat(np.arange(150), sizes)
    X, (mean, level) = _normal(rng, len(group)), rng.standard_normal((2, 150))[:, group]
    X["a"], X["d"] = 0.7 * (mean + X.a), sizes[group]
    y = 0.5 * X.a + mean + 0.5 * X.b + 0.3 * (level + real * X.a * X.b) + rng.standard_normal(len(X))
    return Sample.of(X, y, groups=group)


def _until_default(rng: Rng, real: bool) -> Sample:
    """Loans by month, until they default. a is the month on book."""
    (loan, month), X = np.divmod(np.arange(9000), 36), _normal(rng, 9000)
    X["a"], X["b"] = month / 10 - 1.75, rng.standard_normal(250)[loan]
    event = (
        (rng.random(9000) < expit(0.7 * X.b + 0.5 * X.c + 0.6 * real * X.a**2 - 3.5))
        .to_numpy()
        .reshape(250, 36)
    )
    open_ = (event.cumsum(axis=1) - event == 0).ravel()
    return Sample.of(X[open_], event.ravel()[open_], groups=loan[open_])


def _large_shocks(rng: Rng, real: bool) -> Sample:
    """Within its 40 groups there is little noise, so that a small misfit of a main effect shows."""
    X, group = _neighbours(rng, 1200, 0.8), np.arange(1200) // 30
    noise = 4 * rng.standard_normal(40)[group] + 0.5 * rng.standard_normal(1200)
    return Sample.of(X, np.tanh(3 * X.c) + 0.5 * X.e + real * X.a * X.b + noise, groups=group)


def _sharp_neighbour(rng: Rng, real: bool) -> Sample:
    """A small table, whose e has a sharp curve."""
    X = _neighbours(rng, 400, 0.85)
    return Sample.of(X, rng.random(400) < expit(2 * np.sin(2 * X.e) + real * 2 * (X.a**2 - 1)))


def _log_normal(rng: Rng, real: bool) -> Sample:
    """Times that no proportional hazards describe."""
    X, leaves = _neighbours(rng, 600, 0.3), rng.exponential(4, 600)
    time = np.exp(0.3 * real * X.a * X.b - 0.8 * X.c - 0.6 * X.e + rng.standard_normal(600)).to_numpy()
    return Sample.of(X, Survival(np.minimum(time, leaves), 1.0 * (time <= leaves)))


def _pairs(draw: Callable[[Rng, bool], Sample], real: bool, seed: int) -> Trial:
    tests = screen(draw(np.random.default_rng(seed), real), 0.05)[1]
    held = {tests.named(pair) for pair, own in tests.evidence.items() if own.status.verdict == "holds"}
    return Trial(bool(held - {("a", "b")} if real else held), ("a", "b") in held if real else None)


def _curves(draw: Callable[[Rng, bool], Sample], real: bool, seed: int, curved: int = -1) -> Trial:
    curves = confirm_curves(screen(draw(np.random.default_rng(seed), real), 0.05)[0], 0.05)[0]
    held = {j for j, own in curves.items() if own.status.verdict == "holds"} - {curved}
    return Trial(bool(held - {0} if real else held), 0 in held if real else None)


_TABLES = {
    ("a floor at zero", "continuous"): (_pairs, _floor),
    ("2% of labels flipped", "binary"): (_pairs, _flipped),
    ("effects that multiply", "continuous"): (_pairs, _multiplied),
    ("missing where a neighbour is large", "continuous"): (_pairs, _missing),
    ("a slope that wanders slowly", "continuous"): (_pairs, _wandering),
    ("a slope that wanders a little", "continuous"): (_pairs, partial(_wandering, spread=0.1)),
    ("a level that shifts once", "continuous"): (_curves, _shift),
    ("a line through far outliers", "binary"): (_curves, _outliers),
    ("a neighbour that is faintly missing", "continuous"): (_curves, _faintly_missing),
    ("hospitals whose size and mean matter", "continuous"): (_pairs, _volume),
    ("loans whose rows end at default", "binary"): (_curves, _until_default),
    ("log-normal times", "survival"): (_pairs, _log_normal),
    ("40 groups with large shocks", "continuous"): (_pairs, _large_shocks),
    ("a sharply curved neighbour", "binary"): (partial(_curves, curved=4), _sharp_neighbour),
}


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario and kind of target, a function from a seed to a Trial."""
    return {
        (name + ", with a real effect" * real, kind): partial(judge, draw, real)
        for (name, kind), (judge, draw) in _TABLES.items()
        for real in (False, True)
    }
