"""The values of which a model has learnt nothing, and the words of the flags that name them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..model.codings import Flexible, Leaves
from ..sample.features import Feature
from .model import ReadableModel

FLAGS = "flags"
NEW_LEVEL = "new or rare level '{level}'"
LEVEL_LETTERS = 60
ALL_MISSING = "every feature is missing"


class Doubt(NamedTuple):
    """Numbers above (`side` 1) or below (-1) a `limit`; or else a special `code`; or else a missing value."""

    feature: Feature
    limit: float | None = None
    side: int = 0
    code: float | None = None

    def met(self, x: np.ndarray) -> np.ndarray:
        """(rows,) from encoded values."""
        if self.limit is None:
            return np.isnan(x) if self.code is None else x == self.code
        beyond = x > self.limit if self.side > 0 else x < self.limit
        return beyond & ~np.isin(x, self.feature.special) if self.feature.special else beyond

    @property
    def flag(self) -> str:
        if self.limit is None:
            return f"{self.feature.name}: {self._gap}, which training hardly saw"
        return f"{self.feature.name}: {self._beyond} the training range"

    @property
    def note(self) -> str:
        """What follows the count of such rows."""
        name = self.feature.name
        if self.limit is None:
            return f"have {name!r} {self._gap}, which training hardly saw. They get its average effect."
        edge = self.feature.label(self.limit)
        return f"have {name!r} {self._beyond} the training range, which ends at about {edge}."

    @property
    def _gap(self) -> str:
        return "missing" if self.code is None else f"coded {self.feature.label(self.code)}"

    @property
    def _beyond(self) -> str:
        return "above" if self.side > 0 else "below"


def doubts(model: ReadableModel) -> Iterator[Doubt]:
    """Feature by feature. Levels are left to the reader of the rows, which still has their text."""
    codings = [factor.coding for term in model.terms for factor in term.factors]
    ranges = model.ranges
    for feature in model.features:
        own = [c for c in codings if not isinstance(c, Leaves) and c.feature == feature.name]
        bases = [coding.basis if isinstance(coding, Flexible) else coding.flags for coding in own]
        # A model in format 1 has no ranges, but a spline's knots reach from end to end.
        span = ranges.get(feature.name) or next((b.knots for b in bases if b.knots), ())
        if span and not feature.period:
            yield from (Doubt(feature, span[0], -1), Doubt(feature, span[-1], 1))
        if bases and not any(basis.missing for basis in bases):
            yield Doubt(feature)
        seen = {level for basis in bases for level in basis.levels}
        yield from (Doubt(feature, code=code) for code in feature.special if bases and code not in seen)
