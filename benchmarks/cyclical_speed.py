"""Cyclical bins beside predykt's enumeration: period 168, up to 5 bins, the same rules and optimum.

    python benchmarks/cyclical_speed.py

Needs predykt 0.2.0. Times are CPU seconds for `fit`, after one small call that loads or compiles code.
"""

import os
import runpy
import time
from collections.abc import Callable
from importlib.metadata import distribution

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")

import numpy as np
from scipy.special import expit

from holdsup.kernels import CyclicalBinner

ROWS, PERIOD, BINS, TARGET = 10_000, 168, 5, 500


def seconds(call: Callable[[], object], repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - start) / repeats


def main() -> None:
    # Its one module is enough, and spares the package's other dependencies.
    module = distribution("predykt").locate_file("predykt/cyclical_transformer.py")
    theirs = runpy.run_path(str(module))["CyclicalBinner"]
    rng = np.random.default_rng(0)
    hour = rng.integers(0, PERIOD, ROWS)
    y = rng.binomial(1, expit(-1.8 + 0.9 * ((hour >= 138) | (hour < 6)) - 0.7 * ((hour >= 50) & (hour < 80))))

    peer = theirs(m=PERIOD, k_max=BINS)
    search = CyclicalBinner(PERIOD, min_bins=2, max_bins=BINS, penalty=0.02, permutations=0)
    tested = CyclicalBinner(PERIOD, max_bins=BINS)
    for binner in (theirs(m=24), CyclicalBinner(24)):
        binner.fit(hour % 24, y)

    slow = seconds(lambda: peer.fit(hour, y))
    print(f"{'predykt':32}{slow:9.3f} s  cuts {np.asarray(peer.split_points_)}, IV {peer.iv_:.6f}")
    for name, ours in {"holdsup, the same search": search, "holdsup, with permutation tests": tested}.items():
        fast = seconds(lambda ours=ours: ours.fit(hour, y), 10)
        print(f"{name:32}{fast:9.3f} s  cuts {ours.split_points_}, IV {ours.iv_:.6f}, {slow / fast:,.0f} x")
    print(f"The target for the search is {TARGET} x.")
    if list(peer.split_points_) != list(search.split_points_) or not np.isclose(peer.iv_, search.iv_):
        raise SystemExit("The two searches found different optima.")


if __name__ == "__main__":
    main()
