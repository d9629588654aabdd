"""What differs between two audits of one study, and whether sampling noise can account for it.

A verdict that flips proves little: a finding near the bar holds in one sample and misses in the next. So
each finding that holds in either audit is compared by the strength of its evidence and by its effect. The
samples are taken to be independent. Rows that they share only make a false alarm less likely.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from ..findings import Finding

Claim = tuple[str, tuple[str, ...]]

_SMALLEST_P = 1e-300
# Every candidate of these kinds is examined, so one that an audit does not list fell short in it. The
# other kinds search, and may pass over a candidate for an equally good one.
_EXHAUSTIVE = ("interaction", "nonlinearity", "cyclical_bins")


@dataclass(frozen=True)
class Snapshot:
    findings: Sequence[Finding]
    rows: int
    features: Sequence[str]


@dataclass(frozen=True)
class Change:
    """`p_adjusted` is None when the two audits give nothing to compare. `real` means beyond noise."""

    kind: str
    features: tuple[str, ...]
    what: Literal["new", "lost", "kept"]
    before: Finding | None
    after: Finding | None
    p_adjusted: float | None
    real: bool
    reverses: bool = False


def compare(before: Snapshot, after: Snapshot, alpha: float) -> list[Change]:
    """One record for each finding that holds in either audit, the clearest change first.

    The p-values count every finding of either audit, since any of them could have come to hold.
    """
    old, new = _by_claim(before), _by_claim(after)
    claims = list(dict.fromkeys([*new, *old]))
    shared = set(before.features) & set(after.features)
    changes = []
    for kind, features in claims:
        was, now = old.get((kind, features), []), new.get((kind, features), [])
        held, holds = (bool(found) and found[0].verdict == "holds" for found in (was, now))
        if not (held or holds):
            continue
        adjusted, reverses = None, False
        if len(was) == len(now) == 1:
            adjusted = _between(was[0], now[0], after.rows / before.rows, alpha, len(claims))
            if reverses := (reversal := _reversal(was[0], now[0]) * len(claims)) <= alpha:
                adjusted = min(reversal, 1.0 if adjusted is None else adjusted)
        elif len(was) + len(now) == 1 and kind in _EXHAUSTIVE and shared.issuperset(features):
            growth = before.rows / after.rows if was else after.rows / before.rows
            adjusted = _against_the_bar((was or now)[0], growth, alpha, len(claims))
        what = "kept" if held and holds else "new" if holds else "lost"
        features = tuple((now or was)[0].features)
        pair = (was[0] if was else None, now[0] if now else None)
        real = adjusted is not None and adjusted <= alpha
        changes.append(Change(kind, features, what, *pair, adjusted, real, reverses))
    return sorted(
        changes, key=lambda change: (not change.real, change.what == "kept", change.p_adjusted or 0)
    )


def _by_claim(snapshot: Snapshot) -> dict[Claim, list[Finding]]:
    """Those that hold come first. Only a pair is the same claim in either order."""
    found = defaultdict(list)
    for finding in sorted(snapshot.findings, key=lambda finding: finding.verdict != "holds"):
        features = tuple(finding.features)
        if finding.kind == "interaction":
            features = tuple(sorted(features))
        found[finding.kind, features].append(finding)
    return found


def _between(was: Finding, now: Finding, growth: float, alpha: float, count: int) -> float | None:
    """The evidence must have moved, after adjustment, and the effect must bear that out."""
    effect = _effects_differ(was, now, alpha)
    if was.p_value is None or now.p_value is None or max(was.p_value, now.p_value) <= _SMALLEST_P:
        return None if effect is None else min(1.0, effect * count)
    evidence = _evidence_differs(was.p_value, now.p_value, growth)
    # Of two pairs that stand in for each other, either may take the credit. Alone, each keeps its evidence.
    alone = [finding.details.get("p_alone") for finding in (was, now)]
    if alone[0] is not None and alone[1] is not None:
        evidence = max(evidence, _evidence_differs(alone[0], alone[1], growth))
    return min(1.0, max(evidence * count, effect or 0.0))


def _reversal(was: Finding, now: Finding) -> float:
    """A pair that reverses keeps its p-value and its gain. Its two signed z must be clear, and opposed."""
    before, after = (finding.details.get("direction") or 0.0 for finding in (was, now))
    return 2 * float(ndtr(-min(abs(before), abs(after)))) if before * after < 0 else 1.0


def _against_the_bar(listed: Finding, growth: float, alpha: float, count: int) -> float | None:
    """The audit that does not list the finding had at most the evidence that just fails to hold."""
    if listed.p_value is None or listed.p_adjusted is None:
        return None
    bar = alpha * max(listed.p_value, _SMALLEST_P) / max(listed.p_adjusted, _SMALLEST_P)
    excess = (_z(listed.p_value) - max(growth, 1) * _z(bar)) / hypot(1, max(growth, 1))
    return min(1.0, 2 * float(ndtr(-excess)) * count)


def _effects_differ(was: Finding, now: Finding, alpha: float) -> float | None:
    """An interval covers 95% or 1 - alpha. Taking the lower of the two never understates the noise."""
    if was.effect is None or now.effect is None or was.interval is None or now.interval is None:
        return None
    width = 2 * _z(max(alpha, 0.05) / 2)
    error = hypot(*((high - low) / width for low, high in (was.interval, now.interval)))
    return 2 * float(ndtr(-abs(now.effect - was.effect) / error)) if error > 0 else None


def _evidence_differs(before: float, after: float, growth: float) -> float:
    """As normal scores, p-values vary by about 1 from sample to sample, however real the finding is.

    With r times the rows, an unchanged finding's score grows by a factor between 1, if the test caps its
    rows, and r, if it has many degrees of freedom. Only what lies outside that range counts.
    """
    small, large, most = (
        (_z(before), _z(after), growth) if growth >= 1 else (_z(after), _z(before), 1 / growth)
    )
    excess = max((small - large) / hypot(1, 1), (large - most * small) / hypot(1, most), 0.0)
    return 2 * float(ndtr(-excess))


def _z(p_value: float) -> float:
    return float(-ndtri(np.clip(p_value, _SMALLEST_P, 0.5)))
