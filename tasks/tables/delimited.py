"""Text files: CSV, TSV and columns separated by spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ...kernels.errors import InputError
from .limits import check_size
from .raw import HEAD_ROWS, TEXT, RawTable, find_header, named
from .records import Block, blocks

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_DELIMITERS = [",", ";", "\t", "|"]
_SAMPLE = 1 << 20
BLOCK = 1 << 19
"""The characters that are parsed at a time. More would not stay in the processor's cache."""


class Part(NamedTuple):
    """Cells as text, each row's line, and notes on what has been skipped up to here."""

    table: pa.Table
    lines: np.ndarray
    notes: list[str]

    @staticmethod
    def joined(parts: "list[Part]") -> "Part":
        table = pa.concat_tables(part.table for part in parts)
        return Part(table, np.concatenate([part.lines for part in parts]), parts[-1].notes)

    def frame(self) -> pd.DataFrame:
        columns = {
            name: pd.arrays.ArrowStringArray(self.table[name], dtype=TEXT) for name in self.table.column_names
        }
        return pd.DataFrame(columns, pd.Index(self.lines, name="line"), copy=False)


def read_text(path: Path) -> RawTable:
    file = TextFile(path)
    waiting = list(file.blocks(BLOCK))[::-1]
    check_size(sum(len(block.lines) for block in waiting), file.width)
    parts = list(file.parts(waiting.pop() for _ in range(len(waiting))))
    if not parts:
        return RawTable(
            named(pd.DataFrame(columns=range(file.width)), file.header), file.delimiter, is_file=True
        )
    whole = Part.joined(parts)
    return RawTable(named(whole.frame(), file.header), file.delimiter, whole.notes, is_file=True)


class TextFile:
    """The layout that the first lines show. The rows below can be read in blocks, and more than once."""

    def __init__(self, path: Path) -> None:
        self._path, self._piped = path, None if path.is_file() else path.read_bytes()
        self._encoding = _encoding(self._bytes, path)
        with self._text() as file:
            lines = _head(file.read(2 * _SAMPLE).encode(errors="replace").decode())
        self._written = _delimiter(lines)
        self.delimiter = delimiter = self._written.replace(" ", "\t")
        if self._written == " ":
            lines = _head(_with_tabs("".join(lines)))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows, ends = [], []
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
        top, self._notes = find_header(rows, path)
        self._above = ends[top]
        self.header, self.width = _columns(rows[top], rows[top + 1 :], delimiter)

    def _bytes(self) -> IO[bytes]:
        return self._path.open("rb") if self._piped is None else io.BytesIO(self._piped)

    def _text(self) -> IO[str]:
        errors = "surrogatepass" if "16" in self._encoding else "surrogateescape"
        return io.TextIOWrapper(self._bytes(), self._encoding, errors, newline="")

    def blocks(self, size: int) -> Iterator[Block]:
        """The records below the header, about `size` characters at a time."""
        spaced = self._written == " "
        with self._text() as file:
            for data, lines in blocks(file, self._written, None if spaced else self.width, size):
                data = _with_tabs(data.decode()).encode() if spaced else data
                if (above := self._above + 1 - lines[0]) > 0:
                    data = data[sum(map(len, data.splitlines(keepends=True)[:above])) :]
                if data:
                    yield Block(data, lines[lines > self._above])

    def parts(self, blocks: Iterable[Block]) -> Iterator[Part]:
        """A line of another width is an error, unless it is blank or a remark. Rows above it come first."""
        count, first = 0, None
        for block in blocks:
            table, lines, remarks, fault = _split(block, self.delimiter, self.width)
            count, first = count + len(remarks), first or next(iter(remarks), None)
            note = f"Lines that hold one cell were skipped: {count:,}, from line {first}."
            yield Part(table, lines, self._notes + [note] * bool(count))
            if fault:
                raise fault


