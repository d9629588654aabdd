"""A validation's page: the status and its causes, then a section for each kind of check."""

from collections.abc import Iterable

import pandas as pd

from ..kernels.findings import StageResult
from ..kernels.validation.checks import LEVELS, Check, ValidationResult
from . import figures, validation_figures, wording
from .blocks import Block, Fold, Heading, Plot, Section, Table, Text
from .page import Part, rendered

_MOST_CAUSES = 8
_MOST_PANELS = 6
_MOST_IN_A_FOREST = 15
_NAMES = wording.METRICS | {
    "score_psi": "score PSI",
    "feature_psi": "PSI",
    "missing_rate": "missing",
    "unseen_rate": "unseen level",
    "out_of_range_rate": "out of range",
    "observed_to_expected": "observed / expected",
    "observed_minus_expected": "observed − expected",
    "brier": "Brier score",
    "gini": "Gini",
    "ks": "KS",
    "rmse": "RMSE",
    "mae": "MAE",
}
_FEATURE_CHECKS = ("feature_psi", "missing_rate", "unseen_rate", "out_of_range_rate")
_SHIFTED = (
    "The rows differ from those that the model was developed on. "
    "The population stability index (PSI) measures such a shift."
)
_REFERENCES = {"observed_to_expected": 1.0, "observed_minus_expected": 0.0, "calibration_slope": 1.0}


def build(result: ValidationResult) -> tuple[str, dict[str, dict[str, bytes]]]:
    """The page, and its figures by section and file name."""
    with figures.house_style():
        sections = {
            "stability": _stability(result),
            "performance": _performance(result),
            "terms": _terms(result),
            "groups": _groups(result),
            "rival": _rival(result),
        }
        parts = [Part(StageResult(name), section) for name, section in sections.items() if section]
        headlines = [
            (_name(c.check), wording.estimate(c.value, c.interval), c.status) for c in result.headlines
        ]
        return rendered(
            "validation.html",
            parts,
            result=result,
            answer=_answer(result),
            overall=_overall(result) if result.causes else "",
            causes=result.causes[1:_MOST_CAUSES],
            further=_reasons(result.causes[_MOST_CAUSES:]),
            headlines=Table(pd.DataFrame(headlines, columns=["check", "value (95% interval)", "status"]), ""),
        )


def _name(check: str) -> str:
    return _NAMES.get(check, check.replace("_", " "))


def _answer(result: ValidationResult) -> str:
    if result.causes:
        return result.causes[0].reason
    if not result.checks:
        return "Nothing could be checked."
    if not result.data["rows_with_outcome"]:
        return "The rows look like those that the model was developed on. Its performance was not checked."
    return "No check shows a change that is both material and beyond noise."


def _overall(result: ValidationResult) -> str:
    """Whether it is the rows that changed, or the model's performance on them."""
    performance = [check for check in result.headlines if check.check != "score_psi"]
    failing = [_name(check.check) for check in performance if check.status != "ok"]
    stable = all(cause.check not in ("score_psi", *_FEATURE_CHECKS) for cause in result.causes)
    sentences = [] if stable else [_SHIFTED]
    if failing:
        sentences.append(f"Its performance is off in {wording.listed(failing)}.")
    elif performance:
        sentences.append("No loss of overall performance was shown.")
    else:
        sentences.append("Its performance was not checked.")
    return " ".join(sentences)


