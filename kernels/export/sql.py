"""A model as one SELECT with the output columns of `predict`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
from sqlglot import exp

from ..readable import coverage
from ..readable.model import ReadableModel
from ..sample.features import Feature
from .lookup import Cell, Piece, lookups
from .query import Query, among, case, joined, sql

_JULIAN_DAY_OF_1970 = 2440587.5


@dataclass(frozen=True)
class Spellings:
    """How a column of a database is read.

    Attributes
    ----------
    missing, missing_numbers
        The trimmed text, in small letters, and the numbers that stand for a missing value.
    levels
        The level that each further trimmed spelling stands for.
    fold_case
        Whether those spellings are compared in small letters.
    """

    missing: tuple[str, ...]
    missing_numbers: tuple[float, ...] = ()
    levels: Mapping[str, str] = field(default_factory=dict)
    fold_case: bool = True


def model_sql(
    model: ReadableModel,
    spellings: Mapping[str, Spellings],
    dialect: str,
    table: str,
    keep: Sequence[str] = (),
) -> tuple[str, list[str]]:
    """The statement, and the names of its outputs. The table's columns in `keep` stand before those."""
    query = Query(table, dialect)
    kept = {name: query.kept(query.read(name), name) for name in keep}
    inputs = {f.name: query.kept(_value(query, f, spellings[f.name]), f.name) for f in model.inputs}
    intercepts, terms = lookups(model)
    sums = []
    for at, intercept in enumerate(intercepts):
        parts = [_effect(term.features, term.cells, inputs, at) for term in terms]
        sums.append(query.kept(exp.cast(joined(exp.Add, [intercept, *parts]), "double", copy=False), "sum"))
    outputs = model.link.formulas(sums, inputs, query)

    unread = {}
    if dialect == "sqlite":
        numbers = (feature for feature in model.inputs if not feature.categorical)
        unread = {f: query.kept(_unread(query, f, spellings[f.name]), "unread") for f in numbers}
    if unread:
        refused = query.kept(joined(exp.Or, [own.copy() for own in unread.values()]), "refused")
        outputs = {name: case([(refused.copy(), None)], value) for name, value in outputs.items()}
    flags = [*_flags(model, inputs), *((own, f"{f.name}: not a {f.kind}") for f, own in unread.items())]
    said = [case([(when, joined(exp.DPipe, ["; ", text]))], "") for when, text in flags]
    outputs[coverage.FLAGS] = exp.Substring(this=joined(exp.DPipe, said), start=sql(3)) if said else ""
    while {name.lower() for name in kept} & {name.lower() for name in outputs}:
        outputs = {f"holdsup_{name}": value for name, value in outputs.items()}
    return query.text(kept | outputs), list(outputs)


def _text(column: Any) -> Any:
    return exp.Trim(this=exp.cast(column, "text"))


def _absent(column: Any, spellings: Spellings) -> Any:
    """Also of NaN, which a database would take for the highest of numbers."""
    return exp.or_(column.is_(exp.Null()), among(exp.Lower(this=_text(column)), spellings.missing))


def _value(query: Query, feature: Feature, spellings: Spellings) -> Any:
    """A level's name, a number, days since 1970, or NULL."""
    column = query.read(feature.name)
    if feature.categorical:
        written, key = exp.cast(column, "text"), _text(column)
        key = exp.Lower(this=key) if spellings.fold_case else key
        branches: list[Any] = [(among(written, feature.levels), written)] if feature.levels else []
        branches.append((_absent(column, spellings), None))
        ordered = sorted(spellings.levels, key=lambda own: (spellings.levels[own], own))
        branches += [(among(key, list(own)), level) for level, own in groupby(ordered, spellings.levels.get)]
        return case(branches, _text(column))
    value = exp.cast(column, "double")
    if feature.kind == "date" and query.dialect == "sqlite":
        # Rounded to milliseconds, as the difference has lost digits.
        days = exp.Anonymous(this="JULIANDAY", expressions=[column.copy()]) - _JULIAN_DAY_OF_1970
        value = exp.Round(this=days * 86_400_000) / 86_400_000
    elif feature.kind == "date":
        value = exp.cast(exp.TimeToUnix(this=exp.cast(column, "timestamp")), "double") / 86_400
    codes = [(among(value, spellings.missing_numbers), None)] if spellings.missing_numbers else []
    return case([(_absent(column, spellings), None), *codes], value)


