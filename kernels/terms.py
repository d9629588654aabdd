"""A model of smooth main effects and chosen pairs, each shrunk as far as the data asks."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from .basis import Term, main_term, pair_term
from .glm import Fit
from .sample import Sample


@dataclass(frozen=True)
class TermModel:
    """Terms are keyed by a feature's index or a pair of them."""

    terms: Mapping[Hashable, Term]
    fit: Fit

    @classmethod
    def additive(cls, sample: Sample) -> Self:
        terms: dict[Hashable, Term] = {j: main_term(sample, j) for j in range(len(sample.features))}
        blocks = {key: term.columns(sample.X) for key, term in terms.items()}
        return cls(terms, Fit.of(sample, blocks, 0.3).tuned())

    def with_pair(self, pair: tuple[int, int]) -> Self:
        term = pair_term(self.fit.sample, *pair)
        columns = term.columns(self.fit.sample.X)
        return type(self)(
            {**self.terms, pair: term}, self.fit.extend({pair: columns}, self.fit.likeliest_prior(columns))
        )

    def part(self, key: Hashable, X: np.ndarray) -> np.ndarray:
        return self.terms[key].columns(X) @ self.fit.coef[self.fit.block(key)]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.fit.intercept + np.sum([self.part(key, X) for key in self.terms], axis=0)
