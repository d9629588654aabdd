"""What a run found, in Markdown, for Prefect's artifacts and MLflow's descriptions alike."""

from collections.abc import Mapping
from typing import Any

from ...kernels.findings import AuditResult, StageResult
from ...kernels.validation.checks import ValidationResult
from ...report import summary
from ...report.summary import escaped
from ..servers.connection import public

_LONGEST_SOURCE = 300


def of_audit(result: AuditResult, most: int) -> str:
    """With up to `most` facts."""
    return f"{summary.markdown(result, most)}\n\n{_source(result.study)}"


def of_stage(stage: StageResult, result: AuditResult, most: int) -> str:
    """The audit's facts that the stage has a finding on, and its notes."""
    own = set(map(id, stage.findings))
    facts = [fact for group in summary.by_standing(result).values() for fact in group]
    told = [fact for fact in facts if not own.isdisjoint(map(id, fact.findings))]
    items = [f"{fact.name} ({fact.standing}): {summary.words(fact, result)}" for fact in told[:most]]
    items += [f"{model.name} model: {model.metric} {model.score:.3g}" for model in stage.models[:most]]
    lines = [f"The {stage.stage} stage of {result.study['name']}.", stage.skipped, stage.failure]
    lines += ["It adds no fact to the audit's."] if stage.findings and not told else []
    paragraphs = [escaped(" ".join(filter(None, lines))), "\n".join(f"- {escaped(own)}" for own in items)]
    return "\n\n".join(filter(None, [*paragraphs, *map(escaped, stage.notes[:most])]))


def of_validation(result: ValidationResult, most: int) -> str:
    """With up to `most` causes."""
    shown = [*result.causes[:most], *(check for check in result.headlines if check.status == "ok")]
    rows = [
        "| Status | Check |",
        "|---|---|",
        *(f"| {own.status} | {escaped(own.reason)} |" for own in shown),
    ]
    lead = f"**{result.status}**, from {len(result.checks)} checks of {result.data['rows']:,} rows."
    return "\n\n".join([lead, "\n".join(rows), *map(escaped, result.notes[:most]), _source(result.study)])


def _source(study: Mapping[str, Any]) -> str:
    if study.get("query"):
        place = f"a query of {public(study['database'])}"
    else:
        place = study.get("data") or "given in Python"
    return escaped(f"Table: {place[-_LONGEST_SOURCE:]}")
