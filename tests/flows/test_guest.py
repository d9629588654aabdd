"""An audit inside a program that has its own logging, Prefect profile, MLflow habits and proxy."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from commands import SMALL, findings_in, small_table

from holdsup.tasks.guest import borrowed_environment, past_the_proxy

PROGRAM = """
import json, logging, os, sys

logging.basicConfig(filename="own.log", filemode="w", level=logging.INFO, format="%(name)s %(message)s")
logging.getLogger("silenced").disabled = True
logging.getLogger("uvicorn").setLevel(logging.DEBUG)

given = dict(os.environ)

def state():
    loggers = [logging.getLogger(name) for name in (None, "silenced", "uvicorn")]
    # scikit-learn, threadpoolctl and polars each set one of these when they are imported.
    theirs = ("KMP_", "_RJEM_")
    variables = sorted(name for name, _ in os.environ.items() ^ given.items() if not name.startswith(theirs))
    return variables, [(g.level, g.disabled, g.propagate, list(map(id, g.handlers))) for g in loggers]

seen = {"before": state(), "telemetry": []}
from holdsup.flows import audit
seen["imported"] = state()

def listen(progress):
    if progress.stage == "interactions":
        from prefect.settings import get_current_settings
        logging.getLogger("own").info("during")
        cloud = get_current_settings().cloud.enable_orchestration_telemetry
        seen["telemetry"] = [os.environ["DO_NOT_TRACK"], os.environ["MLFLOW_DISABLE_TELEMETRY"], cloud]

audit("table.csv", on_progress=listen, out="out", **json.loads(sys.argv[1]))
seen["after"] = state()
logging.getLogger("own").info("after")
from prefect.settings import get_current_settings
seen["profile"] = get_current_settings().api.url
print(json.dumps(seen))
"""


@contextmanager
def mock_proxy():
    """Its address, and the start of each request that reaches it."""
    requests = []
    with socket.create_server(("127.0.0.1", 0)) as server:

        def listen():
            with suppress(OSError):
                while True:
                    with server.accept()[0] as connection:
                        requests.append(connection.recv(200))

        threading.Thread(target=listen, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}", requests


def test_an_audit_leaves_the_program_as_it_was_and_tells_the_proxy_nothing(tmp_path):
    small_table().to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / ".prefect").mkdir()
    with mock_proxy() as (proxy, requests):
        profile = f'active = "work"\n[profiles.work]\nPREFECT_API_URL = "{proxy}/api"\n'
        (tmp_path / ".prefect/profiles.toml").write_text(profile)
        ours = ("PREFECT_", "MLFLOW_", "DO_NOT_TRACK", "NO_PROXY")
        environment = {name: value for name, value in os.environ.items() if not name.upper().startswith(ours)}
        environment |= dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], proxy)
        environment |= {"HOME": str(tmp_path), "HOLDSUP_HOME": str(tmp_path / "home")}
        command = [sys.executable, "-c", PROGRAM, json.dumps(SMALL)]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr, requests) == (0, "", [])
    seen = json.loads(done.stdout)
    assert seen["before"] == seen["imported"] == seen["after"]
    assert (seen["telemetry"], seen["profile"]) == (["1", "true", False], f"{proxy}/api")
    logged = {line for line in (tmp_path / "own.log").read_text().splitlines() if "font_manager" not in line}
    assert logged == {"own during", "own after"}
    assert findings_in(tmp_path / "out")["findings"][0]["verdict"] == "holds"
    assert [path.name for path in (tmp_path / ".prefect").iterdir()] == ["profiles.toml"]


def test_the_hosts_that_are_exempt_from_a_proxy_stay_so(monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", ".example.com")
    with borrowed_environment():
        with borrowed_environment():
            pass
        assert os.environ["no_proxy"] == ".example.com,127.0.0.1,localhost"
    assert os.environ["no_proxy"] == ".example.com"
    monkeypatch.setenv("no_proxy", "*")
    assert past_the_proxy() == {}


def test_autologging_records_the_programs_fits_and_none_of_a_kernels(tmp_path):
    program = """
import mlflow, lightgbm, commands
from holdsup.kernels import screen_representations

mlflow.lightgbm.autolog(log_models=False, log_datasets=False, silent=True)
table = commands.small_table(rows=200)
X, y = table[["a", "b"]], table["y"]
screen_representations(X, y, {("a", "b"): {"product": "a * b"}}, model="lightgbm", folds=2)
print(len(mlflow.search_runs()))
lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, y), 2)
print(len(mlflow.search_runs()))
"""
    paths = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/own.db", "PYTHONPATH": paths}
    counts = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, text=True
    )
    assert counts.split() == ["0", "1"]
