"""Audits in this process, on the shared Prefect server and a real MLflow database."""

import errno
import json
import os
import re
import shlex
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest
import toy_stage
from commands import SMALL, ask, eventually, findings_in, small_table

from holdsup import flows
from holdsup.cli.main import main
from holdsup.flows.study_file import load_study
from holdsup.kernels.errors import InputError
from holdsup.kernels.findings import StageResult
from holdsup.tasks import fanout
from holdsup.tasks.cache import caching, store
from holdsup.tasks.faults import Fault, IncompleteAudit
from holdsup.tasks.saved_model import named_model
from holdsup.tasks.tracking import mlflow_store

ATTEMPTS = []
OPERATING = Path(__file__).parents[2] / "docs/operating.md"


@pytest.fixture
def audit(prefect_server, tmp_path, monkeypatch):
    """An audit of the toy stage, with a name, a cache and a working folder of the test's own."""
    monkeypatch.chdir(tmp_path)
    toy_stage.install(monkeypatch)
    own = {"target": "y", "only": ["seeds"], "name": f"{{{tmp_path.name}}}", "storage": "cache", "out": "out"}

    def run(table=None, **settings):
        return flows.audit(toy_stage.table() if table is None else table, **own | settings)

    return run


@pytest.fixture
def mlflow():
    return mlflow_store.open_client(mlflow_store.tracking_uri())


def nested(mlflow, result):
    parent = mlflow.get_run(result.run["mlflow_run_id"])
    return mlflow.search_runs(
        [parent.info.experiment_id], f"tags.mlflow.parentRunId = '{parent.info.run_id}'"
    )


def counts(result):
    return result.run["tasks_computed"], result.run["tasks_cached"]


def test_an_audit_is_recorded_in_prefect_mlflow_and_the_folder(
    audit, mlflow, prefect_server, tmp_path, capfd
):
    toy_stage.table().to_csv("my table.csv", index=False)
    events = []
    result = audit(Path("my table.csv"), on_progress=events.append)
    assert capfd.readouterr() == ("", "")
    assert sorted(os.listdir()) == ["cache", "my table.csv", "out"]
    assert events[-1].overall == 1

    document = findings_in(tmp_path / "out")
    assert (document["format"], document["data"]["rows"], counts(result)) == (1, 400, (3, 0))
    assert document["findings"][0]["p_value"] == toy_stage.TINY_P
    table = pd.read_csv("out/findings.csv", dtype=str)
    assert table.features.tolist() == ["'=cmd|a", "bmi (kg/m2)", "c"]
    assert list(map(float, table.effect)) == [finding.effect for finding in result.findings]
    *_, data, _, study = shlex.split(result.command)
    assert load_study(study, {"data": data}).model_dump(mode="json") == document["study"]

    parent, [child] = mlflow.get_run(document["run"]["mlflow_run_id"]), nested(mlflow, result)
    assert (parent.info.status, child.info.status, child.info.run_name) == ("FINISHED", "FINISHED", "seeds")
    assert parent.data.params["target"] == "y"
    assert parent.data.tags["data.digest"] == result.data.digest
    assert parent.data.metrics["nonlinearity.holds"] == 3
    assert parent.data.metrics["seeds.largest"] == child.data.metrics["largest"]
    assert "undefined" not in child.data.metrics
    assert len(child.data.params) == 3
    assert child.data.tags["nonlinearity.c"] == "holds"
    assert {file.path for file in mlflow.list_artifacts(child.info.run_id)} == {
        "means.csv",
        "verdicts.json",
        "figures",
    }
    kept = Path(mlflow.download_artifacts(parent.info.run_id, ""))
    for name in ("report.html", "findings.json", "seeds/means.csv", "model/means.txt"):
        assert (kept / name).read_bytes() == Path("out", name).read_bytes()
    assert toy_stage.TINY_P in json.loads((kept / "verdicts.json").read_text())["data"][0]

    def task_runs(result):
        flow_run = {"flow_runs": {"id": {"any_": [nested(mlflow, result)[0].data.tags["holdsup.flow_run"]]}}}
        found = ask(prefect_server.url, "task_runs/filter", flow_run, prefect_server.auth)
        return sorted((run["name"], run["state_name"]) for run in found)

    assert task_runs(result) == [(f"mean {n} of 3", "Completed") for n in (1, 2, 3)]
    own = {"artifacts": {"flow_run_id": {"any_": [result.run["prefect_flow_run_id"]]}}}
    shown = {
        a["description"]: a["data"]
        for a in ask(prefect_server.url, "artifacts/filter", own, prefect_server.auth)
    }
    assert shown["Progress"] == 100
    assert parent.info.run_id in shown["MLflow"]
    assert r"| \=cmd\|a | holds |" in shown["Verdicts"]
    assert parent.data.tags["mlflow.note.content"] == shown["Verdicts"]
    assert shown["Verdicts"].endswith(r"my table\.csv")
    assert r"- c \(holds\)\: " in child.data.tags["mlflow.note.content"]
    own = {"flow_runs": {"id": {"any_": [result.run["prefect_flow_run_id"]]}}}
    [flow_run] = ask(prefect_server.url, "flow_runs/filter", own, prefect_server.auth)
    assert flow_run["name"] == parent.info.run_name
    assert flow_run["name"].startswith(result.study["name"])

    again = audit(Path("my table.csv"))
    assert counts(again) == (0, 3)
    assert {state for _, state in task_runs(again)} == {"Cached"}
    assert again.findings == result.findings
    assert "The data are the same" in again.stages[0].notes[0]


