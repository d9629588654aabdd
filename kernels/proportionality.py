"""Proportional hazards and odds: does each feature act alike throughout follow-up, or at every cut?

The model is refitted to each of the target's `pieces`, and a feature's coefficients are compared between
them. For grades that is Brant's test. The variance is a sandwich, since the pieces share rows.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from .algebra import summing, whitener
from .glm import Fit
from .pairs.probes import probes_for
from .sample import Sample
from .score_test import holm, simes
from .terms import TermModel
from .threads import one_thread

_SAME = 0.97


@one_thread()
def proportionality(sample: Sample, alpha: float = 0.05, beside: np.ndarray | None = None) -> pd.DataFrame:
    """One row a feature, and none for a target that assumes no proportionality.

    The main effects are smooth. `beside` (rows,) is what any further terms, such as pairs, add to eta.

    p_value, p_adjusted: against an effect that is the same in every piece; Holm's correction.
    fails:               whether p_adjusted is at most alpha. False is no proof of proportionality.
    effect_1, ...:       in each piece, from the earliest period or lowest cut: the change in eta for one
                         standard deviation of the feature's trend, or of its effect if only that differs.
    """
    pieces = sample.target.pieces()
    effects = [f"effect_{k + 1}" for k in range(len(pieces))]
    table = pd.DataFrame(columns=["feature", "p_value", "p_adjusted", "fails", *effects])
    if len(pieces) < 2:
        return table.astype({"fails": bool})
    fit = TermModel.additive(sample).fit
    directions = [_directions(fit, j) for j in range(len(sample.features))]
    blocks: dict = {j: _span(np.column_stack(own)) for j, own in enumerate(directions)}
    if beside is not None:
        blocks["beside"] = _span(beside[:, None])
    refits = [
        Fit.of(replace(sample.take(rows), target=target), {k: b[rows] for k, b in blocks.items()}, 3.0)
        for rows, target in pieces
    ]
    influences = [_influence(sample, rows, refit) for (rows, _), refit in zip(pieces, refits, strict=True)]
    found = []
    for j, own in enumerate(directions):
        chosen, tests = refits[0].block(j), []
        for direction in (d for d in own if d.shape[1]):
            along = blocks[j].T @ direction / len(sample)
            slopes = np.array([refit.coef[chosen] @ along for refit in refits])
            pulls = np.stack([influence[:, chosen] @ along for influence in influences], axis=1)
            tests.append((_differ(sample, slopes, pulls), slopes[:, np.ptp(slopes, axis=0).argmax()]))
        shown = [slopes for p_value, slopes in tests if p_value <= alpha] or [slopes for _, slopes in tests]
        clearest = shown[0] if shown else np.zeros(len(pieces))
        found.append((sample.names[j], simes([p for p, _ in tests]), np.nan, False, *clearest))
    table = pd.DataFrame(found, columns=table.columns)
    adjusted = holm(table.p_value.to_numpy())
    return table.assign(p_adjusted=adjusted, fails=adjusted <= alpha)


def _directions(fit: Fit, j: int) -> list[np.ndarray]:
    """The trend shows an effect that changes sign and is absent on average, and the fitted effect a curve."""
    probes = probes_for(fit, j)
    trend = probes.columns[:, probes.shapes[: probes.trend] or probes.missing]
    effect = _span(fit.part(j)[:, None]) if probes.effect else trend[:, :0]
    # Where the two nearly agree, their difference lies in a few rows of the tails and would only add noise.
    if trend.shape[1] == effect.shape[1] == 1 and abs(likeness := (trend * effect).mean()) > _SAME:
        return [np.sign(likeness) * effect]
    return [trend, effect]


def _span(columns: np.ndarray) -> np.ndarray:
    """Uncorrelated columns of mean 0 and variance 1 that span the same. One column keeps its sign."""
    centred = columns - columns.mean(axis=0)
    return centred @ whitener(centred.T @ centred / len(centred), share=1e-6, floor=1e-20)


def _influence(sample: Sample, rows: np.ndarray, fit: Fit) -> np.ndarray:
    """(rows of the sample, k): how far each row pulls each coefficient, given its cluster's leverage."""
    curvature, clusters = fit.working.curvature, sample.clusters()[rows]
    centred = fit.design - curvature @ fit.design / curvature.sum()
    covariance = fit.covariance()
    totals = summing(clusters) @ (curvature[:, None] * centred)
    leverage = np.einsum("ij,ij->i", totals @ covariance, totals) / (
        np.bincount(clusters, curvature) + 1e-300
    )
    influence = np.zeros((len(sample), len(fit.coef)))
    influence[rows] = (
        fit.working.centre(centred @ covariance) / (1 - np.minimum(leverage, 0.9))[clusters, None]
    )
    return influence


def _differ(sample: Sample, slopes: np.ndarray, pulls: np.ndarray) -> float:
    """The p-value against equal (pieces, k) slopes, given their (rows, pieces, k) influence."""
    gaps, pulls = np.diff(slopes, axis=0).ravel(), np.diff(pulls, axis=1).reshape(len(pulls), -1)
    p_values = []
    for codes in sample.clusterings() or [np.arange(len(sample))]:
        totals = summing(codes) @ pulls
        df, units = len(gaps), len(totals)
        statistic = gaps @ np.linalg.pinv(totals.T @ totals, hermitian=True) @ gaps
        # Hotelling's reference allows for a variance that few clusters estimate.
        spare = units - df
        p_values.append(float(stats.f.sf(statistic * spare / (df * units), df, spare)) if spare > 0 else 1.0)
    return max(*p_values, 1e-300)
