"""What a stage hands back. These records are plain data, and hold no row of the user's table."""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

Kind = Literal[
    "leakage",
    "seed_stability",
    "cyclical_bins",
    "interaction",
    "modifier",
    "representation",
    "region",
    "subset",
    "nonlinearity",
    "exclusion",
]
Verdict = Literal["holds", "unsupported", "inconclusive"]
VERDICTS: tuple[Verdict, ...] = ("holds", "inconclusive", "unsupported")
"""In the order in which findings are listed."""


@dataclass(frozen=True)
class Finding:
    """One claim and its verdict. `reason` is one plain sentence, and `details` is ready for JSON.

    `fact` is filled in for findings.json, since it follows from all the findings: see `facts.facts_of`.
    """

    kind: Kind
    features: tuple[str, ...]
    verdict: Verdict
    reason: str
    effect: float | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    details: dict[str, Any] = field(default_factory=dict)
    fact: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class ModelScore:
    """A model's score on rows that it was not built from. `details` holds further metrics."""

    name: str
    metric: str
    score: float
    interval: tuple[float, float]
    details: dict[str, Any] = field(default_factory=dict)


@dataclass
class StageResult:
    """Everything that one stage found.

    tables:  written as `<stage>/<name>.csv`.
    metrics: logged to MLflow. Names are stable across tables, so they never hold a column's name.
    notes:   sentences on what was sampled or shortlisted.
    plots:   aggregates for the report's figures.
    files:   further outputs, by their path below the output folder.
    skipped: why the stage does not apply, if it does not.
    failure: why the stage did not finish, in one sentence, if it did not.
    """

    stage: str
    findings: list[Finding] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    plots: dict[str, Any] = field(default_factory=dict)
    models: list[ModelScore] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    skipped: str | None = None
    failure: str | None = None

    def holding(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict == "holds"]


@dataclass(frozen=True)
class ColumnRole:
    """What a column is used as (target, number, category, set aside and so on), and why."""

    name: str
    role: str
    reason: str = ""


@dataclass(frozen=True)
class Baseline:
    """The rows before any model.

    follow_up:  the median time to an event or to censoring.
    groups:     the rows on each side of the outcome.
    by_outcome: a feature, what is described, and then a cell for each group.
    detectable: the least interaction, on the link scale and between quartiles, that is likely to be found.
    """

    events: int | None
    follow_up: str | None
    groups: dict[str, int]
    by_outcome: list[list[str]]
    detectable: float | None


@dataclass
class DataSummary:
    """The table as it was understood. `rows` counts the rows that have a target."""

    rows: int
    digest: str
    target: str
    target_kind: str
    scale: str
    features: list[str]
    roles: list[ColumnRole]
    rows_without_target: int
    holdout_rows: int
    notes: list[str] = field(default_factory=list)
    baseline: Baseline | None = None


@dataclass
class AuditResult:
    """A whole audit. `study` holds every setting as resolved, and `command` reproduces it."""

    study: dict[str, Any]
    data: DataSummary
    stages: list[StageResult]
    run: dict[str, Any] = field(default_factory=dict)
    command: str = ""

    @property
    def findings(self) -> list[Finding]:
        return [finding for stage in self.stages for finding in stage.findings]

    @property
    def models(self) -> list[ModelScore]:
        return [model for stage in self.stages for model in stage.models]
