"""The screen and the tests on the outcome, as one stage's findings, tables and data for figures.

tables: the screen's, by shap-recommender's file names; curves, exclusions and proportionality;
    pair_candidates: the screen's pairs, with their product-term tests, place in the budget and verdict;
    riley_budget: one row.
plots:  shapes: {feature: Shape} for the curves that hold or are in doubt. features: {name: Feature}.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..findings import Finding, StageResult
from ..sample import Sample
from . import selection
from .confirm import Confirmation
from .curves import MOST_REFITS
from .screen import Candidates
from .verdicts import curve_findings, exclusion_findings


@dataclass(frozen=True)
class Recommendations:
    """`pairs` are the findings that give each pair its verdict, and `filtered` is from `target_filter`."""

    sample: Sample
    candidates: Candidates
    confirmation: Confirmation
    pairs: Sequence[Finding]
    filtered: pd.DataFrame
    riley: dict[str, Any]


def summarise(
    evidence: Recommendations, *, top_k: int | None, budget: int | None, n_bins: int
) -> StageResult:
    """`budget` is the columns that pairs may take: by default, what Riley's criterion leaves."""
    found, candidates = evidence.confirmation, evidence.candidates
    holding = [pair.features for pair in evidence.pairs if pair.verdict == "holds"]
    curves = curve_findings(found, candidates.nonlinear)
    exclusions = exclusion_findings(found, candidates.exclusion, holding)
    curved, excluded = ([f.features[0] for f in own if f.verdict == "holds"] for own in (curves, exclusions))
    budget = int(evidence.riley["p_spare"]) if budget is None else budget
    widths = selection.column_counts(evidence.sample.features, evidence.sample.X, excluded, curved, n_bins)
    pairs = _pair_candidates(evidence, widths, top_k, budget)
    tables = {
        "curves": _with_verdicts(found.curves, curves),
        "exclusions": _with_verdicts(found.exclusions, exclusions),
        "proportionality": found.proportionality,
        "pair_candidates": pairs,
        "riley_budget": pd.DataFrame([evidence.riley]),
    }
    shown = [f.features[0] for f in curves if f.verdict != "unsupported"]
    notes = []
    if len(curves) > MOST_REFITS:
        notes.append(
            f"Of {len(curves):,} possible curves, the {MOST_REFITS} most promising were tested in full. "
            "The correction counts all of them."
        )
    return StageResult(
        "recommend",
        curves + exclusions,
        tables={name: table for name, table in (tables | candidates.tables).items() if len(table)},
        metrics={
            "curves": len(curved),
            "exclusions": len(excluded),
            "pair_candidates": len(pairs),
            "parameter_budget": evidence.riley["p_max"],
            "not_proportional": int(found.proportionality.fails.sum()),
        },
        settings={"exclusion_margin": found.margin, "budget": budget},
        notes=notes,
        plots={
            "shapes": {name: found.shapes[name] for name in shown},
            "features": {f.name: f for f in evidence.sample.features if f.name in shown},
        },
    )


def _with_verdicts(table: pd.DataFrame, findings: list[Finding]) -> pd.DataFrame:
    rows = [(f.features[0], f.verdict, f.details["screened"]) for f in findings]
    verdicts = pd.DataFrame(rows, columns=["feature", "verdict", "screened"])
    return verdicts.merge(table, on="feature") if rows else verdicts


def _pair_candidates(
    evidence: Recommendations, widths: dict[str, int], top_k: int | None, budget: int
) -> pd.DataFrame:
    """Only the pairs that pass the target-model filter draw on the budget."""
    pairs, verdicts = evidence.filtered, {frozenset(f.features): f.verdict for f in evidence.pairs}
    chosen = selection.select(pairs[pairs.target_confirmed], widths, top_k=top_k, budget=budget)
    names = zip(pairs.strat, pairs.partner, strict=True)
    return pairs.assign(
        cost=chosen.cost.astype("Int64"),
        entered=chosen.entered.reindex(pairs.index, fill_value=False),
        reason=chosen.reason.reindex(pairs.index, fill_value="not needed by the target model"),
        verdict=[verdicts.get(frozenset(pair)) for pair in names],
    )
