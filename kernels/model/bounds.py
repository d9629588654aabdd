"""A fit whose coefficients must meet linear inequalities, such as those that make an effect monotone."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np
from scipy.linalg import cholesky, solve, solve_triangular
from scipy.optimize import brentq

from .fit import Fit

# A bound that fails by one standard error costs the inverse of this in deviance.
_SOFTNESS = 1e-3
_TOLERANCE = 2e-4
_MOST_STEPS = 80

Tightest = Callable[[np.ndarray], np.ndarray]
"""From (k,) coefficients to (any, k) rows r of the inequalities r @ coef >= 0 that are nearest to failing."""


def bounded(fit: Fit, tightest: Tightest) -> Fit:
    """The mode within the bounds. They are a steep penalty, and the caller mends the hair that is left."""
    target, weights = fit.sample.target, fit.sample.weights
    known: dict[bytes, np.ndarray] = {}

    def objective(coef: np.ndarray, eta: np.ndarray) -> float:
        return float(weights @ target.loss(eta, weights) + fit.penalty @ coef**2 / 2)

    for attempt in range(6):
        step, length = _newton_step(fit, tightest, known, warm=bool(attempt))
        move, before = fit.combine(step), objective(fit.coef, fit.eta)
        # The first step leads into the bounds, and may well cost something.
        for _ in range(10 * bool(attempt)):
            if objective(fit.coef + step, fit.eta + move) <= before + 0.1 * fit.dispersion:
                break
            step, move = step / 2, move / 2
        fit = replace(fit, coef=fit.coef + step, eta=fit.eta + move)
        if length < 0.5:
            break
    return fit


def _newton_step(
    fit: Fit, tightest: Tightest, known: dict[bytes, np.ndarray], *, warm: bool
) -> tuple[np.ndarray, float]:
    """The step to the bounded mode of the quadratic approximation, and its length in standard errors.

    It is found where the posterior is white. Each bound that fails on the way joins those `known`.
    """
    root = cholesky(fit.covariance, lower=True, check_finite=False)
    now = solve_triangular(root, fit.coef, lower=True, check_finite=False)
    free = now + root.T @ (fit.design.T @ fit.working.residual - fit.penalty * fit.coef) / fit.dispersion
    point, normals, settled = now if warm else free, np.empty((0, len(now))), False
    tolerance = _TOLERANCE * fit.sample.target.unit(fit.sample.weights)
    for _ in range(_MOST_STEPS):
        rows = tightest(coef := root @ point)
        known |= {row.tobytes(): row for row in rows[rows @ coef < -tolerance]}
        if len(known) > len(normals):
            new = np.array([*known.values()][len(normals) :]) @ root
            normals = np.vstack([normals, new / np.linalg.norm(new, axis=1, keepdims=True)])
        elif settled:
            break
        slack = normals @ point
        failing = normals[slack < 0]
        gram = failing @ failing.T + _SOFTNESS * np.eye(len(failing))
        direction = free - failing.T @ solve(gram, failing @ free, assume_a="pos", check_finite=False) - point
        share = _best_share((point - free) @ direction, direction @ direction, slack, normals @ direction)
        point, settled = point + share * direction, direction @ direction < 1e-2
    return root @ point - fit.coef, float(np.linalg.norm(point - now))


def _best_share(slope: float, curvature: float, slack: np.ndarray, change: np.ndarray) -> float:
    """The share of a direction at which the penalised loss stops falling."""

    def gradient(share: float) -> float:
        return slope + share * curvature + float(np.minimum(slack + share * change, 0) @ change) / _SOFTNESS

    return cast(float, brentq(gradient, 0, 1)) if gradient(0) < 0 < gradient(1) else 1.0
