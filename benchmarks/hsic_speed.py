"""HSIC beside predykt's, in CPU seconds, and its memory at 100,000 rows. It needs predykt installed.

python benchmarks/hsic_speed.py
"""

import time
import tracemalloc
from collections.abc import Callable

import numpy as np
import pandas as pd
from predykt import HSICEstimator
from threadpoolctl import threadpool_limits

from holdsup.kernels.representations import Hsic, screen_representations

DRAWS = 500


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def table(rows: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X, noise = pd.DataFrame(rng.standard_normal((rows, 2)), columns=["a", "b"]), rng.standard_normal(rows)
    return X, (X.a * X.b).to_numpy(), noise


def whole(X: pd.DataFrame, product: np.ndarray, noise: np.ndarray) -> object:
    return screen_representations(
        X, noise, {("a", "b"): {"ab": product}}, residuals=noise, criteria=Hsic(DRAWS)
    )


def main() -> None:
    X, product, noise = table(2000)
    whole(X, product, noise)
    peer = seconds(lambda: HSICEstimator(n_permutations=DRAWS).fit(product, noise))
    print(f"2,000 rows, {DRAWS} draws: predykt {peer:.2f} s")
    for name, work in {
        "the test": lambda: Hsic(DRAWS)(product, noise),
        "with main effects projected out": lambda: whole(X, product, noise),
    }.items():
        own = seconds(work, 10)
        print(f"  {name}: {own:.4f} s, {peer / own:,.0f} times faster")
    large = table(100_000)
    tracemalloc.start()
    own = seconds(lambda: whole(*large))
    print(f"100,000 rows, projected: {own:.2f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
