"""Does the outcome need a curve in a feature, beside flexible versions of the others and the pairs?

The null is that the outcome is straight in the feature, wherever the others are held.

The product of two correlated features is nearly a sum of their squares, so a pair that is too weak to be
found can still pass for a curve. So can a straight effect that is not proportional. A curve's p-value is
its weakest showing against each of these, and Holm's correction counts every feature that could be curved.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..algebra import whitener
from ..basis import products
from ..glm import Fit
from ..pairs import Pair
from ..score_test import Scores, ScoreTest, holm, simes
from .outcome import MOST_REFITS, OutcomeModel, can_curve, line_columns

_SMOOTHEST = 2
_ALIKE = 0.2
_MOST_RIVALS = 10
_POINTS = 24
_COLUMNS = ["feature", "status", "p_value", "p_challenge", "p_adjusted", "rival_a", "rival_b", "departure"]


class Shape(NamedTuple):
    """The fitted effect, averaged over runs of rows. `line` is the nearest straight line at each `x`."""

    x: np.ndarray
    eta: np.ndarray
    error: np.ndarray
    line: np.ndarray
    departure: float


class _Showing(NamedTuple):
    p_value: float
    p_challenge: float
    rival: Pair | str | None = None


def confirm_curves(
    model: OutcomeModel, alpha: float, candidates: Sequence[int] | None = None, *, proportional: bool = True
) -> tuple[pd.DataFrame, dict[str, Shape]]:
    """A row and a shape for each candidate that is a number with more than two values.

    p_value:     beside the model's other terms. p_challenge: the weakest showing against a rival.
    departure:   the root mean square distance of the fitted effect from the nearest line, on the link scale.
    status:      passes; pair or proportionality, which it cannot be told from; shared, when it or a feature
                 like it is curved; crowded, when it was not among those refitted; or absent.
    """
    sample = model.sample
    listed = range(len(sample.features)) if candidates is None else dict.fromkeys(candidates)
    features = [j for j in listed if can_curve(sample, j)]
    if not features:
        return pd.DataFrame(columns=_COLUMNS), {}
    bends = {j: _bends(model, j) for j in features}
    refitted = sorted(features, key=lambda j: -model.wald(j)[0])[:MOST_REFITS]
    pieces = [] if proportional else model.fit.in_pieces()
    showings = {j: _showing(model, j, bends[j], pieces, alpha) for j in refitted}
    weakest = [max(showings[j][:2]) if j in showings else 1.0 for j in features]
    adjusted = dict(zip(features, holm(weakest), strict=True))

    # Two near copies each make the other's curve needless. With both straight, the curve shows again.
    level = alpha / len(features)
    straight = [
        j for j in features if adjusted[j] > alpha and not (j in showings and showings[j][0] <= level)
    ]
    against = ScoreTest(model.fit.without(*straight))
    together = {j: _p_value(against.scores([bends[j]])[0]) for j in straight}

    tuned = model.fit.tuned(3)
    covariance = tuned.covariance()
    rows, shapes = [], {}
    for j in features:
        p_value, p_challenge, rival = showings.get(j) or _Showing(together[j], np.nan)
        if adjusted[j] <= alpha:
            status, rival = "passes", None
        elif j not in together:
            status = rival if isinstance(rival, str) else "pair"
        else:
            status, rival = (
                "absent" if together[j] > level else "shared" if j in showings else "crowded",
                None,
            )
        rivals = [sample.names[k] for k in rival] if isinstance(rival, tuple) else [None, None]
        shapes[sample.names[j]] = shape = _shape(tuned, covariance, j)
        rows.append((sample.names[j], status, p_value, p_challenge, adjusted[j], *rivals, shape.departure))
    return pd.DataFrame(rows, columns=_COLUMNS), shapes


def _bends(model: OutcomeModel, j: int) -> np.ndarray:
    """What the readable model's basis adds to a line, from its smoothest direction to its roughest."""
    columns, line = model.flexible(j), line_columns(model.sample, j)
    line = line - line.mean(axis=0)
    columns = columns - line @ np.linalg.lstsq(line, columns, rcond=None)[0]
    return columns @ whitener(columns.T @ columns / len(columns), share=1e-8)[:, ::-1]


def _p_value(scores: Scores, width: int | None = None) -> float:
    """Of the first `width` columns, by default all. Most curves show soonest in the smoothest of them."""
    width = width or len(scores.score)
    return simes([scores.test(range(k)).p_value for k in {min(_SMOOTHEST, width), width}])


