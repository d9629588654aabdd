"""A treatment's effect overall, in subgroups and along a number, on the link scale and the absolute scale.

Absolute effects are standardised (g-computation): every row of a subgroup is predicted with the treatment
and with the reference, and the predictions are averaged. Their intervals come from the delta method.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..inference.influence import Influence
from ..labels import FEWEST_NAMED
from ..model.algebra import products
from ..model.fit import Fit
from ..model.outcome import OutcomeModel
from ..model.refine import FLAT_PRIOR, main_keys
from ..model.smooth import WEAK_PRIOR
from ..targets.link import Link
from .subgroups import curve_columns, is_scale, ranks, rounded_quantiles, subgroups
from .treatment import Contrast, Treatment

ADJUSTED, UNADJUSTED = "adjusted", "unadjusted"
_ESTIMATES = [
    *("effect", "effect_low", "effect_high", "reference", "treated"),
    *("difference", "difference_low", "difference_high"),
]
_ENDS = ndtri([0.5, 0.025, 0.975])
_TREATMENT = "treatment", "modified"
_CURVE_SHARES = np.linspace(0.05, 0.95, 19)
# The SD, in ranks, of the Gaussian window of rows over which a point of a curve is standardised.
_WINDOW = 0.1


@dataclass(frozen=True)
class Effects:
    """Each table has a row for each `contrast`, with these columns. 95% intervals run `_low` to `_high`.

    effect:             on the link scale.
    reference, treated: the standardised mean outcome, or risk, on each side of the contrast.
    difference:         treated less reference.

    They are NaN where a side of the contrast has under five rows, or an outcome that never varies.
    """

    overall: pd.DataFrame
    subgroups: pd.DataFrame
    curves: pd.DataFrame
    link: Link


class _Place(NamedTuple):
    """Where an effect is stated: its labels, the rows' (rows,) weights, and the modifier's columns there."""

    labels: dict[str, object]
    weights: np.ndarray
    columns: np.ndarray


class _Cell(NamedTuple):
    """One contrast in one place.

    change: (k,) the slopes of the effect by the coefficients.
    slopes, levels: those of the difference, (causes, k) by the coefficients and (causes,) by a shift of eta.
    """

    effect: float
    reference: float
    treated: float
    change: np.ndarray
    slopes: np.ndarray
    levels: np.ndarray


def estimate_effects(
    model: OutcomeModel, treatment: int, modifiers: Sequence[int], horizon: float | None = None
) -> Effects:
    """The treatment's effect beside the model's other terms, with one modifier at a time.

    Parameters
    ----------
    model : OutcomeModel
    treatment, modifiers
        Indices of the model's features.
    horizon : float, optional
        The time at which a survival target's risk is given.

    Returns
    -------
    Effects
    """
    sample = model.sample
    arms = Treatment.of(sample.features[treatment], sample.X[:, treatment])
    # A bend of the link is a function of the treatment too, and would hide part of its effect.
    own = [*main_keys(treatment), "bend", *(term for term in model.terms if treatment in term)]
    others = model.fit.without(*own)
    # What shrinkage takes from a confounder would go to the treatment, so the part of the other terms that
    # predicts the treatment is not shrunk (Hahn, Carvalho, Puelz and He, 2018).
    propensity = arms.columns - others.project(arms.columns)
    fits = {
        ADJUSTED: others.extend({"propensity": propensity, "treatment": arms.columns}, FLAT_PRIOR),
        UNADJUSTED: Fit.of(sample, {"treatment": arms.columns}, FLAT_PRIOR),
    }
    overall, groups, curves = [], [], []
    standardisers = {name: _Standardiser(fit, arms, horizon) for name, fit in fits.items()}
    for name, standardiser in standardisers.items():
        everyone = _Place({"estimate": name, "rows": len(sample)}, np.ones(len(sample)), np.empty(0))
        overall += standardiser.rows([everyone])
    for j in modifiers:
        groups += _by_subgroup(fits[ADJUSTED], arms, j, horizon)
        if is_scale(sample.features[j], sample.X[:, j]):
            curves += _along(fits[ADJUSTED], arms, j, horizon)
    return Effects(
        pd.DataFrame(overall, columns=["contrast", "estimate", "rows", *_ESTIMATES]),
        pd.DataFrame(groups, columns=["contrast", "modifier", "subgroup", "rows", *_ESTIMATES]),
        pd.DataFrame(curves, columns=["contrast", "modifier", "value", "label", *_ESTIMATES]),
        standardisers[ADJUSTED].link,
    )


def _modified(common: Fit, arms: Treatment, columns: np.ndarray) -> Fit:
    """The columns enter alone too, or their products would stand in for what the main effect lacks."""
    return common.extend({"modifier": columns, "modified": products(arms.columns, columns)}, WEAK_PRIOR)


def _by_subgroup(common: Fit, arms: Treatment, j: int, horizon: float | None) -> list[dict[str, object]]:
    feature = common.sample.features[j]
    if not (masks := subgroups(feature, common.sample.X[:, j])):
        return []
    places = [
        _Place({"modifier": feature.name, "subgroup": label, "rows": int(rows.sum())}, 1.0 * rows, columns)
        for (label, rows), columns in zip(masks.items(), np.eye(len(masks)), strict=True)
    ]
    fit = _modified(common, arms, np.column_stack([place.weights for place in places]))
    return _Standardiser(fit, arms, horizon).rows(places)


def _along(common: Fit, arms: Treatment, j: int, horizon: float | None) -> list[dict[str, object]]:
    feature, x = common.sample.features[j], common.sample.X[:, j]
    seen = feature.on_line(x)
    line = x[seen]
    grid, position = np.unique(rounded_quantiles(line, _CURVE_SHARES)), ranks(line, np.where(seen, x, 0))
    places = [
        _Place(
            {"modifier": feature.name, "value": float(value), "label": feature.label(value)},
            seen * np.exp(-(((position - centre) / _WINDOW) ** 2) / 2),
            np.r_[columns, 0],
        )
        for value, centre, columns in zip(grid, ranks(line, grid), curve_columns(line, grid), strict=True)
    ]
    design = np.column_stack([seen[:, None] * curve_columns(line, np.where(seen, x, 0)), ~seen])
    return _Standardiser(_modified(common, arms, design), arms, horizon).rows(places)


class _Standardiser:
    """The contrasts of one fit, which has the block `treatment` and perhaps `modified`.

    The treatment may act on competing events too, so the same columns are fitted to those. The likelihoods
    of the causes factorise, and their variances add.
    """

    def __init__(self, fit: Fit, arms: Treatment, horizon: float | None) -> None:
        self.arms, self.sample, self.block = arms, fit.sample, fit.block(*_TREATMENT)
        target, weights = self.sample.target, self.sample.weights
        self.fits = [fit, *(fit.on(np.arange(len(weights)), cause) for cause in target.competing)]
        self.link = target.joint_link(np.column_stack([own.eta for own in self.fits]), weights, horizon)
        self.step = 1e-5 * target.unit(weights)
        self.untreated = np.column_stack([own.eta - own.part(*_TREATMENT) for own in self.fits])
        self.at_reference = self._expected(self.untreated)

    def rows(self, places: list[_Place]) -> list[dict[str, object]]:
        pairs = list(product(self.arms.contrasts, places))
        cells = [self._cell(*pair) for pair in pairs]
        slopes, levels = np.array([own.slopes for own in cells]), np.array([own.levels for own in cells])
        effect_errors = _errors(self.fits[0], np.array([own.change for own in cells]), 0)
        by_cause = [_errors(fit, slopes[:, at], levels[:, at]) for at, fit in enumerate(self.fits)]
        errors, found = np.column_stack([effect_errors, np.linalg.norm(by_cause, axis=0)]), []
        for (contrast, place), own, (of_effect, of_difference) in zip(pairs, cells, errors, strict=True):
            numbers = [*own.effect + _ENDS * of_effect, own.reference, own.treated]
            numbers += [*own.treated - own.reference + _ENDS * of_difference]
            shown = dict(zip(_ESTIMATES, numbers, strict=True)) if self._estimable(contrast, place) else {}
            found.append({"contrast": contrast.label} | place.labels | shown)
        return found

    def _expected(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows,) the expected outcome, and its (causes, rows) slopes by the sums."""
        here = self.link.forecast(sums).expected
        above = [self.link.forecast(sums + step).expected for step in self.step * np.eye(len(self.fits))]
        return here, (np.array(above) - here) / self.step

    def _cell(self, contrast: Contrast, place: _Place) -> _Cell:
        change = np.zeros(len(self.block))
        change[self.block] = np.r_[contrast.change, np.kron(contrast.change, place.columns)]
        effects = np.array([change @ own.coef for own in self.fits])
        weights = place.weights * self.sample.weights / (place.weights @ self.sample.weights)
        (reference, before), (treated, after) = self.at_reference, self._expected(self.untreated + effects)
        moved = weights * (after - before)
        slopes = np.where(self.block, np.outer(after @ weights, change), (self.fits[0].design.T @ moved.T).T)
        means = float(weights @ reference), float(weights @ treated)
        return _Cell(effects[0], *means, change, slopes, moved.sum(axis=1))

    def _estimable(self, contrast: Contrast, place: _Place) -> bool:
        sides = (np.flatnonzero(side & (place.weights > 0.1)) for side in contrast.sides)
        return all(len(own) >= FEWEST_NAMED and self.sample.target.take(own).informative() for own in sides)


def _errors(fit: Fit, slopes: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
    """Of estimates with (any, k) `slopes` by the coefficients, and (any,) `levels` by the outcome's level.

    The level is an intercept, cut points or a baseline hazard. That of the average row is independent of
    the coefficients, and has the information of all the rows.
    """
    at = fit.working
    shares = at.curvature / at.curvature.sum()
    slopes = slopes - np.outer(levels, fit.design.T @ shares)
    uncertainty = Influence(fit).along(slopes)
    level = max(fit.sample.dependence.design_effect(at.residual), 1) * fit.dispersion / at.curvature.sum()
    return np.hypot(uncertainty.errors(np.eye(len(slopes))), levels * np.sqrt(level))
