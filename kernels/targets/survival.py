"""A right-censored time under Cox's model, with Breslow's rule for ties."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ..errors import InputError
from . import grouped
from .base import Target, View, Working
from .risk import Risk

_EVENTS_A_PERIOD = 250
# The share of its risk set that an event may be tied with, on average, before Breslow's rule bends the scale.
_MOST_TIED = 0.01


@dataclass
class _CoxWorking(Working):
    """slot: each row's distinct time. at_risk, jumps: the risk set's total and the hazard at each time."""

    slot: np.ndarray
    risk: np.ndarray
    events: np.ndarray
    at_risk: np.ndarray
    jumps: np.ndarray

    @cached_property
    def _by_time(self) -> sparse.csc_array:
        return sparse.csc_array((self.risk, self.slot, np.arange(len(self.slot) + 1)))

    def _means(self, columns: np.ndarray) -> np.ndarray:
        """(times, k): the risk set's mean at each time."""
        return np.cumsum((self._by_time @ columns)[::-1], axis=0)[::-1] / self.at_risk[:, None]

    def _integral(self, means: np.ndarray) -> np.ndarray:
        """(rows, k): the means, integrated over each row's own hazard."""
        return self.risk[:, None] * np.cumsum(means * self.jumps[:, None], axis=0)[self.slot]

    def weigh(self, columns: np.ndarray) -> np.ndarray:
        return super().weigh(columns) - self._integral(self._means(columns))

    def centre(self, columns: np.ndarray) -> np.ndarray:
        means = self._means(columns)
        return super().centre(columns) - self.events[:, None] * means[self.slot] + self._integral(means)


@dataclass
class Survival(Target):
    """`y` is the time, and `event` is 1.0 where it ended in the event and 0.0 where it was censored.

    If `grouped`, a time only names the interval of an event.
    """

    y: np.ndarray
    event: np.ndarray
    grouped: bool = False

    kind = "survival"
    scale = "log-hazard"
    metric = "c_index"
    ratio = "hazard ratio"
    proportional = "hazards", "period"

    def link(self, eta: np.ndarray, weights: np.ndarray, horizon: float | None) -> Risk:
        horizon, (times, hazard) = horizon or self.horizon(None, ""), self.baseline(eta, weights)
        return Risk(float(horizon), float(np.log(max([1e-300, *hazard[times <= horizon][-1:]]))))

    def horizon(self, asked: float | None, name: str) -> float:
        """By default the median follow-up to two digits, and no earlier than the median event."""
        ended, last = self.y[self.event > 0], self.y.max()
        if asked is None:
            return float(min(float(f"{max(np.median(self.y), np.median(ended)):.2g}") or last, last))
        if not ended.min() <= asked <= last:
            raise InputError(
                f"--horizon {asked:g} is not between the first event ({ended.min():g}) and the end of "
                f"follow-up ({last:g}). Give it in the units of {name!r}."
            )
        return asked

    def views(self) -> dict[str, View]:
        # A censored row's time may follow exactly from its date of entry, which is no leak.
        ended = np.flatnonzero(self.event)
        return {
            "the event": View(np.arange(len(self)), self.event, True),
            "the time of the event": View(ended, self.y[ended], False),
        }

    def content(self) -> tuple[None, list[np.ndarray | None]]:
        return None, [self.y, self.event]

    @property
    def events(self) -> np.ndarray:
        return self.event

    def informative(self) -> int:
        return int(self.event.sum())

    @property
    def coarse(self) -> bool:
        """Many events are tied, as when follow-up is counted in years."""
        slot = self._slots[1]
        events, at_risk = np.bincount(slot, self.event), np.cumsum(np.bincount(slot)[::-1])[::-1]
        return bool(events @ ((events - 1) / at_risk) > _MOST_TIED * events.sum())

    @cached_property
    def _slots(self) -> tuple[np.ndarray, np.ndarray]:
        times, slot = np.unique(self.y, return_inverse=True)
        return times, slot

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows], event=self.event[rows])

    def strata(self) -> np.ndarray:
        return self.event.astype(int)

    def effective_size(self) -> float:
        return float(min(len(self), 3 * self.event.sum()))

    def working(self, eta: np.ndarray, weights: np.ndarray) -> Working:
        if self.grouped:
            return grouped.working(self._slots[1], self.event, eta, weights)
        return self._breslow(eta, weights)

    def _breslow(self, eta: np.ndarray, weights: np.ndarray) -> _CoxWorking:
        slot = self._slots[1]
        risk = weights * np.exp(np.maximum(eta - eta.max(), -500))
        events = weights * self.event
        at_risk = np.cumsum(np.bincount(slot, risk)[::-1])[::-1]
        jumps = np.bincount(slot, events) / at_risk
        expected = risk * np.cumsum(jumps)[slot]
        return _CoxWorking(events - expected, expected, slot, risk, events, at_risk, jumps)

    def loss(self, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The partial likelihood, shared out so that a censored row answers for its own risk.

        The martingale residuals that do the sharing sum to zero.
        """
        if self.grouped:
            return grouped.loss(self._slots[1], self.event, eta, weights)
        at = self._breslow(eta, weights)
        return self.event * (np.log(at.at_risk[at.slot]) - eta + eta.max()) - at.residual / weights

    def baseline(self, eta: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct times, and the cumulative hazard by each at eta = 0."""
        return self._slots[0], np.cumsum(self._breslow(eta, weights).jumps) * np.exp(-eta.max())

    def simulate(
        self, eta: np.ndarray, uniforms: np.ndarray, *, fitted: np.ndarray, weights: np.ndarray
    ) -> Self:
        """A censored row keeps its censoring time; any other draws one beyond its observed time."""
        times, hazard = self.baseline(eta, weights)
        last = len(times) - 1
        ends = np.searchsorted(hazard, -np.log(uniforms) * np.exp(-eta))
        _, leaving = replace(self, event=1 - self.event).baseline(np.zeros(len(self)), weights)
        slot = self._slots[1]
        # The low digits of a uniform are a second uniform, independent of the first.
        wait = -np.log1p(-(uniforms * 2**20 % 1))
        leaves = np.where(self.event, np.minimum(np.searchsorted(leaving, leaving[slot] + wait), last), slot)
        return replace(self, y=times[np.minimum(ends, leaves)], event=(ends <= leaves).astype(float))

    def score(self, eta: np.ndarray, weights: np.ndarray) -> float:
        """Harrell's C. A row censored at the time of an event counts as outliving it."""
        return self.concordance(eta, weights)

    def _ordering(self) -> tuple[np.ndarray, np.ndarray]:
        return self._slots[1], self.event

    def pieces(self, most: int = 3) -> list[tuple[np.ndarray, Target]]:
        """Three or more periods of follow-up, with equal numbers of events and the rows that reach them."""
        count = int(np.clip(self.event.sum() // _EVENTS_A_PERIOD, 3, max(most, 3)))
        ends = np.unique(
            np.quantile(self.y[self.event > 0], np.linspace(0, 1, count + 1)[1:], method="lower")
        )
        pieces: list[tuple[np.ndarray, Target]] = []
        for start, end in zip([-np.inf, *ends[:-1]], ends, strict=True):
            rows = np.flatnonzero(self.y > start)
            period = Survival(np.minimum(self.y, end), self.event * (self.y <= end), self.coarse)
            pieces.append((rows, period.take(rows)))
        return pieces
