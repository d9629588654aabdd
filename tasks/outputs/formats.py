"""An audit as files: strict JSON at full precision, and CSV that a spreadsheet will not execute."""

import csv
import dataclasses
import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...kernels.facts import fact_names
from ...kernels.findings import AuditResult, Finding, StageResult
from ...kernels.validation.checks import Check, ValidationResult

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d*\.?\d+([eE][+-]?\d+)?")
# Text that needs no look at each cell.
_HARMLESS = r"[0-9A-Za-z]|$|-[0-9]*\.?[0-9]+$"
_COLUMNS = ["kind", "features", "verdict", "reason", "effect", "low", "high", "p_value", "p_adjusted"]


def plain(value: Any) -> Any:
    """As JSON's own types. A number that is not finite becomes null."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if value is pd.NA or value is pd.NaT else str(value)


def json_bytes(value: Any) -> bytes:
    return (json.dumps(plain(value), indent=1, allow_nan=False, ensure_ascii=False) + "\n").encode()


def labelled(frame: pd.DataFrame) -> pd.DataFrame:
    """With the index as a column, unless it only numbers the rows."""
    numbered = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    return frame if numbered else frame.reset_index(allow_duplicates=True)


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Text that would start a formula gets a leading apostrophe."""
    frame = labelled(frame)
    table = frame.astype(object)
    for at, (_, column) in enumerate(frame.items()):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            continue
        harmless = isinstance(column.dtype, pd.StringDtype) and column.dropna().str.match(_HARMLESS).all()
        if not harmless:
            table.isetitem(at, table.iloc[:, at].map(_inert))
    table.columns = [_inert(str(name)) for name in table.columns]
    # Quoted, a cell stays whole in spreadsheets that also split at semicolons and tabs.
    return table.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").encode()


def _inert(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def findings_table(findings: Sequence[Finding]) -> pd.DataFrame:
    rows = []
    for finding in findings:
        claim = (finding.kind, " × ".join(finding.features), finding.verdict, finding.reason)
        low, high = finding.interval or (None, None)
        rows.append((*claim, finding.effect, low, high, finding.p_value, finding.p_adjusted))
    return pd.DataFrame(rows, columns=_COLUMNS)


def findings_document(result: AuditResult) -> dict[str, Any]:
    stages = [
        {
            "name": stage.stage,
            "skipped": stage.skipped,
            "kinds": sorted({finding.kind for finding in stage.findings}),
            "notes": stage.notes,
            "settings": stage.settings,
            "metrics": stage.metrics,
        }
        for stage in result.stages
    ]
    return {
        "format": 1,
        "study": result.study,
        "data": result.data,
        "run": result.run,
        "command": result.command,
        "findings": [
            dataclasses.replace(finding, fact=fact)
            for finding, fact in zip(result.findings, fact_names(result.findings), strict=True)
        ],
        "models": result.models,
        "stages": stages,
    }


def stage_tables(stage: StageResult) -> dict[str, bytes]:
    return {f"{name}.csv": csv_bytes(table) for name, table in stage.tables.items()}


def audit_files(result: AuditResult) -> dict[str, bytes]:
    """Every output but the report, by its path below the output folder."""
    files = {}
    for stage in result.stages:
        files |= {f"{stage.stage}/{name}": content for name, content in stage_tables(stage).items()}
        files |= stage.files
    files["findings.csv"] = csv_bytes(findings_table(result.findings))
    files["findings.json"] = json_bytes(findings_document(result))
    return files


def validation_files(result: ValidationResult) -> dict[str, bytes]:
    """Every output of a validation but the report."""
    checks = pd.DataFrame(plain(result.checks), columns=[field.name for field in dataclasses.fields(Check)])
    ends = pd.DataFrame(checks.pop("interval").tolist(), columns=["low", "high"])
    tables = result.tables | {"checks": pd.concat([checks.iloc[:, :3], ends, checks.iloc[:, 3:]], axis=1)}
    document = {"format": 1} | {name: own for name, own in vars(result).items() if name != "tables"}
    files = {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
    return files | {"validation.json": json_bytes(document)}
