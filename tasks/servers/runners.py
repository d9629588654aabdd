"""Where tasks run: on threads, on a Dask cluster of the audit's own, or on a scheduler's workers."""

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any
from uuid import uuid4

from joblib import cpu_count

from ...kernels.errors import InputError
from ..cache import store
from ..cache.digest import code_digest
from ..faults import Fault
from ..home import folder
from ..workers import Workers
from .child import Child

_WORKER_SECONDS = 120


def check_runner(runner: str) -> None:
    if runner != "threads" and find_spec("prefect_dask") is None:
        raise InputError(f"The runner {runner} needs Dask. Install holdsup's `dask` extra, or use threads.")


def workers_for(runner: str, workers: int | None) -> Workers:
    return Workers(_count(workers) if runner == "threads" else None)


def _count(workers: int | None) -> int:
    return workers or cpu_count()  # joblib's count heeds a container's limits.


@contextmanager
def task_runner(runner: str, workers: int | None) -> Iterator[Any]:
    """A Prefect task runner for all the stages of one audit. Threads need none."""
    if runner == "threads":
        yield None
        return

    from prefect_dask.task_runners import DaskTaskRunner

    with ExitStack() as stack:
        log = logging.getLogger("distributed")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL + 1)
        own = runner == "dask"
        address, options = stack.enter_context(_own_cluster(_count(workers))) if own else (runner, {})
        _check_workers(address, options)
        yield DaskTaskRunner(address=address, client_kwargs=options | {"set_as_default": False})


@contextmanager
def _own_cluster(workers: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Loopback is open to every user of the machine, so the cluster has a certificate of its own.

    The workers are Dask's command and not LocalCluster's, which would import the user's script again.
    """
    from distributed import LocalCluster, Security

    security = Security.temporary()
    cluster: Any = LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        security=security,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL + 1,
    )
    with cluster:
        environment = os.environ | {
            "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True",
            "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": security.tls_ca_file,
            "DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT": security.tls_worker_cert,
            "DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY": security.tls_worker_key,
        }
        command = ["dask", "worker", cluster.scheduler_address, "--nworkers", str(workers), "--nthreads", "1"]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command += ["--memory-limit", "0", "--local-directory", str(folder("dask"))]
        child = Child("dask", command, environment)
        try:
            child.wait_until(lambda: len(cluster.scheduler.workers) >= workers)
            yield cluster.scheduler_address, {"security": security}
        finally:
            child.stop()


def _check_workers(address: str, options: dict[str, Any]) -> None:
    """Workers with other code would give other findings, and those without the storage none."""
    from distributed import Client

    try:
        client = Client(address, set_as_default=False, **options)
    except OSError:
        raise Fault(f"No Dask scheduler answers at {address}. Start it, or use --runner threads.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise Fault(f"The Dask scheduler at {address} has no worker. Start one.") from None
        reports: Any = client.run(_inspect, store.put(uuid4().hex))
    for worker, (code, reads_storage) in reports.items():
        if code != code_digest():
            raise Fault(
                f"The Dask worker {worker} has other versions of holdsup or its libraries. Match them."
            )
        if not reads_storage:
            raise InputError(
                f"The Dask worker {worker} cannot read {store.storage()}. "
                "Set `storage` to a folder or URL that every worker shares."
            )


async def _inspect(probe: store.Handle) -> tuple[str, bool]:
    """Runs on each worker."""
    from prefect.events.worker import EventsWorker

    # It would go on sending task states to the last audit's server.
    await asyncio.to_thread(EventsWorker.drain_all, timeout=0)
    try:
        return code_digest(), store.read(probe)[0]
    except (ImportError, OSError):
        return code_digest(), False
