"""Proportional hazards and odds: does each feature act alike throughout follow-up, or at every cut?

The model is refitted to each of the target's `pieces`, and a feature's coefficients are compared between
them. For grades that is Brant's test. The variance is a sandwich, since the pieces share rows.
"""

import numpy as np
import pandas as pd
from scipy import stats

from .inference.influence import Influence
from .inference.multiplicity import holm, simes
from .model.algebra import whitener
from .model.fit import Fit
from .model.probes import probes_for
from .model.smooth import TermFit
from .sample import Sample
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
    fit = TermFit.additive(sample).fit
    directions = [_directions(fit, j) for j in range(len(sample.features))]
    blocks: dict = {j: _span(np.column_stack(own)) for j, own in enumerate(directions)}
    if beside is not None:
        blocks["beside"] = _span(beside[:, None])
    pooled = Fit.of(sample, blocks, 3.0)
    refits = [pooled.on(rows, target) for rows, target in pieces]
    influences = np.zeros((len(pieces), len(sample), len(pooled.coef)))
    for (rows, _), own, influence in zip(pieces, map(Influence, refits), influences, strict=True):
        influence[rows, 1:] = own.terms(own.directions(~pooled.block(None)))
    found = []
    for j, own in enumerate(directions):
        chosen, tests = refits[0].block(j), []
        for direction in (d for d in own if d.shape[1]):
            along = blocks[j].T @ direction / len(sample)
            slopes = np.array([refit.coef[chosen] @ along for refit in refits])
            terms = np.stack([influence[:, chosen] @ along for influence in influences], axis=1)
            tests.append((_differ(sample, slopes, terms), slopes[:, np.ptp(slopes, axis=0).argmax()]))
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


def _differ(sample: Sample, slopes: np.ndarray, influences: np.ndarray) -> float:
    """The p-value against equal (pieces, k) slopes, given their (rows, pieces, k) influence functions."""
    gaps, terms = np.diff(slopes, axis=0).ravel(), np.diff(influences, axis=1).reshape(len(sample), -1)
    statistic = min(
        gaps @ np.linalg.pinv(v, hermitian=True) @ gaps for v in sample.dependence.sandwiches(terms)
    )
    # Hotelling's reference allows for a variance that few clusters estimate.
    df, units = len(gaps), sample.dependence.fewest
    p_value = stats.f.sf(statistic * (units - df) / (df * units), df, units - df) if units > df else 1.0
    return max(float(p_value), 1e-300)
