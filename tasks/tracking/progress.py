"""How far an audit has come, and how many of its tasks were computed."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass

from ..scoping import scoped

# Rough shares of a default audit's time.
_COSTS = {"seeds": 2, "bins": 1, "interactions": 10, "attribution": 1, "mixture": 2, "models": 4, "report": 1}
_USUAL_COST = 3
# A stage does not know how many tasks are yet to come. Unless it says, this many are assumed.
_TASKS_TO_COME = 25


@dataclass(frozen=True)
class Progress:
    """`done` of `total` tasks of one step. `overall` runs from 0 to 1 over the audit, and never falls."""

    stage: str
    label: str
    done: int
    total: int
    overall: float


class Meter:
    """`computed` and `cached` count distinct tasks, and `task_runs` also those that the audit repeats.

    Each thread is in the stage that it last entered. Listeners are called one at a time.
    """

    def __init__(self, stages: Sequence[str] = (), *listeners: Callable[[Progress], None]) -> None:
        self.listeners = list(listeners)
        self.task_runs = 0
        self._was_cached: dict[str, bool] = {}
        self._shares = {stage: _COSTS.get(stage, _USUAL_COST) for stage in (*stages, "report")}
        self._within: dict[str, float] = {}
        self._thread = threading.local()
        self._lock = threading.RLock()

    def unheard(self) -> "Meter":
        """For work done ahead of its stage, which counts as computed when the stage finds it in the cache."""
        ahead = Meter()
        ahead._was_cached, ahead._lock = self._was_cached, self._lock
        return ahead

    @property
    def _stage(self) -> str:
        return getattr(self._thread, "stage", "prepare")

    @property
    def cached(self) -> int:
        return sum(self._was_cached.values())

    @property
    def keys(self) -> set[str]:
        return set(self._was_cached)

    @property
    def computed(self) -> int:
        return len(self._was_cached) - self.cached

    def enter(self, stage: str) -> None:
        self._thread.stage = stage

    def complete(self, stage: str) -> None:
        with self._lock:
            self._within[stage] = 1.0

    def tell(self, label: str, done: int = 0, total: int = 1) -> None:
        with self._lock:
            left = sum(share * (1 - self._within.get(stage, 0.0)) for stage, share in self._shares.items())
            overall = 1 - left / sum(self._shares.values())
            for listener in self.listeners:
                listener(Progress(self._stage, label, done, total, overall))

    def finish(self) -> None:
        for stage in self._shares:
            self.complete(stage)
        self.tell("finished", 1, 1)

    def step(self, label: str, total: int, share: float | None) -> Callable[[str, bool], None]:
        """Begin a step. Call the result as each task ends, with its key and whether it was cached."""
        stage, done = self._stage, 0
        left = 1 - self._within.get(stage, 0.0)
        span = left * total / (total + _TASKS_TO_COME) if share is None else min(share, left)

        def advance(key: str, cached: bool) -> None:
            nonlocal done
            with self._lock:
                done += 1
                self.task_runs += 1
                self._was_cached[key] = cached and self._was_cached.get(key, True)
                self._within[stage] = min(1.0, self._within.get(stage, 0.0) + span / total)
                self.tell(label, done, total)

        self.tell(label, 0, total)
        return advance


_meter: ContextVar[Meter] = ContextVar("meter")


def meter() -> Meter:
    return _meter.get(None) or Meter()


def metered(new: Meter) -> AbstractContextManager[Meter]:
    return scoped(_meter, new)
