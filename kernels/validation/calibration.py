"""A model's performance in all the rows, then along its forecasts: bands, a smooth curve and cut-offs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..sample.grids import FEWEST_IN_BAND, bands
from ..targets.link import Link
from . import estimates
from .batch import Batch
from .checks import Family, Measure, Measured, Part, Precedence
from .development import Development
from .estimates import Estimate
from .performance import BALANCE_LIMITS, Performance

_CELLS, _POINTS = 200, 25
_CUTOFFS = (
    0.001,
    0.002,
    0.005,
    0.01,
    0.02,
    0.03,
    0.05,
    0.075,
    0.1,
    0.15,
    0.2,
    0.25,
    0.3,
    0.4,
    0.5,
    0.6,
    0.7,
    0.8,
    0.9,
)
_UNFOLLOWED = (
    "No row is followed to the model's horizon, so its risks cannot be compared with the outcomes. Give an "
    "earlier --horizon."
)


def performance(link: Link, development: Development | None, batch: Batch, cutoff: float | None) -> Part:
    whole = Performance(link, development, batch.bare().with_outcome())
    batch, balance = whole.batch, whole.balance_check()
    part = Part([*filter(None, [balance]), *whole.fit_checks()])
    if enough := estimates.informative(batch):
        part.measures = whole.ranking_measures()
    else:
        part.notes.append(
            f"Fewer than {estimates.FEWEST_EVENTS} rows have the event or differ from the rest, so "
            "discrimination, the calibration slope and the model's terms cannot be checked."
        )
    if balance is None:
        return replace(part, notes=[*part.notes, _UNFOLLOWED])
    further = link.metrics(batch.sample.target, batch.forecast, batch.weights)
    part.measures |= {name: Measure(value) for name, value in further.items() if name != "brier"}
    part.measures |= {
        "observed": Measure(whole.balance.observed),
        "expected": Measure(whole.balance.expected),
    }

    # Censoring may depend on risk, so each band's pseudo-observations come from its own rows.
    observed, expected, table = whole.paired.observed.copy(), whole.paired.expected.copy(), []
    order = np.argsort(batch.forecast.expected, kind="stable")
    for number, rows in enumerate(bands(batch.forecast.expected, order), start=1):
        band = whole.within(rows)
        if (check := band.balance_check()) is not None:
            observed[rows], expected[rows] = band.paired.observed, band.paired.expected
            part.measured.append(_of_band(check, number))
            table.append(
                (
                    number,
                    len(rows),
                    band.balance.expected,
                    band.balance.observed,
                    check.value,
                    *check.interval,
                    check.p_value,
                )
            )
    contrast = "ratio" if link.multiplies else "difference"
    columns = ["band", "rows", "expected", "observed", contrast, "low", "high", "p_value"]
    part.tables["bands"] = pd.DataFrame(table, columns=columns)
    if len(table) > 1:
        part.tables["calibration"] = _curve(batch, order, observed, expected, whole.paired.mass)
    if link.gives_chance and enough:
        part.measured.append(whole.brier_check(observed))
        part.tables["cutoffs"] = _cutoffs(batch, observed, cutoff)
    return part


def _of_band(check: Measured, number: int) -> Measured:
    """No model is right in every band, so a band alone raises no alert."""
    return replace(
        check,
        check=f"band_{check.check}",
        subject=f"band {number}",
        reason=f"In band {number}, t{check.reason[1:]}",
        limits=(BALANCE_LIMITS[1], np.inf),
        family=Family.BANDS,
        precedence=Precedence.DETAIL,
    )


def _curve(
    batch: Batch, order: np.ndarray, observed: np.ndarray, expected: np.ndarray, mass: np.ndarray
) -> pd.DataFrame:
    """A Gaussian kernel over the forecasts' ranks. Both axes are smoothed alike, so a true line stays one."""
    cell, ordered = np.empty(len(order), dtype=int), batch.forecast.expected[order]
    middle = (np.searchsorted(ordered, ordered) + np.searchsorted(ordered, ordered, side="right") - 1) // 2
    cell[order] = middle * _CELLS // len(order)
    width = max(0.4 * len(order) ** -0.25, 0.02)
    kernel = np.exp(
        -(((np.linspace(0, 1, _POINTS)[:, None] - (np.arange(_CELLS) + 0.5) / _CELLS) / width) ** 2) / 2
    )
    miss = mass * (observed - expected)
    total, seen, forecast = (
        kernel @ np.bincount(cell, mass * own, _CELLS) for own in (1, observed, expected)
    )
    design = max(batch.dependence.design_effect(miss - mass * miss.sum() / mass.sum()), 1)
    reach = 1.96 * np.sqrt(design * kernel**2 @ np.bincount(cell, miss**2, _CELLS))
    curve = pd.DataFrame({"expected": forecast, "observed": seen, "low": seen - reach, "high": seen + reach})
    return curve[total > FEWEST_IN_BAND / 3 * mass.mean()].div(total, axis=0).dropna()


def _cutoffs(batch: Batch, observed: np.ndarray, asked: float | None) -> pd.DataFrame:
    """Vickers and Elkin's net benefit of acting on the rows whose risk reaches each cut-off."""
    risk, weights, rows = batch.forecast.expected, batch.weights / batch.weights.sum(), []
    rate = float(weights @ observed)
    for cutoff in sorted({*_CUTOFFS, *filter(None, [asked])}):
        flagged = risk >= cutoff
        reach, caught, odds = (
            float(weights @ flagged),
            float(weights @ (flagged * observed)),
            cutoff / (1 - cutoff),
        )
        if min(flagged.sum(), (~flagged).sum()) >= FEWEST_IN_BAND / 2 or (cutoff == asked and reach):
            gains = flagged * (observed - (1 - observed) * odds)
            benefit = Estimate.of(batch, weights @ gains, gains)
            shares = np.clip(
                [caught / rate, 1 - (reach - caught) / max(1 - rate, 1e-12), caught / reach], 0, 1
            )
            rows.append((cutoff, reach, *shares, benefit.value, *benefit.interval, rate - (1 - rate) * odds))
    columns = ["cutoff", "flagged", "sensitivity", "specificity", "precision", "net_benefit", "low", "high"]
    return pd.DataFrame(rows, columns=[*columns, "flagging_all"])
