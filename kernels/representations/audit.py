"""The formulas of an audit's pairs: residuals of a model without the pair, tests, shares and verdicts.

tables:
    tests:    one row a pair, criterion and formula, as from `screen_representations`.
    formulas: one row a pair and formula: its sign, share, bounds and verdict.
A finding's effect is the share of the pair's gain that the formula captures, and its p-value is against
a share of at most `least_share`. Its details are `name`, `formula`, `additive`, `winner` and `looked_real`,
and unless it is additive the `sign` of its coefficient. At most one holds for a pair, and that one has
`equals`: the `name`, `formula` and `sign` of each formula that the data cannot tell from it.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd
from scipy.special import ndtri

from ..findings import Finding, StageResult
from ..inference.status import Evidence, Status
from ..model.around import Around
from ..model.outcome import OutcomeModel
from ..model.term import Pair
from ..pairs import Names
from ..sample import Sample
from .formulas import Formula, joint_parts
from .protocol import PAIR, Protocol
from .share import TIE, Share, shares


@dataclass(frozen=True)
class FormulaPlan:
    """The formulas of each pair. `known` pairs are in the base model, but for the one under test.

    `engineered` columns are candidates themselves, so the base model does not see them.
    """

    formulas: dict[Names, list[Formula]]
    known: list[Names]
    engineered: tuple[str, ...] = ()

    def base(self, sample: Sample) -> tuple[Sample, dict[Names, Pair]]:
        """The base model's columns, and every pair among them."""
        kept = [j for j, name in enumerate(sample.names) if name not in self.engineered]
        base = sample.select(kept) if self.engineered else sample
        pairs = [names for names in [*self.known, *self.formulas] if not {*names} & {*self.engineered}]
        return base, {(a, b): (base.index(a), base.index(b)) for a, b in pairs}


class Examined(NamedTuple):
    """A pair's rows for `Protocol.corrected`, and the share of each formula that is not additive."""

    tests: list[dict[str, Any]]
    shares: dict[str, Share]


def examine(model: OutcomeModel, plan: FormulaPlan, protocol: Protocol) -> dict[Names, Examined]:
    """On all of the model's rows. A pair's residuals are those of the model without it."""
    sample, found = model.sample, {}
    base, pairs = plan.base(sample)
    model = (model.on(base) if plan.engineered else model).with_terms(list(pairs.values()))
    for names, formulas in plan.formulas.items():
        parts = joint_parts(
            base, pairs[names], {formula.name: formula.values(sample) for formula in formulas}
        )
        full, reduced, _ = Around.of(model, pairs[names])
        tests = protocol.examine(reduced, parts)
        additive = {row["representation"] for row in tests if row["additive"]}
        joint = {name: part for name, part in parts.items() if part is not None and name not in additive}
        named = [dict(zip(PAIR, names, strict=True)) | row for row in tests]
        found[names] = Examined(named, shares(full, reduced, joint))
    return found


def summarise(
    plan: FormulaPlan,
    examined: dict[Names, Examined],
    holding: Collection[Names],
    protocol: Protocol,
    least: float,
) -> StageResult:
    """`holding` are the pairs that hold, and `least` is the share that a formula must be shown to capture."""
    tests = protocol.corrected([row for own in examined.values() for row in own.tests])
    first = tests[tests.criterion == protocol.criteria[0].name].set_index([*PAIR, "representation"])
    count, findings = sum(len(own.shares) for own in examined.values()), []
    for names, formulas in plan.formulas.items():
        own = [
            _finding(
                names,
                f,
                examined[names].shares.get(f.name),
                first.loc[(*names, f.name)],
                names in holding,
                count,
                protocol.alpha,
                least,
            )
            for f in formulas
        ]
        own = _one_holding(own, examined[names].shares, protocol.alpha)
        findings += sorted(own, key=lambda f: (f.verdict != "holds", f.effect is None, -(f.effect or 0)))
    metrics = {
        "formulas_tested": count,
        "pairs_captured": len({finding.features for finding in findings if finding.verdict == "holds"}),
    }
    tables = {"formulas": _table(findings), "tests": tests}
    return StageResult("representations", findings, tables, dict(metrics))


