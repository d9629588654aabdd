"""How much slow shocks add to a variance, judged from a series of totals over time blocks.

The totals are white noise plus an AR(1) shock. A short series cannot show how slowly shocks fade, so the
shock is not the likeliest one, but an upper quantile of the posterior over autocorrelations and sizes.
"""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

AUTOCORRELATIONS = np.array([0.5, 0.75, 0.9, 0.95, 0.98, 0.99])
# A shock's variance over that of a block's white noise.
_RATIOS = np.r_[0, np.geomspace(0.1, 1000, 13)]
_PRIOR = np.r_[0.7, np.full(13, 0.3 / 13)]
_QUANTILE = 0.7


class ShockModel(NamedTuple):
    """For totals whose white noise has a given (blocks, blocks) covariance, up to a factor.

    axes, sizes:  (autocorrelations, ...) the directions in which the totals are independent, and the
                  variance that a shock of unit size gives each.
    correlations: (autocorrelations, blocks, blocks) of the shocks.
    """

    axes: np.ndarray
    sizes: np.ndarray
    correlations: np.ndarray

    @classmethod
    def of(cls, information: np.ndarray) -> Self:
        """`information` is in units of an average block's, less what the fit has absorbed."""
        places = np.arange(len(information))
        correlations = AUTOCORRELATIONS[:, None, None] ** np.abs(np.subtract.outer(places, places))
        left, frame = np.linalg.eigh(information)
        frame, root = frame[:, left > 1e-3], np.sqrt(left[left > 1e-3])
        sizes, turns = np.linalg.eigh((frame * root).T @ correlations @ (frame * root))
        return cls((frame / root) @ turns, np.maximum(sizes, 0), correlations)

    def bound(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For (blocks, k) totals, each (k,): the white variance, the shock's, and its kind's place."""
        squares, rank = (self.axes.transpose(0, 2, 1) @ totals) ** 2, max(self.sizes.shape[1], 1)
        spread = 1 + _RATIOS[:, None] * self.sizes[:, None, :]
        white = (1 / spread) @ squares / rank + 1e-300
        evidence = (np.log(_PRIOR) - np.log(spread).sum(axis=2) / 2)[:, :, None] - rank / 2 * np.log(white)
        long_run = white * (1 + np.outer(self.long_run, _RATIOS))[:, :, None]
        order = np.argsort(long_run.reshape(-1, totals.shape[1]), axis=0)
        posterior = np.take_along_axis(softmax(evidence, axis=(0, 1)).reshape(order.shape), order, axis=0)
        columns = np.arange(totals.shape[1])
        place, ratio = np.divmod(
            order[(posterior.cumsum(axis=0) < _QUANTILE).sum(axis=0), columns], len(_RATIOS)
        )
        return white[place, ratio, columns], white[place, ratio, columns] * _RATIOS[ratio], place

    @property
    def long_run(self) -> np.ndarray:
        """(autocorrelations,) the variance of a shock's sum, for each block."""
        return self.correlations.sum(axis=2).mean(axis=1)


@cache
def _about_the_mean(blocks: int) -> ShockModel:
    return ShockModel.of(np.eye(blocks) - 1 / blocks)


def inflation(totals: np.ndarray) -> np.ndarray:
    """(k,) the variance of each column's sum over its sum of squares, for totals that were centred."""
    model = _about_the_mean(len(totals))
    _, shock, place = model.bound(totals)
    return 1 + len(totals) * shock * model.long_run[place] / ((totals**2).sum(axis=0) + 1e-300)
