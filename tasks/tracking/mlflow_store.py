"""Finding MLflow, and a study's experiment and earlier runs in it."""

import itertools
import json
import os
import re
import socket
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from ...kernels.errors import InputError
from ..cache.digest import digest
from ..guest import borrowed_environment
from ..home import folder, migrating
from ..servers.child import alive
from ..servers.connection import public, same_address, served
from .mlflow_upkeep import keep_up

DEFAULT_PORT = 5000
KIND_TAG, KIND = "mlflow.experimentKind", "custom_model_development"


def local_uri() -> str:
    return f"sqlite:///{(folder() / 'mlflow.db').as_posix()}"


def tracking_uri() -> str:
    """A SQLite file is named in full, since servers and workers run in other folders."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or local_uri()
    serving = (uri.startswith("http") and served()) or {}
    if serving.get("mlflow_store") and same_address(uri, serving["mlflow"]):
        return serving["mlflow_store"]  # What `holdsup serve` shows needs no password this way.
    relative = re.fullmatch(r"sqlite:///(?!/|\w:|:memory:|file:)(.+)", uri)
    return f"sqlite:///{Path.cwd().as_posix()}/{relative[1]}" if relative else uri


def check_name(study: str) -> None:
    if tracking_uri().startswith("databricks") and not study.startswith("/"):
        raise InputError(
            "Databricks names an experiment by its path in the workspace. "
            f"Give the study such a name, as in --name /Users/you@example.com/{study}."
        )


def ui_address() -> str:
    """Where a browser finds MLflow, now or once `holdsup serve` is up."""
    if given := os.environ.get("HOLDSUP_MLFLOW_UI"):
        return given.rstrip("/")
    if tracking_uri().startswith("http"):
        return public(tracking_uri()).rstrip("/")
    return (served() or {}).get("mlflow", f"http://127.0.0.1:{DEFAULT_PORT}")


def open_client(uri: str) -> Any:
    with borrowed_environment():
        from mlflow import MlflowClient

        if uri != local_uri():
            return MlflowClient(uri)
        with migrating(folder() / "mlflow.db"):
            keep_up(folder() / "mlflow.db", folder("artifacts"))
            return MlflowClient(uri)


def experiment_for(client: Any, study: str) -> str:
    """A name that was deleted in the UI stays taken, so the study carries on as `name (2)`."""
    from mlflow.exceptions import MlflowException

    for name in itertools.chain([study], (f"{study} ({number})" for number in itertools.count(2))):
        experiment = client.get_experiment_by_name(name)
        if experiment is None:
            # A database has no server to keep artifacts, and MLflow would put them in ./mlruns.
            database = client.tracking_uri.startswith(("sqlite", "postgresql", "mysql", "mssql"))
            location = (folder("artifacts") / digest(name)[:16]).as_uri() if database else None
            try:
                return client.create_experiment(name, location, {KIND_TAG: KIND})
            except MlflowException:  # Another run may have been quicker.
                if (experiment := client.get_experiment_by_name(name)) is None:
                    raise
        if experiment.lifecycle_stage == "active":
            return experiment.experiment_id
    raise AssertionError("the names never run out")


def owner_tags() -> dict[str, str]:
    return {"holdsup.host": socket.gethostname(), "holdsup.process": _identity(psutil.Process())}


def _identity(process: psutil.Process) -> str:
    """Process numbers are reused, so the start counts too. Taken from boot, it outlasts clock changes."""
    return f"{process.pid} {process.create_time() - psutil.boot_time():.2f}"


def _is_running(identity: str) -> bool:
    try:
        process = psutil.Process(int(identity.split()[0]))
        return alive(process) and abs(float(_identity(process).split()[1]) - float(identity.split()[1])) < 2
    except psutil.Error:
        return False


def close_stale(client: Any, experiment: str) -> list[str]:
    """Mark as killed the runs of this machine whose process is gone. Returns their Prefect flow runs."""
    flow_runs = []
    for run in client.search_runs([experiment], "attributes.status = 'RUNNING'"):
        tags = run.data.tags
        if tags.get("holdsup.host") == socket.gethostname() and not _is_running(tags["holdsup.process"]):
            client.set_terminated(run.info.run_id, "KILLED")
            flow_runs.append(tags["holdsup.flow_run"])
    return flow_runs


def last_finished(client: Any, experiment: str, stages: list[str]) -> dict[str, Any] | None:
    """Its findings.json. A run with all these stages is preferred, so that a partial one hides no change."""
    from mlflow.exceptions import MlflowException

    wanted = "attributes.status = 'FINISHED' and tags.`holdsup.stage` = 'audit'"
    runs = client.search_runs([experiment], wanted, order_by=["attributes.end_time DESC"], max_results=100)
    for run in sorted(
        runs, key=lambda run: not set(stages) <= set(run.data.tags["holdsup.stages"].split(","))
    ):
        # A run whose file is lost or damaged must not fail every run after it.
        with tempfile.TemporaryDirectory() as scratch, suppress(MlflowException, OSError, ValueError):
            path = client.download_artifacts(run.info.run_id, "findings.json", scratch)
            return json.loads(Path(path).read_bytes())
    return None
