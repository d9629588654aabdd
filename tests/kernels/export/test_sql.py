"""Exported SQL, run on real databases, gives what `predict` gives."""

import secrets
import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from databases import postgres
from saved_models import AGE, NAMES, TOWN, awkward_rows, saved_model

from holdsup.kernels import InputError
from holdsup.kernels.export.query import dialect_named
from holdsup.tasks.exporting import saved_sql
from holdsup.tasks.servers.child import free_port

TABLE = 'new "loans"; --'
QUOTED = '"new ""loans""; --"'


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def on_duckdb(rows, statement):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("given", rows)
        database.execute(f"CREATE TABLE {QUOTED} AS SELECT * FROM given")
        return database.execute(statement).df()


def on_sqlite(rows, statement):
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql(TABLE, database, index=False)
        return pd.read_sql(statement, database)


@pytest.fixture(scope="module")
def on_postgres():
    import psycopg

    port, password = free_port(), secrets.token_hex(8)
    types = {"f": "double precision", "i": "integer", "b": "boolean", "M": "timestamp", "O": "text"}

    def run(rows, statement):
        with psycopg.connect(host="127.0.0.1", port=port, user="postgres", password=password) as database:
            columns = ", ".join(f"{quoted(name)} {types[own.kind]}" for name, own in rows.dtypes.items())
            database.execute(f"CREATE TEMPORARY TABLE {QUOTED} ({columns})")
            with database.cursor().copy(f"COPY {QUOTED} FROM STDIN") as copy:
                for row in rows.astype(object).where(rows.notna(), None).itertuples(index=False):
                    copy.write_row(row)
            found = database.execute(statement)
            return pd.DataFrame(found.fetchall(), columns=[column.name for column in found.description])

    with postgres(port, "postgres", password, ""):
        yield run


@pytest.fixture(params=["duckdb", "sqlite", pytest.param("postgres", marks=pytest.mark.service)])
def scored(request):
    """From a saved model and rows to the outputs of its SQL."""
    run = {"duckdb": on_duckdb, "sqlite": on_sqlite}.get(request.param)
    run = run or request.getfixturevalue("on_postgres")

    def score(saved, rows):
        statement = saved_sql(saved, request.param, TABLE, ["id"])[0]
        return run(rows.assign(id=range(len(rows))), statement).set_index("id").sort_index()

    return score


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name, column in expected.items():
        if column.dtype.kind == "O":
            assert found[name].tolist() == column.tolist()
        else:
            np.testing.assert_allclose(found[name].astype(float), column, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_sql_matches_predict_for_every_link_and_coding(name, scored):
    saved, rows = saved_model(name), awkward_rows(seed=1)
    expected = saved.predict(rows)
    assert expected["flags"].str.contains("new or rare level").any()
    assert_same(scored(saved, rows), expected)


@pytest.mark.parametrize("name", ["chance", "risk", "competing", "cumulative", "one-vs-next"])
@pytest.mark.parametrize("intercept", [-900.0, 900.0])
def test_no_sum_is_too_large_for_a_database(name, intercept, scored):
    saved, rows = saved_model(name), awkward_rows(20)
    saved = replace(saved, model=replace(saved.model, intercepts=(intercept, *saved.model.intercepts[1:])))
    assert_same(scored(saved, rows), saved.predict(rows))


def test_a_table_of_text_and_the_audits_missing_codes_are_read_as_predict_reads_them(scored):
    saved, rows = saved_model("chance"), awkward_rows(seed=2)
    text = rows.astype("str").fillna("").replace({AGE: {"18.0": "NaN", "65.0": "NA"}})
    assert_same(scored(saved, text), saved.predict(text))
    saved = replace(saved, recipe=replace(saved.recipe, missing=("18", "60")))
    assert_same(scored(saved, rows), saved.predict(rows))


def test_a_model_without_features_gives_a_row_for_each_row(scored):
    saved, rows = saved_model("chance"), awkward_rows(5)
    saved = replace(saved, model=replace(saved.model, features=(), terms=()))
    assert_same(scored(saved, rows), saved.predict(rows))


@pytest.mark.service
def test_postgres_plans_no_compilation_for_a_table_of_ordinary_size(on_postgres):
    statement = saved_sql(saved_model("chance"), "postgres", TABLE, [])[0]
    plan = on_postgres(awkward_rows(30_000), f"EXPLAIN (FORMAT JSON) {statement}").iloc[0, 0][0]
    assert plan["Plan"]["Total Cost"] < 10_000  # A tenth of the default jit_above_cost


def test_sqlite_gives_no_score_for_text_that_is_no_number_and_an_error_for_an_absent_column():
    rows = awkward_rows(3).assign(**{AGE: ["35%", "1,250", "35"]})
    statement = saved_sql(saved_model("cumulative"), "sqlite", TABLE, [])[0]
    found = on_sqlite(rows, statement)
    assert found.prediction.isna().tolist() == [True, True, False]
    assert found["flags"].str.contains(f"{AGE}: not a number").tolist() == [True, True, False]
    with pytest.raises(pd.errors.DatabaseError, match="no such column"):
        on_sqlite(rows.drop(columns=TOWN), statement)


def test_a_table_may_have_a_schema_and_a_kept_column_may_share_an_outputs_name():
    statement, outputs = saved_sql(saved_model("value"), "duckdb", f"main.{QUOTED}", ["Prediction"])
    found = on_duckdb(awkward_rows(3).assign(Prediction=7), statement)
    assert list(found) == ["Prediction", *outputs] == ["Prediction", "holdsup_prediction", "holdsup_flags"]


def test_a_dialect_is_found_by_its_usual_name_or_refused():
    assert dialect_named("PostgreSQL") == "postgres"
    with pytest.raises(InputError, match="Did you mean 'duckdb'"):
        dialect_named("duck")
