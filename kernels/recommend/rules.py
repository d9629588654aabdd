"""What one subcohort's attributions say of each feature: negligible, curved, or dispersed.

These rules hold the fitted model fixed, so they name candidates and give no verdict.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import stats
from scipy.interpolate import CubicSpline

from ..model.algebra import products
from ..seeding import seed_for
from .subcohorts import Subcohort

_SENSITIVITY = (0.01, 0.05, 0.10, 0.20)
_FEWEST_ROWS = 50
_DISPERSION_DRAWS = 200
_CELLS_AT_ONCE = 2**22
_CURVE_COLUMNS = ["feature", "n", "n_levels", "basis", "r", "delta_r2", "p"]


@dataclass(frozen=True)
class Rules:
    """The screen's settings, under shap-recommender's names and with its defaults."""

    frac: float = 0.05
    alpha: float = 0.05
    n_boot: int = 500
    min_delta_r2: float = 0.01
    min_cell: int = 100
    n_bins: int = 10
    df_spline: int = 4
    dispersion_thresh: float = 0.10
    min_abs_effect: float = 0.10
    n_boot_screen: int = 300
    se_method: Literal["sandwich", "bootstrap"] = "sandwich"
    cutpoints: Mapping[str, float] = field(default_factory=dict)
    seed: int = 1

    @classmethod
    def among(cls, settings: Mapping[str, Any]) -> Self:
        """From those of the settings that are the screen's."""
        return cls(**{own.name: settings[own.name] for own in fields(cls) if own.name in settings})


