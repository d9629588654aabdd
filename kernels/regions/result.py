"""The evidence on each feature's regions, as findings, tables and data for figures.

tables:
    regions: one row for each region of each partition that was put to the test, and whether it holds.
    splits:  one row for each split, with its tests and how often it recurs.
plots:
    effects: {feature: Picture} for each feature that has a split.
details of a finding: `looked_real`, `unconfirmed` (the rules of the search over all columns), and with a
    split `regions` (text), `recurrence` (of the first split) and `heterogeneity` (by depth). One that holds
    has `rules`, the conditions of each leaf.
files: regions/partition_<n>.json for the nth finding, if it holds.
A finding's effect is the share of the heterogeneity in the model's effect that its regions remove.
Findings come in order of the amount removed.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..features import Feature
from ..findings import VERDICTS, Finding, StageResult, Verdict
from .confirm import Pairs, Tested, holding_splits
from .partition import Partition
from .refits import Found

_FEWEST_ROWS = 3


@dataclass(frozen=True)
class Picture:
    """effects (1 + regions, points): all rows' and then each leaf's, NaN where it has hardly any row.

    The first `along` of the encoded values `x` lie on a line.
    """

    feature: Feature
    x: np.ndarray
    along: int
    names: list[str]
    effects: np.ndarray


@dataclass(frozen=True)
class Evidence:
    """One feature. `recurs` lists, for each resampled fit, the regions whose split it repeats."""

    feature: Feature
    found: Found
    tests: Mapping[int, Tested]
    recurs: Sequence[Sequence[int]]
    pairs: Pairs
    alpha: float

    @property
    def held(self) -> dict[int, float]:
        return holding_splits(self.found.partition, self.tests, self.pairs, self.alpha)

    @property
    def shown(self) -> Partition:
        """What holds, or if nothing does, what was proposed."""
        partition = self.found.partition
        return partition.pruned(self.held, "A further split was not confirmed.") if self.held else partition

    def recurrence(self, index: int) -> float | None:
        return float(np.mean([index in same for same in self.recurs])) if self.recurs else None

    def verdict(self, index: int) -> tuple[Verdict, str]:
        """On one region's split."""
        partition = self.found.partition
        name, region, test = partition.feature, partition.regions[index], self.tests.get(index)
        pair, other = f"{name} × {region.split_on}", region.split_on or name
        if index in self.held:
            return "holds", (
                "Outcomes that did not choose the regions confirm each split, beside flexible main effects "
                "and the other pairs."
            )
        if frozenset((name, other)) in self.pairs.doubted:
            return "inconclusive", f"The model splits on {other}, but the pair {pair} is itself inconclusive."
        if self.pairs.p_adjusted(name, other) is None:
            if test and test.p_adjusted <= self.alpha:
                return (
                    "inconclusive",
                    f"Held-out outcomes favour the split on {other}, but the pair {pair} does not hold.",
                )
            return "unsupported", (
                f"The model splits on {other}, but beside the main effects and the other pairs the outcome "
                "does not bear that out."
            )
        if test is None:
            return "inconclusive", f"The pair {pair} holds, but the split above this one does not."
        if not test.folds:
            return "inconclusive", f"The pair {pair} holds, but fits to other rows do not choose this split."
        return (
            "inconclusive",
            f"The pair {pair} holds, but held-out outcomes are too weak to confirm this split.",
        )

    def finding(self) -> Finding:
        shown, held, free = self.shown, self.held, self.found.free
        features = (shown.feature, *shown.split_features)
        if not shown.split_features:
            return Finding("region", features, "unsupported", shown.reason, details={"looked_real": False})
        details: dict[str, Any] = {
            "looked_real": not held,
            "regions": shown.rules,
            "unconfirmed": free.rules,
            "recurrence": self.recurrence(0),
            "heterogeneity": shown.heterogeneity_by_depth,
        }
        if held:
            details["rules"] = [shown.conditions(leaf.rule) for leaf in shown.leaves]
        p_value = max(self.tests[index].p_value for index in held or [0])
        # A split whose pair does not hold has no adjusted p-value, however small its own is.
        own = self.tests[0].p_adjusted
        adjusted = max(held.values(), default=own if own > self.alpha else None)
        return Finding("region", features, *self.verdict(0), shown.drop, None, p_value, adjusted, details)

    def picture(self) -> Picture:
        shown, rules = self.shown, [region.rule for region in self.found.partition.regions]
        curves = [
            self.found.curves[rules.index(rule)] for rule in [(), *(leaf.rule for leaf in shown.leaves)]
        ]
        line, apart, effects = curves[0].axis.line, curves[0].axis.apart, []
        for curve in curves:
            seen = curve.rows >= _FEWEST_ROWS
            # A line is drawn across the range of the region's rows, gaps and all.
            up_to, onward = (np.cumsum(curve.rows[: len(line)][::way])[::way] for way in (1, -1))
            seen[: len(line)] = np.minimum(up_to, onward) >= _FEWEST_ROWS
            effects.append(np.where(seen, curve.effect, np.nan))
        if len(line) > 1:
            # Three digits of the spread read well, and are no row's own value.
            line = line.round(2 - int(np.floor(np.log10(np.ptp(line)))))
        return Picture(self.feature, np.r_[line, apart], len(line), shown.rules, np.array(effects))

    def region_rows(self) -> Iterator[dict[str, Any]]:
        partition, held = self.found.partition, self.held
        for index in partition.walk():
            region = partition.regions[index]
            yield {
                "feature": partition.feature,
                "region": partition.text(region.rule),
                "depth": region.depth,
                "share": region.share,
                "heterogeneity": region.heterogeneity,
                "holds": region.parent in held,
                "not_split_because": region.reason,
            }

    def split_rows(self) -> Iterator[dict[str, Any]]:
        partition = self.found.partition
        for index in filter(partition.children, partition.walk()):
            test, (verdict, reason) = self.tests.get(index), self.verdict(index)
            yield {
                "feature": partition.feature,
                "within": partition.text(partition.regions[index].rule),
                "split": " | ".join(map(partition.own_text, partition.children(index))),
                "verdict": verdict,
                "p_value": test.p_value if test else np.nan,
                "p_held_out": test.p_adjusted if test else np.nan,
                "recurrence": self.recurrence(index),
                "reason": reason,
            }


def _removed(finding: Finding) -> float:
    """The heterogeneity that the regions remove, on the link scale, where features can be compared."""
    return (finding.effect or 0) * finding.details.get("heterogeneity", [0])[0]


def summarise(evidence: Sequence[Evidence]) -> StageResult:
    findings = sorted(
        (one.finding() for one in evidence), key=lambda f: (VERDICTS.index(f.verdict), -_removed(f))
    )
    by_name = {one.feature.name: one for one in evidence}
    ordered = [by_name[finding.features[0]] for finding in findings]
    split = [one for one in ordered if one.found.partition.split_features]
    result = StageResult(
        "regions", findings, plots={"effects": {one.feature.name: one.picture() for one in split}}
    )
    result.tables["regions"] = pd.DataFrame([row for one in ordered for row in one.region_rows()])
    if split:
        result.tables["splits"] = pd.DataFrame([row for one in split for row in one.split_rows()])
    holding = [one for one in ordered if one.held]
    result.files = {
        f"regions/partition_{at}.json": one.shown.to_json().encode() for at, one in enumerate(holding, 1)
    }
    result.metrics = {
        "features_searched": len(evidence),
        "features_split": len(split),
        "splits_confirmed": sum(len(one.held) for one in holding),
    }
    return result
