"""CatBoost models on a sample's columns: in the flat tree form where they fit it, and else probed.

CatBoost splits a category by a hash or by a statistic of the target. Either way a split on one category
is a set of its levels, which is found by sending each level down the trees. A split on a combination of
columns is no such set.
"""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import catboost
import numpy as np
import pandas as pd

from ..labels import level_name
from ..sample import Sample
from ..trees import Forest
from ..trees.inputs import Inputs
from ..trees.nodes import NODE, link, pack_sets
from .columns import Source
from .probed import Probed, background_of
from .recoding import level_numbers
from .scaling import rescaled

_MISSING = "nan"


@dataclass(frozen=True, eq=False)
class Columns:
    """The sample's column for each of a model's, and for its categories the sample's values and their text.

    `numbers` has the levels of each category of the sample that the model takes as a number.
    `dummies` are the model's indicators of levels, and `filled` is the number that it takes for a blank.
    """

    positions: list[int]
    values: dict[int, np.ndarray]
    texts: dict[int, list[str]]
    numbers: dict[int, np.ndarray]
    dummies: dict[int, Source]
    filled: float | None

    @classmethod
    def of(
        cls, sample: Sample, sources: Sequence[Source], categories: Sequence[int], filled: float | None = None
    ) -> Self:
        values, texts, numbers, positions = {}, {}, {}, [source.position for source in sources]
        dummies = {i: source for i, source in enumerate(sources) if source.level is not None}
        for i, j in enumerate(positions):
            feature, x = sample.features[j], sample.X[:, j]
            if feature.categorical:
                values[i] = np.arange(len(feature.levels), dtype=float)
            elif i in categories or (i in dummies and not np.isnan(dummies[i].level or 0)):
                values[i] = np.unique(x[~np.isnan(x)])
            if i in dummies:
                continue
            if i in categories:
                texts[i] = [*(feature.levels or map(level_name, values[i]))]
            elif feature.categorical:
                numbers[i] = level_numbers(feature)
        return cls(positions, values, texts, numbers, dummies, filled)

    def frame(self, X: np.ndarray) -> pd.DataFrame:
        columns: dict[int, Any] = {i: X[:, j] for i, j in enumerate(self.positions)}
        columns |= {i: source.of(columns[i]) for i, source in self.dummies.items()}
        for i, values in self.values.items():
            if i in self.dummies:
                continue
            codes = pd.Index(values).get_indexer(columns[i])
            if i in self.numbers:
                columns[i] = np.append(self.numbers[i], np.nan)[codes]
                continue
            texts = list(dict.fromkeys([*self.texts[i], _MISSING]))
            columns[i] = pd.Categorical.from_codes(np.where(codes < 0, texts.index(_MISSING), codes), texts)
        frame = pd.DataFrame(columns)
        if self.filled is None:
            return frame
        return frame.fillna({i: self.filled for i in columns if i not in self.texts})

    def pool(self, X: np.ndarray, names: list[str] | None = None, **given: Any) -> catboost.Pool:
        frame = self.frame(X)
        return catboost.Pool(
            frame, cat_features=list(self.texts), feature_names=names, thread_count=1, **given
        )


@dataclass(frozen=True, eq=False)
class Margin:
    """The sum of the models' raw scores."""

    models: list[Any]
    columns: Columns

    def __call__(self, X: np.ndarray) -> np.ndarray:
        rows = self.columns.pool(X, self.models[0].feature_names_)
        return sum(
            (model.predict(rows, prediction_type="RawFormulaVal", thread_count=1) for model in self.models),
            np.zeros(len(X)),
        )


class _Split(NamedTuple):
    """`left` holds the codes that go left, if the split is on a category."""

    feature: int
    threshold: float
    missing_left: bool
    left: np.ndarray | None


def as_model(margin: Margin, sample: Sample, shift: float = 0.0, scale: float = 1.0) -> Forest | Probed:
    trees, offset = [], 0.0
    for model in margin.models:
        stored = _stored(model)
        splits = _splits(model, stored, margin.columns, sample.X.shape[1])
        if splits is None:
            return Probed(margin, background_of(sample.X, sample.weights), shift, scale)
        factor, (bias,) = stored["scale_and_bias"]
        offset += bias
        for tree, own in zip(stored["oblivious_trees"], splits, strict=True):
            trees.append((own, factor * np.array(tree["leaf_values"]), np.array(tree["leaf_weights"], float)))
    known = {margin.columns.positions[i]: values for i, values in margin.columns.values.items()}
    return rescaled(
        _forest(trees, offset, Inputs(sample.X.shape[1], known_values=known, single=True)), shift, scale
    )


