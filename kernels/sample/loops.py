"""The compiled passes over a grid's rows. An empty `along` means that every row lies on a point."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..compiling import njit

LANES = 8
"""The columns of a panel, which one vector instruction handles together."""


def _typed_add_row(_: Any, out: Any, at: Any, factor: Any, source: Any, row: Any) -> Any:
    """out[at] += factor * source[row], for C-ordered (any, LANES) arrays. numba would leave it scalar."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), LANES)

        def address(place: int) -> Any:
            array = context.make_array(signature.args[place])(context, builder, arguments[place])
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [arguments[place + 1]])

        factors = ir.Constant(vector, None)
        for lane in range(LANES):
            factors = builder.insert_element(factors, arguments[2], ir.Constant(ir.IntType(32), lane))
        added = builder.fmul(factors, builder.load(address(3), align=8))
        builder.store(builder.fadd(builder.load(address(0), align=8), added), address(0), align=8)

    return types.void(out, types.intp, types.float64, source, types.intp), generate


_add_row: Any = intrinsic(_typed_add_row)


@njit(nogil=True)
def to_panel(columns: np.ndarray, start: int, weights: np.ndarray, panel: np.ndarray) -> None:
    for i in range(len(weights)):
        for k in range(len(columns)):
            panel[i, k] = weights[i] * columns[k, np.uintp(start + i)]


@njit(nogil=True)
def from_panel(panel: np.ndarray, start: int, stop: int, columns: np.ndarray) -> None:
    """It leaves zeros in the panel."""
    for i in range(stop - start):
        for k in range(len(columns)):
            columns[k, np.uintp(start + i)], panel[i, k] = panel[i, k], 0.0


@njit(nogil=True)
def add_panel_to_points(codes: np.ndarray, along: np.ndarray, panel: np.ndarray, totals: np.ndarray) -> None:
    for i in range(len(codes)):
        code = codes[i]
        if len(along):
            share = np.float64(along[i])
            _add_row(totals, code, 1 - share, panel, i)
            _add_row(totals, code + 1, share, panel, i)
        else:
            _add_row(totals, code, 1.0, panel, i)


@njit(nogil=True)
def add_table_to_panel(codes: np.ndarray, along: np.ndarray, table: np.ndarray, panel: np.ndarray) -> None:
    for i in range(len(codes)):
        code = codes[i]
        if len(along):
            share = np.float64(along[i])
            _add_row(panel, i, 1 - share, table, code)
            _add_row(panel, i, share, table, code + 1)
        else:
            _add_row(panel, i, 1.0, table, code)


@njit(nogil=True)
def add_to_points(codes: np.ndarray, along: np.ndarray, values: np.ndarray, totals: np.ndarray) -> None:
    for i in range(len(codes)):
        code, value = codes[i], values[i]
        if len(along):
            totals[code + np.uint16(1)] += along[i] * value
            value -= along[i] * value
        totals[code] += value


@njit(nogil=True)
def interpolated(codes: np.ndarray, along: np.ndarray, table: np.ndarray) -> np.ndarray:
    """(k, rows) from (k, points)."""
    found = np.zeros((len(table), len(codes)))
    for k in range(len(table)):
        add_to_rows(codes, along, table[k], found[k])
    return found


@njit(nogil=True)
def add_to_rows(codes: np.ndarray, along: np.ndarray, table: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(codes)):
        low = table[codes[i]]
        values[i] += low + along[i] * (table[codes[i] + np.uint16(1)] - low) if len(along) else low


@njit(nogil=True)
def add_to_two_way(
    a: np.ndarray,
    a_along: np.ndarray,
    b: np.ndarray,
    b_along: np.ndarray,
    values: np.ndarray,
    table: np.ndarray,
) -> None:
    one = np.uint16(1)
    for i in range(len(a)):
        lower, row, column = values[i], a[i], b[i]
        share = np.float64(b_along[i]) if len(b_along) else 0.0
        if len(a_along):
            upper = lower * a_along[i]
            lower -= upper
            table[row + one, column] += upper - upper * share
            if len(b_along):
                table[row + one, column + one] += upper * share
        table[row, column] += lower - lower * share
        if len(b_along):
            table[row, column + one] += lower * share


@njit(nogil=True)
def add_from_two_way(
    a: np.ndarray,
    a_along: np.ndarray,
    b: np.ndarray,
    b_along: np.ndarray,
    table: np.ndarray,
    values: np.ndarray,
) -> None:
    down, right = np.uint16(len(a_along) > 0), np.uint16(len(b_along) > 0)
    for i in range(len(a)):
        row, column = a[i], b[i]
        share = np.float64(b_along[i]) if right else 0.0
        lower = table[row, column] + share * (table[row, column + right] - table[row, column])
        if down:
            upper = table[row + down, column] * (1 - share) + share * table[row + down, column + right]
            lower += a_along[i] * (upper - lower)
        values[i] += lower


@njit(nogil=True)
def multiply_columns(left: np.ndarray, right: np.ndarray, cells: np.ndarray, out: np.ndarray) -> None:
    """out[k] = left[cells[k, 0]] * right[cells[k, 1]]"""
    for k in range(len(cells)):
        first, second = left[cells[k, 0]], right[cells[k, 1]]
        for i in range(out.shape[1]):
            out[k, i] = first[i] * second[i]
