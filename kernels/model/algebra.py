"""The linear algebra that several tests share."""

import numpy as np


def whitener(gram: np.ndarray, *, share: float = 0.0, floor: float = 0.0) -> np.ndarray:
    """(k, rank): the combinations that make columns with this Gram matrix orthonormal, the weakest first.

    A direction counts if its eigenvalue is above both `floor` and a `share` of the largest.
    """
    sizes, axes = np.linalg.eigh(gram)
    kept = sizes > max(share * sizes.max(initial=0), floor)
    return axes[:, kept] / np.sqrt(sizes[kept])


def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(rows, a * b): every column of `left` times every column of `right`."""
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), left.shape[1] * right.shape[1])
