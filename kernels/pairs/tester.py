"""Tests pairs against a fit, and puts them into it."""

from collections.abc import Hashable, Sequence
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from ..basis import products
from ..glm import Fit
from ..refine import MainEffects
from ..sample import Sample
from ..score_test import ScoreTest, simes
from . import Pair
from .probes import Probes, cell_columns, model_cells, probes_for, tested_cells

SHORTLIST = 300
ALIKE = 0.25
_PAIRS_AT_ONCE = 12
_MOST_STEPS = 3


class PairTest(NamedTuple):
    """`through` names the test with the smallest p-value."""

    p_value: float
    evidence: float
    through: str


class PairTester:
    """Blocks of its fits are keyed by a feature's index or by a pair."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.mains = MainEffects(sample)
        self.additive = self.mains.fit()
        self.pairs: list[Pair] = list(combinations(range(len(sample.features)), 2))
        self.probes = [probes_for(self.additive, j) for j in range(len(sample.features))]
        self._room = int(np.clip(sample.target.effective_size() / 20, 9, 150))
        self._cuts: dict[tuple[Pair, int], list[float]] = {}
        coarse = [probes.coarse for probes in self.probes]
        self._coarse = np.concatenate(coarse, axis=1)
        self._owner = np.repeat(np.eye(len(coarse)), [c.shape[1] for c in coarse], axis=0)
        self._association = _association(self._coarse, self._owner)

    def test(self, against: ScoreTest, pairs: Sequence[Pair]) -> dict[Pair, PairTest]:
        results = {}
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            batch = pairs[start : start + _PAIRS_AT_ONCE]
            for pair, scores in zip(batch, against.scores([self.columns(p) for p in batch]), strict=True):
                tests = tested_cells(*self._sides(pair))
                place = {cell: at for at, cell in enumerate(self._cells(pair))}
                tested = {name: scores.test([place[cell] for cell in cells]) for name, cells in tests.items()}
                tested = {name: result for name, result in tested.items() if result.df}
                results[pair] = PairTest(
                    simes([result.p_value for result in tested.values()]),
                    max((result.evidence for result in tested.values()), default=0.0),
                    min(tested, key=lambda name: tested[name].p_value, default="nothing"),
                )
        return results

    def columns(self, pair: Pair) -> np.ndarray:
        """(rows, k): every direction in which the pair is tested."""
        return cell_columns(*self._sides(pair), cells=self._cells(pair))

    def shortlist(self, fit: Fit, pairs: Sequence[Pair]) -> list[Pair]:
        """The pairs that are worth a projection, ranked by their scores without one."""
        if len(pairs) <= SHORTLIST:
            return list(pairs)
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

    def likeness(self, pair: Pair, others: Sequence[Pair]) -> np.ndarray:
        """From 0 to 1: how far each of the other pairs could stand in for this one."""
        (a, b), (c, d) = pair, np.array(others, dtype=int).reshape(-1, 2).T
        near = self._association
        return np.maximum(near[a, c] * near[b, d], near[a, d] * near[b, c])

    def alike(self, pair: Pair, others: Sequence[Pair], least: float = ALIKE) -> list[Pair]:
        """Those of the others whose likeness is at least `least`, the nearest first."""
        near = self.likeness(pair, others)
        return [others[k] for k in np.argsort(-near, kind="stable")[: (near >= least).sum()]]

    def add(self, fit: Fit, pair: Pair) -> Fit:
        """The fit with the pair's smooth surface."""
        a, b = self._sides(pair)
        cells = model_cells(a, b, self._room)
        prior = np.array([a.prior[i] * b.prior[j] for i, j in cells])
        return fit.extend({pair: cell_columns(a, b, cells)}, prior)

    def enter(self, fit: Fit, pair: Pair) -> Fit:
        """The fit with the pair's surface, edges and corners."""
        return self._sharpen(self.add(fit, pair), pair)

    def with_pairs(self, fit: Fit, pairs: Sequence[Pair]) -> Fit:
        """The fit with each pair entered, and its main effects refined beside them."""
        return self.mains.refine(reduce(self.enter, pairs, fit)) if pairs else fit

    def _sharpen(self, fit: Fit, pair: Pair) -> Fit:
        """Adds the edges and corners that the pair's surface has missed."""
        sides = [(j, other) for j, other in (pair, pair[::-1]) if j in self.mains.cuts]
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

    def _sides(self, pair: Pair) -> tuple[Probes, Probes]:
        return self.probes[pair[0]], self.probes[pair[1]]

    def _cells(self, pair: Pair) -> list[tuple[int, int]]:
        return sorted({cell for cells in tested_cells(*self._sides(pair)).values() for cell in cells})

    def _steps(self, pair: Pair, j: int) -> np.ndarray:
        steps = [self.mains.step(j, cut) for cut in self._cuts.get((pair, j), [])]
        return np.column_stack([np.empty((len(self.sample), 0)), *steps])

    def _axis(self, pair: Pair, j: int) -> np.ndarray:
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