@caching.cached
def failing(error, times):
    ATTEMPTS.append(error)
    if len(ATTEMPTS) <= times:
        raise error("it broke")
    return "fine"


def test_a_passing_fault_is_retried_and_bad_input_is_not(audit, mlflow, monkeypatch, tmp_path):
    def protocol(error):
        ATTEMPTS.clear()
        return lambda _: StageResult("", notes=[fanout.run(failing, "failing", error=error, times=1)])

    toy_stage.install(monkeypatch, protocol(ConnectionError))
    good = audit()
    assert (good.stages[0].notes, len(ATTEMPTS)) == (["fine"], 2)

    toy_stage.install(monkeypatch, protocol(InputError))
    with pytest.warns(IncompleteAudit, match="it broke"):
        bad = audit()
    assert len(ATTEMPTS) == 1
    runs = mlflow.search_runs([mlflow.get_run(good.run["mlflow_run_id"]).info.experiment_id])
    assert sorted(run.info.status for run in runs) == ["FAILED", "FAILED", "FINISHED", "FINISHED"]
    assert findings_in(Path(bad.run["set_aside"]))["run"]["mlflow_run_id"] == good.run["mlflow_run_id"]


PERSON = "call Jane Roe 555-0199"


@caching.cached
def quoting(kind):
    try:
        float(PERSON)
    except ValueError as error:
        if kind == "input":
            raise InputError(f"Line 3 holds {PERSON}.", "Line 3 holds text.") from error
        raise


def held_by_prefect(server):
    kinds = ("logs", "flow_runs", "task_runs", "artifacts")
    latest = {"logs": "TIMESTAMP_DESC", "artifacts": "CREATED_DESC"}
    order = [{"sort": latest.get(kind, "EXPECTED_START_TIME_DESC")} for kind in kinds]
    found = [ask(server.url, f"{k}/filter", by, server.auth) for k, by in zip(kinds, order, strict=True)]
    return json.dumps(found)


@pytest.mark.parametrize(
    ("kind", "words"), [("input", "Line 3 holds text"), ("bug", "unexpected ValueError")]
)
def test_a_failed_stage_costs_only_itself_and_those_that_need_it_and_quotes_no_cell(
    audit, mlflow, prefect_server, monkeypatch, tmp_path, kind, words
):
    toy_stage.install(monkeypatch, toy_stage.means, "mixture", NEEDS=("bins",))
    seen = lambda context: StageResult("", notes=list(context.results))  # noqa: E731
    toy_stage.install(monkeypatch, seen, "models", AFTER=("bins", "seeds"))
    toy_stage.install(monkeypatch, lambda _: StageResult(""), "bins")
    stages = ["seeds", "mixture", "models"]
    audit(only=stages)
    toy_stage.install(monkeypatch, lambda _: fanout.run(quoting, "quoting", kind=kind), "bins")
    with pytest.warns(IncompleteAudit, match=f"The bins stage failed .*{words}"):
        result = audit(only=stages)

    change, seeds, bins, mixture, models = result.stages
    assert change.metrics["lost"] == 0
    assert (len(seeds.findings), models.notes, mixture.failure) == (3, ["seeds"], None)
    assert "needs the bins stage" in mixture.skipped
    trace = Path(bins.failure.rpartition(" is in ")[2].removesuffix("."))
    assert "in quoting" in trace.read_text()
    assert trace.stat().st_mode & 0o077 == 0
    assert findings_in(tmp_path / "out")["run"]["failures"] == {"bins": bins.failure}
    page = Path("out/report.html").read_text()
    assert page.index(bins.failure) < page.index('id="change"') < page.index("3 facts hold")
    assert Path("out/model/means.txt").exists()

    parent = mlflow.get_run(result.run["mlflow_run_id"])
    assert (parent.info.status, parent.data.tags["failure.bins"]) == ("FAILED", bins.failure)
    statuses = {run.info.run_name: run.info.status for run in nested(mlflow, result)}
    assert statuses == {"seeds": "FINISHED", "bins": "FAILED", "models": "FINISHED"}
    own = {"flow_runs": {"id": {"any_": [result.run["prefect_flow_run_id"]]}}}
    [flow_run] = ask(prefect_server.url, "flow_runs/filter", own, prefect_server.auth)
    assert flow_run["state_type"] == "FAILED"
    assert bins.failure in flow_run["state"]["message"]
    assert "Jane Roe" not in held_by_prefect(prefect_server) + repr(parent) + page


