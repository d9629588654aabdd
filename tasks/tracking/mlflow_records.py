"""Results in the shapes that MLflow accepts."""

import math
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from ...kernels.findings import VERDICTS, AuditResult, Finding, StageResult
from ...kernels.validation.checks import LEVELS, ValidationResult
from ..cache.digest import digest
from ..outputs.formats import json_bytes, labelled, plain

_LONGEST_VALUE = 5000
_MOST_VERDICT_TAGS = 50


def key(text: str) -> str:
    """One key with a bracket in it would lose the whole batch. A changed key gets a suffix to stay unique."""
    safe = re.sub(r"[^A-Za-z0-9_.\- ]+", "_", text).strip(". ")[:200]
    return text if safe and safe == text else f"{safe}-{digest(text)[:6]}"


def batch(params: Mapping[str, Any], metrics: Mapping[str, float], tags: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments for `log_batch`. A metric that is not finite is left out, as MLflow would store 1.8e308."""
    from mlflow.entities import Metric, Param, RunTag

    now = int(time.time() * 1000)
    finite = {name: value for name, value in metrics.items() if value is not None and math.isfinite(value)}
    return {
        "params": [Param(key(name), str(value)[:_LONGEST_VALUE]) for name, value in _flat(plain(params))],
        "metrics": [Metric(key(name), float(value), now, 0) for name, value in finite.items()],
        "tags": [RunTag(key(name), str(value)[:_LONGEST_VALUE]) for name, value in tags.items()],
    }


def _flat(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict) and value:
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def verdict_counts(findings: Sequence[Finding]) -> dict[str, float]:
    counts = Counter((finding.kind, finding.verdict) for finding in findings)
    return {f"{kind}.{verdict}": counts[kind, verdict] for kind, _ in counts for verdict in VERDICTS}


def holding_tags(findings: Sequence[Finding]) -> dict[str, str]:
    """`holds.<kind>` lists what holds."""
    holding: dict[str, list[str]] = {finding.kind: [] for finding in findings}
    for finding in findings:
        if finding.verdict == "holds":
            holding[finding.kind].append(" × ".join(finding.features) or "yes")
    return {f"holds.{kind}": "; ".join(names) or "none" for kind, names in holding.items()}


def verdict_tags(findings: Sequence[Finding]) -> dict[str, str]:
    """`<kind>.<features>` gives a verdict. Those that hold come first, and win a shared name."""
    tags: dict[str, str] = {}
    for finding in sorted(findings, key=lambda finding: VERDICTS.index(finding.verdict))[:_MOST_VERDICT_TAGS]:
        tags.setdefault(".".join([finding.kind, *finding.features]), finding.verdict)
    return tags


def description(written: Callable[[int], str]) -> dict[str, str]:
    """The tag that MLflow shows as a run's description, with as many items as fit in it."""
    texts = map(written, (20, 10, 5, 2))
    return {"mlflow.note.content": next((text for text in texts if len(text) <= _LONGEST_VALUE), written(0))}


def stage_metrics(stage: StageResult) -> dict[str, float]:
    scores = {f"{model.name}.{model.metric}": model.score for model in stage.models}
    return verdict_counts(stage.findings) | scores | stage.metrics


def audit_metrics(result: AuditResult) -> dict[str, float]:
    metrics = {"rows": result.data.rows, "features": len(result.data.features)}
    metrics |= {name: result.run[name] for name in ("tasks_computed", "tasks_cached")}
    metrics |= {f"models.{model.name}.{model.metric}": model.score for model in result.models}
    for stage in result.stages:
        metrics |= {f"{stage.stage}.{name}": value for name, value in stage.metrics.items()}
    return metrics | verdict_counts(result.findings)


def validation_metrics(result: ValidationResult) -> dict[str, float]:
    """Each has one name in every run of a model, so that it plots across them. `status` is 2 for an alert."""
    statuses = Counter(check.status for check in result.checks)
    metrics = {
        "status": LEVELS[::-1].index(result.status),
        "alerts": statuses["alert"],
        "watches": statuses["watch"],
    }
    metrics |= {name: result.data[name] for name in ("rows", "rows_with_outcome")}
    metrics |= {name: own.value for name, own in result.measures.items()}
    for check in result.headlines:
        metrics |= {check.check: check.value}
        metrics |= dict(zip((f"{check.check}.low", f"{check.check}.high"), check.interval, strict=True))
    named = [
        c for c in result.checks if c.check in ("feature_psi", "missing_rate") or c.check.endswith("_rival")
    ]
    return metrics | {f"{check.check}.{check.subject}": check.value for check in named}


def table_json(frame: pd.DataFrame) -> bytes:
    """The file that `log_table` would write, without its rounding of small p-values to zero."""
    table = labelled(frame)
    return json_bytes({"columns": list(map(str, table.columns)), "data": table.astype(object).to_numpy()})
