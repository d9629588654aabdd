"""Stages in this process, with no server, no MLflow and no outputs. Tasks still go through the cache."""

from holdsup.flows.prepare import prepare
from holdsup.flows.protocol import checked_plan, run_protocol
from holdsup.flows.study import Study
from holdsup.kernels.findings import AuditResult
from holdsup.tasks.tracking.progress import Meter, metered


def run_stages(frame, **settings):
    """For example `run_stages(frame, target="y", only=["interactions"], effort="quick")`."""
    prepared = prepare(frame, Study(**settings))
    stages = checked_plan(prepared)
    with metered(Meter(list(stages))) as meter:
        results = run_protocol(prepared, stages)
    run = {"tasks_computed": meter.computed, "tasks_cached": meter.cached}
    return AuditResult(prepared.study.model_dump(mode="json"), prepared.summary, results, run)


def stage_of(result, name):
    return next(stage for stage in result.stages if stage.stage == name)
