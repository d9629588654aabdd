"""What a tree asks of the integral, whatever the rows: its splits in order, and the outputs of each."""

from typing import NamedTuple

import numpy as np

from .nodes import Records, part

# One split. The splits of a tree stand in preorder, so a subtree is a run of them.
STEP = np.dtype(
    [
        ("left_share", np.float64),  # of the cover
        ("right_share", np.float64),
        ("z", np.float64),  # the product of the shares of the earlier splits on this feature
        ("node", np.int64),
        ("feature", np.int64),
        ("parent", np.int64),  # -1 at the root
        ("side", np.int64),  # 0 for its parent's left child, 1 for the right
        ("level", np.int64),
        ("earlier", np.int64),  # the level of the last split above on this feature, or -1
        ("distinct", np.int64),  # features on the path, with its own
        ("first_target", np.int64),
        ("last_target", np.int64),
        ("wanted", np.bool_),  # this split or one above it has a target
        ("live", np.bool_),  # this split or one below it is wanted
    ],
    align=True,
)


class Plan(NamedTuple):
    """Room for the plan of one tree at a time."""

    steps: Records  # (splits,) STEP
    targets: np.ndarray  # (any, 2): an output's slot, and the level of the other feature's split or -1
    pending: np.ndarray  # (depth + 1, 3): node, parent, side
    met: np.ndarray  # (features,) False between uses

    @staticmethod
    def empty(splits: int, depth: int, features: int) -> "Plan":
        targets = np.empty((splits * min(depth, features), 2), np.int64)
        return Plan(
            np.empty(splits, STEP), targets, np.empty((depth + 1, 3), np.int64), np.zeros(features, bool)
        )


@part
def _look_up(plan: Plan, index: int, value_slots: np.ndarray, pair_slots: np.ndarray) -> None:
    """Fill in what a step learns from the path above it. Only a feature's last split is a partner."""
    steps, targets, met = plan.steps, plan.targets, plan.met
    step = steps[index]
    count = step.first_target
    if value_slots[step.feature] >= 0:
        targets[count, 0], targets[count, 1] = value_slots[step.feature], -1
        count += 1
    step.z, step.earlier, step.distinct = 1.0, -1, 1
    below = step
    while below.parent >= 0:
        above = steps[below.parent]
        if not met[above.feature]:
            met[above.feature] = True
            if above.feature == step.feature:
                step.z = above.z * (above.right_share if below.side else above.left_share)
                step.earlier = above.level
            else:
                step.distinct += 1
                if len(pair_slots) and pair_slots[step.feature, above.feature] >= 0:
                    targets[count, 0], targets[count, 1] = (
                        pair_slots[step.feature, above.feature],
                        above.level,
                    )
                    count += 1
        below = above
    step.last_target = count
    below = step
    while below.parent >= 0:
        below = steps[below.parent]
        met[below.feature] = False


@part
def plan_tree(
    plan: Plan, nodes: Records, root: int, value_slots: np.ndarray, pair_slots: np.ndarray
) -> tuple[np.int64, int]:
    """Plan a tree that has a split. Returns the number of steps, and of points that integrate it exactly."""
    steps, pending = plan.steps, plan.pending
    pending[0, 0], pending[0, 1], pending[0, 2] = root, -1, 0
    waiting, count, distinct = 1, np.int64(0), 0
    while waiting:
        waiting -= 1
        step = steps[count]
        step.node, step.parent, step.side = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        node = nodes[step.node]
        step.feature = node.feature
        step.level = steps[step.parent].level + 1 if count else 0
        step.first_target = steps[count - 1].last_target if count else 0
        left, right = nodes[node.left].cover, nodes[node.right].cover
        step.left_share = left / (left + right) if left + right > 0 else 0.5
        step.right_share = right / (left + right) if left + right > 0 else 0.5
        _look_up(plan, count, value_slots, pair_slots)
        step.wanted = step.last_target > step.first_target or (count > 0 and steps[step.parent].wanted)
        step.live = step.wanted
        if step.wanted and step.distinct > distinct:
            distinct = step.distinct
        for side in range(1, -1, -1):
            child = node.right if side else node.left
            if nodes[child].left >= 0:
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = child, count, side
                waiting += 1
        count += 1
    for index in range(count - 1, 0, -1):
        if steps[index].live:
            steps[steps[index].parent].live = True
    # A value's integrand has degree d - 1 and a pair's d - 2, and q points are exact up to 2q - 1.
    return count, (distinct + 1) // 2 if value_slots[steps[0].feature] >= 0 else distinct // 2
