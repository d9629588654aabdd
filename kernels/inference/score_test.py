"""The one score test: would these columns improve a fit, beyond everything that is already in it?

Each p-value is the largest that two kinds of variance give. The model's own variance fails under uneven
noise and dependent rows. The sandwich fails when few rows carry a column, as with rare events. They fail
on different samples, so a finding must pass under both. The sandwich has the wild bootstrap's reference.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import NamedTuple, Self, TypeVar

import numpy as np
from scipy.special import chdtrc, chdtri

from ..model.algebra import whitener
from ..model.design import Columns, joined, strip_width
from ..model.fit import Fit
from ..model.outcome import OutcomeModel
from ..model.term import Subset
from . import exchangeable
from .influence import Influence
from .multiplicity import simes
from .wild import normal_equivalent

T = TypeVar("T")

_SMALLEST_P = 1e-300
# Most real effects show in the smoothest direction, so its test gets this much of the level.
_LEADING_SHARE = 0.7
# An effect inflates its own sandwich. Where the model's variance is trusted, the sandwich only has to catch
# a statistic that a few rows carry, and may fall short of the model's by this factor.
_ALLOWANCE = 1.5


class ChiSquare(NamedTuple):
    """`statistic` is the model's chi-square, which measures gain. `p_value` is the robust one."""

    p_value: float
    statistic: float
    df: int

    @property
    def evidence(self) -> float:
        """About -2 log p under the model. It still orders findings when p underflows."""
        excess = max(self.statistic / self.df, 1) if self.df else 1
        return self.df * (excess - 1 - float(np.log(excess)))


class Combined(NamedTuple):
    """`through` names the test that shows most, and `sign` is that of its first score."""

    p_value: float
    evidence: float
    through: str
    sign: float


@dataclass(frozen=True)
class Scores:
    """score: (k,). model, sandwiches: its (k, k) variances. size: (k,) its variance before projection.

    units: the fewest clusters, or rows, that a sandwich sums over.
    terms: (units, k) what the sandwich sums, where the units are independent.
    """

    score: np.ndarray
    model: np.ndarray
    sandwiches: list[np.ndarray]
    size: np.ndarray
    units: int
    terms: np.ndarray | None = None
    allowance: float = 1.0

    def test(self, columns: Sequence[int] | np.ndarray | None = None) -> ChiSquare:
        """Tests the columns together, by default all. Directions that the model already spans are no df."""
        chosen = np.arange(len(self.score)) if columns is None else np.asarray(columns, dtype=int)
        chosen = chosen[self.size[chosen] > 0]
        grid, scale = np.ix_(chosen, chosen), np.sqrt(self.size[chosen])
        whiten = whitener(self.model[grid] / np.outer(scale, scale), floor=1e-5) / scale[:, None]
        if not whiten.size:
            return ChiSquare(1.0, 0.0, 0)
        score = whiten.T @ self.score[chosen]
        statistics = [float(score @ score)]
        for sandwich in self.sandwiches:
            variance = whiten.T @ sandwich[grid] @ whiten + 1e-9 * np.eye(len(score))
            direction = np.linalg.solve(variance, score)
            # A sum of independent terms is at most their number, in units of their own squares. Only the
            # leverage corrections can take it further, and without limit once directions outnumber clusters.
            statistic = min(float(score @ direction), self.units)
            if (
                self.terms is not None
                and chdtri(len(score), 0.3) < statistic < statistics[0] / self.allowance
            ):
                statistic = normal_equivalent(statistic, self.terms[:, chosen] @ (whiten @ direction))
            statistics.append(statistic * self.allowance)
        p_value = max(float(chdtrc(len(score), max(min(statistics), 0))), _SMALLEST_P)
        return ChiSquare(p_value, statistics[0], len(score))

    def combined(self, tests: Mapping[str, Sequence[int]]) -> Combined:
        """Several tests of one hypothesis, each of some of the columns, the smoothest first."""
        tested = {name: own for name, columns in tests.items() if (own := self.test(columns)).df}
        if not tested:
            return Combined(1.0, 0.0, "nothing", 0.0)
        shares = [_LEADING_SHARE] + [(1 - _LEADING_SHARE) / max(len(tested) - 1, 1)] * (len(tested) - 1)
        p_values = [own.p_value for own in tested.values()]
        through = list(tested)[int(np.argmin(np.divide(p_values, shares)))]
        evidence, sign = max(own.evidence for own in tested.values()), np.sign(self.score[tests[through][0]])
        return Combined(simes(p_values, shares), evidence, through, float(sign))

    def beside(self, own: Sequence[int], others: Sequence[int]) -> Self:
        """Of the columns `own`, once `others` are in the model too (Neyman's C(alpha), with no refit)."""
        others = [k for k in others if self.size[k] > 0]
        scale, mix = np.sqrt(self.size[others]), np.eye(len(self.score))[list(own)]
        whiten = (
            whitener(self.model[np.ix_(others, others)] / np.outer(scale, scale), floor=1e-5) / scale[:, None]
        )
        mix[:, others] -= self.model[np.ix_(own, others)] @ whiten @ whiten.T
        model, *sandwiches = (mix @ variance @ mix.T for variance in (self.model, *self.sandwiches))
        terms = None if self.terms is None else self.terms @ mix.T
        return replace(
            self,
            score=mix @ self.score,
            model=model,
            sandwiches=sandwiches,
            size=self.size[list(own)],
            terms=terms,
        )


