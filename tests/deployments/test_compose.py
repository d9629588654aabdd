"""docker-compose.yml without an engine: its commands and settings as processes, on a real PostgreSQL."""

import json
import os
import re
import secrets
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml
from commands import BIN, SMALL, ask, eventually, findings_in, small_table, started
from databases import postgres

from holdsup.flows.study import Study
from holdsup.tasks.faults import Fault
from holdsup.tasks.servers.child import free_port
from holdsup.tasks.tables.sources import fetch

pytestmark = pytest.mark.service
ROOT = Path(__file__).parents[2]
NAMES = ["POSTGRES_PASSWORD", "PREFECT_PASSWORD", "MLFLOW_PASSWORD", "MLFLOW_SECRET_KEY"]
SECRETS = {f"HOLDSUP_{name}": f"{secrets.token_hex(8)}@/:" for name in NAMES}
PASSWORD = SECRETS["HOLDSUP_POSTGRES_PASSWORD"]


def compose_config(environment):
    command = ["docker-compose", "--env-file", os.devnull, "--profile", "dask", "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True)


def test_the_file_is_valid_has_no_default_password_and_opens_only_loopback():
    for missing in SECRETS:
        refused = compose_config(SECRETS | {missing: ""})
        assert refused.returncode != 0
        assert missing in refused.stderr
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    assert all("healthcheck" in service for service in services.values())
    published = {
        name: [port["host_ip"] for port in s["ports"]] for name, s in services.items() if "ports" in s
    }
    assert published == {"prefect": ["127.0.0.1"], "mlflow": ["127.0.0.1"]}
    assert "--memory-limit=0" in services["dask-worker"]["command"]
    build = services["worker"]["build"]
    dockerfile = Path(build["context"], build["dockerfile"])
    copied = re.findall(r"^!(.+)", dockerfile.with_suffix(".dockerignore").read_text(), re.MULTILINE)
    assert [name for name in copied if not (ROOT / name).exists()] == []


class Stack(ExitStack):
    """The file's services, with its hosts, ports and paths moved to loopback and a scratch folder."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.running = folder, []
        self.config = json.loads(compose_config(SECRETS).stdout)
        self.ports = {
            port: str(free_port()) for port in ("5432", "4200", "5000", "8080", "8786", "8787", "8790")
        }
        for name in ("state", "artifacts", "data", "etc"):
            (folder / name).mkdir()

    def here(self, text):
        text = re.sub(
            r"(?<=//|p@)(postgres|prefect|mlflow|dask-scheduler)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text
        )
        text = re.sub(r"(^|=)/(state|artifacts|data|etc)\b", rf"\1{self.folder}/\2", text)
        return re.sub(rf"\b({'|'.join(self.ports)})\b", lambda found: self.ports[found[0]], text)

    def healthy(self, name):
        _, *check = self.config["services"][name]["healthcheck"]["test"]
        path = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.run(list(map(self.here, check)), env=path, capture_output=True).returncode == 0

    def environment(self, name):
        return {key: self.here(value) for key, value in self.config["services"][name]["environment"].items()}

    def up(self, *names):
        for name in names:
            service = self.config["services"][name]
            for config in service.get("configs", []):
                content = self.config["configs"][config["source"]]["content"]
                Path(self.here(config["target"])).write_text(self.here(content))
            program, *arguments = map(self.here, service["command"])
            process = started(
                BIN / program, *arguments, folder=self.folder / "state", **self.environment(name)
            )
            self.running.append(self.enter_context(process))
        for name, process in zip(names, self.running[-len(names) :], strict=True):
            process.wait_for(lambda name=name: self.healthy(name), pause=2)


def test_the_services_audit_a_query_on_dask_behind_passwords_that_appear_nowhere(tmp_path, monkeypatch):
    import sqlalchemy

    with Stack(tmp_path) as stack:
        settings, script = stack.environment("postgres"), stack.config["configs"]["databases"]["content"]
        stack.enter_context(
            postgres(stack.ports["5432"], settings["POSTGRES_USER"], settings["POSTGRES_PASSWORD"], script)
        )
        assert stack.healthy("postgres")
        database = stack.here("postgresql+psycopg://holdsup@postgres:5432/postgres")
        engine = sqlalchemy.create_engine(sqlalchemy.make_url(database).set(password=PASSWORD))
        small_table().to_sql("loans", engine, index_label="id")
        engine.dispose()

        source = {
            "database": database,
            "query": "select a, b, c, d, y from loans where id % 1 = 0 order by id",
        }
        monkeypatch.setenv("LOANS_PASSWORD", PASSWORD)
        assert fetch(Study(target="y", password_env="LOANS_PASSWORD", **source)).equals(small_table())
        monkeypatch.setenv("LOANS_PASSWORD", "wrong")
        with pytest.raises(Fault, match="password authentication failed"):
            fetch(Study(target="y", password_env="LOANS_PASSWORD", **source))

        study = SMALL | source | {"name": "loans", "password_secret": "loans"}
        study["runner"] = stack.here("tcp://dask-scheduler:8786")
        (tmp_path / "data/loans.yaml").write_text(yaml.safe_dump(study))
        stack.up("prefect", "mlflow", "dask-scheduler")
        stack.up("worker", "dask-worker")

        client = stack.environment("worker")
        api, auth, mlflow = (
            client[name] for name in ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "MLFLOW_TRACKING_URI")
        )
        login = (client["MLFLOW_TRACKING_USERNAME"], client["MLFLOW_TRACKING_PASSWORD"])
        experiment = f"{mlflow}/api/2.0/mlflow/experiments/get-by-name?experiment_name=loans"
        assert httpx.post(f"{api}/flow_runs/filter", timeout=60).status_code == 401
        assert httpx.get(experiment, timeout=60).status_code == 401

        [schema] = ask(
            api,
            "block_schemas/filter",
            {"block_schemas": {"block_type_id": {"any_": [secret_type(api, auth)]}}},
            auth,
        )
        block = {"name": "loans", "data": {"value": PASSWORD}, "block_type_id": schema["block_type_id"]}
        ask(api, "block_documents/", block | {"block_schema_id": schema["id"]}, auth)
        [deployment] = ask(api, "deployments/filter", {"deployments": {"name": {"any_": ["loans"]}}}, auth)
        run = ask(
            api, f"deployments/{deployment['id']}/create_flow_run", {"state": {"type": "SCHEDULED"}}, auth
        )
        ended = {"id": {"any_": [run["id"]]}, "state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
        [run] = eventually(lambda: ask(api, "flow_runs/filter", {"flow_runs": ended}, auth), pause=2)
        assert run["state_type"] == "COMPLETED", run["state"]["message"]

        found = findings_in(tmp_path / "state/holdsup-out/loans")
        assert (found["findings"][0]["features"], found["findings"][0]["verdict"]) == (["a", "b"], "holds")
        assert list((tmp_path / "artifacts").rglob("report.html"))
        # In a container the worker calls MLflow by its service's name.
        by_name = {"Host": f"mlflow:{stack.ports['5000']}"}
        record = f"{mlflow}/api/2.0/mlflow/runs/get?run_id={found['run']['mlflow_run_id']}"
        record = httpx.get(record, auth=login, headers=by_name, timeout=60).raise_for_status().json()
        assert record["run"]["info"]["status"] == "FINISHED"

        stored = [
            ask(api, f"{kind}/filter", {}, auth) for kind in ("logs", "flow_runs", "artifacts", "deployments")
        ]
        files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
        everything = b"".join([json.dumps([stored, record]).encode(), *files])
        assert [name for name, secret in SECRETS.items() if secret[:16].encode() in everything] == []

        deploy = ["--no-prompt", "deploy", "--all", "--prefect-file", ROOT / "deployments/prefect.yaml"]
        with started(BIN / "prefect", *deploy, folder=tmp_path, **client) as command:
            assert command.finish() == 0, command.output
            assert command.output.count("successfully created") == 12, command.output


def secret_type(api, auth):
    return ask(api, "block_types/filter", {"block_types": {"slug": {"any_": ["secret"]}}}, auth)[0]["id"]
