"""A table with every kind of column and each kind of outcome."""

from dataclasses import replace

import numpy as np
import pandas as pd

from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Binary, Continuous, Ordinal, Survival

KINDS = ("continuous", "binary", "ordinal", "survival")


def table(rows, seed=0):
    """The features, and their true effect."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(20, 80, rows),
            "dose": rng.random(rows).round(3),
            "town": rng.choice(["Ayr", "Bude", "Cork"], rows),
            "hour": rng.integers(0, 24, rows),
            "visits": rng.choice([0, 1, 2, 3, 999], rows),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), unit="D"),
        }
    )
    eta = (
        ((frame.age - 50) / 20) ** 2 + frame.dose * (1 + (frame.town == "Cork")) + ~frame.hour.between(6, 21)
    )
    return frame.assign(dose=frame.dose.mask(rng.random(rows) < 0.05)), eta.to_numpy() - 1.7


def outcome(kind, eta, seed=0):
    rng = np.random.default_rng(seed + 1000)
    noisy = eta + rng.logistic(size=len(eta))
    time, leaves = rng.exponential(np.exp(-eta)), rng.exponential(2, len(eta))
    return {
        "continuous": Continuous(noisy),
        "binary": Binary((noisy > 0).astype(float), ("no", "yes")),
        "ordinal": Ordinal(np.digitize(noisy, [-1, 1]), ("low", "middle", "high")),
        "survival": Survival(np.minimum(time, leaves), (time <= leaves).astype(float)),
    }[kind]


def sample_of(kind, rows=600, seed=0):
    frame, eta = table(rows, seed)
    sample = Sample.of(frame, outcome(kind, eta, seed))
    changes = {"hour": {"period": 24}, "visits": {"special": (999.0,)}}
    return replace(sample, features=tuple(replace(f, **changes.get(f.name, {})) for f in sample.features))
