"""The one way to run tasks: on the flow's task runner, or one by one in this process if there is no flow."""

import sys
from collections.abc import Iterator, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar

from .caching import Cached, Call, Outcome
from .progress import meter

R = TypeVar("R")


def fan_out(
    task: Cached[..., R], calls: Sequence[dict[str, Any]], label: str, *, share: float | None = None
) -> list[R]:
    """The task's result for each set of arguments, in order.

    `label` names the task runs and the step. `share` is the step's rough part of its stage's time.
    """
    if not calls:
        return []
    names = [label] if len(calls) == 1 else [f"{label} {n + 1} of {len(calls)}" for n in range(len(calls))]
    work = [Call(task, arguments, name) for arguments, name in zip(calls, names, strict=True)]
    advance = meter().step(label, len(work), share)
    results: dict[int, R] = {}
    for index, outcome in _submitted(work) if in_flow() else enumerate(call.run() for call in work):
        results[index] = outcome.value
        advance(outcome.key, outcome.cached)
    return [results[index] for index in range(len(work))]


def run(task: Cached[..., R], label: str, /, **arguments: Any) -> R:
    return fan_out(task, [arguments], label)[0]


def in_flow() -> bool:
    context = sys.modules.get("prefect.context")
    return context is not None and context.FlowRunContext.get() is not None


def _submitted(work: list[Call]) -> Iterator[tuple[int, Outcome]]:
    """Outcomes as they arrive. The first failure is raised, and what has not started is dropped."""
    finished: SimpleQueue[int] = SimpleQueue()
    futures = []
    try:
        for index, call in enumerate(work):
            futures.append(call.task.task.submit(call))
            futures[-1].wrapped_future.add_done_callback(lambda _, index=index: finished.put(index))
        for _ in work:
            index = finished.get()
            yield index, futures[index].result()
    except BaseException:
        for future in futures:
            future.wrapped_future.cancel()
        raise
