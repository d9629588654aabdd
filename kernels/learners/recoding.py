"""A user's trees, made to take a sample's columns in the sample's own coding."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..labels import level_name
from ..sample import Sample
from ..sample.features import Feature
from ..trees import Forest
from ..trees.inputs import Inputs
from ..trees.nodes import CATEGORY, NUMBER, ZERO_IS_MISSING, pack_sets
from .columns import Source, absent_column

_TRUTH = {"true": 1.0, "false": 0.0}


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


def recoded(forest: Forest, sample: Sample, sources: list[Source], filled: float | None = None) -> Forest:
    """The same trees on the sample's columns. `filled` is the number that they take for a blank."""
    nodes, words, known = forest.nodes.copy(), forest.words, {}
    inner, levels = forest.nodes["left"] >= 0, _levels_by_column(forest, sample, sources)
    for j, x in enumerate(sample.X.T):
        dummies = [
            s.level for s in sources if s.position == j and s.level is not None and np.isfinite(s.level)
        ]
        if dummies and not sample.features[j].categorical:
            known[j] = np.union1d(x[~np.isnan(x)], dummies)
    for i, source in enumerate(sources):
        j, splits = source.position, np.flatnonzero(inner & (forest.nodes["feature"] == i))
        feature, own = sample.features[j], forest.nodes[splits]
        if not len(splits):
            continue
        nodes["feature"][splits] = j
        check_numeric(feature)
        if i in levels:
            check_levels(feature, sample.X[:, j], levels[i])
        if not feature.categorical and source.level is None:
            if i in levels:
                known[j] = np.array(levels[i], dtype=float)
            elif filled is not None:
                nodes["missing_left"][splits] = _goes_left(own, forest, np.array([filled]))[:, 0]
            continue
        if source.level is not None and len(np.unique(own["threshold"])) > 2:
            raise absent_column(str((forest.inputs.names or ())[i]), sample)
        # The encoded values that the feature can take, and last a missing one.
        x = np.append(known.get(j, np.arange(len(feature.levels) or 1)), np.nan)
        left = _goes_left(own, forest, _as_trained(forest, feature, source, levels.get(i), x, filled))
        nodes["missing_left"][splits], left = left[:, -1], left[:, :-1]
        if feature.categorical or j in known:
            more = pack_sets(nodes, splits, left.sum(axis=1), np.nonzero(left)[1])
            nodes["set_start"][splits] += len(words)
            words = np.concatenate([words, more])
        else:  # An indicator of blanks: all numbers go one way.
            nodes["kind"][splits], nodes["threshold"][splits] = NUMBER, np.where(left[:, 0], np.inf, -np.inf)
    whole = [s.position for s in sources if s.level is None and not sample.features[s.position].categorical]
    inputs = Inputs(
        len(sample.features),
        known_values=known,
        single=forest.inputs.single,
        missing=forest.inputs.missing,
        missing_columns=tuple(whole),
        tiny=forest.inputs.tiny,
    )
    return Forest(nodes, forest.roots, words, forest.offset, inputs)


def trained_matrix(
    forest: Forest, sample: Sample, sources: list[Source], X: np.ndarray, filled: float | None = None
) -> np.ndarray:
    """Some rows of the sample as the matrix that the model's own library takes."""
    levels = _levels_by_column(forest, sample, sources)
    used = set(forest.nodes["feature"][forest.nodes["left"] >= 0].tolist())
    matrix = np.zeros((len(X), len(sources)))
    for i in used:
        j = sources[i].position
        matrix[:, i] = _as_trained(forest, sample.features[j], sources[i], levels.get(i), X[:, j], filled)
    return matrix


def _as_trained(
    forest: Forest,
    feature: Feature,
    source: Source,
    levels: tuple[Any, ...] | None,
    x: np.ndarray,
    filled: float | None,
) -> np.ndarray:
    """A feature's encoded values as those of one of the model's columns."""
    if source.level is not None:
        return source.of(x)
    if feature.categorical:
        numbers = _codes(feature, levels, forest.inputs) if levels else level_numbers(feature)
        x = np.append(numbers, np.nan)[np.nan_to_num(x, nan=-1).astype(int)]
    elif levels:
        codes = pd.Index(np.array(levels, dtype=float)).get_indexer(x)
        x = np.where(codes < 0, np.nan, codes)
    return x if filled is None or levels else np.where(np.isnan(x), filled, x)


