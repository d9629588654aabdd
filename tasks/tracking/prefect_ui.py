"""What a run shows in Prefect: its progress, its verdicts, a link to MLflow, and an event on change."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from uuid import UUID

import httpx
from prefect import get_client, get_run_logger
from prefect.artifacts import (
    create_link_artifact,
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.client.schemas import filters
from prefect.client.schemas.objects import StateType
from prefect.events import emit_event
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from ...kernels.findings import AuditResult
from ...kernels.validation.checks import Check, ValidationResult
from ..outputs.formats import plain
from . import descriptions
from .progress import Progress

CHANGE_EVENT = "holdsup.findings.changed"
ALERT_EVENT = "holdsup.validation.alert"
_MOST_ROWS = 50
_PROGRESS_SECONDS = 2
_SETTLE_SECONDS = 15


def progress_bar() -> Callable[[Progress], None]:
    """A listener that moves a bar on the current flow run, and logs each step."""
    artifact: Any = create_progress_artifact(0.0, description="Progress")
    log = get_run_logger()
    shown = time.monotonic()

    def move(progress: Progress) -> None:
        nonlocal shown
        if progress.done == progress.total:
            log.info("%s: %s done", progress.stage, progress.label)
        if progress.overall == 1 or time.monotonic() - shown > _PROGRESS_SECONDS:
            shown = time.monotonic()
            with suppress(httpx.HTTPError):
                update_progress_artifact(artifact, round(100 * progress.overall, 1))

    return move


def show_link(link: str) -> None:
    create_link_artifact(link, "This run in MLflow", description="MLflow")
    get_run_logger().info("MLflow: %s", link)


def show_verdicts(result: AuditResult) -> None:
    create_markdown_artifact(descriptions.of_audit(result, _MOST_ROWS), description="Verdicts")


def show_status(result: ValidationResult) -> None:
    create_markdown_artifact(descriptions.of_validation(result, _MOST_ROWS), description="Status")


def announce_change(study: str, payload: dict[str, Any]) -> None:
    _announce(CHANGE_EVENT, study, payload)


def announce_alert(study: str, causes: list[Check], link: str | None) -> None:
    _announce(ALERT_EVENT, study, {"status": "alert", "causes": plain(causes[:_MOST_ROWS]), "link": link})


def _announce(event: str, study: str, payload: dict[str, Any]) -> None:
    resource = {"prefect.resource.id": f"holdsup.study.{study}", "prefect.resource.name": study}
    emit_event(event, resource, payload=payload)


def mark_crashed(flow_runs: Iterable[str]) -> None:
    """Close the flow runs, and their task runs, that a killed process left running."""
    state = Crashed(message="The process was killed.")
    with get_client(sync_client=True) as client:
        for flow_run in map(UUID, flow_runs):
            with suppress(ObjectNotFound):  # It ran on another server, or has been deleted.
                if client.read_flow_run(flow_run).state_type == StateType.RUNNING:
                    client.set_flow_run_state(flow_run, state, force=True)
                for task_run in _task_runs(client, [flow_run], [StateType.PENDING, StateType.RUNNING]):
                    client.set_task_run_state(task_run.id, state, force=True)


def await_recording(flow_runs: list[UUID], tasks: int) -> None:
    """Task states are sent and recorded late. A worker or server stopped too soon leaves them Running."""
    if not tasks:
        return
    wanted = {
        "flow_runs": {"id": {"any_": list(map(str, flow_runs))}},
        "task_runs": {"state": {"type": {"any_": ["COMPLETED"]}}},
    }
    deadline = time.monotonic() + _SETTLE_SECONDS
    with get_client(sync_client=True) as client:
        while (
            client.request("POST", "/task_runs/count", json=wanted).json() < tasks
            and time.monotonic() < deadline
        ):
            time.sleep(0.2)


def _task_runs(client: Any, flow_runs: list[UUID], states: list[StateType]) -> list[Any]:
    return client.read_task_runs(
        flow_run_filter=filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=flow_runs)),
        task_run_filter=filters.TaskRunFilter(
            state=filters.TaskRunFilterState(type=filters.TaskRunFilterStateType(any_=states))
        ),
    )
