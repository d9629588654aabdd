"""How often a coefficient's 95% interval holds the truth, and how wide it is beside the true spread.

python benchmarks/intervals.py [--samples 400]
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from planted import FIRST_SEED, share
from scipy.signal import lfilter

from holdsup.kernels.inference.influence import Influence
from holdsup.kernels.model.fit import Fit
from holdsup.kernels.sample import Sample

Rng = np.random.Generator
Design = tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]
"""The feature whose coefficient is judged, the noise that rows share, and the roles that say so."""
ROWS = 1200
SLOPE = 0.3


def series(rng: Rng, steps: int, autocorrelation: float) -> np.ndarray:
    """A stationary AR(1) series of unit variance."""
    shocks = rng.standard_normal(steps) * np.r_[1, np.full(steps - 1, np.sqrt(1 - autocorrelation**2))]
    return lfilter([1], [1, -autocorrelation], shocks)


def _independent(rng: Rng, **roles: np.ndarray) -> Design:
    return rng.standard_normal(ROWS), np.zeros(ROWS), roles


def _slow(rng: Rng, steps: int, autocorrelation: float) -> Design:
    time = np.arange(ROWS) * steps // ROWS
    feature, shock = (series(rng, steps, autocorrelation)[time] for _ in range(2))
    return feature, 0.5 * shock, {"time": time}


def _panel(rng: Rng, months: int, autocorrelation: float) -> Design:
    group, month = np.divmod(np.arange(ROWS), months)
    feature, shock = (series(rng, months, autocorrelation)[month] for _ in range(2))
    return feature, 0.5 * (shock + rng.standard_normal(ROWS)[group]), {"groups": group, "time": month}


def _sites(rng: Rng, sites: int, skew: float) -> Design:
    sizes = np.arange(1, sites + 1) ** -skew
    site = rng.choice(sites, ROWS, p=sizes / sizes.sum())
    feature, shock = rng.standard_normal((2, sites))[:, site]
    return feature, 0.5 * shock, {"groups": site}


DESIGNS: dict[str, Callable[[Rng], Design]] = {
    "independent rows": _independent,
    "independent rows in 100 groups": partial(_independent, groups=np.arange(ROWS) % 100),
    "independent rows with a time": partial(_independent, time=np.arange(ROWS)),
    "panel, 24 months": partial(_panel, months=24, autocorrelation=0.0),
    "panel, 48 months, autocorrelation 0.8": partial(_panel, months=48, autocorrelation=0.8),
    "60 months, autocorrelation 0.9": partial(_slow, steps=60, autocorrelation=0.9),
    "72 months, autocorrelation 0.97": partial(_slow, steps=72, autocorrelation=0.97),
    "1,200 days, autocorrelation 0.99": partial(_slow, steps=1200, autocorrelation=0.99),
    "15 unequal sites": partial(_sites, sites=15, skew=1.0),
    "40 sites, one with 40% of the rows": partial(_sites, sites=40, skew=1.5),
}


def trial(design: str, seed: int) -> tuple[float, float]:
    """The estimate's miss, and its error."""
    rng = np.random.default_rng(seed)
    feature, shared, roles = DESIGNS[design](rng)
    X = np.column_stack([feature, rng.standard_normal((ROWS, 2))])
    sample = Sample.of(X, X @ [SLOPE, 0.5, 0] + shared + rng.standard_normal(ROWS), **roles)
    fit = Fit.of(sample, {j: x[:, None] - x.mean() for j, x in enumerate(X.T)}, 3.0)
    return fit.coef[1] - SLOPE, Influence(fit).uncertainty(fit.block(0)).errors(np.eye(1))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    args = parser.parse_args()
    print("| Design | Covered | Median error over the true one |\n|---|---|---|")
    for design in DESIGNS:
        misses, errors = np.array([trial(design, args.first_seed + k) for k in range(args.samples)]).T
        covered = share(list(np.abs(misses) <= 1.96 * errors))
        print(f"| {design} | {covered} | {np.median(errors) / np.sqrt(np.mean(misses**2)):.2f} |", flush=True)


if __name__ == "__main__":
    main()