def _with_interval(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """The columns `low` and `high` join the one that they bound."""
    if not {name, "low", "high"} <= {*table}:
        return table
    rows = table[[name, "low", "high"]].to_numpy(float)
    worded = [wording.ABSENT if pd.isna(value) else wording.estimate(value, ends) for value, *ends in rows]
    table = table.drop(columns=["low", "high"]).assign(**{name: worded})
    return table.rename(columns={name: f"{name} (95% interval)"})


def _reasons(checks: Iterable[Check]) -> Table:
    rows = [(c.status, c.reason, wording.span(c.interval), c.p_adjusted) for c in checks]
    return Table(pd.DataFrame(rows, columns=["status", "check", "95% interval", "p_adjusted"]), "")


def _worst(checks: Iterable[Check]) -> str:
    return min((check.status for check in checks), key=LEVELS.index, default="ok")


def _stability(result: ValidationResult) -> Section | None:
    if (score := result.find("score_psi")) is None:
        return None
    bins, moves = result.tables.get("feature_bins"), result.tables.get("moves")
    panels = {f"The score (PSI {score.value:.2f})": result.tables["score_bins"]}
    blocks: list[Block] = []
    if bins is not None and moves is not None:
        checks = {
            name: [c for kind in _FEATURE_CHECKS if (c := result.find(kind, name))] for name in moves.feature
        }
        rows = [_feature_row(name, own) for name, own in checks.items()]
        rows.sort(key=lambda row: LEVELS.index(row["status"]))
        panels |= {row["feature"]: bins[bins.feature == row["feature"]] for row in rows[: _MOST_PANELS - 1]}
        caption = (
            "Each feature against development. A population stability index (PSI) under 0.10 is stable, "
            "and one over 0.25 is a large shift."
        )
        shown = moves.head(_MOST_IN_A_FOREST)
        shifts = {"shift in its mean contribution, on the link scale": (shown[["shift", "low", "high"]], 0.0)}
        blocks = [
            Table(pd.DataFrame(rows, columns=["feature", "status", *map(_name, _FEATURE_CHECKS)]), caption),
            Heading("Which features moved the score"),
            Plot(
                "moves",
                validation_figures.estimates(shown.feature.tolist(), shifts),
                "The shifts add up to that in the mean score. A pair's is shared by its two features.",
            ),
        ]
    caption = "The share of rows in each bin of the score, on the link scale, and of the leading features."
    method = (
        "The population stability index (PSI) compares shares of rows in the development sample's deciles or "
        "common levels, with missing values as a bin of their own. The evidence is a two-sample "
        "likelihood-ratio test, on the effective number of independent rows."
    )
    return Section(
        "Stability", [Plot("bins", validation_figures.distributions(panels), caption), *blocks], method
    )


def _feature_row(name: str, checks: list[Check]) -> dict[str, str]:
    row = {"feature": name, "status": _worst(checks)}
    for check in checks:
        index = "{:.2f} ({:.2f} to {:.2f})".format(check.value, *check.interval)
        row[_name(check.check)] = index if check.check == "feature_psi" else f"{check.value:.1%}"
    return row


def _performance(result: ValidationResult) -> Section | None:
    if not (checks := [check for check in result.headlines if check.check != "score_psi"]):
        return None
    tables, what = result.tables, result.model["forecast"]
    measures = [
        f"{_name(name)} {wording.estimate(*vars(own).values())}"
        for name, own in result.measures.items()
        if name not in ("observed", "expected")
    ]
    blocks: list[Block] = [_reasons(checks), *[Text(f"Also: {'; '.join(measures)}.")] * bool(measures)]
    if "calibration" in tables:
        figure = validation_figures.calibration(
            tables["calibration"], tables["bands"], tables.get("cutoffs"), what
        )
        caption = (
            "A smooth curve with its 95% band, and a point for each band below. The dashed line is perfect."
        )
        blocks.append(Plot("calibration", figure, f"{caption} {result.model['meaning']}".strip()))
    if "bands" in tables:
        statuses = [check.status for check in result.checks if check.check.startswith("band_")]
        caption = "The rows in bands by forecast. Each p-value is for that band alone."
        blocks.append(
            Table(
                _with_interval(_with_interval(tables["bands"], "ratio"), "difference").assign(
                    status=statuses
                ),
                caption,
            )
        )
    if "cutoffs" in tables:
        caption = "A row is flagged if its risk reaches the cut-off. Net benefit is in true positives a row."
        blocks.append(Fold("The cut-offs", [Table(tables["cutoffs"], caption, 20)]))
    method = (
        "Discrimination and the calibration slope are compared with the audit's held-out ones. "
        "Standard errors come from influence functions (DeLong's, for an AUC), summed over any groups and "
        "time blocks. For survival, observed risk is Kaplan and Meier's or Aalen and Johansen's."
    )
    return Section("Performance", blocks, method)


def _terms(result: ValidationResult) -> Section | None:
    if (table := result.tables.get("terms")) is None:
        return None
    statuses = {c.subject: c.status for c in result.checks if c.check.endswith("_replication")}
    caption = (
        "A multiplier of 1 means that the new rows ask for just the model's effect, and 0 for none. Size is "
        "the standard deviation of what the term adds. One that is not confirmed may only need more rows."
    )
    method = (
        "Each pair, and what each curve adds to a straight line, is one column with the model's own shape. "
        "It replicates if a score test finds it beside the other terms, after Holm's adjustment."
    )
    text = Text(f"Borne out by these rows: {(table.result == 'replicates').sum()} of {len(table)}.")
    return Section(
        "Pairs and curves",
        [text, Table(_with_interval(table, "multiplier").assign(status=table.term.map(statuses)), caption)],
        method,
    )


def _groups(result: ValidationResult) -> Section | None:
    if (table := result.tables.get("groups")) is None:
        return None
    by, own = result.study["by"], [c for c in result.checks if c.check.startswith(("group_", "approval_"))]
    ends = {n: table[[n, f"{n}_low", f"{n}_high"]] for n in table if f"{n}_low" in table}
    worded = {
        _name(name): [
            wording.ABSENT if pd.isna(value) else wording.estimate(value, span)
            for value, *span in columns.to_numpy()
        ]
        for name, columns in ends.items()
    }
    approval = worded.pop("approval ratio")
    statuses = [_worst(c for c in own if c.subject == group) for group in table.group]
    first = pd.DataFrame({"group": table.group, "rows": table.rows, "status": statuses} | worded)
    rates = {
        "flagged": table.flag_rate.map(wording.percent),
        "approved": (1 - table.flag_rate).map(wording.percent),
    }
    second = pd.DataFrame(
        {"group": table.group, **rates, "flag ratio": table.flag_ratio, "approval ratio": approval}
    )
    caption = (
        f"Rows are flagged from {table.cutoff.iloc[0]:g} (--cutoff sets it), "
        "and approved below it. The ratios are to the named group that is flagged least."
    )
    blocks: list[Block] = [Table(first, f"By {by}, with 95% intervals."), Table(second, caption)]
    if panels := {
        _name(n): (columns, _REFERENCES.get(n)) for n, columns in ends.items() if n != "approval_ratio"
    }:
        blocks.insert(
            0,
            Plot(
                "groups",
                validation_figures.estimates(table.group.tolist(), panels),
                "Each group's checks. A dashed line marks perfect calibration.",
            ),
        )
    method = (
        "Each group is checked as all the rows are. Only observed against expected, and the score's PSI in a "
        "period of time, can raise an alert. An approval ratio under four fifths at --cutoff is watched."
    )
    return Section(f"By {by}", blocks, method)


def _rival(result: ValidationResult) -> Section | None:
    if (table := result.tables.get("rival")) is None:
        return None
    checks = [check for check in result.checks if check.check.endswith("_minus_rival")]
    caption = f"The model minus {checks[0].subject}, on the same rows, with 95% intervals."
    method = "The rival is never refitted or recalibrated. The intervals are of the paired differences."
    return Section("The rival", [Table(table.assign(status=[c.status for c in checks]), caption)], method)
