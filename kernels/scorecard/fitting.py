"""From coarse classes to whole points.

Each class has its own coefficient, and the step from one class to the next is shrunk as far as the data asks.
That ranks new rows better than one coefficient for a feature's weights of evidence, which are themselves
fitted and ignore the other features.
"""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from ..errors import InputError
from ..model.bounds import bounded
from ..model.codings import Classes
from ..model.design import Columns, coded, crossed
from ..model.fit import Fit
from ..model.term import Factor
from ..readable.knots import pooled
from ..readable.model import FittedTerm, ReadableModel
from ..readable.monotone import SIGNS, check_monotone
from ..readable.tabled import TabledFit
from ..sample import Sample
from ..sample.discretised import FeatureGrid
from ..targets.binary import Chance
from .classing import coarse_classes
from .settings import CardSettings

_FIRST_PRIORS = {"steps": 0.3, "apart": 0.5, "pair": 0.15}
# A feature is left out if its effect has a smaller standard deviation, in log-odds.
_LEAST_EFFECT = 0.03
Names = tuple[str, ...]
"""The one or two features of a term."""


def check_scorecard(sample: Sample, settings: CardSettings) -> None:
    if sample.target.classes is None:
        raise InputError("A scorecard is for a target with two values. Leave out --scorecard.")
    check_monotone(sample, settings.monotone)
    for name in settings.cuts:
        if sample.features[sample.index(name)].categorical:
            raise InputError(f"{name!r} is a category, and cuts are for numbers and dates. Leave it out.")


def fit_scorecard(
    sample: Sample,
    pairs: Sequence[tuple[str, str]],
    settings: CardSettings,
    target: str = "",
    excluded: Collection[str] = (),
) -> ReadableModel:
    """Class the features and fit whole points, with a two-way table for each of the `pairs`."""
    check_scorecard(sample, settings)
    sample, partners = pooled(sample), {name for pair in pairs for name in pair}
    sides = {
        name: _Side.of(coarse_classes(sample, j, settings, partner=name in partners), sample)
        for j, name in enumerate(sample.names)
        if name not in excluded
    }
    sides = {name: side for name, side in sides.items() if side.classes.count > 1}
    wanted: list[Names] = [*((name,) for name in sides), *(pair for pair in pairs if {*pair} <= {*sides})]
    card = _Card.of(sample, sides, wanted).without_the_least(settings)
    signs = {n: SIGNS[own] or card.trend(n) for n, own in settings.monotone.items() if (n,) in card.terms}
    card = card.monotone(signs)

    units = settings.scaling.units
    points = {names: np.rint(units.factor * card.effects(names) @ card.fit.coef) for names in card.terms}
    for name, sign in signs.items():
        # Rounding the tables one by one can undo the order. More points are a lower chance.
        tables = {names: -sign * own for names, own in points.items()}
        short = np.maximum(-sum(own.min(axis=1) for own in _rises(sides[name].classes, tables)), 0)
        points[name,][1 : len(short) + 1] -= sign * np.cumsum(short)
    terms = tuple(
        FittedTerm(
            "classes" if len(names) == 1 else "pair",
            tuple(Factor(sides[name].classes, (0.0,) * sides[name].classes.count) for name in names),
            (tuple((own.ravel() / units.factor + 0.0).tolist()),),
        )
        for names, own in points.items()
        if own.any() or (len(names) == 1 and names[0] in {*partners, *settings.keep})
    )
    # The base points make up for what the rounding did to the mean.
    parts = sum((term.effect(sample.values)[:, 0] for term in terms), np.zeros(len(sample)))
    intercept = np.average(card.fit.eta - parts, weights=card.fit.working.curvature)
    intercept = (np.rint(units.origin + units.factor * intercept) - units.origin) / units.factor
    used = {name for term in terms for name in term.features}
    features = tuple(feature for feature in sample.features if feature.name in used)
    link = sample.target.link(card.fit.eta, sample.weights, None)
    assert isinstance(link, Chance)
    return ReadableModel(target, features, Chance(link.labels, settings.scaling), (float(intercept),), terms)


@dataclass(frozen=True)
class _Side:
    """A feature's classes, and (classes, any) `axes` along which their centred effects are fitted.

    `steps` lead from each class on the line to the next. The other classes lie `apart`, and are exchangeable.
    The last point of the `grid` is for the rows in no class.
    """

    classes: Classes
    axes: dict[str, np.ndarray]
    grid: FeatureGrid

    @classmethod
    def of(cls, classes: Classes, sample: Sample) -> Self:
        rows, count = classes.class_of(sample.values[classes.feature]), classes.count
        shares = np.bincount(rows + 1, sample.weights, count + 1)[1:]
        ordered = 0 if sample.features[sample.index(classes.feature)].period else len(classes.intervals)
        steps = np.tri(count, ordered)[:, 1:]
        if ordered:
            steps[ordered:] = np.average(steps[:ordered], 0, shares[:ordered])
        axes = {"steps": steps, "apart": np.eye(count)[:, ordered:]}
        grid = FeatureGrid(np.arange(count + 1), (rows % (count + 1)).astype(np.uint16))
        return cls(
            classes, {k: own - np.average(own, 0, shares) for k, own in axes.items() if own.size}, grid
        )

    @property
    def all_axes(self) -> np.ndarray:
        return np.hstack(list(self.axes.values()))

    def columns(self, axes: np.ndarray) -> Columns:
        """A row in no class has the average effect."""
        return coded(self.grid, np.vstack([axes, np.zeros(axes.shape[1])]))


