"""`holdsup predict`."""

from pathlib import Path
from typing import Annotated

import typer

from . import terminal


def command(
    model: Annotated[
        Path, typer.Argument(help="The `model` folder that an audit wrote.", show_default=False)
    ],
    data: Annotated[
        Path, typer.Argument(help="The rows: a file in any format that an audit reads.", show_default=False)
    ],
    out: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="The CSV file to write.", show_default=False)
    ],
    horizon: Annotated[
        float | None,
        typer.Option(
            metavar="TIME",
            help="The time by which a survival model gives risk. By default, the audit's.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Score new rows with a saved readable model."""
    from ..tasks.predicting import score_file

    scored = score_file(model.expanduser(), data.expanduser(), out.expanduser(), horizon)
    for note in scored.notes:
        terminal.say(note)
    terminal.say(f"Wrote {out}: {scored.rows:,} rows, with {', '.join(scored.columns)}.")
