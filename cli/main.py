"""The `holdsup` command. Each command imports what is slow only once it runs."""

import sys
import warnings
from importlib.metadata import version
from typing import Annotated

import typer
from pydantic import ValidationError

from ..flows.study_file import explain
from ..kernels.errors import InputError
from ..tasks.faults import Fault, IncompleteAudit
from ..tasks.guest import own_process
from . import audit, cache, demo, export, init, predict, recommend, serve, validate
from .terminal import complain

COMMANDS = {
    "audit": audit.command,
    "demo": demo.command,
    "init": init.command,
    "recommend": recommend.command,
    "predict": predict.command,
    "export": export.command,
    "validate": validate.command,
    "serve": serve.command,
    "cache": cache.command,
}

# A rich traceback can show local variables, which hold rows of the user's table.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name, _command in COMMANDS.items():
    app.command(_name, cls=recommend.Command if _name == "recommend" else None)(_command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"holdsup {version('holdsup')}")
        raise typer.Exit


@app.callback()
def _holdsup(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Says which interactions, curves, bins, regions and scores in a table hold up."""


def main(arguments: list[str] | None = None) -> None:
    """Exits with 0 when done, 2 for bad input and 1 for anything else."""
    try:
        # The terminal tells of a failed stage itself, and a quoted glob is the study's to expand.
        with own_process(), warnings.catch_warnings(action="ignore", category=IncompleteAudit):
            app(arguments, prog_name="holdsup", windows_expand_args=False)
    except (InputError, ValidationError) as error:
        complain(explain(error) if isinstance(error, ValidationError) else str(error))
        sys.exit(2)
    except (Fault, OSError) as error:
        complain(str(error))
        sys.exit(1)
