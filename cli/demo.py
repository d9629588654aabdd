"""`holdsup demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ..flows.study import Study
from ..kernels.errors import InputError
from . import audit, flags, terminal

if TYPE_CHECKING:
    import pandas as pd

    from ..kernels.findings import Finding

# The kind of finding, its features, whether the claim is true, and why.
_TRUTH = [
    ("interaction", {"age", "income"}, True, "age × income is a real interaction"),
    ("interaction", {"age", "loan_amount"}, False, "age × loan_amount is a decoy: the amount follows income"),
    ("cyclical_bins", {"hour"}, True, "risk is higher from 22:00 to 02:59"),
    ("cyclical_bins", {"month"}, False, "month does nothing"),
]
_STAGES = {"interaction": "interactions", "cyclical_bins": "bins"}


@flags.taking(Study, {"Run": flags.RUN})
def command(
    table: Annotated[
        Literal["credit", "health"],
        typer.Argument(help="credit: simulated loans. health: the RAND Health Insurance Experiment."),
    ] = "credit",
    **given: Any,
) -> None:
    """Audit a simulated credit portfolio whose truth is known, or a real health table."""
    from ..flows.prepare import prepare

    data, settings = _credit() if table == "credit" else _health()
    study = flags.study_from(given | settings)
    # The table is saved, so that the command in the report reproduces the audit.
    path = Path(study.out).expanduser() / f"demo-{table}.csv"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        data.to_csv(path, index=False)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another folder with --out.") from None
    result = audit.run(prepare(path, study))
    ran = {stage.stage for stage in result.stages if not (stage.skipped or stage.failure)}
    if table == "credit" and (rows := beside_truth(result.findings, ran)):
        terminal.show_table(["The known truth", "Verdict", ""], rows)
    audit.finish(result, study)


def _credit() -> tuple["pd.DataFrame", dict[str, Any]]:
    from ..kernels.portfolio import credit_portfolio

    return credit_portfolio(), {"target": "default", "cyclical": ["hour=24,month=12"]}


def _health() -> tuple["pd.DataFrame", dict[str, Any]]:
    """Visits to a doctor, one row a person and year (RAND Corporation, public domain)."""
    from statsmodels.datasets import randhie

    visits = randhie.load_pandas().data
    # The table has no identifiers, but a family's rows stand together and share the terms of its plan.
    plan = visits[["lncoins", "idp", "lpi", "fmde"]]
    family = (plan != plan.shift()).any(axis=1).cumsum()
    return visits.assign(family=family), {"target": "mdvis", "group": "family"}


def beside_truth(findings: list["Finding"], stages: set[str]) -> list[list[str]]:
    """For each known fact that the stages looked at: the fact, the verdict, and whether they agree."""
    rows = []
    for kind, features, real, fact in _TRUTH:
        if _STAGES[kind] in stages:
            about = (f.verdict for f in findings if f.kind == kind and set(f.features) == features)
            verdict = next(about, "not found")
            rows.append(
                [fact, verdict, "right" if (verdict == "holds") == real else "missed" if real else "WRONG"]
            )
    if "interactions" in stages:
        named = [features for _, features, _, _ in _TRUTH]
        held = [f for f in findings if f.kind == "interaction" and f.verdict == "holds"]
        others = sum(set(finding.features) not in named for finding in held)
        rows.append(["no other pair interacts", f"{others or 'none'} held", "WRONG" if others else "right"])
    return rows
