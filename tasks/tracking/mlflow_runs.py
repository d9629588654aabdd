"""An audit as an MLflow run, with a nested run for each stage.

MLflow failing never stops the work. The first failure is remembered, nothing more is sent, and the audit
reports it once the outputs are safe.
"""

import json
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial, wraps
from importlib import metadata
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar
from urllib.parse import quote, urlsplit

import pandas as pd

from ...kernels.findings import AuditResult, DataSummary, StageResult
from ...kernels.validation.checks import ValidationResult
from ...report.summary import escaped
from ..cache.digest import code_digest, versions
from ..faults import Fault, disk_is_full
from ..outputs.formats import findings_table, stage_tables
from ..servers.connection import public
from . import descriptions, mlflow_store
from . import mlflow_records as records

P = ParamSpec("P")
R = TypeVar("R")

AUDIT = "audit"
# Without it the UI opens in its view for language models.
_VIEW = "?workflowType=machine_learning"
_MOST_LINKED = 10


def all_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in ("holdsup", "prefect", "mlflow")} | versions()


def _address(experiment: str, run: str) -> str:
    return f"{mlflow_store.ui_address()}/#/experiments/{experiment}/runs/{run}{_VIEW}"


def runs_link(address: str, studies: Iterable[str]) -> str:
    """A view of the runs of these studies and of the latest others. MLflow's own first page shows none."""
    found = []
    with suppress(Exception):  # It may be down, which each run will report.
        client = mlflow_store.open_client(mlflow_store.tracking_uri())
        found = [mlflow_store.experiment_for(client, study) for study in studies]
        ours = f"tags.`{mlflow_store.KIND_TAG}` = '{mlflow_store.KIND}'"
        latest = client.search_experiments(filter_string=ours, max_results=_MOST_LINKED)
        found = list(dict.fromkeys([*found, *(own.experiment_id for own in latest)]))
    if len(found) < 2:
        return f"{address}/#/experiments{f'/{found[0]}/runs' if found else ''}{_VIEW}"
    listed = quote(json.dumps(found, separators=(",", ":")), safe=",")
    return f"{address}/#/compare-experiments/s{_VIEW}&experiments={listed}"


def _code_tags() -> dict[str, str]:
    tags = {f"version.{name}": version for name, version in all_versions().items()}
    return tags | {"holdsup.code": code_digest()[:16]}


def _while_it_works(
    method: Callable[Concatenate["Tracker", P], R],
) -> Callable[Concatenate["Tracker", P], R | None]:
    @wraps(method)
    def guarded(self: "Tracker", *args: P.args, **kwargs: P.kwargs) -> R | None:
        with self._turn:
            if self.failure is None:
                try:
                    return method(self, *args, **kwargs)
                except Exception as error:
                    self.failure = error
        return None

    return guarded


