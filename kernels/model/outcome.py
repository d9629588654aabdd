"""The model in which every finding is tested: rich main effects, and the terms that entered."""

from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from itertools import combinations
from typing import Self

import numpy as np
from scipy.special import chdtrc

from ..sample import Sample
from .algebra import products
from .bend import fitted_index, link_bend
from .fit import Fit
from .probes import Cells, Probes, cell_columns, model_cells, probes_for, tested_cells
from .refine import MainEffects
from .term import Pair, Subset

SHORTLIST = 300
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
        coarse = [probes.coarse for probes in self.probes]
        self._coarse = np.concatenate(coarse, axis=1)
        self._owner = np.repeat(np.eye(len(coarse)), [c.shape[1] for c in coarse], axis=0)
        self.association = _association(self._coarse, self._owner)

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

    def with_bend(self, pairs: Mapping[Hashable, np.ndarray]) -> Self:
        """With the block "bend": a spline of the main effects' sum and a few columns for each of the `pairs`.

        Their whole surfaces would hide in it, and so seem needless. `without("bend")` undoes it.
        """
        other, index = copy(self), fitted_index(self.additive.extend(pairs) if pairs else self.additive)
        other.fit = self.fit.without("bend").extend({"bend": link_bend(index)})
        return other

    def copies(self, j: int) -> list[int]:
        """The features that are near-copies of this one, as minutes and their charges are."""
        own = self.probes[j].leading
        near = (k for k in np.flatnonzero(self.association[j] ** 2 >= _NEAR_COPY).tolist() if k != j)
        shared = {k: np.square(own.T @ self.probes[k].leading / len(own)) for k in near}
        return [
            k for k, block in shared.items() if block.size and block.sum() >= _NEAR_COPY * max(block.shape)
        ]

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
        return cell_columns(self._sides(term), cells), {
            n: [place[c] for c in own] for n, own in tests.items()
        }

    def trend(self, j: int) -> np.ndarray:
        """(rows, any) the feature's coarsest directions, and then its values."""
        own = self.probes[j]
        return own.columns[:, own.shapes[: own.trend] + own.raw]

    def shortlist(self) -> list[Pair]:
        """The pairs outside the model that are worth a projection, ranked by their scores without one."""
        fit, pairs = self.fit, [pair for pair in self.pairs if pair not in self.terms]
        if len(pairs) <= SHORTLIST:
            return pairs
        coarse, at = self._coarse, fit.working
        scores = coarse.T @ (at.residual[:, None] * coarse)
        variances = (
            (coarse**2).T @ ((at.residual**2 + at.curvature * fit.dispersion)[:, None] * coarse**2) / 2
        )
        squares = scores**2 / (variances + 1e-300)
        widths = self._owner.sum(axis=0)
        first = self._owner.argmax(axis=0)
        together = chdtrc(np.maximum(np.outer(widths, widths), 1), self._owner.T @ squares @ self._owner)
        p_values = np.minimum(together, chdtrc(1, squares[np.ix_(first, first)]))
        return [pairs[k] for k in np.argsort(p_values[tuple(np.array(pairs).T)], kind="stable")[:SHORTLIST]]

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
                profiles = np.column_stack([self.probes[other].coarse, self._steps(pair, other)])
                if len(cuts) == _MOST_STEPS or not profiles.shape[1]:
                    continue
                if step := self.mains.best_step(fit, j, self._axis(pair, j), profiles):
                    cuts.append(step.cut)
                    edge = self.mains.step(j, step.cut)
                    blocks: dict[Hashable, np.ndarray] = {
                        j: edge,
                        pair: products(edge, self._axis(pair, other)),
                    }
                    fit = fit.extend(blocks)
            if fit is before:
                break
        return fit

    def _sides(self, term: Subset) -> list[Probes]:
        return [self.probes[j] for j in term]

    def _steps(self, pair: Subset, j: int) -> np.ndarray:
        steps = [self.mains.step(j, cut) for cut in self._cuts.get((pair, j), [])]
        return np.column_stack([np.empty((len(self.sample), 0)), *steps])

    def _axis(self, pair: Subset, j: int) -> np.ndarray:
        probes = self.probes[j]
        return np.column_stack([probes.columns[:, probes.rich], self._steps(pair, j)])


def _association(coarse: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """(p, p): the largest canonical correlation between each two features."""
    correlation = coarse.T @ coarse
    scale = np.sqrt(correlation.diagonal())
    correlation /= np.outer(scale, scale)
    spans = [np.flatnonzero(column) for column in owner.T]
    padded = np.full((len(spans), max([1, *map(len, spans)])), -1)
    for row, span in zip(padded, spans, strict=True):
        row[: len(span)] = span
    blocks = np.pad(correlation, (0, 1))[padded[:, None, :, None], padded[None, :, None, :]]
    return np.minimum(np.linalg.norm(blocks, ord=2, axis=(2, 3)), 1)