def _unread(query: Query, feature: Feature, spellings: Spellings) -> Any:
    """Where other databases raise an error, SQLite makes 35 of '35%' and a date of any number."""
    column = query.read(feature.name)
    if feature.kind == "date":
        day = exp.Anonymous(this="JULIANDAY", expressions=[column.copy()])
        odd = exp.or_(day.is_(exp.Null()), exp.cast(column, "double").eq(column))
    else:
        odd = exp.cast(column, "double").neq(column)
    return case([(_absent(column, spellings), 0), (odd, 1)], 0)


def _effect(features: Sequence[Feature], cells: Sequence[Cell], inputs: Mapping[str, Any], at: int) -> Any:
    """One CASE for each of the features that `cells` still differ in."""
    depth = next((d for d in range(len(features)) if cells[0].pieces[d] is not cells[-1].pieces[d]), None)
    if depth is None:
        return _polynomial([inputs[f.name] for f in features], cells[0].pieces, cells[0].coefficients[at])
    feature = features[depth]
    *branches, (_, otherwise) = (
        (piece, _effect(features, list(own), inputs, at))
        for piece, own in groupby(cells, lambda cell: cell.pieces[depth])
    )
    return case([(_takes(piece, feature, inputs[feature.name]), own) for piece, own in branches], otherwise)


def _takes(piece: Piece, feature: Feature, x: Any) -> Any:
    """Given that no earlier piece has taken the value."""
    if piece.when == "missing":
        return x.is_(exp.Null())
    if piece.when == "equals":
        return among(x, [feature.label(value) if feature.categorical else value for value in piece.values])
    return exp.LT(this=x.copy(), expression=sql(piece.high))


def _polynomial(xs: Sequence[Any], pieces: Sequence[Piece], coefficients: np.ndarray) -> Any:
    """By Horner's rule."""
    if not np.ravel(coefficients)[1:].any():
        return sql(np.ravel(coefficients)[0])
    constant = _polynomial(xs[1:], pieces[1:], coefficients[0])
    if not coefficients[1:].any():
        return constant
    x, origin = xs[0].copy(), pieces[0].origin
    if origin:
        x = exp.Paren(this=joined(exp.Sub if origin > 0 else exp.Add, [x, abs(origin)]))
    slope = _polynomial(xs, pieces, coefficients[1:])
    slope = slope if isinstance(slope, exp.Literal) else exp.Paren(this=slope)
    return exp.Add(this=constant, expression=exp.Mul(this=x, expression=slope))


def _flags(model: ReadableModel, inputs: Mapping[str, Any]) -> Iterator[tuple[Any, Any]]:
    """When each of `predict`'s flags is raised, and its text, in the same order."""
    for feature in (feature for feature in model.features if feature.categorical):
        x = inputs[feature.name]
        level = exp.Substring(this=x.copy(), start=sql(1), length=sql(coverage.LEVEL_LETTERS))
        before, after = coverage.NEW_LEVEL.split("{level}")
        new = exp.not_(among(x, feature.levels)) if feature.levels else exp.not_(x.is_(exp.Null()))
        yield new, joined(exp.DPipe, [f"{feature.name}: {before}", level, after])
    if len(model.inputs) > 1:
        yield joined(exp.And, [x.is_(exp.Null()) for x in inputs.values()]), coverage.ALL_MISSING
    for name in model.link.inputs:
        yield inputs[name].is_(exp.Null()), f"{name}: missing"
    for doubt in coverage.doubts(model):
        x = inputs[doubt.feature.name]
        if doubt.limit is None:
            when = x.is_(exp.Null()) if doubt.code is None else among(x, [doubt.code])
        else:
            when = (exp.GT if doubt.side > 0 else exp.LT)(this=x.copy(), expression=sql(doubt.limit))
            if doubt.feature.special:
                when = exp.and_(when, exp.not_(among(x, doubt.feature.special)))
        yield when, doubt.flag
