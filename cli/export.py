"""`holdsup export`."""

from pathlib import Path
from typing import Annotated

import typer

from ..kernels.errors import InputError, unknown_name
from . import terminal
from .predict import Horizon, Model


def command(
    model: Model,
    to: Annotated[str, typer.Option(metavar="FORM", help="sql, or table for a CSV file of look-up tables.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    dialect: Annotated[
        str | None, typer.Option(metavar="NAME", help="duckdb, postgres, sqlite, or another of sqlglot's.")
    ] = None,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="The table or view that holds the rows to score.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column to select too, such as a key. Repeat it."),
    ] = None,
    horizon: Horizon = None,
) -> None:
    """Write a saved readable model as SQL or as look-up tables."""
    from ..tasks.exporting import export_sql, export_table

    model, path = model.expanduser(), out.expanduser()
    if to == "table":
        if dialect or table or keep:
            raise InputError("--dialect, --table and --keep are for --to sql. Leave them out.")
        exported = export_table(model, path, horizon)
    elif to == "sql":
        if dialect is None or table is None:
            raise InputError(
                "--to sql needs --dialect and --table, such as --dialect postgres --table loans."
            )
        exported = export_sql(model, path, dialect, table, list(dict.fromkeys(keep or ())), horizon)
    else:
        raise unknown_name("form of export", to, ["sql", "table"])
    for note in exported.notes:
        terminal.say(note)
    terminal.say(f"Wrote {out}: {exported.summary}.")
