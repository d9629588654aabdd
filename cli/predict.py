"""`holdsup predict`."""

from pathlib import Path
from typing import Annotated

import typer

from . import terminal

Model = Annotated[Path, typer.Argument(help="The `model` folder that an audit wrote.", show_default=False)]
Horizon = Annotated[
    float | None,
    typer.Option(
        metavar="TIME",
        help="The time by which a survival model gives risk. By default, the audit's.",
        show_default=False,
    ),
]


def command(
    model: Model,
    data: Annotated[
        Path, typer.Argument(help="The rows: a file in any format that an audit reads.", show_default=False)
    ],
    out: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="A .csv or .parquet file.", show_default=False)
    ],
    horizon: Horizon = None,
    reasons: Annotated[
        int,
        typer.Option(
            metavar="N", help="Name the N features that raise each row's risk most.", show_default=False
        ),
    ] = 0,
    contributions: Annotated[
        bool, typer.Option("--contributions", help="Add each feature's part of the score.")
    ] = False,
) -> None:
    """Score new rows with a saved readable model."""
    from ..tasks.predicting import score_file

    scored = score_file(
        model.expanduser(), data.expanduser(), out.expanduser(), horizon, reasons, contributions
    )
    for note in scored.notes:
        terminal.say(note)
    terminal.say(f"Wrote {out}: {scored.rows:,} rows, with {', '.join(scored.columns)}.")
