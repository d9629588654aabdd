"""XGBoost's binary JSON. Its text form takes ten times as long to write and parse: longer than the kernel."""

from typing import Any

import numpy as np

_NUMBERS = {
    ord(marker): np.dtype(dtype)
    for marker, dtype in zip("iUIlLdD", ["i1", "u1", ">i2", ">i4", ">i8", ">f4", ">f8"], strict=True)
}


def key(name: str) -> bytes:
    """An object's key as XGBoost writes it."""
    return b"L" + len(name).to_bytes(8) + name.encode()


def decode(raw: bytes, at: int = 0) -> tuple[Any, int]:
    """The value that starts at `at`, and where it ends. A typed array comes back as a NumPy array."""
    marker, at = raw[at : at + 1], at + 1
    if marker == b"S":
        return _text(raw, at)
    if marker == b"{":
        members = {}
        while raw[at] != ord("}"):
            name, at = _text(raw, at)
            members[name], at = decode(raw, at)
        return members, at + 1
    if marker == b"[" and raw[at] == ord("$"):
        dtype, (count, at) = _NUMBERS[raw[at + 1]], decode(raw, at + 3)
        return np.frombuffer(raw, dtype, count, at), at + count * dtype.itemsize
    if marker == b"[":
        count, at = decode(raw, at + 1)
        items = [None] * count
        for index in range(count):
            items[index], at = decode(raw, at)
        return items, at
    dtype = _NUMBERS[marker[0]]
    return np.frombuffer(raw, dtype, 1, at).item(), at + dtype.itemsize


def _text(raw: bytes, at: int) -> tuple[str, int]:
    length, at = decode(raw, at)
    return raw[at : at + length].decode(), at + length


def gather(raw: bytes, at: int, objects: int, names: list[str]) -> tuple[dict[str, Any], int]:
    """The named typed arrays of the next `objects` objects, and where the last one ends.

    `names` are in the objects' order. Each gives its arrays joined, and their lengths.
    """
    fields = [(name, key(name) + b"[$", []) for name in names]
    dtypes = dict.fromkeys(names, np.dtype(np.int32))
    for _ in range(objects):
        for name, marker, pieces in fields:
            at = raw.index(marker, at) + len(marker) + 11  # past the type, "#L" and the count
            dtype = dtypes[name] = _NUMBERS[raw[at - 11]]
            start, at = at, at + int.from_bytes(raw[at - 8 : at]) * dtype.itemsize
            pieces.append(raw[start:at])
    arrays = {}
    for name, _, pieces in fields:
        dtype = dtypes[name]
        lengths = np.fromiter(map(len, pieces), np.int64, objects) // dtype.itemsize
        arrays[name] = np.frombuffer(b"".join(pieces), dtype).astype(dtype.newbyteorder("=")), lengths
    return arrays, at
