"""Planted pairs and curves that hold, beside the textbook test on the same rows.

    python benchmarks/power.py [pair] [curve] [--samples 40]

The textbook is a likelihood-ratio test beside natural splines with four knots, with Bonferroni's correction.
Eight features have neighbours that correlate 0.5, and each effect is sized for that test to find about 85%.
"""

import argparse
from itertools import combinations, product

import numpy as np
import pandas as pd
from planted import FIRST_SEED, KINDS, NAMES, Scenario, outcome
from scipy.interpolate import CubicSpline
from scipy.special import chdtrc

from holdsup.kernels.model.fit import Fit
from holdsup.kernels.pairs.screen import screen
from holdsup.kernels.recommend.curves import confirm_curves
from holdsup.kernels.sample import Sample

ALPHA = 0.05
DESIGNS = [(300, None), (700, None), (2000, None), (2000, 35), (2000, 100)]
# An effect times the root of the rows.
SIZES = {
    "pair": {"binary": 11.5, "continuous": 4.5, "ordinal": 8.3, "survival": 6.0},
    "curve": {"binary": 8.6, "continuous": 3.4, "ordinal": 6.3, "survival": 4.5},
}
TRUTH = {"pair": ("b", "f"), "curve": ("c",)}


def draw(what: str, kind: str, rows: int, groups: int | None, seed: int) -> Sample:
    """With groups, half of each feature's variance and half of the noise lie between them."""
    rng = np.random.default_rng([seed, KINDS.index(kind), rows, groups or 0])
    mixing = np.linalg.cholesky(0.5 ** np.abs(np.subtract.outer(np.arange(8), np.arange(8)))).T
    X, shared, codes = rng.standard_normal((rows, 8)) @ mixing, np.zeros(rows), None
    if groups:
        codes = rng.integers(groups, size=rows)
        X = (X + (rng.standard_normal((groups, 8)) @ mixing)[codes]) / np.sqrt(2)
        shared = rng.standard_normal(groups)[codes]
    a, b, c, _, e, f = X.T[:6]
    planted = SIZES[what][kind] / np.sqrt(rows) * (b * f if what == "pair" else c**2 - 1)
    eta = 0.6 * a + 0.3 * b - 0.5 * c + 0.4 * e + 0.3 * f + planted
    return Sample.of(
        pd.DataFrame(X, columns=NAMES), outcome(kind, eta, shared, X, Scenario(), rng), groups=codes
    )


def textbook(what: str, sample: Sample) -> set[tuple[str, ...]]:
    lines, curves = {}, {}
    for name, x in sample.values.items():
        knots = np.quantile(x, [0.05, 0.35, 0.65, 0.95])
        spline, inside = (
            CubicSpline(knots, np.eye(4)[:, 1:3], bc_type="natural"),
            np.clip(x, knots[0], knots[-1]),
        )
        lines[name], curves[name,] = x[:, None], spline(inside) + spline(inside, 1) * (x - inside)[:, None]
    fit = Fit.of(sample, lines | curves, 30.0)
    if what == "pair":
        others = {(a, b): fit.extend({(a, b): lines[a] * lines[b]}, 30.0) for a, b in combinations(NAMES, 2)}
    else:
        others = {key: fit.without(key) for key in curves}
    dispersion = sample.target.dispersion(fit.eta, sample.weights, len(fit.coef) / len(sample))
    ratios = {key: abs(own.deviance - fit.deviance) / dispersion for key, own in others.items()}
    return {key for key, ratio in ratios.items() if chdtrc(3 - len(key), ratio) * len(ratios) <= ALPHA}


def ours(what: str, sample: Sample) -> set[tuple[str, ...]]:
    """The verdicts of an audit, which rest on these two calls with all the rows."""
    model, pairs = screen(sample, ALPHA)
    if what == "pair":
        return {pairs.named(pair) for pair, own in pairs.evidence.items() if own.status.verdict == "holds"}
    curves = confirm_curves(model, ALPHA)[0]
    return {(sample.names[j],) for j, own in curves.items() if own.status.verdict == "holds"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("findings", nargs="*", default=list(SIZES))
    parser.add_argument("--samples", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--designs", type=int, nargs="*", default=range(len(DESIGNS)))
    args = parser.parse_args()
    print("finding,rows,groups,target,samples,found,false,textbook_found,textbook_false")
    for what, (rows, groups), kind in product(args.findings, [DESIGNS[k] for k in args.designs], KINDS):
        counts = np.zeros(4, dtype=int)
        for seed in range(args.first_seed, args.first_seed + args.samples):
            sample = draw(what, kind, rows, groups, seed)
            named = ours(what, sample), textbook(what, sample)
            counts += [count for own in named for count in (TRUTH[what] in own, bool(own - {TRUTH[what]}))]
        print(what, rows, groups or "", kind, args.samples, *counts, sep=",", flush=True)


if __name__ == "__main__":
    main()
