"""A readable model laid out for a reader: each term's size, coefficients and picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ..inference.influence import Influence, Uncertainty
from ..model.algebra import products
from ..model.codings import Leaves
from ..model.term import Factor
from ..sample.features import Feature
from ..sample.grids import stand_ins
from .fitting import ReadableFit
from .model import FittedTerm, ReadableModel
from .plan import Spec

_POINTS = 32
_LINES = 4
Errors = Callable[[np.ndarray], np.ndarray]
"""From (any, width) combinations of a term's coefficients to their standard errors."""


@dataclass(frozen=True)
class Picture:
    """A term's effect over `feature`: one line, or one for each value of a partner, region or question.

    x: (points,) encoded values. effect, errors: (lines, points), NaN where hardly any row is near.
    """

    title: str
    form: str
    feature: Feature
    x: np.ndarray
    legend: str
    lines: list[str]
    effect: np.ndarray
    errors: np.ndarray


@dataclass(frozen=True)
class Description:
    """The terms and their pictures are in order of size."""

    terms: pd.DataFrame
    coefficients: pd.DataFrame
    pictures: list[Picture]


def describe(model: ReadableModel, fitted: ReadableFit, specs: Sequence[Spec]) -> Description:
    """`model` has the terms of `fitted`, which has those of `specs`. A decomposition gets no errors."""
    fit, sample = fitted.fit, fitted.fit.sample
    values, features = sample.values, {f.name: f for f in sample.features}
    sums, influence, spent = model.link.questions or [""], Influence(fit), fit.freedom
    terms, pictures = [], []
    rows = [
        ("intercept", "intercept", name, value, np.nan, np.nan)
        for name, value in zip(sums, model.intercepts, strict=True)
    ]
    for term, spec in zip(model.terms, specs, strict=True):
        own, spreads = fit.block(spec.key), fitted.entries[spec.key].spreads
        errors = partial(_errors, influence.uncertainty(own), spreads * (np.nan if sums[0] else 1))
        effect = term.effect(values)
        size = np.sqrt(
            np.average((effect - np.average(effect, 0, sample.weights)) ** 2, 0, sample.weights).mean()
        )
        terms.append((term.title, term.form, term.width, spent[own].sum(), size, spec.source))
        pictures.append(_picture(term, values, features, errors, sums))
        columns = list(zip(term.names(features), errors(np.eye(term.width)), _means(term), strict=True))
        for name, coefficients in zip(sums, term.coefficients, strict=True):
            rows += [
                (term.title, c, name, b, e, m) for (c, e, m), b in zip(columns, coefficients, strict=True)
            ]
    table = pd.DataFrame(terms, columns=["term", "form", "columns", "degrees_of_freedom", "size", "evidence"])
    table = table.sort_values("size", ascending=False, kind="stable")
    coefficients = pd.DataFrame(
        rows, columns=["term", "column", "question", "coefficient", "error", "centre"]
    )
    return Description(
        table.reset_index(drop=True),
        coefficients if sums[0] else coefficients.drop(columns="question"),
        [pictures[at] for at in table.index],
    )


def _means(term: FittedTerm) -> Sequence[float]:
    """A product has no one centre: each of its factors has its own."""
    return term.factors[0].means if len(term.factors) == 1 else [np.nan] * term.width


def _errors(uncertainty: Uncertainty, spreads: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    return uncertainty.errors(contrasts / spreads)


def _picture(
    term: FittedTerm,
    values: dict[str, np.ndarray],
    features: dict[str, Feature],
    errors: Errors,
    sums: list[str],
) -> Picture:
    def suits_the_axis(factor: Factor) -> tuple[bool, bool, bool, int]:
        feature = features[factor.features[0]]
        distinct = min(len(np.unique(values[feature.name])), 20)
        return not isinstance(factor.coding, Leaves), not feature.categorical, bool(feature.period), distinct

    along = max(term.factors, key=suits_the_axis)
    feature = features[along.features[0]]
    x, point = stand_ins(feature, values[feature.name], _POINTS, np.linspace(0.01, 0.99, _POINTS))
    columns, coefficients = along.centred({feature.name: x}), np.array(term.coefficients)
    if len(term.factors) == 1:
        spread = np.tile(errors(columns), (len(sums), 1))
        return Picture(term.title, term.form, feature, x, "", sums, coefficients @ columns.T, spread)

    across = next(factor for factor in term.factors if factor is not along)
    if isinstance(across.coding, Leaves):
        legend, lines = "", across.names(features)
        others, line = np.eye(len(lines)) - across.means, across.columns(values).argmax(axis=1)
    else:
        legend = across.features[0]
        at, line = stand_ins(features[legend], values[legend], _LINES, np.array([0.1, 0.5, 0.9]))
        lines, others = [features[legend].label(value) for value in at], across.centred({legend: at})
    sides = np.tile(columns, (len(lines), 1)), np.repeat(others, len(x), axis=0)
    grid = products(*(sides if along is term.factors[0] else sides[::-1]))
    effect = (grid @ coefficients.mean(axis=0)).reshape(len(lines), len(x))
    near = np.zeros((len(lines) + 1, len(x) + 1), dtype=bool)
    near[line, point] = True
    effect[~near[:-1, :-1]] = np.nan
    return Picture(
        term.title, term.form, feature, x, legend, lines, effect, errors(grid).reshape(effect.shape)
    )


def effects_table(pictures: Sequence[Picture]) -> pd.DataFrame:
    """The pictures as a look-up table."""
    rows = [
        (
            p.title,
            p.feature.name,
            p.feature.label(x),
            f"{p.legend} = {line}" if p.legend else line,
            effect,
            error,
        )
        for p in pictures
        for line, effects, errors in zip(p.lines, p.effect, p.errors, strict=True)
        for x, effect, error in zip(p.x, effects, errors, strict=True)
        if np.isfinite(effect)
    ]
    return pd.DataFrame(rows, columns=["term", "feature", "value", "where", "effect", "error"])
