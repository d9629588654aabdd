"""The quick way for new rows: numbers that are stored as such, or written as a program writes them.

It gives up on a column if any cell needs a closer look, and otherwise gives just what that look would.
"""

from collections.abc import Collection
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
from pandas.api import types

from .cells import PERHAPS_ZERO, missing_numbers, missing_spellings
from .limits import LARGEST_NUMBER
from .numbers import as_floats
from .recipe import Reading

_call = pyarrow.compute.call_function
_PERHAPS_THOUSANDS = pyarrow.compute.MatchSubstringOptions(r"^[-+]?[1-9]\d{0,2}[.,]\d{3}(\D|$)")


def quick_numbers(
    column: pd.Series | np.ndarray,
    reading: Reading,
    missing: tuple[str, ...] | None,
    doubted: Collection[str | None],
) -> np.ndarray | None:
    """`doubted` are the decimal marks that the table has been shown not to use."""
    if reading.percent:
        return None
    if (kind := column.dtype.kind) in "fiu":
        if reading.mark == "," and reading.grouped and reading.whole and kind == "f":
            return None
        x = column if isinstance(column, np.ndarray) else _floats(column)
    else:
        is_text = isinstance(column, pd.Series) and types.infer_dtype(column) == "string"
        if not is_text or (x := _of_text(text_array(column), reading, missing, doubted)) is None:
            return None
    if missing:
        x = np.where(np.isin(x, missing_numbers(missing)), np.nan, x)
    return (
        None if len(x) and (np.fmax.reduce(x) > LARGEST_NUMBER or np.fmin.reduce(x) < -LARGEST_NUMBER) else x
    )


def _floats(column: pd.Series) -> np.ndarray:
    plain = isinstance(column.dtype, np.dtype)
    return np.asarray(column.values, float) if plain else column.to_numpy(float, na_value=np.nan)


def text_array(column: pd.Series | pa.ChunkedArray) -> pa.Array:
    if isinstance(cells := column, pd.Series):
        cells = pa.array(cells.array if isinstance(cells.dtype, pd.StringDtype) else cells, from_pandas=True)
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    return cells if cells.type == pa.large_string() else cells.cast(pa.large_string())


def text_bytes(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Of a `text_array`: where each cell begins and the last one ends, and all their bytes."""
    _, offsets, data = cells.buffers()
    ends = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
    return ends - ends[0] if ends[0] else ends, np.frombuffer(data or b"", np.uint8)[ends[0] : ends[-1]]


def _of_text(
    cells: pa.Array, reading: Reading, missing: tuple[str, ...] | None, doubted: Collection[str | None]
) -> np.ndarray | None:
    if not missing and (x := _parsed(cells, reading, doubted)) is not None:
        return x
    cells = _call("ascii_trim_whitespace", [cells])
    gaps = _call("is_in", [_call("ascii_lower", [cells])], _gaps(missing, reading.counts))
    return _parsed(_call("if_else", [gaps, pa.scalar(None, cells.type), cells]), reading, doubted)


@lru_cache(maxsize=16)
def _gaps(missing: tuple[str, ...] | None, counts: bool) -> pyarrow.compute.SetLookupOptions:
    unclear = PERHAPS_ZERO if counts and missing is None else ()
    codes = [code for code in missing_spellings(missing, number=True) if code not in unclear]
    return pyarrow.compute.SetLookupOptions(pa.array(codes, pa.large_string()))


def _parsed(cells: pa.Array, reading: Reading, doubted: Collection[str | None]) -> np.ndarray | None:
    in_doubt = reading.mark is None or reading.mark in doubted
    if in_doubt or reading.whole or reading.mark == ",":
        ends, codes = text_bytes(cells)
        text = codes.tobytes()
        signs = {sign for sign in ".," if sign.encode() in text}
        if len(signs) > 1 or (signs - {reading.mark} and not in_doubt):
            return None
        unsure = signs and (in_doubt or reading.whole)
        if unsure and _call("match_substring_regex", [cells], _PERHAPS_THOUSANDS).true_count:
            return None
        if "," in signs:
            # Arrow takes 1. and 1.e3 for numbers, and 1, and 1,e3 are none.
            if (codes[ends[1:] - 1] == ord(",")).any() or b"e" in text or b"E" in text:
                return None
            buffers = [None, pa.py_buffer(ends), pa.py_buffer(text.replace(b",", b"."))]
            if cells.null_count:
                buffers[0] = cells.is_valid().buffers()[1]
            cells = pa.Array.from_buffers(cells.type, len(cells), buffers)
    x = as_floats(cells)
    return None if x is None or np.count_nonzero(np.isnan(x)) > cells.null_count else x
