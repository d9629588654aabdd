import socket
from pathlib import Path

import pytest
import yaml
from commands import ask, write_study

from holdsup.deployments import flows, schedules
from holdsup.deployments.catalog import FORMS, STUDY_TAG, deployments, load_studies, own_deployments
from holdsup.deployments.serve import serve
from holdsup.flows.study import STAGES
from holdsup.kernels.errors import InputError


def test_a_folder_of_studies_gets_an_output_folder_each(tmp_path):
    for name in ("a", "b"):
        write_study(tmp_path, name, name=f"../loans {name}")
    outs = [Path(study.out) for study in load_studies([tmp_path]).values()]
    assert len(set(outs)) == 2
    assert {out.parent for out in outs} == {Path("holdsup-out").absolute()}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"schedule": "every day"}, "`schedule`"),
        ({"schedule": "0 6 * * 1", "timezone": "Mars/Olympus"}, "`timezone`"),
        ({"data": None}, "names no table"),
        ({}, "is taken"),
    ],
)
def test_a_study_that_cannot_be_served_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        load_studies([write_study(tmp_path, "a", **settings), write_study(tmp_path, "b")])


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(InputError, match="--mlflow-port"):
        serve([], 0, other.getsockname()[1], 1, print, print)


def test_prefect_yaml_lists_the_audit_and_every_stage():
    listed = yaml.safe_load(Path(flows.__file__).with_name("prefect.yaml").read_text())["deployments"]
    names = [entry["entrypoint"].removeprefix(f"{flows.__name__}.") for entry in listed]
    assert [getattr(flows, name).name for name in names] == ["audit", *STAGES, "validate"]
    assert dict(zip(names, (entry["name"] for entry in listed), strict=True)) == FORMS


def test_two_homes_on_one_server_neither_pause_nor_replace_each_others_studies(
    prefect_server, tmp_path, monkeypatch
):
    def register(home, *names):
        monkeypatch.setenv("HOLDSUP_HOME", str(tmp_path / home))
        studies = load_studies([write_study(tmp_path, name, name=name) for name in names])
        with prefect_server.connected():
            found = deployments(studies, None)[-len(names) :]
            for deployment in found:
                deployment.apply()
        return [deployment.name for deployment in found]

    assert register("first", "loans", "cards", "cars") == ["loans", "cards", "cars"]
    [second] = register("second", "loans")
    assert register("first", "loans", "cards") == ["loans", "cards"]
    found = ask(prefect_server.url, "deployments/filter", auth=prefect_server.auth)
    assert {d["name"]: d["paused"] for d in found if d["name"].startswith(("loans", "car"))} == {
        "loans": False,
        "cards": False,
        "cars": True,
        second: False,
    }
    assert second != "loans"


def test_what_was_added_or_paused_in_prefect_outlasts_a_restart_and_is_announced(
    prefect_server, tmp_path, monkeypatch
):
    from prefect import get_client
    from prefect.client.schemas.schedules import CronSchedule
    from prefect.types.entrypoint import EntrypointType

    def restart(line):
        for deployment in own_deployments(client):
            schedules.pause(client, deployment)
        studies = load_studies([write_study(tmp_path, name="weekly", schedule=line)])
        found = {deployment.name: deployment for deployment in deployments(studies, None)}
        assert "holdsup" in found
        found["weekly"].apply()
        return schedules.served(own_deployments(client), STUDY_TAG)["weekly"]

    monkeypatch.setenv("HOLDSUP_HOME", str(tmp_path / "home"))
    with prefect_server.connected(), get_client(sync_client=True) as client:
        # As the first version leaves them.
        first = {"paused": True, "entrypoint_type": EntrypointType.MODULE_PATH}
        form = flows.audit.to_deployment("holdsup", **first).apply()
        study = {"study": {"target": "y", "schedule": "0 5 * * 1"}}
        own = flows.audit.to_deployment("weekly", cron="0 5 * * 1", parameters=study, **first).apply()
        client.create_deployment_schedules(own, [(CronSchedule(cron="0 9 1 * *"), True)])
        monthly, weekly = "at 0 9 1 * * (UTC)", "at 0 6 * * 1 (UTC)"
        assert restart("0 6 * * 1") == f"runs {weekly} and {monthly}"

        [from_file] = [schedule for schedule in client.read_deployment_schedules(own) if schedule.slug]
        client.update_deployment_schedule(own, from_file.id, active=False)
        assert restart("0 6 * * 1") == f"runs {monthly}, but not {weekly}, which is paused in Prefect"
        assert restart(None) == f"runs {monthly}"
        client.pause_deployment(own)
        assert restart(None) == f"is paused in Prefect, and does not run {monthly}"
        client.delete_deployment(form)
