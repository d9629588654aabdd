"""A whole audit: the checks, the services, the stages, then the outputs."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from ..kernels.findings import AuditResult
from ..tasks.cache import store
from ..tasks.cache.digest import code_digest, digest
from ..tasks.faults import Fault, IncompleteAudit
from ..tasks.outputs import folder as outputs
from ..tasks.outputs.formats import audit_files
from ..tasks.sealing import with_traceback
from ..tasks.servers import runners
from ..tasks.tracking.mlflow_runs import AUDIT, Tracker
from ..tasks.tracking.progress import Meter, metered
from . import hosting, naming
from .change import with_change
from .previous import previous_model
from .protocol import checked_plan, head_start, run_protocol
from .session import Session
from .study import Study

if TYPE_CHECKING:
    from ..report import Report
    from .prepare import Prepared


class _Incomplete(Fault):
    """Fails the flow run and the MLflow run of an audit whose outputs are written."""

    def __init__(self, result: AuditResult) -> None:
        super().__init__(" ".join(result.run["failures"].values()))
        self.result = result


def run_audit(prepared: "Prepared", on_progress: hosting.Listener | None = None) -> AuditResult:
    """Run the study's stages as a Prefect flow, record them in MLflow, and write the outputs.

    A stage that fails raises nothing. Its result has a `failure`, which is also given as a warning.
    """
    with _checked(prepared) as (study, stages):
        meter = Meter(list(stages), *filter(None, [on_progress]))
        try:
            with head_start(prepared, stages, meter):
                return hosting.launched(AUDIT, study, meter, partial(_audit, prepared, study, stages, meter))
        except _Incomplete as incomplete:
            result, words = incomplete.result, str(incomplete)
    warnings.warn(words, IncompleteAudit, stacklevel=3)
    return result


def run_in_flow(prepared: "Prepared") -> AuditResult:
    """As `run_audit`, for a deployment, whose own flow run is the audit's."""
    with _checked(prepared) as (study, stages):
        return _audit(prepared, study, stages, Meter(list(stages)), hosting.session_for(AUDIT, study))


@contextmanager
def _checked(prepared: "Prepared") -> Iterator[tuple[Study, dict[str, ModuleType]]]:
    with hosting.checked(prepared.study) as study:
        runners.check_runner(study.runner)
        stages = checked_plan(prepared)
        with runners.workers_for(study.runner, study.workers).at_work():
            yield study, stages


def _audit(
    prepared: "Prepared", study: Study, stages: dict[str, ModuleType], meter: Meter, session: Session
) -> AuditResult:
    from ..tasks.tracking import prefect_ui

    tracker, settings = session.tracker, study.model_dump(mode="json")
    with hosting.recorded(session, meter) as link:
        tracker.log_start(settings, prepared.summary, list(stages))
        with (
            runners.task_runner(study.runner, study.workers) as runner,
            session.running_on(runner),
            metered(meter),
        ):
            results = run_protocol(prepared, stages, carry_on=True)
            meter.enter("report")
            meter.tell("writing the report")
            run = hosting.run_record(tracker, meter)
            result, previous = (
                AuditResult(settings, prepared.summary, results, run, naming.command(study)),
                None,
            )
            if last := tracker.last_finished(list(stages)):
                previous = with_change(result, last, partial(previous_model, prepared, tracker))
            _publish(result, study, tracker, meter.keys)
            prefect_ui.await_recording(session.flow_runs, meter.task_runs)
        if result.run.get("change", {}).get("real"):
            prefect_ui.announce_change(naming.study_name(study), {**result.run["change"], "link": link})
        if previous and previous.status == "alert":
            prefect_ui.announce_alert(naming.study_name(study), previous.causes, link)
        prefect_ui.show_verdicts(result)
        meter.finish()
        if result.run["failures"]:
            tracker.raise_if_failed(study.out, *result.run["failures"].values())
            raise _Incomplete(result)

    tracker.raise_if_failed(study.out)
    return result


def _publish(result: AuditResult, study: Study, tracker: Tracker, tasks: set[str]) -> None:
    # The same study, tasks and code give the same figures, and drawing them is much of a repeated audit.
    ended = [stage.stage for stage in result.stages if not stage.failure and stage.stage != "change"]
    code = code_digest("flows", "report"), metadata.version("matplotlib")
    place = store.Handle(digest([code, result.study, result.data.digest, ended, tasks]), store.storage())
    found, drawn = store.read(place)
    report = _report(result, drawn)
    if not found:
        store.write(place, report.figures)
    result.run["failures"] = {stage.stage: stage.failure for stage in result.stages if stage.failure}
    files = {naming.RESOLVED_FILE: naming.study_yaml(study), "report.html": report.html.encode()}
    files |= audit_files(result)
    if aside := outputs.publish(Path(study.out), files):
        result.run["set_aside"] = str(aside)
    tracker.log_audit(result, files, report.figures)


def _report(result: AuditResult, drawn: dict[str, dict[str, bytes]] | None) -> "Report":
    """A section that cannot be drawn is left out, and its stage's findings and files are still written."""
    from ..report import render

    with suppress(Exception):
        return render(result, drawn)
    for stage in result.stages:
        try:
            render(replace(result, stages=[stage]))
        except Exception as error:
            stage.failure = with_traceback(f"The report's section on {stage.stage}", error)
    return render(result)