class Tracker:
    """`runs` holds MLflow's run id for `root`, an audit or a validation, and each stage that has begun."""

    def __init__(self, study: str, root: str = AUDIT) -> None:
        self.root = root
        self.uri = mlflow_store.tracking_uri()
        self.failure: Exception | None = None
        self.runs: dict[str, str] = {}
        self._turn = threading.RLock()  # Stages run side by side, and SQLite takes one writer.
        self._open(study)

    @_while_it_works
    def _open(self, study: str) -> None:
        self._client = mlflow_store.open_client(self.uri)
        self._experiment = mlflow_store.experiment_for(self._client, study)

    @contextmanager
    def run(self, name: str, flow_run: str, title: str = "") -> Iterator[None]:
        """The run for `root`, or one nested in it."""
        self._begin(name, flow_run, title or name)
        status = "KILLED"
        try:
            yield
            status = "FINISHED"
        except Exception:
            status = "FAILED"
            raise
        finally:
            if self.failure is None:
                self._end(name, status)
            elif name in self.runs:
                with suppress(Exception):
                    self._client.set_terminated(self.runs[name], "FAILED")

    @_while_it_works
    def _begin(self, name: str, flow_run: str, title: str) -> None:
        tags = mlflow_store.owner_tags() | {"holdsup.stage": name, "holdsup.flow_run": flow_run}
        if name != self.root:
            tags["mlflow.parentRunId"] = self.runs[self.root]
        self.runs[name] = self._client.create_run(self._experiment, tags=tags, run_name=title).info.run_id

    @_while_it_works
    def _end(self, name: str, status: str) -> None:
        self._client.set_terminated(self.runs[name], status)

    def raise_if_failed(self, out: str, *first: str) -> None:
        """`first` are sentences that the message begins with."""
        if self.failure is None:
            return
        said = " ".join(str(self.failure).split())
        if password := urlsplit(self.uri).password:
            said = said.replace(password, "***")
        whole = isinstance(self.failure, Fault)
        cause = "the disk is full" if disk_is_full(self.failure) else said if whole else said[:200]
        message = (
            f"MLflow at {public(self.uri)} could not be reached or written to, so this run is not recorded "
            f"there. The outputs are in {out}, and the computed work is cached: once MLflow is back, or "
            f"MLFLOW_TRACKING_URI is mended, the same command records it. The cause: {cause}"
        )
        raise Fault(" ".join([*first, message]))

    @_while_it_works
    def link(self) -> str:
        return _address(self._experiment, self.runs[self.root])

    @_while_it_works
    def download(self, run: str, path: str, folder: str) -> str | None:
        """Where a run's file now lies in the folder, if it has one."""
        from mlflow.exceptions import MlflowException

        with suppress(MlflowException, OSError):
            return self._client.download_artifacts(run, path, folder)

    @_while_it_works
    def close_stale(self) -> list[str]:
        return mlflow_store.close_stale(self._client, self._experiment)

    @_while_it_works
    def last_finished(self, stages: list[str]) -> dict[str, Any] | None:
        return mlflow_store.last_finished(self._client, self._experiment, stages)

    @_while_it_works
    def log_start(self, study: dict[str, Any], data: DataSummary, stages: list[str]) -> None:
        tags = _code_tags() | {"holdsup.stages": ",".join(stages)}
        tags |= {"data.digest": data.digest, "data.target_kind": data.target_kind}
        self._client.log_batch(self.runs[self.root], **records.batch(study, {}, tags))

    @_while_it_works
    def log_stage(self, name: str, result: StageResult) -> None:
        tags = records.holding_tags(result.findings) | records.verdict_tags(result.findings)
        if result.skipped:
            tags["skipped"] = result.skipped
        self._client.log_batch(
            self.runs[name], **records.batch(result.settings, records.stage_metrics(result), tags)
        )
        self._log_files(name, stage_tables(result), findings_table(result.findings))

    @_while_it_works
    def log_audit(
        self, result: AuditResult, files: Mapping[str, bytes], figures: Mapping[str, Mapping[str, bytes]]
    ) -> None:
        for stage in figures.keys() & self.runs.keys():
            self._log_files(stage, {f"figures/{name}": image for name, image in figures[stage].items()})
        self._log_files(self.root, files, findings_table(result.findings))
        for stage in (stage for stage in result.stages if stage.stage in self.runs):
            about = records.description(partial(descriptions.of_stage, stage, result))
            self._client.log_batch(self.runs[stage.stage], **records.batch({}, {}, about))
        tags = records.holding_tags(result.findings) | records.description(
            partial(descriptions.of_audit, result)
        )
        tags |= {f"failure.{stage.stage}": stage.failure for stage in result.stages if stage.failure}
        self._client.log_batch(self.runs[self.root], **records.batch({}, records.audit_metrics(result), tags))

    @_while_it_works
    def log_validation(
        self, result: ValidationResult, files: Mapping[str, bytes], figures: Mapping[str, Mapping[str, bytes]]
    ) -> None:
        from mlflow.exceptions import MlflowException

        images = {f"figures/{name}": image for own in figures.values() for name, image in own.items()}
        self._log_files(self.root, {**files, **images})
        tags = _code_tags() | {"status": result.status, "data.digest": result.data["digest"]}
        tags |= {"cause": result.causes[0].reason} if result.causes else {}
        made_by = ""
        if audit := result.model["audit_mlflow_run_id"]:
            tags["holdsup.audit_run"] = audit
            with suppress(MlflowException):  # The audit may be recorded elsewhere.
                link = _address(self._client.get_run(audit).info.experiment_id, audit)
                made_by = f"\n\n[The audit that made this model]({link})"
        tags |= records.description(lambda most: descriptions.of_validation(result, most) + made_by)
        metrics = records.validation_metrics(result)
        self._client.log_batch(self.runs[self.root], **records.batch(result.study, metrics, tags))

    @_while_it_works
    def log_failure(self, flow_run: str, title: str, words: str) -> None:
        """Say why a flow run failed, on its MLflow run. One that failed before it had a run gets one."""
        wanted = f"tags.`holdsup.flow_run` = '{flow_run}'"
        if found := self._client.search_runs([self._experiment], wanted):
            self.runs[self.root] = found[0].info.run_id
        else:
            self._begin(self.root, flow_run, title)
            self._end(self.root, "FAILED")
        tags = {"failure": words}
        if not (found and "mlflow.note.content" in found[0].data.tags):
            tags |= records.description(lambda _: f"**This run failed.** {escaped(words)}")
        self._client.log_batch(self.runs[self.root], **records.batch({}, {}, tags))

    def _log_files(self, name: str, files: Mapping[str, bytes], verdicts: pd.DataFrame | None = None) -> None:
        if verdicts is not None:
            files = {**files, "verdicts.json": records.table_json(verdicts)}
            listed = json.dumps([{"path": "verdicts.json", "type": "table"}])
            self._client.set_tag(self.runs[name], "mlflow.loggedArtifacts", listed)
        with tempfile.TemporaryDirectory() as scratch:
            for path, content in files.items():
                Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, path).write_bytes(content)
            self._client.log_artifacts(self.runs[name], scratch)
