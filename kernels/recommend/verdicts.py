"""One finding, with one plain reason, for each curve and each exclusion.

A curve's effect is its `departure` from a line, on the link scale. An exclusion's effect is the feature's
share of what the model explains, and its interval runs from 0 to the bound. details: `status`, `screened`
(the screen of SHAP values named it) and `looked_real`.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..findings import VERDICTS, Finding, Kind
from ..inference.status import Evidence, Status
from .confirm import Confirmation

_VARIES = "differs over follow-up or between grades"


def curve_findings(found: Confirmation, screened: Collection[str]) -> list[Finding]:
    failing, findings = set(found.proportionality.feature[found.proportionality.fails]), []
    for j, own in found.curve_evidence.items():
        name = found.names[j]
        average = f", though it is an average, since the effect {_VARIES}" if name in failing else ""
        claim = f"The outcome needs a curve beside the other features and the pairs{average}"
        # The SHAP values of a feature without an effect are noise, which nearly always bends.
        needless = found.exclusion_evidence[j].status is Status.PASSES
        details, departure = _details(own, name in screened, needless), found.shapes[name].departure
        findings.append(
            own.finding("nonlinearity", [name], found.names, departure, None, details, claim=claim)
        )
    return sorted(findings, key=lambda f: (VERDICTS.index(f.verdict), -(f.effect or 0)))


def exclusion_findings(
    found: Confirmation, screened: Collection[str], holding_pairs: Sequence[Sequence[str]]
) -> list[Finding]:
    findings = []
    for j, own in found.exclusion_evidence.items():
        name, high = found.names[j], own.share_high
        pair = next((" × ".join(pair) for pair in holding_pairs if name in pair), None)
        own = replace(own, status=Status.NEEDED) if pair and own.status is Status.PAIRED else own
        bound = f"{np.ceil(1000 * (high or 0)) / 10:g}% of what the model explains"
        words = {
            "claim": f"Beside the features that stay, it adds at most {bound}",
            "where": f"in the pair {pair}" if pair else "beside the other features",
            "doubt": own.unseen
            or f"Its effect may not be proportional: one that {_VARIES} can cancel on average",
            "bound": "The model explains too little of the outcome to measure a share of it"
            if high is None
            else f"No effect shows, but it could add up to {bound}, and the limit is {100 * found.margin:g}%",
        }
        interval, details = (
            None if high is None else (0.0, high),
            _details(own, name in screened, own.status is Status.KEPT),
        )
        findings.append(own.finding("exclusion", [name], (), own.share, interval, details, **words))
    return sorted(findings, key=lambda f: (VERDICTS.index(f.verdict), f.interval[1] if f.interval else 2))


def _details(own: Evidence, screened: bool, harmless: bool) -> dict[str, bool]:
    return {"screened": screened, "looked_real": screened and own.status.verdict != "holds" and not harmless}


def unconfirmed(
    exclusion: Sequence[str], nonlinear: Sequence[str], pairs: Sequence[tuple[str, str]]
) -> list[Finding]:
    """What the screen names, when there is no outcome to test it on."""
    named: dict[Kind, Sequence[tuple[str, ...]]] = {
        "interaction": pairs,
        "nonlinearity": [(name,) for name in nonlinear],
        "exclusion": [(name,) for name in exclusion],
    }
    candidate = Evidence(Status.CANDIDATE)
    return [
        candidate.finding(kind, one, details={"screened": True}) for kind, own in named.items() for one in own
    ]
