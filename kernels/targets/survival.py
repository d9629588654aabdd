"""A right-censored time, perhaps with delayed entry and competing events, under Cox's model.

Ties follow Breslow's rule. The hazard is cause-specific: a competing event ends a row's time at risk.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ..errors import InputError
from . import grouped
from .base import Target, View, Working
from .risk import Risk, time_grid
from .spans import Spans

_EVENTS_A_PERIOD = 250
# The share of its risk set that an event may be tied with, on average, before Breslow's rule bends the scale.
_MOST_TIED = 0.01


@dataclass
class _CoxWorking(Working):
    """at_risk, jumps: the risk set's total and the hazard at each distinct time."""

    spans: Spans
    risk: np.ndarray
    events: np.ndarray
    at_risk: np.ndarray
    jumps: np.ndarray

    @cached_property
    def _changes(self) -> sparse.csc_array:
        return self.spans.changes(self.risk)

    def _means(self, columns: np.ndarray) -> np.ndarray:
        """(times, k): the risk set's mean at each time."""
        return Spans.totals(self._changes, columns) / self.at_risk[:, None]

    def _integral(self, means: np.ndarray) -> np.ndarray:
        """(rows, k): the means, integrated over each row's own hazard."""
        own = self.spans.integral(means * self.jumps[:, None])
        return np.multiply(own, self.risk[:, None], out=own)

    def weigh(self, columns: np.ndarray) -> np.ndarray:
        own = super().weigh(columns)
        return np.subtract(own, self._integral(self._means(columns)), out=own)

    def profiled(self, columns: np.ndarray) -> np.ndarray:
        times = np.flatnonzero(self.jumps)
        return self._means(columns)[times] * np.sqrt(self.jumps * self.at_risk)[times, None]

    def centre(self, columns: np.ndarray) -> np.ndarray:
        means = self._means(columns)
        own = super().centre(columns)
        own -= self.events[:, None] * means.T.take(self.spans.stop - 1, axis=1).T
        return np.add(own, self._integral(means), out=own)


