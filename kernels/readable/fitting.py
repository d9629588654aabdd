"""Fitting terms. Lines keep their ordinary coefficients, and what is flexible is shrunk as the data asks."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..glm import Fit
from ..sample import Sample
from .building import PAIR_COLUMNS, build
from .codings import by_name
from .links import Link, link_for
from .model import FittedTerm, ReadableModel
from .plan import Spec
from .term import ReadableTerm

# Only keeps a coefficient finite when a column separates the outcome.
WEAK_PRIOR = 3.0
_FIRST_PRIORS = {1: 0.3, 2: 0.1}
_MOST_CELLS = 60_000_000
_MOST_ROWS = 200_000


class Entry(NamedTuple):
    """A term in a fit. Its columns are divided by `spreads`."""

    term: ReadableTerm
    shrunk: bool
    spreads: np.ndarray

    @classmethod
    def of(cls, spec: Spec, sample: Sample) -> "Entry":
        term, shrunk = build(spec, sample)
        return cls(term, shrunk, term.spreads(by_name(sample.X, sample.features)))

    def columns(self, sample: Sample) -> np.ndarray:
        return self.term.centred(by_name(sample.X, sample.features)) / self.spreads


@dataclass(frozen=True)
class TermFit:
    entries: dict[Hashable, Entry]
    fit: Fit

    @classmethod
    def of(cls, sample: Sample, specs: Sequence[Spec]) -> Self:
        entries = {spec.key: Entry.of(spec, sample) for spec in specs}
        priors = [_FIRST_PRIORS[len(e.term.factors)] if e.shrunk else WEAK_PRIOR for e in entries.values()]
        widths = np.array([entry.term.width for entry in entries.values()], dtype=int)
        fit = Fit.of(
            sample, {key: e.columns(sample) for key, e in entries.items()}, np.repeat(priors, widths)
        )
        return cls(entries, tuned(fit, {key for key, entry in entries.items() if entry.shrunk}))

    def with_term(self, spec: Spec) -> Self:
        """Refitted with one more term, in place of any with its key."""
        entry = Entry.of(spec, self.fit.sample)
        fit = self.fit.without(spec.key) if spec.key in self.entries else self.fit
        columns = entry.columns(fit.sample)
        prior = fit.likeliest_prior(columns) if entry.shrunk else WEAK_PRIOR
        entries = {key: old for key, old in self.entries.items() if key != spec.key} | {spec.key: entry}
        return type(self)(entries, fit.extend({spec.key: columns}, prior))

    def model(self, target: str = "", horizon: float | None = None) -> ReadableModel:
        sample = self.fit.sample
        link = link_for(sample.target, self.fit.eta, sample.weights, horizon)
        return self.saved(target, link, np.r_[self.fit.intercept, self.fit.coef[1:]][None])

    def saved(self, target: str, link: Link, coef: np.ndarray) -> ReadableModel:
        """`coef` is (sums, columns of the design), the intercept first."""
        terms = []
        for key, (term, _, spreads) in self.entries.items():
            own = coef[:, self.fit.block(key)] / spreads
            terms.append(FittedTerm(term.form, term.factors, tuple(map(tuple, own.tolist()))))
        used = {name for term in terms for name in term.features}
        features = tuple(feature for feature in self.fit.sample.features if feature.name in used)
        return ReadableModel(target, features, link, tuple(coef[:, 0].tolist()), tuple(terms))


def tuned(fit: Fit, keys: set[Hashable]) -> Fit:
    """With the priors of these blocks tuned. The others join the intercept's block, which is left alone."""
    if not keys:
        return fit
    masked = replace(fit, owners=tuple(owner if owner in keys else None for owner in fit.owners))
    return replace(masked.tuned(), owners=fit.owners)


def most_rows(sample: Sample, pairs: int) -> int:
    """As many rows as keep the widest design within memory."""
    mains = min(sum(len(feature.levels) or 10 for feature in sample.features), 4500)
    return min(_MOST_ROWS, int(_MOST_CELLS / (mains + pairs * PAIR_COLUMNS * 2 / 3)))
