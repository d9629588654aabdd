"""From rows, and what holds in them, to a readable model that can be saved."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from ..errors import InputError
from ..model.fit import Fit
from ..model.term import Term
from ..sample import Sample
from ..sample.splits import thin
from ..scorecard.settings import CardSettings
from ..targets.link import Link
from . import search
from .building import build
from .effects import PAIR_AXES, Effect, Side, main_effect
from .knots import pooled
from .model import FittedTerm, ReadableModel
from .monotone import Coefficients, check_monotone, coefficients, exactly_monotone, made_monotone, signs_of
from .plan import Advice, Spec
from .shrinkage import ShrunkFit

_MOST_CELLS = 60_000_000
# Rows times features squared: the cost of an information matrix. Beyond it, a sample says which features go.
_MOST_PRODUCTS = 5e9


@dataclass(frozen=True)
class Limits:
    """What the user asks of the model. The fields are those of the `models` settings and of the study."""

    max_pairs: int = 20
    max_features: int | None = None
    monotone: Mapping[str, str] = field(default_factory=dict)
    keep: tuple[str, ...] = ()
    only_holding: bool = False
    curve: Literal["spline", "square"] = "spline"
    hierarchy: Literal["keep", "drop"] = "keep"
    choosing_rows: int = 30_000
    scorecard: CardSettings | None = None

    def check(self, sample: Sample) -> None:
        check_monotone(sample, self.monotone)
        if self.max_features is not None and self.max_features < len({*map(sample.index, self.keep)}):
            raise InputError(
                f"max_features is {self.max_features}, which is fewer than those to keep. Raise it."
            )


@dataclass(frozen=True)
class ReadableFit:
    """`sums` has the fit to the target, and then one to each outcome that competes with it.

    In a `chosen` fit the keys are features' indices and pairs of them, and `signs` are the monotone ones'.
    """

    sums: tuple[ShrunkFit, ...]
    signs: Mapping[int, int] = field(default_factory=dict)
    trials: Sequence[search.Trial] = ()

    @property
    def fit(self) -> Fit:
        return self.sums[0].fit

    @property
    def effects(self) -> Mapping[Hashable, Effect]:
        return self.sums[0].effects

    @classmethod
    def planned(cls, sample: Sample, specs: Sequence[Spec]) -> Self:
        """With exactly these terms, and ordinary coefficients for the lines."""
        effects = {spec.key: Effect.plain(build(spec, sample)) for spec in specs}
        return cls(tuple(ShrunkFit.empty(own).with_effects(effects).tuned() for own in _outcomes(sample)))

    @classmethod
    def chosen(cls, sample: Sample, limits: Limits, advice: Advice | None = None) -> Self:
        """With the terms that the `advice` and the data ask for. `monotone` has yet to bound them."""
        limits.check(sample)
        sample, advice = pooled(sample), advice or Advice()
        mains = {}
        for j, name in enumerate(sample.names):
            straight = limits.only_holding and name not in advice.nonlinear
            mains[j] = main_effect(sample, j, "line" if straight else limits.curve, kept=name in limits.keep)
        partners = {name for pair in advice.pairs for name in pair if limits.hierarchy == "keep"}
        excluded = {*map(sample.index, {*advice.exclusion} - {*limits.keep} - partners)}

        own, trials = _chosen(sample, {j: mains[j] for j in mains if j not in excluded}, limits, advice)
        if limits.max_features is not None:
            mains = {j: mains[j] for j in mains if j in own.effects}
        # The findings are about the target, and say nothing of what its competitors need.
        others = [_chosen(other, mains, limits, Advice())[0] for other in _outcomes(sample)[1:]]
        return cls((own, *others), trials=trials)

    def monotone(self, directions: Mapping[str, str]) -> Self:
        """Refitted within the bounds. Where risk must rise, a competing hazard may only fall."""
        fitted = replace(self, signs=signs_of(self.sums[0], directions))
        return replace(fitted, sums=tuple(map(made_monotone, self.sums, fitted._signs_by_sum)))

    @property
    def _signs_by_sum(self) -> list[Mapping[int, int]]:
        return [self.signs, *[{j: -sign for j, sign in self.signs.items()}] * (len(self.sums) - 1)]

    @property
    def _terms(self) -> dict[Hashable, Term]:
        return {key: effect.term for own in self.sums for key, effect in own.effects.items()}

    def model(self, target: str = "", horizon: float | None = None) -> ReadableModel:
        sample, found = self.fit.sample, []
        etas = np.column_stack([own.fit.eta for own in self.sums])
        for own, signs in zip(self.sums, self._signs_by_sum, strict=True):
            found.append(exactly_monotone(own, coefficients(own, own.fit.coef), signs))
        link = sample.target.joint_link(etas, sample.weights, horizon)
        return self.saved(target, link, [own.fit.intercept for own in self.sums], found)

    def saved(
        self, target: str, link: Link, intercepts: Sequence[float], found: Sequence[Coefficients]
    ) -> ReadableModel:
        """`intercepts` and `found` have an entry for each of the model's sums."""
        terms = []
        for key, term in self._terms.items():
            own = tuple(tuple(each.get(key, np.zeros(term.width)).tolist()) for each in found)
            terms.append(FittedTerm(term.form, term.factors, own))
        used = {name for term in terms for name in term.features}
        features = tuple(feature for feature in self.fit.sample.features if feature.name in used)
        return ReadableModel(target, features, link, tuple(map(float, intercepts)), tuple(terms))


def _outcomes(sample: Sample) -> list[Sample]:
    return [sample, *map(sample.with_target, sample.target.competing)]


def _chosen(
    sample: Sample, mains: Mapping[int, Effect], limits: Limits, advice: Advice
) -> tuple[ShrunkFit, list[search.Trial]]:
    """The terms are chosen on as many rows as keep the search quick, and then fitted to all."""
    width = 1 + sum(own.width for own in mains.values()) + limits.max_pairs * PAIR_AXES
    few, trials = thin(sample, min(limits.choosing_rows, _MOST_CELLS // width), 0), []
    model = ShrunkFit.empty(few).with_effects({**mains}).tuned()
    if limits.max_pairs:
        sides = {j: side for j, own in mains.items() if len((side := Side.of(few, j, own)).sizes)}
        pairs = dict.fromkeys((min(own), max(own)) for own in ([*map(sample.index, p)] for p in advice.pairs))
        held = [pair for pair in pairs if sides.keys() >= {*pair}]
        model = search.with_pairs(model, sides, held[: limits.max_pairs])
        if not limits.only_holding:
            model, trials = search.with_found_pairs(model, sides, limits.max_pairs)
    kept, needed = ({*map(sample.index, names)} for names in (limits.keep, advice.nonlinear))
    spared = kept, mains.keys() if limits.only_holding else needed, limits.max_features
    if len(few) == len(sample) or len(sample) * len(mains) ** 2 > _MOST_PRODUCTS:
        model = search.without_weakest(model, *spared).tuned(1)
    if len(few) < len(sample):
        model = search.without_weakest(model.on_all(sample), *spared)
    return model.compact(limits.monotone), trials
