"""The three-learner vote beside predykt's, on the demo portfolio, in CPU seconds on one thread.

    python benchmarks/vote_speed.py

Needs Python 3.12 with predykt 0.2.0 and XGBoost 3.4. predykt makes one fit and one pass of interaction values
for each of 201 replicates a learner. It is timed on one and scaled, and its folds are left out. Ours run in
full, and the random forest is our own family with the same number and depth of trees.
"""

import os
import runpy
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import distribution

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

from holdsup.flows.voting import Election
from holdsup.kernels import screen_interactions
from holdsup.kernels.learners import Learner
from holdsup.kernels.pairs.magnitude import magnitudes
from holdsup.kernels.portfolio import credit_portfolio
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.splits import Folds
from holdsup.tasks.cache.store import put, stored_at

TREES = {"n_estimators": 200, "max_depth": 5}
REPLICATES = 201
# Each library's own defaults, where holdsup's differ from them.
AS_PREDYKT = [
    Learner("xgboost", TREES | {"learning_rate": 0.3, "subsample": 1.0, "max_bin": 256}),
    Learner("lightgbm", TREES | {"num_leaves": 31, "bagging_fraction": 1.0, "lambda_l2": 0, "max_bin": 255}),
    Learner("forest", TREES | {"min_data_in_leaf": 1, "feature_fraction_bynode": 0.25, "max_bin": 255}),
]
DEFAULTS = [Learner(learner.family) for learner in AS_PREDYKT]


def seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def main() -> None:
    loans = credit_portfolio()
    X, y = loans.drop(columns="default"), loans["default"]
    sample = Sample.of(X, y)
    every = [(a, b) for a in range(8) for b in range(a + 1, 8)]
    sizes = magnitudes(DEFAULTS[0].fit(sample, 0), sample, every)
    pairs = [every[k] for k in np.argsort(-sizes)[:10]]
    sample.target.concordance(sample.X[:, 0], sample.weights)  # Compiles before the clock starts.

    # Its one module is enough, and spares the package's other dependencies.
    tester = runpy.run_path(str(distribution("predykt").locate_file("predykt/interaction_stability.py")))
    theirs = 0.0
    for kind, quiet in ((XGBClassifier, {}), (LGBMClassifier, {"verbose": -1}), (RandomForestClassifier, {})):
        one = tester["InteractionTester"](kind, TREES | quiet | {"n_jobs": 1})
        theirs += REPLICATES * seconds(lambda one=one: one.get_top_n_interactions(X, y, n=10))
    print(f"predykt, scaled: {theirs:.0f} s", flush=True)

    with tempfile.TemporaryDirectory() as folder, stored_at(folder):
        same = seconds(
            Election(put(sample), AS_PREDYKT, None, pairs, Folds(5, 0), 100, 100, False, 0.05, 0).hold
        )
        print(f"the same settings and replicates: {same:.1f} s, {theirs / same:.0f} times (target 30)")
        usual = seconds(
            Election(put(sample), DEFAULTS, None, pairs, Folds(5, 0), 100, 20, True, 0.05, 0).hold
        )
        usual += seconds(lambda: screen_interactions(X, y))
        print(f"defaults, with the conditional test: {usual:.1f} s, {theirs / usual:.0f} times (target 100)")


if __name__ == "__main__":
    main()
