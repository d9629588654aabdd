"""Survival times that are so coarse that many events share one: proportional hazards in intervals.

Breslow's rule models the log of an interval's chance of the event. That chance levels off at 1 while the
hazard grows on, so that any two strong features seem to weaken each other.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import exprel

from .base import Working
from .spans import Spans


@dataclass
class _GroupedWorking(Working):
    """As in Cox's model, but each row answers for the intervals that it outlived, and for its event apart.

    outlived: the intervals that each row outlived. pull, bend: its event's score and curvature.
    """

    slot: np.ndarray
    outlived: Spans
    risk: np.ndarray
    jumps: np.ndarray
    pull: np.ndarray
    bend: np.ndarray

    def _totals(self, columns: np.ndarray) -> np.ndarray:
        """(times, k): the information between the columns and each interval's own log-hazard."""
        starts, shape = np.arange(len(self.slot) + 1), (len(self.jumps), len(self.slot))
        ending = sparse.csc_array((self.bend, self.slot, starts), shape) @ columns
        return self.jumps[:, None] * Spans.totals(self.outlived.changes(self.risk), columns) + ending

    def _shifts(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each (rows, k): the intervals' means at a row's own time, and over the hazard that it outlived."""
        means = self._totals(columns) / (self._totals(np.ones((len(columns), 1))) + 1e-300)
        return means[self.slot], self.risk[:, None] * self.outlived.integral(means * self.jumps[:, None])

    def weigh(self, columns: np.ndarray) -> np.ndarray:
        own, outlived = self._shifts(columns)
        return super().weigh(columns) - self.bend[:, None] * own - outlived

    def profiled(self, columns: np.ndarray) -> np.ndarray:
        mass = self._totals(np.ones((len(columns), 1)))[:, 0]
        # An interval in which all at risk had the event has no information, give or take rounding.
        informed = mass > 1e-9 * mass.max()
        return self._totals(columns)[informed] / np.sqrt(mass[informed, None])

    def centre(self, columns: np.ndarray) -> np.ndarray:
        own, outlived = self._shifts(columns)
        return super().centre(columns) - self.pull[:, None] * own + outlived


def _hazards(
    spans: Spans, event: np.ndarray, eta: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, Spans, np.ndarray]:
    """Each row's relative hazard and intervals outlived, and each interval's likeliest hazard."""
    ended, slot, count = event > 0, spans.stop - 1, spans.count
    relative, outlived = np.exp(np.maximum(eta - eta.max(), -100)), replace(spans, stop=spans.stop - ended)
    outliving = outlived.at_risk(weights * relative)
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
    return relative, outlived, jumps


def working(spans: Spans, event: np.ndarray, eta: np.ndarray, weights: np.ndarray) -> Working:
    relative, outlived, jumps = _hazards(spans, event, eta, weights)
    slot, risk = spans.stop - 1, weights * relative
    pull, bend = weights * event * _event_slopes(jumps[slot] * relative)
    hazard = risk * outlived.integral(jumps)
    return _GroupedWorking(pull - hazard, bend + hazard, slot, outlived, risk, jumps, pull, bend)


def loss(spans: Spans, event: np.ndarray, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
    relative, outlived, jumps = _hazards(spans, event, eta, weights)
    chance = np.where(event, -np.expm1(-jumps[spans.stop - 1] * relative), 1)
    return relative * outlived.integral(jumps) - np.log(chance)


def _event_slopes(hazard: np.ndarray) -> np.ndarray:
    """(2, rows): the first and minus the second derivative of log(1 - exp(-hazard)), by the log-hazard."""
    pull = 1 / exprel(np.minimum(hazard, 500))
    return np.array([pull, pull * np.maximum(pull + hazard - 1, 0)])
