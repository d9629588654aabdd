"""Writing a saved model as SQL or as a look-up table."""

import string
from pathlib import Path
from typing import NamedTuple

from ..kernels.errors import InputError
from ..kernels.export.query import TESTED_DIALECTS, dialect_named
from ..kernels.export.sql import Spellings, model_sql
from ..kernels.export.table import lookup_table
from ..kernels.sample.features import Feature
from .model_folder import SavedModel, load_model, model_file
from .outputs.formats import csv_bytes
from .tables.cells import missing_numbers, missing_spellings
from .tables.levels import KnownLevels
from .tables.recipe import Reading, Recipe
from .tables.writing import check_out, whole_file

# SQLite's LOWER changes no other letters.
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class Exported(NamedTuple):
    summary: str
    notes: list[str]


def export_table(model: Path, out: Path, horizon: float | None = None) -> Exported:
    check_out(out, {"the model": model_file(model)}, "table.csv")
    table = lookup_table(load_model(model).at(horizon).model)
    with whole_file(out) as file:
        file.write(csv_bytes(table))
    return Exported(f"{len(table):,} rows", [])


def export_sql(
    model: Path, out: Path, dialect: str, table: str, keep: list[str], horizon: float | None = None
) -> Exported:
    check_out(out, {"the model": model_file(model)}, "score.sql")
    saved, dialect = load_model(model).at(horizon), dialect_named(dialect)
    text, outputs = saved_sql(saved, dialect, table, keep)
    with whole_file(out) as file:
        file.write(text.encode())
    notes = [note for feature in saved.model.inputs if (note := _caveat(feature, saved.recipe))]
    if dialect not in TESTED_DIALECTS:
        notes.append(f"The SQL for {dialect} is untested. Compare its outputs with those of holdsup predict.")
    if not keep:
        notes.append("To tell the rows apart, name their key with --keep.")
    return Exported(f"one SELECT of {', '.join([*keep, *outputs])}", notes)


def saved_sql(saved: SavedModel, dialect: str, table: str, keep: list[str]) -> tuple[str, list[str]]:
    """The statement, and the names of its outputs."""
    if any("\0" in text for f in saved.model.inputs for text in (f.name, *f.levels)):
        raise InputError("A name or level of the model holds a null character, which SQL cannot.")
    spellings = {feature.name: _spellings(feature, saved.recipe) for feature in saved.model.inputs}
    return model_sql(saved.model, spellings, dialect, table, keep)


def _spellings(feature: Feature, recipe: Recipe) -> Spellings:
    """Those that a database is likely to hold, as far as `predict` would read them as the same level."""
    reading = recipe.columns.get(feature.name, Reading())
    as_text = feature.categorical and reading.kind == "text"
    missing = missing_spellings(recipe.missing, number=not as_text)
    numbers = missing_numbers(recipe.missing or ())
    missing += [str(float(number)) for number in numbers]
    if not feature.categorical:
        return Spellings(tuple(dict.fromkeys(missing)), numbers if feature.kind == "number" else ())

    known, levels = KnownLevels(feature.levels, reading.fold_case), {}
    for level in feature.levels:
        written = {level, level.upper(), level.lower(), level.capitalize(), level.title()}
        stored = {f"{level.lstrip('0') or 0}{end}" for end in ("", ".0") if level.isdecimal()}
        forms = {form for form in written | stored if known.matches(form, form in stored) == [level]}
        if level.lower() in ("true", "false") and not {"0", "1"} & set(feature.levels):
            forms |= {level.lower(), str(int(level.lower() == "true"))}
        if reading.kind == "date":
            forms.add(level.removesuffix(" 00:00:00"))
        if reading.unit:
            forms |= {f"{level} {reading.unit}", f"{level}{reading.unit}"}
        forms |= {code + end for code, own in reading.codes.items() if own == level for end in ("", ".0")}
        if reading.fold_case:
            forms = {small for form in forms for small in (form.lower(), form.translate(_ASCII_LOWER))}
        levels |= {form: level if levels.get(form, level) == level else None for form in forms}
    unambiguous = {form: level for form, level in levels.items() if level is not None}
    return Spellings(tuple(dict.fromkeys(missing)), (), unambiguous, reading.fold_case)


def _caveat(feature: Feature, recipe: Recipe) -> str:
    """SQL does not parse what the audit's reader did."""
    reading = recipe.columns.get(feature.name, Reading())
    if reading.percent:
        return f"The table must hold {feature.name!r} as a fraction: 0.35 for 35%."
    if feature.period:
        return f"The table must hold {feature.name!r} as a number from 0 to {feature.period}."
    if feature.categorical and reading.kind == "date":
        return f"The table must hold {feature.name!r} as dates, such as 2024-01-31."
    if reading.currency or reading.unit or reading.mark == "," or reading.grouped:
        return f"The table must hold {feature.name!r} as plain numbers."
    return ""
