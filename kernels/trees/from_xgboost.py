"""XGBoost's Booster and its scikit-learn wrappers."""

import json
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from ..errors import InputError
from . import ubjson
from .forest import Forest
from .inputs import Inputs, split_text
from .nodes import NODE, link, pack_sets

# base_score is stored on the scale of the prediction. A custom objective leaves one of these names.
_LINKS = {
    **dict.fromkeys(["binary:logistic", "reg:logistic"], logit),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie", "survival:aft", "survival:cox"], np.log),
    **dict.fromkeys(["binary:hinge", "binary:logitraw", "rank:map", "rank:ndcg", "rank:pairwise"], float),
    **dict.fromkeys(["reg:absoluteerror", "reg:expectileerror", "reg:pseudohubererror"], float),
    **dict.fromkeys(["reg:quantileerror", "reg:squarederror", "reg:squaredlogerror"], float),
}
_FIELDS = [
    "default_left",
    "left_children",
    "right_children",
    "split_conditions",
    "split_indices",
    "sum_hessian",
]
_SET_FIELDS = ["categories", "categories_nodes", "categories_sizes"]


def unwrap(model: Any) -> tuple[Any, int, float]:
    """The booster, the rounds that the model predicts with (0 for all) and its code for missing.

    After early stopping a wrapper predicts with its best rounds, but a bare Booster with all of them.
    """
    if not hasattr(model, "get_booster"):
        return model, 0, np.nan
    if not model.__sklearn_is_fitted__():
        raise InputError(f"This {type(model).__name__} is not fitted. Fit it first.")
    missing = np.nan if model.missing is None else float(model.missing)
    return model.get_booster(), getattr(model, "best_iteration", -1) + 1, missing


def margin(model: Any, X: np.ndarray | pd.DataFrame) -> np.ndarray:
    return raw_score(*unwrap(model), X)


def raw_score(booster: Any, rounds: int, missing: float, X: np.ndarray | pd.DataFrame) -> np.ndarray:
    return booster.inplace_predict(
        X, iteration_range=(0, rounds), predict_type="margin", missing=missing, validate_features=False
    )


def read(model: Any, rounds: int = 0) -> Forest:
    """By default, of the rounds that the model predicts with."""
    booster, best, missing = unwrap(model)
    rounds = rounds or best
    learner, arrays = _parse(bytes(booster.save_raw("ubj")))
    settings, objective = learner["learner_model_param"], learner["objective"]["name"]
    if int(settings["num_class"]) > 1 or int(settings["num_target"]) > 1:
        raise InputError("This XGBoost model is multiclass or has several outputs. Fit one model an output.")
    if objective not in _LINKS:
        raise InputError(f"XGBoost's objective {objective!r} cannot be read. Use one of {', '.join(_LINKS)}.")
    outer = learner["gradient_booster"]
    trees = outer.get("gbtree", outer)["model"]
    (left, sizes), (right, _) = arrays["left_children"], arrays["right_children"]

    nodes = np.zeros(len(left), NODE)
    roots = link(nodes, sizes, left, right)
    conditions = arrays["split_conditions"][0]
    # In single precision, x < t is x <= the number before t.
    nodes["threshold"] = np.nextafter(conditions, np.float32(-np.inf))
    nodes["feature"] = np.where(left < 0, 0, arrays["split_indices"][0])
    nodes["missing_left"] = arrays["default_left"][0]
    nodes["cover"] = arrays["sum_hessian"][0]
    nodes["value"] = conditions
    # Dart's weights stand beside the trees up to 3.2, and among them later.
    weights = outer.get("weight_drop", trees.get("weight_drop", ()))
    if len(weights):
        nodes["value"] *= np.repeat(weights, sizes)

    words = np.empty(0, np.uint32)
    if "categories" in arrays:
        within, counts = arrays["categories_nodes"]
        splits = within + np.repeat(roots, counts)
        words = pack_sets(nodes, splits, arrays["categories_sizes"][0], arrays["categories"][0])
        splits = splits[left[splits] >= 0]
        # XGBoost sends a set's members right.
        nodes["left"][splits], nodes["right"][splits] = nodes["right"][splits], nodes["left"][splits]
        nodes["missing_left"][splits] ^= True
    if rounds:
        kept = trees["iteration_indptr"][rounds]
        nodes, roots = nodes[: sizes[:kept].sum()], roots[:kept]

    levels = dict(enumerate(map(_levels, trees.get("cats", {}).get("enc", []))))
    levels = {index: names for index, names in levels.items() if names}
    inputs = Inputs(
        int(settings["num_feature"]),
        tuple(learner["feature_names"]) or None,
        tuple(levels.values()),
        tuple(levels),
        strict_levels=True,
        single=True,
        missing=missing,
    )
    base_score = np.float32(json.loads(settings["base_score"])).item()
    return Forest(nodes, roots, words, float(_LINKS[objective](base_score)), inputs, precision=2.0**-23)


def _parse(raw: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """The learner without its trees, and the trees' arrays."""
    marker = ubjson.key("trees") + b"[#"
    if marker not in raw:
        raise InputError("This XGBoost model is gblinear and has no trees. Train it with booster='gbtree'.")
    start = raw.index(marker) + len(marker)
    count, first = ubjson.decode(raw, start)
    wanted = _FIELDS + (_SET_FIELDS if _has_sets(raw, count) else [])
    order = list(ubjson.decode(raw, first)[0]) if count else wanted  # Each tree has its keys as the first.
    arrays, end = ubjson.gather(raw, first, count, sorted(wanted, key=order.index))
    if count:
        if order[-1] not in wanted:
            last = ubjson.key(order[-1])
            end = ubjson.decode(raw, raw.index(last, end) + len(last))[1]
        end += 1
    return ubjson.decode(raw[:start] + b"U\0" + raw[end:])[0]["learner"], arrays


def _has_sets(raw: bytes, trees: int) -> bool:
    return raw.count(ubjson.key("categories_nodes") + b"[$l#L" + bytes(8)) < trees


def _levels(stored: dict[str, Any]) -> tuple[Any, ...]:
    if "offsets" in stored:
        return split_text(np.asarray(stored["values"], np.int8).tobytes(), stored["offsets"])
    return tuple(np.asarray(stored["values"]).tolist())