def _straightened(model: OutcomeModel, fit: Fit, j: int, rows: np.ndarray | slice = slice(None)) -> Fit:
    """The fit with feature j as a line, whose slope may be any function of each of its partners.

    The pair's own surface will not do: on correlated features it can take the shape of any curve.
    """
    own = [pair for pair in model.pairs if j in pair]
    if not own:
        return fit.without(j)
    partners = [k for pair in own for k in pair if k != j]
    slopes = model.fit.design[:, model.fit.block(*partners, *(("line", k) for k in partners))]
    return fit.without(j, *own).extend({"slopes": products(line_columns(model.sample, j), slopes)[rows]})


def _showing(
    model: OutcomeModel, j: int, bends: np.ndarray, pieces: list[tuple[np.ndarray, Fit]], alpha: float
) -> _Showing:
    reduced = _straightened(model, model.fit, j)
    against = ScoreTest(reduced)
    p_value = _p_value(against.scores([bends])[0])
    if p_value > alpha:
        return _Showing(p_value, p_value)
    showings: list[tuple[float, Pair | str | None]] = [(p_value, None)]
    if rivals := _rivals(model, j):
        blocks = [products(model.trends[a], model.trends[b]) for a, b in rivals]
        (scores,) = against.scores([np.column_stack([bends, *blocks])])
        ends = np.cumsum([bends.shape[1], *(block.shape[1] for block in blocks)])
        for rival, start, end in zip(rivals, ends[:-1], ends[1:], strict=True):
            showings.append((_beside(scores, np.arange(ends[0]), np.arange(start, end)), rival))
    if pieces:
        free = ScoreTest(reduced, [(rows, _straightened(model, piece, j, rows)) for rows, piece in pieces])
        showings.append((_p_value(free.scores([bends])[0]), "proportionality"))
    return _Showing(p_value, *max(showings, key=lambda showing: showing[0]))


def _rivals(model: OutcomeModel, j: int) -> list[Pair]:
    """The pairs outside the model that are most like the feature's square."""
    outside = [pair for pair in combinations(range(len(model.trends)), 2) if pair not in model.pairs]
    return model.tester.alike((j, j), outside, _ALIKE)[:_MOST_RIVALS]


def _beside(scores: Scores, own: np.ndarray, other: np.ndarray) -> float:
    """The p-value of the columns `own` once `other` is in the model too (Neyman's C-alpha, with no refit).

    If the curve is real, the rival has taken up part of it. That part gives one direction, which is
    independent of what is left of the scores, and tells the two apart sooner than the full test does.
    """
    inverse = np.linalg.pinv(scores.model[np.ix_(other, other)], rcond=1e-8, hermitian=True)
    shared = scores.model[np.ix_(own, other)] @ inverse
    mix = np.eye(len(scores.score))[own]
    mix[:, other] = -shared
    taken = np.linalg.lstsq(scores.model[np.ix_(own, own)], shared @ scores.score[other], rcond=1e-8)[0]
    mix, size = np.vstack([mix, taken @ mix]), np.r_[scores.size[own], taken**2 @ scores.size[own]]
    model, *sandwiches = (mix @ variance @ mix.T for variance in (scores.model, *scores.sandwiches))
    left = Scores(mix @ scores.score, model, sandwiches, size, scores.units)
    directed = left.test([len(own)]).p_value / 2 if left.score[-1] > 0 else 1.0
    return simes([directed, _p_value(left, len(own))])


def _shape(fit: Fit, covariance: np.ndarray, j: int) -> Shape:
    seen, chosen = fit.sample.features[j].on_line(fit.sample.X[:, j]), fit.block(j, ("line", j))
    x, weights = fit.sample.X[seen, j], fit.sample.weights[seen]
    columns = fit.design[:, chosen][seen]
    columns = columns - np.average(columns, axis=0, weights=weights)
    eta, centre = columns @ fit.coef[chosen], np.average(x, weights=weights)
    slope = np.average((x - centre) * eta, weights=weights) / np.average((x - centre) ** 2, weights=weights)
    departure = float(np.sqrt(np.average((eta - slope * (x - centre)) ** 2, weights=weights)))

    # Runs of at least five rows, so that no point shows one row's value.
    values, index, counts = np.unique(x, return_inverse=True, return_counts=True)
    run, held, number = np.zeros(len(values), dtype=int), 0, 0
    fewest = 5 if len(values) <= 2 * _POINTS else max(5, len(x) // _POINTS)
    for at, (count, left) in enumerate(zip(counts, len(x) - np.cumsum(counts), strict=True)):
        run[at], held = number, held + count
        if held >= fewest and left >= max(5, fewest // 2):
            number, held = number + 1, 0
    means = np.array([np.bincount(run[index], weights * column) for column in (x, *columns.T)])
    means /= np.bincount(run[index], weights)
    error = np.sqrt(np.einsum("ip,ij,jp->p", means[1:], covariance[np.ix_(chosen, chosen)], means[1:]))
    return Shape(means[0], fit.coef[chosen] @ means[1:], error, slope * (means[0] - centre), departure)
