"""`holdsup serve` as its users meet it, in a browser."""

import re
import shutil
import signal
import sqlite3
from contextlib import closing
from functools import partial

import commands
import httpx
import pytest
import yaml
from commands import findings_in, holdsup, write_study
from monitored import loans, saved

from holdsup.deployments.catalog import FORMS
from holdsup.flows import Study, Validation

pytestmark = pytest.mark.service
PATIENCE = 300_000


def test_a_schedule_the_form_and_the_command_line_share_one_service(tmp_path):
    """One story, since starting the servers is most of the cost."""
    own = {"folder": tmp_path, "HOLDSUP_HOME": tmp_path / "home"}
    study = write_study(tmp_path, name="each minute", schedule="* * * * *", data="tab*.csv")
    monitor = write_validation(tmp_path)
    with holdsup("serve", study, monitor, "--prefect-port", 0, "--mlflow-port", 0, **own) as serve:
        serve.wait_for(lambda: "Ctrl-C" in serve.output)
        prefect, mlflow = re.findall(r"http://127\.0\.0\.1:\d+", serve.output)
        api = f"{prefect}/api"
        password = (tmp_path / "home/serve.password").read_text()
        login, ask = ("admin", password), partial(commands.ask, auth=f"admin:{password}")
        assert password not in serve.output
        experiments = f"{mlflow}/api/2.0/mlflow/experiments/search"
        for url, body in ((f"{api}/flow_runs/filter", {}), (experiments, {"max_results": 1})):
            tries = [
                httpx.post(url, json=body, auth=a, timeout=60) for a in (None, ("admin", "wrong"), login)
            ]
            assert [answer.status_code for answer in tries] == [401, 401, 200]

        def deployment(name):
            found = httpx.get(f"{api}/deployments/name/{name}", auth=login, timeout=60)
            return found.raise_for_status().json()["id"]

        def begun(deployment):
            states = {"type": {"any_": ["RUNNING", "COMPLETED", "FAILED", "CRASHED"]}}
            wanted = {"deployments": {"id": {"any_": [deployment]}}, "flow_runs": {"state": states}}
            return ask(api, "flow_runs/filter", wanted | {"sort": "EXPECTED_START_TIME_ASC"})

        def completed(deployment):
            serve.wait_for(lambda: [run for run in begun(deployment) if run["state_type"] != "RUNNING"], 2)
            run = begun(deployment)[0]
            assert run["state_type"] == "COMPLETED", run["state"]["message"]
            return run

        assert all(deployment(f"{flow}/{name}") for flow, name in FORMS.items())
        assert "'each minute' runs at * * * * * (UTC)." in serve.output
        scheduled, monitoring = deployment("audit/each minute"), deployment("validate/monitor")
        waiting = {scheduled, monitoring}
        while waiting:
            for fired in serve.wait_for(lambda: [one for one in waiting if begun(one)], 2):
                ask(api, f"deployments/{fired}/pause_deployment")
                waiting.remove(fired)
        assert completed(scheduled)["auto_scheduled"]
        validation = completed(monitoring)
        assert validation["auto_scheduled"]
        alerts = {"filter": {"event": {"name": ["holdsup.validation.alert"]}}}
        [alert, *_] = serve.wait_for(lambda: ask(api, "events/filter", alerts)["events"], 2)
        assert alert["payload"]["causes"][0]["subject"] == "income"
        expected = findings_in(tmp_path / "holdsup-out/each minute")["findings"]

        with holdsup("audit", "--study", study, "--out", "by-hand", **own) as command:
            assert command.finish() == 0, command.output
            assert not any("prefect_server" in line for line in command.started), "it should use the service"
        by_hand = findings_in(tmp_path / "by-hand")
        assert (by_hand["findings"], by_hand["run"]["tasks_computed"]) == (expected, 0)

        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(
                http_credentials={"username": "admin", "password": password, "origin": mlflow}
            )
            page.set_default_timeout(PATIENCE)
            page.route(lambda url: "//127.0.0.1:" not in url, lambda route: route.abort())
            form = deployment("audit/Audit a table")
            page.goto(f"{prefect}/v2/")
            page.locator("input[type=password]").fill(f"admin:{password}")
            page.keyboard.press("Enter")
            page.get_by_role("link", name="Deployments").first.wait_for()
            page.goto(f"{prefect}/v2/deployments/deployment/{form}/run")
            fill_in_and_submit(page)
            serve.wait_for(lambda: begun(form), 2)
            run = completed(form)
            chosen = run["parameters"]["study"]
            assert (chosen["effort"], chosen["stages"]["interactions"]["null_draws"]) == ("quick", 20)
            assert run["name"].startswith("table-y 2")
            assert findings_in(tmp_path / "holdsup-out/table-y")["study"]["drop"] == ["c", "d"]
            follow_to_the_report(page, f"{prefect}/v2/runs/flow-run/{run['id']}", mlflow, "Verdicts", "a × b")
            cause = "income is about 1,000 times larger"
            follow_to_the_report(
                page, f"{prefect}/v2/runs/flow-run/{validation['id']}", mlflow, "Status", cause
            )
            page.goto(f"{prefect}/v2/deployments/deployment/{deployment('validate/Validate a model')}/run")
            page.get_by_label("Model", exact=True).wait_for()
            assert Validation.model_fields["model"].description in page.inner_text("form")
            page.goto(re.search(r"MLflow +(\S+)", serve.output)[1])
            page.get_by_role("link", name="each minute 2").first.wait_for()

        wrong = {"study": {"data": "table.csv", "target": "y", "drop": ["a"], "keep": ["a"]}}
        ask(api, f"deployments/{form}/create_flow_run", {"parameters": wrong})
        serve.wait_for(lambda: "failed. Column 'a' is in `drop` and `keep`." in serve.output)

        for foreign in ({"Origin": "http://elsewhere.invalid"}, {"Host": "elsewhere.invalid"}):
            assert httpx.post(f"{api}/flow_runs/filter", headers=foreign).status_code == 403
        serve.note_family()
        listening = [c for p in serve.survivors() for c in p.net_connections() if c.status == "LISTEN"]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}

        serve.send(signal.SIGINT)
        assert serve.finish() == 0, serve.output
        assert not serve.survivors()
    assert not (tmp_path / "mlruns").exists()