class Projected(NamedTuple):
    """lefts: what each piece's fit leaves of k columns. size: (k,) their scores' variance before that."""

    lefts: list[np.ndarray]
    size: np.ndarray

    def some(self, columns: slice) -> "Projected":
        return Projected([left[:, columns] for left in self.lefts], self.size[columns])

    def joined(self, other: "Projected") -> "Projected":
        lefts = [np.vstack([own.T, more.T]).T for own, more in zip(self.lefts, other.lefts, strict=True)]
        return Projected(lefts, np.r_[self.size, other.size])


class ScoreTest:
    """Tests against one fit, or against fits to pieces of the outcome whose scores add up.

    `pieces` pairs each fit with its rows in `sample`. Rows are clustered as in the sample.
    With `drift`, an effect that only wanders over time counts as none, and a few large groups are compared
    mostly within themselves. Without, a score is the plain gradient of the likelihood.
    """

    def __init__(
        self, fit: Fit, pieces: Sequence[tuple[np.ndarray, Fit]] = (), *, drift: bool = True
    ) -> None:
        self.fit, self.sample = fit, fit.sample
        self._drift = drift and self.sample.dependence.blocks is not None
        influence = exchangeable.Exchangeable if drift and exchangeable.suits(fit) else Influence
        self._pieces = [(rows, influence(own)) for rows, own in pieces] or [(slice(None), influence(fit))]
        # Periods of follow-up share out the events. Cuts of one grade do not, and their variances do not add.
        shared = [own.sample.target.informative() for _, own in pieces]
        apart = not shared or sum(shared) <= self.sample.target.informative()
        self._allowance = (
            _ALLOWANCE if apart and all(own.model_is_trusted for _, own in self._pieces) else 1.0
        )

    @property
    def dispersion(self) -> float:
        return self._pieces[0][1].dispersion

    def test(self, columns: Columns) -> ChiSquare:
        """Tests (rows, k) columns together."""
        return self.scores([columns])[0].test()

    def terms(self, model: OutcomeModel, terms: Sequence[Subset]) -> dict[Subset, Combined]:
        """Tests each term in all of its directions."""
        projected = self.each_projected(map(model.directions, terms))
        found = starmap(lambda own, tests: self.of(own).combined(tests), projected)
        return dict(zip(terms, found, strict=True))

    def scores(self, blocks: Iterable[Columns]) -> list[Scores]:
        """The scores of several candidates, each (rows, any)."""
        return [self.of(own) for own, _ in self.each_projected((own, None) for own in blocks)]

    def each_projected(self, blocks: Iterable[tuple[Columns, T]]) -> Iterator[tuple[Projected, T]]:
        """With what came beside each. Narrow blocks share a pass over the design, up to half a strip."""
        blocks, room, batch = iter(blocks), strip_width(len(self.sample)) // 2, []
        while True:
            while sum(own.shape[1] for own, _ in batch) < room and (more := next(blocks, None)):
                batch.append(more)
            if not batch:
                return
            ends, beside = np.cumsum([0, *(own.shape[1] for own, _ in batch)]), [own for _, own in batch]
            whole = self.projected(joined([own for own, _ in batch]) if batch[1:] else batch[0][0])
            batch, more = [], None
            yield from zip(map(whole.some, map(slice, ends[:-1], ends[1:])), beside, strict=True)
            del whole

    def projected(self, block: Columns) -> Projected:
        columns, lefts, size = np.asfortranarray(block), [], np.zeros(block.shape[1])
        for rows, piece in self._pieces:
            own, weights = columns[rows], piece.fit.working.curvature * piece.fit.sample.weights
            lefts.append(piece.project(own))
            size += piece.dispersion * np.einsum("i,ik,ik->k", weights, own, own)
        return Projected(lefts, size)

    def of(self, projected: Projected) -> Scores:
        dependence, pieces = self.sample.dependence, list(zip(self._pieces, projected.lefts, strict=True))

        def added(parts: Callable[[Influence, np.ndarray], np.ndarray]) -> np.ndarray:
            if isinstance(self._pieces[0][0], slice):
                return parts(self._pieces[0][1], projected.lefts[0])
            total = np.zeros((len(self.sample), len(projected.size)), order="F")
            for (rows, piece), left in pieces:
                total[rows] += parts(piece, left)
            return total

        score = np.sum([left.T @ piece.fit.working.residual for (_, piece), left in pieces], axis=0)
        model = np.sum([piece.model_variance(left) for (_, piece), left in pieces], axis=0)
        terms = added(lambda piece, left: piece.terms(left))
        shares = (
            added(lambda piece, left: piece.fit.working.curvature[:, None] * left**2) if self._drift else None
        )
        sandwiches, own = dependence.sandwiches(terms, shares), dependence.independent_totals(terms)
        return Scores(score, model, sandwiches, projected.size, dependence.fewest, own, self._allowance)
