"""The evidence on all pairs, as findings, tables and data for figures.

tables:
    pairs:   one row a tested pair: the conditional test, single-fit strength, votes, gain and verdict.
    votes:   one row a voted pair and learner: magnitude, null mean, p-values, bootstrap spread and term AUC.
    ranking: pairs by the first learner's single-fit strength.
plots:
    strength: features x features frame of the first learner's mean absolute interaction values.
    shapes:   {(a, b): Shape} for the pairs that hold.
    draws:    {(a, b): {learner: {"observed": float, "null": array, "bootstrap": array}}} for voted pairs.
details of a finding: the test's `status`, `p_alone` and `direction`, `looked_real`, and for a voted pair
    `votes`, `learners`, `vote_ratio`, `unanimous`, `strength`, `term_auc` and, if it holds, the `contrast`.
A finding's effect is the share of the additive model's held-out loss that the pair removes.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from ..findings import VERDICTS, Finding, StageResult
from ..inference.gain import Gain
from ..inference.status import Status
from ..model.term import Subset
from . import Names
from .magnitude import bootstrap_range
from .screen import PairTests
from .shape import Shape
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
class Interactions:
    tests: PairTests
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


def summarise(evidence: Interactions) -> StageResult:
    findings = sorted(
        (_finding(pair, evidence) for pair in evidence.tests.evidence),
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


def pair_finding(tests: PairTests, pair: Subset, *, looks_real: bool, few_clusters: int | None) -> Finding:
    """The verdict rests on the outcome. `looks_real` says whether a black box's SHAP values show the pair."""
    own = tests.evidence[pair]
    if own.status is Status.ABSENT and looks_real and few_clusters:
        own = replace(own, status=Status.FEW_CLUSTERS)
    how = " through missing values" if tests.through[pair] == "missing" else ""
    claim = f"The outcome needs this pair{how} beside flexible main effects and the other pairs"
    doubted = own.status.verdict == "inconclusive" or (
        own.status.verdict == "unsupported" and looks_real and own.status is not Status.COPY
    )
    details = {"p_alone": tests.alone.get(pair), "looked_real": doubted, "direction": tests.slopes.get(pair)}
    words = {"claim": claim, "clusters": few_clusters}
    return own.finding("interaction", tests.named(pair), tests.names, None, None, details, **words)


def _finding(pair: Subset, evidence: Interactions) -> Finding:
    names, learners, votes, details = evidence.tests.named(pair), len(evidence.ballots), 0, {}
    if names in evidence.voted:
        k = evidence.voted.index(names)
        votes = sum(ballot.votes[k].won for ballot in evidence.ballots)
        details = {
            "votes": votes,
            "learners": learners,
            "vote_ratio": votes / learners,
            "unanimous": votes == learners,
            "strength": float(evidence.ballots[0].observed[k]),
            "term_auc": _number(np.mean([ballot.term_auc[k] for ballot in evidence.ballots])),
        }
    found = pair_finding(
        evidence.tests, pair, looks_real=2 * votes > learners, few_clusters=evidence.few_clusters
    )
    if found.verdict == "holds":
        details["contrast"] = evidence.shapes[names].contrast
    if gain := evidence.gains.get(names):
        found = replace(found, effect=gain.share, interval=gain.interval(evidence.alpha))
    return replace(found, details=found.details | details)


def _number(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)


def _pairs_table(findings: list[Finding], evidence: Interactions) -> pd.DataFrame:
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
    return (
        pd.DataFrame(rows)
        .astype({"votes": "Int64"})
        .merge(evidence.tests.table(), on=["feature_a", "feature_b"])
    )


def _votes_table(evidence: Interactions) -> pd.DataFrame:
    tables = []
    for ballot in evidence.ballots:
        votes = pd.DataFrame(ballot.votes)
        low, high = bootstrap_range(ballot.bootstrap, evidence.alpha)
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