def resamples(cohort: Subcohort, draws: int, seed: int) -> Iterator[np.ndarray]:
    """Bootstrap weights in batches of (some draws, rows). Clusters are drawn whole."""
    rng, units = np.random.default_rng(seed), cohort.dependence.units[0]
    batch = max(_CELLS_AT_ONCE // len(cohort.weights), 1)
    for start in range(0, draws, batch):
        yield np.array([units.bootstrap(rng) for _ in range(min(batch, draws - start))]) * cohort.weights


def flexible(cohort: Subcohort, j: int, rules: Rules) -> np.ndarray:
    """Columns that span the constant: indicators for few values, else a natural cubic spline.

    It is stiffer than the basis that confirms a curve, and is the one that `df_spline` counts.
    """
    x = cohort.X[:, j]
    levels = np.unique(x)
    if len(levels) <= rules.n_bins or cohort.features[j] in cohort.nominal:
        return (x[:, None] == levels).astype(float)
    knots = np.quantile(levels, np.linspace(0, 1, rules.df_spline))
    return CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(x)


def known(cohort: Subcohort, j: int) -> Subcohort:
    """The rows in which the feature has a value."""
    missing = np.isnan(cohort.X[:, j])
    return cohort.take(np.flatnonzero(~missing)) if missing.any() else cohort


def exclusion(cohort: Subcohort, rules: Rules) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each feature's mean absolute attribution against the threshold, and who goes at other thresholds."""
    size = np.abs(cohort.phi)
    means = np.average(size, axis=0, weights=cohort.weights)
    draws = resamples(cohort, rules.n_boot, seed_for(rules.seed, f"exclusion {cohort.name}"))
    high = np.quantile(np.concatenate([w @ size / w.sum(axis=1)[:, None] for w in draws]), 0.975, axis=0)
    spread = means.std(ddof=1) if len(means) > 1 else 0.0
    table = pd.DataFrame({"feature": cohort.features, "mean_abs": means, "ci_high": high})
    table = table.assign(threshold=rules.frac * spread, excluded=high < rules.frac * spread)
    going = [sorted(table.feature[high < frac * spread]) for frac in _SENSITIVITY]
    sensitivity = {"frac": _SENSITIVITY, "n_excluded": map(len, going), "features": map("; ".join, going)}
    return table.sort_values("mean_abs", kind="stable", ignore_index=True), pd.DataFrame(sensitivity)


def nonlinearity(cohort: Subcohort, candidates: Sequence[str], rules: Rules) -> pd.DataFrame:
    """How much more of each candidate's attribution a flexible basis explains than a line does."""
    rows = []
    for name in dict.fromkeys(candidates):
        own = known(cohort, j := cohort.features.index(name))
        x, phi, weights = own.X[:, j], own.phi[:, j], own.weights
        levels = len(np.unique(x))
        if len(x) < _FEWEST_ROWS or levels < 3 or name in cohort.nominal or np.ptp(phi) == 0:
            continue
        basis, ones = flexible(own, j, rules), np.ones((len(x), 1))
        line = np.column_stack([ones, (x - x.mean()) / x.std()])
        total, straight, bent = (_variance_left(columns, phi, weights) for columns in (ones, line, basis))
        df, spare = basis.shape[1] - 2, max(own.dependence.effective_units(weights) - basis.shape[1], 1)
        gain = max(straight - bent, 0) / total
        p = stats.f.sf(gain / df / (max(bent / total, 1e-12) / spare), df, spare)
        r = np.sign(np.cov(x, phi, aweights=weights)[0, 1]) * np.sqrt(max(1 - straight / total, 0))
        rows.append((name, len(x), levels, "indicator" if levels <= rules.n_bins else "spline", r, gain, p))
    table = pd.DataFrame(rows, columns=_CURVE_COLUMNS)
    adjusted = stats.false_discovery_control(table.p.to_numpy(dtype=float))
    return table.assign(
        p_fdr=adjusted, selected=(adjusted < rules.alpha) & (table.delta_r2 > rules.min_delta_r2)
    )


def patterns(cohort: Subcohort, candidates: Sequence[str], rules: Rules) -> pd.DataFrame:
    """The gate: does a feature's attribution vary among rows that share its value?"""
    rows, scale = [], cohort.scale or 1.0
    for name in dict.fromkeys(candidates):
        own = known(cohort, j := cohort.features.index(name))
        levels = np.unique(own.X[:, j])
        if len(levels) < 2:
            pattern, spread, low, high, fraction = "constant", np.nan, np.nan, np.nan, 1.0
        else:
            spread, low, high, fraction = _dispersion(own, j, rules)
            pattern = "A/C" if low / scale >= rules.dispersion_thresh else "B"
        cut, basis = _cut_point(name, levels, name in cohort.nominal, rules)
        rows.append(
            {"subcohort": cohort.name, "variable": name, "pattern": pattern, "dispersion": spread / scale}
            | {"disp_ci_low": low / scale, "disp_ci_high": high / scale}
            | {"dispersion_threshold": rules.dispersion_thresh, "residual_fraction": fraction}
            | {"cut_point": cut, "cut_basis": basis, "screened": pattern == "A/C"}
        )
    return pd.DataFrame(rows).sort_values("dispersion", ascending=False, kind="stable", ignore_index=True)


def _residual(columns: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    root = np.sqrt(weights)
    return y - columns @ np.linalg.lstsq(columns * root[:, None], y * root, rcond=None)[0]


def _variance_left(columns: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average(_residual(columns, y, weights) ** 2, weights=weights))


def _dispersion(cohort: Subcohort, j: int, rules: Rules) -> tuple[float, float, float, float]:
    """The residual's standard deviation, its bootstrap interval, and its share of the variance."""
    basis, phi = flexible(cohort, j, rules), cohort.phi[:, j]
    residual, width = _residual(basis, phi, cohort.weights), basis.shape[1]
    # A refit needs only sums of products, which one matrix product gives for all resamples at once.
    indicators = bool(np.isin(basis, (0, 1)).all())
    squares, crossed = basis if indicators else products(basis, basis), basis * residual[:, None]
    spreads = []
    for weights in resamples(cohort, _DISPERSION_DRAWS, seed_for(rules.seed, f"dispersion {cohort.name}")):
        gram, moment = weights @ squares, weights @ crossed
        if indicators:
            coef = moment / np.maximum(gram, 1e-300)
        else:
            coef = np.einsum(
                "dij,dj->di", np.linalg.pinv(gram.reshape(-1, width, width), hermitian=True), moment
            )
        left = weights @ residual**2 - (coef * moment).sum(axis=1)
        spreads.append(np.sqrt(np.maximum(left, 0) / weights.sum(axis=1)))
    low, high = np.quantile(np.concatenate(spreads), [0.025, 0.975])
    variance = float(np.average(residual**2, weights=cohort.weights))
    fraction = variance / _variance_left(np.ones((len(phi), 1)), phi, cohort.weights) if np.ptp(phi) else 0.0
    return variance**0.5, float(low), float(high), fraction


def _cut_point(name: str, levels: np.ndarray, nominal: bool, rules: Rules) -> tuple[float, str]:
    """It never depends on the attribution, which would condition on the partner."""
    if name in rules.cutpoints:
        return rules.cutpoints[name], "pre-specified"
    if len(levels) == 2:
        return float(levels[0]), "binary"
    if 2 < len(levels) <= rules.n_bins and not nominal:
        return float(np.median(levels)), "median of observed levels"
    return np.nan, "none: binary partners are not tested"
