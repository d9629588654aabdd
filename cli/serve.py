"""`holdsup serve`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import terminal

if TYPE_CHECKING:
    from ..deployments.serve import Serving


def command(
    studies: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Study files, or folders of them. Each runs on its `schedule`.", show_default=False
        ),
    ] = None,
    prefect_port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 4200,
    mlflow_port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 5000,
    limit: Annotated[int, typer.Option(min=1, help="How many audits run at once. Others wait.")] = 1,
) -> None:
    """Start Prefect's UI, MLflow's UI and the deployments, on loopback."""
    from ..deployments.serve import serve

    print("Starting Prefect and MLflow.", flush=True)
    with suppress(KeyboardInterrupt):
        serve(studies or [], prefect_port, mlflow_port, limit, _announce, terminal.complain)


def _announce(serving: "Serving") -> None:
    from ..deployments.serve import USER

    print(f"Prefect  {serving.prefect}   (start an audit under Deployments)")
    print(f"MLflow   {serving.mlflow}")
    if serving.guarded:
        file = serving.password_file
        # Output that is not a terminal ends up in logs.
        password = file.read_text().strip() if sys.stdout.isatty() else "PASSWORD"
        print(f"Sign in to {' and '.join(serving.guarded)} as {USER}:{password}. The password is in {file}")
    for name, when in serving.schedules.items():
        print(f"{name!r} {when}.")
    print("Press Ctrl-C to stop.", flush=True)
