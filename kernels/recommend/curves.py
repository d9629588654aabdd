"""Does the outcome need a curve in a feature, beside flexible versions of the others and the pairs?

The null is that the outcome is straight in the feature, wherever the others are held. A curve enters by
Holm's correction over every feature that could be curved, and then faces the challenges. The product of two
correlated features is nearly a sum of their squares, so a pair too weak to be found is among its rivals.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..inference.challenge import (
    CHALLENGE_SHARE,
    Challenge,
    Challenger,
    Claim,
    judged,
    retested,
    smoothest_first,
)
from ..inference.exchangeable import rough_noises
from ..inference.influence import Influence, Uncertainty
from ..inference.multiplicity import holm
from ..inference.rivals import Rival
from ..inference.score_test import Combined, Scores, ScoreTest
from ..inference.status import Evidence, Status
from ..model.basis import basis_for
from ..model.bend import bends
from ..model.design import Columns, at_points, coded, crossed
from ..model.fit import Fit
from ..model.outcome import OutcomeModel
from ..model.refine import line_columns, line_table, main_keys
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
    check: pd.DataFrame | None = None,
) -> tuple[dict[int, Evidence], dict[str, Shape]]:
    """The evidence and the shape of each candidate that is a number with more than two values.

    `check` is the model's table of `proportionality`.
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
    # A third of the chi-square that it takes to enter.
    promising = level ** (1 / 3) if model.fit.costly else 1
    rough = _rough(model, columns, promising)
    hopeful = [j for j in columns if rough[j] <= promising]
    for j in sorted(hopeful, key=lambda j: -model.fit.wald(j)[0])[:MOST_REFITS]:
        straight[j] = [j, *(k for k in model.copies(j) if k in columns and k not in leaders.values())]
        tests[j] = test(_straightened(model, model.fit, straight[j]), j)
        if tests[j].p_value <= level and j not in leaders:
            leaders |= dict.fromkeys(straight[j], j)
    p_values = [tests[j].p_value if j in tests else 1.0 for j in columns]
    corrected = dict(zip(columns, holm(p_values) / (1 - CHALLENGE_SHARE), strict=True))
    entered = sorted((j for j in tests if corrected[j] <= alpha), key=lambda j: tests[j].p_value)
    challenger = Challenger(model, alpha, check)
    claims = (Claim((j,), columns[j], smoothest_first(columns[j].shape[1]), tests[j]) for j in entered)
    challenges = [_challenged(challenger, own, straight[own.features[0]], len(columns)) for own in claims]
    entries = [(tests[j].p_value, corrected[j]) for j in entered]
    found = dict(zip(entered, judged(entries, challenges, CHALLENGE_SHARE, alpha), strict=True))

    rest = [j for j in columns if j not in entered]
    against = ScoreTest(model.fit.without(*rest))
    for j in rest:
        together = rough[j]
        if j in hopeful:
            together = against.scores([columns[j]])[0].combined(smoothest_first(columns[j].shape[1])).p_value
        crowded = j in hopeful and j not in tests
        status = Status.ABSENT if together > level else Status.CROWDED if crowded else Status.SHARED
        rival = next(((k,) for k in entered if (k, j) in found[k].stand_ins), None)
        p_value = tests[j].p_value if j in tests else together
        found[j] = Evidence(
            Status.COPY if rival else status, p_value, float(min(corrected[j], 1)), rival=rival
        )
    tuned = Influence(model.fit.tuned([*range(len(sample.features)), *model.terms], 3))
    plain = [j for j in columns if j not in hopeful and tuned.model_is_trusted]
    return {j: found[j] for j in columns}, {sample.names[j]: _shape(tuned, j, j in plain) for j in columns}


def _directions(sample: Sample, j: int) -> Columns:
    """The smoothest two come from a lean spline: a fine one's leading bend is flat in the tails."""
    grid, lines = sample.grid(j), line_table(sample, j)
    lean = basis_for(sample.features[j], grid, _LEAN).columns(grid.points)
    smoothest, fine = bends(lean, lines, grid.counts)[:, :2], at_points(grid, main_columns(sample, j))
    return coded(
        grid, np.column_stack([smoothest, bends(fine, np.column_stack([lines, smoothest]), grid.counts)])
    )


def _can_curve(sample: Sample, j: int) -> bool:
    return not sample.features[j].categorical and len(sample.grid(j).points) > sample.grid(j).off + 2


def _wald(model: OutcomeModel, j: int, directions: Columns) -> float:
    """The curve's p-value with no refit, or 0 where a pair or a near-copy could hide it."""
    if model.copies(j) or any(j in pair for pair in model.terms):
        return 0.0
    fit, chosen, grid = model.fit, model.fit.block(j), model.sample.grid(j)
    along = (grid.counts[:, None] * at_points(grid, directions)).T @ at_points(grid, fit.design[:, chosen])
    variance = along @ fit.rough_covariance[np.ix_(chosen, chosen)] @ along.T
    return _p_value(along @ fit.coef[chosen], variance)


