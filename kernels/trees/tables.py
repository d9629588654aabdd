"""Rows that answer a run of splits alike get the same values: integrate once a pattern, then look up."""

from typing import NamedTuple

import numpy as np

from .nodes import NUMBER, Records, goes_left, part

BITS = 16  # the most splits in one pattern
PAD = 16  # tables are whole vectors long, so that no loop over them has a scalar tail


class Tables(NamedTuple):
    """Tables that wait to be added to the output. Each slot has a linked list of its own."""

    values: np.ndarray  # the tables, end to end
    terms: np.ndarray  # (any, 3): where a table starts, its row of `codes`, the slot's term before or -1
    codes: np.ndarray  # (runs, rows): each row's place in the tables of a run
    last: np.ndarray  # (slots,): the slot's newest term, or -1
    offsets: np.ndarray  # (slots,): where that term's table starts
    used: np.ndarray  # (3,): how many values, terms and rows of codes are taken
    numbers: np.ndarray  # (2 ** BITS,): one more than a pattern's code; zero between uses
    examples: np.ndarray  # a row with each pattern
    answers: np.ndarray  # (BITS, rows): to the newest split at each level

    @staticmethod
    def empty(slots: int, rows: int) -> "Tables":
        one_run = min(slots, BITS * (BITS + 1) // 2) * (rows + PAD)
        return Tables(
            np.empty(one_run + min(slots * 4096, 2**23)),
            np.empty((2**16, 3), np.int64),
            np.empty((min(max(slots, 16), 256), rows), np.uint16),
            np.full(slots, -1, np.int64),
            np.empty(slots, np.int64),
            np.zeros(3, np.int64),
            np.zeros(2**BITS, np.uint16),
            np.empty(rows + PAD, np.uint32),
            np.empty((BITS, rows), np.uint16),
        )


@part
def answer(node: Records, words: np.ndarray, column: np.ndarray, answers: np.ndarray) -> None:
    """Set one bit a row that tells the two sides of the split apart."""
    threshold = node.threshold
    if node.kind != NUMBER:
        for r in range(len(column)):
            answers[r] = goes_left(node, words, column[r])
    elif node.missing_left:
        for r in range(len(column)):
            answers[r] = column[r] > threshold
    else:
        for r in range(len(column)):
            answers[r] = column[r] <= threshold


@part
def number_patterns(tables: Tables, patterns: np.ndarray, start: int, spare: np.ndarray) -> int:
    """Replace the patterns by codes from 0, and keep an example row of each. Returns the tables' length."""
    numbers, examples = tables.numbers, tables.examples
    count = 0
    for r in range(len(patterns)):
        pattern = patterns[r]
        if numbers[pattern] == 0:
            examples[count], spare[count] = start + r, pattern
            count += 1
            numbers[pattern] = count
        patterns[r] = numbers[pattern] - 1
    for code in range(count):
        numbers[spare[code]] = 0
    while count % PAD:
        examples[count] = start
        count += 1
    return count


@part
def open_table(tables: Tables, slot: int, length: int) -> None:
    """Give the slot a table of zeros for the run in hand, unless it has one."""
    used, terms, last = tables.used, tables.terms, tables.last[slot]
    if last >= 0 and terms[last, 1] == used[2]:
        return
    terms[used[1], 0], terms[used[1], 1], terms[used[1], 2] = used[0], used[2], last
    tables.last[slot], tables.offsets[slot] = used[1], used[0]
    table = tables.values[used[0] :]
    for code in range(length):
        table[code] = 0.0
    used[0] += length
    used[1] += 1


@part
def flush(tables: Tables, out: np.ndarray, offsets: np.ndarray, start: int, count: int) -> None:
    """Add every table to `count` rows of its slot. Slot by slot, so that the sums stay in the cache."""
    values, terms, codes = tables.values, tables.terms, tables.codes
    for slot in range(len(offsets)):
        a = tables.last[slot]
        tables.last[slot] = -1
        into = out[offsets[slot] + start :]
        while a >= 0:
            b = terms[a, 2]
            c = terms[b, 2] if b >= 0 else -1
            d = terms[c, 2] if c >= 0 else -1
            table_a, codes_a = values[terms[a, 0] :], codes[terms[a, 1]]
            if b < 0:
                for r in range(count):
                    into[r] += table_a[codes_a[r]]
                break
            table_b, codes_b = values[terms[b, 0] :], codes[terms[b, 1]]
            if d < 0:
                for r in range(count):
                    into[r] += table_a[codes_a[r]] + table_b[codes_b[r]]
                a = c
                continue
            table_c, codes_c = values[terms[c, 0] :], codes[terms[c, 1]]
            table_d, codes_d = values[terms[d, 0] :], codes[terms[d, 1]]
            for r in range(count):
                half = table_a[codes_a[r]] + table_b[codes_b[r]]
                into[r] += half + (table_c[codes_c[r]] + table_d[codes_d[r]])
            a = terms[d, 2]
    tables.used[0], tables.used[1], tables.used[2] = 0, 0, 0
