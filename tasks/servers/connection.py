"""Which Prefect server a run talks to: PREFECT_API_URL, else `holdsup serve`'s, else a temporary one."""

import json
import logging
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx
from filelock import FileLock, Timeout

from ...kernels.errors import InputError
from ..faults import Fault
from ..guest import quiet_libraries
from ..home import folder, home
from .child import Child, free_port

_DRAIN_SECONDS = 30

_temporary: dict[Path, "Server"] = {}
_temporary_lock = threading.Lock()


@dataclass
class Server:
    url: str
    auth: str | None = field(default=None, repr=False)
    child: Child | None = None

    def wait(self) -> None:
        if self.child is not None:
            self.child.wait_until(lambda: answers(f"{self.url}/health"))

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Point Prefect here, whatever it read on import, and send what is queued before leaving."""
        with quiet_libraries(), self._pointed_at():
            yield

    @contextmanager
    def _pointed_at(self) -> Iterator[None]:
        from prefect import get_client, settings
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogHandler

        self.wait()
        updates: dict[Any, Any] = {
            settings.PREFECT_API_URL: self.url,
            settings.PREFECT_API_AUTH_STRING: self.auth,
            settings.PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: False,
        }
        if not os.environ.get("PREFECT_API_URL"):
            updates[settings.PREFECT_API_KEY] = None  # A profile's key is for some other server.
        with settings.temporary_settings(updates):
            with get_client(sync_client=True) as client:
                try:
                    client.hello().raise_for_status()
                except httpx.HTTPError as error:
                    raise Fault(
                        f"Prefect's server at {public(self.url)} cannot be used ({type(error).__name__}). "
                        "Check PREFECT_API_URL and PREFECT_API_AUTH_STRING, or unset them to run without it."
                    ) from None
            # Otherwise each batch of logs that the server refuses is reported on the terminal.
            loud, logging.raiseExceptions = logging.raiseExceptions, False
            try:
                yield
            finally:
                EventsWorker.drain_all(timeout=_DRAIN_SECONDS)
                APILogHandler().flush()
                logging.raiseExceptions = loud


def find_server() -> Server:
    """Returns at once, so that a temporary server starts while the caller imports. It lasts the process."""
    url, serving = os.environ.get("PREFECT_API_URL"), served()
    if url and not (serving and same_address(url, f"{serving['prefect']}/api")):
        return Server(url.rstrip("/"), os.environ.get("PREFECT_API_AUTH_STRING"))
    if serving:
        return Server(f"{serving['prefect']}/api", serving["auth"])
    with _temporary_lock:
        server = _temporary.get(home())
        if server is None or not (server.child and server.child.running):
            server = _temporary[home()] = start_server(free_port(), secrets.token_hex(16), temporary=True)
        return server


def start_server(port: int, auth: str | None, *, temporary: bool, owner: int | None = None) -> Server:
    """The server's settings are holdsup's alone: a user's own would point it at another database."""
    state = folder("prefect")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    environment |= {
        "HOLDSUP_HOME": str(home()),
        "PREFECT_HOME": str(state),
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
        # To see that it has nothing to register, it would import every plugin.
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": str(not temporary),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(not temporary),
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "15",
        # One write for each change of a task's state would take time from the workers.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(state / "ui"),
        "PREFECT_UI_URL": f"http://127.0.0.1:{port}",
    }
    if auth:
        environment |= {"PREFECT_SERVER_API_AUTH_STRING": auth, "PREFECT_API_AUTH_STRING": auth}
    command = [f"{__package__}.prefect_server", str(port), "temporary" if temporary else "full"]
    child = Child("prefect", command, environment, cwd=state, owner=owner)
    return Server(f"http://127.0.0.1:{port}/api", auth, child)


def serve_lock() -> FileLock:
    """Held for as long as `holdsup serve` lives, so that a killed one leaves no stale address."""
    return FileLock(folder() / "serve.lock")


def served() -> dict[str, str] | None:
    """The addresses of the `holdsup serve` that is up on this home."""
    try:
        with serve_lock().acquire(timeout=0):
            return None
    except Timeout:
        try:
            return json.loads((home() / "serve.json").read_text())
        except (FileNotFoundError, json.JSONDecodeError):  # It is still starting.
            return None


def same_address(given: str, own: str) -> bool:
    return given.rstrip("/").replace("//localhost:", "//127.0.0.1:") == own


def answers(url: str) -> bool:
    try:
        return httpx.get(url, timeout=5, trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False


def public(url: str) -> str:
    """A URL without its user, password and query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}" if parts.scheme else url


def read_secret(name: str) -> str:
    with find_server().connected():
        from prefect.blocks.system import Secret

        try:
            return str(Secret.load(name, _sync=True).get())  # pyright: ignore
        except ValueError:
            raise InputError(
                "Prefect has no Secret block of the name in `password_secret`. Add it."
            ) from None
