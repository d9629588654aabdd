"""For a feature whose attribution is dispersed: which partner modifies it?

A binary partner gets a contrast within two strata of the feature. All others share one regression.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ..seeding import seed_for
from .rules import Rules, flexible, known, resamples
from .subcohorts import Subcohort

COLUMNS = [
    *("subcohort", "strat", "partner", "method", "cut_point", "n_group1", "n_group2"),
    *("contrast_group1", "contrast_group2", "effect_size", "ci_low", "ci_high", "abs_effect"),
    *("phi_scale", "effect_vs_scale", "p_screen"),
]
_MOST_LEVERAGE = 0.999
_FEWEST_USABLE = 0.9


def partner_tests(
    cohort: Subcohort, patterns: pd.DataFrame, partners: Sequence[str], rules: Rules
) -> pd.DataFrame:
    """A row for each feature that `patterns` screens and each of its testable `partners`."""
    counts = [len(np.unique(x[~np.isnan(x)])) for x in cohort.X.T]
    binary = [k for k, count in enumerate(counts) if count == 2]
    listed = [k for k in map(cohort.features.index, dict.fromkeys(partners)) if counts[k] > 1]
    standard, rows = np.column_stack([_standard(cohort, k) for k in range(len(counts))]), []
    screened = patterns[patterns.screened]
    for name, cut in zip(screened.variable, screened.cut_point, strict=True):
        j = cohort.features.index(name)
        for k in (k for k in listed if k != j and counts[k] == 2 and not np.isnan(cut)):
            rows += contrast(cohort, j, k, cut, rules)
        if others := [k for k in listed if k != j and counts[k] > 2]:
            rows += product_terms(cohort, j, others, [k for k in binary if k != j], rules, standard)
    table = pd.DataFrame(rows, columns=COLUMNS)
    size = table.effect_size.astype(float).abs()
    return table.assign(
        subcohort=cohort.name, abs_effect=size, phi_scale=cohort.scale, effect_vs_scale=size / cohort.scale
    )


def contrast(cohort: Subcohort, j: int, k: int, cut: float, rules: Rules) -> list[dict[str, Any]]:
    """The slope of the partner's attribution on the partner, at or below the cut in j and above it."""
    x, partner = cohort.X[:, j], cohort.X[:, k]
    strata = [side & ~np.isnan(partner) for side in (x <= cut, x > cut)]
    if any(side.sum() < rules.min_cell or np.ptp(partner[side]) == 0 for side in strata):
        return []
    rows = np.flatnonzero(strata[0] | strata[1])
    own, sides = cohort.take(rows), np.column_stack(strata)[rows].astype(float)
    design = np.column_stack([sides, sides * own.X[:, [k]]])
    effects, errors = _regress(own, design, own.phi[:, k], np.array([[0, 0, 1, -1], [0, 0, 1, 0]]), rules)
    found = {"method": "within-stratum contrast", "cut_point": cut}
    found |= {"n_group1": int(strata[0].sum()), "n_group2": int(strata[1].sum())}
    found |= {"contrast_group1": effects[1], "contrast_group2": effects[1] - effects[0]}
    return [found | _wald(own, j, k, effects[0], errors[0], own.phi[:, k])]


def product_terms(
    cohort: Subcohort,
    j: int,
    partners: list[int],
    adjusters: list[int],
    rules: Rules,
    standard: np.ndarray | None = None,
) -> list[dict[str, Any]]:
    """Feature j's attribution on its own basis, the partners and their products with it, all at once."""
    if standard is None:
        standard = np.column_stack([_standard(cohort, k) for k in range(len(cohort.features))])
    own, standard = known(cohort, j), standard[~np.isnan(cohort.X[:, j])]
    others = standard[:, partners + adjusters]
    design = np.column_stack([others * standard[:, [j]], others, flexible(own, j, rules)])
    if len(design) <= design.shape[1]:
        return []
    effects, errors = _regress(own, design, own.phi[:, j], np.eye(len(partners), design.shape[1]), rules)
    found = {"method": "product-term regression", "n_group1": len(design), "n_group2": 0}
    return [
        found | _wald(own, j, k, effect, error, own.phi[:, j])
        for k, effect, error in zip(partners, effects, errors, strict=True)
    ]


def _standard(cohort: Subcohort, k: int) -> np.ndarray:
    """Mean 0 and variance 1, with a missing value at the mean. A level stands at its mean attribution."""
    seen = ~np.isnan(cohort.X[:, k])
    x, weights, column = cohort.X[seen, k], cohort.weights[seen], np.zeros(len(seen))
    if cohort.features[k] in cohort.nominal:
        level = np.unique(x, return_inverse=True)[1]
        x = (np.bincount(level, weights * cohort.phi[seen, k]) / np.bincount(level, weights))[level]
    if len(x) and np.ptp(x) > 0:
        x = x - np.average(x, weights=weights)
        column[seen] = x / np.sqrt(np.average(x**2, weights=weights))
    return column


def _regress(
    cohort: Subcohort, design: np.ndarray, y: np.ndarray, wanted: np.ndarray, rules: Rules
) -> tuple[np.ndarray, np.ndarray]:
    """The `wanted` (any, columns) combinations of the coefficients, and their standard errors."""
    weighed = design * cohort.weights[:, None]
    inverse = np.linalg.pinv(design.T @ weighed, rcond=1e-12, hermitian=True)
    coef = inverse @ (weighed.T @ y)
    residual = y - design @ coef
    if rules.se_method == "bootstrap":
        return wanted @ coef, _bootstrap_errors(cohort, design, residual, wanted, rules)
    solved = weighed @ inverse
    leverage = np.minimum(np.einsum("ij,ij->i", solved, design), _MOST_LEVERAGE)
    sandwiches = cohort.dependence.sandwiches((residual / (1 - leverage))[:, None] * (solved @ wanted.T))
    return wanted @ coef, np.sqrt(np.max([own.diagonal() for own in sandwiches], axis=0))


def _bootstrap_errors(
    cohort: Subcohort, design: np.ndarray, residual: np.ndarray, wanted: np.ndarray, rules: Rules
) -> np.ndarray:
    """NaN for a combination that too many resamples leave undetermined."""
    draws = []
    for batch in resamples(cohort, rules.n_boot_screen, seed_for(rules.seed, f"partners {cohort.name}")):
        for weights in batch:
            rows = np.flatnonzero(weights)
            root = np.sqrt(weights[rows])
            drawn = design[rows] * root[:, None]
            gram = drawn.T @ drawn
            solved = wanted @ np.linalg.pinv(gram, rcond=1e-12, hermitian=True)
            determined = np.abs(solved @ gram - wanted).max(axis=1) < 1e-3
            draws.append(np.where(determined, solved @ (drawn.T @ (residual[rows] * root)), np.nan))
    usable = np.isfinite(draws).mean(axis=0) >= _FEWEST_USABLE
    return np.where(usable, np.nanstd(np.where(usable, draws, 0), axis=0, ddof=1), np.nan)


def _wald(cohort: Subcohort, j: int, k: int, effect: float, error: float, phi: np.ndarray) -> dict[str, Any]:
    """An error that is no more than rounding gives no test."""
    found = {
        "strat": cohort.features[j],
        "partner": cohort.features[k],
        "effect_size": effect,
        "p_screen": 1.0,
    }
    if not error > 1e-8 * np.abs(phi).mean():
        return found
    p = max(2 * float(ndtr(-abs(effect) / error)), float(np.finfo(float).tiny))
    return found | {"ci_low": effect - 1.96 * error, "ci_high": effect + 1.96 * error, "p_screen": p}
