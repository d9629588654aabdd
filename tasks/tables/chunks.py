"""A table's rows a chunk at a time. Text and Parquet files are never held whole."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ...kernels.errors import InputError
from ...kernels.sample.features import from_arrow
from .delimited import BLOCK, Part, TextFile
from .files import is_parquet, is_text, load, parquet_file, reading
from .limits import check_size
from .names import tidy
from .raw import RawTable, column_names, is_filled
from .reading import totals_label


class Chunk(NamedTuple):
    """`table` has the same cells, in types that all chunks share. The last chunk's notes are the table's."""

    raw: RawTable
    table: pa.Table


Chunks = Callable[[int], Iterator[Chunk]]
"""Reads from the top, about so many cells at a time. The rows above a fault come before it is raised."""


def chunks_of(path: Path, *, whole: bool = False) -> Chunks:
    with reading(path):
        if whole or path.is_dir() or not (is_text(path) or is_parquet(path)):
            return _in_memory(load(path), whole)
        source = _parquet(path) if is_parquet(path) else _text(TextFile(path))

    def chunks(cells: int) -> Iterator[Chunk]:
        with reading(path):
            yield from source(cells)

    return chunks


def first_rows(chunks: Chunks, count: int) -> RawTable:
    """At least `count`, if there are as many."""
    parts: list[RawTable] = []
    for raw, _ in chunks(20 * count):
        parts += [raw] * bool(len(raw.cells))
        if sum(len(part.cells) for part in parts) >= count:
            break
    if not parts:
        raise InputError("The table has no rows. Pass one with a header and rows below it.")
    return replace(parts[0], cells=pd.concat([part.cells for part in parts]))


def ends_table_in_totals(raw: RawTable, chunks: Chunks, cells: int) -> bool:
    """As `reading.ends_in_totals`, for a chunk. The table is read again only if it may be so."""
    if not raw.is_file or not (found := totals_label(raw.cells)):
        return False
    rows = alike = 0
    with suppress(InputError):
        for other, _ in chunks(cells):
            rows, alike = rows + len(other.cells), alike + (other.cells[found[0]] == found[1]).sum()
            if alike > 1 or (other.cells.index > raw.cells.index[-1]).any():
                return False
        return rows > 2
    return False


def _text(file: TextFile) -> Chunks:
    def parts(cells: int) -> Iterator[Part]:
        return _joined(file.parts(file.blocks(min(cells, BLOCK))), cells)

    check_size(0, file.width)
    filled = {j for j, name in enumerate(file.header[: file.width]) if tidy(name)}
    for part in parts(100_000) if len(filled) < file.width else ():
        filled |= {j for j in {*range(file.width)} - filled if is_filled(part.table[j].to_pandas())}
        if len(filled) == file.width:
            break
    names = column_names(file.header, file.width, filled.__contains__)

    def chunks(cells: int) -> Iterator[Chunk]:
        for part in parts(cells):
            table = part.table.select(list(names)).rename_columns(list(names.values()))
            yield Chunk(
                RawTable(part._replace(table=table).frame(), file.delimiter, part.notes, is_file=True), table
            )

    return chunks


def _joined(parts: Iterator[Part], cells: int) -> Iterator[Part]:
    held: list[Part] = []

    def released() -> Iterator[Part]:
        if held:
            whole = Part.joined(held)
            held.clear()
            yield whole._replace(table=whole.table.combine_chunks())

    try:
        for part in parts:
            held.append(part)
            if sum(len(own.lines) for own in held) * part.table.num_columns >= cells:
                yield from released()
    except InputError:
        yield from released()
        raise
    yield from released()


def _parquet(path: Path) -> Chunks:
    with parquet_file(path) as file:
        schema = file.schema_arrow
    check_size(0, len(schema))
    # pandas saves an index as columns, or as a range. One that has a name is a column of the table.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    stored = [own for own in index if isinstance(own, str)]
    ranges = [own for own in index if not isinstance(own, str) and own["name"] not in (None, *schema.names)]
    places = [schema.names.index(own) for own in stored if not own.startswith("__index_level_")]
    places += [j for j, name in enumerate(schema.names) if name not in stored]
    header = [*(own["name"] for own in ranges), *(schema.names[j] for j in places)]
    names = list(column_names(header, len(header), lambda _: True).values())

    def chunks(cells: int) -> Iterator[Chunk]:
        start = 0
        with parquet_file(path) as file:
            for batch in file.iter_batches(max(cells // max(len(names), 1), 1), use_threads=False):
                at = np.arange(start, start := start + len(batch))
                counted = [pa.array(own["start"] + own["step"] * at) for own in ranges]
                table = pa.table([*counted, *(batch.column(j) for j in places)], names)
                yield Chunk(RawTable(from_arrow(table).set_axis(pd.Index(at + 1, name="row"))), table)

    return chunks


def _in_memory(raw: RawTable, whole: bool) -> Chunks:
    table = _as_arrow(raw.cells)

    def chunks(cells: int) -> Iterator[Chunk]:
        step = max(len(table) if whole else cells // max(table.num_columns, 1), 1)
        for start in range(0, len(table), step):
            yield Chunk(replace(raw, cells=raw.cells.iloc[start : start + step]), table[start : start + step])

    return chunks


def _as_arrow(frame: pd.DataFrame) -> pa.Table:
    """A column that holds several types, as a sheet's can, becomes text."""
    columns = []
    for _, cells in frame.items():
        if cells.dtype == object and cells.dropna().map(type).nunique() > 1:
            cells = cells.map(str, na_action="ignore").astype("str")
        try:
            columns.append(pa.array(cells, from_pandas=True))
        except (pa.ArrowException, OverflowError):
            columns.append(pa.array(cells.map(str, na_action="ignore").astype("str")))
    return pa.table(columns, list(frame.columns))