def write_validation(folder):
    """A model, and a study that checks it each minute on a query whose incomes have changed their unit."""
    saved(folder, loans(1000, 0), target="outcome")
    with closing(sqlite3.connect(folder / "loans.db")) as database:
        loans(500, 1).to_sql("loans", database)
    study = {
        "kind": "validation",
        "model": "model",
        "schedule": "* * * * *",
        "database": "sqlite:///loans.db",
    }
    query = "select income * 1000 as income, age, job, outcome from loans"
    (folder / "monitor.yaml").write_text(yaml.safe_dump(study | {"query": query}))
    return folder / "monitor.yaml"


def fill_in_and_submit(page):
    def first(label, what):
        return page.get_by_text(f"{label} (Optional)", exact=True).locator(f"xpath=following::{what}[1]")

    page.get_by_label("Target", exact=True).fill(" y\n")
    assert Study.model_fields["data"].description in page.inner_text("form")
    assert page.locator("form").first.bounding_box()["height"] < 2500
    first("Data", "textarea").fill("table.csv ")
    page.get_by_role("button", name="Select Effort").click()
    assert page.get_by_role("option").all_inner_texts() == ["quick", "standard", "thorough"]
    page.get_by_role("option", name="quick").click()

    for group in ("Columns", "Black box", "Run", "Stages", "Interactions", "Null Draws"):
        first(group, "*[@role='tab']").click()
    assert page.locator("form").first.bounding_box()["height"] < 9000
    assert page.get_by_label("Alpha (Optional)", exact=True).input_value() == "0.05"
    assert page.get_by_label("Family").first.input_value() == "xgboost"
    first("Drop", "textarea").fill("c, d")
    first("Null Draws", "input").fill("20")
    page.get_by_role("button", name="Select Only").click()
    page.get_by_role("option", name="interactions").click()
    page.keyboard.press("Escape")
    with page.expect_response("**/create_flow_run") as created:
        page.get_by_role("button", name="Submit").click()
    assert created.value.ok
    page.goto("about:blank")  # An open page polls the server.


def follow_to_the_report(page, run, mlflow, summary, words):
    page.goto(f"{run}?tab=Artifacts")
    page.get_by_text("Completed").first.wait_for()
    page.get_by_role("link").filter(has_text=summary).click()
    page.get_by_role("cell", name=words).wait_for()
    page.go_back()
    page.get_by_role("link").filter(has_text="MLflow").click()
    link = page.get_by_role("link", name="This run in MLflow").get_attribute("href")
    assert link.startswith(mlflow)
    page.goto(link)
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("report.html").first.click()
    page.frame_locator("iframe").get_by_text(words).first.wait_for()
