"""Numbers, p-values and effects as they stand in a sentence."""

import math
from collections.abc import Sequence

from ..kernels.findings import VERDICTS, DataSummary, Finding
from ..kernels.targets import Target

ABSENT = "–"
METRICS = {
    "auc": "AUC",
    "r2": "R²",
    "d2": "deviance explained",
    "c_index": "C-index",
    "rps": "ranked probability score",
}


def metric(name: str) -> str:
    """What a score is called. A new kind of target's own keeps its name."""
    return METRICS.get(name, name.replace("_", " "))


def number(value: float | None, digits: int = 3, *, signed: bool = False) -> str:
    """`digits` significant digits, but every digit of a whole part: 0.0312, 1.50, 12,346, 3.1e-07."""
    if value is None or math.isnan(value):
        return ABSENT
    size = abs(value)
    if size == 0:
        return "0"
    if math.isinf(size):
        text = "∞"
    elif 1e-4 <= size < 1e12:
        exponent = int(f"{size:.{digits - 1}e}".partition("e")[2])
        text = f"{size:,.{max(digits - 1 - exponent, 0)}f}"
    else:
        text = f"{size:.1e}"
    return ("−" if value < 0 else "+" if signed else "") + text


def percent(share: float | None, digits: int = 2) -> str:
    return ABSENT if share is None or math.isnan(share) else f"{number(100 * share, digits)}%"


def p_value(p: float | None) -> str:
    """0.031 or <0.0001. No approximation is good enough to tell smaller ones apart."""
    if p is None or math.isnan(p):
        return ABSENT
    # 0.0495 is under a usual level, which 0.050 would hide.
    near_a_level = number(p, 2) in ("0.010", "0.050", "0.10") and p not in (0.01, 0.05, 0.1)
    return "<0.0001" if p < 1e-4 else number(p, 3 if near_a_level else 2)


def p_phrase(p: float | None) -> str:
    """p = 0.031, or p < 0.0001."""
    text = p_value(p)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def span(interval: Sequence[float], digits: int = 3) -> str:
    return f"{number(interval[0], digits)} to {number(interval[1], digits)}"


def estimate(value: float | None, interval: Sequence[float] | None = None, digits: int = 3) -> str:
    """0.812 (0.780 to 0.843)."""
    return number(value, digits) + ("" if interval is None else f" ({span(interval, digits)})")


def gain(finding: Finding) -> str:
    """5.0% (3.0% to 7.0%) of the held-out loss."""
    if finding.effect is None or finding.effect <= 0:
        return "none of the held-out loss"
    ends = " to ".join(map(percent, finding.interval or ()))
    return f"{percent(finding.effect)} ({ends}) of the held-out loss"


def target_of(data: DataSummary) -> type[Target]:
    """The kind of target, which has the words for its effects."""
    return Target.kinds[data.target_kind]


def ratio(link: float) -> float:
    """The ratio of odds, hazards or means for a difference on the link scale."""
    return math.inf if link > 700 else math.exp(link)


def effect(link: float, data: DataSummary, interval: Sequence[float] | None = None) -> str:
    """A difference on the link scale, in the outcome's terms.

    "an odds ratio of 1.52 (1.21 to 1.90)", "a hazard ratio of 0.801" or "a difference of +12.3 in cnt".
    """
    if (name := target_of(data).ratio) is None:
        return f"a difference of {sized(link, data, interval)} in {data.target}"
    return f"{'an' if name[0] in 'aeiou' else 'a'} {name} of {sized(link, data, interval)}"


def multiplied(data: DataSummary) -> str:
    """What a ratio multiplies: the odds, hazard, mean or rate. Empty where effects add."""
    return (target_of(data).ratio or "").removesuffix(" ratio")


def sized(link: float, data: DataSummary, interval: Sequence[float] | None = None) -> str:
    """A difference on the link scale as a ratio, 1.52 (1.21 to 1.90), or where effects add as +12.3."""
    if multiplied(data):
        return estimate(ratio(link), None if interval is None else [ratio(end) for end in interval])
    return number(link, signed=True) + ("" if interval is None else f" ({span(interval)})")


def scale(data: DataSummary) -> str:
    """The link scale, as it stands in a sentence."""
    return data.scale if target_of(data).ratio else f"units of {data.target}"


def axis(data: DataSummary) -> str:
    """The link scale, as the name of an axis."""
    return scale(data).removeprefix("units of ")


def count(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def tally(findings: Sequence[Finding]) -> str:
    """2 hold, 1 is inconclusive and 9 are unsupported."""
    holding, *others = (sum(f.verdict == verdict for f in findings) for verdict in VERDICTS)
    rest = [f"{n:,} {'is' if n == 1 else 'are'} {v}" for n, v in zip(others, VERDICTS[1:], strict=True) if n]
    return listed([f"{holding or 'none'} {'holds' if holding <= 1 else 'hold'}", *rest])


def listed(names: Sequence[str], most: int = 6) -> str:
    """a, b and c; or a, b and 12 more."""
    parts = list(names) if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"]
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)


def subject(finding: Finding) -> str:
    """What a finding is about."""
    names = finding.features
    if not names:
        return "Stability over seeds" if finding.kind == "seed_stability" else "The whole table"
    if "formula" in finding.details:
        return finding.details["formula"]
    if finding.kind in ("region", "modifier") and len(names) > 1:
        return f"{names[0]}, by {listed(names[1:])}"
    return " × ".join(names) if finding.kind in ("interaction", "representation", "subset") else listed(names)
