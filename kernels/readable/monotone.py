"""Effects that only rise or only fall with a feature, whatever the values of the others."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from ..errors import InputError
from ..model.bounds import bounded
from ..model.codings import Levels, Ramps
from ..sample import Sample
from .knots import corners
from .shrinkage import ShrunkFit

SIGNS = {"up": 1, "down": -1, "auto": 0}
Coefficients = dict[Hashable, np.ndarray]
"""(width,) for each term."""


def check_monotone(sample: Sample, monotone: Mapping[str, str]) -> None:
    for name, direction in monotone.items():
        feature = sample.features[sample.index(name)]
        if direction not in SIGNS:
            raise InputError(f"{name!r} cannot be monotone {direction!r}. Give up, down or auto.")
        if feature.categorical or feature.period:
            cause = "its levels have no order" if feature.categorical else "it lies on a cycle"
            raise InputError(f"{name!r} cannot be monotone, since {cause}. Give it as a plain number.")


def signs_of(model: ShrunkFit, monotone: Mapping[str, str]) -> dict[int, int]:
    """1 or -1 by the features' indices. Auto follows the free main effect's trend over the ranks."""
    sample, signs = model.fit.sample, {}
    for name, direction in monotone.items():
        j = sample.index(name)
        rows = sample.features[j].on_line(sample.X[:, j])
        trend = (rankdata(sample.X[rows, j]) - (rows.sum() + 1) / 2) @ model.fit.part(j)[rows]
        signs[j] = SIGNS[direction] or (-1 if trend < 0 else 1)
    return signs


def made_monotone(model: ShrunkFit, signs: Mapping[int, int]) -> ShrunkFit:
    """The best fit in which each of these features' slopes has its sign, between every two knots."""
    if not signs.keys() & model.effects.keys():
        return model

    def tightest(coef: np.ndarray) -> np.ndarray:
        found, rows = coefficients(model, coef), [np.empty((0, len(coef)))]
        for _, parts in _least_rises(model, found, signs):
            rows.append(np.zeros((len(next(iter(parts.values()))), len(coef))))
            for key, part in parts.items():
                rows[-1][:, model.fit.block(key)] = part @ model.effects[key].axes
        return np.vstack(rows)

    return replace(model, fit=bounded(model.fit, tightest))


def coefficients(model: ShrunkFit, coef: np.ndarray) -> Coefficients:
    """From those of the fit's design."""
    return {key: own.axes @ coef[model.fit.block(key)] for key, own in model.effects.items()}


def exactly_monotone(model: ShrunkFit, found: Coefficients, signs: Mapping[int, int]) -> Coefficients:
    """With each main effect steepened by the hair that it lacks, and beside pairs by a margin."""
    found = dict(found)
    for j, parts in _least_rises(model, found, signs):
        rises = sum(part @ found[key] for key, part in parts.items())
        margin = 1e-12 * sum(np.abs(found[key]).sum() for key in parts) * (len(parts) > 1)
        found[j] = found[j] + np.maximum(margin - rises, 0) @ parts[j]
    return found


def _least_rises(
    model: ShrunkFit, found: Coefficients, signs: Mapping[int, int]
) -> Iterator[tuple[int, dict[Hashable, np.ndarray]]]:
    """For each feature and each of its terms, (segments, width): how coefficients give its least rises.

    A pair is linear in the partner between the partner's knots, so its least rise is at one of the corners.
    """
    terms = {key: own.term for key, own in model.effects.items()}
    for j, sign in signs.items():
        main = terms[j].factors[0].coding if j in terms else None
        if not isinstance(main, Ramps) or len(main.knots) < 2:
            continue
        parts: dict[Hashable, np.ndarray] = {j: sign * np.eye(len(main.knots) - 1, terms[j].width)}
        for key, term in terms.items():
            if isinstance(key, tuple) and j in key:
                own, partner = term.factors[:: 1 if key[0] == j else -1]
                assert isinstance(own.coding, Ramps)
                assert isinstance(partner.coding, Ramps | Levels)
                rises = sign * np.diff(own.columns({main.feature: np.array(main.knots)}), axis=0)
                rises[:, len(own.coding.knots) - 1 :] = 0
                cases = partner.centred({partner.coding.feature: corners(partner.coding)})
                order = "sa,cb->scab" if key[0] == j else "sa,cb->scba"
                options = np.einsum(order, rises, cases).reshape(len(rises), len(cases), -1)
                parts[key] = options[np.arange(len(rises)), (options @ found[key]).argmin(axis=1)]
        yield j, parts
