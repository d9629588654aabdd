"""One finding, with one plain reason, for each curve and each exclusion.

A curve's effect is its `departure` from a line, on the link scale. An exclusion's effect is the feature's
share of what the model explains, and its interval runs from 0 to the bound. details: `status`, `screened`
(the screen of SHAP values named it) and `looked_real`.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..findings import VERDICTS, Finding, Kind, Verdict
from ..pairs.verdict import verdict as pair_verdict
from .confirm import Confirmation

_VARIES = "differs over follow-up or between grades"


def curve_findings(found: Confirmation, screened: Collection[str]) -> list[Finding]:
    failing = set(found.proportionality.feature[found.proportionality.fails])
    needless = set(found.exclusions.feature[found.exclusions.status == "passes"])
    findings = []
    for row in found.curves.itertuples():
        verdict, reason = _curve(row, row.feature in screened, row.feature in failing)
        numbers = {"effect": row.departure, "p_value": row.p_value, "p_adjusted": row.p_adjusted}
        findings.append(_finding("nonlinearity", row, verdict, reason, screened, numbers))
        # The SHAP values of a feature without an effect are noise, which nearly always bends.
        findings[-1].details["looked_real"] &= row.feature not in needless
    return sorted(findings, key=lambda f: (VERDICTS.index(f.verdict), -(f.effect or 0)))


def exclusion_findings(
    found: Confirmation, screened: Collection[str], holding_pairs: Sequence[Sequence[str]]
) -> list[Finding]:
    findings = []
    for row in found.exclusions.itertuples():
        pair = next((" × ".join(pair) for pair in holding_pairs if row.feature in pair), None)
        verdict, reason = _exclusion(row, found.margin, pair)
        numbers = {"effect": row.share, "p_value": row.p_value, "p_adjusted": row.p_adjusted}
        interval = None if np.isnan(row.share_high) else (0.0, float(row.share_high))
        findings.append(_finding("exclusion", row, verdict, reason, screened, numbers, interval))
    return sorted(findings, key=lambda f: (VERDICTS.index(f.verdict), f.interval[1] if f.interval else 2))


def pair_findings(table: pd.DataFrame, named: Sequence[tuple[str, str]]) -> list[Finding]:
    """For saved SHAP values, where no learner can be refitted: being `named` by the screen is the vote.

    `table` is the conditional test's.
    """
    rows = {frozenset((row.feature_a, row.feature_b)): row for row in table.itertuples()}
    screened = {frozenset(pair): pair for pair in named}
    entered = table[table.entered.notna()]
    pairs = {
        frozenset(pair): pair for pair in zip(entered.feature_a, entered.feature_b, strict=True)
    } | screened
    findings = []
    for key, pair in pairs.items():
        row = rows.get(key)
        status = "absent" if row is None else row.status
        if status == "passes" and key in screened:
            decided, reason = "holds", "The screen names this pair, and the outcome needs it beside the rest."
        elif status == "passes":
            decided, reason = "inconclusive", "The outcome needs this pair, but the screen does not name it."
        elif row is None:
            decided, reason = "unsupported", "On the outcome, this pair is not among the most promising."
        else:
            decided, reason = pair_verdict(row, None, 1, None)
        numbers = {} if row is None else _known({"p_value": row.p_value, "p_adjusted": row.p_adjusted})
        details = {
            "status": status,
            "screened": key in screened,
            "looked_real": key in screened and decided != "holds",
        }
        findings.append(Finding("interaction", pair, decided, reason, details=details, **numbers))
    return sorted(findings, key=lambda f: VERDICTS.index(f.verdict))


def unconfirmed(
    exclusion: Sequence[str], nonlinear: Sequence[str], pairs: Sequence[tuple[str, str]]
) -> list[Finding]:
    """What the screen names, when there is no outcome to test it on."""
    reason = (
        "A candidate only: it shows in one fitted model's SHAP values, and was not tested on the outcome."
    )
    named: dict[Kind, Sequence[tuple[str, ...]]] = {
        "interaction": pairs,
        "nonlinearity": [(name,) for name in nonlinear],
        "exclusion": [(name,) for name in exclusion],
    }
    return [
        Finding(kind, features, "inconclusive", reason, details={"status": "candidate", "screened": True})
        for kind, own in named.items()
        for features in own
    ]


def _known(numbers: dict[str, float]) -> dict[str, Any]:
    return {name: float(value) for name, value in numbers.items() if not np.isnan(value)}


def _finding(
    kind: Kind,
    row: Any,
    verdict: Verdict,
    reason: str,
    screened: Collection[str],
    numbers: dict[str, float],
    interval: tuple[float, float] | None = None,
) -> Finding:
    named = row.feature in screened
    doubted = named and verdict != "holds" and row.status != "kept"
    details = {"status": row.status, "screened": named, "looked_real": doubted}
    return Finding(
        kind, (row.feature,), verdict, reason, interval=interval, details=details, **_known(numbers)
    )


def _curve(row: Any, screened: bool, varies: bool) -> tuple[Verdict, str]:
    if row.status == "passes":
        average = f", though it is an average, since the effect {_VARIES}" if varies else ""
        return "holds", f"The outcome needs a curve beside the other features and the pairs{average}."
    if row.status == "pair":
        rival = f"{row.rival_a} × {row.rival_b}"
        return (
            "inconclusive",
            f"The outcome needs this curve or the pair {rival}, and the data cannot say which.",
        )
    if row.status == "proportionality":
        return "inconclusive", (
            "The curve may stem from effects that are not proportional, or from many tied times: "
            "it fades once they may differ over follow-up or between grades."
        )
    if row.status == "shared":
        return "inconclusive", "The outcome needs a curve here or in a feature like it, and cannot say which."
    if row.status == "crowded":
        return (
            "inconclusive",
            "The curve has support, but was not among the strongest, which were tested in full.",
        )
    if screened:
        return "unsupported", "Its SHAP values bend, but the outcome gives no sound evidence against a line."
    return "unsupported", "The outcome gives no sound evidence against a straight line."


def _exclusion(row: Any, margin: float, pair: str | None) -> tuple[Verdict, str]:
    if row.status == "kept":
        return "unsupported", "It is named in --keep, so it is never excluded."
    if row.status == "paired" and pair:
        return "unsupported", f"The outcome needs it in the pair {pair}."
    if row.status == "paired":
        return "inconclusive", "It is part of a pair that the outcome may need."
    if row.status == "needed":
        return "unsupported", "The outcome needs it beside the other features."
    if row.status == "proportionality":
        return "inconclusive", (
            f"Its effect may not be proportional: one that {_VARIES} can cancel on average."
        )
    if row.status == "hinted":
        return "inconclusive", "The outcome shows signs of needing it, though too weak to be sure of."
    if row.status == "absorbed":
        return "inconclusive", (
            "Other features can stand in for it in these few groups or times, and may not in new ones."
        )
    if row.status == "together":
        return "inconclusive", "It adds little alone, but too much together with those already excluded."
    if np.isnan(row.share_high):
        return "inconclusive", "The model explains too little of the outcome to measure a share of it."
    bound = f"{np.ceil(1000 * row.share_high) / 10:g}% of what the model explains"
    if row.status == "passes":
        return "holds", f"Beside the features that stay, it adds at most {bound}."
    return (
        "inconclusive",
        f"No effect shows, but it could add up to {bound}, and the limit is {100 * margin:g}%.",
    )
