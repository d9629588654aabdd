"""The command with its own temporary server, stopped in every way."""

import signal
from contextlib import ExitStack

from commands import eventually, findings_in, holdsup, write_study


def test_races_kills_and_interruptions_lose_no_work_and_leave_no_process(tmp_path):
    """One story, since each step needs the home and the findings that the first one pays for."""
    from mlflow import MlflowClient

    home = tmp_path / "home"

    def audit(name):
        study = write_study(tmp_path, name, storage=f"{name}-cache", out=name, workers=1)
        return holdsup("audit", "--study", study, folder=tmp_path, HOLDSUP_HOME=home)

    def stop_midway(run, name, how, steps=4):
        run.wait_for(lambda: len(list(tmp_path.glob(f"{name}-cache/*.holdsup"))) >= 2, pause=0.02)
        run.wait_for(lambda: run.output.count("% interactions: ") >= steps, pause=0.02)
        run.send(how)
        assert any("prefect_server" in line for line in run.started)
        return run.finish()

    def statuses():
        experiment = mlflow.get_experiment_by_name("table-y").experiment_id
        return sorted(run.info.status for run in mlflow.search_runs([experiment]))

    # Two first runs at once on a new home.
    with ExitStack() as stack:
        for run in [stack.enter_context(command) for command in (audit("first"), audit("second"))]:
            assert run.finish() == 0, run.output
            assert not run.survivors()
            assert not any(noise in run.output for noise in ("Traceback", "Warning", "INFO", "WARNING"))
    unbroken = findings_in(tmp_path / "first")
    assert unbroken["findings"][0]["verdict"] == "holds"
    assert findings_in(tmp_path / "second")["findings"] == unbroken["findings"]
    mlflow = MlflowClient(f"sqlite:///{home / 'mlflow.db'}")
    assert statuses() == ["FINISHED"] * 4

    with audit("killed") as run:
        assert stop_midway(run, "killed", signal.SIGKILL) == -signal.SIGKILL
        eventually(lambda: not run.survivors(), seconds=60)
    assert statuses().count("RUNNING") == 2
    assert not (tmp_path / "killed").exists()

    with audit("killed") as run:
        assert run.finish() == 0, run.output
    resumed = findings_in(tmp_path / "killed")
    assert resumed["findings"] == unbroken["findings"]
    assert 0 < resumed["run"]["tasks_cached"] < unbroken["run"]["tasks_computed"]
    assert statuses() == ["FINISHED"] * 6 + ["KILLED"] * 2

    for how in (signal.SIGINT, signal.SIGTERM):
        with audit(how.name) as run:
            assert stop_midway(run, how.name, how) == 128 + how, run.output
            assert not run.survivors()
            assert "Traceback" not in run.output
    assert statuses() == ["FINISHED"] * 6 + ["KILLED"] * 6

    with audit("early") as run:  # While the server starts.
        assert stop_midway(run, "early", signal.SIGINT, steps=0) == 128 + signal.SIGINT, run.output
        assert not run.survivors()
        assert "Traceback" not in run.output
    assert not (tmp_path / "mlruns").exists()
