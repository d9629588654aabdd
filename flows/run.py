"""A whole audit: the checks, the services, the stages, then the outputs."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..kernels.findings import AuditResult
from ..tasks.cache import size as cache_size
from ..tasks.cache import store
from ..tasks.fanout import in_flow
from ..tasks.faults import Fault, IncompleteAudit, naming_a_full_disk
from ..tasks.guest import borrowed_environment, quiet_libraries
from ..tasks.home import home
from ..tasks.outputs import folder as outputs
from ..tasks.outputs.formats import audit_files
from ..tasks.saved_model import one_model
from ..tasks.sealing import with_traceback
from ..tasks.servers import runners
from ..tasks.servers.child import unwinding_on_sigterm
from ..tasks.servers.connection import find_server
from ..tasks.tracking import mlflow_store
from ..tasks.tracking.mlflow_runs import AUDIT, Tracker, all_versions
from ..tasks.tracking.progress import Meter, Progress, metered
from . import naming
from .change import with_change
from .protocol import checked_plan, run_protocol
from .session import Session, as_flow, flow_run
from .study import Study

if TYPE_CHECKING:
    from ..report import Report
    from .prepare import Prepared

Listener = Callable[[Progress], None]


class _Incomplete(Fault):
    """Fails the flow run and the MLflow run of an audit whose outputs are written."""

    def __init__(self, result: AuditResult) -> None:
        super().__init__(" ".join(result.run["failures"].values()))
        self.result = result


def run_audit(prepared: "Prepared", on_progress: Listener | None = None) -> AuditResult:
    """Run the study's stages as a Prefect flow, record them in MLflow, and write the outputs.

    A stage that fails raises nothing. Its result has a `failure`, which is also given as a warning.
    """
    with _checked(prepared) as (study, stages):
        meter = Meter(list(stages), *filter(None, [on_progress]))
        meter.tell("starting Prefect and MLflow")
        server = None if in_flow() else find_server()
        name = naming.study_name(study)
        with quiet_libraries():  # They load, and MLflow opens, while a temporary server starts.
            work = partial(_audit, prepared, stages, Session(study, Tracker(name)), meter)
            try:
                with server.connected() if server else nullcontext():
                    return as_flow("audit", study, work, flow_run_name=lambda: name)
            except _Incomplete as incomplete:
                result, words = incomplete.result, str(incomplete)
    warnings.warn(words, IncompleteAudit, stacklevel=3)
    return result


def run_in_flow(prepared: "Prepared") -> AuditResult:
    """As `run_audit`, for a deployment, whose own flow run is the audit's."""
    with _checked(prepared) as (study, stages):
        return _audit(
            prepared, stages, Session(study, Tracker(naming.study_name(study))), Meter(list(stages))
        )


@contextmanager
def _checked(prepared: "Prepared") -> Iterator[tuple[Study, dict[str, ModuleType]]]:
    """Refuse what can be refused before a server starts, then open the storage."""
    study = naming.resolved(prepared.study)
    with warnings.catch_warnings(), borrowed_environment(), unwinding_on_sigterm(), one_model():
        if not sys.warnoptions:
            warnings.simplefilter("ignore")
        outputs.check_folder(Path(study.out))
        runners.check_runner(study.runner)
        mlflow_store.check_name(naming.study_name(study))
        cache_size.cap()
        store.check_storage(study.storage)
        shared = study.storage and store.local_path(study.storage)
        stages = checked_plan(prepared)
        with (
            naming_a_full_disk(home(), Path(study.out), shared or home()),
            store.stored_at(study.storage),
            cache_size.in_use(store.storage()),
        ):
            yield study, stages


def _audit(
    prepared: "Prepared", stages: dict[str, ModuleType], session: Session, meter: Meter
) -> AuditResult:
    from ..tasks.tracking import prefect_ui

    study, tracker, this = session.study, session.tracker, flow_run()
    settings = study.model_dump(mode="json")
    prefect_ui.mark_crashed(tracker.close_stale() or [])
    meter.listeners.append(prefect_ui.progress_bar())

    with tracker.run(AUDIT, str(this.id), f"audit {this.start_time:%Y-%m-%d %H:%M:%S}"):
        tracker.log_start(settings, prepared.summary, list(stages))
        if link := tracker.link():
            prefect_ui.show_link(link)
        with (
            runners.task_runner(study.runner, study.workers) as runner,
            session.running_on(runner),
            metered(meter),
        ):
            results = run_protocol(prepared, stages, carry_on=True)
            meter.enter("report")
            meter.tell("writing the report")
            run = _run_record(this, tracker, meter)
            result = AuditResult(settings, prepared.summary, results, run, naming.command(study))
            if last := tracker.last_finished(list(stages)):
                with_change(result, last)
            _publish(result, study, tracker)
            prefect_ui.await_recording(session.flow_runs, meter.task_runs)
        if result.run.get("change", {}).get("real"):
            prefect_ui.announce_change(naming.study_name(study), {**result.run["change"], "link": link})
        prefect_ui.show_verdicts(result)
        meter.finish()
        if result.run["failures"]:
            tracker.raise_if_failed(study.out, *result.run["failures"].values())
            raise _Incomplete(result)

    tracker.raise_if_failed(study.out)
    return result


def _run_record(this: Any, tracker: Tracker, meter: Meter) -> dict[str, Any]:
    return {
        "mlflow_run_id": tracker.runs.get(AUDIT),
        "prefect_flow_run_id": str(this.id),
        "started": this.start_time.isoformat(timespec="seconds"),
        "tasks_computed": meter.computed,
        "tasks_cached": meter.cached,
        "versions": all_versions(),
    }


def _publish(result: AuditResult, study: Study, tracker: Tracker) -> None:
    report = _report(result)
    result.run["failures"] = {stage.stage: stage.failure for stage in result.stages if stage.failure}
    files = {naming.RESOLVED_FILE: naming.study_yaml(study), "report.html": report.html.encode()}
    files |= audit_files(result)
    if aside := outputs.publish(Path(study.out), files):
        result.run["set_aside"] = str(aside)
    tracker.log_audit(result, files, report.figures)


def _report(result: AuditResult) -> "Report":
    """A section that cannot be drawn is left out, and its stage's findings and files are still written."""
    from ..report import render

    with suppress(Exception):
        return render(result)
    for stage in result.stages:
        try:
            render(replace(result, stages=[stage]))
        except Exception as error:
            stage.failure = with_traceback(f"The report's section on {stage.stage}", error)
    return render(result)
