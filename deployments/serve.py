"""Prefect's server, MLflow's server and the deployments, on loopback and on the command line's state."""

import itertools
import json
import os
import secrets
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import httpx
from filelock import Timeout

from ..flows.naming import study_name
from ..kernels.errors import InputError
from ..tasks.guest import own_process
from ..tasks.home import folder, home, secret
from ..tasks.servers.child import Child, free_port, unwinding_on_sigterm
from ..tasks.servers.connection import answers, find_server, public, serve_lock, start_server
from ..tasks.tracking import mlflow_store
from ..tasks.tracking.mlflow_runs import runs_link
from . import schedules
from .catalog import STUDY_TAG, load_studies, own_deployments, own_tag
from .worker import READY

USER = "admin"
_PASSWORD_FILE = "serve.password"
_TICKS_A_LOOK = 10
_SHORTEST_PASSWORD = 12  # MLflow's rule.


@dataclass(frozen=True)
class Serving:
    """`guarded` names the UIs that ask for the password in `password_file`.

    `schedules` says when each study runs, and each form that was given a schedule in Prefect.
    """

    prefect: str
    mlflow: str
    schedules: dict[str, str]
    password_file: Path
    guarded: list[str]


def serve(
    paths: Sequence[Path],
    prefect_port: int,
    mlflow_port: int,
    limit: int,
    on_ready: Callable[[Serving], None],
    on_failure: Callable[[str], None],
) -> None:
    """Runs until interrupted. A server that the environment already names is used, and not started.

    `on_failure` gets a sentence for each deployed run that fails.
    """
    with own_process(), unwinding_on_sigterm(), ExitStack() as stack:
        studies = load_studies(paths)
        children: list[Child] = []

        def own(child: Child | None) -> None:
            if child is not None:
                children.append(child)
                stack.callback(child.stop)

        addresses, ready = folder() / "serve.json", folder() / "serve.ready"
        try:
            stack.enter_context(serve_lock().acquire(timeout=1))
        except Timeout:
            raise InputError(f"holdsup serve is already running on {home()}. Stop that one first.") from None
        addresses.unlink(missing_ok=True)
        ready.unlink(missing_ok=True)

        has_prefect, has_mlflow = (
            "PREFECT_API_URL" in os.environ,
            mlflow_store.tracking_uri().startswith("http"),
        )
        prefect_port = 0 if has_prefect else _claim(prefect_port, "--prefect-port")
        mlflow_port = 0 if has_mlflow else _claim(mlflow_port, "--mlflow-port", taken=prefect_port)
        password, password_file = secret(_PASSWORD_FILE), home() / _PASSWORD_FILE
        if len(password) < _SHORTEST_PASSWORD:
            raise InputError(
                f"The password in {password_file} needs {_SHORTEST_PASSWORD} characters or more."
            )
        auth = os.environ.get("PREFECT_SERVER_API_AUTH_STRING") or f"{USER}:{password}"
        server = find_server() if has_prefect else start_server(prefect_port, auth, temporary=False)
        own(server.child)
        accounts = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        mlflow = (
            mlflow_store.ui_address() if has_mlflow else _start_mlflow(mlflow_port, password, accounts, own)
        )
        stack.enter_context(server.connected())
        from prefect import get_client

        client, since = stack.enter_context(get_client(sync_client=True)), datetime.now(UTC)

        environment = os.environ | {
            "PREFECT_API_URL": server.url,
            READY: str(ready),
            "HOLDSUP_HOME": str(home()),
        }
        environment |= {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING"}
        environment |= {"PREFECT_API_AUTH_STRING": server.auth} if server.auth else {}
        worker = Child(
            "worker", [f"{__package__}.worker", "--limit", str(limit), "--", *map(str, paths)], environment
        )
        own(worker)
        prefect = server.url.removesuffix("/api")
        stack.callback(addresses.unlink, missing_ok=True)
        addresses.touch(mode=0o600)
        known = {"prefect": prefect, "auth": server.auth, "mlflow": mlflow}
        known |= {} if has_mlflow else {"mlflow_store": mlflow_store.tracking_uri()}
        addresses.write_text(json.dumps(known))
        worker.wait_until(ready.exists)
        ready.unlink()

        guarded = ["Prefect"] * (server.auth == f"{USER}:{password}") + ["MLflow"] * (not has_mlflow)
        when = schedules.served(own_deployments(client), STUDY_TAG)
        runs = runs_link(mlflow, map(study_name, studies.values()))
        on_ready(Serving(public(prefect), runs, when, password_file, guarded))
        told: set[str] = set()
        for tick in itertools.count():
            for child in children:
                child.check()
            for run in _failed(client, since, told) if tick % _TICKS_A_LOOK == 0 else ():
                link = f"{public(prefect)}/v2/runs/flow-run/{run.id}"
                on_failure(f"The run {run.name} failed. {run.state.message} See {link}")
            time.sleep(0.5)


def _failed(client: Any, since: datetime, told: set[str]) -> list[Any]:
    """This home's deployed runs that have failed or crashed since then. They join those already `told`."""
    from prefect.client.schemas.filters import FlowRunFilter
    from prefect.client.schemas.sorting import FlowRunSort

    wanted = {
        "tags": {"all_": [own_tag()]},
        "deployment_id": {"is_null_": False},
        "state": {"type": {"any_": ["FAILED", "CRASHED"]}},
    }
    try:
        runs = client.read_flow_runs(
            flow_run_filter=FlowRunFilter.model_validate(wanted),
            sort=FlowRunSort.EXPECTED_START_TIME_DESC,
            limit=20,
        )
    except httpx.HTTPError:  # The next look will find them.
        return []
    new = [run for run in reversed(runs) if run.state.timestamp >= since and str(run.id) not in told]
    told.update(str(run.id) for run in new)
    return new


def _claim(port: int, flag: str, taken: int = -1) -> int:
    try:
        if port != taken:
            return free_port(port)
    except OSError:
        pass
    raise InputError(f"Port {port} is taken. Choose another with {flag}, or 0 for any that is free.")


def _start_mlflow(port: int, password: str, accounts: Path, own: Callable[[Child], None]) -> str:
    """Its one account is made anew in `accounts` at each start, so that it has the password as it is now."""
    uri, address = mlflow_store.tracking_uri(), f"http://127.0.0.1:{port}"
    command = ["mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command += ["--no-serve-artifacts", "--default-artifact-root", folder("artifacts").as_uri()]
    command += ["--app-name", "basic-auth"]
    (accounts / "auth.ini").write_text(
        f"[mlflow]\nadmin_username = {USER}\ndefault_permission = NO_PERMISSIONS\n"
        f"database_uri = sqlite:///{accounts.as_posix()}/auth.db\nauth_cache_ttl_seconds = 60\n"
    )
    environment = os.environ | {
        # Not an argument, since other users can read those and a database's URL may hold a password.
        "MLFLOW_BACKEND_STORE_URI": uri,
        "MLFLOW_AUTH_ADMIN_PASSWORD": password,
        "MLFLOW_AUTH_CONFIG_PATH": str(accounts / "auth.ini"),
        "MLFLOW_FLASK_SERVER_SECRET_KEY": secrets.token_hex(16),
        "MLFLOW_LOGGING_LEVEL": "WARNING",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    if uri == mlflow_store.local_uri():
        mlflow_store.open_client(uri)  # It makes or upgrades the database.
    child = Child("mlflow", command, environment, cwd=home())
    own(child)
    child.wait_until(lambda: answers(f"{address}/health"))
    return address
