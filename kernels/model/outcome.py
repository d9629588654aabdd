"""The model in which every finding is tested: rich main effects, and the terms that entered."""

from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from itertools import combinations
from typing import Self

import numpy as np

from ..sample import Sample
from ..targets import Working
from .bend import fitted_index, link_bend, rising_link
from .design import Columns, crossed, joined, rounded
from .fit import Fit
from .information import information
from .probes import Cells, Probes, cell_columns, model_cells, probes_for, tested_cells
from .refine import MainEffects
from .term import Pair, Subset

ALIKE = 0.25
_MOST_STEPS = 3
# Near-copies share this much of the variance of their trends.
_NEAR_COPY = 0.9


class OutcomeModel:
    """`fit` has the blocks `main_keys(j)` for each feature, and one for each of the `terms`.

    `additive` is the fit without them. A model that is shared, as a task's result is, is never changed:
    `with_terms` and `without` give new ones.
    """

    def __init__(self, sample: Sample) -> None:
        self.sample, self.mains = sample, MainEffects(sample)
        self.fit = self.additive = self.mains.fit()
        self.terms: list[Subset] = []
        self.pairs: list[Pair] = list(combinations(range(len(sample.features)), 2))
        self.probes = [probes_for(self.additive, j) for j in range(len(sample.features))]
        self._room = int(np.clip(sample.target.effective_size() / 20, 9, 150))
        self._cuts: dict[tuple[Subset, int], list[float]] = {}
        self._copies: dict[int, list[int]] = {}
        self.association = _association([own.block[:, own.coarse] for own in self.probes])

    def on(self, sample: Sample) -> Self:
        """Refitted to other rows, or to some of the features, with the terms that those allow."""
        named = [[self.sample.names[j] for j in term] for term in self.terms]
        terms = [tuple(map(sample.index, names)) for names in named if {*names} <= {*sample.names}]
        return type(self)(sample).with_terms(terms)

    def with_terms(self, terms: Sequence[Subset]) -> Self:
        """With each term's surface, edges and corners, and the main effects refined beside them."""
        if not (new := [term for term in dict.fromkeys(terms) if term not in self.terms]):
            return self
        other = copy(self)
        other.mains, other._cuts = self.mains.copy(), {key: list(own) for key, own in self._cuts.items()}
        for term in new:
            other.fit = other._sharpen(other.add(other.fit, term), term)
        other.fit, other.terms = other.mains.refine(other.fit), [*self.terms, *new]
        return other

    def without(self, *terms: Subset | str) -> Self:
        other = copy(self)
        other.fit, other.terms = self.fit.without(*terms), [own for own in self.terms if own not in terms]
        other._cuts = {key: own for key, own in self._cuts.items() if key[0] not in terms}
        return other

    def with_bend(self, pairs: Mapping[Hashable, Columns]) -> Self:
        """With the block "bend": a spline of the main effects' sum and a few columns for each of the `pairs`.

        Their whole surfaces would hide in it, and so seem needless. `without("bend")` undoes it.
        An earlier bend stays if the sum has turned towards a pair, so that its link no longer rises.
        """
        other, index = copy(self), fitted_index(self.additive.extend(pairs) if pairs else self.additive)
        if "bend" in self.fit.owners and rising_link(self.sample, index) is None:
            return self
        other.fit = self.fit.without("bend").extend({"bend": link_bend(index)})
        return other

    def copies(self, j: int) -> list[int]:
        """The features that are near-copies of this one, as minutes and their charges are."""
        if j not in self._copies:
            near = (k for k in np.flatnonzero(self.association[j] ** 2 >= _NEAR_COPY).tolist() if k != j)
            shared = {k: self.probes[j].leading.T @ self.probes[k].leading / len(self.sample) for k in near}
            self._copies[j] = [
                k for k, own in shared.items() if own.size and (own**2).sum() >= _NEAR_COPY * max(own.shape)
            ]
        return self._copies[j]

    def swaps(self, pair: Subset, other: Subset) -> list[tuple[int, int]]:
        """The (feature, near-copy) that turn one pair into the other, or nothing if none do."""
        for order in (other, other[::-1]):
            if all(j == k or k in self.copies(j) for j, k in zip(pair, order, strict=True)):
                return [(j, k) for j, k in zip(pair, order, strict=True) if j != k]
        return []

    def directions(self, term: Subset) -> tuple[np.ndarray, dict[str, list[int]]]:
        """(rows, k) every direction in which the term is tested, and the columns of each test by name."""
        tests = tested_cells(self._sides(term), self._room)
        cells: Cells = sorted({cell for own in tests.values() for cell in own})
        place = {cell: at for at, cell in enumerate(cells)}
        places = {name: [place[cell] for cell in own] for name, own in tests.items()}
        return np.asarray(cell_columns(self._sides(term), cells)), places

    def trend(self, j: int) -> Columns:
        """(rows, any) the feature's coarsest directions, and then its values."""
        own = self.probes[j]
        return own.block[:, own.shapes[: own.trend] + own.raw]

    def likeness(self, pair: Subset, others: Sequence[Subset]) -> np.ndarray:
        """From 0 to 1: how far each of the other pairs could stand in for this one."""
        (a, b), (c, d) = pair, np.array(others, dtype=int).reshape(-1, 2).T
        near = self.association
        return np.maximum(near[a, c] * near[b, d], near[a, d] * near[b, c])

    def alike(self, pair: Subset, others: Sequence[Subset], least: float = ALIKE) -> list[Subset]:
        """Those of the others whose likeness is at least `least`, the nearest first."""
        near = self.likeness(pair, others)
        return [others[k] for k in np.argsort(-near, kind="stable")[: (near >= least).sum()]]

    def add(self, fit: Fit, term: Subset) -> Fit:
        """Any fit to these rows, with the term's smooth surface."""
        sides = self._sides(term)
        cells = model_cells(sides, self._room)
        prior = [sides[0].prior[own[0]] * sides[1].prior[own[1]] if len(term) == 2 else 0.5 for own in cells]
        return fit.extend({term: cell_columns(sides, cells)}, np.array(prior))

    def _sharpen(self, fit: Fit, pair: Subset) -> Fit:
        """Adds the edges and corners that a pair's surface has missed."""
        sides = (
            [(j, other) for j, other in (pair, pair[::-1]) if j in self.mains.cuts] if len(pair) == 2 else []
        )
        for _ in range(_MOST_STEPS):
            before = fit
            for j, other in sides:
                cuts = self._cuts.setdefault((pair, j), [])
                profiles = self._axis(pair, other, self.probes[other].coarse)
                if len(cuts) == _MOST_STEPS or not profiles.shape[1]:
                    continue
                if step := self.mains.best_step(fit, j, self._axis(pair, j, self.probes[j].rich), profiles):
                    cuts.append(step.cut)
                    edge = self.mains.step(j, step.cut)
                    across = crossed(edge, self._axis(pair, other, self.probes[other].rich))
                    fit = fit.extend({j: edge, pair: across})
            if fit is before:
                break
        return fit

    def _sides(self, term: Subset) -> list[Probes]:
        return [self.probes[j] for j in term]

    def _axis(self, pair: Subset, j: int, chosen: list[int]) -> Columns:
        """Some of a feature's probes, and its steps in the pair."""
        steps = (self.mains.step(j, cut) for cut in self._cuts.get((pair, j), []))
        return joined([self.probes[j].block[:, chosen], *steps])


def _association(coarse: list[Columns]) -> np.ndarray:
    """(p, p): the largest canonical correlation between each two features."""
    ones = np.ones(len(coarse[0]))
    correlation = information(rounded(joined(coarse)), Working(ones, ones))
    scale = np.sqrt(correlation.diagonal())
    correlation /= np.outer(scale, scale)
    spans = np.split(np.arange(len(scale)), np.cumsum([own.shape[1] for own in coarse[:-1]], dtype=int))
    padded = np.full((len(spans), max([1, *map(len, spans)])), -1)
    for row, span in zip(padded, spans, strict=True):
        row[: len(span)] = span
    blocks = np.pad(correlation, (0, 1))[padded[:, None, :, None], padded[None, :, None, :]]
    return np.minimum(np.linalg.norm(blocks, ord=2, axis=(2, 3)), 1)
