"""Could a few rows hide an effect that matters to them? A small share of the loss says nothing on that.

A flag in one row of 200 that triples the odds adds next to nothing to a model's fit. So the effect within
each rare level must itself be bounded, by two one-sided score tests (Schuirmann, 1987).
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from ..inference.score_test import ScoreTest
from ..labels import FEWEST_NAMED
from ..model.fit import Fit
from ..regions.space import ORDINAL_BELOW
from ..sample.features import Feature

RARE_SHARE = 0.05
LARGEST_EFFECT = float(np.log(2))
"""In the target's unit: a ratio of two, or this many standard deviations of a continuous outcome."""
_FEWEST_CLUSTERS = 5
# With less than this share of a level's variance left, the features that stay mark the same rows.
_SPANNED = 1e-3


def constant(x: np.ndarray) -> str | None:
    """Why a column has no information at all, or None."""
    if np.isnan(x).all():
        return "It has no value in any row"
    return "It has the same value in every row" if (x == x[0]).all() else None


def unseen(fit: Fit, against: ScoreTest, j: int, level: float) -> str | None:
    """Why the rows cannot vouch for feature j, which the fit lacks, or None. No level is named.

    Each bound is wrong with a chance of at most `level`. All must pass, so they need no correction.
    """
    sample = fit.sample
    feature, x = sample.features[j], sample.X[:, j]
    for rows, what in sorted(_levels(feature, x), key=lambda own: own[0].sum()):
        rare = rows.mean() < RARE_SHARE
        clusters = [np.count_nonzero(own.totals(1.0 * rows)) for own in sample.dependence.clusterings]
        confined = min(clusters, default=_FEWEST_CLUSTERS) < _FEWEST_CLUSTERS
        if not (rare or confined):
            continue
        column = (rows - rows.mean())[:, None]
        left = fit.project(column)[:, 0]
        if left.var() < _SPANNED * column.var():
            continue
        if confined and not rare:
            return f"{what} is in only a few of the groups or times"
        if confined or not _bounded(fit, against, column, left, level):
            return f"{what} is rare, and may have a large effect"
    return None


def _levels(feature: Feature, x: np.ndarray) -> Iterator[tuple[np.ndarray, str]]:
    """Masks of the rows that the feature sets apart, each with the words for it."""
    seen = feature.on_line(x)
    values, counts = np.unique(x[seen], return_counts=True)
    masks = [(gap, "A missing value or special code") for gap in feature.gaps(x)] + [(seen, "A known value")]
    if feature.categorical:
        few = counts < FEWEST_NAMED
        masks += [(x == value, "One of its levels") for value in values[~few]]
        masks += [(np.isin(x, values[few]), "One of its levels")]
    elif len(values):
        masks += [(seen & (x != values[counts.argmax()]), "A value other than its usual one")]
        if 2 < len(values) < ORDINAL_BELOW:
            for way, what in ((1, "A low value"), (-1, "A high value")):
                tail = values[::way][np.cumsum(counts[::way]) < RARE_SHARE * len(x)]
                masks += [(np.isin(x, tail), what)]
    return ((rows, what) for rows, what in masks if 0 < rows.sum() < len(x))


def _bounded(fit: Fit, against: ScoreTest, column: np.ndarray, left: np.ndarray, level: float) -> bool:
    """Whether the outcome rejects the largest effect in either direction. `left` is the projected column."""
    target, weights = fit.sample.target, fit.sample.weights
    (scores,) = against.scores([column])
    inflation = max(own.item() for own in [scores.model, *scores.sandwiches]) / (scores.model.item() + 1e-300)
    usual = left @ fit.working.weigh(left[:, None])[:, 0]
    for sign in (1, -1):
        at = target.working(fit.eta + sign * LARGEST_EFFECT * target.unit(weights) * left, weights)
        variance = inflation * scores.model.item() * (left @ at.weigh(left[:, None])[:, 0]) / (usual + 1e-300)
        if not sign * (left @ at.residual) < ndtri(level) * np.sqrt(variance):
            return False
    return True
