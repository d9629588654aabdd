"""A run's ties to Prefect and MLflow, as its stages see them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import UUID

from ..kernels.findings import StageResult
from ..tasks.scoping import scoped
from ..tasks.sealing import sealing, unsealing
from ..tasks.tracking.mlflow_runs import Tracker
from .options.validation import Settings

R = TypeVar("R")

_session: ContextVar["Session | None"] = ContextVar("session", default=None)
_work: ContextVar[Callable[[], Any]] = ContextVar("work")


@dataclass
class Session:
    study: Settings
    tracker: Tracker
    runner: Any = None
    flow_runs: list[UUID] = field(default_factory=list)

    def running_on(self, runner: Any) -> AbstractContextManager[object]:
        self.runner = runner
        return scoped(_session, self)

    def run_stage(self, name: str, protocol: Callable[[], StageResult]) -> StageResult:
        def tracked() -> StageResult:
            self.flow_runs.append(flow_run().id)
            with self.tracker.run(name, str(flow_run().id)):
                result = protocol()
                self.tracker.log_stage(name, result)
            return result

        return as_flow(name, self.study, tracked, flow_run_name=name, task_runner=self.runner)


def current_session() -> Session | None:
    return _session.get()


def flow_run() -> Any:
    from prefect.context import get_run_context

    context: Any = get_run_context()
    return context.flow_run


def as_flow(name: str, study: Settings, work: Callable[[], R], **options: Any) -> R:
    """Do the work as a Prefect flow run whose one parameter is the study.

    A flow and its parameters travel with every remote task, so the work and its data stay out of both.
    """
    from prefect import Flow

    flow = Flow(_flow, name=name, validate_parameters=False, persist_result=False, retries=0, **options)
    with scoped(_work, work):
        return unsealing(lambda: flow(study))


def _flow(study: Any) -> Any:  # Given its type, Prefect would build the study's schema for every stage.
    return sealing(_work.get())
