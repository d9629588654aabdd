"""The settings that an XGBoost model was trained with. Its file holds none, but its trees show several."""

import json
from typing import Any

import numpy as np

from ..trees import Forest
from ..trees.nodes import NUMBER
from .settings import INTERACTIONS, MONOTONE

_WHOLE = ("max_depth", "max_leaves", "max_bin", "max_cat_threshold", "max_cat_to_onehot")
_REAL = (
    *("learning_rate", "gamma", "min_child_weight", "max_delta_step", "reg_alpha", "reg_lambda"),
    *("subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode"),
)
# XGBRFClassifier's and XGBRFRegressor's. Without sampling, the trees of a round would all be the same.
_FOREST_SAMPLING = {"subsample": 0.8, "colsample_bynode": 0.8}
# Fewer splits than this may all rise, or all fall, with no constraint.
_MONOTONE_SPLITS = 10


def configured(booster: Any) -> dict[str, Any]:
    """The settings of a booster that was trained in this process. One that was loaded has none."""
    reloaded = type(booster)(model_file=booster.save_raw())
    own, usual = (_configuration(each) for each in (booster, reloaded))
    return {} if own == usual else own


def _configuration(booster: Any) -> dict[str, Any]:
    outer = json.loads(booster.save_config())["learner"]["gradient_booster"]
    inner = outer.get("gbtree", outer)
    text, dart = inner["tree_train_param"], outer.get("dart_train_param", {})
    found: dict[str, Any] = {name: int(text[name]) for name in _WHOLE}
    found |= {name: float(f"{float(text[name]):.6g}") for name in _REAL}
    found["grow_policy"] = text["grow_policy"]
    found["num_parallel_tree"] = int(inner["gbtree_model_param"]["num_parallel_tree"])
    found[MONOTONE] = [int(sign) for sign in text[MONOTONE].strip("()[]").split(",") if sign.strip()]
    found[INTERACTIONS] = json.loads(text[INTERACTIONS] or "[]")
    if float(dart.get("rate_drop", 0)):
        found |= {"booster": "dart"} | {name: float(dart[name]) for name in ("rate_drop", "skip_drop")}
    return found


def shown_by_trees(forest: Forest, first_rounds: dict[str, Any]) -> dict[str, Any]:
    """`first_rounds` is the `learner` of the model's JSON, with some of its trees."""
    outer = first_rounds["gradient_booster"]
    model = outer.get("gbtree", outer)["model"]
    parallel = int(model["gbtree_model_param"]["num_parallel_tree"])
    found: dict[str, Any] = {"max_depth": max(forest.depth, 1)} | _shrinkage(model["trees"], parallel)
    if parallel > 1:
        found |= {"num_parallel_tree": parallel} | _FOREST_SAMPLING
    return found | {MONOTONE: _monotone(forest)}


def _shrinkage(trees: list[dict[str, Any]], parallel: int) -> dict[str, float]:
    """Gradients add up: rate * w (H + lambda) at a split is its leaves' sum of value * (H + lambda)."""
    equations = []
    for tree in trees:
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        weight, value, cover = (
            np.array(tree[k]) for k in ("base_weights", "split_conditions", "sum_hessian")
        )
        for node in np.flatnonzero((left >= 0) & (left[left] < 0) & (left[right] < 0)):
            leaves = [left[node], right[node]]
            known = [weight[node] * cover[node], weight[node], -value[leaves].sum()]
            equations.append([*known, value[leaves] @ cover[leaves]])
    if len(equations) < 3:
        return {}
    terms, sums = np.array(equations)[:, :3], np.array(equations)[:, 3]
    # A monotone constraint breaks the identity at some splits, so the half that fits worst is left out.
    kept = np.ones(len(sums), bool)
    for _ in range(8 if len(sums) >= 12 else 0):
        misfit = np.abs(terms @ np.linalg.lstsq(terms[kept], sums[kept])[0] - sums)
        kept = misfit <= np.median(misfit)
    rate, _, penalty = np.linalg.lstsq(terms[kept], sums[kept])[0]
    # An L1 penalty or a cap on the step breaks it at all of them, and it then still gives about the rate.
    exact = np.allclose(
        terms[kept] @ [rate, rate * penalty, penalty], sums[kept], 0, 1e-4 * np.abs(sums).max()
    )
    found = {"learning_rate": float(f"{np.clip(rate * parallel, 1e-4, 1):.3g}")}
    return found | ({"reg_lambda": max(round(float(penalty), 2), 0.0)} if exact else {})


def _monotone(forest: Forest) -> list[int]:
    """Under a constraint, every leaf on one side of a split on the column is above all on the other."""
    nodes = forest.nodes
    splits = np.flatnonzero(nodes["left"] >= 0)
    left, right = nodes["left"][splits], nodes["right"][splits]
    low, high = nodes["value"].copy(), nodes["value"].copy()
    for _ in range(forest.depth):
        low[splits], high[splits] = np.minimum(low[left], low[right]), np.maximum(high[left], high[right])
    signs = []
    for column in range(forest.n_features):
        own = (nodes["feature"][splits] == column) & (nodes["kind"][splits] == NUMBER)
        rises, falls = (high[left] <= low[right])[own].all(), (low[left] >= high[right])[own].all()
        signs.append(int(rises) - int(falls) if own.sum() >= _MONOTONE_SPLITS else 0)
    return signs
