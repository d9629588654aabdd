"""A treatment's effects as they stand in a sentence. The terminal and Prefect show these too."""

import math
from typing import Any

import pandas as pd

from ..kernels.findings import DataSummary
from ..kernels.modifiers.effects import ADJUSTED, Effects
from . import wording


def outcome_name(effects: Effects, data: DataSummary) -> str:
    """What the absolute scale measures, such as risk."""
    return effects.link.meaning(data.target)[0]


def difference(row: Any) -> str:
    """−0.081 (−0.140 to −0.022), from a row of an Effects table. All have the decimals of the largest."""
    if pd.isna(row.difference):
        return wording.ABSENT
    values = row.difference, row.difference_low, row.difference_high
    decimals = max(2 - math.floor(math.log10(max(map(abs, values)) or 1)), 0)
    value, low, high = (f"{own:+,.{decimals}f}".replace("-", "−") for own in values)
    return f"{value} ({low} to {high})"


def overall_sentence(effects: Effects, treatment: str, data: DataSummary) -> str:
    """The adjusted effect of each contrast."""
    sentences = []
    for row in effects.overall[effects.overall.estimate == ADJUSTED].to_records():
        opening = f"For {treatment}, {row.contrast}"
        if pd.isna(row.effect):
            sentences.append(f"{opening} has no estimate, since the outcome never varies on one side.")
            continue
        text = f"{opening} has {wording.effect(row.effect, data, (row.effect_low, row.effect_high))}"
        if wording.target_of(data).ratio:
            text += f", and a difference in {outcome_name(effects, data)} of {difference(row)}"
        sentences.append(f"{text}.")
    meaning = effects.link.meaning(data.target)[1]
    return " ".join(filter(None, [*sentences, "The other features are allowed for.", meaning]))
