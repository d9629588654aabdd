"""Keeping the home's MLflow history usable when MLflow is upgraded or the home is moved."""

import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from importlib import metadata, resources
from pathlib import Path

from ..faults import Fault

# Where MLflow keeps the address of artifacts.
_ADDRESSES = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]


def keep_up(database: Path, artifacts: Path) -> None:
    """Make the database private, of this MLflow's schema, and true to where the artifacts now lie."""
    if not database.exists():
        database.touch(mode=0o600)
    elif database.stat().st_mode & 0o077:
        database.chmod(0o600)
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        if connection.execute("select 1 from sqlite_master where name = 'alembic_version'").fetchone():
            _upgrade(connection, database)
            _relocate(connection, artifacts.as_uri())


def _upgrade(connection: sqlite3.Connection, database: Path) -> None:
    """MLflow's migrations are not atomic, so they run on a copy, which then replaces the content."""
    from alembic.script import ScriptDirectory

    [(revision,)] = connection.execute("select version_num from alembic_version").fetchall()
    scripts = ScriptDirectory(str(resources.files("mlflow.store.db_migrations")))
    known = [script.revision for script in scripts.walk_revisions()]  # The latest is first.
    if revision == known[0]:
        return
    if revision not in known:
        raise Fault(
            f"{database} was written by a newer MLflow than {metadata.version('mlflow')}. Upgrade MLflow, "
            "or rename that file to begin a new history."
        )
    backup = database.with_name(f"{database.name}.{revision}.backup")
    backup.touch(mode=0o600)
    with tempfile.TemporaryDirectory(dir=database.parent) as scratch:
        copy = Path(scratch, database.name)
        for path in (backup, copy):
            with closing(sqlite3.connect(path)) as target:
                connection.backup(target)
        command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", f"sqlite:///{copy.as_posix()}"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            last = done.stderr.strip().rpartition("\n")[2][:300]
            raise Fault(
                f"MLflow could not upgrade {database}, which is unchanged. Go back to the MLflow that wrote "
                f"it, or rename that file to begin a new history. MLflow said: {last}"
            )
        with closing(sqlite3.connect(copy)) as upgraded:
            upgraded.backup(connection)


def _relocate(connection: sqlite3.Connection, root: str) -> None:
    places = connection.execute("select artifact_location from experiments").fetchall()
    ours = (re.fullmatch(r"(file:.*/artifacts)/[0-9a-f]{16}", place or "") for (place,) in places)
    with connection:
        for old in {found[1] for found in ours if found} - {root}:
            for table, column in _ADDRESSES:
                connection.execute(
                    f"update {table} set {column} = :new || substr({column}, length(:old) + 1) "
                    f"where substr({column}, 1, length(:old)) = :old",
                    {"old": f"{old}/", "new": f"{root}/"},
                )