def test_a_section_that_cannot_be_drawn_costs_only_itself_and_the_demo_exits_with_1(
    audit, monkeypatch, capsys, tmp_path
):
    monkeypatch.setattr(sys.modules["holdsup.report.sections.seeds"], "section", lambda *_: 1 / 0)
    with pytest.raises(SystemExit, match="1"):
        main(["demo", "--only", "seeds", "--out", "out", "--name", tmp_path.name])
    assert "Error: The report's section on seeds failed" in capsys.readouterr().err
    assert "This audit is incomplete" in Path("out/report.html").read_text()
    assert findings_in(tmp_path / "out")["findings"]


def test_a_deployed_run_has_its_own_folder_and_name_and_fails_in_mlflow_too_with_no_cell(
    audit, mlflow, prefect_server, monkeypatch
):
    from holdsup.deployments.flows import seeds

    toy_stage.table().to_csv("loans.csv", index=False)
    with prefect_server.connected():
        seeds({"target": "y", "data": "loans.csv", "run": {"out": "holdsup-out"}})
        monkeypatch.setattr("holdsup.flows.prepare.prepare", lambda *_: quoting.fn("input"))
        state = seeds(flows.Study(target="y", data="loans.csv", name="loans-y"), return_state=True)
    assert os.listdir("holdsup-out") == ["loans-y"]
    assert (state.is_failed(), state.message) == (True, "Line 3 holds text.")
    experiment = mlflow.get_experiment_by_name("loans-y").experiment_id
    failed, finished = mlflow.search_runs([experiment], "tags.`holdsup.stage` = 'audit'")
    assert (failed.info.status, finished.info.status) == ("FAILED", "FINISHED")
    assert all(run.info.run_name.startswith("loans-y 2") for run in (failed, finished))
    assert "Line 3 holds text" in failed.data.tags["mlflow.note.content"]
    assert "Jane Roe" not in held_by_prefect(prefect_server) + repr(failed)


MEETING = threading.Barrier(2, timeout=60)


@caching.cached
def meet(name):
    MEETING.wait()
    return name


def test_a_step_that_was_started_runs_while_the_stage_waits_for_another(audit, monkeypatch):
    def protocol(_):
        with fanout.started(meet, [{"name": "first"}], "first") as first:
            return StageResult("", notes=[fanout.run(meet, "second", name="second"), *first()])

    toy_stage.install(monkeypatch, protocol)
    assert audit(workers=2).stages[0].notes == ["second", "first"]


def test_stages_run_side_by_side_share_a_task_and_see_only_what_they_declare(audit, mlflow, monkeypatch):
    def protocol(context):
        fanout.run(meet, "meeting", name=str(threading.get_ident()))
        return StageResult("", notes=[fanout.run(failing, "shared", error=None, times=0), *context.results])

    ATTEMPTS.clear()
    toy_stage.install(monkeypatch, protocol)
    toy_stage.install(monkeypatch, protocol, "bins")
    toy_stage.install(monkeypatch, lambda c: StageResult("", notes=[*c.results]), "models", AFTER=("bins",))
    result = audit(only=["seeds", "bins", "models"], workers=2)
    notes = [(stage.stage, stage.notes) for stage in result.stages]
    assert notes == [("seeds", ["fine"]), ("bins", ["fine"]), ("models", ["bins"])]
    assert (len(ATTEMPTS), counts(result)) == (1, (3, 0))
    assert [run.info.status for run in nested(mlflow, result)] == ["FINISHED"] * 3


def test_work_begins_before_the_server_is_there_and_counts_as_computed(audit, prefect_server, monkeypatch):
    def first(_):
        return fanout.run(meet, "first", name="first")

    def late_server():
        MEETING.wait()
        return prefect_server

    monkeypatch.setattr("holdsup.flows.hosting.find_server", late_server)
    toy_stage.install(monkeypatch, lambda context: StageResult("", notes=[first(context)]), FIRST=(first,))
    result = audit(workers=1)
    assert (result.stages[0].notes, counts(result)) == (["first"], (1, 0))


def test_a_repeated_audit_draws_no_figure_again_and_changed_rows_do(audit, monkeypatch):
    drawn = []
    monkeypatch.setattr("holdsup.report.figures.to_svg", lambda _: drawn.append(1) or b'<svg width="72pt"/>')
    seen = [(audit(toy_stage.table(seed=seed)), len(drawn))[1] for seed in (0, 0, 1)]
    assert seen == [1, 1, 2]


