"""The `holdsup` command. Only the command that is named is loaded, and what is slow only once it runs."""

import sys
import warnings
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

from ..kernels.errors import InputError
from ..tasks.faults import Fault, IncompleteAudit
from ..tasks.guest import own_process

# Each is a module of this package, with a `command` and perhaps a `Command` class.
COMMANDS = ("audit", "demo", "init", "recommend", "predict", "export", "validate", "serve", "cache")


def _app(names: Iterable[str]) -> typer.Typer:
    # A rich traceback can show local variables, which hold rows of the user's table.
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_holdsup)
    for name in names:
        module = import_module(f".{name}", __package__)
        app.command(name, cls=getattr(module, "Command", None))(module.command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"holdsup {version('holdsup')}")
        raise typer.Exit


def _holdsup(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Says which interactions, curves, bins, regions and scores in a table hold up."""


def main(arguments: list[str] | None = None) -> None:
    """Exits with 0 when done, 2 for bad input and 1 for anything else."""
    first = (sys.argv[1:] if arguments is None else arguments)[:1]
    app = _app([] if first == ["--version"] else [name for name in first if name in COMMANDS] or COMMANDS)
    try:
        # The terminal tells of a failed stage itself, and a quoted glob is the study's to expand.
        with own_process(), warnings.catch_warnings(action="ignore", category=IncompleteAudit):
            app(arguments, prog_name="holdsup", windows_expand_args=False)
    except (InputError, Fault, OSError) as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except ValueError as error:
        from pydantic import ValidationError

        from ..flows.study_file import explain

        if not isinstance(error, ValidationError):
            raise
        _fail(explain(error), 2)


def _fail(message: str, status: int) -> None:
    from .terminal import complain

    complain(message)
    sys.exit(status)