@dataclass
class Survival(Target):
    """`y` is the time, and `event` is 1.0 where it ended in the event and 0.0 elsewhere.

    If `grouped`, a time only names the interval of an event. A row is at risk after its `entry`, which is
    less than `y`. `competed` is 1.0 where the time ended in a competing event.
    """

    y: np.ndarray
    event: np.ndarray
    grouped: bool = False
    entry: np.ndarray | None = None
    competed: np.ndarray | None = None

    kind = "survival"
    scale = "log-hazard"
    metric = "c_index"
    by_concordance = True
    ratio = "hazard ratio"
    proportional = "hazards", "period"

    def link(self, eta: np.ndarray, weights: np.ndarray, horizon: float | None) -> Risk:
        assert self.competed is None, "The risk beside competing events needs their eta too: use joint_link."
        return self.joint_link(eta[:, None], weights, horizon)

    def joint_link(self, sums: np.ndarray, weights: np.ndarray, horizon: float | None) -> Risk:
        horizon, (times, slot) = float(horizon or self.horizon(None, "")), self._slots
        origin = 0.0 if self.entry is None else float(self.entry.min())
        grid = np.union1d(time_grid(self.y, self.ended, origin), horizon)
        growth = 1.0
        if replace(self, event=self.ended).coarse:
            # Breslow's jump is the share of a risk set that ends, which is less than the hazard that ends it.
            share = (np.bincount(slot, weights * self.ended) / self.spans.at_risk(weights)).clip(1e-9, 0.999)
            growth = -np.log1p(-share) / share
        logs = []
        for cause, eta in zip([self, *self.competing], sums.T, strict=True):
            hazard = np.r_[0, np.cumsum(growth * cause._breslow(eta, weights).jumps)]
            logs.append(np.log(hazard[np.searchsorted(times, grid, side="right")] + 1e-100) - eta.max())
        by_horizon = float(logs[0][np.searchsorted(grid, horizon)])
        return Risk(horizon, by_horizon, tuple(grid.tolist()), tuple(tuple(own.tolist()) for own in logs))

    @property
    def competing(self) -> list["Survival"]:  # pyright: ignore[reportIncompatibleMethodOverride]
        """All the competing events as one."""
        return [] if self.competed is None else [replace(self, event=self.competed, competed=None)]

    @property
    def ended(self) -> np.ndarray:
        """(rows,) 1.0 where a row was not censored."""
        return self.event if self.competed is None else self.event + self.competed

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
        further = [] if self.entry is None and self.competed is None else [self.entry, self.competed]
        return None, [self.y, self.event, *further]

    @property
    def events(self) -> np.ndarray:
        return self.event

    def informative(self) -> int:
        return int(self.event.sum())

    @property
    def coarse(self) -> bool:
        """Many events are tied, as when follow-up is counted in years."""
        events, at_risk = np.bincount(self._slots[1], self.event), self.spans.at_risk(np.ones(len(self)))
        return bool(events @ ((events - 1) / at_risk) > _MOST_TIED * events.sum())

    @cached_property
    def _slots(self) -> tuple[np.ndarray, np.ndarray]:
        times, slot = np.unique(self.y, return_inverse=True)
        return times, slot

    @cached_property
    def spans(self) -> Spans:
        times, slot = self._slots
        first = None if self.entry is None else np.searchsorted(times, self.entry, side="right")
        return Spans(first, slot + 1, len(times))

    def take(self, rows: np.ndarray) -> Self:
        entry, competed = (None if own is None else own[rows] for own in (self.entry, self.competed))
        return replace(self, y=self.y[rows], event=self.event[rows], entry=entry, competed=competed)

    def strata(self) -> np.ndarray:
        return self.event.astype(int)

    def effective_size(self) -> float:
        return float(min(len(self), 3 * self.event.sum()))

    def working(self, eta: np.ndarray, weights: np.ndarray) -> Working:
        if self.grouped:
            return grouped.working(self.spans, self.event, eta, weights)
        return self._breslow(eta, weights)

    def _breslow(self, eta: np.ndarray, weights: np.ndarray) -> _CoxWorking:
        slot = self._slots[1]
        risk = weights * np.exp(np.maximum(eta - eta.max(), -500))
        events = weights * self.event
        at_risk = self.spans.at_risk(risk)
        jumps = np.bincount(slot, events) / at_risk
        expected = risk * self.spans.integral(jumps)
        return _CoxWorking(events - expected, expected, self.spans, risk, events, at_risk, jumps)

    def loss(self, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The partial likelihood, shared out so that a censored row answers for its own risk.

        The martingale residuals that do the sharing sum to zero.
        """
        if self.grouped:
            return grouped.loss(self.spans, self.event, eta, weights)
        at = self._breslow(eta, weights)
        return self.event * (np.log(at.at_risk[self._slots[1]]) - eta + eta.max()) - at.residual / weights

    def baseline(self, eta: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct times, and the cumulative hazard by each at eta = 0."""
        return self._slots[0], np.cumsum(self._breslow(eta, weights).jumps) * np.exp(-eta.max())

    def dispersion(self, eta: np.ndarray, weights: np.ndarray, spent: float = 0.0) -> float:
        """Many parameters for few events inflate a score statistic, by about twice their share."""
        return 1 + 2 * spent * len(self) / max(self.effective_size(), 1)

    def simulate(
        self, eta: np.ndarray, uniforms: np.ndarray, *, fitted: np.ndarray, weights: np.ndarray
    ) -> Self:
        """A censored row keeps its censoring time; any other draws one beyond its observed time."""
        times, hazard = self.baseline(eta, weights)
        last = len(times) - 1
        first = 0 if self.spans.first is None else self.spans.first
        ends = np.searchsorted(hazard, np.r_[0, hazard][first] - np.log(uniforms) * np.exp(-eta)).clip(first)
        _, leaving = replace(self, event=1 - self.event).baseline(np.zeros(len(self)), weights)
        slot = self._slots[1]
        # The low digits of a uniform are a second uniform, independent of the first.
        wait = -np.log1p(-(uniforms * 2**20 % 1))
        leaves = np.where(self.event, np.minimum(np.searchsorted(leaving, leaving[slot] + wait), last), slot)
        event = (ends <= leaves).astype(float)
        competed = None if self.competed is None else self.competed * (1 - event)
        return replace(self, y=times[np.minimum(ends, leaves)], event=event, competed=competed)

    def score(self, eta: np.ndarray, weights: np.ndarray) -> float:
        """Harrell's C. A row censored at the time of an event counts as outliving it."""
        return self.concordance(eta, weights)

    def _ordering(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        return self._slots[1], self.event, self.spans.first

    def pieces(self, most: int = 3, fewest: int = 3) -> list[tuple[np.ndarray, Target]]:
        """Periods of follow-up, with equal numbers of events and the rows that reach them."""
        count = int(np.clip(self.event.sum() // _EVENTS_A_PERIOD, fewest, max(most, fewest)))
        ends = np.unique(
            np.quantile(self.y[self.event > 0], np.linspace(0, 1, count + 1)[1:], method="lower")
        )
        pieces: list[tuple[np.ndarray, Target]] = []
        for start, end in zip([-np.inf, *ends[:-1]], ends, strict=True):
            rows = np.flatnonzero((self.y > start) & (True if self.entry is None else self.entry < end))
            period = Survival(np.minimum(self.y, end), self.event * (self.y <= end), self.coarse, self.entry)
            pieces.append((rows, period.take(rows)))
        return pieces
