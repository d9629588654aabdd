"""A user's trees, made to take a sample's columns in the sample's own coding."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, unknown_name
from ..features import Feature, level_name
from ..sample import Sample
from ..trees import Forest
from ..trees.inputs import Inputs
from ..trees.nodes import CATEGORY, ZERO_IS_MISSING, pack_sets

_TRUTH = {"true": 1.0, "false": 0.0}


def positions_of(names: Sequence[str] | None, count: int, sample: Sample) -> list[int]:
    """The sample's column for each of a model's: by name, or in order if the model has no names."""
    if names is None:
        if count != len(sample.features):
            raise InputError(
                f"The model has {count} unnamed columns, and the audit has {len(sample.features)} features. "
                "Train it on a DataFrame, or use --drop and --keep to leave just its columns, in order."
            )
        return list(range(count))
    # LightGBM stores a space in a name as an underscore.
    place = {name.replace(" ", "_"): j for j, name in enumerate(sample.names)}
    place |= {name: j for j, name in enumerate(sample.names)}
    for name in names:
        if name.strip() not in place:
            raise InputError(
                f"The model does not match the table. {unknown_name('feature', name, sample.names)} "
                "If the column was set aside, name it in --keep."
            )
    return [place[name.strip()] for name in names]


def check_numeric(feature: Feature) -> None:
    if feature.kind == "date":
        raise InputError(
            f"The model takes {feature.name!r} as numbers, and the table has dates. Give the table the "
            "numbers that the model was trained on."
        )


def level_numbers(feature: Feature) -> np.ndarray:
    """(levels,) a category's levels for a model that takes them as numbers."""
    try:
        return np.array([float(_TRUTH.get(level.casefold(), level)) for level in feature.levels])
    except ValueError:
        raise InputError(
            f"The model takes {feature.name!r} as numbers, and the table has words. Give the table the codes "
            "that the model was trained on, or train it on a column of pandas' category type."
        ) from None


def recoded(forest: Forest, sample: Sample, positions: list[int]) -> Forest:
    nodes, words, known = forest.nodes.copy(), forest.words, {}
    inner, levels = forest.nodes["left"] >= 0, _levels_by_column(forest, sample, positions)
    for i, j in enumerate(positions):
        feature, splits = sample.features[j], np.flatnonzero(inner & (forest.nodes["feature"] == i))
        if not len(splits):
            continue
        nodes["feature"][splits] = j
        check_numeric(feature)
        if i in levels:
            _check_levels(feature, sample.X[:, j], levels[i])
        if feature.categorical:
            seen = _codes(feature, levels[i], forest.inputs) if i in levels else level_numbers(feature)
            values = replace(forest.inputs, count=1).columns(seen[:, None])[0]
            left = _goes_left(forest.nodes[splits], forest.words, values)
            more = pack_sets(nodes, splits, left.sum(axis=1), np.nonzero(left)[1])
            nodes["set_start"][splits] += len(words)
            words = np.concatenate([words, more])
        elif i in levels:
            known[j] = np.array(levels[i], dtype=float)
    inputs = Inputs(
        len(sample.features), known_values=known, single=forest.inputs.single, tiny=forest.inputs.tiny
    )
    return Forest(nodes, forest.roots, words, forest.offset, inputs)


def check_ranges(forest: Forest, sample: Sample, *, named: bool) -> None:
    """Refuses trees whose thresholds miss the table's values, as when they were trained on scaled columns.

    One named column may miss, since a table can be later or narrower than the one that was trained on.
    """
    splits, missed, judged = forest.nodes[forest.nodes["left"] >= 0], [], 0
    for j, (feature, x) in enumerate(zip(sample.features, sample.X.T, strict=True)):
        own = splits[splits["feature"] == j]
        cuts = np.unique(own["threshold"][own["kind"] != CATEGORY])
        if len(cuts) >= 5:
            judged += 1
            if ((cuts >= np.nanmin(x)) & (cuts <= np.nanmax(x))).mean() < 0.1:
                missed.append(feature.name)
    if missed and (not named or 2 * len(missed) >= judged):
        raise InputError(
            f"The model splits {missed[0]!r} at values that the table does not reach. Give the table the "
            "columns as the model was trained on them, in the same units" + ("." if named else " and order.")
        )


def _goes_left(splits: np.ndarray, words: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(splits, values)"""
    node, codes = splits[:, None], np.nan_to_num(values, nan=-1).astype(np.int64)
    inside = (codes >= 0) & (codes < 32 * node["set_words"])
    word = np.append(words, 0)[np.where(inside, node["set_start"] + (codes >> 5), len(words))]
    left = np.where(node["kind"] == CATEGORY, word >> (codes & 31) & 1 == 1, values <= node["threshold"])
    missing = np.isnan(values) | ((node["kind"] == ZERO_IS_MISSING) & (values == 0))
    return np.where(missing, node["missing_left"], left)


def _names(feature: Feature, x: np.ndarray) -> Collection[str]:
    return feature.levels or [level_name(value) for value in np.unique(x[~np.isnan(x)])]


def _matches(feature: Feature, x: np.ndarray, levels: tuple[Any, ...]) -> bool:
    if not feature.categorical and any(isinstance(level, str) and not level.isdigit() for level in levels):
        return False
    names = set(_names(feature, x))
    trained = {level_name(level if feature.categorical else float(level)).strip() for level in levels}
    return 2 * len(names & trained) >= min(len(names), len(trained))


def _check_levels(feature: Feature, x: np.ndarray, levels: tuple[Any, ...]) -> None:
    # XGBoost garbles levels that are not ASCII, and `_codes` then has it judge them.
    cut = feature.categorical and not all(level.isascii() for level in feature.levels)
    if not cut and not _matches(feature, x, levels):
        raise InputError(
            f"The model knows other levels of {feature.name!r} than the table. Spell them as it was trained."
        )


def _codes(feature: Feature, levels: tuple[Any, ...], inputs: Inputs) -> np.ndarray:
    """(levels,) the model's code for each of the table's levels, by the library's rule for a new one."""
    trained = {level_name(level).strip(): level for level in levels}
    own = [trained.get(name, name) for name in feature.levels]
    column = pd.DataFrame({feature.name: pd.Categorical(own, categories=own)})
    return replace(inputs, count=1, levels=(levels,), level_columns=(0,)).encode(column)[:, 0]


def _levels_by_column(forest: Forest, sample: Sample, positions: list[int]) -> dict[int, tuple[Any, ...]]:
    inputs = forest.inputs
    if inputs.level_columns is not None:
        return dict(zip(inputs.level_columns, inputs.levels, strict=True))
    # LightGBM keeps its lists of levels in the order of their columns, but not which columns they were.
    splits = forest.nodes[forest.nodes["left"] >= 0]
    by_sets = set(splits["feature"][splits["kind"] == CATEGORY].tolist())
    by_order = set(splits["feature"].tolist()) - by_sets
    found, waiting = {}, list(inputs.levels)
    for i, j in enumerate(positions):
        feature = sample.features[j]
        possible = feature.categorical or i not in by_order
        if waiting and possible and _matches(feature, sample.X[:, j], waiting[0]):
            found[i] = waiting.pop(0)
    if waiting:
        raise InputError(
            f"No column of the table has the model's levels, such as {level_name(waiting[0][0])!r}. Spell "
            "them as in its training, and name any column of numeric codes in --categorical."
        )
    return found
