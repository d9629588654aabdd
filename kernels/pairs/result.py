"""The evidence on all pairs, as findings, tables and data for figures.

tables:
    pairs:   one row a tested pair: the conditional test, single-fit strength, votes, gain and verdict.
    votes:   one row a voted pair and learner: magnitude, null mean, p-values, bootstrap spread and term AUC.
    ranking: pairs by the first learner's single-fit strength.
plots:
    strength: features x features frame of the first learner's mean absolute interaction values.
    shapes:   {(a, b): Shape} for the pairs that hold.
    draws:    {(a, b): {learner: {"observed": float, "null": array, "bootstrap": array}}} for voted pairs.
details of a finding: the test's `status` and `p_alone`, `looked_real`, and for a voted pair `votes`,
    `learners`, `vote_ratio`, `unanimous`, `strength`, `term_auc` and, if it holds, the shape's `contrast`.
A finding's effect is the share of the additive model's held-out loss that the pair removes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from ..findings import VERDICTS, Finding, StageResult
from . import Names
from .gain import Gain
from .shape import Shape
from .verdict import verdict
from .vote import Vote

_RANKED = 1000


@dataclass(frozen=True)
class Ballot:
    """One learner on the voted pairs. null and bootstrap are (draws, pairs), and the rest (pairs,)."""

    learner: str
    observed: np.ndarray
    null: np.ndarray
    bootstrap: np.ndarray
    term_auc: np.ndarray
    votes: list[Vote]


@dataclass(frozen=True)
class Evidence:
    screen: pd.DataFrame
    strength: pd.DataFrame
    voted: list[Names]
    ballots: list[Ballot]
    gains: dict[Names, Gain]
    shapes: dict[Names, Shape]
    alpha: float
    few_clusters: int | None = None


def ranking(strength: pd.DataFrame) -> pd.DataFrame:
    a, b = np.triu_indices(len(strength), 1)
    pairs = {
        "feature_a": strength.index[a],
        "feature_b": strength.index[b],
        "strength": strength.to_numpy()[a, b],
    }
    return pd.DataFrame(pairs).sort_values("strength", ascending=False, kind="stable", ignore_index=True)


def summarise(evidence: Evidence) -> StageResult:
    ambiguous = evidence.screen[evidence.screen.status == "ambiguous"][::-1].itertuples()
    twins: dict[Any, str] = {(r.rival_a, r.rival_b): f"{r.feature_a} × {r.feature_b}" for r in ambiguous}
    findings = sorted(
        (_finding(row, evidence, twins) for row in evidence.screen.itertuples()),
        key=lambda f: (VERDICTS.index(f.verdict), f.effect is None, -(f.effect or 0)),
    )
    holding = [finding for finding in findings if finding.verdict == "holds"]
    draws = {
        pair: {
            b.learner: {
                "observed": float(b.observed[k]),
                "null": b.null[:, k],
                "bootstrap": b.bootstrap[:, k],
            }
            for b in evidence.ballots
        }
        for k, pair in enumerate(evidence.voted)
    }
    return StageResult(
        "interactions",
        findings,
        tables={
            "pairs": _pairs_table(findings, evidence),
            "votes": _votes_table(evidence),
            "ranking": ranking(evidence.strength).head(_RANKED),
        },
        metrics={
            "pairs_tested": len(findings),
            "pairs_voted_on": len(evidence.voted),
            "loss_removed": sum(finding.effect or 0 for finding in holding),
        },
        plots={
            "strength": evidence.strength,
            "shapes": {f.features: evidence.shapes[f.features[0], f.features[1]] for f in holding},
            "draws": draws,
        },
    )


def _finding(row: Any, evidence: Evidence, twins: dict[Names, str]) -> Finding:
    pair = row.feature_a, row.feature_b
    learners, votes = len(evidence.ballots), None
    details: dict[str, Any] = {"status": row.status, "p_alone": _number(row.p_alone)}
    if pair in evidence.voted:
        k = evidence.voted.index(pair)
        votes = sum(ballot.votes[k].won for ballot in evidence.ballots)
        details |= {
            "votes": votes,
            "learners": learners,
            "vote_ratio": votes / learners,
            "unanimous": votes == learners,
            "strength": float(evidence.ballots[0].observed[k]),
            "term_auc": _number(np.mean([ballot.term_auc[k] for ballot in evidence.ballots])),
        }
    twin = twins.get(pair) if pd.isna(row.entered) else None
    decided, reason = verdict(row, votes, learners, twin, evidence.few_clusters)
    details["looked_real"] = decided == "inconclusive" or (
        decided == "unsupported" and 2 * (votes or 0) > learners
    )
    if decided == "holds":
        details["contrast"] = evidence.shapes[pair].contrast
    gain = evidence.gains.get(pair)
    effect, interval = (gain.share, (gain.low, gain.high)) if gain else (None, None)
    return Finding(
        "interaction", pair, decided, reason, effect, interval, row.p_value, _number(row.p_adjusted), details
    )


def _number(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)


def _pairs_table(findings: list[Finding], evidence: Evidence) -> pd.DataFrame:
    rows = [
        {
            "feature_a": finding.features[0],
            "feature_b": finding.features[1],
            "verdict": finding.verdict,
            "gain": finding.effect,
            "gain_low": finding.interval and finding.interval[0],
            "gain_high": finding.interval and finding.interval[1],
            "strength": evidence.strength.loc[finding.features],
        }
        | {name: finding.details.get(name) for name in ("votes", "vote_ratio", "unanimous", "term_auc")}
        for finding in findings
    ]
    return pd.DataFrame(rows).astype({"votes": "Int64"}).merge(evidence.screen, on=["feature_a", "feature_b"])


def _votes_table(evidence: Evidence) -> pd.DataFrame:
    tables = []
    for ballot in evidence.ballots:
        votes = pd.DataFrame(ballot.votes)
        low, high = np.quantile(ballot.bootstrap, [evidence.alpha / 2, 1 - evidence.alpha / 2], axis=0)
        columns = {
            "learner": ballot.learner,
            "magnitude": ballot.observed,
            "null_mean": ballot.null.mean(axis=0),
            "null_draws": votes.draws,
            "p_value": votes.p_value,
            "p_bh": false_discovery_control(votes.p_value),
            "vote": votes.won,
            "bootstrap_sd": ballot.bootstrap.std(axis=0, ddof=1),
            "bootstrap_low": low,
            "bootstrap_high": high,
            "term_auc": ballot.term_auc,
        }
        tables.append(pd.DataFrame(evidence.voted, columns=["feature_a", "feature_b"]).assign(**columns))
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
