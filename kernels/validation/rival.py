"""A rival as it stands, never refitted, against the model on the same rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..targets.link import Linearised, Link
from . import estimates
from .batch import Batch
from .checks import Family, Measured, Part, Precedence, shown, tail
from .estimates import Estimate
from .performance import METRIC_LIMITS, Performance


@dataclass(frozen=True)
class Rival:
    """`scores` are (rows,), NaN where it has none. If `forecasts`, they may be on the model's own scale."""

    name: str
    scores: np.ndarray
    forecasts: bool = True


def against_rival(link: Link, batch: Batch, rival: Rival) -> Part:
    """Paired differences, on the rows that have an outcome and a rival's score."""
    rows = np.flatnonzero(batch.known & ~np.isnan(rival.scores))
    if not len(rows) or not estimates.informative(common := batch.bare().take(rows)):
        return Part(notes=[f"Too few rows have an outcome and a score from {rival.name} to compare it."])
    part, scores, own = Part(), rival.scores[rows], Performance(link, None, common)
    if lacking := int(batch.known.sum()) - len(rows):
        part.notes.append(f"The comparison leaves out {lacking:,} rows with no score from {rival.name}.")
    target, weights = link.ranked(common.sample.target), common.weights
    ours, theirs = (target.linearised_concordance(eta, weights) for eta in (common.forecast.expected, scores))
    # Points rise as risk falls. The two scores show that by themselves, so the outcome chooses nothing.
    backwards = np.cov(rankdata(scores), rankdata(common.forecast.expected))[0, 1] < 0
    if backwards:
        theirs = Linearised(1 - theirs.value, -theirs.influence)
        part.notes.append(f"{rival.name} falls as the model's forecast rises, so it is read in reverse.")
    compared = {common.sample.target.metric if target.by_concordance else "concordance": (ours, theirs, 0.5)}

    observed = own.paired.observed
    low, high = (0, 1) if link.gives_chance else (observed.min(), observed.max())
    inside = (scores >= low) & (scores <= high)
    if rival.forecasts and not backwards and inside.mean() >= (1 if link.gives_chance else 0.5):
        mass = own.paired.mass / np.average(own.paired.mass / weights, weights=weights) / weights
        errors = [own.squared_errors(observed, each) * mass for each in (common.forecast.expected, scores)]
        first, second = (Linearised(float(np.average(each, weights=weights)), each) for each in errors)
        if np.isfinite(first.value):
            compared["brier" if link.gives_chance else "mse"] = first, second, -max(first.value, 1e-300)
    else:
        part.notes.append(
            f"{rival.name} is not on the scale of the forecasts, so only its ranking is compared."
        )

    table = []
    for metric, (ours, theirs, scale) in compared.items():
        gap = Estimate.of(common, ours.value - theirs.value, ours.influence - theirs.influence)
        name = {"auc": "AUC", "c_index": "C-index", "brier": "Brier score", "mse": "mean squared error"}.get(
            metric, metric
        )
        reason = (
            f"The model's {name} is {shown(ours.value)}, and that of {rival.name} is {shown(theirs.value)}."
        )
        # A better rival is no fault of the model's.
        size, limits = -gap.value / scale, (METRIC_LIMITS[0], np.inf)
        p_value = tail(size, gap.error / abs(scale))
        part.measured.append(
            Measured(
                f"{metric}_minus_rival",
                rival.name,
                gap.value,
                gap.interval,
                reason,
                size,
                limits,
                p_value,
                Family.RIVAL,
                Precedence.DETAIL,
            )
        )
        table.append((name, ours.value, theirs.value, gap.value, *gap.interval))
    part.tables["rival"] = pd.DataFrame(
        table, columns=["metric", "model", "rival", "difference", "low", "high"]
    )
    return part
