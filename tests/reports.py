"""Made-up results for the report's tests, and ways to read what it renders."""

from xml.etree import ElementTree

from holdsup.kernels.findings import AuditResult, ColumnRole, DataSummary, Finding, StageResult
from holdsup.report.summary import KINDS

AWKWARD = [
    "<script>alert(1)</script>",
    "$x^$ & $y$",
    "_hidden",
    "年齢 आयु",
    "bell\a",
    '"><img src=x>',
    "w" * 300,
]


def summary(features, target="default"):
    roles = [ColumnRole(target, "target"), *(ColumnRole(name, "number") for name in features)]
    return DataSummary(4000, "ab" * 32, target, "binary", "log-odds", list(features), roles, 7, 1000)


def audit(*stages, features=("age", "income"), target="default"):
    study = {"name": f"loans-{target}", "alpha": 0.05, "seed": 0, "effort": "standard"}
    command = f"holdsup audit loans.csv --target {target}"
    return AuditResult(study, summary(features, target), list(stages), {"mlflow_run_id": "f00d"}, command)


def crowded():
    """300 features, and 60 findings of every kind, half of which hold."""
    names = [f"bureau_attribute_{at}" for at in range(300)]
    reason = (
        "The outcome supports it after allowing for every other term, and all three learners agree with it."
    )
    verdicts = ["holds", "unsupported", "holds", "inconclusive"] * 15
    stages = [
        StageResult(
            f"of_{kind}",
            [
                Finding(kind, (names[at], names[-at - 1]), verdict, reason, details={"looked_real": at < 20})
                for at, verdict in enumerate(verdicts)
            ],
        )
        for kind in KINDS
    ]
    return audit(*stages, features=names)


def texts_of(svg):
    return {node.text for node in ElementTree.fromstring(svg).iter() if node.tag.endswith("}text")}
