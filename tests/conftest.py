"""Every test process gets a scratch home, and no address of a real Prefect or MLflow."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from holdsup.tasks.guest import process_variables

for name in [name for name in os.environ if name.startswith(("PREFECT_", "MLFLOW_", "HOLDSUP_"))]:
    del os.environ[name]
# Under pytest-xdist the first process makes the scratch folder, and its workers inherit it.
WORKER = os.environ.get("PYTEST_XDIST_WORKER")
if WORKER is None:
    os.environ["TEST_SCRATCH"] = tempfile.mkdtemp(prefix="holdsup-tests-")
    os.environ["TEST_SESSION_PID"] = str(os.getpid())
SCRATCH = Path(os.environ["TEST_SCRATCH"])
SERVER_FILE = SCRATCH / "server.json"
AUTH = "tests:tests"
os.environ["HOLDSUP_HOME"] = str(SCRATCH / "home")
(SCRATCH / "home").mkdir(mode=0o700, exist_ok=True)

os.environ.update(process_variables())


@pytest.fixture(scope="session")
def shared_server():
    """The session's one Prefect server. The first test process to need it starts it."""
    from filelock import FileLock

    from holdsup.tasks.servers.child import free_port
    from holdsup.tasks.servers.connection import Server, start_server

    with FileLock(SCRATCH / "server.lock"):
        if not SERVER_FILE.exists():
            owner = int(os.environ["TEST_SESSION_PID"])
            server = start_server(free_port(), AUTH, temporary=True, owner=owner)
            server.wait()
            SERVER_FILE.write_text(json.dumps({"url": server.url, "pid": server.child.process.pid}))
    return Server(json.loads(SERVER_FILE.read_text())["url"], AUTH)


@pytest.fixture
def prefect_server(shared_server, monkeypatch):
    """Audits in this test, and commands that it starts, use the shared server and start none."""
    monkeypatch.setenv("PREFECT_API_URL", shared_server.url)
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", shared_server.auth)
    return shared_server


@pytest.fixture
def own_cache(tmp_path):
    """The test's tasks begin with an empty cache, in this folder."""
    from holdsup.tasks.cache.store import stored_at

    with stored_at(str(tmp_path / "cache")):
        yield tmp_path / "cache"


def pytest_unconfigure():
    if WORKER is not None:
        return
    if SERVER_FILE.exists():
        import psutil

        from holdsup.tasks.servers.child import end

        pid = json.loads(SERVER_FILE.read_text())["pid"]
        end([psutil.Process(pid)] if psutil.pid_exists(pid) else [])
    shutil.rmtree(SCRATCH, ignore_errors=True)
