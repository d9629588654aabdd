"""The mixture's weights: the mode of their posterior, by Newton's method, and the Laplace covariance.

With weights p = softmax(eta), densities f and masks m, the loss is

    - sum_i w_i log(sum_s m_is p_s f_is / sum_s m_is p_s) - sum_s a_s log p_s

where a_s + 1 is the Dirichlet prior's exponent. Every log of a sum adds diag(r) - r r' to the Hessian, with
r the shares of that sum's terms.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from ..model.algebra import whitener

_WARM_STEPS = 20
_MOST_STEPS = 200
_TOLERANCE = 5e-3
# A subset that answers for less than this many rows is stepped alone, without its covariances.
_IDLE = 0.02
_CHARGE, _MOST_CHARGE = 8.0, 0.08


def charge(cells: int, rows: int) -> float:
    """What is taken off a subset's log density in each row while the weights are fitted.

    Needless cells make a held-out likelihood lucky by about the root of their number. Among many supersets
    of a real subset one always is, and would take its weight. The cap leaves a small table its large subsets.
    """
    return min(_CHARGE * float(np.sqrt(cells)) / rows, _MOST_CHARGE)


@dataclass(frozen=True)
class Posterior:
    """The loss as sum_k counts_k log(p @ column k), over two tables, and the prior's own term.

    densities: (subsets, rows), 0 where masked, with `weights` (rows,).
    masks:     (subsets, distinct masks), with `counts`. The last is all ones, for the softmax's own sum.
    """

    densities: np.ndarray
    weights: np.ndarray
    masks: np.ndarray
    counts: np.ndarray
    prior: np.ndarray

    @classmethod
    def of(cls, log_densities: np.ndarray, weights: np.ndarray, prior: np.ndarray) -> Self:
        """`log_densities` is (subsets, rows) with -inf where masked, and is overwritten.

        A row with no cell at all says nothing about the weights. Each row is scaled by its best density.
        """
        seen = log_densities > -np.inf
        if not (scored := seen.any(axis=0)).all():
            log_densities, seen, weights = log_densities[:, scored], seen[:, scored], weights[scored]
        log_densities -= log_densities.max(axis=0)
        # Products of smaller densities would be subnormal numbers, which are slow.
        densities = np.exp(np.maximum(log_densities, -100, out=log_densities), out=log_densities)
        densities *= seen
        packed = np.ascontiguousarray(np.packbits(seen, axis=0).T)
        pattern = pd.factorize(np.array([row.tobytes() for row in packed], dtype=object))[0]
        first = np.unique(pattern, return_index=True)[1]
        masks = np.column_stack([seen[:, first], np.ones(len(prior))])
        return cls(densities, weights, masks, np.r_[np.bincount(pattern, weights), prior.sum()], prior)

    def loss(self, p: np.ndarray) -> float:
        """Up to a constant. It does not depend on the sum of `p`."""
        fit = self.weights @ np.log(p @ self.densities) + self.prior @ np.log(p)
        return float(self.counts @ np.log(p @ self.masks) - fit)

    def shares(self, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that each subset earns and that it is given, with the prior's. They agree at the mode."""
        earned = p * (self.densities @ (self.weights / (p @ self.densities))) + self.prior
        return earned, p * (self.masks @ (self.counts / (p @ self.masks)))

    def gradient(self, p: np.ndarray) -> np.ndarray:
        earned, given = self.shares(p)
        return given - earned

    def hessian(self, p: np.ndarray) -> np.ndarray:
        return self.products(p, np.ones(len(p), bool)) + np.diag(self.gradient(p) + self.prior)

    def products(self, p: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The Hessian's r r' terms among the chosen subsets."""
        grams = []
        for table, counts in ((self.densities, self.weights), (self.masks, self.counts)):
            scaled = table[chosen]
            scaled *= np.sqrt(counts) / (p @ table)
            grams.append(scaled @ scaled.T)
        return (grams[0] - grams[1]) * np.outer(p[chosen], p[chosen])

    def mode(self) -> np.ndarray:
        # Subsets with equal fits end in the ratio of their priors, and every step keeps that ratio.
        p = self.prior / self.prior.sum()
        for _ in range(_WARM_STEPS):
            earned, given = self.shares(p)
            p = p * earned / given
        loss, damping = self.loss(p), 1e-2
        for _ in range(_MOST_STEPS):
            p /= p.sum()
            earned, given = self.shares(p)
            gradient, busy = given - earned, given > _IDLE
            # Steps multiply p by 1 + step. With this diagonal, one step takes a subset that only the prior
            # holds up to its place, where steps in eta would divide its weight by e each time.
            curvature = self.products(p, busy) + np.diag((self.prior + np.maximum(gradient, 0))[busy])
            step = -gradient / given
            while damping < 1e6:
                try:
                    factor = cho_factor(curvature + np.diag(damping * given[busy]), check_finite=False)
                    step[busy] = -cho_solve(factor, gradient[busy], check_finite=False)
                    trial = p * np.clip(1 + step, 0.03, 30)
                    if (lower := self.loss(trial)) <= loss + 1e-9:
                        break
                except LinAlgError:
                    pass
                damping *= 5
            else:
                break
            p, gain, loss, damping = trial, loss - lower, lower, max(damping / 10, 1e-9)
            # A tiny weight gains little in a step, yet may be on its way up.
            if gain < _TOLERANCE and (earned / given).max() < 1.1:
                break
        return p / p.sum()


class Weights(NamedTuple):
    """mode: (subsets,). eta_covariance: (subsets, subsets). used: each one's mean weight, after masking."""

    mode: np.ndarray
    eta_covariance: np.ndarray
    used: np.ndarray

    @classmethod
    def of(cls, posterior: Posterior) -> Self:
        p = posterior.mode()
        hessian = posterior.hessian(p)
        # Adding a constant to eta changes nothing, so the largest weight's eta is held still.
        free = np.flatnonzero(np.arange(len(p)) != p.argmax())
        grid, scale = np.ix_(free, free), np.sqrt(np.abs(hessian.diagonal()) + posterior.prior)[free]
        root = whitener(hessian[grid] / np.outer(scale, scale), floor=1e-10) / scale[:, None]
        covariance = np.zeros_like(hessian)
        covariance[grid] = root @ root.T
        given = np.maximum(posterior.shares(p)[1] - p * posterior.prior.sum(), 0)
        return cls(p, covariance, given / max(posterior.weights.sum(), 1e-300))

    @property
    def covariance(self) -> np.ndarray:
        """Of the weights themselves, through the softmax's Jacobian."""
        jacobian = np.diag(self.mode) - np.outer(self.mode, self.mode)
        return jacobian @ self.eta_covariance @ jacobian

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.covariance.diagonal(), 0))
