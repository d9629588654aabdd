"""`holdsup init`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from ..flows.study_file import study_text
from ..kernels.errors import InputError
from . import flags, terminal


def command(
    data: flags.Data = None,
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
    model_missing: flags.ModelMissing = None,
    file: Annotated[Path, typer.Option("--out", metavar="FILE", help="The file to write.")] = Path(
        "study.yaml"
    ),
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a commented study file, with the role that each column gets."""
    study = flags.study_from(locals())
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
    terminal.say(f"Wrote {file}. Edit it, then run: holdsup audit --study {shlex.quote(str(file))}")
