"""A penalised linear model on the link scale of any target, to which blocks of columns come and go."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtrc

from ..sample import Sample
from ..sample.discretised import FeatureGrid, runs
from ..targets import Target, Working
from .design import Columns, coded, joined
from .factor import factorised, half_solved, inverse, inverted, narrowed, solved, square
from .information import between, drift, information
from .newton import at_mode, penalty_for

_COSTLY_CELLS = 2_000_000
# The factor of so wide a fit is updated as columns come and go.
_WIDE = 300
_STEPS_A_REFIT = 3
_STARTING_ROWS = 30_000
_MOST_PIECES = 10
_PIECE_CELLS = 200_000_000


@dataclass(frozen=True)
class Fit:
    """The mode of the likelihood under independent normal priors. Every method leaves `self` as it is.

    design:      (rows, k), discretised in a large sample. The first column is the intercept.
    owners:      the key of each column's block.
    prior:       (k,) each coefficient's prior standard deviation, in the target's `unit`.
    information: (k, k) of the design, at `anchor`.
    factor:      the lower Cholesky factor of the information plus the penalty.
    """

    sample: Sample
    design: Columns
    owners: tuple[Hashable, ...]
    prior: np.ndarray
    coef: np.ndarray
    eta: np.ndarray
    anchor: Working
    information: np.ndarray
    factor: np.ndarray
    penalty: np.ndarray

    @classmethod
    def of(cls, sample: Sample, blocks: Mapping[Hashable, Columns], prior: float | np.ndarray = 1.0) -> Self:
        """The intercept and the blocks, each (rows, any)."""
        eta = sample.constant_eta()
        at = sample.target.working(eta, sample.weights)
        if len(sample) >= 3 * _STARTING_ROWS and at.diagonal and not sample.target.additive_noise:
            # The first information matrix only guides the steps, and is computed again at the mode.
            share = _STARTING_ROWS / len(sample)
            at = Working(
                at.residual, at.curvature / share * (np.random.default_rng(0).random(len(eta)) < share)
            )
        ones, one = coded(FeatureGrid.of_mask(np.zeros(len(sample), bool)), np.ones((2, 1))), np.ones(1)
        empty = cls(sample, ones, (None,), 30 * one, 0 * one, eta, at, information(ones, at), one, one)
        return empty.extend(blocks, prior)

    @cached_property
    def working(self) -> Working:
        return self.sample.target.working(self.eta, self.sample.weights)

    @cached_property
    def dispersion(self) -> float:
        return self.sample.target.dispersion(self.eta, self.sample.weights)

    @property
    def costly(self) -> bool:
        """Whether the design is so large that it pays to shortlist by rough tests, and to spare refits."""
        return self.design.size > _COSTLY_CELLS

    def block(self, *keys: Hashable) -> np.ndarray:
        """A mask of the blocks' columns."""
        wanted = set(keys)
        return np.array([owner in wanted for owner in self.owners])

    def columns(self, *keys: Hashable) -> np.ndarray:
        """(rows, any) the blocks' columns."""
        return np.asarray(self.design[:, self.block(*keys)])

    def combine(self, coef: np.ndarray) -> np.ndarray:
        """The design times (k, ...) coefficients."""
        return self.design @ coef

    def inner(self, columns: np.ndarray) -> np.ndarray:
        """(k, any) the information between the design and (rows, any) columns."""
        return between(self.design, self.anchor, columns)

    def whitened(self, axes: np.ndarray | None = None) -> np.ndarray:
        """(rows, any) the design in coordinates whose information is the identity, along `axes` of those."""
        own = self.inverse_factor.T if axes is None else half_solved(self.factor, axes, transposed=True)
        return self.design @ own

    def explained(self, residuals: np.ndarray) -> np.ndarray:
        """(draws,) the loss that the design would remove from each column of (rows, draws) residuals."""
        scores = half_solved(self.factor, self.design.T @ residuals)
        return (scores**2).sum(axis=0) / 2

    def part(self, *keys: Hashable) -> np.ndarray:
        """(rows,) what the blocks add to eta."""
        return self.design[:, (chosen := self.block(*keys))] @ self.coef[chosen]

    @property
    def intercept(self) -> float:
        return self.sample.target.start(self.sample.weights) + float(self.coef[0])

    def predict(self, blocks: Mapping[Hashable, Columns], rows: int) -> np.ndarray:
        """eta for other rows, given their columns of every block."""
        parts = (columns @ self.coef[self.block(key)] for key, columns in blocks.items())
        return sum(parts, np.full(rows, self.intercept))

    @property
    def deviance(self) -> float:
        return 2 * float(self.sample.weights @ self.sample.target.loss(self.eta, self.sample.weights))

    def project(self, columns: np.ndarray) -> np.ndarray:
        """What is left of (rows, any) columns once the design is regressed out of them."""
        shared = solved(self.factor, self.inner(columns))
        # Transposed, so that the product lies column by column in memory as its operands do.
        fitted = (shared.T @ self.design.T).T if isinstance(self.design, np.ndarray) else self.combine(shared)
        return np.subtract(columns, fitted, out=fitted)

    @cached_property
    def covariance(self) -> np.ndarray:
        """(k, k) the posterior covariance of the coefficients, for independent rows."""
        # The kept information matrix may date from an earlier step, too rough for printed errors.
        if drift(self.working, self.anchor) < 1e-3:
            return self.rough_covariance
        return self.dispersion * inverse(factorised(information(self.design, self.working), self.penalty))

    @cached_property
    def inverse_factor(self) -> np.ndarray:
        return inverted(self.factor)

    @cached_property
    def rough_covariance(self) -> np.ndarray:
        """As `covariance`, from the kept information matrix. It serves to shortlist."""
        return self.inverse_factor.T @ self.inverse_factor * self.dispersion

    @cached_property
    def freedom(self) -> np.ndarray:
        """(k,) each coefficient's effective degrees of freedom."""
        return 1 - self.penalty * np.einsum("ij,ij->j", self.inverse_factor, self.inverse_factor)

    def wald(self, *keys: Hashable) -> tuple[float, float]:
        """The blocks' chi-square and p-value for independent rows. It needs no refit, and only shortlists."""
        if not (chosen := self.block(*keys)).any():
            return 0.0, 1.0
        coef = self.coef[chosen]
        statistic = float(coef @ np.linalg.solve(self.rough_covariance[np.ix_(chosen, chosen)], coef))
        return statistic, float(chdtrc(chosen.sum(), statistic))

    def extend(
        self, blocks: Mapping[Hashable, Columns], prior: float | np.ndarray = 1.0, *, renew: bool = True
    ) -> Self:
        """Refitted with more columns. A key that is already there gains the columns.

        Where only the loss counts, `renew` can be off. A costly information matrix is then kept if it drifts.
        """
        return at_mode(self._widened(blocks, prior), self._factor_if_wide if blocks else None, renew=renew)

    @property
    def _factor_if_wide(self) -> np.ndarray | None:
        return self.factor if len(self.coef) >= _WIDE else None

    def _widened(self, blocks: Mapping[Hashable, Columns], prior: float | np.ndarray) -> Self:
        owners = tuple(key for key, columns in blocks.items() for _ in range(columns.shape[1]))
        design, known = self._joined(list(blocks.values()))
        return replace(
            self,
            design=design,
            owners=self.owners + owners,
            prior=np.r_[self.prior, np.broadcast_to(prior, len(owners))],
            coef=np.r_[self.coef, np.zeros(len(owners))],
            information=known,
        )

    def _joined(self, blocks: list[Columns]) -> tuple[Columns, np.ndarray]:
        """The design with more columns, and its information."""
        design = joined([self.design, *blocks])
        return design, information(design, self.anchor, self.information)

    def without(self, *keys: Hashable) -> Self:
        """Refitted without the blocks.

        A costly information matrix is kept even if it drifts. That takes a very strong term, and can only
        add to the variance of its score.
        """
        kept = ~self.block(*keys)
        return self.only(kept, self.eta - self.part(*keys))

    def only(self, kept: np.ndarray, eta: np.ndarray) -> Self:
        """Refitted with the columns in a mask. What `eta` has beyond them stays in it."""
        fewer = replace(
            self,
            design=self.design.T[kept].T if isinstance(self.design, np.ndarray) else self.design[:, kept],
            owners=tuple(owner for owner, keep in zip(self.owners, kept, strict=True) if keep),
            prior=self.prior[kept],
            coef=self.coef[kept],
            eta=eta,
            information=square(self.information, kept),
            penalty=self.penalty[kept],
        )
        return at_mode(
            fewer,
            narrowed(self.factor, kept) if kept.sum() >= max(_WIDE, len(kept) / 2) else None,
            renew=False,
        )

    def on(self, rows: np.ndarray, target: Target | None = None, keys: Collection[Hashable] = ()) -> Self:
        """Refitted on some of the rows, perhaps to another target, and with only the blocks in `keys`."""
        sample = self.sample.take(rows)
        masks = {key: self.block(key) for key in dict.fromkeys(self.owners[1:]) if not keys or key in keys}
        prior = np.concatenate([self.prior[:0], *(self.prior[mask] for mask in masks.values())])
        design = self.design[rows]
        blocks = {key: design[:, mask] for key, mask in masks.items()}
        return self.of(sample if target is None else sample.with_target(target), blocks, prior)

    def in_pieces(self) -> list[tuple[np.ndarray, Self]]:
        """(rows, refit) in each period of follow-up, or at each cut. Other targets have no pieces."""
        pieces = self.sample.target.pieces(min(_MOST_PIECES, _PIECE_CELLS // self.design.size))
        return [(rows, self.on(rows, target)) for rows, target in pieces]

    def extend_shrunk(self, key: Hashable, block: Columns) -> Self:
        """Refitted with a block whose prior maximises the marginal likelihood, given what is in the model.

        The block keeps half a degree of freedom, so that its gain is measured and not zero by decree.
        """
        width, unit = len(self.coef), self.sample.target.unit(self.sample.weights)
        both = self._widened({key: block}, 1.0)
        whole, gradient = both.information, both.design.T @ self.working.residual
        shared = solved(self.factor, whole[:width, width:])
        left = whole[width:, width:] - whole[width:, :width] @ shared
        sizes, axes = np.linalg.eigh(left * unit**2 / self.dispersion)
        scores = axes.T @ (gradient[width:] - gradient[:width] @ shared) * unit / self.dispersion
        priors = np.geomspace(1e-4, 10, 51)[:, None]
        spread = 1 + priors**2 * np.maximum(sizes, 0)
        likelihood = ((scores * priors) ** 2 / spread - np.log(spread)).sum(axis=1)
        likelihood[(1 - 1 / spread).sum(axis=1) < 0.5] = -np.inf
        prior = np.r_[self.prior, priors[likelihood.argmax()].repeat(len(left))]
        return at_mode(replace(both, prior=prior), self._factor_if_wide)

    def tuned(self, keys: Collection[Hashable], rounds: int = 5) -> Self:
        """Refitted with these blocks' priors moved towards their likeliest (Fellner-Schall steps).

        Between refits, the steps are taken on the fit's quadratic approximation.
        """
        codes = {key: code for code, key in enumerate(keys, 1)}
        block = np.array([codes.get(owner, 0) for owner in self.owners])
        fit, unit = self, self.sample.target.unit(self.sample.weights)
        for steps in runs(rounds * bool(codes), _STEPS_A_REFIT):
            near, score = fit, fit.information @ fit.coef + fit.penalty * fit.coef
            for step in range(steps.start, steps.stop):
                used = np.bincount(block, near.freedom)
                size = np.bincount(block, near.penalty * near.coef**2) / fit.dispersion
                change = np.clip(np.sqrt(size / np.maximum(used, 1e-9)), 0.2, 5)
                change[0] = 1
                near = replace(near, prior=np.clip(near.prior * change[block], 1e-4, 30))
                if step + 1 < steps.stop:
                    penalty = penalty_for(near.prior * unit, fit.dispersion, fit.information)
                    factor = factorised(fit.information, penalty)
                    near = replace(near, coef=solved(factor, score), factor=factor, penalty=penalty)
            fit = at_mode(replace(fit, prior=near.prior))
        return fit
