"""`holdsup audit`."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from . import flags, terminal

if TYPE_CHECKING:
    from ..flows.prepare import Prepared
    from ..kernels.findings import AuditResult


def command(
    data: flags.Data = None,
    study: flags.StudyFile = None,
    target: flags.Target = None,
    event: flags.Event = None,
    order: flags.Order = None,
    positive: flags.Positive = None,
    horizon: flags.Horizon = None,
    link: flags.Link = None,
    exposure: flags.Exposure = None,
    censored: flags.Censored = None,
    start: flags.Start = None,
    treatment: flags.Treatment = None,
    modifiers: flags.Modifiers = None,
    monotone: flags.Monotone = None,
    scorecard: flags.Scorecard = None,
    drop: flags.Drop = None,
    categorical: flags.Categorical = None,
    cyclical: flags.Cyclical = None,
    special: flags.Special = None,
    missing: flags.Missing = None,
    keep: flags.Keep = None,
    group: flags.Group = None,
    time: flags.Time = None,
    weight: flags.Weight = None,
    model: flags.Model = None,
    model_missing: flags.ModelMissing = None,
    only: flags.Only = None,
    effort: flags.Effort = None,
    alpha: flags.Alpha = None,
    seed: flags.Seed = None,
    runner: flags.Runner = None,
    workers: flags.Workers = None,
    name: flags.Name = None,
    out: flags.Out = None,
) -> None:
    """Say which findings in a table hold up, and write a report."""
    settings = flags.study_from(locals(), study)
    from ..flows.prepare import prepare

    prepared = prepare(None, settings)
    result = run(prepared)
    terminal.show_report(Path(prepared.study.out))
    if any(stage.failure for stage in result.stages):
        raise typer.Exit(1)


def run(prepared: "Prepared") -> "AuditResult":
    """Prints the roles, the progress and the verdicts."""
    terminal.show_roles(prepared.summary)
    with terminal.progress() as on_progress:
        from ..flows.run import run_audit

        result = run_audit(prepared, on_progress=on_progress)
    terminal.show_verdicts(result)
    return result
