"""How far an audit has come, and how many of its tasks were computed."""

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
    """`computed` and `cached` count distinct tasks, and `task_runs` also those that the audit repeats."""

    def __init__(self, stages: Sequence[str] = (), *listeners: Callable[[Progress], None]) -> None:
        self.listeners = list(listeners)
        self.task_runs = 0
        self._was_cached: dict[str, bool] = {}
        costs = {stage: _COSTS.get(stage, _USUAL_COST) for stage in (*stages, "report")}
        self._shares = {stage: cost / sum(costs.values()) for stage, cost in costs.items()}
        self._stage = "prepare"
        self._before = 0.0
        self._within = 0.0

    @property
    def cached(self) -> int:
        return sum(self._was_cached.values())

    @property
    def computed(self) -> int:
        return len(self._was_cached) - self.cached

    def enter(self, stage: str) -> None:
        self._before += self._shares.get(self._stage, 0.0)
        self._stage, self._within = stage, 0.0

    def tell(self, label: str, done: int = 0, total: int = 1) -> None:
        overall = min(1.0, self._before + self._within * self._shares.get(self._stage, 0.0))
        for listener in self.listeners:
            listener(Progress(self._stage, label, done, total, overall))

    def finish(self) -> None:
        self._before = 1.0
        self.tell("finished", 1, 1)

    def step(self, label: str, total: int, share: float | None) -> Callable[[str, bool], None]:
        """Begin a step. Call the result as each task ends, with its key and whether it was cached."""
        left = 1 - self._within
        span = left * total / (total + _TASKS_TO_COME) if share is None else min(share, left)
        done = 0

        def advance(key: str, cached: bool) -> None:
            nonlocal done
            done += 1
            self.task_runs += 1
            self._was_cached[key] = cached and self._was_cached.get(key, True)
            self._within += span / total
            self.tell(label, done, total)

        self.tell(label, 0, total)
        return advance


_meter: ContextVar[Meter] = ContextVar("meter")


def meter() -> Meter:
    return _meter.get(None) or Meter()


def metered(new: Meter) -> AbstractContextManager[Meter]:
    return scoped(_meter, new)
