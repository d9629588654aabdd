"""On linear additive data: how often the screen of SHAP values names a pair or a curve, and one holds.

python benchmarks/recommend_additive.py [SAMPLES] [FIRST_SEED]

A pair is counted as holding when it passes the conditional test, without which it cannot hold.
"""

import sys

import numpy as np
import pandas as pd

from holdsup.kernels.learners import Learner
from holdsup.kernels.pairs.screen import screen as conditional_test
from holdsup.kernels.recommend import screen, subcohorts
from holdsup.kernels.recommend.confirm import confirm, entered_pairs
from holdsup.kernels.recommend.rules import Rules
from holdsup.kernels.sample import Sample

SLOPES = np.array([1.0, -0.8, 0.6, 0.5, -0.4, 0.3, 0.2, 0.1])


def trial(seed: int) -> dict[str, bool]:
    rng, rules = np.random.default_rng(seed), Rules()
    X = rng.standard_normal((2000, 8))
    sample = Sample.of(X, X @ SLOPES + rng.standard_normal(2000))
    model = Learner("xgboost").fit(sample, seed)
    sides = zip(subcohorts.NAMES, subcohorts.halves(model.predict(sample.X)), strict=True)
    cohorts = [subcohorts.explained(name, sample.take(rows), model) for name, rows in sides]
    screens = [screen.screen_subcohort(cohort, sample.names, sample.names, [], rules) for cohort in cohorts]
    named, pairs = screen.combine(screens, [], rules), conditional_test(sample, 0.05)[1].table()
    curves = confirm(sample, entered_pairs(sample)).curves
    return {
        "the screen names a false pair": bool(named.tests.selected.any()),
        "a false pair holds": bool(pairs.passes.any()),
        "the screen names a false curve": bool(named.nonlinear),
        "a false curve holds": bool((curves.status == "passes").any()),
    }


if __name__ == "__main__":
    samples, first = (int(word) for word in [*sys.argv[1:], *["200", "1000"][len(sys.argv) - 1 :]])
    counts = pd.DataFrame([trial(first + at) for at in range(samples)]).sum()
    for what, count in counts.items():
        print(f"{what}: {count} of {samples}")
