"""Text files: CSV, TSV and columns separated by spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ...kernels.errors import InputError
from .limits import check_size
from .raw import HEAD_ROWS, RawTable, find_header, named

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_DELIMITERS = [",", ";", "\t", "|"]


def read_text(path: Path) -> RawTable:
    readings = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1.0)
    # Bytes are not valid UTF-8 by accident, however odd its letters look to the detector.
    decoded = next((r for r in readings if r.encoding == "utf_8" and r.multi_byte_usage), readings.best())
    if decoded is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    data = str(decoded).encode()
    del decoded, readings
    delimiter = _delimiter(_head(data))
    if delimiter == " ":
        data, delimiter = _with_tabs(data), "\t"
    lines = _head(data)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, ends = [], []
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    top, notes = find_header(rows, path)
    widths = Counter(len(row) for row in rows[top + 1 :] if any(map(str.strip, row)))
    header = rows[top]
    width = max(widths, key=lambda width: (widths[width], width == len(header)), default=len(header))
    if width == len(header) + 1 and any(row[-1].strip() for row in rows[top + 1 :] if len(row) == width):
        if delimiter == ",":  # more likely an unquoted comma than the row names that R writes
            width = len(header)
        else:
            header = ["", *header]
    elif width > len(header) + 1 or any(header[width:]):
        width = len(header)
    total = _count_lines(data)
    check_size(total - ends[top], width)
    if ends[top] > top + 1:
        _long_records(data, delimiter, width)
    start = len("".join(lines[: ends[top]]).encode())
    if start >= len(data):
        return RawTable(named(pd.DataFrame(columns=range(width)), header), delimiter, is_file=True)
    cells, remarks = _split(data, start, delimiter, width, range(ends[top] + 1, total + 1))
    return RawTable(named(cells, header), delimiter, notes + remarks, is_file=True)


def _head(data: bytes) -> list[str]:
    return list(islice(io.StringIO(data[:2_000_000].decode(errors="ignore"), newline=""), HEAD_ROWS))


def _delimiter(lines: list[str]) -> str:
    lines = [line.replace("\0", "") for line in lines if line.strip()]
    if len(lines) > 1 and not any(mark in lines[0] for mark in _DELIMITERS):
        header, *widths = (len(row) for row in _split_at_spaces(lines))
        # R writes no name over its row names.
        if header > 1 and set(widths) in ({header}, {header + 1}):
            return " "
    # The later lines are past any title, and a long sample only makes the sniffer slow.
    sample = "".join(lines[-20:])
    dialect = clevercsv.Detector().detect(sample, delimiters=_DELIMITERS)
    return (dialect and dialect.delimiter) or max(_DELIMITERS, key=sample.count)


def _split_at_spaces(lines: Iterable[str]) -> Iterator[list[str]]:
    return csv.reader((f"{line.strip()}\n" for line in lines), delimiter=" ", skipinitialspace=True)


def _with_tabs(data: bytes) -> bytes:
    _long_records(data, " ", None)
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(_split_at_spaces(io.StringIO(data.decode(), newline="")))
    return text.getvalue().encode()


def _long_records(data: bytes, delimiter: str, width: int | None) -> np.ndarray:
    """The numbers of the lines that continue a quoted cell. A quote that swallows rows is an error."""
    lines, continued, end = data.splitlines(), [], 0
    opening = re.compile(b'(?:^|%s)"' % re.escape(delimiter.encode()))
    for start, line in enumerate(lines):
        if start < end or not line.count(b'"') % 2 or not opening.search(line):
            continue
        rest = (lines[at].decode() + "\n" for at in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, strict=True)
        try:
            next(reader)
            stray = _are_rows(lines[start : start + reader.line_num], delimiter, width)
        except csv.Error:
            stray = True
        end = start + reader.line_num
        if stray and reader.line_num > 1:
            raise InputError(
                f"Line {start + 1} opens a quote that takes in the rows below it. Close or remove that quote."
            )
        continued += range(start + 2, end + 1)
    return np.array(continued, dtype=int)


def _are_rows(lines: list[bytes], delimiter: str, width: int | None) -> bool:
    """Whether each line would be a row on its own, as when one stray quote closes another."""
    filled = [line for line in lines if line.strip()]
    alike = (width or 0) > 3 or len({line[:1].isdigit() for line in filled}) == 1
    return alike and all(line.count(delimiter.encode()) + 1 == width for line in filled)


def _count_lines(data: bytes) -> int:
    returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return data.count(b"\n") + returns + (not data.endswith((b"\n", b"\r")))


def _split(
    data: bytes, start: int, delimiter: str, width: int, numbers: range
) -> tuple[pd.DataFrame, list[str]]:
    """Every cell as text. A line of another width is an error, unless it is blank or a remark.

    `numbers` are those of the lines from the byte `start` on.
    """
    skipped: list[Any] = []
    broken: list[Any] = []

    def on_odd_line(row: Any) -> str:
        harmless = not row.text.strip(f"{delimiter} \t\x1a") or (
            row.actual_columns == 1 and not row.text[0].isdigit() and "\n" not in row.text
        )
        (skipped if harmless else broken).append(row)
        return "skip" if harmless else "error"

    lines = np.arange(numbers.start, numbers.stop)
    names = [str(j) for j in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data)[start:],
            # Rows are numbered only when they are read by one thread.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_odd_line,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        lines = np.setdiff1d(lines, _long_records(data, delimiter, width))
        if not broken:
            raise
        raise InputError(
            f"Line {lines[broken[0].number - 1]} has {broken[0].actual_columns} cells, but the header "
            f"has {width}. Mend that line, and put quotes round any cell that holds {delimiter!r}."
        ) from None
    if len(table) + len(skipped) != len(lines):
        lines = np.setdiff1d(lines, _long_records(data, delimiter, width), assume_unique=True)
    if len(table) + len(skipped) != len(lines):
        raise InputError("A quote takes in the rows below it. Write each quote within a cell twice.")
    remarks = [lines[row.number - 1] for row in skipped if re.search(r"\w", row.text)]
    notes = [
        f"Lines that hold one cell were skipped: {len(remarks):,}, from line {at}." for at in remarks[:1]
    ]
    lines = np.delete(lines, [row.number - 1 for row in skipped])
    cells = table.to_pandas().set_axis(pd.Index(lines, name="line"))
    # A line of separators is a row whose cells are all empty. A line with nothing on it is no row.
    gaps = width > 1 and all(column.null_count for column in table.columns)
    if gaps and len(empty := cells.index[cells.isna().all(axis=1)]):
        written = data.splitlines()
        cells = cells.drop([line for line in empty if not written[line - 1]])
    return cells, notes
