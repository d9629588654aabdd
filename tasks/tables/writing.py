"""A file that appears whole or not at all, and chunks of rows written to it as CSV or Parquet."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet

from ...kernels.errors import InputError
from .quick import text_array, text_bytes

_call = pyarrow.compute.call_function
_FORMULA = pyarrow.compute.MatchSubstringOptions(r"^(?:[\t\r\n]|[\s\pZ\x0b\x1c-\x1f\x85]*[=+\-@])")
# With either decimal mark. Digits, points and commas can call nothing.
_NUMBER = pyarrow.compute.MatchSubstringOptions(r"^[+-][0-9.,]*$|^[+-][0-9.,]+[eE][+-]?[0-9]+$")
_MAY_START_ONE = np.array([not 32 < code < 127 or chr(code) in "=+-@" for code in range(256)])


def check_out(out: Path, inputs: dict[str, Path], example: str, *others: str) -> None:
    """`example` is a fitting name, and has the ending of the usual format. `others` are further endings."""
    for what, path in inputs.items():
        if out.exists() and path.exists() and out.samefile(path):
            raise InputError(f"{out} holds {what}, and would be overwritten. Name another file with --out.")
        if path.is_dir() and path.resolve() in out.resolve().parents and out.suffix.lower() in others:
            raise InputError(f"{path} holds {what}. Name a file outside it with --out.")
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file with --out, such as {out / example}.")
    if out.suffix.lower() not in ("", ending := Path(example).suffix, ".txt", *others):
        form = " or ".join([ending[1:].upper(), *(other[1:].title() for other in others[:1])])
        raise InputError(
            f"The output is written as {form}. Name a file such as {out.stem}{ending} with --out."
        )


@contextmanager
def whole_file(out: Path) -> Iterator[IO[bytes]]:
    """Nothing reaches `out` unless the block ends well. A device or a pipe is written to, not replaced."""
    try:
        if out.exists() and not out.is_file():
            with TemporaryFile() as file:
                yield file
                file.seek(0)
                with out.open("wb") as device:
                    shutil.copyfileobj(file, device)
            return
        out = out.resolve()
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent, prefix=".holdsup-") as scratch:
            with Path(scratch, out.name).open("wb") as file:
                yield file
            if out.exists():
                shutil.copymode(out, file.name)
            Path(file.name).replace(out)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"Cannot write {out}: {cause}. Name another file with --out.") from None


def write_parquet(tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    """There must be at least one table."""
    first = next(tables := iter(tables))
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def write_csv(tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    """Text is quoted, and gets a leading apostrophe if it would start a formula."""
    for at, table in enumerate(tables):
        names = _inert(pa.array(table.column_names, pa.large_string())).to_pylist()
        options = pyarrow.csv.WriteOptions(include_header=not at)
        pyarrow.csv.write_csv(pa.table([_cells(own) for own in table.columns], names), file, options)


def _cells(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    kind = column.type
    if pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64(), pa.date32()):
        return column
    if kind in (pa.string(), pa.large_string()):
        return _inert(text_array(column))
    return _inert(
        pa.array([own if own is None else str(own) for own in column.to_pylist()], pa.large_string())
    )


def _inert(cells: pa.Array) -> pa.Array:
    ends, codes = text_bytes(cells)
    if not len(codes):
        return cells
    # The comma, the minus, the point, the slash and the digits are neighbours.
    numerals = codes.min() >= ord(",") and codes.max() <= ord("9") and not (codes == ord("/")).any()
    first, filled = codes.take(ends[:-1], mode="clip"), ends[1:] > ends[:-1]
    if numerals and np.count_nonzero(codes == ord("-")) == np.count_nonzero(filled & (first == ord("-"))):
        return cells
    if not (doubtful := _MAY_START_ONE.take(first) & filled).any():
        return cells
    own = cells.filter(doubtful)
    formulas = [_call("match_substring_regex", [own], pattern) for pattern in (_FORMULA, _NUMBER)]
    if not (escaped := _call("and_not", formulas)).true_count:
        return cells
    before, between = (pa.scalar(text, cells.type) for text in ("'", ""))
    own = _call("if_else", [escaped, _call("binary_join_element_wise", [before, own, between]), own])
    return _call("replace_with_mask", [cells, pa.array(doubtful), own])
