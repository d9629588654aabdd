"""The best split on one column. Rows are summed once into atoms, and every child is a sum of atoms.

An atom is the rows between two neighbouring cuts, or at one level, or with a missing value.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import InputError
from .effect import Effect
from .loops import places
from .partition import score_of
from .proposers import Cuts, Groups, Node, Proposer, Threshold, plain_cut, quantile_cuts
from .rules import Condition
from .space import ScoreFn, Space

# Rarer levels of a column stay together.
_MOST_LEVELS = 64
_REFINING_GRID = 64
# Scores this close are a tie, which the first candidate wins whatever the rounding.
TIE = 1e-6


@dataclass(frozen=True)
class Choice:
    """A split of one or more nodes. `mean` weighs its children's scores by size, and `rank` by one more."""

    column: int
    children: tuple[Condition, ...]
    rank: float
    mean: float


@dataclass(frozen=True, eq=False)
class Scan:
    """Column k over `nodes`, each given by its rows, which all take the same split.

    `fewest` is the least rows in a child, and `unit` the heterogeneity before the split.
    """

    space: Space
    score_fn: ScoreFn
    nodes: Sequence[np.ndarray]
    k: int
    fewest: float
    unit: float

    @cached_property
    def _x(self) -> list[np.ndarray]:
        return [self.space.X[:, self.k][rows] for rows in self.nodes]

    @cached_property
    def _known(self) -> np.ndarray:
        values = np.sort(np.concatenate(self._x))
        return values[: np.searchsorted(values, np.nan)]

    @cached_property
    def _gaps(self) -> bool:
        return len(self._known) < sum(map(len, self.nodes))

    def by_cuts(self, proposer: Proposer) -> Choice | None:
        if not len(self._known):
            return None
        return self._among_cuts(proposer.propose(self._node(self._known)))

    def refined(self, choice: Choice, proposer: Threshold) -> Choice:
        """The best cut near a Threshold's choice, sought among all values, in the fewest digits."""
        values, cuts = self._known, quantile_cuts(self._known, proposer.grid)
        while (cut := choice.children[0].high) is not None:
            below, above = cuts[cuts < cut], cuts[cuts > cut]
            start = np.searchsorted(values, below[-1]) if len(below) else 0
            near = values[start : np.searchsorted(values, above[0], "right") if len(above) else None]
            cuts = np.union1d(quantile_cuts(near, _REFINING_GRID), [cut])
            choice = self._among_cuts([(cut,) for cut in cuts.tolist()]) or choice
            if len(near) == len(values) or (near[1:] > near[:-1]).sum() <= _REFINING_GRID:
                break
            values = near
        left, right = choice.children
        if left.high is None:
            return choice
        cut = plain_cut(self._known, left.high)
        return replace(choice, children=(replace(left, high=cut), replace(right, low=cut)))

    def by_groups(self, proposer: Proposer) -> Choice | None:
        seen, counts = np.unique(self._known, return_counts=True)
        if not len(seen):
            return None
        order = np.argsort(-counts, kind="stable")
        shown = np.sort(order[:_MOST_LEVELS])
        atom = np.searchsorted(shown, np.arange(len(seen)))
        atom[order[_MOST_LEVELS:]] = np.searchsorted(shown, order[len(shown) - 1])
        atoms = [np.r_[atom, len(shown)][places(x, seen[1:])] for x in self._x]
        levels = seen[shown]
        node = replace(self._node(levels), profiles=lambda: self._profiles(atoms, len(levels)))
        table = self._group_table(proposer.propose(node) if len(levels) > 1 else [], levels)
        if (best := self._best(table, atoms)) is None:
            return None
        child, largest, rank, mean = best
        # A level that these rows lack goes with the most of them, so that the rules cover new rows.
        everywhere = np.arange(len(node.feature.levels), dtype=float)
        everywhere = np.union1d(everywhere, node.column[~np.isnan(node.column)])
        side = np.full(len(everywhere), largest)
        side[np.searchsorted(everywhere, seen)] = child[atom]
        children = [
            Condition(
                node.feature.name,
                levels=tuple(everywhere[side == at].tolist()),
                missing=bool(child[-1] == at),
            )
            for at in range(child.max() + 1)
        ]
        return Choice(self.k, tuple(children), rank, mean)

    def _node(self, values: np.ndarray) -> Node:
        space = self.space
        return Node(space.features[self.k], values, space.X[:, self.k], space.kinds[self.k] != "nominal")

    def _among_cuts(self, candidates: Sequence[Cuts]) -> Choice | None:
        listed = np.array([cut for cuts in candidates for cut in cuts], dtype=float)
        if listed.ndim != 1 or not np.isfinite(listed).all():
            raise InputError("A proposer for numbers must give tuples of finite cuts.")
        edges, edge = np.unique(listed, return_inverse=True)
        table = np.zeros((len(candidates), len(edges) + 1), dtype=int)
        table[np.repeat(np.arange(len(candidates)), list(map(len, candidates))).astype(int), edge + 1] = 1
        if (best := self._best(table.cumsum(axis=1), [places(x, edges) for x in self._x])) is None:
            return None
        child, _, rank, mean = best
        name, ends = self.space.names[self.k], [None, *edges[np.diff(child[:-1]) > 0].tolist(), None]
        children = [
            Condition(name, ends[at], ends[at + 1], None, bool(child[-1] == at))
            for at in range(len(ends) - 1)
        ]
        if child[-1] == len(children):
            children.append(Condition(name, levels=(), missing=True))
        return Choice(self.k, tuple(children), rank, mean)

    def _group_table(self, candidates: Sequence[Groups], levels: np.ndarray) -> np.ndarray:
        """(candidates, levels): each level's child. Levels in no group make one more child."""
        place = {level: at for at, level in enumerate(levels.tolist())}
        table = np.empty((len(candidates), len(levels)), dtype=int)
        for row, groups in zip(table, candidates, strict=True):
            found = [own for group in groups if (own := [place[level] for level in group if level in place])]
            row[:] = len(found)
            for child, own in enumerate(found):
                row[own] = child
        return table

    def _best(
        self, table: np.ndarray, atoms: list[np.ndarray]
    ) -> tuple[np.ndarray, int, float, float] | None:
        """Each atom's child, the missing one last; the largest child; and the rank and mean of the choice."""
        table = self._with_missing(table[table.max(axis=1, initial=0) > 0])
        if not len(table):
            return None
        sizes = table.max(axis=1) + 1
        owner, starts = np.repeat(np.arange(len(table)), sizes), np.cumsum(sizes) - sizes
        members = 1.0 * (table[owner] == (np.arange(len(owner)) - starts[owner])[:, None])
        scores, weights = np.full((2, len(self.nodes), len(owner)), np.nan)
        for at, (rows, atom) in enumerate(zip(self.nodes, atoms, strict=True)):
            large = members @ np.bincount(atom, minlength=table.shape[1]) >= self.fewest
            weights[at] = members @ np.bincount(atom, self.space.weights[rows], table.shape[1])
            if (wanted := np.logical_and.reduceat(large, starts)[owner]).any():
                scores[at, wanted] = self._scores(rows, atom, members[wanted])
        rank, mean = (
            np.bincount(owner, (scores * size).sum(axis=0)) / np.bincount(owner, size.sum(axis=0))
            for size in (weights + 1, weights)
        )
        if np.isnan(rank).all():
            return None
        best = int(np.argmax(rank <= np.nanmin(rank) + TIE * self.unit))
        child, largest = table[best].copy(), int(weights.sum(axis=0)[owner == best].argmax())
        child[-1] = child[-1] if self._gaps else largest
        return child, largest, float(rank[best]), float(mean[best])

    def _with_missing(self, table: np.ndarray) -> np.ndarray:
        """One more column, for the child of the missing values, and a candidate for each place for them."""
        if not self._gaps:
            return np.pad(table, ((0, 0), (0, 1)))
        table = np.pad(table, ((0, 1), (0, 0)))
        # They are a child of their own beside all known values, or beside several children.
        options = [[1] if size == 1 else range(size + (size > 2)) for size in table.max(axis=1) + 1]
        return np.column_stack([np.repeat(table, list(map(len, options)), axis=0), np.concatenate(options)])

    def _scores(self, rows: np.ndarray, atom: np.ndarray, members: np.ndarray) -> np.ndarray:
        """(children,) from members (children, atoms)."""
        if isinstance(self.score_fn, Effect):
            totals = self.score_fn.totals(rows, atom, members.shape[1])
            return self.score_fn.scores(np.tensordot(members, totals, 1))
        scores = np.empty(len(members))
        for child, own in enumerate(members > 0):
            mask = np.zeros(len(self.space), dtype=bool)
            mask[rows] = own[atom]
            scores[child] = score_of(self.score_fn, mask)
        return scores

    def _profiles(self, atoms: list[np.ndarray], levels: int) -> np.ndarray:
        rows, atom = np.concatenate(self.nodes), np.concatenate(atoms)
        if isinstance(self.score_fn, Effect):
            return self.score_fn.curves(self.score_fn.totals(rows, atom, levels + 1)[:-1])
        return self._scores(rows, atom, np.eye(levels, levels + 1))[:, None]
