"""The checks that need no outcome: are these the kind of rows that the model was developed on?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from ..readable.model import ReadableModel
from ..sample.features import Feature
from . import terms
from .batch import Batch
from .checks import Family, Measured, Part, Precedence, around, share
from .development import Development
from .histograms import SCORE, Histogram, differs, stability_index

PSI_LIMITS = 0.10, 0.25
RATE_LIMITS = 0.03, 0.10
# Populations hardly drift this far, so the column's meaning has probably changed.
_RECODED_PSI = 1.0
_LEAST_RESCALING = 1.5
_NO_SUMMARIES = (
    "This model carries no summaries of its development sample, so the stability of its score and features "
    "cannot be checked, its performance cannot be compared with the audit's, and the audit's own noise is "
    "not allowed for. Run the audit again to get them."
)


def stability(model: ReadableModel, development: Development | None, batch: Batch) -> Part:
    if development is None:
        empty = (f for f in model.features if (_missing(f, batch)).all())
        return Part([_gone(feature, batch) for feature in empty], notes=[_NO_SUMMARIES])
    score = development.score.filled(SCORE, batch)
    part = Part([score_psi(development.score, score)])
    cells = [_cells(SCORE, development.score, score)]
    for feature in model.features:
        before = development.features[feature.name]
        now = before.filled(feature, batch)
        part.measured += _feature_checks(feature, before, now, batch)
        cells.append(_cells(feature, before, now))
    part.tables["score_bins"] = cells[0].drop(columns="feature")
    if model.features:
        part.tables["feature_bins"] = pd.concat(cells[1:], ignore_index=True)
        part.tables["moves"], part.moves = _moves(model, development, batch)
    return part


def score_psi(before: Histogram, now: Histogram) -> Measured:
    index, interval, p_value = stability_index(before, now)
    reason = f"The score's distribution has a PSI of {index:.2f} against development."
    return Measured(
        "score_psi", None, index, interval, reason, index, PSI_LIMITS, p_value, Family.SCORE, Precedence.SCORE
    )


def _missing(feature: Feature, batch: Batch) -> np.ndarray:
    return np.isnan(batch.values[feature.name]) & ~batch.unseen.get(feature.name, np.False_)


def _gone(feature: Feature, batch: Batch, before: str = "") -> Measured:
    name = feature.name
    how = "is absent from the table" if name in batch.absent else "is missing in every row"
    reason = f"The column {name} {how}{before}."
    return Measured(
        "missing_rate",
        name,
        1.0,
        (1.0, 1.0),
        reason,
        1.0,
        RATE_LIMITS,
        0.0,
        Family.FEATURES,
        Precedence.GONE,
        name,
    )


def _feature_checks(feature: Feature, before: Histogram, now: Histogram, batch: Batch) -> Iterator[Measured]:
    name, x = feature.name, batch.values[feature.name]

    def rate(check: str, was: float, rows: np.ndarray, what: str, precedence: Precedence) -> Measured:
        found = min(float(batch.weights @ rows / batch.weights.sum()), 1.0)
        p_value = differs(np.array([was, 1 - was]), np.array([found, 1 - found]), (before.rows, now.rows))
        reason = f"{name} {what} in {share(found)} of the rows, against {share(was)} in development."
        size = abs(found - was) if check == "missing_rate" else found - was
        interval = _clopper_pearson(found, now.rows)
        return Measured(
            check,
            name,
            found,
            interval,
            reason,
            size,
            RATE_LIMITS,
            p_value,
            Family.FEATURES,
            precedence,
            name,
        )

    missing = rate(
        "missing_rate", min(before.shares[-1], 1.0), _missing(feature, batch), "is missing", Precedence.GONE
    )
    if _missing(feature, batch).all():
        gone = _gone(
            feature, batch, f", where {share(1 - before.shares[-1])} of development rows had a value"
        )
        # A column that was nearly always empty can be so by chance in a few rows.
        missing = (
            gone
            if name in batch.absent
            else replace(gone, p_value=missing.p_value, interval=missing.interval)
        )
    yield missing
    # Later rows have later dates, which is worth knowing and no fault.
    dated = feature.kind == "date"
    if feature.categorical:
        what = "has a level that the model does not name"
        yield rate("unseen_rate", before.unseen, batch.unseen[name], what, Precedence.GONE)
    elif before.span and not feature.period:
        outside = feature.on_line(x) & ((x < before.span[0]) | (x > before.span[1]))
        what = f"lies outside {' to '.join(map(feature.label, before.span))}"
        found = rate("out_of_range_rate", 0.0, outside, what, Precedence.OUT_OF_RANGE)
        yield replace(found, limits=(RATE_LIMITS[0], np.inf)) if dated else found
    if not dated:
        yield _feature_psi(feature, before, now, batch)


def _feature_psi(feature: Feature, before: Histogram, now: Histogram, batch: Batch) -> Measured:
    name, (index, interval, p_value) = feature.name, stability_index(before, now)
    reason = f"{name} has a PSI of {index:.2f} against development."
    precedence = Precedence.RECODED if interval[0] >= _RECODED_PSI else Precedence.DRIFT
    if interval[0] >= PSI_LIMITS[1] and (factor := _rescaling(feature, before, batch, index)):
        times = f"{_roughly(max(factor, 1 / factor))} times {'larger' if factor > 1 else 'smaller'}"
        reason = f"{name} is about {times} than in development, as after a change of unit (PSI {index:.2f})."
        precedence = Precedence.RECODED
    return Measured(
        "feature_psi",
        name,
        index,
        interval,
        reason,
        index,
        PSI_LIMITS,
        p_value,
        Family.FEATURES,
        precedence,
        name,
    )


def _rescaling(feature: Feature, before: Histogram, batch: Batch, index: float) -> float | None:
    """The factor between the new quantiles and the old, if dividing by it takes most of the PSI away."""
    x, cuts = batch.values[feature.name], np.array(before.cuts)
    line = feature.on_line(x)
    if not (cuts.any() and line.any()):
        return None
    reached = np.cumsum(before.shares[: len(cuts) + 1])
    # Just inside each bin, where a value that many rows share is still the bin's own.
    quantiles = np.quantile(x[line], (reached[:-1] / reached[-1] - 0.005).clip(0), method="lower")
    factor = float(np.median(quantiles[cuts != 0] / cuts[cuts != 0]))
    if factor <= 0 or max(factor, 1 / factor) < _LEAST_RESCALING:
        return None
    undone = before.filled(feature, replace(batch, values={feature.name: np.where(line, x / factor, x)}))
    return factor if stability_index(before, undone)[0] < index / 4 else None


def _roughly(factor: float) -> str:
    """A power of ten if one is near, and else two digits."""
    power = np.log10(factor)
    return f"{10 ** round(power) if abs(power - round(power)) < 0.07 else float(f'{factor:.2g}'):,.10g}"


def _clopper_pearson(rate: float, rows: float) -> tuple[float, float]:
    some, others = rate * rows, (1 - rate) * rows
    low = betaincinv(some, others + 1, 0.025) if some > 0 else 0.0
    return float(low), float(betaincinv(some + 1, others, 0.975) if others > 0 else 1.0)


def _cells(feature: Feature, before: Histogram, now: Histogram) -> pd.DataFrame:
    shares = {"development": before.shares, "now": now.shares}
    table = pd.DataFrame({"feature": feature.name, "bin": before.labels(feature), **shares})
    return table[table.development + table.now > 0].reset_index(drop=True)


def _moves(
    model: ReadableModel, development: Development, batch: Batch
) -> tuple[pd.DataFrame, dict[str, float]]:
    """The shifts in the features' mean contributions, which add up to that in the mean score.

    A column that goes missing keeps its mean and loses its spread, so both count towards its harm.
    """
    rows, harms = [], {}
    for name, (mean, spread) in terms.contributions(model, terms.affordable(model, batch)).items():
        was, spread_before = development.contributions[name]
        shift = mean.value - was.value
        rows.append(
            (name, shift, *around(shift, float(np.hypot(mean.error, was.error))), spread_before, spread)
        )
        harms[name] = float(np.hypot(shift, spread - spread_before))
    rows.sort(key=lambda row: -harms[row[0]])
    return pd.DataFrame(
        rows, columns=["feature", "shift", "low", "high", "spread_before", "spread_now"]
    ), harms