@dataclass(frozen=True)
class _Card:
    """A scorecard before rounding. The keys of the fit's blocks are a term's names and a kind of prior."""

    sides: Mapping[str, _Side]
    terms: list[Names]
    fit: Fit

    @classmethod
    def of(cls, sample: Sample, sides: Mapping[str, _Side], terms: list[Names]) -> Self:
        blocks: dict[Hashable, Columns] = {}
        priors = []
        for names in terms:
            first, *second = (sides[name] for name in names)
            own = {kind: first.columns(axes) for kind, axes in first.axes.items()}
            if second:
                own = {"pair": crossed(first.columns(first.all_axes), second[0].columns(second[0].all_axes))}
            blocks |= {(names, kind): columns for kind, columns in own.items()}
            priors += [_FIRST_PRIORS[kind] for kind, columns in own.items() for _ in range(columns.shape[1])]
        return cls(sides, terms, TabledFit.of(sample, blocks, np.array(priors)).tuned(blocks, rounds=3))

    def effects(self, names: Names) -> np.ndarray:
        """(classes of each feature, coefficients) what each coefficient adds to the term's table."""
        sides = [self.sides[name] for name in names]
        axes = reduce(np.kron, (side.all_axes for side in sides))
        effects = np.zeros((len(axes), len(self.fit.coef)))
        effects[:, self.fit.block(*_keys(names))] = axes
        return effects.reshape(*(side.classes.count for side in sides), -1)

    def without_the_least(self, settings: CardSettings) -> Self:
        """Without the features that add next to nothing, and then without the smallest beyond the cap."""
        card, spared = self, {*settings.cuts, *(name for own in self.terms if len(own) > 1 for name in own)}
        while True:
            sizes = {own[0]: card._size(own[0]) for own in card.terms if len(own) == 1}
            free = sorted((name for name in sizes if name not in settings.keep), key=lambda name: sizes[name])
            least = {name for name in free if name not in spared and sizes[name] < _LEAST_EFFECT}
            # A quarter at a time, so that of two look-alikes one can take over from the other.
            excess = len(sizes) - (settings.max_features or len(sizes))
            if not (least := least or {*free[: max(excess + 3, 0) // 4]}):
                return card
            gone = [names for names in card.terms if least & {*names}]
            fit = card.fit.without(*(key for names in gone for key in _keys(names)))
            card = type(self)(self.sides, [names for names in card.terms if names not in gone], fit)

    def _size(self, name: str) -> float:
        return float(self.fit.part(*(key for own in self.terms if name in own for key in _keys(own))).std())

    def trend(self, name: str) -> int:
        """1 if the effect mostly rises along the line, and else -1."""
        side = self.sides[name]
        rows = side.grid.codes[side.grid.codes < len(side.classes.intervals)]
        effect = self.effects((name,)) @ self.fit.coef
        return -1 if len(rows) and (rows - rows.mean()) @ effect[rows] < 0 else 1

    def monotone(self, signs: Mapping[str, int]) -> Self:
        if not signs:
            return self
        effects = {names: self.effects(names) for names in self.terms}
        rises = [
            [sign * own for own in _rises(self.sides[name].classes, effects)] for name, sign in signs.items()
        ]

        def tightest(coef: np.ndarray) -> np.ndarray:
            return np.vstack(
                [sum(own[np.arange(len(own)), (own @ coef).argmin(axis=1)] for own in each) for each in rises]
            )

        return type(self)(self.sides, self.terms, bounded(self.fit, tightest))


def _keys(names: Names) -> list[Hashable]:
    return [(names, kind) for kind in _FIRST_PRIORS]


def _rises(classes: Classes, tables: Mapping[Names, np.ndarray]) -> Iterator[np.ndarray]:
    """For each of a feature's terms, (steps, cases of the partner, ...) its rise from class to class.

    The last case is a partner in no class, beside which a pair adds nothing.
    """
    for names, table in tables.items():
        if classes.feature in names:
            line = np.moveaxis(table, names.index(classes.feature), 0)[: len(classes.intervals)]
            rises = np.diff(line, axis=0)
            yield rises[:, None] if len(names) == 1 else np.concatenate([rises, 0 * rises[:, :1]], 1)
