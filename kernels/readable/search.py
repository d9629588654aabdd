"""Which terms forecasts need: pairs that no verdict names come in, and useless features go."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..model.factor import half_solved
from ..model.fit import Fit
from ..model.term import Pair
from ..sample.splits import Split, inner_splits
from .effects import Side, Surface
from .shrinkage import ShrunkFit

_VARIANCES = np.geomspace(1e-5, 3, 23)
_SCREENED_AXES = 4
_SHORTLIST = 16
_ROUNDS = 5
_FEWEST_PAIRS, _LEAST_ODDS = 10, 2
_FEWEST_OUTCOMES = 50
_MUCH = 0.02
# An axis of a pair that would get a smaller degree of freedom is not worth a pass over the rows.
_LEAST_FREEDOM = 0.02


class Trial(NamedTuple):
    """A pair that was tried on held-out rows. `gain` is the share of the loss that it removed there."""

    pair: Pair
    log_bayes_factor: float
    gain: float
    error: float

    @property
    def accepted(self) -> bool:
        return self.gain > 0


class _Candidate:
    """A pair beside a fit, in that fit's quadratic approximation, with its likeliest prior variance."""

    def __init__(self, model: ShrunkFit, surface: Surface) -> None:
        fit = model.fit
        self.fit, self.surface, self.dispersion = fit, surface, model.dispersion
        self.columns, self.scales = (
            surface.columns(),
            np.sqrt(surface.sizes) * fit.sample.target.unit(fit.sample.weights),
        )
        (shared, own), inflation = (
            fit.beside(self.columns),
            model.noise.design_effect(self.columns, self.scales),
        )
        self.shared = half_solved(fit.factor, shared * self.scales)
        self.noise = self.dispersion * inflation
        own = self.scales[:, None] * own * self.scales - self.shared.T @ self.shared
        sizes, self.axes = np.linalg.eigh(own / self.noise)
        self.sizes = sizes.clip(1e-12)
        self.scores = self.axes.T @ (self.scales * (self.columns.T @ fit.working.residual)) / self.noise
        self.evidence, likeliest = _evidence(self.scores, self.sizes)
        self.variance, self.used = likeliest / inflation, self.sizes * likeliest > _LEAST_FREEDOM

    @cached_property
    def _left(self) -> np.ndarray:
        """(rows, any) the `used` axes, less what the fit has of them."""
        axes = self.axes[:, self.used]
        taken = half_solved(self.fit.factor, self.shared @ axes, transposed=True)
        return self.columns @ (self.scales[:, None] * axes) - self.fit.combine(taken)

    @cached_property
    def robust_evidence(self) -> float:
        """With each axis's score held to the rows' own residuals, where they vary more than the model says.

        A noisy corner, or an event where none was expected, then counts for no more than its own size.
        """
        excess = np.ones(len(self.sizes))
        spread = np.square(self.fit.working.centre(self._left) / self.noise).sum(axis=0)
        excess[self.used] = np.maximum(spread / self.sizes[self.used], 1)
        excess[~self.used] = excess[self.used].mean()
        return _evidence(self.scores / excess, self.sizes / excess)[0]

    def held_out(self, splits: Sequence[Split]) -> tuple[float, float]:
        """The share of the loss that it removes from rows unseen by its coefficients, and its error."""
        fit, sample, left = self.fit, self.fit.sample, self._left
        weighed, terms = fit.anchor.weigh(left), fit.working.centre(left)
        penalty, move = np.eye(left.shape[1]) * self.dispersion / self.variance, np.zeros(len(sample))
        whole, total = left.T @ weighed + penalty, terms.sum(axis=0)
        for train, test in splits:
            unseen = np.delete(np.arange(len(sample)), train)
            coef = np.linalg.solve(
                whole - left[unseen].T @ weighed[unseen], total - terms[unseen].sum(axis=0)
            )
            move[test] = left[test] @ coef
        before = sample.target.loss(fit.eta, sample.weights)
        gain, error = sample.mean_and_error(before - sample.target.loss(fit.eta + move, sample.weights))
        total = abs(float(np.average(before, weights=sample.weights))) + 1e-300
        return gain / total, error / total

    def added_to(self, model: ShrunkFit, pair: Pair) -> ShrunkFit:
        effect = self.surface.effect()
        return model.with_effects({pair: effect}, {pair: dict.fromkeys(effect.components, self.variance / 2)})


def _evidence(scores: np.ndarray, information: np.ndarray) -> tuple[float, float]:
    """The log Bayes factor, averaged over prior variances since the best of them flatters; and that best."""
    factors = _log_bayes_factor(scores, information, _VARIANCES[:, None]).sum(axis=1)
    best = factors.argmax()
    return float(factors[best] + np.log(np.mean(np.exp(factors - factors[best])))), float(_VARIANCES[best])


