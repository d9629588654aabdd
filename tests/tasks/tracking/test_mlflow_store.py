"""The home's MLflow history, through upgrades and moves."""

import json
import shutil
import sqlite3
from contextlib import closing
from importlib import resources
from pathlib import Path

import pytest

from holdsup.kernels.errors import InputError
from holdsup.tasks.faults import Fault
from holdsup.tasks.servers.connection import Server, find_server, serve_lock
from holdsup.tasks.tracking import mlflow_store


@pytest.fixture(scope="module")
def first_home(tmp_path_factory):
    """A home that all could enter, with one run."""
    home = tmp_path_factory.mktemp("first")
    home.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOLDSUP_HOME", str(home))
        client = opened()
        run = client.create_run(mlflow_store.experiment_for(client, "loans")).info.run_id
        client.log_text(run, "kept", "note.txt")
    return home, run


@pytest.fixture
def home(first_home, tmp_path, monkeypatch):
    monkeypatch.setenv("HOLDSUP_HOME", str(tmp_path / "new home"))
    return shutil.copytree(first_home[0], tmp_path / "new home")


def opened():
    return mlflow_store.open_client(mlflow_store.tracking_uri())


def revision(database):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute("select version_num from alembic_version").fetchone()[0]


def test_the_history_is_private_in_a_home_that_is_not(first_home, home):
    for name in ("mlflow.db", "artifacts"):
        (home / name).chmod(0o755)
    opened()
    for folder in (first_home[0], home):
        assert [(folder / name).stat().st_mode & 0o077 for name in ("mlflow.db", "artifacts")] == [0, 0]


def test_a_moved_home_keeps_old_and_new_artifacts_in_itself(first_home, home):
    client = opened()
    old, new = client.get_run(first_home[1]), client.create_run(mlflow_store.experiment_for(client, "loans"))
    assert all(run.info.artifact_uri.startswith(home.as_uri()) for run in (old, new))
    assert Path(client.download_artifacts(first_home[1], "note.txt")).read_text() == "kept"


def test_the_history_of_an_older_mlflow_is_backed_up_and_upgraded(first_home, home):
    from alembic import command
    from alembic.config import Config

    database, config = home / "mlflow.db", Config()
    latest = revision(database)
    config.set_main_option("script_location", str(resources.files("mlflow.store.db_migrations")))
    config.set_main_option("sqlalchemy.url", mlflow_store.local_uri())
    command.downgrade(config, "-1")
    older = revision(database)
    assert older != latest

    assert opened().get_run(first_home[1]).info.run_id == first_home[1]
    [backup] = home.glob("*.backup")
    assert (revision(database), revision(backup), backup.stat().st_mode & 0o077) == (latest, older, 0)


def test_the_history_of_a_newer_mlflow_is_left_alone_with_the_mend(home):
    with closing(sqlite3.connect(home / "mlflow.db")) as connection, connection:
        connection.execute("update alembic_version set version_num = 'yet-to-come'")
    before = (home / "mlflow.db").read_bytes()
    with pytest.raises(Fault, match=r"newer MLflow .* Upgrade MLflow, or rename"):
        opened()
    assert (home / "mlflow.db").read_bytes() == before


def test_a_relative_database_is_named_in_full(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for given in ("sqlite:///mlflow.db", f"sqlite:///{tmp_path}/mlflow.db"):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", given)
        assert mlflow_store.tracking_uri() == f"sqlite:///{tmp_path}/mlflow.db"


def test_a_name_that_databricks_would_refuse_is_refused_first(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    mlflow_store.check_name("/Shared/loans")
    with pytest.raises(InputError, match="--name /Users/"):
        mlflow_store.check_name("loans")


def test_the_served_password_is_found_for_the_served_addresses_and_for_no_other(tmp_path, monkeypatch):
    monkeypatch.setenv("HOLDSUP_HOME", str(tmp_path))
    known = {"prefect": "http://127.0.0.1:1", "auth": "admin:secret", "mlflow": "http://127.0.0.1:2"}
    (tmp_path / "serve.json").write_text(json.dumps(known | {"mlflow_store": mlflow_store.local_uri()}))

    def found(prefect, mlflow):
        monkeypatch.setenv("PREFECT_API_URL", prefect)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow)
        with serve_lock():
            return find_server(), mlflow_store.tracking_uri()

    own = Server("http://127.0.0.1:1/api", "admin:secret"), mlflow_store.local_uri()
    assert found("http://localhost:1/api/", "http://127.0.0.1:2") == own
    other = "http://127.0.0.1:3"
    assert found(f"{other}/api", other) == (Server(f"{other}/api"), other)
