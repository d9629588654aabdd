"""`holdsup init`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from ..flows.study import Study
from ..flows.study_file import command_line, study_text
from ..kernels.errors import InputError
from . import flags, terminal


@flags.taking(Study, flags.TABLE | {"Run": ("model_missing",)})
def command(
    data: flags.Data = None,
    file: Annotated[Path, typer.Option("--out", metavar="FILE", help="The file to write.")] = Path(
        "study.yaml"
    ),
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    **given: Any,
) -> None:
    """Write a commented study file, with the role that each column gets."""
    study = flags.study_from(given | {"data": data})
    if file.exists() and not force:
        raise InputError(f"{file} exists already. Name another file with --out, or replace it with --force.")
    from ..flows.prepare import prepare

    prepared = prepare(None, study)
    terminal.show_roles(prepared.summary)
    table = Path(str(study.data)).expanduser()
    beside = str(table) if table.is_absolute() else os.path.relpath(table.resolve(), file.resolve().parent)
    text = study_text(prepared.study.model_copy(update={"data": beside}), prepared.summary.roles)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}. Name another file with --out.") from None
    terminal.say(f"Wrote {file}. Edit it, then run: {command_line('audit', '--study', str(file))}")
