import json
import re
import runpy
import shlex
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
import pytest
from commands import holdsup

from holdsup.flows.study import STAGES, Study
from holdsup.flows.study_file import load_study

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

# Each walk's validation, and a column of its scores.
WALKS = {
    "credit-study.md": ("checked", "scores.csv", "reason_4"),
    "survival-study.md": ("gbsg", "risks.csv", "risk"),
}


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page) and page.name not in WALKS], ids=name
)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch, request):
    code = "\n".join(examples(page))
    if "holdsup.flows" in code:
        request.getfixturevalue("prefect_server")
    monkeypatch.chdir(tmp_path)
    exec(compile(code, name(page), "exec"), {"__name__": "example"})


@pytest.mark.usefixtures("prefect_server")
@pytest.mark.parametrize("walk", WALKS)
def test_a_walk_runs_as_written_to_a_model_that_performs_on_new_rows(walk, tmp_path, monkeypatch):
    page, (validation, scores, column) = ROOT / "docs" / walk, WALKS[walk]
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples(page)), {})
    for line in re.findall(r"^holdsup (.+)", page.read_text(encoding="utf-8"), flags=re.M):
        with holdsup(*shlex.split(line), folder=tmp_path) as command:
            assert command.finish() == 0, command.output
    checks = json.loads((tmp_path / validation / "validation.json").read_text(encoding="utf-8"))["checks"]
    statuses = {check["check"]: check["status"] for check in checks}
    assert statuses["observed_to_expected"] == statuses["calibration_slope"] == "ok"
    assert pd.read_csv(scores)[column].notna().any()


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=name)
def test_an_example_runs_and_prints(script, capsys):
    runpy.run_path(str(script))
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_a_pages_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_a_pages_links_lead_to_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text(encoding="utf-8"))
    assert [(to, at) for to, at in links if at not in anchors(page.parent / (to or page.name))] == []


@pytest.mark.parametrize("package", ["holdsup.flows", "holdsup.kernels"])
def test_the_reference_lists_exactly_the_public_names(package):
    section = (ROOT / "docs/python.md").read_text(encoding="utf-8").split(f"## {package}\n")[1]
    cells = re.findall(r"^\| (.+?) \|", section.split("\n## ")[0], flags=re.M)
    listed = sorted(re.findall(r"\[`(\w+)", " ".join(cells)))
    assert listed == sorted(resolve_name(package).__all__)
    assert [resolve_name(f"{package}:{name}").__name__ for name in listed] == listed


def test_every_test_that_the_docs_name_exists():
    named = {
        m for page in PAGES for m in re.findall(r"(tests/\S+?\.py)::(\w+)", page.read_text(encoding="utf-8"))
    }
    assert named
    assert [
        (path, test) for path, test in named if f"def {test}(" not in (ROOT / path).read_text("utf-8")
    ] == []


def test_every_setting_of_a_study_is_in_the_manual():
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    sections = [field.annotation for name, field in Study.model_fields.items() if name in STAGES]
    models = [Study, *(section for section in sections if hasattr(section, "model_fields"))]
    settings = [name for model in models for name in model.model_fields]
    assert [name for name in settings if not re.search(rf"(`|--|^ *){name}\b", manual, flags=re.M)] == []


def test_the_example_study_loads():
    assert load_study(ROOT / "examples" / "credit.yaml", {}).cyclical == {"hour": 24, "month": 12}