def test_a_model_that_is_replaced_during_an_audit_counts_from_the_next_one(audit, monkeypatch):
    def protocol(context):
        before = named_model(context.study.model).model
        Path("model.txt").write_text("new")
        return StageResult("", notes=[before.decode(), named_model(context.study.model).model.decode()])

    toy_stage.install(monkeypatch, protocol)
    Path("model.txt").write_text("old")
    assert audit(model="model.txt").stages[0].notes == ["old", "old"]
    assert audit(model="model.txt").stages[-1].notes == ["new", "new"]


def test_needed_stages_run_first_and_bad_settings_reach_no_server(audit, monkeypatch):
    def later(context):
        return StageResult(
            "", notes=[str(len(context.earlier("seeds").findings)), str(context.earlier("models"))]
        )

    def check(study, train):
        if study.seed:
            raise InputError(f"not for {len(train)} rows")

    toy_stage.install(monkeypatch, later, "mixture", NEEDS=("seeds",), check=check)
    result = audit(only=["mixture"])
    assert [stage.stage for stage in result.stages] == ["seeds", "mixture"]
    assert result.stages[1].notes == ["3", "None"]

    monkeypatch.setattr("holdsup.flows.hosting.find_server", lambda: pytest.fail("a server was sought"))
    Path("file").touch()
    for settings, message in [
        ({"only": ["mixture"], "seed": 1}, "not for 400 rows"),
        ({"out": "file/out"}, "is a file"),
        ({"storage": "nowhere://x"}, "storage"),
        ({"alfa": 0.1}, "Did you mean 'alpha'"),
    ]:
        with pytest.raises(InputError, match=message):
            audit(**settings)


def test_with_mlflow_unreachable_the_message_says_so_and_the_work_is_kept(audit, monkeypatch, tmp_path):
    with socket.socket() as deaf, monkeypatch.context() as patch:
        deaf.bind(("127.0.0.1", 0))
        patch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}")
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        with pytest.raises(Fault, match=r"MLflow at http://127.0.0.1:\d+ could not be reached") as fault:
            audit()
    assert "hunter2" not in str(fault.value)
    assert len(findings_in(tmp_path / "out")["findings"]) == 3
    assert counts(audit()) == (0, 3)


def test_with_the_disk_full_the_message_says_so_and_the_work_is_kept(audit, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    room, write = iter(range(3)), store.write  # The two samples, and the first task.
    with monkeypatch.context() as patch:
        patch.setattr(store, "write", lambda *both: (full if next(room, None) is None else write)(*both))
        with pytest.raises(Fault, match="The disk is full"):
            audit(workers=1)
    with monkeypatch.context() as patch:
        patch.setattr("holdsup.tasks.outputs.folder._write", full)
        with pytest.raises(Fault, match="The disk is full"):
            audit()
    assert not list(Path("out").glob("*"))
    assert counts(audit()) == (0, 3)


def test_a_planted_change_is_reported_and_a_fresh_sample_is_not(audit, prefect_server, tmp_path):
    first = audit(small_table(1), **SMALL)
    assert "change" not in first.run
    fresh = audit(small_table(2), **SMALL)
    assert fresh.stages[0].notes[0].startswith("No change since")
    assert audit().stages[0].notes[0].startswith("Not compared")  # Nor is it a baseline for the next.
    trigger = json.loads(re.search(r'{"type": "event".*', OPERATING.read_text())[0])
    automation = {"name": "notify", "trigger": trigger, "actions": [{"type": "do-nothing"}]}
    automation = ask(prefect_server.url, "automations/", automation, prefect_server.auth)
    planted = audit(small_table(3, planted=1.0), **SMALL)
    assert planted.run["change"]["since_mlflow_run_id"] == fresh.run["mlflow_run_id"]
    expected = {"kind": "interaction", "features": ["c", "d"], "change": "new", "beyond_noise": True}
    assert planted.run["change"]["changes"][0] == expected
    page = (tmp_path / "out/report.html").read_text()
    assert page.index("by more than sampling noise: c × d") < page.index("2 facts hold")

    def events(name, resource):
        wanted = {"filter": {"event": {"name": [name]}, "resource": {"id": [resource]}}}
        return ask(prefect_server.url, "events/filter", wanted, prefect_server.auth)["events"]

    [event] = eventually(lambda: events("holdsup.findings.changed", f"holdsup.study.{planted.study['name']}"))
    assert event["payload"]["changes"][0] == expected
    eventually(lambda: events("prefect.automation.triggered", f"prefect.automation.{automation['id']}"), 90)


def test_the_light_imports_load_no_server_library():
    code = "import sys, holdsup.flows.prepare; from holdsup.flows import Study, audit, interactions;"
    code += "print({'prefect', 'mlflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
