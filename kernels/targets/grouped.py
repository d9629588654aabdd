"""Survival times that are so coarse that many events share one: proportional hazards in intervals.

Breslow's rule models the log of an interval's chance of the event. That chance levels off at 1 while the
hazard grows on, so that any two strong features seem to weaken each other.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import exprel

from .base import Working


@dataclass
class _GroupedWorking(Working):
    """As in Cox's model, but each row answers for the intervals that it outlived, and for its event apart.

    last: the number of intervals that a row outlived. pull, bend: its event's score and curvature.
    """

    slot: np.ndarray
    last: np.ndarray
    risk: np.ndarray
    jumps: np.ndarray
    pull: np.ndarray
    bend: np.ndarray

    def _totals(self, columns: np.ndarray) -> np.ndarray:
        """(times, k): the information between the columns and each interval's own log-hazard."""
        starts, shape = np.arange(len(self.slot) + 1), (len(self.jumps) + 1, len(self.slot))
        leaving = sparse.csc_array((self.risk, self.last, starts), shape) @ columns
        ending = sparse.csc_array((self.bend, self.slot, starts), shape) @ columns
        return self.jumps[:, None] * np.cumsum(leaving[:0:-1], axis=0)[::-1] + ending[:-1]

    def _shifts(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each (rows, k): the intervals' means at a row's own time, and over the hazard that it outlived."""
        means = self._totals(columns) / (self._totals(np.ones((len(columns), 1))) + 1e-300)
        outlived = np.pad(np.cumsum(means * self.jumps[:, None], axis=0), ((1, 0), (0, 0)))
        return means[self.slot], self.risk[:, None] * outlived[self.last]

    def weigh(self, columns: np.ndarray) -> np.ndarray:
        own, outlived = self._shifts(columns)
        return super().weigh(columns) - self.bend[:, None] * own - outlived

    def centre(self, columns: np.ndarray) -> np.ndarray:
        own, outlived = self._shifts(columns)
        return super().centre(columns) - self.pull[:, None] * own + outlived


def _hazards(
    slot: np.ndarray, event: np.ndarray, eta: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's relative hazard and intervals outlived, and each interval's likeliest hazard."""
    ended, count = event > 0, slot.max() + 1
    relative, last = np.exp(np.maximum(eta - eta.max(), -100)), slot + ~ended
    outliving = np.cumsum(np.bincount(last, weights * relative, count + 1)[:0:-1])[::-1]
    at, own, mass = slot[ended], relative[ended], weights[ended]
    # An interval that nobody outlives has an infinite hazard, and says nothing about eta.
    outliving = np.maximum(outliving, 1e-12 * np.bincount(at, mass * own, count)) + 1e-300
    # Newton's method on a convex equation, from Breslow's hazard, which lies below its root.
    jumps = np.bincount(at, mass, count) / (outliving + np.bincount(at, mass * own, count))
    for _ in range(100):
        pull, bend = _event_slopes(jumps[at] * own)
        gap = np.bincount(at, mass * pull, count) - jumps * outliving
        step = gap / (np.bincount(at, mass * (pull + bend), count) + 1e-300)
        jumps = jumps * (1 + step)
        if np.abs(step).max() < 1e-8:
            break
    return relative, last, jumps


def working(slot: np.ndarray, event: np.ndarray, eta: np.ndarray, weights: np.ndarray) -> Working:
    relative, last, jumps = _hazards(slot, event, eta, weights)
    pull, bend = weights * event * _event_slopes(jumps[slot] * relative)
    risk = weights * relative
    outlived = risk * np.r_[0, np.cumsum(jumps)][last]
    return _GroupedWorking(pull - outlived, bend + outlived, slot, last, risk, jumps, pull, bend)


def loss(slot: np.ndarray, event: np.ndarray, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
    relative, last, jumps = _hazards(slot, event, eta, weights)
    chance = np.where(event, -np.expm1(-jumps[slot] * relative), 1)
    return relative * np.r_[0, np.cumsum(jumps)][last] - np.log(chance)


def _event_slopes(hazard: np.ndarray) -> np.ndarray:
    """(2, rows): the first and minus the second derivative of log(1 - exp(-hazard)), by the log-hazard."""
    pull = 1 / exprel(np.minimum(hazard, 500))
    return np.array([pull, pull * np.maximum(pull + hazard - 1, 0)])
