"""The node record that every library's trees are read into, and where a value goes at a split."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any
from zlib import crc32

import numba
import numpy as np

from ..compiling import njit

# The kinds of split. A number goes left if it is at most `threshold`, and a category if it is in the
# node's set. NaN follows `missing_left`, and so does zero at a ZERO_IS_MISSING split.
NUMBER, ZERO_IS_MISSING, CATEGORY = 0, 1, 2

NODE = np.dtype(
    [
        ("threshold", np.float64),
        ("value", np.float64),  # what a leaf adds to the margin, with every tree weight applied
        ("cover", np.float64),  # the training weight that reached the node
        ("left", np.int32),  # -1 at a leaf
        ("right", np.int32),
        ("feature", np.int32),
        ("set_start", np.int32),  # the node's categories are the bits of words[set_start:][:set_words]
        ("set_words", np.int32),
        ("kind", np.uint8),
        ("missing_left", np.bool_),
    ],
    align=True,
)
# A record or an array of them. numba reads fields as attributes, which NumPy's types cannot express.
Records = Any

# The kernels allocate nothing, so they need no reference counts, which would cost more than their short
# loops. There is no fast-math: NaN must compare as it should, and sums must not depend on the processor.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PART_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
# A part of a kernel, which is cached within its callers and cannot be called from Python.
part: Callable[[Any], Any] = numba.njit(**_PART_OPTIONS)


def kernel(function: Any) -> Any:
    """Compile on first use, and cache on disk.

    numba misses a change to a part in another file, so the cache's name carries a digest of them all.
    """
    sources = (
        files(__name__.rpartition(".")[0]) / f"{name}.py" for name in ("nodes", "plan", "integral", "tables")
    )
    function.__qualname__ += f"_{crc32(b''.join(source.read_bytes() for source in sources)):08x}"
    return njit(**_OPTIONS)(function)


@part
def goes_left(node: Records, words: np.ndarray, x: Any) -> bool:
    if x != x or (node.kind == ZERO_IS_MISSING and x == 0):
        return node.missing_left
    if node.kind != CATEGORY:
        return x <= node.threshold
    if x < 0 or x >= 32 * node.set_words:
        return False
    code = int(x)
    return (words[node.set_start + (code >> 5)] >> (code & 31)) & 1 == 1


@part
def send_left(node: Records, words: np.ndarray, column: np.ndarray, rows: np.ndarray) -> int:
    """Move the `rows` that go left to the front, and count them. No branch follows a row's side."""
    count = np.uint64(0)
    for at in range(len(rows)):
        row = rows[at]
        rows[at] = rows[count]
        rows[count] = row
        count += np.uint64(goes_left(node, words, column[row]))
    return np.int64(count)  # pyright: ignore[reportReturnType]


@kernel
def add_leaves(
    nodes: Records,
    roots: np.ndarray,
    words: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    pending: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to out (rows,) the leaf that each row of columns (features, rows) reaches in each tree.

    `rows` lists them all, and is shuffled. `pending` is room for a node and its span of rows at each level.
    """
    for tree in range(len(roots)):
        index, start, end, waiting = roots[tree], 0, len(rows), 0
        while True:
            node = nodes[index]
            if node.left >= 0 and start < end:
                middle = start + send_left(node, words, columns[node.feature], rows[start:end])
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = node.right, middle, end
                index, end, waiting = node.left, middle, waiting + 1
                continue
            for at in range(start, end):
                out[rows[at]] += node.value
            if not waiting:
                break
            waiting -= 1
            index, start, end = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]


@kernel
def mean_and_depth(
    nodes: Records, roots: np.ndarray, reach: np.ndarray, queue: np.ndarray, level: np.ndarray
) -> tuple[float, int]:
    """The sum of the trees' means by cover, and their greatest depth, or -1 if a cover is negative.

    The other arguments are room for one number a node.
    """
    mean, depth, done, count = 0.0, 0, 0, len(roots)
    for tree in range(count):
        queue[tree], reach[tree], level[tree] = roots[tree], 1.0, 0
    while done < count:
        node, depth = nodes[queue[done]], level[done]
        if not node.cover >= 0:
            return 0.0, -1
        if node.left < 0:
            mean += reach[done] * node.value
        else:
            total = nodes[node.left].cover + nodes[node.right].cover
            for child in (node.left, node.right):
                share = nodes[child].cover / total if total > 0 else 0.5
                queue[count], reach[count], level[count] = child, reach[done] * share, depth + 1
                count += 1
        done += 1
    return mean, depth


def link(nodes: np.ndarray, sizes: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Set the children from numbers within each tree (negative at a leaf), and return the roots."""
    roots = np.cumsum(sizes) - sizes
    shift = np.repeat(roots, sizes)
    nodes["left"] = np.where(left < 0, -1, left + shift)
    nodes["right"] = np.where(left < 0, -1, right + shift)
    return roots


def pack_sets(nodes: np.ndarray, splits: np.ndarray, sizes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Make `splits` categorical, each with the next `sizes` of `codes` as its set, and return the words."""
    owner = np.repeat(np.arange(len(splits)), sizes)
    lengths = np.zeros(len(splits), np.int64)
    np.maximum.at(lengths, owner, codes // 32 + 1)
    starts = np.cumsum(lengths) - lengths
    words = np.zeros(lengths.sum(), np.uint32)
    np.bitwise_or.at(words, starts[owner] + codes // 32, np.uint32(1) << (codes % 32).astype(np.uint32))
    nodes["kind"][splits] = CATEGORY
    nodes["set_start"][splits] = starts
    nodes["set_words"][splits] = lengths
    return words
