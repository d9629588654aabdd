"""Counts, amounts, competing events and an unnamed identifier, read as an audit reads them.

Each table has a twin with a real pair of a and b on its own scale. A pair counts once it passes the
conditional test, as in `interaction`.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from planted import Trial

from holdsup.flows.prepare import prepare
from holdsup.flows.study import Study
from holdsup.kernels.pairs.screen import screen

Rng = np.random.Generator
Table = tuple[pd.DataFrame, dict[str, Any]]


def _features(rng: Rng, rows: int, pair: float) -> tuple[pd.DataFrame, np.ndarray]:
    X = pd.DataFrame(rng.standard_normal((rows, 5)), columns=list("abcde"))
    return X, np.array(0.4 * X.a + 0.3 * X.b + 0.3 * X.c + 0.2 * X.d + pair * X.a * X.b)


def _prices(rng: Rng, real: bool) -> Table:
    X, eta = _features(rng, 2000, 0.06 * real)
    return X.assign(y=np.exp(eta + 0.3 * rng.standard_normal(len(X)))), {}


def _counts(rng: Rng, real: bool) -> Table:
    X, eta = _features(rng, 2000, 0.15 * real)
    return X.assign(y=rng.poisson(np.exp(eta))), {}


def _overdispersed(rng: Rng, real: bool) -> Table:
    X, eta = _features(rng, 2000, 0.2 * real)
    years = rng.uniform(0.1, 4, len(X))
    y = rng.poisson(years * np.exp(eta) * rng.gamma(1.5, 1 / 1.5, len(X)))
    return X.assign(years=years, y=y), {"exposure": "years"}


def _competing(rng: Rng, real: bool) -> Table:
    """The competing event has a pair of its own, c x d, which is none of the event's."""
    X, eta = _features(rng, 2000, 0.3 * real)
    other = np.array(0.8 * X.a - 0.5 * X.b + 0.5 * X.c * X.d)
    times = rng.exponential([np.full(len(X), 3), np.exp(-eta), np.exp(-other)])
    settings = {"event": "status", "positive": "1", "censored": ["0"]}
    return X.assign(y=times.min(axis=0), status=times.argmin(axis=0)), settings


def _visits(rng: Rng, real: bool) -> Table:
    """60 patients with 10 shuffled visits. c, d, e and much of the noise are the patient's own."""
    X, _ = _features(rng, 600, 0)
    patient = rng.permutation(600) % 60
    X[list("cde")] = rng.standard_normal((60, 3))[patient]
    X["nhs"] = rng.integers(4_000_000_000, 5_000_000_000, 60)[patient]
    noise = rng.standard_normal(60)[patient] + 0.5 * rng.standard_normal(600)
    return X.assign(y=0.4 * X.a + 0.5 * real * X.a * X.b + noise), {}


def _trial(draw: Callable[[Rng, bool], Table], real: bool, seed: int) -> Trial:
    frame, settings = draw(np.random.default_rng(seed), real)
    sample = prepare(frame, Study(target="y", seed=seed, **settings)).sample
    table = screen(sample, 0.05)[1].table()
    passing = set(table.feature_a[table.passes] + table.feature_b[table.passes])
    false = bool(passing - ({"ab"} if real else set())) or "nhs" in sample.names
    return Trial(false, "ab" in passing if real else None)


_TABLES = {
    ("prices whose effects multiply", "multiplicative"): _prices,
    ("Poisson counts", "multiplicative"): _counts,
    ("overdispersed counts with an exposure", "rate"): _overdispersed,
    ("competing events", "survival"): _competing,
    ("an identifier named nhs", "continuous"): _visits,
}


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario and kind of target, a function from a seed to a Trial."""
    return {
        (name + ", with a pair" * real, kind): partial(_trial, draw, real)
        for (name, kind), draw in _TABLES.items()
        for real in (False, True)
    }
