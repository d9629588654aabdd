"""Scoring a file with a saved model."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from ..kernels.errors import InputError
from .model_folder import load_model, model_file
from .outputs.formats import csv_bytes
from .tables.files import load

_CELLS = 1_000_000


class Scored(NamedTuple):
    rows: int
    columns: list[str]
    notes: list[str]


def score_file(
    model: Path,
    data: Path,
    out: Path,
    horizon: float | None = None,
    reasons: int = 0,
    contributions: bool = False,
) -> Scored:
    """Writes the rows of `data` as they came, with the model's outputs beside them."""
    check_out(out, {"the rows to score": data, "the model": model_file(model)}, "scores.csv")
    saved = load_model(model).at(horizon)
    raw = load(data)
    cells = raw.cells
    if cells.empty:
        raise InputError("The table has no rows. Pass one with a header and rows below it.")
    outputs, notes = saved.score(raw, reasons, contributions)
    while outputs.columns[:-1].isin(cells.columns).any():
        outputs = outputs.add_prefix("holdsup_")
    while (flags := outputs.columns[-1]) in cells.columns:
        outputs = outputs.rename(columns={flags: f"holdsup_{flags}"})
    write_whole(_chunks(pd.concat([cells, outputs], axis=1).reset_index(drop=True)), out)

    notes += filter(None, [saved.model.link.meaning(saved.model.target)[1]])
    if reasons:
        raised = saved.model.link.meaning(saved.model.target)[0]
        notes.append(
            f"Reasons are the features that raise the {raised} most, against their average in training."
        )
    return Scored(len(cells), list(outputs.columns), notes)


def check_out(out: Path, inputs: dict[str, Path], example: str) -> None:
    """`example` is a fitting name, and has the ending of the format."""
    for what, path in inputs.items():
        if out.exists() and path.exists() and out.samefile(path):
            raise InputError(f"{out} holds {what}, and would be overwritten. Name another file with --out.")
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file with --out, such as {out / example}.")
    if out.suffix.lower() not in ("", ending := Path(example).suffix, ".txt"):
        form = ending[1:].upper()
        raise InputError(
            f"The output is written as {form}. Name a file such as {out.stem}{ending} with --out."
        )


def write_whole(chunks: Iterable[bytes], out: Path) -> None:
    """The file appears whole or not at all. A device or a pipe is written to, and never replaced."""
    try:
        if out.exists() and not out.is_file():
            _stream(chunks, out)
            return
        out = out.resolve()
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent, prefix=".holdsup-") as scratch:
            _stream(chunks, Path(scratch, out.name))
            Path(scratch, out.name).replace(out)
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Name another file with --out.") from None


def _stream(chunks: Iterable[bytes], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(chunks)


def _chunks(table: pd.DataFrame) -> Iterator[bytes]:
    header, step = csv_bytes(table.iloc[:0]), max(_CELLS // table.shape[1], 1)
    yield header
    for start in range(0, len(table), step):
        yield csv_bytes(table.iloc[start : start + step]).removeprefix(header)
