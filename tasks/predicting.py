"""Scoring a file with a saved model, a chunk of rows at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ..kernels.errors import InputError
from .model_folder import load_model, model_file
from .tables.chunks import chunks_of, ends_table_in_totals, first_rows
from .tables.closely import FIRST_ROWS
from .tables.files import is_parquet
from .tables.replay import Outline
from .tables.writing import check_out, whole_file, write_csv, write_parquet

_CELLS = 1_000_000


@dataclass
class Scored:
    rows: int = 0
    columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def score_file(
    model: Path,
    data: Path,
    out: Path,
    horizon: float | None = None,
    reasons: int = 0,
    contributions: bool = False,
) -> Scored:
    """Writes the rows of `data` as they came, with the model's outputs beside them."""
    inputs = {"the rows to score": data, "the model": model_file(model)}
    check_out(out, inputs, "scores.csv", ".parquet", ".pq")
    saved, scored, flagged = load_model(model).at(horizon), Scored(), Counter()
    chunks = chunks_of(data, whole=saved.replay.guesses)
    first = first_rows(chunks, FIRST_ROWS)
    doubted = saved.replay.doubted(first)
    # A chunk of a narrow table may gain many more columns than it has.
    width = first.cells.shape[1]
    cells = max(
        _CELLS * width // (width + 3 + max(reasons, 0) + contributions * len(saved.model.features)), 1
    )

    def tables() -> Iterator[pa.Table]:
        for raw, table in chunks(cells):
            scored.rows, scored.notes = scored.rows + len(table), [*raw.notes]
            if not len(table):
                continue
            outline = Outline(doubted, ends_table_in_totals(raw, chunks, cells))
            try:
                outputs, counts = saved.score(raw, reasons, contributions, outline)
            except InputError as error:
                raise raw.located(error) from None
            flagged.update(counts)
            scored.columns = _new_names(outputs.columns, raw.cells.columns)
            added = [pa.array(own, from_pandas=True) for _, own in outputs.items()]
            yield pa.table([*table.columns, *added], [*table.column_names, *scored.columns])

    with whole_file(out) as file:
        (write_parquet if is_parquet(out) else write_csv)(tables(), file)

    raised, meaning = saved.model.link.meaning(saved.model.target)
    scored.notes += [f"{count:,} of the rows {note}" for note, count in flagged.items()]
    scored.notes += filter(None, [meaning])
    if reasons:
        scored.notes.append(
            f"Reasons are the features that raise the {raised} most, against their average in training."
        )
    return scored


def _new_names(outputs: pd.Index, taken: pd.Index) -> list[str]:
    """The last of the outputs is the flags."""
    while outputs[:-1].isin(taken).any():
        outputs = "holdsup_" + outputs
    *names, flags = outputs
    while flags in taken:
        flags = f"holdsup_{flags}"
    return [*names, flags]
