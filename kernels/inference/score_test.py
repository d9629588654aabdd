"""The one score test: would these columns improve a fit, beyond everything that is already in it?

Each p-value is the largest that two kinds of variance give. The model's own variance fails under uneven
noise and dependent rows. The sandwich fails when few rows carry a column, as with rare events. They fail
on different samples, so a finding must pass under both. The sandwich has the wild bootstrap's reference.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtrc, chdtri

from ..model.algebra import whitener
from ..model.fit import Fit
from ..model.outcome import OutcomeModel
from ..model.term import Subset
from . import exchangeable
from .influence import Influence
from .multiplicity import simes
from .wild import normal_equivalent

_SMALLEST_P = 1e-300
_TERMS_AT_ONCE = 12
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


class ScoreTest:
    """Tests against one fit, or against fits to pieces of the outcome whose scores add up.

    `pieces` pairs each fit with its rows in `sample`. Rows are clustered as in the sample.
    With `drift`, an effect that only wanders over time counts as none, and a few large groups are compared
    mostly within themselves. Without, a score is the plain gradient of the likelihood.
    """

    def __init__(
        self, fit: Fit, pieces: Sequence[tuple[np.ndarray, Fit]] = (), *, drift: bool = True
    ) -> None:
        self.sample = fit.sample
        self._drift = drift and self.sample.dependence.blocks is not None
        influence = exchangeable.Exchangeable if drift and exchangeable.suits(fit) else Influence
        self._pieces = [(rows, influence(own)) for rows, own in pieces] or [(slice(None), influence(fit))]
        # Periods of follow-up share out the events. Cuts of one grade do not, and their variances do not add.
        apart = sum(own.sample.target.informative() for _, own in pieces) <= self.sample.target.informative()
        self._allowance = (
            _ALLOWANCE if apart and all(own.model_is_trusted for _, own in self._pieces) else 1.0
        )

    def test(self, columns: np.ndarray) -> ChiSquare:
        """Tests (rows, k) columns together."""
        return self.scores([columns])[0].test()

    def terms(self, model: OutcomeModel, terms: Sequence[Subset]) -> dict[Subset, Combined]:
        """Tests each term in all of its directions."""
        found = {}
        for start in range(0, len(terms), _TERMS_AT_ONCE):
            batch = {term: model.directions(term) for term in terms[start : start + _TERMS_AT_ONCE]}
            scores = self.scores([columns for columns, _ in batch.values()])
            found |= {term: own.combined(batch[term][1]) for term, own in zip(batch, scores, strict=True)}
        return found

    def scores(self, blocks: Sequence[np.ndarray]) -> list[Scores]:
        """The scores of several candidates, each (rows, any), which share the cost of one projection."""
        columns = np.asfortranarray(np.concatenate(blocks, axis=1))
        ends = np.cumsum([block.shape[1] for block in blocks])
        spans = [slice(end - block.shape[1], end) for end, block in zip(ends, blocks, strict=True)]
        terms = np.zeros(columns.shape, order="F")
        shares = np.zeros(columns.shape, order="F") if self._drift else None
        score, size = np.zeros((2, columns.shape[1]))
        models = [np.zeros((block.shape[1],) * 2) for block in blocks]
        for rows, piece in self._pieces:
            left = piece.project(columns[rows])
            at, weights = piece.fit.working, piece.fit.sample.weights
            score += left.T @ at.residual
            size += (at.curvature * weights * piece.dispersion) @ columns[rows] ** 2
            terms[rows] += piece.terms(left)
            if shares is not None:
                shares[rows] += at.curvature[:, None] * left**2
            for model, span in zip(models, spans, strict=True):
                model += piece.model_variance(left[:, span])
        dependence, found = self.sample.dependence, []
        for model, span in zip(models, spans, strict=True):
            sandwiches = dependence.sandwiches(terms[:, span], None if shares is None else shares[:, span])
            own = dependence.independent_totals(terms[:, span])
            found.append(
                Scores(score[span], model, sandwiches, size[span], dependence.fewest, own, self._allowance)
            )
        return found