def _rough(model: OutcomeModel, columns: dict[int, Columns], promising: float) -> dict[int, float]:
    """Wald's p-values. The curves that those pass over are straightened, and get a rough score too."""
    found = {j: _wald(model, j, own) for j, own in columns.items()}
    if straight := [j for j in found if found[j] > promising]:
        for residual, variance in rough_noises(model.fit.without(*straight)):
            for j in straight:
                grid = model.sample.grid(j)
                table, weights = at_points(grid, columns[j]), grid.totals(variance)
                # What the feature's own line spans, where the curvature is uneven.
                lines = np.column_stack([np.ones(len(table)), line_table(model.sample, j)])
                root = np.sqrt(weights)[:, None]
                table = table - lines @ np.linalg.lstsq(root * lines, root * table, rcond=None)[0]
                found[j] = min(found[j], _p_value(grid.totals(residual) @ table, table.T @ (root**2 * table)))
    return found


def _p_value(estimate: np.ndarray, variance: np.ndarray) -> float:
    scores = Scores(estimate, variance, [], variance.diagonal(), 0)
    return scores.combined(smoothest_first(len(variance))).p_value


def _straightened(model: OutcomeModel, fit: Fit, features: list[int], rows: np.ndarray | None = None) -> Fit:
    """The fit with these features as lines, whose slopes may be any function of each of their partners.

    A pair's own surface will not do: on correlated features it can take the shape of any curve.
    """
    own, slopes = [pair for pair in model.terms if {*pair} & {*features}], {}
    for j in features:
        if partners := [key for pair in own if j in pair for k in pair if k != j for key in main_keys(k)]:
            columns = crossed(line_columns(model.sample, j), model.fit.design[:, model.fit.block(*partners)])
            slopes[f"slopes {j}"] = columns if rows is None else columns[rows]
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
    rivals = [Rival(crossed(model.trend(a), model.trend(b)), Status.PAIR, (a, b)) for a, b in alike]
    for k, own in enumerate(model.probes):
        if own.missing and k not in straight:
            columns = crossed(own.block[:, own.missing], line_columns(model.sample, j))
            rivals.append(Rival(columns, Status.PAIR, (min(j, k), max(j, k))))
    test, level = ScoreTest(_straightened(model, model.fit, straight)), CHALLENGE_SHARE * challenger.alpha
    found = challenger.hardest(
        claim, test, rivals, lambda fit, rows: _straightened(model, fit, straight, rows), candidates
    )
    same = {k: main_columns(model.sample, k) for k in copies} | {
        k: crossed(model.trend(j), model.trend(k)) for k in flags
    }
    stand_ins = [
        (j, k) for k, own in same.items() if claim.p_value(claim.with_rival(test, own).claim) > level
    ]
    return found._replace(stand_ins=tuple(stand_ins))


def _is_a_cut_of(sample: Sample, flag: int, j: int) -> bool:
    """Whether a feature of two values is a near-copy of a threshold in j, as menopause is of one in age.

    Its product with j is then a hinge in j: the same finding as a curve, and no rival to it.
    """
    sides, ranks = sample.grid(flag).codes, sample.rank(j)
    return sides.max() == 1 and abs(ranks[sides == 1].mean() - ranks[sides == 0].mean()) + 0.5 >= _CUT_AUC


def _shape(influence: Influence, j: int, plain: bool) -> Shape:
    """A `plain` shape has the model's own errors, with no sandwich."""
    fit = influence.fit
    grid, chosen = fit.sample.grid(j), fit.block(*main_keys(j))
    x, counts, weights = (
        own[grid.off :] for own in (grid.points, grid.counts, grid.totals(fit.sample.weights))
    )
    columns = at_points(grid, fit.design[:, chosen])[grid.off :]
    columns = columns - np.average(columns, axis=0, weights=weights)
    eta, centre = columns @ fit.coef[chosen], np.average(x, weights=weights)
    slope = np.average((x - centre) * eta, weights=weights) / np.average((x - centre) ** 2, weights=weights)
    departure = float(np.sqrt(np.average((eta - slope * (x - centre)) ** 2, weights=weights)))

    # Runs of at least five rows, so that no point shows one row's value.
    run, held, number = np.zeros(len(x), dtype=int), 0, 0
    fewest = 5 if len(x) <= 2 * _POINTS else max(5, counts.sum() // _POINTS)
    for at, (count, left) in enumerate(zip(counts, counts.sum() - np.cumsum(counts), strict=True)):
        run[at], held = number, held + count
        if held >= fewest and left >= max(5, fewest // 2):
            number, held = number + 1, 0
    means = np.array([np.bincount(run, weights * column) for column in (x, *columns.T)])
    means /= np.bincount(run, weights)
    own = (
        Uncertainty([fit.covariance[np.ix_(chosen, chosen)]], [], [])
        if plain
        else influence.uncertainty(chosen)
    )
    error = own.errors(means[1:].T)
    return Shape(means[0], fit.coef[chosen] @ means[1:], error, slope * (means[0] - centre), departure)
