import socket
from pathlib import Path

import pytest
import yaml
from commands import ask, write_study

from holdsup.deployments import flows
from holdsup.deployments.catalog import deployments, load_studies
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
        serve([], 0, other.getsockname()[1], 1, print)


def test_prefect_yaml_lists_the_audit_and_every_stage():
    listed = yaml.safe_load(Path(flows.__file__).with_name("prefect.yaml").read_text())["deployments"]
    names = [entry["entrypoint"].removeprefix(f"{flows.__name__}.") for entry in listed]
    assert [getattr(flows, name).name for name in names] == ["audit", *STAGES, "validate"]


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
    assert {d["name"]: d["paused"] for d in found} == {
        "loans": False,
        "cards": False,
        "cars": True,
        second: False,
    }
    assert second != "loans"
