"""A study's table as it is now: a file, a glob of files, or a SQL query."""

import glob
import os
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import pandas as pd

from ...kernels.errors import InputError
from ...kernels.sample.features import EXACT_INTEGERS
from ..faults import Fault

if TYPE_CHECKING:
    from .raw import RawTable
    from .reading import Rules


class Source(Protocol):
    data: str | None
    query: str | None
    database: str | None
    password_env: str | None
    password_secret: str | None


def fetch(study: Source, rules: "Rules | None" = None) -> "pd.DataFrame | RawTable":
    """The cells, ready for `tables.reading.read` with the same `rules`."""
    if study.query and study.data:
        raise InputError("The study has both `data` and `query`. Keep one.")
    if study.query:
        return _from_database(study, study.query)
    if not study.data:
        raise InputError("No table was given. Name a file, or set `data` or `query` in the study.")
    return _from_files(os.path.expanduser(study.data), rules)


def _from_files(pattern: str, rules: "Rules | None") -> "RawTable":
    from .files import joined, load, load_each
    from .names import within
    from .raw import RawTable
    from .reading import Rules, drop_filler, read

    if Path(pattern).exists() or not glob.has_magic(pattern):
        return load(pattern)
    paths = [Path(path) for path in sorted(glob.glob(pattern, recursive=True))]
    if not paths:
        raise InputError(f"No file matches {pattern!r}. Check the folder and the pattern.")
    tables = load_each(paths, Path(*takewhile(lambda part: not glob.has_magic(part), Path(pattern).parts)))
    # Files with different separators may have different decimal marks, so each is typed on its own.
    mixed = len({table.delimiter for table in tables}) > 1
    for at, path in enumerate(paths):
        drop_filler(tables[at])
        if mixed:
            try:
                typed = read(tables[at], rules or Rules())
                typed.refuse_limits(typed.limits)
            except InputError as error:
                raise within(path, error) from None
            text = typed.frame.select_dtypes("category").columns
            tables[at] = RawTable(typed.frame.astype(dict.fromkeys(text, "str")), notes=typed.notes)
    table = joined(tables, paths)
    table.notes.insert(0, f"{len(paths):,} files match the pattern, and are read as one table.")
    return table


def _from_database(study: Source, query: str) -> pd.DataFrame:
    import sqlalchemy
    from sqlalchemy.exc import ArgumentError, DBAPIError

    if not study.database:
        raise InputError("`query` needs `database`, a URL such as postgresql+psycopg://user@host/name.")
    password = _password(study)

    def said(error: DBAPIError) -> str:
        text = str(error.orig).replace(password, "***") if password else str(error.orig)
        return text.strip().partition("\n")[0]

    try:
        url = sqlalchemy.make_url(study.database).set(password=password)
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    except (ArgumentError, ImportError, ValueError) as error:
        raise InputError(f"`database` cannot be used: {error}. Mend the URL or install its driver.") from None
    try:
        connection = engine.connect()
    except DBAPIError as error:
        raise Fault(f"The database at {study.database} could not be reached: {said(error)}") from None
    # The transaction is never committed. Without parameters, drivers leave % and : in the query alone.
    with connection:
        try:
            rows = connection.execution_options(no_parameters=True).exec_driver_sql(query)
            if not rows.returns_rows:
                raise InputError("`query` gives no table. Write it as a SELECT.")
            names, records = list(rows.keys()), rows.fetchall()
        except DBAPIError as error:
            # A database quotes the value that it could not convert.
            public = "The database refused `query`. Run the study with `holdsup audit` to see why."
            raise InputError(f"The database refused `query`: {said(error)}", public=public) from None
    table = pd.DataFrame.from_records(records, columns=names, coerce_float=True)
    for at, (_, column) in enumerate(table.items()):
        if column.dtype.kind == "f" and column.abs().max() >= EXACT_INTEGERS:
            table.isetitem(at, pd.Series([record[at] for record in records], dtype=object))
    return table


def _password(study: Source) -> str | None:
    if study.password_env:
        if study.password_env not in os.environ:
            raise InputError("The variable that `password_env` names is not set. Export it first.")
        return os.environ[study.password_env]
    if study.password_secret:
        from ..servers.connection import read_secret

        return read_secret(study.password_secret)
    return None
