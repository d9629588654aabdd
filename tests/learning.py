"""A small table with a category, gaps and one true pair, for the learners' tests."""

import numpy as np
import pandas as pd
from scipy.special import expit

from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Binary, Continuous, Ordinal, Survival

KINDS = ("binary", "continuous", "ordinal", "survival")


def table(rows=1200, seed=0):
    """The columns and the true eta. a x b is the pair, and a missing `gappy` raises eta."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((rows, 3)), columns=["a", "b", "gappy"])
    frame["grade"] = pd.Categorical(rng.choice(list("uvwxy"), rows), categories=list("uvwxy"))
    frame.loc[rng.random(rows) < 0.3, "gappy"] = np.nan
    frame.loc[rng.random(rows) < 0.05, "grade"] = np.nan
    eta = (
        0.7 * frame.a + frame.a * frame.b + 1.5 * frame.gappy.isna() + 1.5 * frame.grade.isin(["v", "x"]) - 1
    )
    return frame, eta.to_numpy()


def outcome(kind, eta, seed=0):
    rng = np.random.default_rng([seed, 1])
    if kind == "binary":
        return Binary(1.0 * (rng.random(len(eta)) < expit(eta)))
    if kind == "continuous":
        return Continuous(eta + rng.standard_normal(len(eta)))
    if kind == "ordinal":
        return Ordinal(np.searchsorted([-1.5, 0, 1.5], eta + rng.logistic(size=len(eta))), tuple("1234"))
    time, leaves = rng.exponential(np.exp(-eta)), rng.exponential(4, len(eta))
    return Survival(np.minimum(time, leaves), 1.0 * (time <= leaves))


def sample_of(kind, rows=1200, seed=0):
    frame, eta = table(rows, seed)
    return Sample.of(frame, outcome(kind, eta, seed)), eta
