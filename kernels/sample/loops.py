"""The compiled passes over a grid's rows. An empty `along` means that every row lies on a point."""

import numpy as np

from ..compiling import njit


@njit(nogil=True)
def located(points: np.ndarray, x: np.ndarray, off: int, codes: np.ndarray, along: np.ndarray) -> None:
    """The last point at or below each x, plus `off`. This bisection has no branch to mispredict."""
    last = len(points) - (2 if len(along) else 1)
    for start in range(0, len(x), 256):
        own, size = x[start : start + 256], last + 1
        places = np.zeros(len(own), np.uintp)
        while size > 1:
            half = np.uintp(size // 2)
            for i in range(len(own)):
                places[i] += half * np.uintp(points[places[i] + half] <= own[i])
            size -= size // 2
        for i, place in enumerate(places):
            codes[start + i] = place + np.uintp(off)
            if len(along):
                along[start + i] = (own[i] - points[place]) / (points[place + np.uintp(1)] - points[place])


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
