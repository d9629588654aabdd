"""Does the outcome need a curve in a feature, beside flexible versions of the others and the pairs?

The null is that the outcome is straight in the feature, wherever the others are held. A curve enters by
Holm's correction over every feature that could be curved, and then faces the challenges. The product of two
correlated features is nearly a sum of their squares, so a pair too weak to be found is among its rivals.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..inference.challenge import (
    CHALLENGE_SHARE,
    Challenge,
    Challenger,
    Claim,
    judged,
    retested,
    smoothest_first,
)
from ..inference.influence import Influence
from ..inference.multiplicity import holm
from ..inference.rivals import Rival
from ..inference.score_test import Combined, ScoreTest
from ..inference.status import Evidence, Status
from ..model.algebra import products
from ..model.basis import basis_for
from ..model.bend import bends
from ..model.fit import Fit
from ..model.outcome import OutcomeModel
from ..model.refine import line_columns, main_keys
from ..model.term import main_columns
from ..sample import Sample

# The most features that are refitted one by one. In a wider table the rest are judged from a single fit.
MOST_REFITS = 40
_ALIKE = 0.2
_MOST_RIVALS = 10
_CUT_AUC = 0.95
_LEAN = 4
_POINTS = 24


class Shape(NamedTuple):
    """The fitted effect, averaged over runs of rows. `line` is the nearest straight line at each `x`."""

    x: np.ndarray
    eta: np.ndarray
    error: np.ndarray
    line: np.ndarray
    departure: float


def confirm_curves(
    model: OutcomeModel,
    alpha: float,
    candidates: Sequence[int] | None = None,
    check: np.ndarray | None = None,
) -> tuple[dict[int, Evidence], dict[str, Shape]]:
    """The evidence and the shape of each candidate that is a number with more than two values.

    `check` has each feature's p-value against proportionality.
    """
    sample = model.sample
    listed = range(len(sample.features)) if candidates is None else dict.fromkeys(candidates)
    columns = {j: _directions(sample, j) for j in listed if _can_curve(sample, j)}
    level = (1 - CHALLENGE_SHARE) * alpha / max(len(columns), 1)

    def test(fit: Fit, j: int) -> Combined:
        tests = smoothest_first(columns[j].shape[1])
        entry = ScoreTest(fit).scores([columns[j]])[0].combined(tests)
        return retested(model, fit, Claim((j,), columns[j], tests, entry), level)

    # Near-copies each make the other's curve needless. So the first of them is tested with the rest straight.
    tests, straight, leaders = {}, {}, {}
    for j in sorted(columns, key=lambda j: -model.fit.wald(j)[0])[:MOST_REFITS]:
        straight[j] = [j, *(k for k in model.copies(j) if k in columns and k not in leaders.values())]
        tests[j] = test(_straightened(model, model.fit, straight[j]), j)
        if tests[j].p_value <= level and j not in leaders:
            leaders |= dict.fromkeys(straight[j], j)
    p_values = [tests[j].p_value if j in tests else 1.0 for j in columns]
    corrected = dict(zip(columns, holm(p_values) / (1 - CHALLENGE_SHARE), strict=True))
    entered = sorted((j for j in tests if corrected[j] <= alpha), key=lambda j: tests[j].p_value)
    challenger = Challenger(model, alpha, check)
    claims = [Claim((j,), columns[j], smoothest_first(columns[j].shape[1]), tests[j]) for j in entered]
    challenges = [_challenged(challenger, own, straight[own.features[0]], len(columns)) for own in claims]
    entries = [(tests[j].p_value, corrected[j]) for j in entered]
    found = dict(zip(entered, judged(entries, challenges, CHALLENGE_SHARE, alpha), strict=True))

    rest = [j for j in columns if j not in entered]
    against = ScoreTest(model.fit.without(*rest))
    for j in rest:
        together = against.scores([columns[j]])[0].combined(smoothest_first(columns[j].shape[1])).p_value
        status = Status.ABSENT if together > level else Status.SHARED if j in tests else Status.CROWDED
        rival = next(((k,) for k in entered if (k, j) in found[k].stand_ins), None)
        p_value = tests[j].p_value if j in tests else together
        found[j] = Evidence(
            Status.COPY if rival else status, p_value, float(min(corrected[j], 1)), rival=rival
        )
    tuned = Influence(model.fit.tuned([*range(len(sample.features)), *model.terms], 3))
    return {j: found[j] for j in columns}, {sample.names[j]: _shape(tuned, j) for j in columns}


def _directions(sample: Sample, j: int) -> np.ndarray:
    """The smoothest two come from a lean spline: a fine one's leading bend is flat in the tails."""
    x, lines = sample.X[:, j], line_columns(sample, j)
    smoothest = bends(basis_for(sample.features[j], x, _LEAN).columns(x), lines)[:, :2]
    return np.column_stack([smoothest, bends(main_columns(sample, j), np.column_stack([lines, smoothest]))])


