import asyncio
import socket

import psutil
import pytest
from commands import BIN, SMALL, ask, small_table, started

from holdsup import flows
from holdsup.kernels.errors import InputError
from holdsup.tasks.cache import store
from holdsup.tasks.cache.caching import Call, cached
from holdsup.tasks.faults import Fault
from holdsup.tasks.servers import runners
from holdsup.tasks.servers.child import alive, free_port

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def test_every_runner_gives_the_same_findings_also_when_a_worker_is_killed(
    prefect_server, tmp_path, monkeypatch, capfd
):
    def audit(name, **settings):
        own = {"name": tmp_path.name, "storage": tmp_path / name, "out": tmp_path / "out"}
        return flows.audit(
            small_table(), **SMALL | own | settings | {"only": ["interactions", "attribution"]}
        )

    def counts(result):
        return result.run["tasks_computed"], result.run["tasks_cached"]

    threads = audit("threads", workers=3)
    expected, (work, reused) = threads.findings, counts(threads)
    assert reused == 0
    assert expected[0].verdict == "holds"

    before = set(psutil.Process().children(recursive=True))
    local = audit("local", runner="dask", workers=1)
    assert (local.findings, counts(local)) == (expected, (work, 0))
    assert not [
        process for process in set(psutil.Process().children(recursive=True)) - before if alive(process)
    ]
    assert capfd.readouterr() == ("", "")

    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    worker = [BIN / "dask", "worker", address, "--nthreads", "1", "--no-nanny", *QUIET]
    elsewhere = {
        "folder": tmp_path,
        "HOLDSUP_HOME": tmp_path / "elsewhere",
        "PREFECT_API_URL": "",
        "PREFECT_API_AUTH_STRING": "",
    }
    with (
        started(BIN / "dask", "scheduler", "--port", port, *QUIET, folder=tmp_path),
        started(*worker, "--name", "one", **elsewhere) as one,
        started(*worker, "--name", "two", **elsewhere) as two,
        distributed.Client(address, set_as_default=False, timeout=300) as client,
    ):
        client.wait_for_workers(2)

        def kill_a_worker(progress):
            if progress.label == "folds" and progress.done and one.process.poll() is None:
                one.process.kill()

        result = audit("cluster", runner=address, on_progress=kill_a_worker)
        assert (one.process.poll(), two.process.poll()) == (-9, None)
        assert result.findings == expected
        # What the dead worker had finished but not handed over comes back from the cache.
        assert sum(counts(result)) == work
        parent = {"flow_runs": {"parent_flow_run_id": {"any_": [result.run["prefect_flow_run_id"]]}}}
        stages = ask(prefect_server.url, "flow_runs/filter", parent, prefect_server.auth)
        tasks = ask(
            prefect_server.url,
            "task_runs/filter",
            {"flow_runs": {"id": {"any_": [stage["id"] for stage in stages]}}},
            prefect_server.auth,
        )
        assert len(tasks) >= result.run["tasks_computed"]
        assert {task["state_type"] for task in tasks} == {"COMPLETED"}

        with store.stored_at("memory://only-here"), pytest.raises(InputError, match="cannot read memory://"):
            runners._check_workers(address, {})
        monkeypatch.setattr(runners, "code_digest", lambda: "another version")
        with pytest.raises(Fault, match="other versions"):
            runners._check_workers(address, {})


@cached
def nothing():
    return None


def test_a_worker_sends_a_tasks_states_before_its_result(prefect_server, monkeypatch):
    from prefect.events.clients import PrefectEventsClient

    sent, emit = [], PrefectEventsClient.emit

    async def slowly(client, event):
        await asyncio.sleep(0.2)
        await emit(client, event)
        sent.append(event.event)

    monkeypatch.setattr(PrefectEventsClient, "emit", slowly)
    with prefect_server.connected():
        nothing.remote_task(Call(nothing, {}, "nothing"))
        assert sent[-1:] in (["prefect.task-run.Completed"], ["prefect.task-run.Cached"])


def test_a_scheduler_that_is_not_there_is_named():
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(Fault, match="No Dask scheduler answers"):
            runners._check_workers(f"tcp://127.0.0.1:{deaf.getsockname()[1]}", {})
