"""The one way to run tasks: on the flow's task runner, or one by one in this process if there is no flow."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from queue import SimpleQueue
from typing import Any, TypeVar

from .cache.caching import Cached, Call, Outcome
from .sealing import unsealing
from .tracking.progress import meter

R = TypeVar("R")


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
    with _queued(work) if in_flow() else nullcontext(enumerate(map(Call.run, work))) as finished:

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
    """Submits the calls to the flow's runner, and gives each one's place and outcome as it ends."""
    ended: SimpleQueue[int] = SimpleQueue()
    futures = []
    try:
        for index, call in enumerate(work):
            futures.append(call.task.task.submit(call))
            futures[-1].wrapped_future.add_done_callback(lambda _, index=index: ended.put(index))
        order = (ended.get() for _ in work)
        yield ((index, unsealing(futures[index].result)) for index in order)
    except BaseException:
        for future in futures:
            future.wrapped_future.cancel()
        raise


def fan_out(
    task: Cached[..., R], calls: Sequence[dict[str, Any]], label: str, *, share: float | None = None
) -> list[R]:
    with started(task, calls, label, share=share) as results:
        return results()


def run(task: Cached[..., R], label: str, /, **arguments: Any) -> R:
    return fan_out(task, [arguments], label)[0]


def batches(items: Iterable[R], size: int) -> list[list[R]]:
    listed = list(items)
    return [listed[start : start + size] for start in range(0, len(listed), size)]


def in_flow() -> bool:
    context = sys.modules.get("prefect.context")
    return context is not None and context.FlowRunContext.get() is not None
