"""A term with its prior: the shapes that it can take, and which of them are likely."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtri

from ..model.codings import Levels, Ramps, Values
from ..model.design import Columns, coded, crossed
from ..model.smooth import WEAK_PRIOR, Entry
from ..model.term import Factor, Term
from ..sample import Sample
from ..sample.discretised import FeatureGrid
from ..sample.features import without_codes
from .knots import coding_for
from .tabled import grid_of, mean_products

Bend = Literal["line", "square", "spline"]
_MOST_SEGMENTS = 32
_MAIN_COLUMNS = 1200
_SIDE_SEGMENTS = 12
_SIDE_LEVELS = 24
_FEW_AXES = 3
PAIR_AXES = 64
# The share of a random walk's variance that is spread by normal scores. The rest is spread by value.
_BY_RANK = 0.7
# About the variance of such a walk's leading axis. It is smaller in a feature that is nearly constant.
_USUAL_SIZE = 0.06


@dataclass(frozen=True)
class Effect:
    """A term whose coefficients are `axes`, (width, k), times k independent normal variables.

    Their prior variances are a sum of `components`: (k,) weights, each times a variance that the data
    chooses. The variables that are `free` are not shrunk. A pair's axes are the products, in (k, 2) `cells`,
    of those of its `sides`.
    """

    term: Term
    axes: np.ndarray
    components: Mapping[str, np.ndarray] = field(default_factory=dict)
    free: np.ndarray | bool = False
    sides: tuple[np.ndarray, ...] = ()
    cells: np.ndarray | None = None

    @classmethod
    def plain(cls, entry: Entry) -> Self:
        """With one variance for all its columns, or with their ordinary coefficients."""
        components = {"plain": np.ones(entry.term.width)} if entry.shrunk else {}
        return cls(entry.term, np.diag(1 / entry.spreads), components, not entry.shrunk)

    @property
    def width(self) -> int:
        return self.axes.shape[1]

    def columns(self, values: Values) -> np.ndarray:
        return self.term.centred(values) @ self.axes

    def block(self, sample: Sample, grids: dict[Ramps | Levels, FeatureGrid]) -> Columns:
        """The `columns` of a sample, as tables if it is large. `grids` keeps those of its codings."""
        tables = []
        for factor, axes in zip(self.term.factors, self.sides or (self.axes,), strict=False):
            if not isinstance(coding := factor.coding, Ramps | Levels):
                return self.columns(sample.values)
            if coding not in grids:
                grids[coding] = grid_of(coding, sample.values[coding.feature])
            tables.append(coded(grids[coding], _at_points(factor, grids[coding]) @ axes))
        return crossed(tables[0], tables[1], self.cells) if self.sides else tables[0]

    def prior(self, variances: Mapping[str, float]) -> np.ndarray:
        """(k,) standard deviations."""
        floor = np.full(self.width, 1e-12) + WEAK_PRIOR**2 * self.free
        return np.sqrt(sum((variances[name] * own for name, own in self.components.items()), floor))

    def along(self, kept: np.ndarray) -> Self:
        """With only the axes in a mask."""
        components = {name: own[kept] for name, own in self.components.items() if own[kept].any()}
        free = np.broadcast_to(self.free, self.width)[kept]
        cells = None if self.cells is None else self.cells[kept]
        return replace(self, axes=self.axes[:, kept], components=components, free=free, cells=cells)


def _placed(coding: Ramps | Levels, x: np.ndarray) -> tuple[Factor, FeatureGrid]:
    grid = grid_of(coding, x)
    return Factor.of(coding, {coding.feature: grid.points}, grid.counts), grid


def _at_points(factor: Factor, grid: FeatureGrid) -> np.ndarray:
    return factor.centred({factor.features[0]: grid.points})


def main_effect(sample: Sample, j: int, bend: Bend = "spline", *, kept: bool = False) -> Effect:
    """A number is a line, plus a smooth curve, plus a rough one. Levels and gaps are exchangeable.

    The line or the levels of a feature that is `kept` are not shrunk.
    """
    feature, x = sample.features[j], np.ascontiguousarray(sample.X[:, j])
    segments = min(sample.target.effective_size() / 12, _MAIN_COLUMNS / len(sample.features))
    straight = bend == "line" and not feature.period
    coding = coding_for(feature, x, 1 if straight else int(np.clip(segments, 4, _MOST_SEGMENTS)))
    factor, grid = _placed(coding, x)
    term = Term("levels", (factor,))
    if isinstance(coding, Levels) or len(coding.knots) < 2:
        # Two levels are expected to differ as the two sides of a number do.
        name, weight = ("line", 2.0) if term.width == 2 else ("levels", 1.0)
        return Effect(term, np.eye(term.width), {} if kept else {name: np.full(term.width, weight)}, kept)

    knots = np.array(coding.knots)
    ramps = _at_points(factor, grid)[:, : len(knots) - 1]
    gram, seen = mean_products(grid, ramps), ramps[grid.counts > 0]
    distinct = np.count_nonzero(grid.counts[feature.on_line(grid.points)]) if grid.along is None else len(x)

    def standard(increments: np.ndarray) -> np.ndarray:
        """Scaled to a spread of 1, or less where a few rows would then lie far from the rest."""
        spread = max(abs(increments @ gram @ increments) ** 0.5, np.ptp(seen @ increments) / min(distinct, 6))
        return increments[:, None] / (spread or np.inf)

    blocks: list[tuple[np.ndarray, dict[str, np.ndarray]]] = []
    if not feature.period:
        blocks.append((standard(np.diff(knots)), {"line": np.ones(1)}))
    if len(knots) > 2 and bend == "square" and not feature.period:
        blocks.append(
            (standard(np.diff((knots - x[feature.on_line(x)].mean()) ** 2)), {"smooth": np.ones(1)})
        )
    elif len(knots) > 2 or feature.period:
        axes, sizes = _principal(gram, _walk(coding, x, cyclic=bool(feature.period)))
        blocks.append((axes, {"smooth": sizes**2, "rough": sizes}))
    gaps = coding.flags.width
    axes = block_diag(np.hstack([own for own, _ in blocks]), np.eye(gaps))
    components, start = {}, 0
    for own, parts in [*blocks, (np.eye(gaps), {"gaps": np.ones(gaps)})]:
        after = axes.shape[1] - start - own.shape[1]
        components |= {
            name: np.pad(weights, (start, after)) for name, weights in parts.items() if len(weights)
        }
        start += own.shape[1]
    free = components.pop("line") > 0 if kept and "line" in components else False
    return Effect(replace(term, form="curve" if len(knots) > 2 else "line"), axes, components, free)


def _walk(coding: Ramps, x: np.ndarray, *, cyclic: bool) -> np.ndarray:
    """The increments' covariance in a random walk, which skew hardly affects. A cyclic one closes."""
    knots = np.array(coding.knots)
    even = np.diff(knots) / np.ptp(knots)
    if cyclic:
        return np.diag(even) - np.outer(even, even)
    line = np.sort(x[~np.isnan(without_codes(x, coding.flags.special))])
    ranks = (np.searchsorted(line, knots) + np.searchsorted(line, knots, side="right") + 1) / 2
    scores = ndtri(ranks / (len(line) + 1))
    return np.diag(_BY_RANK * np.diff(scores) / (np.ptp(scores) or 1) + (1 - _BY_RANK) * even)


