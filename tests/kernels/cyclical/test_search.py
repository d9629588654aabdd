from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from holdsup.kernels.cyclical.circle import Circle, Rules
from holdsup.kernels.cyclical.search import best_cuts
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.features import Feature


def enumerated(x, y, weights, period, bins, rules):
    """The best objective and its cuts, trying every set of cuts on the rows themselves."""
    best, binary, seen = (-np.inf, None), len(set(y)) == 2, ~np.isnan(x)
    for cuts in combinations(range(period), bins):
        arc = (np.searchsorted(cuts, x, side="right") - 1) % bins
        arcs = [seen & (arc == j) for j in range(bins)]
        if any(not rows.any() or weights @ rows < rules.min_share * (weights @ seen) for rows in arcs):
            continue
        parts = arcs + ([] if seen.all() else [~seen])
        if binary:
            if any(y @ rows < rules.min_events or (1 - y) @ rows < rules.min_non_events for rows in arcs):
                continue
            p, q = (np.array([(weights * c) @ rows for rows in parts]) + rules.smoothing for c in (y, 1 - y))
            value = (p / p.sum() - q / q.sum()) @ np.log(p / p.sum() / (q / q.sum()))
        else:
            fitted = sum(rows * np.average(y[rows], weights=weights[rows]) for rows in parts)
            value = 1 - weights @ (y - fitted) ** 2 / (weights @ (y - np.average(y, weights=weights)) ** 2)
        if value > best[0] + 1e-12:
            best = value, cuts
    return best


@pytest.mark.parametrize("seed", range(24))
def test_the_optimum_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    period, rows = int(rng.integers(3, 11)), 250
    x = rng.integers(0, period, rows).astype(float)
    risk = rng.uniform(0.05, 0.5, period)[x.astype(int)]
    y = rng.binomial(1, risk) if seed % 4 else rng.normal(risk)
    gap = seed % 5 == 0
    x[x == 1] += gap
    x[: 30 * (seed % 3 == 0)] = np.nan
    weights = rng.lognormal(0, 0.5 * (seed % 2), rows)
    sample = replace(Sample.of(x[:, None], y, weights=weights), features=(Feature("x", period=period),))
    rules = Rules(5, rng.choice([0, 0.05, 0.15]), rng.integers(1, 14), rng.integers(1, 40), rng.uniform(0, 2))
    circle = Circle(sample, 0, rules)
    for bins in range(1, 6):
        value, cuts = enumerated(x, y, sample.weights, period, bins, rules)
        found = circle.best(bins)
        assert (found is None) == (cuts is None)
        if found:
            assert found.objective == pytest.approx(value, abs=1e-10)
            assert gap or tuple(circle.positions[found.cuts]) == cuts


def test_of_equal_partitions_the_earliest_cuts_win():
    assert best_cuts(np.ones((6, 7)), 3)[1].tolist() == [0, 1, 2]
