"""Standard errors of any combinations of a readable fit's coefficients, at a cost that suits its rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..inference.influence import Influence, Uncertainty
from ..model.design import strips
from ..model.fit import Fit
from ..model.information import information
from ..sample.discretised import LARGE
from ..targets import Working

_MOST_CELLS = 60_000_000
_PROBES = 2


@dataclass(frozen=True)
class Errors:
    """Of all coefficients but the intercept. A combination's error grows by the most `widening` in it."""

    uncertainty: Uncertainty
    widening: np.ndarray | float = 1.0

    @classmethod
    def of(cls, fit: Fit) -> Self:
        """Where rows are tied together and too many to follow for every column, a few stand for each term."""
        influence, chosen = Influence(fit), np.arange(len(fit.coef)) > 0
        apart = fit.working.diagonal and not fit.sample.dependence.clusterings
        if len(fit.sample) < LARGE or (not apart and fit.design.size <= _MOST_CELLS):
            return cls(influence.uncertainty(chosen))
        variances = [fit.covariance[1:, 1:] * influence.dispersion / fit.dispersion]
        if fit.working.diagonal:
            terms, moved = (
                influence.terms(np.ones((len(fit.sample), 1)))[:, 0],
                fit.covariance[1:] / fit.dispersion,
            )
            meat = information(fit.design, Working(terms, terms**2))
            variances.append(moved @ (meat + np.diag(fit.penalty) * fit.dispersion) @ moved.T)
        rows = Uncertainty(variances, [], [])
        return cls(rows, 1.0 if apart else _widening(influence, rows))

    def __call__(self, contrasts: np.ndarray) -> np.ndarray:
        """For (any, k) combinations: errors of which 1.96 either side make a 95% interval."""
        used, own = contrasts[:, 1:].any(axis=0), self.uncertainty
        part = Uncertainty(
            [v[np.ix_(used, used)] for v in own.variances], [v[:, used] for v in own.loadings], own.masses
        )
        widening = np.max((contrasts[:, 1:] != 0) * self.widening, axis=1, initial=1)
        return part.errors(contrasts[:, 1:][:, used]) * widening


def _widening(influence: Influence, rows: Uncertainty) -> np.ndarray:
    """(k - 1,) for each term, the most by which `rows` understates the error along its largest axes."""
    fit, probes, masks = influence.fit, [], []
    for own in map(fit.block, dict.fromkeys(fit.owners[1:])):
        sizes = own * fit.information.diagonal() * fit.prior**2
        for axis in np.argsort(-sizes)[: min(_PROBES, own.sum())]:
            probes.append(own * fit.information[axis] / (fit.information[axis, axis] or 1))
            masks.append(own[1:])
    contrasts, errors, curvature = np.array(probes), [], fit.working.curvature
    for span in strips(len(fit.sample), len(contrasts)):
        moved = contrasts[span] @ fit.covariance
        left = fit.combine(moved.T / fit.dispersion)
        left -= curvature @ left / curvature.sum()
        found = influence.of_scores(
            left, moved @ contrasts[span].T, moved * fit.penalty @ moved.T / fit.dispersion
        )
        errors.append(found.errors(np.eye(len(moved))))
    ratios = np.concatenate(errors) / (rows.errors(contrasts[:, 1:]) + 1e-300)
    return (np.array(masks) * ratios[:, None]).max(axis=0)
