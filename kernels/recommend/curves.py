"""Does the outcome need a curve in a feature, beside flexible versions of the others and the pairs?

The null is that the outcome is straight in the feature, wherever the others are held.

The product of two correlated features is nearly a sum of their squares, so a pair that is too weak to be
found can still pass for a curve. So can a straight effect that is not proportional. A curve's p-value is
its largest beside each of these, and Holm's correction counts every feature that could be curved.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..inference.challenge import Challenge, hardest
from ..inference.influence import Influence
from ..inference.multiplicity import holm, simes
from ..inference.score_test import Scores, ScoreTest
from ..inference.status import Evidence, Status
from ..model.algebra import products, whitener
from ..model.fit import Fit
from ..model.outcome import OutcomeModel
from ..model.refine import line_columns, main_keys
from ..model.term import main_columns
from ..sample import Sample

# The most features that are refitted one by one. In a wider table the rest are judged from a single fit.
MOST_REFITS = 40
_SMOOTHEST = 2
_ALIKE = 0.2
_MOST_RIVALS = 10
_POINTS = 24


class Shape(NamedTuple):
    """The fitted effect, averaged over runs of rows. `line` is the nearest straight line at each `x`."""

    x: np.ndarray
    eta: np.ndarray
    error: np.ndarray
    line: np.ndarray
    departure: float


def confirm_curves(
    model: OutcomeModel, alpha: float, candidates: Sequence[int] | None = None, *, proportional: bool = True
) -> tuple[dict[int, Evidence], dict[str, Shape]]:
    """The evidence and the shape of each candidate that is a number with more than two values."""
    sample = model.sample
    listed = range(len(sample.features)) if candidates is None else dict.fromkeys(candidates)
    bends = {j: _bends(model, j) for j in listed if _can_curve(sample, j)}
    refitted = sorted(bends, key=lambda j: -model.fit.wald(j)[0])[:MOST_REFITS]
    pieces = [] if proportional else model.fit.in_pieces()
    tested = {j: _challenged(model, j, bends[j], pieces, alpha) for j in refitted}
    adjusted = dict(
        zip(bends, holm([tested[j][1].p_value if j in tested else 1.0 for j in bends]), strict=True)
    )

    # Two near copies each make the other's curve needless. With both straight, the curve shows again.
    level = alpha / max(len(bends), 1)
    straight = [j for j in bends if adjusted[j] > alpha and not (j in tested and tested[j][0] <= level)]
    against, found = ScoreTest(model.fit.without(*straight)), {}
    for j in bends:
        together = _p_value(against.scores([bends[j]])[0]) if j in straight else 0.0
        p_value, (p_challenge, status, rival) = tested.get(j, (together, (None, Status.CROWDED, None)))
        if adjusted[j] <= alpha:
            status, rival = Status.PASSES, None
        elif j in straight:
            status, rival = (
                Status.ABSENT if together > level else Status.SHARED if j in tested else status,
                None,
            )
        found[j] = Evidence(status, p_value, float(adjusted[j]), p_challenge, rival)
    tuned = Influence(model.fit.tuned([*range(len(sample.features)), *model.terms], 3))
    return found, {sample.names[j]: _shape(tuned, j) for j in bends}


def _can_curve(sample: Sample, j: int) -> bool:
    feature, x = sample.features[j], sample.X[:, j]
    return not feature.categorical and len(np.unique(x[feature.on_line(x)])) > 2


def _bends(model: OutcomeModel, j: int) -> np.ndarray:
    """What the readable model's basis adds to a line, from its smoothest direction to its roughest."""
    columns, line = main_columns(model.sample, j), line_columns(model.sample, j)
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
    own = [pair for pair in model.terms if j in pair]
    if not own:
        return fit.without(j)
    partners = [k for pair in own for k in pair if k != j]
    slopes = model.fit.columns(*(key for k in partners for key in main_keys(k)))
    return fit.without(j, *own).extend({"slopes": products(line_columns(model.sample, j), slopes)[rows]})


def _challenged(
    model: OutcomeModel, j: int, bends: np.ndarray, pieces: list[tuple[np.ndarray, Fit]], alpha: float
) -> tuple[float, Challenge]:
    """The p-value beside the model's other terms, and the hardest challenge."""
    reduced = _straightened(model, model.fit, j)
    against = ScoreTest(reduced)
    p_value = _p_value(against.scores([bends])[0])
    challenges = [Challenge(p_value)]
    if p_value > alpha:
        return p_value, challenges[0]
    outside = [pair for pair in model.pairs if pair not in model.terms]
    if rivals := model.alike((j, j), outside, _ALIKE)[:_MOST_RIVALS]:
        blocks = [products(model.trend(a), model.trend(b)) for a, b in rivals]
        (scores,) = against.scores([np.column_stack([bends, *blocks])])
        ends = np.cumsum([bends.shape[1], *(block.shape[1] for block in blocks)])
        for rival, start, end in zip(rivals, ends[:-1], ends[1:], strict=True):
            challenges.append(
                Challenge(_beside(scores, np.arange(ends[0]), np.arange(start, end)), Status.PAIR, rival)
            )
    if pieces:
        free = ScoreTest(reduced, [(rows, _straightened(model, piece, j, rows)) for rows, piece in pieces])
        challenges.append(Challenge(_p_value(free.scores([bends])[0]), Status.NOT_PROPORTIONAL))
    return p_value, hardest(challenges)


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


def _shape(influence: Influence, j: int) -> Shape:
    fit = influence.fit
    seen, chosen = fit.sample.features[j].on_line(fit.sample.X[:, j]), fit.block(*main_keys(j))
    x, weights = fit.sample.X[seen, j], fit.sample.weights[seen]
    columns = fit.columns(*main_keys(j))[seen]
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
    error = influence.uncertainty(chosen).errors(means[1:].T)
    return Shape(means[0], fit.coef[chosen] @ means[1:], error, slope * (means[0] - centre), departure)
