"""The information matrix of a design, and Newton steps that spare computing it again."""

import numpy as np
from scipy.linalg import cho_solve, cholesky

from ..sample.discretised import runs
from ..targets import Working
from .design import Columns, Design, strips

_FEWEST_TABLED = 100
# A run of rows of so few columns stays in the processor's cache.
_NARROW = 100


def information(design: Columns, at: Working, known: np.ndarray | None = None) -> np.ndarray:
    """design' H design, of which the top left corner may be known. Strips of columns bound the memory."""
    width, done = design.shape[1], 0 if known is None else len(known)
    found, settled = np.zeros((width, width)), np.arange(width) < done
    if known is not None:
        found[:done, :done] = known
    if isinstance(design, Design) and at.diagonal and width - done > _FEWEST_TABLED:
        tabled, gram = design.tabled_gram(at.curvature, max(2 * done, _FEWEST_TABLED))
        if len(tabled):
            found[np.ix_(tabled, tabled)], settled = gram, np.isin(np.arange(width), tabled)
    if isinstance(design, np.ndarray) and at.diagonal and not done and width <= _NARROW:
        return sum(
            (design[own].T @ (at.curvature[own, None] * design[own]) for own in runs(len(design))), found
        )
    rest = np.flatnonzero(~settled)
    for strip in (rest[span] for span in strips(len(design), len(rest))):
        settled[strip] = True
        beside = np.flatnonzero(settled)
        part = between(_some(design, beside), at, np.asarray(_some(design, strip)))
        found[np.ix_(beside, strip)], found[np.ix_(strip, beside)] = part, part.T
    return found


def between(design: Columns, at: Working, columns: np.ndarray) -> np.ndarray:
    """design' H columns."""
    if isinstance(design, Design) and at.diagonal:
        return design.inner(columns, at.curvature)
    return design.T @ at.weigh(columns)


def _some(design: Columns, columns: np.ndarray) -> Columns:
    """A run of an array's columns needs no copy."""
    return design[:, columns[0] : columns[-1] + 1] if np.ptp(columns) < len(columns) else design[:, columns]


def factorised(matrix: np.ndarray) -> np.ndarray:
    """Where a few rows hold nearly all the risk, rounding can leave a profiled information indefinite."""
    try:
        return cholesky(matrix, lower=True, check_finite=False)
    except np.linalg.LinAlgError:
        sizes = np.linalg.eigvalsh(matrix)
        return cholesky(matrix + (2 * abs(sizes[0]) + 1e-12 * sizes[-1]) * np.eye(len(matrix)), lower=True)


def drift(now: Working, then: Working) -> float:
    """The root mean square of the relative change in the rows' curvatures."""
    after, before = now.curvature, then.curvature
    return float(
        np.sqrt((2 * (after - before) ** 2 / (after + before + 1e-300)).sum() / (before.sum() + 1e-300))
    )


class Steps:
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
        step = cho_solve((self.factor, True), gradient, check_finite=False)
        for (moved, lost), share in zip(self._history, reversed(shares), strict=True):
            step += (share - lost @ step / (moved @ lost)) * moved
        return step
