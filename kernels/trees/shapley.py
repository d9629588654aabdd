"""Exact TreeSHAP: cut each tree into runs of splits and tabulate them, or integrate it row by row."""

import numpy as np

from .integral import CHUNK, Path, integrate
from .nodes import CATEGORY, kernel, part
from .plan import Plan, plan_tree
from .tables import BITS, Tables, flush, mark, number_patterns, open_table

BLOCK = 16384  # rows that share tables; a pattern's code must fit 16 bits


def add_shapley(
    nodes: np.ndarray,
    roots: np.ndarray,
    words: np.ndarray,
    depth: int,
    columns: np.ndarray,
    value_slots: np.ndarray,
    pair_slots: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add phi_i to out[value_slots[i]] and Phi_ij to out[pair_slots[i, j]], for columns (features, rows).

    `out` is (slots, rows) and contiguous. A slot of -1 is skipped. `value_slots` is -1 everywhere or
    nowhere, and `pair_slots` is symmetric or empty.
    """
    (features, rows), slots = columns.shape, len(out)
    if not (depth and rows and slots):
        return
    splits = int(np.diff(roots, append=len(nodes)).max()) // 2
    blocks = -(-rows // BLOCK)
    size = -(-rows // blocks)
    plan, path = Plan.empty(splits, depth, features), Path.empty(depth, features)
    tables, offsets = Tables.empty(slots, size), np.arange(slots) * rows
    members, ends = np.empty((2, splits), np.int64)
    counts, spare = np.zeros(features, np.int64), np.empty(size, np.uint16)
    for start in range(0, rows, size):
        block = np.arange(start, min(start + size, rows), dtype=np.uint32)
        _add_block(
            *(nodes, roots, words, columns, block, value_slots, pair_slots, out.reshape(-1), offsets),
            *(plan, path, tables, members, ends, counts, spare),
        )


@part
def _list_run(steps: np.ndarray, first: int, end: int, members: np.ndarray) -> int:
    """List the ancestors of step `first`, then the live steps from it up to `end`. Returns how many."""
    count, index = steps[first].level, steps[first].parent
    while index >= 0:
        members[steps[index].level] = index
        index = steps[index].parent
    for index in range(first, end):
        if steps[index].live:
            members[count] = index
            count += 1
    return count


@part
def _cut(
    nodes: np.ndarray,
    steps: np.ndarray,
    points: int,
    rows: int,
    slots: int,
    members: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
) -> bool:
    """Cut the steps into runs with few patterns, setting ends[first]. Returns whether tables would pay.

    The costs are rough cycles a row. They choose between two exact methods, so they only affect speed.
    """
    by_rows, by_tables, first = 0.0, 0.0, np.int64(0)
    while first < len(steps):
        if not steps[first].live:
            first += 1
            continue
        size = _list_run(steps, first, first + 1, members)
        if size > BITS:
            return False
        cells, work, targets, features, end, position = 1.0, 0.0, 0, 0, first, 0
        while position < size:
            step = steps[members[position]]
            # k thresholds cut a number into k + 1 cells, while each set may halve every cell.
            seen = counts[step.feature]
            cells_then = cells * (2.0 if nodes[step.node].kind == CATEGORY else (seen + 2) / (seen + 1))
            if members[position] > first and cells_then > rows / 12:
                break
            own_targets = step.last_target - step.first_target
            cost = 3 + 1.5 * points + 1.5 * own_targets * ((points + 3) // 4)
            cells, work, targets, features = (
                cells_then,
                work + cost,
                targets + own_targets,
                features + (seen == 0),
            )
            counts[step.feature] += 1
            position += 1
            if position == size:
                by_rows += cost
                end = members[position - 1] + 1
                while end < len(steps) and not steps[end].live:
                    end += 1
                if end < len(steps) and size < BITS:
                    members[size] = end
                    size += 1
        for position in range(size):
            counts[steps[members[position]].feature] = 0
        looks = min(targets, min(slots, features * (features + 1) // 2))
        by_tables += 2 + 0.5 * size + looks + work * min(1.0, (cells / 2 + 32) / rows)
        ends[first] = end
        first = end
    return by_tables < by_rows


@kernel
def _add_block(
    nodes: np.ndarray,
    roots: np.ndarray,
    words: np.ndarray,
    columns: np.ndarray,
    block: np.ndarray,
    value_slots: np.ndarray,
    pair_slots: np.ndarray,
    out: np.ndarray,
    offsets: np.ndarray,
    plan: Plan,
    path: Path,
    tables: Tables,
    members: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
    spare: np.ndarray,
) -> None:
    start, count, used = np.int64(block[0]), len(block), tables.used
    most_terms = min(len(offsets), BITS * (BITS + 1) // 2)
    for tree in range(len(roots)):
        if nodes[roots[tree]].left < 0:
            continue
        length, points = plan_tree(plan, nodes, roots[tree], value_slots, pair_slots)
        steps = plan.steps[:length]
        tabulate = _cut(nodes, steps, points, count, len(offsets), members, ends, counts)
        first = np.int64(0)
        while first < length:
            if not steps[first].live:
                first += 1
                continue
            end = ends[first] if tabulate else length
            run = members[: _list_run(steps, first, end, members)]
            rows, into, places, shift = block, out, offsets, start
            if tabulate:
                patterns = tables.codes[used[2]][:count]
                for r in range(count):
                    patterns[r] = 0
                for position in range(len(run)):
                    step = steps[run[position]]
                    mark(nodes[step.node], words, columns[step.feature][start : start + count], patterns)
                rows = tables.examples[: number_patterns(tables, patterns, start, spare)]
                for position in range(len(run)):
                    step = steps[run[position]]
                    for target in range(step.first_target, step.last_target):
                        open_table(tables, plan.targets[target, 0], len(rows))
                used[2] += 1
                into, places, shift = tables.values, tables.offsets, 0
            for at in range(0, len(rows), CHUNK):
                chunk = rows[at : at + CHUNK]
                integrate(
                    nodes, words, columns, chunk, plan, run, first, points, path, into, places, shift + at
                )
            if (
                used[0] + most_terms * len(tables.examples) > len(tables.values)
                or used[1] + most_terms > len(tables.terms)
                or used[2] == len(tables.codes)
            ):
                flush(tables, out, offsets, start, count)
            first = end
    flush(tables, out, offsets, start, count)


@kernel
def leave_main_effects(out: np.ndarray, moves: np.ndarray) -> None:
    """Take each pair from its features' values, and copy it to its mirror image.

    A row of `moves` holds four slots: the pair, its two values, and the mirror (or the pair again).
    """
    for move in range(len(moves)):
        pair, mirror = out[moves[move, 0]], out[moves[move, 3]]
        first, second = out[moves[move, 1]], out[moves[move, 2]]
        for r in range(len(pair)):
            first[r] -= pair[r]
            second[r] -= pair[r]
        if moves[move, 3] != moves[move, 0]:
            for r in range(len(pair)):
                mirror[r] = pair[r]
