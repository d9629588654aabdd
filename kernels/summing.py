"""Sums over rows by a sparse matrix."""

import numpy as np
from scipy import sparse

_LONG = 5_000


def summed(matrix: sparse.csc_array | sparse.csr_array, columns: np.ndarray) -> np.ndarray:
    """`matrix @ columns`. SciPy would first copy long columns row by row, which costs more than the sums."""
    if columns.ndim != 2 or len(columns) < _LONG or not columns.flags.f_contiguous or not columns.size:
        return matrix @ columns
    return np.array([matrix @ own for own in columns.T]).T
