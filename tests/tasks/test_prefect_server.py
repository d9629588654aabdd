import os
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

from commands import ask


def test_a_new_task_run_waits_for_another_writer_and_is_not_refused(prefect_server):
    def created(path, **body):
        return ask(prefect_server.url, path, body, prefect_server.auth)

    flow_run = created("flow_runs/", flow_id=created("flows/", name="queued")["id"])
    database = Path(os.environ["TEST_SCRATCH"], "home", "prefect", "prefect.db")
    with closing(sqlite3.connect(database, timeout=60, check_same_thread=False)) as writer:
        writer.execute("begin immediate")
        (release := threading.Timer(1, writer.rollback)).start()
        try:
            task_run = created("task_runs/", flow_run_id=flow_run["id"], task_key="stage", dynamic_key="0")
        finally:
            release.join()
    assert task_run["flow_run_id"] == flow_run["id"]
