"""From the specs of terms to a fit, and from that to a model that can be saved."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ..model.smooth import TermFit
from ..model.term import PAIR_COLUMNS
from ..sample import Sample
from ..targets.link import Link
from .building import build
from .model import FittedTerm, ReadableModel
from .plan import Spec

_MOST_CELLS = 60_000_000
_MOST_ROWS = 200_000


class ReadableFit(TermFit):
    @classmethod
    def planned(cls, sample: Sample, specs: Sequence[Spec]) -> Self:
        return cls.of(sample, {spec.key: build(spec, sample) for spec in specs})

    def model(self, target: str = "", horizon: float | None = None) -> ReadableModel:
        sample = self.fit.sample
        others = (self.of(sample.with_target(other), self.entries) for other in sample.target.competing)
        fits = [self.fit, *(other.fit for other in others)]
        link = sample.target.joint_link(np.column_stack([fit.eta for fit in fits]), sample.weights, horizon)
        return self.saved(target, link, np.array([np.r_[fit.intercept, fit.coef[1:]] for fit in fits]))

    def saved(self, target: str, link: Link, coef: np.ndarray) -> ReadableModel:
        """`coef` is (sums, columns of the design), the intercept first."""
        terms = []
        for key, (term, _, spreads) in self.entries.items():
            own = coef[:, self.fit.block(key)] / spreads
            terms.append(FittedTerm(term.form, term.factors, tuple(map(tuple, own.tolist()))))
        used = {name for term in terms for name in term.features}
        features = tuple(feature for feature in self.fit.sample.features if feature.name in used)
        return ReadableModel(target, features, link, tuple(coef[:, 0].tolist()), tuple(terms))


def most_rows(sample: Sample, pairs: int) -> int:
    """As many rows as keep the widest design within memory."""
    mains = min(sum(len(feature.levels) or 10 for feature in sample.features), 4500)
    return min(_MOST_ROWS, int(_MOST_CELLS / (mains + pairs * PAIR_COLUMNS * 2 / 3)))
