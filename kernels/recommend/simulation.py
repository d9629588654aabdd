"""How often the pair screen's two tests reject when attributions are additive, with independent noise.

No model is fitted here, so this checks the tests' arithmetic and says nothing of a fitted model's own noise.
"""

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from .partners import contrast, product_terms
from .rules import Rules
from .subcohorts import Subcohort

_LEVEL = 0.05


def null_simulation(
    rules: Rules | None = None,
    *,
    sizes: tuple[int, int] = (2362, 4566),
    prevalences: tuple[float, float] = (0.05, 0.25),
    effect: float = 0.8,
    noise: float = 0.15,
    reps: int = 400,
    seed: int = 0,
) -> pd.DataFrame:
    """Type I errors for a binary partner whose prevalence differs by stratum, and for a continuous one."""
    rules, rng, rows = rules or Rules(), np.random.default_rng(seed), sum(sizes)
    stratum, ranks, contrasts, slopes = np.repeat([0, 1], sizes), [], [], []
    for _ in range(reps):
        partner = (rng.random(rows) < np.array(prevalences)[stratum]).astype(float)
        means = np.bincount(stratum, partner) / sizes
        phi = effect * (partner - means[stratum]) + rng.normal(0, noise, rows)
        ranks.append(mannwhitneyu(phi[stratum == 0], phi[stratum == 1]).pvalue)
        tests = contrast(_cohort([stratum, partner], phi), 0, 1, 0.0, rules)
        contrasts.append(tests[0]["p_screen"] if tests else 1.0)
    for _ in range(max(reps // 2, 50)):
        x = rng.standard_normal(rows)
        columns = [x, 0.6 * x + rng.normal(0, 0.8, rows), *(rng.random((3, rows)) < 0.3)]
        phi = np.sin(2 * x) - np.sin(2 * x.mean()) + rng.normal(0, noise, rows)
        slopes.append(product_terms(_cohort(columns, phi), 0, [1], [2, 3, 4], rules)[0]["p_screen"])
    found = [
        ("binary partner", "rank test across strata", ranks),
        ("binary partner", "within-stratum contrast", contrasts),
        ("continuous partner", "product-term regression", slopes),
    ]
    table = pd.DataFrame(
        [(scenario, rule, len(p), np.mean(np.array(p) < _LEVEL)) for scenario, rule, p in found],
        columns=["scenario", "rule", "reps", "type_I_error"],
    )
    return table.assign(mc_se=np.sqrt(table.type_I_error * (1 - table.type_I_error) / table.reps))


def _cohort(columns: list[np.ndarray], phi: np.ndarray) -> Subcohort:
    X = pd.DataFrame(np.column_stack(columns).astype(float)).add_prefix("x")
    return Subcohort.of("simulated", pd.DataFrame(dict.fromkeys(X.columns, phi)), X)
