"""Files as the first release wrote them. They never change, and every later release must open them."""

import json
from pathlib import Path

from holdsup.flows.change import with_change
from holdsup.flows.prepare import prepare
from holdsup.flows.study_file import load_study
from holdsup.kernels.findings import AuditResult, StageResult
from holdsup.kernels.portfolio import credit_portfolio

SAVED = Path(__file__).parents[1] / "fixtures" / "format1"


def test_a_saved_study_opens_whole():
    study = load_study(SAVED / "study.yaml")
    assert (study.target, study.keep, study.cyclical) == ("default", ["income"], {"hour": 24, "month": 12})
    assert Path(study.data) == SAVED / "demo-credit.csv"


def test_saved_findings_are_compared_with_a_new_run_and_their_settings_still_load():
    last = json.loads((SAVED / "findings.json").read_text(encoding="utf-8"))
    study = load_study(None, last["study"])
    summary = prepare(credit_portfolio(seed=1), study).summary
    result = AuditResult(study.model_dump(mode="json"), summary, [StageResult("interactions")])
    with_change(result, last)
    lost = [change["features"] for change in result.run["change"]["changes"] if change["change"] == "lost"]
    assert lost == [["age", "income"]]
