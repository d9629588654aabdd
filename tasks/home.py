"""Where state lives, and the environment that keeps Prefect and MLflow private and quiet."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
_DEFAULTS = {
    # Off the terminal. The logs still reach Prefect's UI.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # MLflow's own defaults wait minutes for a server that is not there.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}


def home() -> Path:
    return (
        Path(os.environ.get("HOLDSUP_HOME") or platformdirs.user_data_dir("holdsup")).expanduser().absolute()
    )


def folder(name: str = "") -> Path:
    """A folder of the home, made if need be. The cache holds the user's rows, so others may not enter."""
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    (home() / name).mkdir(mode=0o700, exist_ok=True)
    return home() / name


@contextmanager
def migrating(database: Path) -> Iterator[None]:
    """One process at a time sets up a SQLite file. If its creation was cut short, it begins afresh."""
    from filelock import FileLock

    unfinished = database.with_suffix(".unfinished")
    with FileLock(database.with_suffix(".lock")):
        if unfinished.exists():
            for suffix in ("", "-journal", "-shm", "-wal"):
                Path(f"{database}{suffix}").unlink(missing_ok=True)
        if not database.exists():
            unfinished.touch()
        yield
        unfinished.unlink(missing_ok=True)


def set_environment() -> None:
    os.environ.update(NO_TELEMETRY)
    for name, value in {**_DEFAULTS, "PREFECT_HOME": str(home() / "prefect")}.items():
        os.environ.setdefault(name, value)