def _principal(gram: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A prior's principal axes in rows with this `gram`, each of variance 1, and their sizes, up to 1."""
    sizes, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(sizes.clip(0))
    sizes, axes = np.linalg.eigh(root.T @ gram @ root)
    kept = np.flatnonzero(sizes > max(1e-7 * sizes.max(initial=0), 1e-12))[::-1]
    return root @ axes[:, kept] / np.sqrt(sizes[kept]), sizes[kept] / sizes.max(initial=_USUAL_SIZE)


class Side(NamedTuple):
    """A feature as a partner in pairs: its principal axes, their sizes, and (rows, axes) the rows on them."""

    factor: Factor
    axes: np.ndarray
    sizes: np.ndarray
    columns: Columns
    finer: "Side | None" = None

    def beside(self, partner: "Side") -> "Side":
        """A partner with few values leaves room for all the knots of the main effect."""
        return self.finer if self.finer is not None and len(partner.sizes) <= _FEW_AXES else self

    @classmethod
    def of(cls, sample: Sample, j: int, main: Effect, segments: int = _SIDE_SEGMENTS) -> "Side":
        """Its knots are some of the main effect's, so that the two bend at the same places."""
        finer = None
        coding, x, walk = main.term.factors[0].coding, sample.X[:, j], np.empty((0, 0))
        assert isinstance(coding, Ramps | Levels)
        if isinstance(coding, Levels):
            counts = np.array([(x == level).sum() for level in coding.flags.levels])
            common = np.sort(np.argsort(-counts, kind="stable")[:_SIDE_LEVELS])
            coding = replace(coding, flags=replace(coding.flags, levels=tuple(map(float, common))))
        elif len(coding.knots) > 1:
            cyclic = bool(sample.features[j].period)
            segments = max(segments, _SIDE_LEVELS * cyclic)
            if len(coding.knots) > segments + 1:
                finer = cls.of(sample, j, main, len(coding.knots))
            places = np.linspace(0, len(coding.knots) - 1, segments + 1)
            coding = replace(coding, knots=tuple(sorted({coding.knots[round(at)] for at in places})))
            walk = _walk(coding, x, cyclic=cyclic)
        factor, grid = _placed(coding, x)
        table, prior = _at_points(factor, grid), block_diag(walk, np.eye(coding.flags.width) / 2)
        axes, sizes = _principal(mean_products(grid, table), prior)
        return cls(factor, axes, sizes, coded(grid, table @ axes), finer)


class Surface(NamedTuple):
    """A pair: the likeliest products of two sides' axes, which have these `places` among all of them."""

    left: Side
    right: Side
    places: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, left: Side, right: Side) -> "Surface":
        left, right = left.beside(right), right.beside(left)
        sizes = np.outer(left.sizes, right.sizes).ravel()
        places = np.argsort(-sizes, kind="stable")[:PAIR_AXES]
        return cls(left, right, places, sizes[places])

    @property
    def cells(self) -> np.ndarray:
        return np.column_stack(np.divmod(self.places, len(self.right.sizes)))

    def columns(self) -> Columns:
        return crossed(self.left.columns, self.right.columns, self.cells)

    def effect(self) -> Effect:
        axes = np.kron(self.left.axes, self.right.axes)[:, self.places]
        components = {"smooth pair": self.sizes**2, "rough pair": self.sizes**0.7}
        term = Term("pair", (self.left.factor, self.right.factor))
        return Effect(term, axes, components, sides=(self.left.axes, self.right.axes), cells=self.cells)
