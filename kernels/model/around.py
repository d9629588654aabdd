"""The outcome's model around one pair, for the stages that refit it many times to look into that pair.

In a large sample most blocks have nothing to do with the pair. They keep the shapes that they were fitted
with, as an offset, and are no longer refitted or projected out. That can only add to a score's variance.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Self

import numpy as np

from ..sample.discretised import LARGE
from .fit import Fit
from .outcome import ALIKE, OutcomeModel
from .refine import main_keys
from .term import Subset

# With fewer independent rows or clusters a column, every block counts towards the leverages.
_UNITS_A_COLUMN = 10
# A block is held only if taking the pair out moves it by less than this chi-square.
_STILL = 1.0


class Around(NamedTuple):
    """`full` has the pair and `reduced` has not. Neither can predict. `whole` is `reduced`, none held."""

    full: Fit
    reduced: Fit
    whole: Fit

    @classmethod
    def of(cls, model: OutcomeModel, pair: Subset) -> Self:
        full, whole = model.fit, model.fit.without(pair)
        if not _may_hold(full):
            return cls(full, whole, whole)
        keys = [*_mains_near(model, pair), pair, *model.alike(pair, model.terms), *_moved(full, whole, pair)]
        return cls(_only(full, keys), _only(whole, keys), whole)


def fit_near(model: OutcomeModel, subsets: Sequence[Subset]) -> Fit:
    """For testing subsets that are not in the model. Main effects unlike their features are held."""
    if not _may_hold(fit := model.fit):
        return fit
    terms = [key for key in fit.owners if isinstance(key, tuple) or key == "bend"]
    return _only(fit, [*_mains_near(model, [j for subset in subsets for j in subset]), *terms])


def _may_hold(fit: Fit) -> bool:
    return len(fit.sample) >= LARGE and fit.sample.dependence.fewest >= _UNITS_A_COLUMN * len(fit.coef)


def _mains_near(model: OutcomeModel, features: Sequence[int]) -> list[Hashable]:
    """With the intercept."""
    near = np.flatnonzero(model.association[list(features)].max(axis=0) >= ALIKE).tolist()
    return [None, *(key for j in {*features, *near} for key in main_keys(j))]


def _moved(full: Fit, reduced: Fit, pair: Subset) -> list[Hashable]:
    """A feature's line and its curve overlap, and count as one."""
    mains = [main_keys(j) for j in range(len(full.sample.features))]
    others = [(key,) for key in {*reduced.owners} - {key for own in mains for key in own}]
    change, found = full.coef[~full.block(pair)] - reduced.coef, []
    for keys in [*mains, *others]:
        own = reduced.block(*keys)
        if change[own] @ reduced.information[np.ix_(own, own)] @ change[own] > _STILL * full.dispersion:
            found += keys
    return found


def _only(fit: Fit, keys: list[Hashable]) -> Fit:
    """What the other blocks add stays in eta."""
    return fit.only(fit.block(*keys), fit.eta)
