"""The distribution of a new row in a cell: Student's t, with one side stretched and the other squeezed."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

# Beyond this the short side becomes a wall, and one row behind it costs more than the skew gains.
_MOST_SKEW = 0.6
# The share of a skewed normal that lies below its mean is about 1/2 plus this times the skew.
_SHARE_PER_SKEW = 0.137


class Students(NamedTuple):
    """Its mean and variance are those of a t with squared scale `noise` + `posterior_variance`.

    The scales below and above the mode are as 1 - skew to 1 + skew.
    """

    mean: np.ndarray
    noise: np.ndarray
    posterior_variance: np.ndarray
    df: np.ndarray
    skew: np.ndarray

    def take(self, cells: np.ndarray) -> "Students":
        return Students(*(field[cells] for field in self))

    def skewed(self, skew: float) -> "Students":
        return self._replace(skew=np.full(len(self.df), skew))

    def log_density(self, values: np.ndarray, cells: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Of each value in its cell."""
        mode, scale, log_peak = self._shape()
        x = (values - mode[cells]) / scale[cells]
        x /= 1 + np.sign(x) * self.skew[cells]
        df = self.df[cells]
        return (log_peak - np.log(scale))[cells] - (df + 1) / 2 * np.log(1 + x * x / df)

    def cdf(self, values: np.ndarray) -> np.ndarray:
        mode, scale, _ = self._shape()
        side = 1 + np.where(values < mode, -self.skew, self.skew)
        tail = side * stdtr(self.df, -np.abs(values - mode) / (scale * side))
        return np.where(values < mode, tail, 1 - tail)

    def _shape(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mode, the scale, and the log density of a standard t at 0."""
        v = 1 / self.df
        # The series for the ratio of gamma functions is right to 1e-4 at 3 degrees of freedom, and fast.
        log_peak = v * (v * v * (1 / 24 - v * v / 20) - 1 / 4) - np.log(2 * np.pi) / 2
        lean = 4 * self.skew * np.exp(log_peak) / (1 - v)
        scale = np.sqrt(
            (self.noise + self.posterior_variance) / (1 + 3 * self.skew**2 - lean**2 * (1 - 2 * v))
        )
        return self.mean - scale * lean, scale, log_peak


def skew_of(errors: np.ndarray, weights: np.ndarray) -> float:
    """From the share of held-out rows below their cell's mean. Within two standard errors it is 0."""
    if not len(errors):
        return 0.0
    lean = -np.average(np.sign(errors.round(9)), weights=weights) / 2
    variance = (weights @ weights) / weights.sum() ** 2 / 4
    kept = max(1 - 4 * variance / (lean**2 + 1e-300), 0)
    return float(np.clip(kept * lean / _SHARE_PER_SKEW, -_MOST_SKEW, _MOST_SKEW))
