"""The workers that all the stages of one audit share."""

import itertools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from queue import PriorityQueue
from typing import Any, TypeVar

from .scoping import scoped

R = TypeVar("R")

_workers: ContextVar["Workers | None"] = ContextVar("workers", default=None)


class Stopped(KeyboardInterrupt):
    """Ends a thread's work because the audit was interrupted in another."""


class Workers:
    """`threads` that take up the most urgent job first. With none, a task runner does the work."""

    def __init__(self, threads: int | None) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads or 1, "holdsup-worker")
        self._jobs: PriorityQueue[tuple[Any, int, Future[Any], Callable[[], Any]]] = PriorityQueue()
        self._arrivals = itertools.count()
        self._stopped = threading.Event()
        self._turns: dict[str, threading.Lock] = {}

    def submit(self, job: Callable[[], R], rank: tuple[int, ...]) -> Future[R]:
        """The lowest rank goes first. The job sees the caller's context variables."""
        future: Future[R] = Future()
        context = copy_context()
        self._jobs.put((rank, next(self._arrivals), future, lambda: context.run(job)))
        self._pool.submit(self._take_one)
        return future

    def _take_one(self) -> None:
        *_, future, job = self._jobs.get()
        if future.set_running_or_notify_cancel():
            try:
                self.check()
                future.set_result(job())
            except BaseException as error:
                future.set_exception(error)

    def turn(self, key: str) -> threading.Lock:
        """Held by the stage that computes a result, so that another that needs it waits for the cache."""
        return self._turns.setdefault(key, threading.Lock())

    def stop(self) -> None:
        """Running jobs finish, and no other begins."""
        self._stopped.set()

    def check(self) -> None:
        if self._stopped.is_set():
            raise Stopped

    @contextmanager
    def at_work(self) -> Iterator["Workers"]:
        with self._pool, scoped(_workers, self):
            try:
                yield self
            finally:
                self.stop()

    @contextmanager
    def side_by_side(self, most: int) -> Iterator[Callable[[Callable[[], R]], Future[R]]]:
        """Gives a function that begins work which waits for jobs. An error in the block stops all of it."""
        with ThreadPoolExecutor(max(most, 1), "holdsup-stage") as waiters:
            try:
                yield lambda work: waiters.submit(copy_context().run, work)
            except BaseException:
                self.stop()
                raise


def current_workers() -> Workers | None:
    return _workers.get()
