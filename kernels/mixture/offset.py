"""What the cells start from: the mean, or an additive model."""

from typing import NamedTuple, Self

import numpy as np

from ..model.codings import by_name
from ..model.smooth import TermFit
from ..model.term import Term
from ..sample import Sample
from ..sample.features import Feature
from ..sample.splits import Split


class Offset(NamedTuple):
    """A model without its training rows. `coef` and `covariance` start with the intercept.

    posterior_variance: the mean of its predictions on those rows.
    """

    features: tuple[Feature, ...]
    terms: list[Term]
    coef: np.ndarray
    covariance: np.ndarray
    posterior_variance: float

    @classmethod
    def constant(cls, sample: Sample) -> Self:
        return cls(
            sample.features, [], np.array([sample.target.start(sample.weights)]), np.zeros((1, 1)), 0.0
        )

    @classmethod
    def additive(cls, sample: Sample) -> Self:
        model = TermFit.additive(sample)
        fit, covariance = model.fit, model.fit.covariance
        posterior_variance = float((covariance * fit.information).sum()) / len(sample)
        return cls(
            sample.features,
            [own.term for own in model.entries.values()],
            np.r_[fit.intercept, fit.coef[1:]],
            covariance,
            posterior_variance,
        )

    def columns(self, X: np.ndarray) -> np.ndarray:
        values = by_name(X, self.features)
        return np.concatenate([np.ones((len(X), 1)), *(term.centred(values) for term in self.terms)], axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.columns(X) @ self.coef

    def variance(self, X: np.ndarray) -> np.ndarray:
        columns = self.columns(X)
        return np.maximum(np.einsum("ij,ij->i", columns @ self.covariance, columns), 0)


def held_out_residuals(sample: Sample, splits: list[Split], fitted: np.ndarray) -> np.ndarray:
    """Of the additive model. Rows that no fold tests keep their `fitted` residuals."""
    residuals = fitted.copy()
    for train, test in splits:
        residuals[test] = sample.target.y[test] - Offset.additive(sample.take(train)).predict(sample.X[test])
    return residuals
