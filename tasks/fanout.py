"""The one way to run tasks: on the audit's workers or the flow's task runner, or else one by one, here."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from .cache.caching import Cached, Call, Outcome
from .scoping import scoped
from .sealing import unsealing
from .tracking.progress import meter
from .workers import Workers, current_workers

R = TypeVar("R")

_LOOK_SECONDS = 0.2
_urgency: ContextVar[int] = ContextVar("urgency", default=0)


def urgent(level: int) -> AbstractContextManager[object]:
    """The block's tasks go before those of a lower level."""
    return scoped(_urgency, level)


@contextmanager
def started(
    task: Cached[..., R], calls: Sequence[dict[str, Any]], label: str, *, share: float | None = None
) -> Iterator[Callable[[], list[R]]]:
    """Queues the task for each set of arguments, and gives a function that waits for the results, in order.

    Workers take these tasks up while the block waits for others. If it fails, those not begun are dropped.
    `label` names the task runs and the step. `share` is the step's rough part of its stage's time.
    """
    names = [label] if len(calls) == 1 else [f"{label} {n + 1} of {len(calls)}" for n in range(len(calls))]
    work = [Call(task, arguments, name) for arguments, name in zip(calls, names, strict=True)]
    queue = in_flow() or current_workers()
    with _queued(work) if queue else nullcontext(enumerate(map(Call.run, work))) as finished:

        def results() -> list[R]:
            if not work:
                return []
            advance, found = meter().step(label, len(work), share), {}
            for index, outcome in finished:
                found[index] = outcome.value
                advance(outcome.key, outcome.cached)
            return [found[index] for index in range(len(work))]

        yield results


@contextmanager
def _queued(work: list[Call]) -> Iterator[Iterator[tuple[int, Outcome]]]:
    """Submits the calls, and gives each one's place and outcome as it ends."""
    workers, ended = current_workers(), SimpleQueue[int]()
    pool = workers if workers and workers.threads else None
    futures: list[Future[Any]] = []
    outcomes: list[Callable[[], Outcome]] = []
    try:
        for index, call in enumerate(work):
            if pool:
                job = partial(_recorded, call) if in_flow() else call.run
                # A step of one task holds up its whole stage, and leaves the other workers to the rest.
                futures.append(pool.submit(job, (len(work) > 1, -_urgency.get())))
                outcomes.append(futures[-1].result)
            else:
                remote = call.task.remote_task.submit(call)
                futures.append(remote.wrapped_future)
                outcomes.append(remote.result)
            futures[-1].add_done_callback(lambda _, index=index: ended.put(index))
        order = (_next(ended, workers) for _ in work)
        yield ((index, unsealing(outcomes[index])) for index in order)
    except BaseException:
        running = [future for future in futures if not future.cancel()]
        if pool:
            wait(running)
        raise


def _recorded(call: Call) -> Outcome:
    return call.task.task(call, return_state=True).result()


def _next(ended: SimpleQueue[int], workers: Workers | None) -> int:
    while True:
        if workers:
            workers.check()
        with suppress(Empty):
            return ended.get(timeout=_LOOK_SECONDS)


def fan_out(
    task: Cached[..., R], calls: Sequence[dict[str, Any]], label: str, *, share: float | None = None
) -> list[R]:
    with started(task, calls, label, share=share) as results:
        return results()


def run(task: Cached[..., R], label: str, /, **arguments: Any) -> R:
    """One task. If several stages ask for it at once, it is computed once."""
    workers = current_workers()
    with workers.turn(Call(task, arguments).key) if workers else nullcontext():
        return fan_out(task, [arguments], label)[0]


def batches(items: Iterable[R], size: int) -> list[list[R]]:
    listed = list(items)
    return [listed[start : start + size] for start in range(0, len(listed), size)]


def in_flow() -> bool:
    context = sys.modules.get("prefect.context")
    return context is not None and context.FlowRunContext.get() is not None
