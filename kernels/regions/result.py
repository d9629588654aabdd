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
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..findings import VERDICTS, Finding, StageResult
from ..inference.status import Evidence, Status
from ..labels import FEWEST_NAMED
from ..pairs.screen import PairTests
from ..sample import Sample
from ..sample.features import Feature
from .confirm import SplitTest, holding_splits
from .disclosure import disclosed, shown_points
from .partition import Partition
from .refits import Found

_CLAIM = "The outcome confirms each split, beside the main effects, the other pairs and any gradual change"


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
class FeatureRegions:
    """One feature. `recurs` has, by region, the share of the resampled fits that repeat its split."""

    sample: Sample
    found: Found
    tests: Mapping[int, SplitTest]
    recurs: Mapping[int, float]
    pairs: PairTests
    alpha: float

    @property
    def name(self) -> str:
        return self.found.partition.feature

    @cached_property
    def partition(self) -> Partition:
        """All that was proposed, with no rare level or value named."""
        return disclosed(self.found.partition, self.sample)

    @property
    def held(self) -> dict[int, float]:
        return holding_splits(self.found.partition, self.tests, self.pairs, self.alpha)

    @property
    def shown(self) -> Partition:
        """What holds, or if nothing does, what was proposed."""
        partition = self.partition
        return partition.pruned(self.held, "A further split was not confirmed.") if self.held else partition

    def recurrence(self, index: int) -> float | None:
        return self.recurs.get(index)

    def status(self, index: int) -> tuple[Status, dict[str, str]]:
        """Of one region's split, with the words for its sentence."""
        name, other = self.found.partition.feature, self.found.partition.regions[index].split_on
        pair, test = self.pairs.of(name, other).status.verdict, self.tests.get(index)
        words = {"pair": f"{name} × {other}", "seen": f"The model splits on {other}"}
        if index in self.held:
            return Status.PASSES, {"claim": _CLAIM}
        if pair != "holds":
            return Status.PAIR_IN_DOUBT if pair == "inconclusive" else Status.NO_PAIR, words
        if test is None:
            doubt = "the split above this one does not"
        elif test.p_gradual is None:
            doubt = "the outcome is too weak to confirm this grouping"
        elif test.p_gradual <= self.alpha:
            return Status.GRADUAL, words
        else:
            doubt = "the outcome cannot tell a jump at this cut from a gradual change"
        return Status.UNCONFIRMED, {"seen": f"The pair {name} × {other} holds", "doubt": doubt}

    def finding(self) -> Finding:
        shown, held, free = self.shown, self.held, disclosed(self.found.free, self.sample)
        features = (shown.feature, *shown.split_features)
        if not shown.split_features:
            doubt = shown.reason.removesuffix(".")
            return Evidence(Status.REFUTED).finding(
                "region", features, details={"looked_real": False}, doubt=doubt
            )
        details: dict[str, Any] = {
            "looked_real": not held,
            "regions": shown.rules,
            "unconfirmed": free.rules,
            "recurrence": self.recurrence(0),
            "heterogeneity": shown.heterogeneity_by_depth,
        }
        if held:
            details["rules"] = [shown.conditions(leaf.rule) for leaf in shown.leaves]
        tests = [self.tests[index] for index in held or [0] if index in self.tests]
        p_value = max((test.p_value for test in tests), default=None)
        adjusted = max([*held.values(), *(test.p_adjusted for test in tests)], default=None)
        status, words = self.status(0)
        return Evidence(status, p_value, adjusted).finding(
            "region", features, (), shown.drop, None, details, **words
        )

    def picture(self) -> Picture:
        shown, rules = self.shown, [region.rule for region in self.partition.regions]
        curves = [
            self.found.curves[rules.index(rule)] for rule in [(), *(leaf.rule for leaf in shown.leaves)]
        ]
        line, apart, effects = curves[0].axis.line, curves[0].axis.apart, []
        for curve in curves:
            seen = curve.rows >= FEWEST_NAMED
            # A line is drawn across the range of the region's rows, gaps and all.
            up_to, onward = (np.cumsum(curve.rows[: len(line)][::way])[::way] for way in (1, -1))
            seen[: len(line)] = np.minimum(up_to, onward) >= FEWEST_NAMED
            effects.append(np.where(seen, curve.effect, np.nan))
        j = self.sample.index(self.name)
        kept = shown_points(curves[0].axis, self.sample.X[:, j])
        line, apart = line[kept[: len(line)]], apart[kept[len(line) :]]
        if len(line) > 1:
            # Three digits of the spread read well, and are no row's own value.
            line = line.round(2 - int(np.floor(np.log10(np.ptp(line)))))
        points = np.r_[line, apart]
        return Picture(self.sample.features[j], points, len(line), shown.rules, np.array(effects)[:, kept])

    def region_rows(self) -> Iterator[dict[str, Any]]:
        partition, held = self.partition, self.held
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
        partition = self.partition
        for index in filter(partition.children, partition.walk()):
            test, (status, words) = self.tests.get(index), self.status(index)
            yield {
                "feature": partition.feature,
                "within": partition.text(partition.regions[index].rule),
                "split": " | ".join(map(partition.own_text, partition.children(index))),
                "verdict": status.verdict,
                "p_value": test.p_value if test else np.nan,
                "p_adjusted": test.p_adjusted if test else np.nan,
                "recurrence": self.recurrence(index),
                "reason": status.sentence.format(**words),
            }


def _removed(finding: Finding) -> float:
    """The heterogeneity that the regions remove, on the link scale, where features can be compared."""
    return (finding.effect or 0) * finding.details.get("heterogeneity", [0])[0]


def summarise(evidence: Sequence[FeatureRegions]) -> StageResult:
    findings = sorted(
        (one.finding() for one in evidence), key=lambda f: (VERDICTS.index(f.verdict), -_removed(f))
    )
    by_name = {one.name: one for one in evidence}
    ordered = [by_name[finding.features[0]] for finding in findings]
    split = [one for one in ordered if one.found.partition.split_features]
    result = StageResult("regions", findings, plots={"effects": {one.name: one.picture() for one in split}})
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