def _encoding(opened: Callable[[], IO[bytes]], path: Path) -> str:
    """That of the first stretch which is not plain ASCII."""
    with opened() as file:
        stretches = iter(lambda: file.read(_SAMPLE), b"")
        if not (sample := next((own for own in stretches if not own.isascii() or b"\0" in own), None)):
            return "utf_8"
        if b"\0" not in sample:
            # The sample may not end within a letter of UTF-8.
            sample += bytes(takewhile(range(0x80, 0xC0).__contains__, file.read(3)))
    import charset_normalizer

    readings = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0)
    # Bytes are not valid UTF-8 by accident, however odd its letters look to the detector.
    decoded = next((r for r in readings if r.encoding == "utf_8" and r.multi_byte_usage), readings.best())
    if decoded is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    return "utf_8_sig" if decoded.encoding == "utf_8" else decoded.encoding


def _head(text: str) -> list[str]:
    return list(islice(io.StringIO(text, newline=""), HEAD_ROWS))


def _columns(header: list[str], rows: list[list[str]], delimiter: str) -> tuple[list[str], int]:
    """The names, and the number of cells in a row."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    width = max(widths, key=lambda width: (widths[width], width == len(header)), default=len(header))
    if width == len(header) + 1 and any(row[-1].strip() for row in rows if len(row) == width):
        # With commas, it is more likely an unquoted one than the row names that R writes.
        return (header, len(header)) if delimiter == "," else (["", *header], width)
    return header, len(header) if width > len(header) + 1 or any(header[width:]) else width


def _delimiter(lines: list[str]) -> str:
    lines = [line.replace("\0", "") for line in lines if line.strip()]
    if len(lines) > 1 and not any(mark in lines[0] for mark in _DELIMITERS):
        header, *widths = (len(row) for row in _split_at_spaces(lines))
        # R writes no name over its row names.
        if header > 1 and set(widths) in ({header}, {header + 1}):
            return " "
    # The later lines are past any title, and a long sample only makes the sniffer slow.
    sample = "".join(lines[-20:])
    if sum(mark in sample for mark in _DELIMITERS) < 2:
        return max(_DELIMITERS, key=sample.count)
    import clevercsv

    dialect = clevercsv.Detector().detect(sample, delimiters=_DELIMITERS)
    return (dialect and dialect.delimiter) or max(_DELIMITERS, key=sample.count)


def _split_at_spaces(lines: Iterable[str]) -> Iterator[list[str]]:
    return csv.reader((f"{line.strip()}\n" for line in lines), delimiter=" ", skipinitialspace=True)


def _with_tabs(text: str) -> str:
    tabbed = io.StringIO()
    csv.writer(tabbed, delimiter="\t").writerows(_split_at_spaces(io.StringIO(text, newline="")))
    return tabbed.getvalue()


def _split(
    block: Block, delimiter: str, width: int
) -> tuple[pa.Table, np.ndarray, list[int], InputError | None]:
    """The rows above the first broken line, their lines, those of remarks, and the error for that line."""
    odd: list[Any] = []
    names, (data, lines) = [str(j) for j in range(width)], block
    table = pyarrow.csv.read_csv(
        # Arrow would drop a byte order mark from the start of each block.
        pa.py_buffer(b"\n" + data),
        # Rows are numbered only when they are read by one thread.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 2),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: odd.append(row) or "skip",
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.large_string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )[1:]
    if len(table) + len(odd) != len(lines):
        raise InputError("A quote takes in the rows below it. Write each quote within a cell twice.")
    skipped, remarks, fault = [], [], None
    for row in odd:
        at = row.number - 2
        is_remark = row.actual_columns == 1 and not row.text[0].isdigit() and "\n" not in row.text
        if row.text.strip(f"{delimiter} \t\x1a") and not is_remark:
            fault = InputError(
                f"Line {lines[at]} has {row.actual_columns} cells, but the header has {width}. Mend that "
                f"line, and put quotes round any cell that holds {delimiter!r}."
            )
            table, lines = table[: at - len(skipped)], lines[:at]
            break
        skipped.append(at)
        remarks += [int(lines[at])] * bool(re.search(r"\w", row.text))
    lines = np.delete(lines, skipped)
    # A line of separators is a row whose cells are all empty. A line with nothing on it is no row.
    if width > 1 and all(column.null_count for column in table.columns):
        kept = np.logical_or.reduce([column.is_valid().to_numpy() for column in table.columns])
        if not kept.all():
            written = data.splitlines()
            kept[~kept] = [bool(written[line - block.lines[0]]) for line in lines[~kept]]
            table, lines = table.filter(kept), lines[kept]
    return table, lines, remarks, fault
