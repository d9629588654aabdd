"""Arithmetic as sqlglot expressions, and the one SELECT that computes them step by step."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.dialects.dialect import Dialects
from sqlglot.errors import ErrorLevel, SqlglotError

from ..errors import InputError, unknown_name

TESTED_DIALECTS = ("duckdb", "postgres", "sqlite")
_SOURCE = "source"
# PostgreSQL raises an error where exp would overflow or underflow.
_EXPONENTS = (-200, 300)


def dialect_named(name: str) -> str:
    """sqlglot's name for a dialect."""
    known = [dialect.value for dialect in Dialects if dialect.value]
    own = {"postgresql": "postgres", "sqlite3": "sqlite"}.get(name.lower(), name.lower())
    if own not in known:
        raise unknown_name("SQL dialect", name, [*TESTED_DIALECTS, *known])
    return own


def sql(value: Any) -> Any:
    """Text, a number or None as a literal. An expression stays as it is."""
    if value is None:
        return exp.Null()
    if isinstance(value, str):
        return exp.Literal.string(value)
    if isinstance(value, exp.Expr):
        return value
    whole = abs(value) < 1e9 and value == round(value)
    return exp.Literal(this=str(int(value)) if whole else repr(float(value)), is_string=False)


def case(branches: Sequence[tuple[Any, Any]], otherwise: Any = None) -> Any:
    if not branches:
        return sql(otherwise)
    ifs = [exp.If(this=condition, true=sql(value)) for condition, value in branches]
    return exp.Case(ifs=ifs, default=None if otherwise is None else sql(otherwise))


def among(value: Any, options: Sequence[Any]) -> Any:
    if len(options) == 1:
        return exp.EQ(this=value.copy(), expression=sql(options[0]))
    return exp.In(this=value.copy(), expressions=[sql(option) for option in options])


def joined(operator: type[exp.Binary], parts: Sequence[Any]) -> Any:
    """In runs of fifty, as databases limit the depth of an expression."""
    if len(parts) > 50:
        runs = [exp.Paren(this=joined(operator, parts[at : at + 50])) for at in range(0, len(parts), 50)]
        return joined(operator, runs)
    whole = sql(parts[0])
    for part in parts[1:]:
        whole = operator(this=whole, expression=sql(part))
    return whole


class Query:
    """A link's `Algebra` in SQL. Each column that is `kept` is computed once, in the first step that can."""

    def __init__(self, table: str, dialect: str) -> None:
        self.dialect = dialect
        self._table = _table(table, dialect)
        self._kept: dict[str, tuple[int, Any]] = {}

    def read(self, column: str) -> Any:
        """A column of the table. Unqualified, SQLite would take a name that it lacks for a string."""
        return exp.column(column, _SOURCE, quoted=True)

    def kept(self, value: Any, name: str = "step") -> Any:
        value = sql(value)
        step = max((self._kept[own.name][0] + 1 for own in _kept_in(value)), default=0)
        # The number tells apart names that differ only in case, or beyond the length that a database keeps.
        alias = f"{len(self._kept) + 1}_{name[:12]}"
        self._kept[alias] = step, value
        return exp.column(alias, quoted=True)

    def exp(self, value: Any) -> Any:
        return exp.Exp(this=self.least(self.greatest(value, _EXPONENTS[0]), _EXPONENTS[1]))

    def log(self, value: Any) -> Any:
        return exp.Ln(this=sql(value).copy())

    def least(self, first: Any, *others: Any) -> Any:
        return _extreme(exp.Least, first, others)

    def greatest(self, first: Any, *others: Any) -> Any:
        return _extreme(exp.Greatest, first, others)

    def total(self, parts: Sequence[Any]) -> Any:
        return exp.Paren(this=joined(exp.Add, [sql(part).copy() for part in parts] or [0]))

    def first(self, branches: Sequence[tuple[Any, Any]], otherwise: Any) -> Any:
        return case(branches, otherwise)

    def text(self, outputs: Mapping[str, Any]) -> str:
        """The statement. Working backwards, each step passes on only the columns that later ones read."""
        select = exp.Select(expressions=[_named(sql(value), name) for name, value in outputs.items()])
        last, steps = select, []
        for step in range(max((own for own, _ in self._kept.values()), default=0), -1, -1):
            wanted = {own.name for own in _kept_in(last)}
            columns = [
                _named(value, name) if own == step else exp.column(name, quoted=True)
                for name, (own, value) in self._kept.items()
                if name in wanted
            ]
            name = exp.to_identifier(f"holdsup_step_{step + 1}")
            last.from_(exp.Table(this=name), copy=False)
            last = exp.Select(expressions=columns or [_named(sql(1), "one")])
            # Folded into its reader, a step would be computed again for each use of its columns.
            once = self.dialect in TESTED_DIALECTS or None
            steps.append(exp.CTE(this=last, alias=exp.TableAlias(this=name.copy()), materialized=once))
        last.from_(exp.alias_(self._table, _SOURCE, table=True, quoted=True), copy=False)
        if self.dialect == "postgres" and (column := last.find(exp.Column)):
            # Expecting many rows, PostgreSQL spends minutes compiling a large model, and cannot be cancelled.
            always = (exp.cast(column.is_(exp.Null()), "int") * 0).eq(0)
            last.add_comments(["The WHERE is always true. It keeps the planner from starting its JIT."])
            last.where(always, copy=False)
        select.set("with_", exp.With(expressions=steps[::-1]))
        for number in select.find_all(exp.Literal):
            # Without an exponent it is a decimal, which DuckDB does not turn into the nearest double.
            if not number.is_string and len(number.name) > 10 and "e" not in number.name:
                number.set("this", f"{number.name}e0")
        try:
            return (
                select.sql(
                    self.dialect,
                    copy=False,
                    pretty=True,
                    max_text_width=400,
                    unsupported_level=ErrorLevel.RAISE,
                )
                + "\n"
            )
        except SqlglotError as error:
            raise InputError(f"This model cannot be written for {self.dialect}: {error}") from None


def _extreme(kind: type[exp.Func], first: Any, others: Sequence[Any]) -> Any:
    rest = [sql(other).copy() for other in others]
    return kind(this=sql(first).copy(), expressions=rest, ignore_nulls=True) if rest else first


def _kept_in(value: Any) -> list[exp.Column]:
    return [column for column in value.find_all(exp.Column) if not column.table]


def _named(value: Any, name: str) -> exp.Alias:
    return exp.Alias(this=value, alias=exp.to_identifier(name, quoted=True))


def _table(name: str, dialect: str) -> exp.Table:
    """A name as SQL would have it, such as `risk."New loans"`. Anything else is one name, and is quoted."""
    if not name.strip():
        raise InputError("The table's name is empty. Name the table or view that holds the rows to score.")
    try:
        table = sqlglot.parse_one(name, read=dialect, into=exp.Table)
    except SqlglotError:
        table = None
    if isinstance(table, exp.Table) and all(isinstance(part, exp.Identifier) for part in table.parts):
        plain = exp.Table(**dict(zip(("this", "db", "catalog"), table.parts[::-1], strict=False)))
        if plain.sql(dialect) == name:
            return plain
    return exp.table_(name, quoted=True)
