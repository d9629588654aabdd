"""Named columns of raw cells. The index of each frame holds its line or row numbers."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...kernels.errors import InputError
from .limits import check_size
from .names import tidy, within

HEAD_ROWS = 60
TEXT = pd.StringDtype("pyarrow", float("nan"))


@dataclass
class RawTable:
    """A table before its columns have types.

    Attributes
    ----------
    delimiter
        That of a text file.
    notes
        What was left unread.
    labels
        For each column with value labels, the label of each code.
    is_file
        Whether it is a text file or a sheet, which people pad with empty rows and totals.
    parts
        If it is several files, each one's path and line numbers.
    """

    cells: pd.DataFrame
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    is_file: bool = False
    parts: list[tuple[Path, pd.Index]] = field(default_factory=list)

    def located(self, error: InputError) -> InputError:
        """An error about a row of several files, with its file and its line there."""
        if place := re.search(r", row (\d+):", error.public):
            at = int(place[1]) - 1
            for path, lines in self.parts:
                if at < len(lines):
                    texts = (
                        t.replace(place[0], f", {lines.name} {lines[at]}:", 1)
                        for t in (str(error), error.public)
                    )
                    return within(path, InputError(*texts))
                at -= len(lines)
        return error


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """With its rows numbered from 1, and a named index as columns."""
    check_size(*frame.shape)
    if frame.index.name not in {"line", "row"} or frame.index.has_duplicates:
        own = [name for name in frame.index.names if name not in {None, "line", "row", *frame.columns}]
        frame = frame.reset_index(own) if own else frame
        frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
    return named(frame, list(frame.columns))


def named(frame: pd.DataFrame, header: list[Any]) -> pd.DataFrame:
    names = column_names(header, frame.shape[1], lambda j: is_filled(frame.iloc[:, j]))
    return frame.iloc[:, list(names)].set_axis(list(names.values()), axis=1)


def is_filled(column: pd.Series) -> bool:
    return any(map(tidy, column.dropna()))


def column_names(header: list[Any], width: int, filled: Callable[[int], bool]) -> dict[int, str]:
    """By position. A separator at the end of each line leaves a column with no name and no cells."""
    given = [tidy(name) for name in header] + [""] * (width - len(header))
    names = {j: given[j] or f"column {j + 1}" for j in range(width) if given[j] or filled(j)}
    if twice := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise InputError(f"Two columns are named {twice[0]!r}. Rename one.")
    return names


def header_of(frame: pd.DataFrame) -> tuple[Any, ...]:
    return tuple(np.asarray(frame.columns, dtype=object))


def is_plain(frame: pd.DataFrame) -> bool:
    """Whether its names are distinct and tidy text, and its index has none."""
    return frame.index.names == [None] and _are_tidy(header_of(frame))


@lru_cache(maxsize=16)
def _are_tidy(names: tuple[Any, ...]) -> bool:
    return len(set(names)) == len(names) and all(name and name == tidy(name) for name in names)


def find_header(rows: list[list[Any]], path: Path) -> tuple[int, list[str]]:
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
