"""How often the residual tests reject, on true models and on a planted product.

python benchmarks/residual_rates.py [TRIALS] [FIRST_SEED]
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

from holdsup.kernels.representations import screen_representations

# Each is (curved main effects, the product's strength, where the residuals come from).
CASES = {
    "correct base model": (False, 0.0, "truth"),
    "curved additive truth": (True, 0.0, None),
    "curved additive truth, linear base": (True, 0.0, "LogisticRegression"),
    "planted product": (True, 0.25, None),
}


def rejections(curved: bool, strength: float, base: str | None, seed: int, rows: int = 2000) -> pd.Series:
    """By criterion and candidate, for a binary outcome on features that correlate 0.7."""
    rng = np.random.default_rng(seed)
    a, c, own = rng.standard_normal((3, rows))
    b = 0.7 * a + np.sqrt(0.51) * own
    risk = expit((0.5 * a**2 - np.abs(b) if curved else a - 0.5 * b) + 0.5 * c + strength * a * b - 1)
    y = 1 * (rng.random(rows) < risk)
    source = {"residuals": y - risk} if base == "truth" else {"model": base}
    candidates = {("a", "b"): {"a*b": a * b, "(a+5)(b+5)": (a + 5) * (b + 5)}}
    X = pd.DataFrame({"a": a, "b": b, "c": c})
    table = screen_representations(X, y, candidates, criteria=["ols", "hsic"], seed=seed, **source).table
    return table.set_index(["criterion", "representation"]).p_value.sort_index() <= 0.05


def main(trials: int = 400, first: int = 1000) -> None:
    seeds = range(first, first + trials)
    for name, case in CASES.items():
        rates = pd.concat([rejections(*case, seed) for seed in seeds], axis=1).mean(axis=1)
        print(f"{name}:", *(f"{' '.join(test)} {rate:.1%};" for test, rate in rates.items()), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
