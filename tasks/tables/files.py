"""From a file, several files or a table in memory to raw cells."""

import csv
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import python_calamine

from ...kernels.errors import InputError, unknown_name
from ...kernels.sample.features import as_frame, from_arrow, is_table
from .delimited import read_text
from .labelled import FORMATS, read_labelled
from .limits import MOST_BYTES, check_size
from .names import within
from .raw import RawTable, is_plain, numbered
from .workbooks import read_workbook

Source = pd.DataFrame | str | Path | Any
"""A path, or a pandas, polars or Arrow table."""

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}
_UNREADABLE = (
    OSError,
    UnicodeError,
    csv.Error,
    pa.ArrowException,
    python_calamine.CalamineError,
    zipfile.BadZipFile,
)


def load(source: Source) -> RawTable:
    if is_table(source):
        frame: Any = source
        if isinstance(source, pd.DataFrame) and is_plain(frame):
            check_size(*frame.shape)
            cells = frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
        else:
            cells = numbered(frame := as_frame(source))
        return RawTable(cells, notes=list(frame.attrs.get("notes", [])))
    if not isinstance(source, str | Path):
        raise InputError(
            f"A {type(source).__name__} is no table. Pass a path, or a pandas, polars or Arrow table."
        )
    path = Path(source).expanduser()
    with reading(path):
        if path.is_dir():
            return _folder(path)
        if is_parquet(path):
            with parquet_file(path) as file:
                check_size(file.metadata.num_rows, len(file.schema_arrow))
                return RawTable(numbered(from_arrow(file.read())))
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is over the limit of {MOST_BYTES / 1e9} GB. Pass a sample of its rows.")
        if is_text(path):
            return read_text(path)
        return read_labelled(path) if path.suffix.lower() in FORMATS else read_workbook(path)


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in _PARQUET


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in {*_PARQUET, *_WORKBOOKS, *FORMATS}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Within the block, a file that is absent or cannot be read is bad input."""
    try:
        if not path.exists() and path.parent.is_dir() and (near := _siblings(path)):
            raise unknown_name("file", path, near)
        yield
    except _UNREADABLE as error:
        mend = "Pass a CSV, TSV, Parquet, Excel, Stata, SPSS or SAS file."
        cause = getattr(error, "strerror", None)
        # A parser's own message may quote a row.
        public = f"Cannot read {path}{f': {cause}' if cause else ''}. {mend}"
        raise InputError(f"Cannot read {path}: {cause or error}. {mend}", public=public) from None


def load_each(paths: Sequence[Path], root: Path) -> list[RawTable]:
    """Files with the same columns. Each folder such as `year=2024` below `root` is a column too."""
    tables: list[RawTable] = []
    for path in paths:
        try:
            tables.append(table := load(path))
        except InputError as error:
            raise within(path, error) from None
        for name, is_key, value in (part.partition("=") for part in path.relative_to(root).parts[:-1]):
            if is_key and unquote(name) not in table.cells:
                cell = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
                table.cells[unquote(name)] = pd.Series(cell, index=table.cells.index, dtype="str")
        check_size(sum(len(one.cells) for one in tables), table.cells.shape[1])
        if odd := sorted(set(table.cells.columns) ^ set(tables[0].cells.columns)):
            raise InputError(
                f"Only one of {paths[0]} and {path} has the column {odd[0]!r}. "
                "Give the files the same columns, or pass fewer."
            )
    return tables


def joined(tables: Sequence[RawTable], paths: Sequence[Path]) -> RawTable:
    """As one table, so that each column is read one way."""
    columns = {}
    for name in tables[0].cells.columns:
        parts = [table.cells[name] for table in tables]
        if len({part.dtype.kind for part in parts}) > 1:
            # Beside floats, long whole numbers would lose digits.
            parts = [part.astype(object) for part in parts]
        columns[name] = pd.concat(parts, ignore_index=True)
        if all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
            columns[name] = columns[name].astype("category")
    labels: dict[str, dict[str, str]] = {}
    for path, table in zip(paths, tables, strict=True):
        for name, own in table.labels.items():
            if any(
                labels.setdefault(name, {}).setdefault(code, label) != label for code, label in own.items()
            ):
                raise InputError(
                    f"{path} labels the codes of {name!r} unlike the other files. Label them alike."
                )
    return RawTable(
        numbered(pd.DataFrame(columns, copy=False)),
        tables[0].delimiter,
        list(dict.fromkeys(note for table in tables for note in table.notes)),
        labels,
        parts=[(path, table.cells.index) for path, table in zip(paths, tables, strict=True)],
    )


def _siblings(path: Path) -> list[Path]:
    return sorted(other for other in path.parent.iterdir() if other.suffix == path.suffix and other.is_file())


def parquet_file(path: Path) -> pyarrow.parquet.ParquetFile:
    # In nanoseconds, Spark's dates after 2262 wrap round.
    return pyarrow.parquet.ParquetFile(
        path, coerce_int96_timestamp_unit="us", buffer_size=1 << 16, pre_buffer=False
    )


def _folder(root: Path) -> RawTable:
    if (root / "_delta_log").exists():
        raise InputError(f"{root} is a Delta table, whose files hold old rows too. Export it as Parquet.")
    paths = [
        path
        for path in sorted(root.rglob("*"))
        if is_parquet(path)
        and path.is_file()
        and not any(part[0] in "_." and "=" not in part for part in path.relative_to(root).parts)
    ]
    if not paths:
        raise InputError(f"Cannot read {root}: it is a folder with no Parquet file. Name a file.")
    return joined(load_each(paths, root), paths)
