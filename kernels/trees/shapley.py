"""Exact TreeSHAP: cut each tree into runs of splits and tabulate them, or integrate it row by row."""

import numpy as np

from .integral import CHUNK, Path, integrate
from .nodes import CATEGORY, Records, kernel, part
from .plan import Plan, plan_tree
from .tables import BITS, Tables, answer, flush, number_patterns, open_table

BLOCK = 50_000  # rows that share tables; a pattern's code must fit 16 bits


def add_shapley(
    nodes: Records,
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
def _list_run(steps: Records, first: int, end: int, members: np.ndarray) -> int:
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
    nodes: Records,
    steps: Records,
    points: int,
    rows: int,
    slots: int,
    members: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
) -> bool:
    """Cut the steps into the cheapest runs, setting ends[first]. Returns whether tables would pay.

    The costs are rough cycles a row. They choose between two exact methods, so they only affect speed.
    """
    by_rows, by_tables, first = 0.0, 0.0, np.int64(0)
    while first < len(steps):
        if not steps[first].live:
            first += 1
            continue
        if steps[first].level >= BITS:
            return False
        size = _list_run(steps, first, first + 1, members)
        cells, work, own_work, targets, features, position = 1.0, 0.0, 0.0, 0, 0, 0
        best, best_cost, best_work = np.inf, 0.0, 0.0
        while position < size:
            step = steps[members[position]]
            # k thresholds cut a number into k + 1 cells, while each set may halve every cell.
            seen = counts[step.feature]
            cells *= 2.0 if nodes[step.node].kind == CATEGORY else (seen + 2) / (seen + 1)
            counts[step.feature] += 1
            features += seen == 0
            targets += step.last_target - step.first_target
            step_work = 3 + 1.5 * points + 1.5 * (step.last_target - step.first_target) * ((points + 3) // 4)
            work += step_work
            position += 1
            if position < size:
                continue
            own_work += step_work
            end = members[position - 1] + 1
            while end < len(steps) and not steps[end].live:
                end += 1
            most = min(slots, features * (features + 1) // 2)
            cost = 3 + 0.6 * min(targets, most) + work * min(1.0, (cells + 32) / rows)
            # The next run repeats its ancestors' tables, so a cut is cheaper high in the tree.
            above = steps[end].level if end < len(steps) else 0
            rate = (cost + 0.6 * min(above * (above + 1) // 2, most)) / own_work
            if rate < best:
                best, best_cost, best_work, ends[first] = rate, cost, own_work, end
            if end < len(steps) and size < BITS:
                members[size] = end
                size += 1
        for position in range(size):
            counts[steps[members[position]].feature] = 0
        by_rows, by_tables, first = by_rows + best_work, by_tables + best_cost, ends[first]
    return by_tables < by_rows


@kernel
def _add_block(
    nodes: Records,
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
                    answers = tables.answers[step.level]
                    # An earlier run has left the ancestors' answers at their levels.
                    if run[position] >= first:
                        answer(nodes[step.node], words, columns[step.feature][start : start + count], answers)
                    for r in range(count):
                        patterns[r] = 2 * patterns[r] + answers[r]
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
