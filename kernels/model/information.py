"""The information matrix of a design, and how far it has aged."""

import numpy as np

from ..sample.discretised import LARGE, runs
from ..targets import Working
from .design import Columns, Design, by_strips, strips

_FEWEST_TABLED = 100
_RUN_CELLS = 2**16
_PROFILED_CELLS = 30_000_000
# Picking rows out costs something too, so beyond this share all are taken.
_MOST_MOVED = 0.5


def information(design: Columns, at: Working, known: np.ndarray | None = None) -> np.ndarray:
    """design' H design, of which the top left corner may be known. Strips of columns bound the memory."""
    width, done = design.shape[1], 0 if known is None else len(known)
    if not (at.diagonal or done) and (taken := _profiled(design, at)) is not None:
        return information(design, Working(at.residual, at.curvature)) - taken.T @ taken
    if isinstance(design, np.ndarray) and at.diagonal and not done:
        return _gram(design, at.curvature)
    if at.diagonal and len(design) >= LARGE and 0 < np.count_nonzero(at.curvature) < len(design) / 2:
        rows = np.flatnonzero(at.curvature)
        return information(design[rows], Working(at.residual[rows], at.curvature[rows]), known)
    found, settled = np.empty((width, width)), np.arange(width) < done
    if known is not None:
        found[:done, :done] = known
    if isinstance(design, Design) and at.diagonal and width - done > _FEWEST_TABLED:
        tabled, gram = design.tabled_gram(at.curvature, max(2 * done, _FEWEST_TABLED))
        if len(tabled):
            found[np.ix_(tabled, tabled)], settled = gram, np.isin(np.arange(width), tabled)
    rest = np.flatnonzero(~settled)
    for strip in (rest[span] for span in strips(len(design), len(rest))):
        settled[strip] = True
        beside = np.flatnonzero(settled)
        place = (_span(beside), _span(strip))
        part = between(design[:, place[0]], at, np.asarray(design[:, place[1]]))
        place = place if any(isinstance(own, slice) for own in place) else np.ix_(beside, strip)
        found[place], found.T[place] = part, part
    return found


def _profiled(design: Columns, at: Working) -> np.ndarray | None:
    """None where distinct times are so many that it would fill the memory."""
    if len(at.profiled(np.ones((len(design), 1)))) * design.shape[1] > _PROFILED_CELLS:
        return None
    return by_strips(design, at.profiled)


def _gram(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """In runs of rows that stay in the processor's cache. An array times itself takes half the products."""
    width, signed = columns.shape[1], weights.min(initial=0) < 0
    factors, found = weights if signed else np.sqrt(weights), np.zeros((width, width))
    for rows in runs(len(columns), max(_RUN_CELLS // (width or 1), 2 * width)):
        weighed = factors[rows, None] * columns[rows]
        found += weighed.T @ (columns[rows] if signed else weighed)
    return found


def renewed(
    design: Columns, known: np.ndarray, then: Working, now: Working, drift_left: float
) -> tuple[Working, np.ndarray]:
    """The curvatures and their information, once the rows that have moved most have their present ones."""
    if now.diagonal and drift_left:
        moves = _moves(now, then)
        sizes = np.sort(moves)
        rows = np.flatnonzero(moves >= sizes[np.searchsorted(np.cumsum(sizes), drift_left**2)])
        if len(rows) <= _MOST_MOVED * len(moves):
            curvature, change = then.curvature.copy(), now.curvature - then.curvature
            curvature[rows] = now.curvature[rows]
            if isinstance(design, Design):
                added = information(design[rows], Working(change[rows], change[rows]))
            else:
                up, down = rows[change[rows] > 0], rows[change[rows] < 0]
                added = _gram(design.T.take(up, axis=1).T, change[up])
                added -= _gram(design.T.take(down, axis=1).T, -change[down])
            return Working(now.residual, curvature), np.add(known, added, out=added)
    return now, information(design, now)


def between(design: Columns, at: Working, columns: np.ndarray) -> np.ndarray:
    """design' H columns."""
    if isinstance(design, Design) and at.diagonal:
        return design.inner(columns, at.curvature)
    return design.T @ at.weigh(columns)


def _span(columns: np.ndarray) -> np.ndarray | slice:
    """A run of an array's columns needs no copy."""
    return slice(columns[0], columns[-1] + 1) if np.ptp(columns) < len(columns) else columns


def drift(now: Working, then: Working) -> float:
    """The root mean square of the relative change in the rows' curvatures."""
    return float(np.sqrt(_moves(now, then).sum()))


def _moves(now: Working, then: Working) -> np.ndarray:
    after, before = now.curvature, then.curvature
    return 2 * (after - before) ** 2 / (after + before + 1e-300) / (before.sum() + 1e-300)
