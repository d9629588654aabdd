"""Excel and OpenDocument workbooks."""

import re
import zipfile
from functools import partial, reduce
from pathlib import Path

import pandas as pd
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from ...kernels.errors import InputError
from .limits import check_size
from .raw import HEAD_ROWS, RawTable, find_header, named

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*><(?!/)')
_HARMLESS_AREA = 2_000_000


def read_workbook(path: Path) -> RawTable:
    """The largest sheet that is not hidden."""
    _refuse_far_cells(path)
    with CalamineWorkbook.from_path(path) as book:
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown or book.sheet_names]
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    check_size(*(last + 1 for last in sheet.end or (0, 0)))
    rows = sheet.to_python(skip_empty_area=False)
    top, notes = find_header(rows[:HEAD_ROWS], path)
    if sum(other.height > 1 for other in sheets) > 1:
        notes.append(f"The workbook's largest sheet, {sheet.name!r}, was read.")
    index = pd.RangeIndex(top + 2, len(rows) + 1, name="row")
    cells = pd.DataFrame(rows[top + 1 :], index=index, columns=range(len(rows[top])), dtype=object)
    header = [int(name) if isinstance(name, float) and name.is_integer() else name for name in rows[top]]
    return RawTable(
        named(cells.mask(cells == "").apply(pd.Series.infer_objects), header), notes=notes, is_file=True
    )


def _refuse_far_cells(path: Path) -> None:
    """calamine holds the whole rectangle round a sheet's cells, so one stray cell can cost gigabytes."""
    if path.suffix.lower() not in {".xlsx", ".xlsm"}:
        return
    with zipfile.ZipFile(path) as archive:
        for sheet in archive.infolist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", sheet.filename):
                continue
            with archive.open(sheet) as file:
                head = tail = file.read(1 << 20)
                for block in iter(partial(file.read, 1 << 20), b""):
                    tail = tail[-(1 << 16) :] + block
            if not (cells := _FILLED_CELL.findall(head + tail)):
                continue
            letters = max((column for column, _ in cells), key=lambda column: (len(column), column))
            width = reduce(lambda number, letter: 26 * number + letter - ord("@"), letters, 0)
            # A filled cell takes some 25 bytes, so beyond this the rectangle is almost all empty.
            if width * (height := int(cells[-1][1])) > max(_HARMLESS_AREA, sheet.file_size):
                raise InputError(
                    f"A sheet of {path} reaches to {letters.decode()}{height}, far beyond its table. Delete "
                    "the stray cells, or save the table as CSV."
                )
