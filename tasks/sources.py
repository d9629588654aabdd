"""A study's table as it is now: a file, a glob of files, or a SQL query."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import pandas as pd

from ..kernels.errors import InputError
from .faults import Fault


class Source(Protocol):
    data: str | None
    query: str | None
    database: str | None
    password_env: str | None
    password_secret: str | None


def fetch(study: Source, lenient: Sequence[str] = ()) -> pd.DataFrame:
    """`lenient` is as for `read_table`."""
    if study.query and study.data:
        raise InputError("The study has both `data` and `query`. Keep one.")
    if study.query:
        return _from_database(study, study.query)
    if not study.data:
        raise InputError("No table was given. Name a file, or set `data` or `query` in the study.")
    return _from_files(os.path.expanduser(study.data), lenient)


def _from_files(pattern: str, lenient: Sequence[str]) -> pd.DataFrame:
    from .tables import read_table
    from .tables.limits import check_size

    if Path(pattern).exists() or not glob.has_magic(pattern):
        return read_table(pattern, lenient=lenient)
    paths = sorted(glob.glob(pattern, recursive=True))
    if not paths:
        raise InputError(f"No file matches {pattern!r}. Check the folder and the pattern.")
    frames = []
    for path in paths:
        try:
            frames.append(read_table(path, lenient=lenient))
        except InputError as error:
            raise InputError(f"In {path}: {error}") from None
        check_size(sum(map(len, frames)), frames[0].shape[1])
    for path, frame in zip(paths, frames, strict=True):
        if odd := sorted(map(str, set(frame.columns) ^ set(frames[0].columns))):
            raise InputError(
                f"Only one of {paths[0]} and {path} has the column {odd[0]!r}. "
                "Give the files the same columns, or narrow the pattern."
            )
    table = pd.concat(frames, ignore_index=True)
    notes = dict.fromkeys(note for frame in frames for note in frame.attrs.get("notes", []))
    table.attrs["notes"] = [f"{len(paths):,} files match the pattern, and are read as one table.", *notes]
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
            return pd.DataFrame.from_records(rows.fetchall(), columns=list(rows.keys()), coerce_float=True)
        except DBAPIError as error:
            raise InputError(f"The database refused `query`: {said(error)}") from None


def _password(study: Source) -> str | None:
    if study.password_env:
        if study.password_env not in os.environ:
            raise InputError("The variable that `password_env` names is not set. Export it first.")
        return os.environ[study.password_env]
    if study.password_secret:
        from .servers import read_secret

        return read_secret(study.password_secret)
    return None
