"""Scoring a file with a saved model."""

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


def score_file(model: Path, data: Path, out: Path, horizon: float | None = None) -> Scored:
    """Writes the rows of `data` as they came, with the model's outputs beside them."""
    _check_out(out, {"the rows to score": data, "the model": model_file(model)})
    saved = load_model(model).at(horizon)
    raw = load(data)
    cells = raw.cells
    if cells.empty:
        raise InputError("The table has no rows. Pass one with a header and rows below it.")
    outputs, notes = saved.score(raw)
    while outputs.columns[:-1].isin(cells.columns).any():
        outputs = outputs.add_prefix("holdsup_")
    while (flags := outputs.columns[-1]) in cells.columns:
        outputs = outputs.rename(columns={flags: f"holdsup_{flags}"})
    _write(pd.concat([cells, outputs], axis=1).reset_index(drop=True), out)

    notes += filter(None, [saved.model.link.meaning(saved.model.target)[1]])
    return Scored(len(cells), list(outputs.columns), notes)


def _check_out(out: Path, inputs: dict[str, Path]) -> None:
    for what, path in inputs.items():
        if out.exists() and path.exists() and out.samefile(path):
            raise InputError(f"{out} holds {what}, and would be overwritten. Name another file with --out.")
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file with --out, such as {out / 'scores.csv'}.")
    if out.suffix.lower() not in ("", ".csv", ".txt"):
        raise InputError(f"The scores are written as CSV. Name a file such as {out.stem}.csv with --out.")


def _write(table: pd.DataFrame, out: Path) -> None:
    """The file appears whole or not at all. A device or a pipe is written to, and never replaced."""
    try:
        if out.exists() and not out.is_file():
            _stream(table, out)
            return
        out = out.resolve()
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent, prefix=".holdsup-") as scratch:
            _stream(table, Path(scratch, out.name))
            Path(scratch, out.name).replace(out)
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Name another file with --out.") from None


def _stream(table: pd.DataFrame, path: Path) -> None:
    header, step = csv_bytes(table.iloc[:0]), max(_CELLS // table.shape[1], 1)
    with path.open("wb") as file:
        file.write(header)
        for start in range(0, len(table), step):
            file.write(csv_bytes(table.iloc[start : start + step]).removeprefix(header))
