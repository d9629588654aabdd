"""What runs after what. Nothing here needs a server."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from graphlib import TopologicalSorter
from types import ModuleType
from typing import TYPE_CHECKING

from ..kernels.findings import StageResult
from ..kernels.threads import one_thread
from ..tasks import fanout
from ..tasks.cache.store import put
from ..tasks.faults import disk_is_full
from ..tasks.sealing import with_traceback
from ..tasks.tracking.progress import Meter, meter, metered
from ..tasks.workers import current_workers
from .context import Context
from .stages import plan

if TYPE_CHECKING:
    from .prepare import Prepared

_LOOK_SECONDS = 0.5  # On Windows, Ctrl-C does not end a wait that has no limit.


def checked_plan(prepared: "Prepared") -> dict[str, ModuleType]:
    """The stages to run, once each has accepted the study's settings."""
    stages = plan(prepared.study)
    for module in stages.values():
        if hasattr(module, "check"):
            with one_thread():
                module.check(prepared.study, prepared.sample)
    return stages


@contextmanager
def head_start(prepared: "Prepared", stages: dict[str, ModuleType], counter: Meter) -> Iterator[None]:
    """Have the workers compute what the stages do `FIRST`, while the block waits for the servers.

    The stages find it in the cache. What fails here fails again in its stage, which reports it.
    """
    workers = current_workers()
    steps = [step for module in stages.values() for step in getattr(module, "FIRST", ())]
    if not (workers and workers.threads and steps) or fanout.in_flow():
        yield
        return
    context = _context(prepared)
    with workers.side_by_side(len(steps)) as begin:
        with metered(counter.unheard()):
            for step in steps:
                begin(partial(step, context))
        yield


def run_protocol(
    prepared: "Prepared", stages: dict[str, ModuleType], *, carry_on: bool = False
) -> list[StageResult]:
    """Where there are workers, each stage begins as soon as those that it reads have ended.

    A stage sees no other's result, so the order in which they end changes nothing. With `carry_on`, a
    stage that fails costs only itself and those that need it, and raises nothing.
    """
    context, reads = _context(prepared), {name: _reads(name, stages) for name in stages}
    given = {"prepare": StageResult("prepare", list(prepared.leakage))} if prepared.leakage else {}
    done: dict[str, StageResult] = {}
    # Later stages do not see these, and so run as if they had not been asked for.
    lost: dict[str, StageResult] = {}

    def attempt(name: str) -> None:
        module, seen = stages[name], given | {own: done[own] for own in reads[name] if own in done}
        try:
            if need := next((need for need in getattr(module, "NEEDS", ()) if need in lost), None):
                lost[name] = StageResult(name, skipped=f"It needs the {need} stage, which did not finish.")
                return
            with fanout.urgent(_longest_chain(name, reads)):
                done[name] = module.run(replace(context, results=seen))
        except Exception as error:
            if not carry_on or disk_is_full(error):
                raise
            lost[name] = StageResult(name, failure=with_traceback(f"The {name} stage", error))
        finally:
            meter().complete(name)

    _in_order(reads, attempt)
    results = given | done | lost
    return [results[name] for name in ("prepare", *stages) if name in results]


def _context(prepared: "Prepared") -> Context:
    return Context(
        prepared.study, put(prepared.sample, shared=True), prepared.summary, recipe=prepared.recipe
    )


def _reads(name: str, stages: dict[str, ModuleType]) -> list[str]:
    wanted = {*getattr(stages[name], "NEEDS", ()), *getattr(stages[name], "AFTER", ())}
    return [other for other in stages if other in wanted]


def _longest_chain(name: str, reads: dict[str, list[str]]) -> int:
    """Of stages that wait for each other, through this one. The others fill the gaps that it leaves."""
    readers = {own: [other for other in reads if own in reads[other]] for own in reads}

    def steps(own: str, links: dict[str, list[str]]) -> int:
        return max((1 + steps(other, links) for other in links[own]), default=0)

    return steps(name, reads) + steps(name, readers)


def _in_order(reads: dict[str, list[str]], run: Callable[[str], None]) -> None:
    if (workers := current_workers()) is None:
        for name in reads:
            run(name)
        return
    order, running = TopologicalSorter(reads), dict[Future[None], str]()
    order.prepare()
    with workers.side_by_side(len(reads)) as begin:
        while order.is_active():
            for name in sorted(order.get_ready(), key=lambda name: -_longest_chain(name, reads)):
                running[begin(partial(run, name))] = name
            for future in wait(running, _LOOK_SECONDS, FIRST_COMPLETED).done:
                future.result()
                order.done(running.pop(future))
