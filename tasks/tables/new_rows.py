"""Rows that have been read for a saved model, and what did not fit in each."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa


class Levels(NamedTuple):
    """Each row's place in `names`, of which the last is None. A name may stand there more than once."""

    codes: np.ndarray
    names: list[str | None]


Typed = np.ndarray | Levels


@dataclass
class NewRows:
    """`encoded` is what a model's terms read."""

    index: pd.Index
    encoded: dict[str, np.ndarray] = field(default_factory=dict)
    typed: dict[str, Typed] = field(default_factory=dict)
    _flagged: list[tuple[np.ndarray, str | np.ndarray, str]] = field(default_factory=list)

    def flag(self, where: pd.Series | np.ndarray, text: str | np.ndarray, note: str) -> None:
        """`text` is for all the rows `where`, or for each. `note` follows their count."""
        if len(at := np.flatnonzero(where)):
            self._flagged.append((at, text, note))

    @property
    def flags(self) -> pa.Array:
        """What did not fit in each row, if anything."""
        places = np.zeros(len(self.index), dtype=np.intp)
        for at, _, _ in self._flagged:
            places[at] = 1
        flagged = np.flatnonzero(places)
        places[flagged], texts = np.arange(1, len(flagged) + 1), np.full(len(flagged) + 1, "", dtype=object)
        for at, text, _ in self._flagged:
            before = texts[places[at]]
            texts[places[at]] = np.where(before == "", before, before + "; ") + text
        return pa.array(texts.tolist(), pa.large_string()).take(places)

    def missing(self, name: str) -> np.ndarray:
        """A new level is not missing, even where it is encoded so."""
        if isinstance(own := self.typed[name], Levels):
            return np.array([level is None for level in own.names])[own.codes]
        return np.isnan(own)

    @property
    def counts(self) -> Counter[str]:
        """The rows that each note is about, in the order of the first of them."""
        return Counter({note: len(at) for at, _, note in sorted(self._flagged, key=lambda own: own[0][0])})

    @cached_property
    def values(self) -> pd.DataFrame:
        """Numbers, dates and categories, ready for `kernels.sample.features.encode`."""
        columns = {
            name: pd.Categorical(pd.array(own.names, dtype="str"))[own.codes]
            if isinstance(own, Levels)
            else own
            for name, own in self.typed.items()
        }
        return pd.DataFrame(columns, index=self.index, copy=False)
