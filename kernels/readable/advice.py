"""What the earlier stages' findings ask of the readable model, and what they only offer to it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..findings import Finding
from ..inference.status import Status
from ..model.codings import Rules
from ..regions.rules import Condition
from ..sample import Sample
from ..sample.features import Feature
from .plan import Advice, Spec

# Pairs that the outcome asks for, though the verdict could not be `holds`.
_DOUBTS = {
    Status.AMBIGUOUS: "it or a look-alike is needed",
    Status.NOT_PROPORTIONAL: "it may stem from non-proportional effects or tied times",
    Status.CROWDED: "the test was full",
}


class Offer(NamedTuple):
    """A term for the inner folds to accept or decline. One that `simplifies` need only do no harm."""

    spec: Spec
    simplifies: bool = False


def holding(findings: Iterable[Finding], kind: str) -> list[Finding]:
    return [finding for finding in findings if finding.kind == kind and finding.verdict == "holds"]


def possible_pairs(findings: Sequence[Finding]) -> int:
    """How many pairs and regions could enter the model at most."""
    return sum(f.kind in ("interaction", "region") and f.verdict != "unsupported" for f in findings)


def advice_from(findings: Sequence[Finding], most_pairs: int) -> Advice:
    """Only what holds. The findings list the largest pairs first."""
    pairs = [(f.features[0], f.features[1]) for f in holding(findings, "interaction")]
    excluded, curved = (
        [f.features[0] for f in holding(findings, kind)] for kind in ("exclusion", "nonlinearity")
    )
    return Advice(tuple(excluded), tuple(curved), tuple(pairs[:most_pairs]))


def curve_offers(
    findings: Sequence[Finding], specs: Sequence[Spec], sample: Sample, curve: str
) -> list[Offer]:
    """A curve for each line whose straightness was not tested, or was left in doubt."""
    verdicts = {f.features[0]: f.verdict for f in findings if f.kind == "nonlinearity"}
    offers = []
    for name in (spec.features[0] for spec in specs if spec.form == "line"):
        j = sample.index(name)
        numeric = not sample.features[j].categorical and len(np.unique(sample.X[:, j])) > 2
        if numeric and verdicts.get(name) != "unsupported":
            source = "inconclusive" if name in verdicts else "not tested"
            offers.append(Offer(Spec("curve" if curve == "spline" else "square", (name,), source=source)))
    return offers


def further_offers(
    findings: Sequence[Finding], specs: Sequence[Spec], sample: Sample, room: int
) -> list[Offer]:
    """Up to `room` regions and doubtful pairs; then bins for curves, and one product for a pair of lines."""
    mains = {spec.features[0]: spec for spec in specs if len(spec.features) == 1}
    features = {feature.name: feature for feature in sample.features}
    regions = [
        Spec("region", f.features, rules=rules_from(f.details["rules"], features), source="holds")
        for f in holding(findings, "region")
        # A pair in the model already lets one of its features vary with the other.
        if frozenset(f.features) not in {spec.key for spec in specs}
    ]
    doubtful = [
        Spec("surface", f.features, source=f"inconclusive: {_DOUBTS[f.details['status']]}")
        for f in findings
        if f.kind == "interaction" and f.verdict == "inconclusive" and f.details.get("status") in _DOUBTS
    ]
    # Regions take at most half of the room while pairs are waiting.
    first = max(room // 2, room - len(doubtful))
    added = [
        spec for spec in (*regions[:first], *doubtful, *regions[first:]) if mains.keys() >= set(spec.features)
    ]
    bins = [
        Spec(
            "bins",
            f.features,
            starts=tuple(sorted(map(float, f.details["split_points"]))),
            period=f.details["period"],
            source="holds",
        )
        for f in holding(findings, "cyclical_bins")
        if f.features[0] in mains and len(f.details["split_points"]) > 1
    ]
    products = []
    for spec in (spec for spec in specs if spec.form == "surface"):
        parts = tuple(mains[name] for name in spec.features)
        if all(part.form == "line" for part in parts) and not all(
            features[n].categorical for n in spec.features
        ):
            products.append(Spec("product", spec.features, parts, source=spec.source))
    return [*map(Offer, added[:room]), *(Offer(spec, simplifies=True) for spec in (*bins, *products))]


def rules_from(leaves: list[list[dict[str, Any]]], features: dict[str, Feature]) -> Rules:
    """A region finding's rules, with levels as their codes."""
    return tuple(tuple(Condition.from_dict(c, features[c["feature"]]) for c in leaf) for leaf in leaves)
