"""A text file as blocks of whole records. A record is a line, or several if a quoted cell runs on."""

import csv
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from ...kernels.errors import InputError

_LONGEST_LINE = 1 << 24
_QUOTE, _FEED, _RETURN = b'"\n\r'


class Block(NamedTuple):
    """Records in UTF-8, and the number of the line on which each begins."""

    data: bytes
    lines: np.ndarray


def blocks(file: IO[str], delimiter: str, width: int | None, size: int) -> Iterator[Block]:
    """Of about `size` characters. Every record above a fault is given before the fault is raised.

    `file` must give a lone surrogate for bytes that are no text.
    """
    first, rest, ended = 1, b"", False
    while not ended:
        text, fault = file.read(size), None
        text += (last := file.readline(_LONGEST_LINE))
        ended = not text
        if len(last) == _LONGEST_LINE:
            text, fault = _lines_before(text, len(text) - len(last)), "is too long. Pass a table"
        try:
            data = rest + text.encode()
        except UnicodeEncodeError as error:
            data = rest + _lines_before(text, error.start).encode()
            fault = "is not in the encoding of the lines above it. Save the file as CSV in UTF-8"
        if _is_a_record_a_line(data, delimiter):
            count, rest, stray = _count_lines(data), b"", False
            starts = np.arange(count)
        else:
            starts, count, stray = _record_starts(data.splitlines(), delimiter, width, ended)
            rest = b"".join(data.splitlines(keepends=True)[count:])
        if count:
            yield Block(data[: len(data) - len(rest)], first + starts)
        first += count
        if stray:
            raise InputError(
                f"Line {first} opens a quote that takes in the rows below it. Close or remove that quote."
            )
        if fault:
            raise InputError(f"Line {first + _count_lines(rest)} {fault}.")


def _lines_before(text: str, at: int) -> str:
    return text[: max(text.rfind(end, 0, at) for end in "\r\n") + 1]


def _count_lines(data: bytes) -> int:
    codes = np.frombuffer(data, np.uint8)
    count = np.count_nonzero(codes == _FEED) + (data[-1:] not in b"\n")
    if b"\r" in data:
        count += np.count_nonzero((codes[:-1] == _RETURN) & (codes[1:] != _FEED))
    return int(count)


def _is_a_record_a_line(data: bytes, delimiter: str) -> bool:
    """A quick test that passes if each quote opens a cell or is doubled, and is closed on its line."""
    if b'"' not in data:
        return True
    codes = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(codes == _QUOTE)
    ends = np.flatnonzero((codes == _FEED) | (codes == _RETURN))
    opens = np.isin(codes[quotes[::2] - 1], [ord(delimiter), _QUOTE, _FEED, _RETURN])
    return bool(opens.all() and not (quotes.searchsorted(ends) % 2).any())


def _record_starts(
    lines: list[bytes], delimiter: str, width: int | None, ended: bool
) -> tuple[np.ndarray, int, bool]:
    """Where records begin, how many lines the whole ones fill, and whether a stray quote comes next."""
    mark = re.escape(delimiter.encode())
    quoted = b'"(?:[^"]++|"")*+'
    left_open = re.compile(b'(?:(?:%s"|(?!"))[^%s]*+%s)*+%s' % (quoted, mark, mark, quoted))
    starts, at = [], 0
    while at < len(lines):
        taken = 1
        if b'"' in lines[at] and left_open.fullmatch(lines[at]) and not (ended and at == len(lines) - 1):
            below = (lines[line].decode() + "\n" for line in range(at, len(lines)))
            reader = csv.reader(below, delimiter=delimiter, strict=True)
            try:
                next(reader)
            except csv.Error:
                return np.array(starts, dtype=int), at, ended or at + reader.line_num < len(lines)
            if _are_rows(lines[at : at + (taken := reader.line_num)], delimiter, width):
                return np.array(starts, dtype=int), at, True
        starts.append(at)
        at += taken
    return np.array(starts, dtype=int), at, False


def _are_rows(lines: list[bytes], delimiter: str, width: int | None) -> bool:
    """Whether each line would be a row on its own, as when one stray quote closes another."""
    filled = [line for line in lines if line.strip()]
    alike = (width or 0) > 3 or len({line[:1].isdigit() for line in filled}) == 1
    return alike and all(line.count(delimiter.encode()) + 1 == width for line in filled)
