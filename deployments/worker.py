"""Registers the deployments at PREFECT_API_URL and carries out their runs.

python -m holdsup.deployments.worker [--pool NAME] [--limit N] [STUDY ...]

With a pool it becomes that work pool's process worker. Without, it serves the deployments itself.
"""

import asyncio
import os
import runpy
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ..kernels.errors import InputError
from ..tasks.guest import own_process
from . import schedules
from .catalog import deployments, load_studies, own_deployments

READY = "HOLDSUP_READY_FILE"


def main(
    paths: Annotated[list[Path] | None, typer.Argument()] = None, pool: str | None = None, limit: int = 1
) -> None:
    try:
        studies = load_studies(paths or [])
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    if pool is None:
        _serve(deployments(studies, None), limit)
    else:
        _work(deployments(studies, pool, job_variables={"working_dir": os.getcwd()}), pool, limit)


def _serve(found: list, limit: int) -> None:
    from prefect import get_client
    from prefect.runner import Runner

    class Pausing(Runner):
        async def _pause_schedules(self) -> None:
            """Prefect's own pause could not be told from a user's, which must outlast a restart."""
            with get_client(sync_client=True) as client:
                for deployment in own_deployments(client):
                    schedules.pause(client, deployment)

    runner = Pausing(name="holdsup", limit=limit, query_seconds=3)
    for deployment in found:
        runner.add_deployment(deployment)
    if ready := os.environ.get(READY):
        Path(ready).touch()
    asyncio.run(runner.start())


def _work(found: list, pool: str, limit: int) -> None:
    from prefect import get_client
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.exceptions import ObjectAlreadyExists
    from prefect.workers.process import ProcessWorker

    template = ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=pool, type="process", base_job_template=template))
    for deployment in found:
        deployment.apply()
    sys.argv = ["prefect", "worker", "start", "--pool", pool, "--limit", str(limit), "--with-healthcheck"]
    runpy.run_module("prefect", run_name="__main__")


if __name__ == "__main__":
    with own_process():
        typer.run(main)
