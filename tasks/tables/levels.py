"""Which spellings are one level, in the audit's table and in new rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal

import pandas as pd

from .names import tidy

_ALLELES = re.compile(r"(?:([a-z])(?:\W?\1)+\W?)+")
_NUMERAL = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,3})?")
# Enough clashes to tell sloppy typing from codes, however many identifiers a column holds.
_MOST_CLASHES = 2_000


def level_key(label: str) -> str:
    """What two spellings of one level share. Case is kept in genotypes such as AA, Aa and aa."""
    folded = tidy(label).casefold()
    if re.fullmatch(r"-?\d+\.0+", folded):
        return folded.partition(".")[0]
    return tidy(label) if re.fullmatch(r"([a-z])\1", folded) else folded


def level_keys(text: pd.Series) -> pd.Series:
    """`level_key` of each trimmed cell."""
    keys = text.str.lower()
    careful = text.str.contains(r"^..$|\.0+$|[^ -~]")
    keys[careful] = text[careful].map(level_key)
    return keys


def case_has_meaning(text: pd.Series, keys: pd.Series) -> bool:
    """Whether the distinct cells are genotypes or codes such as aB and Ab, and not words typed carelessly."""
    if len(text) <= _MOST_CLASHES and any(re.fullmatch(r"(?i)([a-z])[/|]\1", cell) for cell in text):
        return True
    clashing = keys[keys.duplicated(keep=False)].sort_values().head(_MOST_CLASHES)
    alike = defaultdict(set)
    for key, cell in zip(clashing, text[clashing.index], strict=True):
        alike[key].add(cell)
    return any(len(cells) > 1 and _are_codes(key, cells) for key, cells in alike.items())


def _are_codes(key: str, cells: set[str]) -> bool:
    mixed = cells - {key.lower(), key.upper()}
    if _ALLELES.fullmatch(key):
        return bool(mixed)
    # Each word of a name may be in capitals, in small letters or capitalised. McLean is one oddity.
    odd = [cell for cell in mixed if re.search("[a-z][A-Z]", cell)]
    if re.search(r"[a-z]{5}", key):
        return False
    return len(odd) > 1 or (len(odd) == 1 and (len(key) <= 3 or bool(re.search(r"\d", key))))


class KnownLevels:
    """Finds the model's level for one cell, with no regard to any other cell."""

    def __init__(self, levels: Sequence[str], fold_case: bool) -> None:
        self.levels, self.fold_case = levels, fold_case
        self._by_key: dict[Callable[[str], Hashable], dict[Hashable, list[str]]] = {}

    def matches(self, cell: str, stored: bool) -> list[str]:
        """The levels that the cell may be. A `stored` number or truth value has lost its spelling."""
        if stored:
            keys = [_float] if _NUMERAL.fullmatch(cell) and len(cell) <= 15 else [str, _float, str.casefold]
        else:
            keys = [str, tidy, *[level_key] * self.fold_case, _decimal]
        for key in keys:
            if key not in self._by_key:
                self._by_key[key] = defaultdict(list)
                for level in self.levels:
                    self._by_key[key][key(level)].append(level)
            if found := self._by_key[key].get(key(cell)):
                return found
        return []


def _decimal(label: str) -> Decimal | str:
    """The code 01234 is 1234 once a spreadsheet has held it."""
    return Decimal(label.strip().replace(",", ".")) if _NUMERAL.fullmatch(label.strip()) else label


def _float(label: str) -> float | str:
    return float(value) if isinstance(value := _decimal(label), Decimal) else label
