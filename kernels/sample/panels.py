"""The compiled passes between a panel of rows and the stacked tables of four grids.

A panel and its tables are (any, LANES) or (any,), in C order. One vector instruction handles a row of them.
`alongs` is None if every row lies on a point.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..compiling import njit

LANES, GRIDS = 8, 4
_BLOCK = 256


def _on_rows(body: Callable[..., None]) -> Any:
    """A compiled function of (tables, places, shares, panel, i). numba would leave the rows scalar.

    The `body` gets the row's address in the panel, and for each grid those of its two points, and its share.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = LANES if signature.args[0].ndim == 2 else 1
        vector, first = ir.VectorType(ir.DoubleType(), lanes), ir.Constant(ir.IntType(32), 0)

        def address(argument: int, row: Any) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, arguments[argument])
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [row])

        def share(grid: int) -> Any:
            if signature.args[2] == types.none:
                return None
            own = builder.fpext(builder.extract_value(arguments[2], grid), ir.DoubleType())
            own = builder.insert_element(ir.Constant(vector, None), own, first)
            return builder.shuffle_vector(own, own, ir.Constant(ir.VectorType(first.type, lanes), None))

        lows = [address(0, builder.extract_value(arguments[1], grid)) for grid in range(GRIDS)]
        grids = [(low, builder.gep(low, [first.type(1)]), share(at)) for at, low in enumerate(lows)]
        body(builder, address(3, arguments[4]), grids)

    def typed(_: Any, tables: Any, places: Any, shares: Any, panel: Any, i: Any) -> Any:
        return types.void(tables, places, shares, panel, types.intp), generate

    return intrinsic(typed)


@_on_rows
def _scatter(builder: Any, row: Any, grids: list[tuple[Any, Any, Any]]) -> None:
    value, parts = builder.load(row, align=8), []
    for low, high, share in grids:
        upper = None if share is None else builder.fmul(share, value)
        parts += [(low, value)] if upper is None else [(low, builder.fsub(value, upper)), (high, upper)]
    for point, total in [(point, builder.fadd(builder.load(point, align=8), own)) for point, own in parts]:
        builder.store(total, point, align=8)


@_on_rows
def _gather(builder: Any, row: Any, grids: list[tuple[Any, Any, Any]]) -> None:
    total = builder.load(row, align=8)
    for low, high, share in grids:
        value = builder.load(low, align=8)
        if share is not None:
            value = builder.fadd(value, builder.fmul(share, builder.fsub(builder.load(high, align=8), value)))
        total = builder.fadd(total, value)
    builder.store(total, row, align=8)


@njit(nogil=True)
def passed(
    codes: Any, alongs: Any, tops: Any, start: int, panel: np.ndarray, tables: np.ndarray, to_points: bool
) -> None:
    """Adds the rows from `start` on to their points, or the reverse. `tops` are where the tables begin."""
    for i in range(len(panel)):
        at = np.uintp(start + i)
        places = (
            tops[0] + codes[0][at],
            tops[1] + codes[1][at],
            tops[2] + codes[2][at],
            tops[3] + codes[3][at],
        )
        if alongs is None:
            _scatter(tables, places, None, panel, i) if to_points else _gather(tables, places, None, panel, i)
        else:
            own = alongs[0][at], alongs[1][at], alongs[2][at], alongs[3][at]
            _scatter(tables, places, own, panel, i) if to_points else _gather(tables, places, own, panel, i)


@njit(nogil=True)
def to_panel(columns: np.ndarray, start: int, weights: np.ndarray, panel: np.ndarray) -> None:
    for first in range(0, len(panel), _BLOCK):
        block, own = panel[first : first + _BLOCK], weights[start + first :]
        for k in range(len(columns)):
            column = columns[k, start + first :]
            for i in range(len(block)):
                block[i, k] = own[i] * column[i]


@njit(nogil=True)
def from_panel(panel: np.ndarray, start: int, columns: np.ndarray) -> None:
    """It leaves zeros in the panel."""
    for first in range(0, len(panel), _BLOCK):
        block = panel[first : first + _BLOCK]
        for k in range(len(columns)):
            column = columns[k, start + first :]
            for i in range(len(block)):
                column[i] = block[i, k]
        block.fill(0.0)
