"""The Shapley integral of a run of splits, for a chunk of rows at once. docs/methods/shap.md derives it.

Every loop over rows is branch-free and contiguous, so that it compiles to vector instructions.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from .nodes import Records, goes_left, part
from .plan import Plan

CHUNK = 128


@cache
def _gauss_legendre(most: int) -> np.ndarray:
    """(most + 1, 2, most): the points and weights on [0, 1] of each rule of up to `most` points."""
    rules = np.zeros((most + 1, 2, most))
    for count in range(1, most + 1):
        points, weights = np.polynomial.legendre.leggauss(count)
        rules[count, :, :count] = (points + 1) / 2, weights / 2
    return rules


class Path(NamedTuple):
    """The state of the splits between the root and the one in hand: by level, point and row."""

    rules: np.ndarray
    open: np.ndarray  # (depth, 3): the step, and whether its left and right child have been summed
    sign: np.ndarray  # (depth,): 1 where the path goes left, -1 right
    went: np.ndarray  # (depth, CHUNK): the same for a row, or 0 if it failed this feature earlier
    pull: np.ndarray  # (depth, CHUNK): how far knowing the feature moves the left share
    above: np.ndarray  # (depth, points, CHUNK): the product of the factors above the split; 1 at the root
    below: np.ndarray  # (depth + 1, 2, points, CHUNK): the sum over the subtree at that level and side
    gain: np.ndarray  # (points + 3, CHUNK)
    slopes: np.ndarray  # (depth + 2, points + 3): by level if the row passes; then if it fails; then ones

    @staticmethod
    def empty(depth: int, features: int) -> "Path":
        points = (min(depth, features) + 1) // 2
        return Path(
            _gauss_legendre(points),
            np.empty((depth, 3), np.int64),
            np.empty(depth),
            np.empty((depth, CHUNK)),
            np.empty((depth, CHUNK)),
            np.ones((depth, points, CHUNK)),
            np.empty((depth + 1, 2, points, CHUNK)),
            np.zeros((points + 3, CHUNK)),
            np.ones((depth + 2, points + 3)),
        )


@part
def _spread(
    out: np.ndarray,
    gain: np.ndarray,
    points: int,
    went: np.ndarray,
    sign: float,
    passed: np.ndarray,
    failed: np.ndarray,
) -> None:
    """Add the gains, times the other feature's slopes, four points at a time. Spare points hold zeros."""
    for q in range(0, points, 4):
        g0, g1, g2, g3 = gain[q], gain[q + 1], gain[q + 2], gain[q + 3]
        a0, a1, a2, a3 = passed[q], passed[q + 1], passed[q + 2], passed[q + 3]
        b0, b1, b2, b3 = failed[q], failed[q + 1], failed[q + 2], failed[q + 3]
        for r in range(len(out)):
            on = went[r] == sign
            low = g0[r] * (a0 if on else b0) + g1[r] * (a1 if on else b1)
            out[r] += low + (g2[r] * (a2 if on else b2) + g3[r] * (a3 if on else b3))


@part
def integrate(
    nodes: Records,
    words: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    plan: Plan,
    members: np.ndarray,
    first_own: int,
    points: int,
    path: Path,
    out: np.ndarray,
    offsets: np.ndarray,
    shift: int,
) -> None:
    """Add what the leaves of the steps from `first_own` on give to `rows` (at most CHUNK of them).

    `members` are those steps and their ancestors, in preorder. A slot's values start at
    out[offsets[slot] + shift].
    """
    steps, gain, slopes, count = plan.steps, path.gain, path.slopes, len(rows)
    t, w = path.rules[points, 0], path.rules[points, 1]
    ones, failed, whole = path.above[0, 0], len(slopes) - 2, len(slopes) - 1
    for q in range(points):
        slopes[failed, q] = -0.5 / (1 - t[q])
    for q in range(points, points + 3):
        for r in range(count):
            gain[q, r] = 0.0

    top = -1
    for position in range(len(members) + 1):
        level = steps[members[position]].level if position < len(members) else 0
        # Going up: close every split whose subtree is done.
        while top >= level:
            index = path.open[top, 0]
            step = steps[index]
            if step.wanted:
                node = nodes[step.node]
                has_left, has_right = path.open[top, 1], path.open[top, 2]
                # A leaf is its value times a row of ones. What belongs to another run counts as zero.
                left, right, own = nodes[node.left], nodes[node.right], index >= first_own
                left_scale = 1.0 if has_left else left.value if own and left.left < 0 else 0.0
                right_scale = 1.0 if has_right else right.value if own and right.left < 0 else 0.0
                left_share, right_share, pull = step.left_share, step.right_share, path.pull[top]
                for q in range(points):
                    lefts = path.below[top + 1, 0, q] if has_left else ones
                    rights = path.below[top + 1, 1, q] if has_right else ones
                    total, above, gains = path.below[top, step.side, q], path.above[top, q], gain[q]
                    inverse = 1 / (step.z * (1 - t[q]) + t[q])
                    known, weight = t[q] * inverse, w[q] * step.z * inverse * inverse
                    for r in range(count):
                        a, b = lefts[r] * left_scale, rights[r] * right_scale
                        change = pull[r] * (a - b)
                        total[r] = left_share * a + right_share * b + known * change
                        gains[r] = above[r] * weight * change
                for target in range(step.first_target, step.last_target):
                    start, other = offsets[plan.targets[target, 0]] + shift, plan.targets[target, 1]
                    passes, fails = (whole, whole) if other < 0 else (other, failed)
                    other = top if other < 0 else other
                    into, sign = out[start : start + count], path.sign[other]
                    _spread(into, gain, points, path.went[other], sign, slopes[passes], slopes[fails])
                if top:
                    path.open[top - 1, 1 + step.side] = 1
            top -= 1
        if position == len(members):
            break

        # Going down: take the edge from the parent, then send the rows through the split.
        top = level
        step = steps[members[position]]
        path.open[top, 0], path.open[top, 1], path.open[top, 2] = members[position], 0, 0
        if top:
            parent, pull = steps[step.parent], path.pull[top - 1]
            sign, share = (-1.0, parent.right_share) if step.side else (1.0, parent.left_share)
            path.sign[top - 1] = sign
            for q in range(points):
                z = parent.z * share
                slopes[top - 1, q] = 0.5 * (1 - z) / (z * (1 - t[q]) + t[q])
                known = sign * t[q] / (parent.z * (1 - t[q]) + t[q])
                before, after = path.above[top - 1, q], path.above[top, q]
                for r in range(count):
                    after[r] = before[r] * (share + known * pull[r])
        node, column, went, pull = nodes[step.node], columns[step.feature], path.went[top], path.pull[top]
        for r in range(count):
            went[r] = 2.0 * goes_left(node, words, column[rows[r]]) - 1.0
        earlier = path.went[step.earlier] if step.earlier >= 0 else ones
        sign = path.sign[step.earlier] if step.earlier >= 0 else 1.0
        left_share, right_share = step.left_share, step.right_share
        for r in range(count):
            way = went[r] if earlier[r] == sign else 0.0
            went[r] = way
            pull[r] = way * (right_share if way > 0 else left_share)
