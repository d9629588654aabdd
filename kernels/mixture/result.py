"""The evidence on subsets, as findings and tables.

tables:
    weights: one row a subset in the mixture, with and without the additive offset.
    subsets: one row for each subset that was put to a test.
    cells:   the shifts of the cells of each subset that holds.
plots:
    cells:   {features: frame}, the same cells, each with a tuple of its levels.
A finding's effect is the share of the additive model's held-out loss that the subset's cells remove.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from ..findings import VERDICTS, Finding, StageResult
from ..inference.gain import Gain
from ..inference.status import Evidence, Status
from ..model.term import Subset
from ..regions.jumps import Jump
from .confirm import NOTABLE, PAIR_SHARE, Examined

_NOTHING = "(no shift)"
# Half of the pairs' share of alpha is for a false pair, and half for a false step in a real one.
_OWN_SHARE = PAIR_SHARE / 2


@dataclass(frozen=True)
class Subsets:
    """`pairs` has each pair's finding from `interactions`, and `steps` its jump unless it is of levels."""

    names: Sequence[str]
    examined: Examined
    pairs: Mapping[Subset, Finding]
    gains: Mapping[Subset, Gain]
    alpha: float
    steps: Mapping[Subset, Jump] = field(default_factory=dict)

    def features(self, subset: Subset) -> tuple[str, ...]:
        return tuple(self.names[j] for j in subset)

    def title(self, subset: Subset) -> str:
        return " × ".join(self.features(subset)) or _NOTHING

    def confirmed(self, subset: Subset) -> bool:
        return subset in self.gains and self.gains[subset].interval(self.alpha)[0] > 0


def worth_folds(examined: Examined, pairs: Mapping[Subset, Finding], alpha: float) -> list[Subset]:
    """The subsets that hold if their cells also lower the loss on inner folds, pairs first."""

    def strong(pair: Finding) -> bool:
        return (
            pair.verdict == "holds" and pair.p_adjusted is not None and pair.p_adjusted <= _OWN_SHARE * alpha
        )

    return [pair for pair in examined.pairs if strong(pairs[pair])] + examined.passing


def says_nothing(step: Jump | None, alpha: float) -> bool:
    """A pair with neither a step nor a gradual change makes no finding, whatever its cells gain."""
    return step is not None and step.p_value > _OWN_SHARE * alpha and step.p_gradual > alpha


def summarise(evidence: Subsets) -> StageResult:
    examined = evidence.examined
    weights = {row["subset"]: row for row in examined.weights.fillna(0).to_dict("records")}
    notable = [s for s, row in weights.items() if max(row["weight"], row["plain_weight"]) >= NOTABLE]
    found: dict[Subset, Finding] = {}
    for subset in dict.fromkeys([*evidence.gains, *(s for s in notable if len(s) == 2), *examined.larger]):
        finding = _pair(subset, evidence) if len(subset) == 2 else _larger(subset, evidence)
        if finding is not None:
            found[subset] = _detailed(finding, subset, weights.get(subset, {}), subset in notable, evidence)
    findings = sorted(found.values(), key=lambda f: (VERDICTS.index(f.verdict), -(f.effect or 0)))
    cells = {f.features: examined.cells[s] for s, f in found.items() if f.verdict == "holds"}
    table = examined.weights.assign(order=examined.weights.subset.map(len))
    result = StageResult("mixture", findings, plots={"cells": cells})
    result.tables["weights"] = table.assign(subset=table.subset.map(evidence.title))
    result.tables["subsets"] = _subsets_table(findings)
    if cells:
        named = {" × ".join(names): own.assign(cell=own.cell.map(" | ".join)) for names, own in cells.items()}
        result.tables["cells"] = (
            pd.concat(named, names=["subset"]).reset_index("subset").reset_index(drop=True)
        )
    result.metrics = {"subsets_weighed": len(table), "weight_of_no_shift": weights[()]["weight"]}
    return result


def _pair(subset: Subset, evidence: Subsets) -> Finding | None:
    """A pair has one verdict. Where its cells cannot bear out a `holds`, they make no finding at all."""
    pair = evidence.pairs.get(subset)
    if pair is None or (pair.verdict == "holds" and not evidence.confirmed(subset)):
        return None
    step = evidence.steps.get(subset)
    if pair.verdict == "holds" and step and step.p_value > _OWN_SHARE * evidence.alpha:
        if says_nothing(step, evidence.alpha):
            return None
        gradual = Evidence(Status.GRADUAL, step.p_value, min(step.p_value / _OWN_SHARE, 1.0))
        return gradual.finding("subset", pair.features, seen="The pair holds as an interaction")
    if pair.verdict == "holds":
        reason = (
            f"The pair holds{', with a step' if step else ''}, and its cells lower the loss on inner folds."
        )
        adjusted = max(pair.p_adjusted or 0, step.p_value if step else 0) / _OWN_SHARE
    else:
        reason = f"The mixture gives this pair weight, but as an interaction it is {pair.verdict}."
        adjusted = None
    return Finding("subset", pair.features, pair.verdict, reason, p_value=pair.p_value, p_adjusted=adjusted)


def _larger(subset: Subset, evidence: Subsets) -> Finding:
    own = evidence.examined.larger[subset]
    real = [*evidence.examined.passing, *(s for s, f in evidence.pairs.items() if f.verdict == "holds")]
    if own.status is Status.PASSES and not evidence.confirmed(subset):
        own = replace(own, status=Status.NO_GAIN)
    elif own.status is Status.ABSENT and (inside := [part for part in real if set(part) < set(subset)]):
        own = replace(own, status=Status.EXPLAINED, rival=inside[0])
    claim = "The outcome needs these features together, beyond their main effects and smaller combinations"
    return own.finding("subset", evidence.features(subset), evidence.names, claim=claim)


def _detailed(finding: Finding, subset: Subset, weights: dict, notable: bool, evidence: Subsets) -> Finding:
    # A pair that looked real to the learners has been named as such already.
    told = subset in evidence.pairs and evidence.pairs[subset].details.get("looked_real", False)
    details: dict[str, Any] = finding.details | {
        name: weights.get(name) for name in ("weight", "plain_weight")
    }
    repeats = details.get("status") == Status.GRADUAL
    details["looked_real"] = finding.verdict != "holds" and notable and not told and not repeats
    if (gain := evidence.gains.get(subset)) is None:
        return replace(finding, details=details)
    return replace(finding, effect=gain.share, interval=gain.interval(evidence.alpha), details=details)


def _subsets_table(findings: list[Finding]) -> pd.DataFrame:
    columns = [
        "subset",
        "verdict",
        "weight",
        "plain_weight",
        "gain",
        "gain_low",
        "gain_high",
        "p_value",
        "p_adjusted",
    ]
    rows = [
        (
            *(" × ".join(f.features), f.verdict, f.details["weight"], f.details["plain_weight"]),
            *(f.effect, *(f.interval or (None, None)), f.p_value, f.p_adjusted),
        )
        for f in findings
    ]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[2:], float))