def _finding(
    names: Names,
    formula: Formula,
    share: Share | None,
    test: Any,
    real: bool,
    count: int,
    alpha: float,
    least: float,
) -> Finding:
    details = {
        "name": formula.name,
        "formula": str(formula),
        "additive": share is None,
        "winner": bool(test.winner),
    }
    if share is None:
        doubt = (
            f"{formula} is additive in the two features, so nothing is left of it beside their main effects"
        )
        details["looked_real"] = False
        return Evidence(Status.REFUTED).finding("representation", names, details=details, doubt=doubt)
    details["sign"] = share.sign
    p_value, (low, high) = share.p_value(least), share.interval(alpha / count)
    adjusted = min(p_value * count, 1.0)
    captures = f"{formula} captures {share.value:.0%} of what the pair adds"
    status, doubt = Status.UNCONFIRMED, "it fails the placebo or the subsamples"
    if high < least:
        status, doubt = Status.REFUTED, f"{captures}, and at most {high:.0%}"
    elif not test.rejected:
        status, doubt = Status.REFUTED, f"The residuals show no sign of {formula}"
    elif adjusted > alpha:
        doubt = (
            f"{'that may be less than' if share.value >= least else 'the data cannot rule out'} {least:.0%}"
        )
    elif not real:
        status = Status.PAIR_IN_DOUBT
    elif test.robust:
        status = Status.PASSES
    details["looked_real"] = bool(test.winner) and status is not Status.PASSES
    words = {"seen": captures, "doubt": doubt, "pair": " × ".join(names)}
    words["claim"] = f"{captures}, and at least {max(low, least):.0%}"
    found = Evidence(status, p_value, adjusted)
    return found.finding("representation", names, (), share.value, (low, high), details, **words)


def _one_holding(findings: list[Finding], shares: dict[str, Share], alpha: float) -> list[Finding]:
    """Of one pair's formulas that pass, the best holds, unless another is clearly better."""
    by_name = {finding.details["name"]: finding for finding in findings}
    if not (passing := [name for name, finding in by_name.items() if finding.verdict == "holds"]):
        return findings
    # The minimum and the maximum tie but for rounding, and the first listed wins.
    most = max(shares[name].formula for name in passing)
    best = next(name for name in passing if shares[name].formula >= most * (1 - TIE))
    leads = shares[best].leads
    reach = float(-ndtri(alpha / max(len(leads), 1)))
    if min(leads.values(), default=0) < -reach:
        best = min(leads, key=leads.__getitem__)
    for name in passing:
        own = by_name[name]
        if name == best:
            equals = [by_name[other].details for other, lead in leads.items() if lead < reach]
            equals = [{key: other[key] for key in ("name", "formula", "sign")} for other in equals]
            reason = f"{own.reason} It {'raises' if own.details['sign'] > 0 else 'lowers'} the outcome"
            told = [f"{o['formula']} (which {'raises' if o['sign'] > 0 else 'lowers'} it)" for o in equals]
            reason += f", and the data cannot tell it from {' or '.join(told)}." if told else "."
            by_name[name] = replace(own, reason=reason, details=own.details | {"equals": equals})
        else:
            seen = f"{own.details['formula']} captures {own.effect:.0%} of what the pair adds"
            by_name[name] = Evidence(Status.OUTDONE, own.p_value).finding(
                *("representation", own.features, (), own.effect, own.interval),
                own.details | {"status": Status.OUTDONE.value},
                seen=seen,
                rival=by_name[best].details["formula"],
            )
    return list(by_name.values())


def _table(findings: Sequence[Finding]) -> pd.DataFrame:
    rows = [
        (
            *f.features,
            f.details["name"],
            f.details["formula"],
            f.details.get("sign"),
            f.verdict,
            f.effect,
            *(f.interval or (None, None)),
            f.p_value,
            f.p_adjusted,
        )
        for f in findings
    ]
    columns = [
        "representation",
        "formula",
        "sign",
        "verdict",
        "share",
        "share_low",
        "share_high",
        "p_value",
        "p_adjusted",
    ]
    return pd.DataFrame(rows, columns=[*PAIR, *columns])
