"""Functions as Prefect tasks that are cached by content.

The cache is holdsup's store and not Prefect's result storage, which cannot know that a result refers to
a stored model that has since been removed, and which carries on without a word when a write fails.
"""

import inspect
from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, Generic, ParamSpec, TypeVar

from ...kernels.errors import InputError
from ...kernels.threads import one_thread
from ..faults import disk_is_full
from ..guest import borrowed_environment
from ..sealing import Sealed, sealing
from . import store
from .digest import code_digest, digest

P = ParamSpec("P")
R = TypeVar("R")

_RETRY_SECONDS = [1.0, 5.0]


class Cached(Generic[P, R]):
    """`fn` is the plain function, and `task` the Prefect task that `fanout` submits."""

    def __init__(self, fn: Callable[P, R]) -> None:
        update_wrapper(self, fn)
        self.fn = fn

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run here and now, through the cache."""
        return Call(self, inspect.signature(self.fn).bind(*args, **kwargs).arguments).run().value

    def __reduce__(self) -> str:
        return self.fn.__qualname__

    @cached_property
    def task(self) -> Any:
        from prefect import Task
        from prefect.cache_policies import NO_CACHE

        return Task(
            _run_as_task,
            name=self.fn.__name__,
            description=inspect.getdoc(self.fn) or self.fn.__name__,
            task_run_name="{call.name}",
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(_RETRY_SECONDS),
            retry_delay_seconds=_RETRY_SECONDS,
            retry_condition_fn=_should_retry,
        )

    @cached_property
    def remote_task(self) -> Any:
        """For a worker in another process."""
        return self.task.with_options(on_completion=[send_states])


def cached(fn: Callable[P, R]) -> Cached[P, R]:
    """Make a task of a module-level function whose result follows from its arguments alone."""
    return Cached(fn)


class Outcome:
    def __init__(self, key: str, value: Any, *, cached: bool) -> None:
        self.key = key
        self.value = value
        self.cached = cached


class Call:
    """A task with its arguments. It is no dataclass, so that Prefect does not walk through them."""

    def __init__(self, task: Cached[..., Any], arguments: dict[str, Any], name: str = "") -> None:
        bound = inspect.signature(task.fn).bind(**arguments)
        bound.apply_defaults()
        self.task = task
        self.arguments = dict(bound.arguments)
        self.name = name
        self.storage = store.storage()

    @property
    def key(self) -> str:
        return digest([self.task.fn.__module__, self.task.fn.__qualname__, code_digest(), self.arguments])

    def run(self) -> Outcome:
        fn, key = self.task.fn, self.key
        place = store.Handle(key, self.storage)
        found, value = store.read(place)
        if not found:
            with store.stored_at(self.storage), one_thread():
                value = fn(**self.arguments)
            store.write(place, value)
        return Outcome(key, value, cached=found)


def _run_as_task(call: Call) -> Any:
    from prefect.states import Completed

    with borrowed_environment():  # This may be a Dask worker that holdsup did not start.
        outcome = sealing(call.run)
    return Completed(name="Cached" if outcome.cached else "Completed", data=outcome)


def send_states(task: Any, task_run: Any, state: Any) -> None:
    """Prefect sends them late. If a worker dies between its result and them, the task stays Running."""
    from prefect.events.worker import EventsWorker

    EventsWorker.instance().wait_until_empty()


def _should_retry(task: Any, task_run: Any, state: Any) -> bool:
    error = state.data.error if isinstance(state.data, Sealed) else state.data
    return not (isinstance(error, InputError) or disk_is_full(error))
