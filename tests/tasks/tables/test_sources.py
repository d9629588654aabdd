import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from pydantic import ValidationError

from holdsup.flows.study import Study
from holdsup.kernels.errors import InputError
from holdsup.tasks.tables import read_table
from holdsup.tasks.tables.sources import fetch


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "loans.db")) as connection:
        pd.DataFrame({"y": [1, 2, 3], "grade": ["a%", "b:c", None]}).to_sql("loans", connection, index=False)
    return f"sqlite:///{tmp_path / 'loans.db'}"


def test_a_glob_reads_the_files_that_are_there_now_in_order_of_name(tmp_path):
    study = Study(target="y", data=str(tmp_path / "m*.csv"))
    with pytest.raises(InputError, match="No file matches"):
        fetch(study)
    (tmp_path / "m2.csv").write_text("y,x\n3,c\n4,d\n")
    assert read_table(fetch(study)).y.tolist() == [3, 4]
    (tmp_path / "m1.csv").write_text("x,y\na,1\nb,2\n")
    assert read_table(fetch(study)).to_dict("list") == {"x": list("abcd"), "y": [1, 2, 3, 4]}
    (tmp_path / "m3.csv").write_text("y,z\n5,e\n6,f\n")
    with pytest.raises(InputError, match=r"m3.csv has the column 'x'"):
        fetch(study)


def test_a_bad_cell_among_several_files_names_its_file(tmp_path):
    (tmp_path / "m1.csv").write_text("y,x\n1,2\n")
    (tmp_path / "m2.csv").write_text("y,x\n1,2\n0,inf\n")
    with pytest.raises(InputError, match=r"m2.csv: Column 'x', line 3"):
        read_table(fetch(Study(target="y", data=str(tmp_path / "m*.csv"))))


def test_a_file_with_brackets_in_its_name_is_no_glob(tmp_path):
    (tmp_path / "m[1].csv").write_text("y,x\n1,a\n2,b\n")
    assert len(fetch(Study(target="y", data=str(tmp_path / "m[1].csv"))).cells) == 2


def test_a_query_runs_as_written_and_is_never_committed(database):
    def query(text):
        return fetch(Study(target="y", query=text, database=database))

    assert query("select y from loans where grade like '%:c'").y.tolist() == [2]
    with pytest.raises(InputError, match="SELECT"):
        query("delete from loans")
    assert len(query("select * from loans")) == 3
    with pytest.raises(InputError, match="no such table"):
        query("select * from lones")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "No table"),
        ({"data": "a.csv", "query": "select 1"}, "both"),
        ({"query": "select 1"}, "needs `database`"),
        ({"query": "select 1", "database": "nonsense"}, "cannot be used"),
        ({"query": "select 1", "database": "sqlite://", "password_env": "NOT_SET_ANYWHERE"}, "not set"),
    ],
)
def test_a_source_that_cannot_work_is_bad_input(settings, message):
    with pytest.raises(InputError, match=message):
        fetch(Study(target="y", **settings))


@pytest.mark.parametrize(
    "url", ["x://me:hunter2@host/db", "x://host/db?password=hunter2", "x:///?c=PWD%3Dhunter2"]
)
def test_a_password_in_a_url_is_refused_without_being_repeated(url):
    with pytest.raises(ValidationError, match="holds a password") as refusal:
        Study(target="y", database=url)
    assert "hunter2" not in str(refusal.value)
    assert Study(target="y", database="x://me@host:5432/db").database
