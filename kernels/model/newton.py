"""The way to a fit's mode, by Newton steps that spare computing its information matrix again."""

from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ..sample.discretised import runs
from ..targets import Working
from .design import Columns
from .factor import bordered, factorised, solved
from .information import drift, renewed

if TYPE_CHECKING:
    from .fit import Fit

F = TypeVar("F", bound="Fit")

# The information matrix is the costly part, so it is kept until the rows' curvatures drift this far.
_DRIFT = 0.15
# It costs about one Newton step for every so many columns.
_COLUMNS_A_STEP = 40
# A factor is kept while its penalty is off by this share at most.
_STALE_PENALTY = 0.1


def at_mode(start: F, factor: np.ndarray | None = None, *, renew: bool = True) -> F:
    """Damped Newton steps. With `renew`, even a costly information matrix ends near that at the mode.

    `factor` is that of the first columns under `start.penalty`, if it is worth keeping.
    """
    target, weights, width = start.sample.target, start.sample.weights, len(start.coef)
    coef, eta, anchor, known = start.coef, start.eta, start.anchor, start.information
    steps, penalty, scale = _Steps(start.factor), start.penalty, np.inf
    unit, loss = target.unit(weights), weights @ target.loss(eta, weights)
    patience = width // _COLUMNS_A_STEP if start.costly else 0
    settled, held, found = False, False, {}
    for attempt in range(1, 100 + 3 * patience):
        at, dispersion = target.working(eta, weights), target.dispersion(eta, weights)
        drifted = (renew or not patience) and drift(at, anchor) > _DRIFT
        if settled or attempt % (10 + patience) == 0 or (drifted and not patience):
            left = _DRIFT / 2 if patience and drifted and settled and not held else 0
            anchor, known = renewed(start.design, known, anchor, at, left)
            factor, scale, drifted = None, np.inf, False
        if not dispersion / 2 < scale < dispersion * 2:
            scale = dispersion
            old, penalty = penalty, penalty_for(start.prior * unit, scale, known)
            if factor is not None and np.allclose(penalty[: len(old)], old, _STALE_PENALTY, 0):
                penalty[: len(old)] = old
                steps = _Steps(bordered(factor, known, penalty) if len(old) < width else factor)
            else:
                steps = _Steps(factorised(known, penalty))
            factor = None
        gradient = start.design.T @ at.residual - penalty * coef
        step = steps.at(coef, gradient)
        move, before = start.design @ step, loss + penalty @ coef**2 / 2
        if settled := gradient @ step < 1e-3 * dispersion:
            lost = at.curvature < anchor.curvature / (10 if patience and not renew else 2)
            held = _held_back(start.design, anchor, lost | (np.abs(move) > unit / 2), known, penalty)
            if not (drifted or held):
                found = {"working": at, "dispersion": dispersion}
                break
        for _ in range(30):
            loss = weights @ target.loss(eta + move, weights)
            if loss + penalty @ (coef + step) ** 2 / 2 <= before - 0.1 * gradient @ step:
                break
            step, move = step / 2, move / 2
        coef, eta = coef + step, eta + move
    fit = replace(
        start, coef=coef, eta=eta, anchor=anchor, information=known, factor=steps.factor, penalty=penalty
    )
    vars(fit).update(found)
    return fit


def _held_back(
    design: Columns, anchor: Working, losing: np.ndarray, known: np.ndarray, penalty: np.ndarray
) -> bool:
    """Whether most of a column's information comes from rows that have lost it, or are about to.

    A few outliers then make the next step look negligible, however far the other rows are from their fit.
    """
    rows = np.flatnonzero(losing)
    sizes = sum(anchor.curvature[rows[run]] @ np.square(design[rows[run]]) for run in runs(len(rows)))
    return bool((sizes > (known.diagonal() + penalty) / 2).any())


def penalty_for(prior: np.ndarray, dispersion: float, known: np.ndarray) -> np.ndarray:
    """The floor keeps the factor in reach when columns repeat each other and the fit is exact."""
    return np.maximum(dispersion / prior**2, 1e-10 * known.diagonal().max())


class _Steps:
    """Newton steps from an information matrix that has aged, corrected by the gradients since (BFGS)."""

    def __init__(self, factor: np.ndarray) -> None:
        self.factor = factor
        self._history: list[tuple[np.ndarray, np.ndarray]] = []
        self._last: tuple[np.ndarray, np.ndarray] | None = None

    def at(self, coef: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        if self._last is not None:
            moved, lost = coef - self._last[0], self._last[1] - gradient
            if moved @ lost > 0:
                self._history.append((moved, lost))
        self._last, shares = (coef, gradient), []
        for moved, lost in reversed(self._history):
            shares.append(moved @ gradient / (moved @ lost))
            gradient = gradient - shares[-1] * lost
        step = solved(self.factor, gradient)
        for (moved, lost), share in zip(self._history, reversed(shares), strict=True):
            step += (share - lost @ step / (moved @ lost)) * moved
        return step