def check_ranges(forest: Forest, sample: Sample, *, named: bool) -> None:
    """Refuses trees whose thresholds miss the table's values, as when they were trained on scaled columns.

    One named column may miss, since a table can be later or narrower than the one that was trained on.
    """
    splits, missed, judged = forest.nodes[forest.nodes["left"] >= 0], [], 0
    for j, (feature, x) in enumerate(zip(sample.features, sample.X.T, strict=True)):
        own = splits[splits["feature"] == j]
        cuts = np.unique(own["threshold"][(own["kind"] != CATEGORY) & np.isfinite(own["threshold"])])
        if len(cuts) >= 5:
            judged += 1
            if ((cuts >= np.nanmin(x)) & (cuts <= np.nanmax(x))).mean() < 0.1:
                missed.append(feature.name)
    if missed and (not named or 2 * len(missed) >= judged):
        raise InputError(
            f"The model splits {missed[0]!r} at values that the table does not reach. Give the table the "
            "columns as the model was trained on them, in the same units" + ("." if named else " and order.")
        )


def _goes_left(splits: np.ndarray, forest: Forest, values: np.ndarray) -> np.ndarray:
    """(splits, values)"""
    words, values = forest.words, replace(forest.inputs, count=1).columns(values[:, None])[0]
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
    names = {name.strip() for name in _names(feature, x)}
    trained = {level_name(level if feature.categorical else float(level)).strip() for level in levels}
    return 2 * len(names & trained) >= min(len(names), len(trained))


def check_levels(feature: Feature, x: np.ndarray, levels: tuple[Any, ...]) -> None:
    # XGBoost garbles levels that are not ASCII, and `_codes` then has it judge them.
    cut = feature.categorical and not all(level.isascii() for level in feature.levels)
    if not cut and not _matches(feature, x, levels):
        raise InputError(
            f"The model knows other levels of {feature.name!r} than the table. Spell them as it was trained"
            + ("." if feature.categorical else ", and name the column in --categorical.")
        )


def trained_levels(levels: Sequence[Any]) -> dict[str, Any]:
    """A model's levels by their text. A padded one also answers to its bare text, unless another has it."""
    return {level_name(level).strip(): level for level in levels} | {level_name(v): v for v in levels}


def _codes(feature: Feature, levels: tuple[Any, ...], inputs: Inputs) -> np.ndarray:
    """(levels,) the model's code for each of the table's levels, by the library's rule for a new one."""
    trained = trained_levels(levels)
    own = [trained.get(name, name) for name in feature.levels]
    column = pd.DataFrame({feature.name: pd.Categorical(own, categories=list(dict.fromkeys(own)))})
    return replace(inputs, count=1, levels=(levels,), level_columns=(0,)).encode(column)[:, 0]


def _levels_by_column(forest: Forest, sample: Sample, sources: list[Source]) -> dict[int, tuple[Any, ...]]:
    inputs = forest.inputs
    if inputs.level_columns is not None:
        return dict(zip(inputs.level_columns, inputs.levels, strict=True))
    # LightGBM keeps its lists of levels in the order of their columns, but not which columns they were.
    splits = forest.nodes[forest.nodes["left"] >= 0]
    by_sets = set(splits["feature"][splits["kind"] == CATEGORY].tolist())
    by_order = set(splits["feature"].tolist()) - by_sets
    found, waiting = {}, list(inputs.levels)
    for i, (j, level) in enumerate(sources):
        feature = sample.features[j]
        possible = level is None and (feature.categorical or i not in by_order)
        if waiting and possible and _matches(feature, sample.X[:, j], waiting[0]):
            found[i] = waiting.pop(0)
    if waiting:
        raise InputError(
            f"No column of the table has the model's levels, such as {level_name(waiting[0][0])!r}. Spell "
            "them as in its training, and name any column of numeric codes in --categorical.",
            "No column of the table has the model's levels.",
        )
    return found
