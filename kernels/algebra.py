"""The linear algebra that several tests share."""

import numpy as np
from scipy import sparse


def whitener(gram: np.ndarray, *, share: float = 0.0, floor: float = 0.0) -> np.ndarray:
    """(k, rank): the combinations that make columns with this Gram matrix orthonormal, the weakest first.

    A direction counts if its eigenvalue is above both `floor` and a `share` of the largest.
    """
    sizes, axes = np.linalg.eigh(gram)
    kept = sizes > max(share * sizes.max(initial=0), floor)
    return axes[:, kept] / np.sqrt(sizes[kept])


def summing(codes: np.ndarray) -> sparse.csr_array:
    """(clusters, rows): the matrix that sums rows by their code."""
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
