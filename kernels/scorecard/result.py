"""The scorecard as the `models` stage's saved model: it follows the verdicts and the user's limits."""

from dataclasses import replace

import pandas as pd

from ..export.table import lookup_table
from ..readable.fitting import Limits
from ..readable.model import ReadableModel
from ..readable.plan import Advice
from ..sample import Sample
from .fitting import fit_scorecard
from .tables import card_tables


def advised_card(sample: Sample, limits: Limits, advice: Advice, target: str = "") -> ReadableModel:
    """The card with the pairs that hold and without the exclusions that do."""
    assert limits.scorecard
    settings = replace(
        limits.scorecard, monotone=limits.monotone, keep=limits.keep, max_features=limits.max_features
    )
    pairs = advice.pairs[: limits.max_pairs]
    partners = {name for pair in pairs for name in pair if limits.hierarchy == "keep"}
    excluded = {*advice.exclusion} - {*limits.keep} - partners
    return fit_scorecard(sample, pairs, settings, target, excluded)


def compared_cards(sample: Sample, limits: Limits, advice: Advice) -> dict[str, ReadableModel]:
    """The card, and under constraints also the card without them."""
    asked = {"recommended": limits} | (
        {"unconstrained": replace(limits, monotone={})} if limits.monotone else {}
    )
    return {name: advised_card(sample, own, advice) for name, own in asked.items()}


def published(card: ReadableModel, rows: Sample) -> dict[str, pd.DataFrame]:
    classes, cells = card_tables(card, rows)
    return {"lookup": lookup_table(card), "scorecard": classes, "scorecard_pairs": cells}
