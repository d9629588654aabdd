"""The lower Cholesky factor of an information matrix plus a penalty, as columns come and go.

A factor lies row by row in memory, so LAPACK takes its transpose, an upper factor, with no copy.
"""

from itertools import product
from typing import Any

import numpy as np
import scipy.linalg

blas: Any = scipy.linalg.blas
lapack: Any = scipy.linalg.lapack
_PANEL, _SMALL = 32, 48


def factorised(information: np.ndarray, penalty: np.ndarray | float) -> np.ndarray:
    """Where a few rows hold nearly all the risk, rounding can leave a profiled information indefinite."""
    matrix = information.copy()
    matrix.flat[:: len(matrix) + 1] += penalty
    upper, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
    if not failed:
        return upper.T
    matrix = information + penalty * np.eye(len(matrix))
    sizes = np.linalg.eigvalsh(matrix)
    return np.linalg.cholesky(matrix + (2 * abs(sizes[0]) + 1e-12 * sizes[-1]) * np.eye(len(matrix)))


def half_solved(factor: np.ndarray, values: np.ndarray, *, transposed: bool = False) -> np.ndarray:
    """The inverse of the factor, or of its transpose, times (k,) or (k, any) values."""
    if values.size == len(values):
        return blas.dtrsv(factor.T, values.ravel(), trans=not transposed).reshape(values.shape)
    return blas.dtrsm(1.0, factor.T, values, trans_a=not transposed) if values.size else values


def solved(factor: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The inverse of the whole matrix times the values."""
    return half_solved(factor, half_solved(factor, values), transposed=True)


def inverted(factor: np.ndarray) -> np.ndarray:
    """By halves, since OpenBLAS inverts a large triangle at a fifth of the speed at which it multiplies."""
    if len(factor) <= _SMALL:
        return lapack.dtrtri(factor.T)[0].T
    half, found = len(factor) // 2, np.zeros(factor.shape)
    found[:half, :half] = top = inverted(factor[:half, :half])
    found[half:, half:] = bottom = inverted(factor[half:, half:])
    shared = blas.dtrmm(-1.0, top.T, factor[half:, :half].T)
    found[half:, :half] = blas.dtrmm(1.0, bottom.T, shared, side=1, overwrite_b=True).T
    return found


def inverse(factor: np.ndarray) -> np.ndarray:
    """Of the whole matrix."""
    half = inverted(factor)
    return half.T @ half


def bordered(factor: np.ndarray, information: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """With the further columns that the `information` and the `penalty` have."""
    width, found = len(factor), np.zeros(information.shape)
    shared = half_solved(factor, information[width:, :width].T)
    found[:width, :width], found[width:, :width] = factor, shared.T
    found[width:, width:] = factorised(information[width:, width:] - shared.T @ shared, penalty[width:])
    return found


def narrowed(factor: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """With only the columns in a mask. Those after the first that goes take up what it had of them."""
    found, first = square(factor, kept), int(kept.argmin())
    if kept.all() or first == len(found):
        return found
    lost = factor[:, ~kept][kept][first:]
    panel = min(_PANEL, len(lost))
    upper = lapack.dtpqrt(0, panel, found[first:, first:].T, lost.T, overwrite_a=True, overwrite_b=True)[0]
    np.multiply(upper.T, np.sign(upper.diagonal()), out=found[first:, first:])
    return found


def square(matrix: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The rows and columns in a mask. Copying its runs is several times quicker than indexing by it."""
    edges, before = np.flatnonzero(np.diff(np.r_[False, kept, False])), np.r_[0, np.cumsum(kept)]
    spans = [(slice(start, stop), slice(before[start], before[stop])) for start, stop in edges.reshape(-1, 2)]
    found = np.empty((before[-1],) * 2)
    for (rows, to_rows), (columns, to_columns) in product(spans, spans):
        found[to_rows, to_columns] = matrix[rows, columns]
    return found
