"""From a table and a saved model to the rows that a validation works on. Bad input ends here."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from ..kernels.errors import InputError, unknown_name
from ..kernels.sample.features import Feature, describe, encode
from ..kernels.validation.batch import Batch
from ..kernels.validation.groups import Split
from ..kernels.validation.rival import Rival
from ..tasks.model_folder import SavedModel, audit_of, load_model, model_file
from ..tasks.saved_model import is_placeholder, named_model
from ..tasks.tables import Source, intervals, roles, rows
from ..tasks.tables.files import load
from ..tasks.tables.names import find_name, match_name
from ..tasks.tables.outcome import read_outcome, replayed
from ..tasks.tables.raw import RawTable
from ..tasks.tables.reading import Rules, drop_filler, read
from ..tasks.tables.recipe import Recipe
from ..tasks.tables.replay import replay
from ..tasks.tables.sources import fetch
from .options.validation import Validation

_FEWEST_ROWS = 20
_COLUMNS = ("target", "event", "start", "group", "time", "weight")


@dataclass
class NewRows:
    """`study` has its name, and columns as the table spells them."""

    study: Validation
    saved: SavedModel
    batch: Batch
    notes: list[str]
    split: Split | None = None
    rival: Rival | None = None


def prepare_validation(data: Source | None, study: Validation) -> NewRows:
    """Reads `data`, or else the study's own table, by the model's recipe, and scores it."""
    saved = load_model(study.model).at(study.horizon)
    _check(study, saved)
    source = fetch(study) if data is None else data
    raw = source if isinstance(source, RawTable) else load(source)
    drop_filler(raw)
    named = {
        key: match_name(own, raw.cells.columns) for key in (*_COLUMNS, "by") if (own := getattr(study, key))
    }
    name = study.name or f"{audit_of(study.model).get('name') or saved.model.target}-validation"
    try:
        new = _prepared(raw, saved, study.model_copy(update=named | {"name": name}))
    except InputError as error:
        raise raw.located(error) from None
    # Arrow would keep the memory of the file's text while the checks need more.
    del raw, source
    pa.default_memory_pool().release_unused()
    return new


def _check(study: Validation, saved: SavedModel) -> None:
    out, file = Path(study.out).expanduser().resolve(), model_file(study.model).resolve()
    if out in file.parents[: 1 + (file.parent.name == "model")]:
        raise InputError(f"{study.out} holds the model and its audit's outputs. Choose another --out.")
    if saved.model.link.gives_chance and study.cutoff is not None and not 0 < study.cutoff < 1:
        raise InputError("--cutoff is a risk, such as 0.2, so it must lie between 0 and 1.")


def _prepared(raw: RawTable, saved: SavedModel, study: Validation) -> NewRows:
    model, recipe, notes = saved.model, _recipe(saved.recipe, study), [*raw.notes]
    weights = _weights(raw, recipe, notes)
    if len(raw.cells) < _FEWEST_ROWS:
        raise InputError(
            f"Too few rows: the table has {len(raw.cells)}, and a validation needs {_FEWEST_ROWS}."
        )
    present = [feature for feature in model.features if find_name(feature.name, raw.cells.columns)]
    if not present and len(model.features) > 1:
        first = unknown_name("column", model.features[0].name, raw.cells.columns)
        raise InputError(f"The table has none of the model's features. {first}")
    values = replay(raw, present, recipe, model.pooling).values
    target, known = read_outcome(raw, model, recipe, notes)
    clusters = _groups(raw, recipe, notes), _times(raw, recipe, notes)
    batch = Batch.of(model, values, target, known=known, weights=weights, clusters=clusters)
    split = Split.of(_typed(raw, [study.by], recipe)[study.by]) if study.by else None
    rival = _rival(raw, saved, batch, recipe, study) if study.rival and target is not None else None
    if study.rival and rival is None:
        notes.append("The rival is not compared, since no row has an outcome.")
    return NewRows(study, saved, batch, notes, split, rival)


def _recipe(recipe: Recipe, study: Validation) -> Recipe:
    """With what the study says of the outcome laid over what the audit knew."""
    given: dict[str, Any] = {key: own for key in (*_COLUMNS, "positive") if (own := getattr(study, key))}
    if study.positive or study.censored:
        given |= {"labels": (), "censored": tuple(study.censored)}
    return replace(recipe, outcome=replace(recipe.outcome, **given))


def _typed(raw: RawTable, names: list[str], recipe: Recipe, *, verbatim: bool = False) -> pd.DataFrame:
    """Columns of which the model has no reading, settled as an audit would."""
    labels = {name: own for name, own in raw.labels.items() if name in names}
    own = RawTable(raw.cells[names].copy(deep=False), raw.delimiter, labels=labels)
    return read(own, Rules(names, missing=recipe.missing, verbatim=verbatim)).frame


def _present(raw: RawTable, name: str | None, otherwise: str, notes: list[str]) -> str | None:
    found = name and find_name(name, raw.cells.columns)
    if name and not found:
        notes.append(f"The table has no column {name}, so {otherwise}.")
    return found or None


def _weights(raw: RawTable, recipe: Recipe, notes: list[str]) -> np.ndarray | None:
    """Takes the rows with no weight out of `raw`."""
    if not (name := _present(raw, recipe.outcome.weight, "all rows weigh the same", notes)):
        return None
    column = replayed(raw, Feature(name), recipe)
    if (weightless := column == 0).any():
        notes.append(f"Rows with a weight of zero were left out: {weightless.sum():,} of {len(column):,}.")
        raw.cells = raw.cells[~weightless]
    return rows.weights(column[~weightless])


def _groups(raw: RawTable, recipe: Recipe, notes: list[str]) -> np.ndarray | None:
    if name := _present(raw, recipe.outcome.group, "its rows count as independent", notes):
        return roles.group_codes(_typed(raw, [name], recipe)[name])
    ends = recipe.outcome.start, recipe.outcome.target
    if not all(own and find_name(own, raw.cells.columns) for own in ends):
        return None
    return intervals.chained(*(replayed(raw, Feature(str(own)), recipe) for own in ends))


def _times(raw: RawTable, recipe: Recipe, notes: list[str]) -> np.ndarray | None:
    if not (name := _present(raw, recipe.outcome.time, "shocks over time are not allowed for", notes)):
        return None
    return pd.factorize(_typed(raw, [name], recipe)[name], sort=True)[0]


def _rival(raw: RawTable, saved: SavedModel, batch: Batch, recipe: Recipe, study: Validation) -> Rival:
    place = str(study.rival)
    if name := find_name(place, raw.cells.columns):
        if not types.is_float_dtype(column := _typed(raw, [name], recipe)[name]):
            raise InputError(
                f"The rival's scores in {name!r} are not all numbers. Mend or empty the other cells."
            )
        return Rival(name, column.to_numpy())
    if not (is_placeholder(place) or ":/" in place or Path(place).expanduser().exists()):
        raise InputError(f"--rival names no file. {unknown_name('column', place, raw.cells.columns)}")
    from ..kernels.learners.saved import supplied

    outcome = {
        find_name(own, raw.cells.columns)
        for own in (recipe.outcome.target or saved.model.target, recipe.outcome.event)
        if own
    }
    table = _typed(raw, [name for name in raw.cells.columns if name not in outcome], recipe, verbatim=True)
    features = tuple(describe(name, table[name]) for name in table.columns)
    sample = replace(
        batch.bare().with_outcome().sample, X=encode(table[batch.known], features), features=features
    )
    named, scores = named_model(place), np.full(len(batch), np.nan)
    scores[batch.known], on_scale = supplied(named.model, named.types).as_it_stands(
        sample, study.rival_missing
    )
    return Rival("the rival" if is_placeholder(place) else Path(place).name, scores, on_scale)
