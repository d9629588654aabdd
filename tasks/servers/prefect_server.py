"""Prefect's server on a loopback port.

`python -m holdsup.tasks.servers.prefect_server PORT temporary|full` runs it.
"""

import asyncio
import gc
import os
import sys
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from ..home import migrating
from ..scoping import scoped


def migrate(home: Path) -> None:
    """Once a version, since even finding nothing to do is slow."""
    import prefect
    from prefect.server.database import provide_database_interface

    marker = home / "migrated"
    with migrating(home / "prefect.db"):
        if not (home / "prefect.db").exists():
            marker.unlink(missing_ok=True)
        if not marker.exists() or marker.read_text() != prefect.__version__:
            asyncio.run(provide_database_interface().create_db())
            marker.write_text(prefect.__version__)


def local_only(app: Any) -> Callable[..., Any]:
    """Refuse requests made by other web sites in the user's browser, which could otherwise run code here."""
    from starlette.datastructures import URL, Headers
    from starlette.responses import PlainTextResponse

    async def guarded(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            own = f"http://{headers.get('host')}"
            if URL(own).hostname not in ("127.0.0.1", "localhost") or headers.get("origin", own) != own:
                return await PlainTextResponse("This server answers only itself.", 403)(scope, receive, send)
        await app(scope, receive, send)

    return guarded


def queueing_new_runs(app: Any) -> Callable[..., Any]:
    """A new run takes SQLite's write lock first, and so waits its turn.

    Prefect would read before it writes. Any write in between fails it, and its client sleeps for seconds.
    """
    from prefect.server.database import provide_database_interface

    configuration, creating = provide_database_interface().database_config, ContextVar("new", default=False)
    begin = configuration.begin_transaction
    configuration.begin_transaction = lambda session, with_for_update=False: begin(
        session, with_for_update or creating.get()
    )

    async def queueing(scope: dict[str, Any], receive: Any, send: Any) -> None:
        with scoped(creating, scope.get("path") in ("/api/flow_runs/", "/api/task_runs/")):
            await app(scope, receive, send)

    return queueing


def main(port: int, temporary: bool) -> None:
    gc.disable()  # The imports make millions of objects that all stay.
    import uvicorn
    from prefect.server.api.server import create_app

    migrate(Path(os.environ["PREFECT_HOME"]))
    app = create_app(ephemeral=temporary)
    gc.freeze()
    gc.enable()
    uvicorn.run(
        local_only(queueing_new_runs(app)),
        host="127.0.0.1",
        port=port,
        log_level="error",
        lifespan="on",
        timeout_graceful_shutdown=1,
    )


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "temporary")
