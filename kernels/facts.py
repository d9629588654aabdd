"""Findings about one pair, or one feature, are one fact. Every summary of an audit counts and shows facts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .findings import Finding, Kind

Standing = Literal["holds", "inconclusive", "looked real", "can be dropped"]
STANDINGS: tuple[Standing, ...] = ("holds", "inconclusive", "looked real", "can be dropped")
"""In the order in which facts are listed."""

# The kinds that make a claim of their own, then those that describe a pair. The earliest speaks for a fact.
_KINDS: tuple[Kind, ...] = (
    "modifier",
    "interaction",
    "cyclical_bins",
    "nonlinearity",
    "representation",
    "region",
    "subset",
    "exclusion",
)


@dataclass(frozen=True)
class Fact:
    """All the findings about one feature, pair or larger combination. The first speaks for them."""

    findings: tuple[Finding, ...]

    @property
    def lead(self) -> Finding:
        return self.findings[0]

    @property
    def name(self) -> str:
        return " × ".join(_subject(self.lead))

    @property
    def standing(self) -> Standing | None:
        """None if there is nothing to tell: it does not hold, and nobody would have thought that it did."""
        return _standing(self.lead)


def facts_of(findings: Sequence[Finding]) -> list[Fact]:
    """By standing, then by kind, then in the findings' own order. Leaks and checks of seeds are in none."""
    grouped: dict[frozenset[str], list[Finding]] = {}
    for finding in sorted((own for own in findings if own.kind in _KINDS), key=_rank):
        grouped.setdefault(frozenset(_subject(finding)), []).append(finding)
    return [Fact(tuple(own)) for own in grouped.values()]


def fact_names(findings: Sequence[Finding]) -> list[str | None]:
    """The name of each finding's fact."""
    names = {id(finding): fact.name for fact in facts_of(findings) for finding in fact.findings}
    return [names.get(id(finding)) for finding in findings]


def _subject(finding: Finding) -> tuple[str, ...]:
    """Regions describe the pair of their feature and their first split."""
    return finding.features[:2] if finding.kind == "region" else finding.features


def _rank(finding: Finding) -> tuple[int, int]:
    return (*STANDINGS, None).index(_standing(finding)), _KINDS.index(finding.kind)


def _standing(finding: Finding) -> Standing | None:
    if finding.verdict == "holds":
        return "can be dropped" if finding.kind == "exclusion" else "holds"
    describes = finding.kind in ("representation", "region", "subset") and len(_subject(finding)) <= 2
    if describes or finding.kind == "exclusion":
        return None
    if finding.verdict == "inconclusive":
        return "inconclusive"
    # Only the learners' vote measures what stands out in SHAP plots. Nearly any number's values bend.
    return "looked real" if finding.kind == "interaction" and finding.details.get("looked_real") else None
