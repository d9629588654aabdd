"""An audit beside the study's last finished one, in words and in a table."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import pandas as pd

from ..kernels.errors import InputError
from ..kernels.findings import AuditResult, Finding, StageResult
from ..kernels.inference.change import Change, Snapshot, compare
from ..kernels.validation.checks import ValidationResult

_OUTCOME = ("target", "event", "order", "positive")
_AT_RISK = ("censored", "start", "exposure")
# These say where the table is and where the work is done, and leave the findings alone.
_INCIDENTAL = {"data", "name", "only", "out", "runner", "workers", "storage", "schedule", "timezone"}
_INCIDENTAL |= {"password_env", "password_secret"}
_MOST_NAMED = 5
_MOST_CAUSES = 3


def with_change(
    result: AuditResult,
    last: dict[str, Any],
    model_of: Callable[[str], ValidationResult | None] = lambda _: None,
) -> ValidationResult | None:
    """Put the comparison first among the stages, and its summary in `run`.

    `last` is a findings.json. `model_of` validates the model of an MLflow run on this audit's rows, and that
    validation is returned.
    """
    _compare_findings(result, last)
    same_outcome = last["data"]["scale"] == result.data.scale and all(
        last["study"].get(name, result.study[name]) == result.study[name] for name in (*_OUTCOME, *_AT_RISK)
    )
    if "change" not in result.run or not same_outcome or last["data"]["digest"] == result.data.digest:
        return None
    stage = result.stages[0]
    try:
        previous = model_of(last["run"]["mlflow_run_id"])
    except InputError as error:
        stage.notes.insert(0, f"The previous model cannot score these rows. {error.public}")
        return None
    if previous is None:
        return None
    causes = [cause.reason for cause in previous.causes]
    result.run["change"]["model"] = {"status": previous.status, "causes": causes}
    stage.metrics["model_alerts"] = sum(check.status == "alert" for check in previous.checks)
    stage.tables["previous_model"] = pd.DataFrame(
        [(check.status, check.reason, check.p_adjusted) for check in previous.causes or previous.headlines],
        columns=["status", "the previous model on these rows", "p_adjusted"],
    )
    if causes:
        moved = "has moved" if previous.status == "alert" else "may have moved"
        lead = f"The previous model {moved} on these rows ({previous.status})."
        stage.notes.insert(0, " ".join([lead, *causes[:_MOST_CAUSES]]))
    else:
        stage.notes.append(f"The previous model passes {len(previous.checks)} checks on these rows.")
    return previous


def _compare_findings(result: AuditResult, last: dict[str, Any]) -> None:
    since = f"the run of {last['run']['started'][:16].replace('T', ' ')} UTC"
    earlier = {stage["name"] for stage in last["stages"]}
    ran = [stage.stage for stage in _comparable(result) if stage.stage != "prepare"]
    if not ran:
        return
    unmatched = [name for name in ran if name not in earlier]
    other_outcome = any(last["study"].get(name) != result.study[name] for name in _OUTCOME)
    if other_outcome or unmatched == ran:
        why = "had another outcome" if other_outcome else "ran other stages"
        result.stages.insert(0, StageResult("change", notes=[f"Not compared: {since} {why}."]))
        return

    changes = compare(*_snapshots(result, last), result.study["alpha"])
    same_data = last["data"]["digest"] == result.data.digest
    real = [] if same_data else [change for change in changes if change.real]
    if same_data:
        notes = [f"The data are the same as in {since}."]
    elif real:
        notes = [f"The findings have changed since {since}, by more than sampling noise: {_named(real)}."]
    else:
        notes = [f"No change since {since} exceeds sampling noise among the findings."]
    if not same_data:
        notes[0] += f" That run had {last['data']['rows']:,} rows, and this one has {result.data.rows:,}."
        notes.append(_compared(changes))
    new, lost = ([change for change in changes if change.what == what] for what in ("new", "lost"))
    notes.append(f"New: {_named(new)}. Lost: {_named(lost)}." if new or lost else "Nothing is new or lost.")
    if unmatched:
        notes.append(f"These stages did not run then, and are not compared: {', '.join(unmatched)}.")
    altered = [name for name, value in result.study.items() if last["study"].get(name, value) != value]
    if altered := [name for name in altered if name not in _INCIDENTAL]:
        notes.append(f"These settings also differ, and can move a verdict: {', '.join(altered)}.")

    shown = [change for change in changes if change.what != "kept" or change in real]
    rows = [_row(change, same_data) for change in shown]
    counts = {"new": len(new), "lost": len(lost), "beyond_noise": len(real)}
    tables = {"changes": pd.DataFrame(rows)} if rows else {}
    result.stages.insert(0, StageResult("change", tables=tables, metrics=dict(counts), notes=notes))
    result.run["change"] = {
        "since_mlflow_run_id": last["run"]["mlflow_run_id"],
        "real": bool(real),
        "changes": [
            {"kind": c.kind, "features": list(c.features), "change": row["change"], "beyond_noise": c in real}
            for c, row in zip(shown, rows, strict=True)
        ],
    }


def _compared(changes: list[Change]) -> str:
    tested = Counter(change.kind.replace("_", " ") for change in changes if change.p_adjusted is not None)
    listed = ", ".join(f"{kind} ({count})" for kind, count in tested.items()) or "none"
    untested = len(changes) - tested.total()
    rest = f" Another {untested} had nothing to be compared with." * bool(untested)
    return f"Only findings that hold in either run were compared: {listed}.{rest}"


def _comparable(result: AuditResult) -> list[StageResult]:
    """What a failure kept from being looked at has not been lost."""
    if any(stage.failure for stage in result.stages):
        return [stage for stage in result.stages if not (stage.failure or stage.skipped)]
    return result.stages


def _snapshots(result: AuditResult, last: dict[str, Any]) -> tuple[Snapshot, Snapshot]:
    """Of the stages that both audits ran. Every audit looks for leakage, and lists only what it finds."""
    before = {stage["name"]: stage["kinds"] for stage in last["stages"]}
    kinds = {"leakage"}
    for stage in _comparable(result):
        if stage.stage in before:
            kinds |= {*before[stage.stage], *(finding.kind for finding in stage.findings)}
    old = [_finding(record) for record in last["findings"] if record["kind"] in kinds]
    new = [finding for finding in result.findings if finding.kind in kinds]
    return (
        Snapshot(old, last["data"]["rows"], last["data"]["features"]),
        Snapshot(new, result.data.rows, result.data.features),
    )


def _finding(record: dict[str, Any]) -> Finding:
    interval = record["interval"]
    whole = tuple(interval) if interval and None not in interval else None
    return Finding(**{**record, "features": tuple(record["features"]), "interval": whole})


def _subject(change: Change) -> str:
    kind = change.kind.replace("_", " ")
    return f"{' × '.join(change.features)} ({kind})" if change.features else kind


def _named(changes: list[Change]) -> str:
    more = f" and {len(changes) - _MOST_NAMED} more" if len(changes) > _MOST_NAMED else ""
    return (", ".join(map(_subject, changes[:_MOST_NAMED])) or "none") + more


def _row(change: Change, same_data: bool) -> dict[str, Any]:
    tested = change.p_adjusted is not None and not same_data
    return {
        "finding": _subject(change),
        "change": "reversed" if change.reverses else "moved" if change.what == "kept" else change.what,
        "beyond_noise": ("yes" if change.real else "no") if tested else "not tested",
        "p_adjusted": change.p_adjusted if tested else None,
        "before": change.before.verdict if change.before else "not listed",
        "now": change.after.verdict if change.after else "not listed",
        "effect_before": change.before.effect if change.before else None,
        "effect_now": change.after.effect if change.after else None,
    }
