"""A whole validation: the checks as cached tasks, then the outputs, MLflow's run and any alert."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from ..kernels.validation.batch import Batch
from ..kernels.validation.checks import Part, ValidationResult, judge
from ..kernels.validation.groups import Split
from ..kernels.validation.rival import Rival
from ..tasks import fanout
from ..tasks.cache.digest import digest
from ..tasks.cache.store import put
from ..tasks.model_folder import SavedModel, audit_of
from ..tasks.outputs import folder as outputs
from ..tasks.outputs.formats import validation_files
from ..tasks.stages import validation as tasks
from ..tasks.tracking.progress import Meter, metered
from . import hosting, naming
from .new_rows import NewRows
from .session import Session
from .study_file import command_line

VALIDATE = "validate"


def run_checks(
    saved: SavedModel,
    batch: Batch,
    alpha: float,
    *,
    cutoff: float | None = None,
    split: Split | None = None,
    rival: Rival | None = None,
) -> ValidationResult:
    """Every check that the rows allow, judged together. Nothing here needs a server."""
    model, rows = saved.model, put(batch)
    shared: dict[str, Any] = {"rows": rows, "development": saved.development}
    calls: dict[str, Any] = {"stability": (tasks.check_stability, shared | {"model": model})}
    if batch.target is not None:
        calls["performance"] = tasks.check_performance, shared | {"link": model.link, "cutoff": cutoff}
        calls["terms"] = tasks.check_terms, shared | {"model": model, "alpha": alpha}
    if split is not None:
        calls["groups"] = (
            tasks.check_groups,
            shared | {"link": model.link, "split": put(split), "cutoff": cutoff},
        )
    if rival is not None:
        calls["rival"] = tasks.check_rival, {"rows": rows, "link": model.link, "scores": put(rival)}
    with ExitStack() as stack:
        waiting = [
            stack.enter_context(fanout.started(task, [arguments], label, share=1 / len(calls)))
            for label, (task, arguments) in calls.items()
        ]
        parts: list[Part] = [results()[0] for results in waiting]
    result, content = judge(parts, alpha), digest([batch.values, batch.target, batch.weights])
    result.data = {"rows": len(batch), "rows_with_outcome": int(batch.known.sum()), "digest": content}
    result.model = {
        "target": model.target,
        "forecast": model.link.meaning(model.target)[0],
        "meaning": model.link.meaning(model.target)[1],
        "features": [feature.name for feature in model.features],
        "development_rows": saved.development and saved.development.rows,
    }
    return result


def checks_of(new: NewRows) -> ValidationResult:
    study = new.study
    result = run_checks(
        new.saved, new.batch, study.alpha, cutoff=study.cutoff, split=new.split, rival=new.rival
    )
    result.notes[:0] = new.notes
    result.model["audit_mlflow_run_id"] = audit_of(study.model).get("run_id")
    result.study = study.model_dump(mode="json")
    return result


def run_validation(new: NewRows, on_progress: hosting.Listener | None = None) -> ValidationResult:
    """Run the checks as a Prefect flow, record them in MLflow, and write the outputs."""
    with hosting.checked(new.study) as study:
        meter = Meter(["checks"], *filter(None, [on_progress]))
        return hosting.launched(VALIDATE, study, meter, partial(_validate, new, meter))


def validate_in_flow(new: NewRows) -> ValidationResult:
    """As `run_validation`, for a deployment, whose own flow run is the validation's."""
    with hosting.checked(new.study) as study:
        return _validate(new, Meter(["checks"]), hosting.session_for(VALIDATE, study))


def _validate(new: NewRows, meter: Meter, session: Session) -> ValidationResult:
    from ..report import render_validation
    from ..tasks.tracking import prefect_ui

    study, tracker = session.study, session.tracker
    with hosting.recorded(session, meter) as link:
        with metered(meter):
            meter.enter("checks")
            result = checks_of(new)
        meter.complete("checks")
        meter.enter("report")
        meter.tell("writing the report")
        result.study, result.run = study.model_dump(mode="json"), hosting.run_record(tracker, meter)
        table = [] if study.data or study.query else [new.study.model, "TABLE"]
        result.command = command_line(VALIDATE, *table, "--study", str(Path(study.out, naming.RESOLVED_FILE)))
        report = render_validation(result)
        files = {naming.RESOLVED_FILE: naming.study_yaml(study), "report.html": report.html.encode()}
        files |= validation_files(result)
        if aside := outputs.publish(Path(study.out), files):
            result.run["set_aside"] = str(aside)
        tracker.log_validation(result, files, report.figures)
        prefect_ui.show_status(result)
        if result.status == "alert":
            prefect_ui.announce_alert(naming.study_name(study), result.causes, link)
        prefect_ui.await_recording(session.flow_runs, meter.task_runs)
        meter.finish()
    tracker.raise_if_failed(study.out)
    return result
