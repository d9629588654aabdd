"""Risk sets: the run of distinct times during which each row is at risk."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..summing import summed


@dataclass(frozen=True)
class Spans:
    """A row is at risk at the k-th of `count` times if `first <= k < stop`. `first` is 0 if None."""

    first: np.ndarray | None
    stop: np.ndarray
    count: int

    def at_risk(self, mass: np.ndarray) -> np.ndarray:
        """(times,) the total of (rows,) `mass` in each risk set."""
        changes = np.bincount(self.stop, mass, self.count + 1)
        if self.first is None:
            return np.cumsum(changes[:0:-1])[::-1]
        entering = np.bincount(self.first, mass, self.count + 1)
        # Rounding can take a small risk set below the rows that are about to leave it.
        leaving = np.bincount(self.stop, mass * (self.first < self.stop), self.count + 1)
        return np.maximum(np.cumsum((changes - entering)[:0:-1])[::-1], leaving[1:])

    def changes(self, mass: np.ndarray) -> sparse.csc_array:
        """(times + 1, rows): what each row adds to the risk set, going back in time. For `totals`."""
        starts, shape = np.arange(len(mass) + 1), (self.count + 1, len(mass))
        leaving = sparse.csc_array((mass, self.stop, starts), shape)
        return (
            leaving if self.first is None else leaving - sparse.csc_array((mass, self.first, starts), shape)
        )

    @staticmethod
    def totals(changes: sparse.csc_array, columns: np.ndarray) -> np.ndarray:
        """(times, k) the weighted totals of (rows, k) columns in each risk set."""
        return np.cumsum(summed(changes, columns)[:0:-1], axis=0)[::-1]

    def integral(self, by_time: np.ndarray) -> np.ndarray:
        """(rows, ...) the sum of (times, ...) values over each row's own times."""
        running = np.zeros((*by_time.shape[1:], self.count + 1))
        np.cumsum(by_time.T, axis=-1, out=running[..., 1:])
        found = running.take(self.stop, axis=-1)
        return (found if self.first is None else found - running.take(self.first, axis=-1)).T
