"""A fit of effects, each shrunk as far as the data asks."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..model.design import Columns
from ..model.factor import factorised, inverted
from ..sample import Sample
from .effects import Effect
from .noise import Noise
from .tabled import TabledFit

Variances = Mapping[Hashable, Mapping[str, float]]
"""For each effect, the variance of each of its components."""

_FIRST_VARIANCES = {"line": 0.05, "smooth": 0.03, "levels": 0.1, "gaps": 0.3, "plain": 0.03}
_FIRST_OTHERS = 0.003
# How many degrees of freedom the like components of the other effects count for in each variance.
_POOLING = 0.5
# A column that separates the outcome would otherwise loosen its own prior without end.
_MOST_VARIANCE = 1.0
_STEPS_A_ROUND = 4
_LEAST_FREEDOM = 0.005


@dataclass(frozen=True)
class ShrunkFit:
    """`fit` has a block for each of the `effects`, in their order.

    `inflation` is each effect's design effect. Its prior is tuned as if the noise were so many times larger.
    """

    effects: Mapping[Hashable, Effect]
    variances: Variances
    inflation: Mapping[Hashable, float]
    fit: TabledFit

    @classmethod
    def empty(cls, sample: Sample) -> Self:
        return cls({}, {}, {}, TabledFit.of(sample, {}))

    def with_effects(self, effects: Mapping[Hashable, Effect], variances: Variances | None = None) -> Self:
        """Refitted with more effects, whose priors are not yet tuned."""
        if variances is None:
            variances = {
                key: {name: _FIRST_VARIANCES.get(name, _FIRST_OTHERS) for name in own.components}
                for key, own in effects.items()
            }
        blocks = _blocks(effects, self.fit.sample)
        priors = {key: own.prior(variances[key]) for key, own in effects.items()}
        fit = self.fit.extend(blocks, np.concatenate([np.empty(0), *priors.values()]))
        inflation = {key: self.noise.design_effect(blocks[key], priors[key]) for key in effects}
        return type(self)(
            {**self.effects, **effects}, {**self.variances, **variances}, {**self.inflation, **inflation}, fit
        )

    def without(self, keys: Collection[Hashable]) -> Self:
        effects = {key: own for key, own in self.effects.items() if key not in keys}
        return replace(self, effects=effects, fit=self.fit.without(*keys)) if keys else self

    def on(self, sample: Sample) -> Self:
        """Refitted to other rows, with the same priors."""
        return self.empty(sample).with_effects(self.effects, self.variances)

    def on_all(self, sample: Sample) -> Self:
        """Refitted and tuned to all the rows of which it has seen a sample."""
        model = replace(self, fit=TabledFit.like(self.fit, sample, _blocks(self.effects, sample)))
        model = model._with_design_effects(Noise(model.fit, model.dispersion, self.noise.shocks))
        return model._retuned()._retuned() if any(own.components for own in self.effects.values()) else model

    def compact(self, whole: Collection[str]) -> Self:
        """Less the axes that are shrunk to nothing. Features in `whole` keep theirs."""
        used, effects = self.fit.freedom > _LEAST_FREEDOM, {}
        used[0] = True
        for key, own in self.effects.items():
            block = self.fit.block(key)
            used[block] |= bool({*whole} & {*own.term.features})
            effects[key] = own.along(used[block])
        owners = tuple(key if kept else "unused" for key, kept in zip(self.fit.owners, used, strict=True))
        return replace(self, effects=effects, fit=replace(self.fit, owners=owners).without("unused"))

    @cached_property
    def dispersion(self) -> float:
        """Corrected for the freedom that the fit has spent."""
        sample = self.fit.sample
        return sample.target.dispersion(
            self.fit.eta, sample.weights, min(self.fit.freedom.sum() / len(sample), 0.9)
        )

    @cached_property
    def noise(self) -> Noise:
        return Noise(self.fit, self.dispersion)

    def tuned(self, rounds: int = 3) -> Self:
        """Refitted with the variances moved towards those of the highest marginal likelihood."""
        model, shocks = self, ()
        for _ in range(rounds * any(own.components for own in self.effects.values())):
            model = model._retuned()
            noise = Noise(model.fit, model.dispersion, shocks)
            model, shocks = model._with_design_effects(noise), noise.shocks
        return model

    def _retuned(self) -> Self:
        variances = self._likelier()
        # The fit weighs a prior against its uncorrected dispersion, and would shrink too little.
        prior = self._prior(variances) * np.sqrt(self.fit.dispersion / self.dispersion)
        return replace(self, variances=variances, fit=replace(self.fit, prior=prior).extend({}))

    def _with_design_effects(self, noise: Noise) -> Self:
        fit, inflation = self.fit, {}
        for key in self.effects:
            own = fit.block(key)
            inflation[key] = noise.design_effect(fit.design[:, own], fit.prior[own])
        model = replace(self, inflation=inflation)
        vars(model)["noise"] = noise
        return model

    def _prior(self, variances: Variances) -> np.ndarray:
        priors = (own.prior(variances[key]) for key, own in self.effects.items())
        return np.concatenate([self.fit.prior[:1], *priors])

    def _likelier(self) -> Variances:
        """Fellner-Schall steps (Wood and Fasiolo, 2017) on the fit's quadratic approximation."""
        fit, variances, dispersion = self.fit, self.variances, self.dispersion
        unit = fit.sample.target.unit(fit.sample.weights)
        score = fit.information @ fit.coef + fit.penalty * fit.coef
        blocks = {key: fit.block(key) for key in self.effects}
        for _ in range(_STEPS_A_ROUND):
            prior = self._prior(variances)
            penalty = dispersion / (unit * prior) ** 2 + 1e-12 * fit.information.diagonal()
            inverse = inverted(factorised(fit.information, penalty))
            squares = (inverse.T @ (inverse @ score) / (unit * prior)) ** 2
            used = 1 - penalty * np.einsum("ij,ij->j", inverse, inverse)
            alike: dict[str, dict[Hashable, tuple[float, float, float]]] = defaultdict(dict)
            for key, own in blocks.items():
                for name, weights in self.effects[key].components.items():
                    share = variances[key][name] * weights / prior[own] ** 2
                    size = float(share @ squares[own]) / self.inflation[key]
                    alike[name][key] = variances[key][name], size, max(share @ used[own], 1e-12)
            variances = {key: {} for key in self.effects}
            for name, own in alike.items():
                inflation = np.array([self.inflation[key] for key in own])
                moved = _pooled_step(inflation, *np.array([*own.values()]).T)
                for key, variance in zip(own, moved, strict=True):
                    variances[key][name] = variance
        return variances


def _blocks(effects: Mapping[Hashable, Effect], sample: Sample) -> dict[Hashable, Columns]:
    grids = {}
    return {key: own.block(sample, grids) for key, own in effects.items()}


def _pooled_step(
    inflation: np.ndarray, variances: np.ndarray, sizes: np.ndarray, freedoms: np.ndarray
) -> np.ndarray:
    """Each variance grows by its size over its freedom, and leans towards the typical one of its kind.

    A variance is the effect's own over its `inflation`, and it is the effects' own that are alike.
    """
    typical = np.exp(np.log(variances * inflation).mean()) * sizes.sum() / freedoms.sum() / inflation
    moved = (variances * sizes + _POOLING * typical) / (freedoms + _POOLING)
    return np.clip(moved, variances / 10, variances * 10).clip(1e-9, _MOST_VARIANCE)
