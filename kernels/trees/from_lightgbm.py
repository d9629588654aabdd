"""LightGBM's Booster and its scikit-learn wrappers, read from the model's text."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from .forest import Forest
from .inputs import Inputs
from .nodes import CATEGORY, NODE, NUMBER, ZERO_IS_MISSING

_ZERO = float(np.float32(1e-35))  # LightGBM reads anything this small as zero
_MISSING_NONE, _MISSING_ZERO = 0, 1


def booster_of(model: Any) -> Any:
    if hasattr(model, "model_to_string"):
        return model
    if not model.__sklearn_is_fitted__():
        raise InputError(f"This {type(model).__name__} is not fitted. Fit it first.")
    return model.booster_


def margin(model: Any, X: np.ndarray | pd.DataFrame) -> np.ndarray:
    booster = booster_of(model)
    threads = {"num_threads": booster.params.get("num_threads", 0)}
    raw = booster.predict(X, raw_score=True, **threads)
    # A random forest's raw score is the sum of its trees, though it predicts from their mean.
    if "\naverage_output\n" in booster.model_to_string(num_iteration=1):
        return raw / (booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration())
    return raw


def read(model: Any) -> Forest:
    # Like predict, the text stops at the best iteration.
    text, _, tail = booster_of(model).model_to_string().partition("\nend of trees\n")
    head, _, body = text.partition("\nTree=")
    settings = dict(line.partition("=")[::2] for line in head.split("\n"))
    if int(settings["num_tree_per_iteration"]) > 1:
        raise InputError("This LightGBM model is multiclass. Fit one model a class.")
    if "\nis_linear=1" in body:
        raise InputError("This LightGBM model has linear trees. Train it with linear_tree=False.")

    fields: dict[str, list[str]] = defaultdict(list)
    for line in body.split("\n"):
        name, _, numbers = line.partition("=")
        if numbers:
            fields[name].append(numbers)

    def field(name: str) -> np.ndarray:
        return np.fromstring(" ".join(fields[name]), np.int64, sep=" ")

    def reals(name: str) -> np.ndarray:
        # NumPy's parser is six times slower, and holds the GIL against the other workers.
        words = pc.call_function("ascii_split_whitespace", [pa.array(fields[name], pa.string())])
        return words.flatten().cast(pa.float64()).to_numpy()

    # A tree's splits come first, then its leaves. A child c < 0 is leaf ~c.
    leaves = field("num_leaves")
    sizes = 2 * leaves - 1
    roots = np.cumsum(sizes) - sizes
    is_leaf = np.arange(sizes.sum()) >= np.repeat(roots + leaves - 1, sizes)
    splits, tree = np.flatnonzero(~is_leaf), np.repeat(np.arange(len(leaves)), leaves - 1)
    nodes = np.zeros(len(is_leaf), NODE)
    for side in ("left", "right"):
        child = field(f"{side}_child")
        nodes[side] = -1
        nodes[side][splits] = roots[tree] + np.where(child < 0, leaves[tree] - 1 + ~child, child)
    nodes["value"][is_leaf] = reals("leaf_value") / (len(roots) if "average_output" in settings else 1)
    nodes["cover"][is_leaf] = field("leaf_count")
    nodes["cover"][splits] = field("internal_count")
    nodes["feature"][splits] = field("split_feature")
    nodes["threshold"][splits] = threshold = reals("threshold")

    decision = field("decision_type")
    categorical, default_left, missing = decision & 1 > 0, decision & 2 > 0, decision >> 2 & 3
    kind = np.where(missing == _MISSING_ZERO, ZERO_IS_MISSING, NUMBER)
    nodes["kind"][splits] = np.where(categorical, CATEGORY, kind)
    # NaN is read as zero where training saw none, and always goes right at a categorical split.
    missing_left = np.where(missing == _MISSING_NONE, threshold >= 0, default_left)
    nodes["missing_left"][splits] = missing_left & ~categorical

    # A categorical split's threshold numbers its set within the tree. Each tree's bounds start from 0.
    sets = field("num_cat")
    lengths = np.diff(field("cat_boundaries"))
    lengths = lengths[lengths >= 0]
    number = (np.cumsum(sets) - sets)[tree[categorical]] + threshold[categorical].astype(int)
    nodes["set_start"][splits[categorical]] = (np.cumsum(lengths) - lengths)[number]
    nodes["set_words"][splits[categorical]] = lengths[number]

    names = tuple(settings["feature_names"].split(" "))
    unnamed = names == tuple(f"Column_{index}" for index in range(len(names)))
    levels = json.loads(tail.rpartition("\npandas_categorical:")[2]) or []
    inputs = Inputs(len(names), None if unnamed else names, tuple(map(tuple, levels)), None, tiny=_ZERO)
    return Forest(nodes, roots, field("cat_threshold").astype(np.uint32), 0.0, inputs)
