"""A model of terms. Lines keep their ordinary coefficients, and the rest is shrunk as the data asks."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..sample import Sample
from .codings import Values
from .design import Columns
from .fit import Fit
from .term import Pair, Term, main_term, pair_term

# Only keeps a coefficient finite when a column separates the outcome.
WEAK_PRIOR = 3.0
_FIRST_PRIORS = {1: 0.3, 2: 0.1}


class Entry(NamedTuple):
    """A term in a fit. Its columns are divided by `spreads`."""

    term: Term
    shrunk: bool
    spreads: np.ndarray

    @classmethod
    def of(cls, term: Term, sample: Sample, *, shrunk: bool = True) -> "Entry":
        return cls(term, shrunk, term.spreads(sample.values))

    @classmethod
    def pair(cls, sample: Sample, pair: Pair) -> "Entry":
        return cls.of(pair_term(sample, pair), sample)

    def columns(self, values: Values) -> np.ndarray:
        return self.term.centred(values) / self.spreads

    def block(self, sample: Sample) -> Columns:
        return self.term.block(sample, self.spreads)


@dataclass(frozen=True)
class TermFit:
    entries: Mapping[Hashable, Entry]
    fit: Fit

    @classmethod
    def of(cls, sample: Sample, entries: Mapping[Hashable, Entry]) -> Self:
        priors = [_FIRST_PRIORS[len(e.term.factors)] if e.shrunk else WEAK_PRIOR for e in entries.values()]
        widths = np.array([e.term.width for e in entries.values()], dtype=int)
        fit = Fit.of(sample, {key: e.block(sample) for key, e in entries.items()}, np.repeat(priors, widths))
        return cls(entries, fit.tuned([key for key, entry in entries.items() if entry.shrunk]))

    @classmethod
    def additive(cls, sample: Sample) -> Self:
        """A smooth main effect for each feature, keyed by its index."""
        return cls.of(
            sample, {j: Entry.of(main_term(sample, j), sample) for j in range(len(sample.features))}
        )

    def with_term(self, key: Hashable, entry: Entry) -> Self:
        """Refitted with one more term, in place of any with its key."""
        model = self.without(key) if key in self.entries else self
        columns = entry.block(model.fit.sample)
        fit = (
            model.fit.extend_shrunk(key, columns)
            if entry.shrunk
            else model.fit.extend({key: columns}, WEAK_PRIOR)
        )
        return type(self)({**model.entries, key: entry}, fit)

    def with_pair(self, pair: Pair) -> Self:
        return self.with_term(pair, Entry.pair(self.fit.sample, pair))

    def without(self, key: Hashable) -> Self:
        return type(self)({k: own for k, own in self.entries.items() if k != key}, self.fit.without(key))

    def predict(self, rows: Sample, blocks: dict[Term, Columns] | None = None) -> np.ndarray:
        """eta for any rows. `blocks` keeps their columns for other models' predictions."""
        blocks = {} if blocks is None else blocks
        blocks |= {own.term: own.block(rows) for own in self.entries.values() if own.term not in blocks}
        return self.fit.predict({key: blocks[own.term] for key, own in self.entries.items()}, len(rows))

    def loss(self, rows: Sample, blocks: dict[Term, Columns] | None = None) -> np.ndarray:
        return rows.target.loss(self.predict(rows, blocks), rows.weights)