def trained_names(model: Any) -> list[str] | None:
    """CatBoost numbers columns that have no names."""
    names = list(model.feature_names_)
    return None if names == [*map(str, range(len(names)))] else names


def _stored(model: Any) -> dict[str, Any]:
    """CatBoost gives its trees only as a file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json")
        return json.loads(path.read_bytes())


def _splits(model: Any, stored: dict[str, Any], columns: Columns, width: int) -> list[list[_Split]] | None:
    """Each tree's splits, from the lowest bit of a leaf's number up. None if the form cannot hold them."""
    info = stored["features_info"]
    counters = info.get("ctrs", [])
    if "oblivious_trees" not in stored or any(len(counter["elements"]) > 1 for counter in counters):
        return None
    numbers = {entry["feature_index"]: entry for entry in info.get("float_features", [])}
    categories = {e["feature_index"]: e["flat_feature_index"] for e in info.get("categorical_features", [])}
    # Splits are numbered through the numbers' borders, the one-hot values, then the counters' borders.
    first = sum(len(entry.get("borders") or ()) for entry in numbers.values())
    first += sum(len(entry.get("values") or ()) for entry in info.get("categorical_features", []))
    counted = [c["elements"][0]["cat_feature_index"] for c in counters for _ in c["borders"]]

    # Row k has level k of every category, and the last row has none.
    probe = np.full((max(map(len, columns.values.values()), default=0) + 1, width), np.nan)
    for i, values in columns.values.items():
        probe[: len(values), columns.positions[i]] = values
    leaves = model.calc_leaf_indexes(columns.pool(probe, model.feature_names_), thread_count=1)

    def read(split: dict[str, Any], right: np.ndarray) -> _Split:
        if split["split_type"] == "FloatFeature":
            column = numbers[split["float_feature_index"]]["flat_feature_index"]
        elif split["split_type"] == "OneHotFeature":
            column = categories[split["cat_feature_index"]]
        else:
            column = categories[counted[split["split_index"] - first]]
        if column not in columns.values:
            # A number's only dummy here is that of its blanks, which sends all numbers left.
            border = np.inf if column in columns.dummies else float(np.float32(split["border"]))
            return _Split(columns.positions[column], border, not right[-1], None)
        left = np.flatnonzero(right[: len(columns.values[column])] == 0)
        return _Split(columns.positions[column], 0.0, not right[-1], left)

    return [
        [read(split, leaves[:, at] >> bit & 1) for bit, split in enumerate(tree["splits"] or ())]
        for at, tree in enumerate(stored["oblivious_trees"])
    ]


def _forest(
    trees: list[tuple[list[_Split], np.ndarray, np.ndarray]], offset: float, inputs: Inputs
) -> Forest:
    """Each tree is laid out level by level, with the highest bit at the root, as in CatBoost's own SHAP."""
    sizes = np.array([2 * len(values) - 1 for _, values, _ in trees])
    nodes, left = np.zeros(sizes.sum(), NODE), np.full(sizes.sum(), -1)
    sets: list[tuple[int, np.ndarray]] = []
    for root, (splits, values, covers) in zip(np.cumsum(sizes) - sizes, trees, strict=True):
        inner = len(values) - 1
        left[root : root + inner] = 2 * np.arange(inner) + 1
        leaves = nodes[root + inner : root + 2 * inner + 1]
        leaves["value"], leaves["cover"] = values, covers
        for depth, split in enumerate(reversed(splits)):
            start, count = root + 2**depth - 1, 2**depth
            level = nodes[start : start + count]
            level["feature"], level["threshold"], level["missing_left"] = split[:3]
            level["cover"] = covers.reshape(count, -1).sum(axis=1)
            if split.left is not None:
                sets += [(node, split.left) for node in range(start, start + count)]
    roots = link(nodes, sizes, left, left + 1)
    places, members = np.array([node for node, _ in sets], int), [codes for _, codes in sets]
    words = pack_sets(
        nodes, places, np.array([*map(len, members)], int), np.concatenate([places[:0], *members])
    )
    return Forest(nodes, roots, words, offset, inputs)
