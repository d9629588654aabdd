"""The same checks by vintage, site or protected group, and each group's share of flagged rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types

from ..labels import level_name
from ..targets.link import Link
from .batch import Batch
from .checks import Family, Measured, Part, Precedence, around, share, shown, tail
from .development import Development
from .estimates import Estimate
from .histograms import SCORE
from .performance import Performance
from .stability import score_psi

MOST_GROUPS = 36
FEWEST_IN_GROUP = 20
_FLAGGED = 0.2
_UNNAMED = _MISSING, _OTHERS = "(missing)", "(others)"
# The four-fifths rule: a group's approval rate should reach that share of the highest.
_LEAST_RATIO = 0.8


@dataclass(frozen=True)
class Split:
    """`places` are (rows,) positions in `labels`, or -1 for none. `dated` groups are periods of time."""

    column: str
    labels: tuple[str, ...]
    places: np.ndarray
    dated: bool = False

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        """Many dates become months, quarters or years, many numbers fifths, and small groups one."""
        dated, named = types.is_datetime64_any_dtype(column), column
        if dated:
            periods = (column.dt.to_period(length) for length in "DMQY")
            named = next((own for own in periods if own.nunique() <= MOST_GROUPS), column.dt.year)
        elif types.is_float_dtype(column) and column.nunique() > MOST_GROUPS:
            cuts = np.unique([float(f"{cut:.3g}") for cut in column.quantile([0.2, 0.4, 0.6, 0.8])])
            names = [*(f"up to {cut:g}" for cut in cuts), f"over {cuts[-1]:g}"]
            named = pd.cut(column, [-np.inf, *cuts, np.inf], labels=names)
        places, values = pd.factorize(pd.Series(named), sort=True)
        labels = [*map(level_name, values), _MISSING]
        counts = np.bincount(places := places % len(labels), minlength=len(labels))
        common = np.argsort(-counts, kind="stable")[:MOST_GROUPS]
        kept = np.sort(common[counts[common] >= FEWEST_IN_GROUP])
        pooled = bool(len(column) - counts[kept].sum() >= FEWEST_IN_GROUP)
        recoded = np.full(len(labels), len(kept) if pooled else -1)
        recoded[kept] = np.arange(len(kept))
        return cls(
            str(column.name), (*(labels[at] for at in kept), *[_OTHERS] * pooled), recoded[places], dated
        )


def by_group(
    link: Link, development: Development | None, batch: Batch, split: Split, cutoff: float | None
) -> Part:
    batch, part, rows, approvals = batch.bare(), Part(), [], {}
    limit = float(f"{np.quantile(batch.forecast.expected, 1 - _FLAGGED):.2g}") if cutoff is None else cutoff
    whole = Performance(link, development, batch.with_outcome()) if batch.known.any() else None
    for place, label in enumerate(split.labels):
        own, checks = batch.take(np.flatnonzero(split.places == place)), []
        if development is not None:
            checks.append(score_psi(development.score, development.score.filled(SCORE, own)))
        if whole is not None and own.known.sum() >= FEWEST_IN_GROUP:
            within = whole.within(np.flatnonzero(split.places[batch.known] == place))
            checks += [*filter(None, [within.balance_check()]), *within.fit_checks()]
        approved = 1.0 * (own.forecast.expected < limit)
        approvals[label] = Estimate.of(own, np.average(approved, weights=own.weights), approved)
        row: dict[str, Any] = {"group": label, "rows": len(own)}
        for check in checks:
            row |= {check.check: check.value} | dict(zip(_ends(check.check), check.interval, strict=True))
        rows.append(row)
        # Each site or protected group has its own mix of rows, so only a vintage should be like development.
        part.measured += [
            _of_group(c, split, label) for c in checks if split.dated or c.family != Family.SCORE
        ]
    if not rows:
        return Part(
            notes=[f"No group of {split.column} has {FEWEST_IN_GROUP} rows, so nothing is split by it."]
        )
    ratios = _ratios(approvals, split, limit)
    part.measured += ratios if cutoff is not None else []
    table = pd.DataFrame(rows).assign(cutoff=limit, flag_rate=[1 - own.value for own in approvals.values()])
    table["flag_ratio"] = table.flag_rate / (1 - approvals[_most_approved(approvals)].value or np.nan)
    table["approval_ratio"] = [own.value for own in ratios]
    table[_ends("approval_ratio")] = [own.interval for own in ratios]
    part.tables["groups"] = table
    if left_out := int((split.places < 0).sum()):
        part.notes.append(f"{left_out} rows are in groups of {split.column} that are too small to show.")
    return part


def _ends(name: str) -> list[str]:
    return [f"{name}_low", f"{name}_high"]


def _of_group(check: Measured, split: Split, label: str) -> Measured:
    """A group's rows are more alike than all rows are, so a lower discrimination in it raises no alert."""
    reason = check.reason if check.reason.startswith("R²") else f"t{check.reason[1:]}"
    return replace(
        check,
        check=f"group_{check.check}",
        subject=label,
        reason=f"Where {split.column} is {label}, {reason}",
        limits=(check.limits[1], np.inf) if check.family == Family.FIT else check.limits,
        family=Family.GROUPS,
        precedence=Precedence.DETAIL,
    )


def _most_approved(approvals: dict[str, Estimate]) -> str:
    return max(approvals, key=lambda label: (label not in _UNNAMED, approvals[label].value))


def _ratios(approvals: dict[str, Estimate], split: Split, cutoff: float) -> list[Measured]:
    """Each group's approval rate over the highest. A gap describes the population, so it is only watched."""
    best, found = _most_approved(approvals), []
    top = approvals[best]
    for label, own in approvals.items():
        ratio = own.value / top.value if top.value else np.nan
        error = (
            0.0 if label == best else float(np.hypot(own.error, ratio * top.error)) / (top.value or np.nan)
        )
        reason = (
            f"Where {split.column} is {label}, {share(own.value)} of the rows are below the cut-off "
            f"{shown(cutoff)}, which is {ratio:.2f} times the share where it is {best}."
        )
        limits, p_value = (1 - _LEAST_RATIO, np.inf), tail(1 - ratio, error)
        found.append(
            Measured(
                "approval_ratio",
                label,
                ratio,
                around(ratio, error),
                reason,
                1 - ratio,
                limits,
                p_value,
                Family.GROUPS,
                Precedence.DETAIL,
            )
        )
    return found