def _log_bayes_factor(scores: np.ndarray, information: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Of a normal prior with this variance against zero, for each of some uncorrelated coefficients."""
    return (scores**2 * variance / (1 + variance * information) - np.log1p(variance * information)) / 2


def _leading_axes(sides: Mapping[int, Side], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """(rows, sides * axes) columns in single precision, which is enough to rank by, and their sizes."""
    columns = np.zeros((len(sides), _SCREENED_AXES, rows), np.float32)
    sizes = np.zeros((len(sides), _SCREENED_AXES))
    for place, side in enumerate(sides.values()):
        width = min(len(side.sizes), _SCREENED_AXES)
        columns[place, :width], sizes[place, :width] = (
            np.asarray(side.columns[:, :width]).T,
            side.sizes[:width],
        )
    return columns.reshape(-1, rows).T, sizes


def _ranked(fit: Fit, keys: Sequence[int], columns: np.ndarray, sizes: np.ndarray) -> list[Pair]:
    """Every pair, the most promising first, by its leading axes and without regard to the fit's terms."""
    at, unit = fit.working, fit.sample.target.unit(fit.sample.weights)
    residual = (at.residual * unit / fit.dispersion).astype(np.float32)
    roots = (
        np.square(columns)
        * np.sqrt(at.curvature.clip(0) * unit**2 / fit.dispersion).astype(np.float32)[:, None]
    )
    scores, information = (
        own.astype(float) for own in (columns.T @ (residual[:, None] * columns), roots.T @ roots)
    )
    best = np.full((len(keys), len(keys)), -np.inf)
    for variance in _VARIANCES[::2]:
        factors = _log_bayes_factor(scores, information, variance * np.outer(sizes, sizes))
        best = np.maximum(best, factors.reshape(len(keys), _SCREENED_AXES, len(keys), -1).sum(axis=(1, 3)))
    return [
        (keys[a], keys[b]) for a, b in sorted(combinations(range(len(keys)), 2), key=lambda own: -best[own])
    ]


def with_pairs(model: ShrunkFit, sides: Mapping[int, Side], pairs: Sequence[Pair]) -> ShrunkFit:
    """With these pairs, whatever the evidence."""
    for a, b in pairs:
        model = _Candidate(model, Surface.of(sides[a], sides[b])).added_to(model, (a, b))
    return model.tuned(2 * bool(pairs))


def with_found_pairs(model: ShrunkFit, sides: Mapping[int, Side], most: int) -> tuple[ShrunkFit, list[Trial]]:
    """Adds pairs until there are `most`. Each must lower the held-out loss.

    The best of many pairs often does so by chance. So its Bayes factor must first pass the odds against it:
    the number of pairs for the first, and far less in a table that has proved to have pairs.
    """
    sample, trials = model.fit.sample, {}
    if len(sides) < 2 or sample.target.effective_size() < _FEWEST_OUTCOMES:
        return model, []
    splits, possible = inner_splits(sample, 5, 0), max(len(sides) * (len(sides) - 1) / 2, _FEWEST_PAIRS)
    count = sum(isinstance(key, tuple) for key in model.effects)
    leading, barren = _leading_axes(sides, len(sample)), set()
    for _ in range(_ROUNDS):
        if count >= most:
            break
        before, gate = model, np.log(max(possible / (count + 1) ** 2, _LEAST_ODDS))
        listed = [pair for pair in _ranked(model.fit, list(sides), *leading) if pair not in model.effects]
        tried = [pair for pair in listed[:_SHORTLIST] if pair not in barren]
        queue = {(a, b): _Candidate(model, Surface.of(sides[a], sides[b])) for a, b in tried}
        bar = gate
        for pair in sorted(queue, key=lambda pair: -queue[pair].evidence):
            if queue[pair].evidence < bar or count >= most:
                break
            own = queue[pair] if model is before else _Candidate(model, queue[pair].surface)
            if own.evidence >= gate and own.robust_evidence >= gate:
                trials[pair] = Trial(pair, own.robust_evidence, *own.held_out(splits))
                if trials[pair].accepted:
                    # Far weaker pairs wait for the next round, in which the priors have been tuned again.
                    model, count, bar = own.added_to(model, pair), count + 1, max(bar, own.evidence / 4)
        if model is before:
            break
        gain = sum(
            trials[pair].gain for pair in model.effects if pair in trials and pair not in before.effects
        )
        # A pair with the evidence against it is only tried again once the fit has changed much.
        barren = barren | {pair for pair in queue if queue[pair].evidence < 0} if gain < _MUCH else set()
        model = model.tuned(1)
    return model, list(trials.values())


def without_weakest(
    model: ShrunkFit, kept: Collection[int], needed: Collection[int], most: int | None
) -> ShrunkFit:
    """Drops features, with their pairs, while one has a chi-square under its freedom or there are too many.

    They go one at a time, so that of two copies one stays. Those `kept` never go, and those `needed` or in a
    pair only when there are too many.
    """
    coef, covariance, freedom = (
        model.fit.coef,
        model.fit.rough_covariance * (model.dispersion / model.fit.dispersion),
        model.fit.freedom,
    )
    left: list[Hashable] = list(model.effects)
    masks = {key: model.fit.block(key) for key in left}

    def terms_of(j: Hashable) -> list[Hashable]:
        return [key for key in left if key == j or (isinstance(key, tuple) and j in key)]

    def worth(j: Hashable) -> float:
        own = np.any([masks[key] for key in terms_of(j)], axis=0)
        chi_square = coef[own] @ np.linalg.solve(covariance[np.ix_(own, own)], coef[own])
        return chi_square / model.inflation[j] - freedom[own].sum()

    while True:
        features = [key for key in left if not isinstance(key, tuple)]
        too_many = most is not None and len(features) > most
        spare = [j for j in features if too_many or (j not in needed and len(terms_of(j)) == 1)]
        worths = {j: worth(j) for j in spare if j not in kept}
        if not worths or (min(worths.values()) > 0 and not too_many):
            return model.without([key for key in model.effects if key not in left])
        dropped = terms_of(min(worths, key=worths.__getitem__))
        own = np.any([masks[key] for key in dropped], axis=0)
        pull = np.linalg.solve(covariance[np.ix_(own, own)], covariance[own]).T
        coef, covariance = coef - pull @ coef[own], covariance - pull @ covariance[own]
        left = [key for key in left if key not in dropped]
