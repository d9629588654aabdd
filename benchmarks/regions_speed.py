"""Regions beside effector: first that scores and splits agree, then the time at 100,000 rows.

    python benchmarks/regions_speed.py [--rows 100000] [--agreement-only]

Needs effector 0.6.0. Times are CPU seconds on one thread, after a small call that loads or compiles code.
"""

import argparse
import os
import time
from collections.abc import Callable
from itertools import product
from typing import Any

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[_variable] = "1"

import effector  # noqa: E402
import numpy as np  # noqa: E402
import xgboost  # noqa: E402

from holdsup.kernels import shap_values  # noqa: E402
from holdsup.kernels.regions import find as ours  # noqa: E402

KINDS = ["continuous"] * 4 + ["ordinal", "nominal"]
SEARCH_TARGET, WHOLE_TARGET = 20, 5
METHODS = {
    "pdp": ours.PDP(spacing="equal"),
    "ale": ours.ALE(spacing="equal"),
    "rhale": ours.RHALE(spacing="equal", detrend=False),
    "shap": ours.ShapDependence(spacing="equal", detrend=False),
}
PROPOSERS = {"threshold": ours.Threshold(20, "equal"), "quantiles": ours.Quantiles(scope="table")}
FINDERS = {
    "node_wise": effector.space_partitioning.Best,
    "level_wise": effector.space_partitioning.BestLevelWise,
}


def table(rows: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return np.column_stack([rng.uniform(-1, 1, (rows, 4)), rng.integers(0, 4, (rows, 2))])


def truth(X: np.ndarray) -> np.ndarray:
    a, b, c, d, grade, kind = X.T
    steep = 3 * (b > 0.23) + 1.5 * (kind == 2) + 0.4 * c
    return (a + a**2 / 2) * steep + grade**1.5 * (np.tanh(3 * d) + c / 2) + (kind % 2) * (2 * c + d)


def derivative(X: np.ndarray) -> np.ndarray:
    return np.column_stack([(truth(X + 1e-7 * step) - truth(X)) / 1e-7 for step in np.eye(X.shape[1])])


def both(
    method: str, model: Any, X: np.ndarray, j: int, phi: np.ndarray | None
) -> tuple[Any, ours.FeatureEffect]:
    """Each library's effect, with its local effects computed."""
    shared = {"nof_instances": "all", "schema": {"feature_types": KINDS}}
    predict = getattr(model, "predict", model)
    theirs = {
        "pdp": lambda: effector.PDP(X, predict, **shared),
        "ale": lambda: effector.ALE(X, predict, **shared),
        "rhale": lambda: effector.RHALE(X, predict, derivative, **shared),
        "shap": lambda: effector.ShapDP(X, predict, shap_values=phi, **shared),
    }[method]()
    theirs.heter_score(j)
    given = {"rhale": {"derivative": derivative}, "shap": {"shap_values": phi}}.get(method, {})
    return theirs, ours.feature_effect(model, X, j, METHODS[method], kinds=named(), max_rows=len(X), **given)


def named() -> dict[str, Any]:
    return {f"x{k}": kind for k, kind in enumerate(KINDS)}


def like_effector(finder: str = "node_wise", numbers: str = "threshold", levels: str = "one_vs_rest") -> Any:
    return ours.FINDERS[finder](
        relative=False,
        ordinals_as_levels=True,
        continuous_proposer=PROPOSERS[numbers],
        categorical_proposer=levels,
    )


def gap(theirs: Any, mine: ours.Partition, effect: ours.FeatureEffect) -> float:
    """The largest difference in a region's score, over the root's. Infinite if the regions differ."""
    peer = {theirs.mask(region.idx).tobytes(): region.heterogeneity for region in theirs}
    own = {effect.space.mask(region.rule).tobytes(): region.heterogeneity for region in mine.regions}
    if peer.keys() != own.keys():
        return np.inf
    return max(abs(peer[key] - own[key]) for key in own) / mine.regions[0].heterogeneity


def fitted(X: np.ndarray) -> xgboost.XGBRegressor:
    noise = np.random.default_rng(1).standard_normal(len(X))
    return xgboost.XGBRegressor(n_estimators=100, max_depth=6, learning_rate=0.1, n_jobs=1).fit(
        X, truth(X) + noise
    )


def agreement() -> None:
    X = table(1500)
    phi = shap_values(fitted(X), X)
    searches = [
        ("node_wise", "threshold", "one_vs_rest"),
        ("level_wise", "threshold", "subsets"),
        ("node_wise", "quantiles", "multiway"),
    ]
    for method, j in product(METHODS, (0, 4, 5)):
        theirs, mine = both(method, truth, X, j, phi)
        gaps = []
        for finder, numbers, levels in searches:
            peer = theirs.find_regions(
                j, finder=FINDERS[finder](categorical_proposer=levels, continuous_proposer=numbers)
            )
            gaps.append(gap(peer, mine.find_regions(like_effector(finder, numbers, levels)), mine))
        print(
            f"{method:6}{KINDS[j]:11} largest gap in each of {len(gaps)} searches:",
            *(f"{g:.0e}" for g in gaps),
        )
        if max(gaps) > 1e-4:
            raise SystemExit("The regions or their scores differ.")


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def report(name: str, slow: float, same: float, usual: float) -> None:
    print(f"{name:18}{slow:8.2f} s{same:8.3f} s ({slow / same:4.0f} x){usual:8.3f} s ({slow / usual:4.0f} x)")


def speed(rows: int) -> None:
    X = table(rows)
    model = fitted(X[:20_000])
    phi = shap_values(model, X)
    ours.find_regions(model, X[:500], 0)
    print(f"{rows:,} rows{'effector':>16}{'same candidates':>19}{'own candidates':>19}")
    for method in METHODS:
        theirs, mine = both(method, truth, X, 0, phi)
        slow, peer = timed(lambda theirs=theirs: theirs.find_regions(0))
        same, found = timed(lambda mine=mine: mine.find_regions(like_effector()))
        report(f"search, {method}", slow, same, timed(mine.find_regions)[0])
        if gap(peer, found, mine) > 1e-4:
            raise SystemExit("The regions or their scores differ.")
    schema = {"feature_types": KINDS}
    slow, _ = timed(
        lambda: effector.PDP(X, model.predict, nof_instances="all", schema=schema).find_regions(0)
    )
    shared = {"kinds": named(), "max_rows": rows}
    same, _ = timed(lambda: ours.find_regions(model, X, 0, METHODS["pdp"], like_effector(), **shared))
    report("XGBoost, all of it", slow, same, timed(lambda: ours.find_regions(model, X, 0, **shared))[0])
    print(f"The targets are {SEARCH_TARGET} x for the search and {WHOLE_TARGET} x from end to end.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--agreement-only", action="store_true")
    arguments = parser.parse_args()
    agreement()
    if not arguments.agreement_only:
        speed(arguments.rows)
