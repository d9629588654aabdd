"""The findings on modifiers."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..findings import VERDICTS, Finding
from ..inference.status import Evidence, Status
from ..sample import Sample


def extremes(subgroups: pd.DataFrame, modifier: str) -> pd.DataFrame:
    """The two subgroups of one contrast whose effects differ most surely, the lower first. Or no rows."""
    own = subgroups[subgroups.modifier == modifier].dropna(subset="effect")
    effect, width = own.effect.to_numpy(), (own.effect_high - own.effect_low).to_numpy()
    comparable = np.equal.outer(own.contrast.to_numpy(), own.contrast.to_numpy())
    gaps = comparable * np.subtract.outer(effect, effect) / np.hypot.outer(width, width)
    if not gaps.any():
        return own.iloc[:0]
    high, low = np.unravel_index(gaps.argmax(), gaps.shape)
    return own.iloc[[low, high]]


def findings(
    sample: Sample, treatment: int, evidence: Mapping[int, Evidence], subgroups: pd.DataFrame
) -> list[Finding]:
    """One for each modifier, by verdict and then by p-value.

    `effect` is the gap between the `extremes` on the link scale. They were chosen, so it has no interval.
    """
    found, names = [], sample.names
    for j, own in evidence.items():
        ends = extremes(subgroups, names[j])
        claim = f"The effect of {names[treatment]} depends on {names[j]}"
        details = {
            "looked_real": own.status is not Status.ABSENT,
            "p_challenge": own.p_challenge,
            "rival": own.rival_names(names),
        }
        gap = None
        if len(ends):
            ratio, (low, high) = sample.target.ratio, ends.subgroup
            sizes = [f"{size:#.3g}".rstrip(".") for size in (np.exp(ends.effect) if ratio else ends.effect)]
            claim += (
                f": for {ends.contrast.iloc[0]}, the {ratio or 'difference'} is {sizes[0]} where {low}, "
                f"and {sizes[1]} where {high}"
            )
            gap = float(np.ptp(ends.effect))
            details |= {"contrast": ends.contrast.iloc[0], "lowest": low, "highest": high}
        features = names[treatment], names[j]
        found.append(own.finding("modifier", features, names, gap, details=details, claim=claim))
    return sorted(found, key=lambda own: (VERDICTS.index(own.verdict), own.p_value))