def _can_curve(sample: Sample, j: int) -> bool:
    feature, x = sample.features[j], sample.X[:, j]
    return not feature.categorical and len(np.unique(x[feature.on_line(x)])) > 2


def _straightened(
    model: OutcomeModel, fit: Fit, features: list[int], rows: np.ndarray | slice = slice(None)
) -> Fit:
    """The fit with these features as lines, whose slopes may be any function of each of their partners.

    A pair's own surface will not do: on correlated features it can take the shape of any curve.
    """
    own, slopes = [pair for pair in model.terms if {*pair} & {*features}], {}
    for j in features:
        if partners := [key for pair in own if j in pair for k in pair if k != j for key in main_keys(k)]:
            slopes[f"slopes {j}"] = products(line_columns(model.sample, j), model.fit.columns(*partners))[
                rows
            ]
    fit = fit.without(*features, *own)
    return fit.extend(slopes) if slopes else fit


def _challenged(challenger: Challenger, claim: Claim, straight: list[int], candidates: int) -> Challenge:
    """`straight` lists the curve's feature, and then those of its near-copies that were straightened too."""
    model, (j, *copies) = challenger.model, straight
    outside = [
        pair for pair in model.pairs if pair not in model.terms and not {*pair} <= {j, *model.copies(j)}
    ]
    alike = model.alike((j, j), outside, _ALIKE)[:_MOST_RIVALS]
    flags = [k for pair in alike if j in pair for k in pair if _is_a_cut_of(model.sample, k, j)]
    alike = [pair for pair in alike if not (j in pair and {*pair} & {*flags})]
    rivals = [Rival(products(model.trend(a), model.trend(b)), Status.PAIR, (a, b)) for a, b in alike]
    for k, own in enumerate(model.probes):
        if own.missing and k not in straight:
            columns = products(own.columns[:, own.missing], line_columns(model.sample, j))
            rivals.append(Rival(columns, Status.PAIR, (min(j, k), max(j, k))))
    reduced = _straightened(model, model.fit, straight)
    found = challenger.hardest(
        claim, reduced, rivals, lambda fit, rows: _straightened(model, fit, straight, rows), candidates
    )
    same = {k: main_columns(model.sample, k) for k in copies} | {
        k: products(model.trend(j), model.trend(k)) for k in flags
    }
    test, level = ScoreTest(reduced), CHALLENGE_SHARE * challenger.alpha
    stand_ins = [(j, k) for k, own in same.items() if claim.p_value(claim.with_rival(test, own)[0]) > level]
    return found._replace(stand_ins=tuple(stand_ins))


def _is_a_cut_of(sample: Sample, flag: int, j: int) -> bool:
    """Whether a feature of two values is a near-copy of a threshold in j, as menopause is of one in age.

    Its product with j is then a hinge in j: the same finding as a curve, and no rival to it.
    """
    sides, ranks = np.unique(sample.X[:, flag], return_inverse=True)[1], sample.ranks[:, j]
    return sides.max() == 1 and abs(ranks[sides == 1].mean() - ranks[sides == 0].mean()) + 0.5 >= _CUT_AUC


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
