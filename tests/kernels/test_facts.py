import json
from functools import partial

import pytest
from reports import audit

from holdsup.kernels.facts import facts_of
from holdsup.kernels.findings import Finding, StageResult
from holdsup.report.summary import markdown
from holdsup.tasks.outputs.formats import findings_document, json_bytes
from holdsup.tasks.tracking.descriptions import of_audit
from holdsup.tasks.tracking.mlflow_records import description


def found(kind, features, verdict="holds", reason="Why.", **details):
    return Finding(kind, tuple(features.split()), verdict, reason, details=details)


FINDINGS = [
    found("seed_stability", ""),
    found("exclusion", "hour", "unsupported"),
    found("nonlinearity", "hour"),
    found("cyclical_bins", "hour"),
    found("region", "income age term"),
    found("representation", "age income"),
    found("interaction", "age income"),
    found("exclusion", "noise"),
]


def test_findings_about_one_pair_or_one_feature_are_one_fact():
    assert [(fact.name, fact.standing, [f.kind for f in fact.findings]) for fact in facts_of(FINDINGS)] == [
        ("age × income", "holds", ["interaction", "representation", "region"]),
        ("hour", "holds", ["cyclical_bins", "nonlinearity", "exclusion"]),
        ("noise", "can be dropped", ["exclusion"]),
    ]


@pytest.mark.parametrize(
    ("kind", "features", "verdict", "standing"),
    [
        ("interaction", "a b", "unsupported", "looked real"),
        ("interaction", "a b", "inconclusive", "inconclusive"),
        ("nonlinearity", "a", "unsupported", None),
        ("region", "a b c", "inconclusive", None),
        ("subset", "a b", "inconclusive", None),
        ("subset", "a b c", "inconclusive", "inconclusive"),
        ("exclusion", "a", "inconclusive", None),
    ],
)
def test_only_a_pair_that_the_learners_voted_for_looked_real(kind, features, verdict, standing):
    assert facts_of([found(kind, features, verdict, looked_real=True)])[0].standing == standing


def test_findings_json_names_each_findings_fact_and_reads_back():
    records = json.loads(json_bytes(findings_document(audit(StageResult("bins", FINDINGS)))))["findings"]
    assert [own["fact"] for own in records] == [None, *["hour"] * 3, *["age × income"] * 3, "noise"]
    assert [Finding(**own | {"features": tuple(own["features"])}) for own in records] == FINDINGS


def described(result):
    return description(partial(of_audit, result))["mlflow.note.content"]


def test_prefect_and_mlflow_count_facts_and_keep_names_as_text():
    result = audit(StageResult("bins", [*FINDINGS, found("nonlinearity", "![x](y)|")]))
    assert (text := described(result)).startswith(markdown(result, 50))
    assert "**3 facts hold. 1 feature can be dropped.**" in text
    assert text.count("age × income") == 1
    assert r"| \!\[x\]\(y\)\| | holds |" in text


def test_a_description_that_would_not_fit_in_mlflow_lists_fewer_facts():
    text = described(
        audit(StageResult("bins", [found("nonlinearity", f"x{at}", reason="w" * 400) for at in range(30)]))
    )
    assert len(text) <= 5000
    assert "The report has 20 more." in text
