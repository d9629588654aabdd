"""SHAP interaction values beside Woodelf, XGBoost, shapiq and shap: one thread, the same numbers.

    python benchmarks/shap_speed.py [CASE ...]

Needs Python 3.12 with woodelf_explainer, shapiq and XGBoost 3.4. Times are CPU seconds from the fitted model
to the values, after one small call that loads or compiles code. Ours include reading the model and checking
the values against its own prediction. A peer that would take long is timed on two slices of the rows, and
the line through them is extended, so that its fixed cost counts once. Woodelf picks its method by the number
of rows, so it always runs in full.
"""

import argparse
import os
import time
import warnings
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NamedTuple

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")

import lightgbm
import numpy as np
import pandas as pd
import shap
import shapiq
import xgboost
from sklearn.ensemble import RandomForestRegressor
from woodelf import WoodelfExplainer

from holdsup.kernels import shap_interactions

SLICE_SECONDS = 1.0  # slices grow until their rows cost this much
SAME = 1e-4  # the largest gap, over the largest value; Woodelf and XGBoost work in single precision


class Case(NamedTuple):
    title: str
    rows: int
    features: int
    target: int
    fit: Callable[[np.ndarray, np.ndarray, int], Any]
    trees: int


def boosted(depth: int) -> Callable[[np.ndarray, np.ndarray, int], Any]:
    settings = {"max_depth": depth, "learning_rate": 0.1, "n_jobs": 1}
    return lambda X, y, trees: xgboost.XGBClassifier(n_estimators=trees, **settings).fit(X, y > 0)


def leafwise(X: np.ndarray, y: np.ndarray, trees: int) -> Any:
    return lightgbm.LGBMClassifier(n_estimators=trees, num_leaves=31, n_jobs=1, verbose=-1).fit(X, y > 0)


def forest(X: np.ndarray, y: np.ndarray, trees: int) -> Any:
    return RandomForestRegressor(trees, max_depth=12, random_state=0).fit(X, y)


CASES = {
    "small": Case("XGBoost, 200 trees of depth 5", 4000, 8, 50, boosted(5), 200),
    "large": Case("XGBoost, 200 trees of depth 6", 100_000, 50, 20, boosted(6), 200),
    "lightgbm": Case("LightGBM, 200 trees of 31 leaves", 4000, 8, 20, leafwise, 200),
    "forest": Case("Random forest, 20 trees of depth 12", 4000, 8, 3, forest, 20),
}


def by_woodelf(model: Any, X: np.ndarray) -> np.ndarray:
    frame = pd.DataFrame(X).add_prefix("x")
    return WoodelfExplainer(model).shap_interaction_values(frame, verbose=False)


def by_xgboost(model: Any, X: np.ndarray) -> np.ndarray:
    return model.get_booster().predict(xgboost.DMatrix(X), pred_interactions=True)[:, :-1, :-1]


def by_shapiq(model: Any, X: np.ndarray) -> np.ndarray:
    found = shapiq.TreeExplainer(model, index="SII", min_order=1, max_order=2).explain_X(X).values
    values = np.zeros((X.shape[1], X.shape[1], len(X)))
    for features, column in found.items():
        if len(features) == 1:
            values[features[0], features[0]] += column
        elif len(features) == 2:
            i, j = features
            values[i, j] = values[j, i] = column / 2
            values[[i, j], [i, j]] -= column / 2
    return values.T


def by_shap(model: Any, X: np.ndarray) -> np.ndarray:
    return shap.TreeExplainer(model).shap_interaction_values(X)


PEERS = {"Woodelf": by_woodelf, "XGBoost": by_xgboost, "shapiq": by_shapiq, "shap": by_shap}


def timed(
    method: Callable[..., np.ndarray], model: Any, X: np.ndarray, runs: int = 5
) -> tuple[float, np.ndarray]:
    """The best of a few runs, stopping after ten seconds, and the first 2,000 rows of values."""
    times = []
    while True:
        start = time.process_time()
        values = method(model, X)
        times.append(time.process_time() - start)
        values = values[:2000].copy()
        if len(times) == runs or sum(times) > 10:
            return min(times), values


def scaled(method: Callable[..., np.ndarray], model: Any, X: np.ndarray) -> tuple[float, np.ndarray, str]:
    """The time for all rows, from a slice of 8 rows and one large enough to measure."""
    few, rows = 8, 8
    fixed = timed(method, model, X[:few], runs=2)[0]
    while True:
        rows = min(4 * rows, len(X))
        start = time.process_time()
        values = method(model, X[:rows])
        seconds = time.process_time() - start
        if rows == len(X) or seconds - fixed > SLICE_SECONDS:
            break
    if rows == len(X):
        return seconds, values, "all rows"
    return fixed + (seconds - fixed) * (len(X) - few) / (rows - few), values, f"from {few} and {rows} rows"


def run(case: Case) -> bool:
    rng = np.random.default_rng(0)
    # Single-precision numbers, since the peers differ in whether they round as the model does.
    X = rng.normal(size=(case.rows, case.features)).astype(np.float32).astype(float)
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X @ (1 / np.arange(1, case.features + 1))
    y += rng.normal(size=case.rows)
    model, tiny = case.fit(X, y, case.trees), case.fit(X[:100], y[:100], 1)
    shap_interactions(tiny, X[:8])
    ours, expected = timed(shap_interactions, model, X)
    print(f"\n{case.title}, {case.rows:,} x {case.features}\n  holdsup  {ours:9.3f} s", flush=True)
    ratios, same = [], True
    for name, method in PEERS.items():
        if method is by_xgboost and not isinstance(model, xgboost.XGBModel):
            continue
        method(tiny, X[:8])
        seconds, values, how = (
            (*timed(method, model, X), "all rows") if method is by_woodelf else scaled(method, model, X)
        )
        rows = min(len(values), len(expected))
        gap = np.abs(values[:rows] - expected[:rows]).max() / np.abs(expected).max()
        ratios.append(seconds / ours)
        same &= gap < SAME
        print(f"  {name:8} {seconds:9.3f} s {seconds / ours:7.1f} times  gap {gap:.0e}  ({how})", flush=True)
    print(f"  {min(ratios):.1f} times the fastest peer, for a target of {case.target}.", end=" ")
    print("The numbers agree." if same else "THE NUMBERS DIFFER.")
    return bool(same and min(ratios) >= case.target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", choices=list(CASES), help="all of them by default")
    chosen = parser.parse_args().cases or list(CASES)
    warnings.simplefilter("ignore")
    print(", ".join(f"{name} {version(name)}" for name in ("woodelf_explainer", "shapiq", "shap")), end=", ")
    print(f"XGBoost {xgboost.__version__}, LightGBM {lightgbm.__version__}")
    met = [run(CASES[name]) for name in chosen]
    raise SystemExit(0 if all(met) else 1)
