"""Does each feature act alike throughout follow-up (proportional hazards), or at every cut (proportional odds)?

The model is refitted to each of the target's `pieces`, and a feature's coefficients are compared between
them. For grades that is Brant's test. The variance is a sandwich, since the pieces share rows.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from .glm import Fit
from .pairs.probes import probes_for
from .sample import Sample
from .score_test import holm, simes
from .terms import TermModel


def proportionality(sample: Sample, alpha: float = 0.05, fit: Fit | None = None) -> pd.DataFrame:
    """One row a feature, and none for a target that assumes no proportionality.

    `fit` has each main effect in a block keyed by the feature's index. By default it is smooth and additive.

    p_value, p_adjusted: against an effect that is the same in every piece; Holm's correction.
    fails:               whether p_adjusted is at most alpha. False is no proof of proportionality.
    effect_1, ...:       in each piece, from the earliest period or lowest cut: the change in eta for one
                         standard deviation of the feature's trend or of its fitted effect, whichever differs more.
    """
    pieces = sample.target.pieces()
    effects = [f"effect_{k + 1}" for k in range(len(pieces))]
    table = pd.DataFrame(columns=["feature", "p_value", "p_adjusted", "fails", *effects])
    if len(pieces) < 2:
        return table.astype({"fails": bool})
    fit = fit or TermModel.additive(sample).fit
    directions = [_directions(fit, j) for j in range(len(sample.features))]
    blocks: dict = {j: _span(np.column_stack(own)) for j, own in enumerate(directions)}
    blocks["rest"] = _span((fit.eta - fit.part(*blocks))[:, None])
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
        clearest = min(tests, key=lambda test: test[0], default=(1.0, np.zeros(len(pieces))))[1]
        found.append((sample.names[j], simes([p for p, _ in tests]), np.nan, False, *clearest))
    table = pd.DataFrame(found, columns=table.columns)
    adjusted = holm(table.p_value.to_numpy())
    return table.assign(p_adjusted=adjusted, fails=adjusted <= alpha)


def _directions(fit: Fit, j: int) -> list[np.ndarray]:
    """The trend shows an effect that changes sign, and so is absent on average. The fitted effect shows a curve."""
    probes = probes_for(fit, j)
    trend = probes.columns[:, probes.shapes[: probes.trend] or probes.missing]
    return [trend, _span(fit.part(j)[:, None]) if probes.effect else trend[:, :0]]


def _span(columns: np.ndarray) -> np.ndarray:
    """Uncorrelated columns of mean 0 and variance 1 that span the same. One column keeps its sign."""
    centred = columns - columns.mean(axis=0)
    sizes, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    kept = sizes > max(1e-6 * sizes.max(initial=0), 1e-20)
    return centred @ (axes[:, kept] / np.sqrt(sizes[kept]))


def _influence(sample: Sample, rows: np.ndarray, fit: Fit) -> np.ndarray:
    """(rows of the sample, k): how far each row pulls each coefficient, allowing for its cluster's leverage."""
    curvature, clusters = fit.working.curvature, sample.clusters()[rows]
    centred = fit.design - curvature @ fit.design / curvature.sum()
    covariance = fit.covariance()
    totals = np.column_stack([np.bincount(clusters, curvature * column) for column in centred.T])
    leverage = np.einsum("ij,ij->i", totals @ covariance, totals) / (
        np.bincount(clusters, curvature) + 1e-300
    )
    influence = np.zeros((len(sample), len(fit.coef)))
    influence[rows] = (
        fit.working.centre(centred @ covariance) / (1 - np.minimum(leverage, 0.9))[clusters, None]
    )
    return influence


def _differ(sample: Sample, slopes: np.ndarray, pulls: np.ndarray) -> float:
    """The p-value for (pieces, k) slopes that differ between pieces, given their (rows, pieces, k) influence."""
    gaps, pulls = np.diff(slopes, axis=0).ravel(), np.diff(pulls, axis=1).reshape(len(pulls), -1)
    p_values = []
    for codes in sample.clusterings() or [np.arange(len(sample))]:
        totals = np.column_stack([np.bincount(codes, pull) for pull in pulls.T])
        df, units = len(gaps), len(totals)
        statistic = gaps @ np.linalg.pinv(totals.T @ totals, hermitian=True) @ gaps
        # Hotelling's reference allows for a variance that few clusters estimate.
        spare = units - df
        p_values.append(float(stats.f.sf(statistic * spare / (df * units), df, spare)) if spare > 0 else 1.0)
    return max(*p_values, 1e-300)
