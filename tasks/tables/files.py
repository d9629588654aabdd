"""From a file to named columns of raw cells. The index of each frame holds its line or row numbers."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import python_calamine

from ...kernels.errors import InputError, unknown_name
from .limits import MOST_BYTES, check_size
from .names import tidy

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_HEAD_ROWS = 60


@dataclass
class RawTable:
    """`delimiter` is that of a text file. `notes` say what was left unread."""

    cells: pd.DataFrame
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)


def load(source: pd.DataFrame | str | Path) -> RawTable:
    if isinstance(source, pd.DataFrame):
        return RawTable(_numbered(source))
    path = Path(source).expanduser()
    try:
        if not path.exists() and path.parent.is_dir() and (near := _siblings(path)):
            raise unknown_name("file", path, near)
        if path.suffix.lower() in {".parquet", ".pq"}:
            return _parquet(path)
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is over the limit of {MOST_BYTES / 1e9} GB. Pass a sample of its rows.")
        return _workbook(path) if path.suffix.lower() in _WORKBOOKS else _text(path)
    except (OSError, csv.Error, pa.ArrowException, python_calamine.CalamineError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}. Pass a CSV, TSV, Parquet or Excel file.") from error


def _siblings(path: Path) -> list[Path]:
    return sorted(other for other in path.parent.iterdir() if other.suffix == path.suffix and other.is_file())


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    check_size(*frame.shape)
    if frame.index.name not in {"line", "row"}:
        named = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = frame.reset_index(named) if named else frame
        frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
    return _named(frame, list(frame.columns))


def _named(frame: pd.DataFrame, header: list[Any]) -> pd.DataFrame:
    names = [tidy(name) for name in header] + [""] * (frame.shape[1] - len(header))
    # A separator at the end of each line leaves a column with no name and no cells.
    used = [j for j in range(frame.shape[1]) if names[j] or any(map(tidy, frame.iloc[:, j].dropna()))]
    names = [names[j] or f"column {j + 1}" for j in used]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Two columns are named {twice[0]!r}. Rename one.")
    return frame.iloc[:, used].set_axis(names, axis=1)


def _parquet(path: Path) -> RawTable:
    with pyarrow.parquet.ParquetFile(path) as file:
        check_size(file.metadata.num_rows, len(file.schema_arrow))
        return RawTable(_numbered(file.read().to_pandas()))


def _workbook(path: Path) -> RawTable:
    with python_calamine.CalamineWorkbook.from_path(path) as book:
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    check_size(sheet.height, sheet.width)
    rows = sheet.to_python(skip_empty_area=False)
    top, notes = _find_header(rows[:_HEAD_ROWS], path)
    if sum(other.height > 1 for other in sheets) > 1:
        notes.append(f"The workbook's largest sheet, {sheet.name!r}, was read.")
    index = pd.RangeIndex(top + 2, len(rows) + 1, name="row")
    cells = pd.DataFrame(rows[top + 1 :], index=index, columns=range(len(rows[top])), dtype=object)
    header = [int(name) if isinstance(name, float) and name.is_integer() else name for name in rows[top]]
    return RawTable(_named(cells.mask(cells == "").apply(pd.Series.infer_objects), header), notes=notes)


def _text(path: Path) -> RawTable:
    readings = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1.0)
    # Bytes are not valid UTF-8 by accident, however odd its letters look to the detector.
    decoded = next((r for r in readings if r.encoding == "utf_8" and r.multi_byte_usage), readings.best())
    if decoded is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    data = str(decoded).encode()
    del decoded, readings
    head = io.StringIO(data[:2_000_000].decode(errors="ignore"), newline="")
    lines = list(islice(head, _HEAD_ROWS))
    # The later lines are past any title, and a long sample only makes the sniffer slow.
    sample = "".join([line for line in lines if line.strip()][-20:]).replace("\0", "")
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    delimiter = (dialect and dialect.delimiter) or ","
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, ends = [], []
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    top, notes = _find_header(rows, path)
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
    check_size(data.count(b"\n") - ends[top], width)
    body = pa.py_buffer(data)[len("".join(lines[: ends[top]]).encode()) :]
    if not body.size:
        return RawTable(_named(pd.DataFrame(columns=range(width)), header), delimiter)
    cells, remarks = _split(body, delimiter, width, first_line=ends[top] + 1)
    return RawTable(_named(cells, header), delimiter, notes + remarks)


def _split(body: pa.Buffer, delimiter: str, width: int, first_line: int) -> tuple[pd.DataFrame, list[str]]:
    """Every cell as text. A line of another width is an error, unless it is blank or a remark."""
    skipped: list[Any] = []
    broken: list[Any] = []

    def on_odd_line(row: Any) -> str:
        harmless = not row.text.strip(f"{delimiter} \t\x1a") or (
            row.actual_columns == 1 and not row.text[0].isdigit() and "\n" not in row.text
        )
        (skipped if harmless else broken).append(row)
        return "skip" if harmless else "error"

    names = [str(j) for j in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            body,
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
    except pa.ArrowInvalid as error:
        if not broken:
            raise
        raise InputError(
            f"Line {first_line + broken[0].number - 1} has {broken[0].actual_columns} cells, but the header "
            f"has {width}. Mend that line, and put quotes round any cell that holds {delimiter!r}."
        ) from error
    lines = np.delete(np.arange(len(table) + len(skipped)), [row.number - 1 for row in skipped]) + first_line
    remarks = [first_line + row.number - 1 for row in skipped if re.search(r"\w", row.text)]
    notes = (
        [f"Lines that hold one cell were skipped: {len(remarks):,}, from line {remarks[0]}."]
        if remarks
        else []
    )
    return table.to_pandas().set_axis(pd.Index(lines, name="line")), notes


def _find_header(rows: list[list[Any]], path: Path) -> tuple[int, list[str]]:
    """The first row that names nearly every column. Titles and remarks above it fill only a few."""
    filled = [{j for j, cell in enumerate(row) if str(cell).strip()} for row in rows]
    if not any(filled):
        raise InputError(f"{path} is empty. Pass a table with a header and rows.")
    sizes = sorted(len(cells) for cells in filled if cells)
    usual = sizes[(len(sizes) - 1) * 3 // 4]
    # Data frames are often saved with no name over their first column.
    top = next(i for i, cells in enumerate(filled) if cells and len(cells | {0}) >= 0.75 * usual)
    if all(re.fullmatch(r"[-+\d.,e ]*\d", str(rows[top][j])) for j in filled[top]) and not any(
        [str(cell) for cell in rows[top][start:]][:3] == ["0", "1", "2"] for start in (0, 1)
    ):
        raise InputError(f"Line {top + 1} of {path} holds numbers. Add a header that names every column.")
    return top, [f"The header is on line {top + 1}; the lines above it were skipped."] if any(
        filled[:top]
    ) else []
