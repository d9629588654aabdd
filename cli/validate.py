"""`holdsup validate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..flows.options.validation import Validation
from ..flows.study_file import load_validation
from . import flags, terminal

if TYPE_CHECKING:
    from ..kernels.validation.checks import ValidationResult

_PANELS = {
    "Checks": ("by", "cutoff", "rival", "rival_missing", "horizon", "alpha"),
    "Where the table differs from the audit's": (
        *("target", "event", "positive", "censored", "start", "group", "time", "weight"),
    ),
    "Run": ("name", "out"),
}
_MOST_CAUSES = 10


@flags.taking(Validation, _PANELS)
def command(
    model: Annotated[
        str | None, typer.Argument(metavar="MODEL", help="The `model` folder that an audit wrote.")
    ] = None,
    data: flags.Data = None,
    study: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A validation; flags override it.")
    ] = None,
    **given: Any,
) -> None:
    """Check a saved model on new rows, with or without their outcomes."""
    settings = load_validation(study, flags.given_to(Validation, given | {"model": model, "data": data}))
    from ..flows.new_rows import prepare_validation
    from ..flows.validation import run_validation

    new = prepare_validation(None, settings)
    with terminal.progress() as on_progress:
        result = run_validation(new, on_progress)
    _show(result)
    terminal.say(f"Report: {Path(settings.out).expanduser().resolve() / 'report.html'}", "bold")


def _show(result: "ValidationResult") -> None:
    terminal.say(
        f"Status: {result.status}, from {len(result.checks):,} checks on {result.data['rows']:,} rows.",
        "bold",
    )
    terminal.say()
    if causes := [[cause.status, cause.reason] for cause in result.causes]:
        more = [["", f"The report has {len(causes) - _MOST_CAUSES} more."]] * (len(causes) > _MOST_CAUSES)
        terminal.show_table(["Status", "Cause"], causes[:_MOST_CAUSES] + more)
    if others := [
        [own.status, own.reason] for own in result.headlines if own not in result.causes[:_MOST_CAUSES]
    ]:
        terminal.show_table(["Status", "Check"], others)
    for note in result.notes:
        terminal.say(note)
    if aside := result.run.get("set_aside"):
        terminal.say(f"The folder's earlier files were moved to {aside}")
