"""The stages of an audit, one module each.

A module has `run`, decorated with `stage`. It may have:

NEEDS: the stages that it cannot run without.
AFTER: others that it reads if they run. It sees no stage that is in neither, and runs beside them.
FIRST: functions of the context that it begins with, which are computed while the servers start.
check: a function of the study and the rows, which raises InputError for bad settings before any work.
"""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from types import ModuleType

from ...kernels.findings import StageResult
from ...kernels.threads import one_thread
from ...tasks.tracking.progress import meter
from ..context import Context
from ..session import current_session
from ..study import STAGES, Study

Stage = Callable[[Context], StageResult]


def stage(protocol: Stage) -> Stage:
    """In an audit, make the function a Prefect subflow and a nested MLflow run, named as its module."""
    name = protocol.__module__.rpartition(".")[2]

    @wraps(protocol)
    def run(context: Context) -> StageResult:
        meter().enter(name)
        meter().tell("starting")
        session = current_session()
        with one_thread():
            if session is None:
                return protocol(context)
            return session.run_stage(name, lambda: protocol(context))

    return run


def plan(study: Study) -> dict[str, ModuleType]:
    """The stages that the study asks for and those that they need, in the order in which they run."""
    chosen: dict[str, ModuleType] = {}
    wanted: list[str] = list(study.only or (s for s in STAGES if s != "modifiers" or study.treatment))
    for name in wanted:
        chosen[name] = import_module(f"{__name__}.{name}")
        wanted += [need for need in getattr(chosen[name], "NEEDS", ()) if need not in wanted]
    return {name: chosen[name] for name in STAGES if name in chosen}
