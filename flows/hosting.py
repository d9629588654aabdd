"""What an audit and a validation share: the checks before a run, its Prefect flow, and its MLflow run."""

import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ..tasks.cache import size as cache_size
from ..tasks.cache import store
from ..tasks.fanout import in_flow
from ..tasks.faults import naming_a_full_disk
from ..tasks.guest import borrowed_environment, no_full_collections, quiet_libraries
from ..tasks.home import home
from ..tasks.outputs import folder as outputs
from ..tasks.saved_model import one_model
from ..tasks.servers.child import unwinding_on_sigterm
from ..tasks.servers.connection import find_server
from ..tasks.tracking import mlflow_store
from ..tasks.tracking.mlflow_runs import Tracker, all_versions
from ..tasks.tracking.progress import Meter, Progress
from . import naming
from .options.validation import Settings
from .session import Session, as_flow, flow_run

R = TypeVar("R")
Listener = Callable[[Progress], None]


@contextmanager
def checked(study: naming.S) -> Iterator[naming.S]:
    """Refuse what can be refused before a server starts, then open the storage. Gives the study, resolved."""
    study = naming.resolved(study)
    with warnings.catch_warnings(), borrowed_environment(), unwinding_on_sigterm(), one_model():
        if not sys.warnoptions:
            warnings.simplefilter("ignore")
        outputs.check_folder(Path(study.out))
        mlflow_store.check_name(naming.study_name(study))
        cache_size.cap()
        store.check_storage(study.storage)
        shared = study.storage and store.local_path(study.storage)
        with (
            naming_a_full_disk(home(), Path(study.out), shared or home()),
            store.stored_at(study.storage),
            cache_size.in_use(store.storage()),
            no_full_collections(),
        ):
            yield study


def session_for(kind: str, study: Settings) -> Session:
    return Session(study, Tracker(naming.study_name(study), kind))


def launched(kind: str, study: Settings, meter: Meter, work: Callable[[Session], R]) -> R:
    """Do the work as a flow run of this kind, on the server that there is or on a temporary one."""
    meter.tell("starting Prefect and MLflow")
    server = None if in_flow() else find_server()
    with quiet_libraries():  # They load, and MLflow opens, while a temporary server starts.
        bound = partial(work, session_for(kind, study))
        with server.connected() if server else nullcontext():
            return as_flow(kind, study, bound, flow_run_name=lambda: naming.run_name(study, datetime.now()))


def name_the_run(study: Settings) -> None:
    """A deployment's run comes with two random words for a name, unless someone has typed one."""
    from prefect import get_client

    this = flow_run()
    if re.fullmatch(r"[a-z]+-[a-z]+|[A-Z][a-z]+-[A-Z][a-z]+", this.name):
        this.name = naming.run_name(study, this.start_time)
        with get_client(sync_client=True) as client:
            client.set_flow_run_name(this.id, this.name)


def record_failure(kind: str, study: Settings, words: str) -> None:
    """Of a deployment's run, which nobody may be watching. A form with no `name` is left to Prefect."""
    this = flow_run()
    if study.name or this.auto_scheduled:
        session_for(kind, study).tracker.log_failure(str(this.id), this.name, words)


@contextmanager
def recorded(session: Session, meter: Meter) -> Iterator[str | None]:
    """The current flow run's MLflow run, and its progress bar. Gives the link to MLflow."""
    from ..tasks.tracking import prefect_ui

    tracker, this = session.tracker, flow_run()
    session.flow_runs.append(this.id)
    prefect_ui.mark_crashed(tracker.close_stale() or [])
    meter.listeners.append(prefect_ui.progress_bar())
    with tracker.run(tracker.root, str(this.id), this.name):
        if link := tracker.link():
            prefect_ui.show_link(link)
        yield link


def run_record(tracker: Tracker, meter: Meter) -> dict[str, Any]:
    this = flow_run()
    return {
        "mlflow_run_id": tracker.runs.get(tracker.root),
        "prefect_flow_run_id": str(this.id),
        "started": this.start_time.isoformat(timespec="seconds"),
        "tasks_computed": meter.computed,
        "tasks_cached": meter.cached,
        "versions": all_versions(),
    }
