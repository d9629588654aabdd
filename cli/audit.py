"""`holdsup audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..flows.study import Study
from . import flags, terminal

if TYPE_CHECKING:
    from ..flows.prepare import Prepared
    from ..kernels.findings import AuditResult


@flags.taking(Study, flags.TABLE | {"Run": ("model", "model_missing", "model_unseen", *flags.RUN)})
def command(
    data: flags.Data = None,
    study: Annotated[Path | None, typer.Option(metavar="FILE", help="A study; flags override it.")] = None,
    **given: Any,
) -> None:
    """Say which findings in a table hold up, and write a report."""
    settings = flags.study_from(given | {"data": data}, study)
    from ..flows.prepare import prepare

    finish(run(prepare(None, settings)), settings)


def finish(result: "AuditResult", study: Study) -> None:
    """Names the report, and exits with status 1 if a stage failed."""
    terminal.say(f"Report: {Path(study.out).expanduser().resolve() / 'report.html'}", "bold")
    if any(stage.failure for stage in result.stages):
        raise typer.Exit(1)


def run(prepared: "Prepared") -> "AuditResult":
    """Prints the roles, the progress and the verdicts."""
    from ..tasks.servers.connection import find_server

    find_server()  # A temporary one starts while the learners load.
    terminal.show_roles(prepared.summary)
    with terminal.progress() as on_progress:
        from ..flows.run import run_audit

        result = run_audit(prepared, on_progress=on_progress)
    terminal.show_verdicts(result)
    return result
