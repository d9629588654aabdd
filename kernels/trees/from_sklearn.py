"""scikit-learn's trees, forests and boosters."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .forest import Forest
from .inputs import Inputs
from .nodes import CATEGORY, NODE, link, pack_sets
from .others import margin_function

FAMILIES = {"BaseDecisionTree", "BaseForest", "BaseGradientBoosting", "BaseHistGradientBoosting"}
_HASHED = 2


def margin(model: Any, X: np.ndarray | pd.DataFrame) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
        if getattr(model, "loss", None) in ("poisson", "gamma"):
            return np.log(model.predict(X))
        return margin_function(model)(X)


def read(model: Any) -> Forest:
    name = type(model).__name__
    if not any(hasattr(model, trees) for trees in ("tree_", "estimators_", "_predictors")):
        raise InputError(f"This {name} is not fitted. Fit it first.")
    if not hasattr(model, "predict"):
        raise InputError(f"A {name} makes no prediction to explain. Pass a classifier or a regressor.")
    if getattr(model, "n_outputs_", 1) > 1:
        raise InputError(f"This {name} has several outputs. Fit one model an output.")
    if len(getattr(model, "classes_", ())) > 2:
        raise InputError(f"This {name} is multiclass. Fit one model a class.")
    if hasattr(model, "_predictors"):
        return _with_offset(model, _read_histogram(model))
    if hasattr(model, "tree_"):
        return _read_trees(model, [model], 1.0)
    if not hasattr(model, "init_"):
        return _read_trees(model, model.estimators_, 1 / len(model.estimators_))
    dummy = type(model.init_).__name__ in ("DummyClassifier", "DummyRegressor")
    if model.init_ != "zero" and not (dummy and model.init_.strategy != "stratified"):
        raise InputError(
            f"This {name} starts from a {type(model.init_).__name__}, which is not a constant. "
            "Train it with the default init."
        )
    return _with_offset(model, _read_trees(model, model.estimators_[:, 0], model.learning_rate))


def _with_offset(model: Any, forest: Forest) -> Forest:
    """A booster's starting value is what its trees leave of its margin, for any one row."""
    inputs = forest.inputs
    row: dict[int, Any] = dict.fromkeys(range(inputs.count), 0.0)
    row |= {index: values[0] for index, values in inputs.known_values.items() if len(values)}
    row |= {index: levels[0] for index, levels in zip(inputs.level_columns or (), inputs.levels, strict=True)}
    frame = pd.DataFrame([row.values()], columns=inputs.names)
    own = margin(model, frame if inputs.names else frame.to_numpy())
    return replace(forest, offset=(own - forest.predict(inputs.encode(frame))).item())


def _read_trees(model: Any, estimators: Any, scale: float) -> Forest:
    trees = [estimator.tree_ for estimator in estimators]

    def field(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    sizes = np.array([tree.node_count for tree in trees])
    nodes = np.zeros(sizes.sum(), NODE)
    roots = link(nodes, sizes, field("children_left"), field("children_right"))
    nodes["feature"] = np.maximum(field("feature"), 0)
    nodes["threshold"] = field("threshold")
    nodes["missing_left"] = field("missing_go_to_left")
    nodes["cover"] = field("weighted_n_node_samples")
    nodes["value"] = field("value")[:, 0, -1] * scale  # a classifier's nodes hold each class's share
    if getattr(model, "is_categorical_", None) is None:
        return Forest(nodes, roots, np.empty(0, np.uint32), 0.0, _inputs(model, {}, single=True))

    # From 1.10 a split's set is stored as bits, or for a random split as the seed of a hash of the codes.
    columns = np.flatnonzero(model.is_categorical_).tolist()
    categories = dict(zip(columns, model._categorical_encoder.categories_, strict=True))
    kinds, stored = field("split_kind"), field("_left_cat_bitset")
    splits = np.flatnonzero(kinds > 0)
    sets = []
    for split in splits:
        codes = np.arange(len(categories[nodes["feature"][split]]), dtype=np.uint32)
        if kinds[split] == _HASHED:
            sets.append(np.flatnonzero(_lowbias32(stored[split, 0] ^ codes) & 1))
        else:
            sets.append(np.flatnonzero(stored[split, :, None] >> np.arange(32) & 1))
    members = np.concatenate([np.empty(0, np.int64), *sets])
    words = pack_sets(nodes, splits, np.array([len(codes) for codes in sets], np.int64), members)
    return Forest(nodes, roots, words, 0.0, _inputs(model, categories, single=True))


def _lowbias32(x: np.ndarray) -> np.ndarray:
    """Chris Wellons's 32-bit mixing function."""
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        x = (x ^ x >> shift) * np.uint32(factor)
    return x


def _read_histogram(model: Any) -> Forest:
    trees = [predictors[0] for predictors in model._predictors]
    stored = np.concatenate([tree.nodes for tree in trees])
    sizes = np.array([len(tree.nodes) for tree in trees])
    nodes = np.zeros(len(stored), NODE)
    left = np.where(stored["is_leaf"], -1, stored["left"].astype(np.int64))
    roots = link(nodes, sizes, left, stored["right"].astype(np.int64))
    nodes["threshold"] = stored["num_threshold"]
    nodes["missing_left"] = stored["missing_go_to_left"]
    nodes["cover"] = stored["count"]
    nodes["value"] = stored["value"]

    sets = np.array([len(tree.raw_left_cat_bitsets) for tree in trees])
    words = np.concatenate([tree.raw_left_cat_bitsets for tree in trees])
    nodes["kind"][stored["is_categorical"] > 0] = CATEGORY
    nodes["set_start"] = (np.repeat(np.cumsum(sets) - sets, sizes) + stored["bitset_idx"]) * words.shape[1]
    nodes["set_words"] = words.shape[1]

    categories, order = {}, np.arange(model.n_features_in_)
    if model.is_categorical_ is not None:
        # The trees see the categorical columns first.
        order = np.argsort(~model.is_categorical_, kind="stable")
        encoder = model._preprocessor.named_transformers_["encoder"]
        categories = dict(zip(order.tolist(), encoder.categories_, strict=False))
    nodes["feature"] = order[stored["feature_idx"]]
    return Forest(nodes, roots, words.ravel(), 0.0, _inputs(model, categories, single=False))


def _inputs(model: Any, categories: dict[int, np.ndarray], *, single: bool) -> Inputs:
    """Numeric categories stand in a matrix as themselves, and others as their place in sorted order."""
    levels, known = {}, {}
    for index, values in categories.items():
        values = values[~pd.isna(values)]
        if values.dtype.kind in "biuf":
            known[index] = values.astype(np.float64)
        else:
            levels[index], known[index] = tuple(values), np.arange(len(values), dtype=np.float64)
    names = tuple(model.feature_names_in_) if hasattr(model, "feature_names_in_") else None
    return Inputs(
        model.n_features_in_, names, tuple(levels.values()), tuple(levels), known_values=known, single=single
    )
