"""What a finding might stand in for, besides another term: a bend of the link, time, or a missing value."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..model.algebra import products
from ..model.design import Columns
from ..model.fit import Fit
from ..model.outcome import OutcomeModel
from ..model.refine import main_keys
from ..model.term import Subset
from .status import Status

# The share of a feature's variance that slow waves must explain, beyond chance, for it to count as slow.
_SLOW = 0.1
# The slope on an imputed effect is 1 if that is all there is. Correlated neighbours can raise it.
_MOST_IMPUTED = 2.5


class Rival(NamedTuple):
    """(rows, any) columns, and the status of a finding that they explain.

    One with a `level` counts only if its own p-value beside the finding is at most that.
    """

    columns: Columns
    status: Status
    term: Subset | None = None
    level: float | None = None


def time_rivals(model: OutcomeModel, features: Subset) -> Iterator[Rival]:
    """A slope that wanders, or a level that shifts, lines up with any feature that moves as slowly.

    With the slow waves of time beside it, such a feature is tested on its quicker movements alone.
    """
    waves = model.sample.dependence.slow_waves
    if not waves.size:
        return
    trends = {j: model.probes[j].leading for j in features}
    shares = {j: np.square(waves.T @ own / len(own)).sum(axis=0).max(initial=0) for j, own in trends.items()}
    slow = [j for j in features if shares[j] > _SLOW + 2 * waves.shape[1] / len(waves)]
    blocks = [waves] if len(slow) == len(features) else []
    for j in slow if len(features) > 1 else []:
        blocks.append(waves)
        for other in (own for k, own in trends.items() if k != j):
            blocks[-1] = products(blocks[-1], other[:, :3])
    if blocks:
        yield Rival(np.column_stack(blocks), Status.DRIFT, level=0.2)


def missing_rivals(model: OutcomeModel, reduced: Fit, pair: Subset) -> Iterator[Rival]:
    """Where a feature is missing, one that predicts it takes over its effect. That is no interaction."""
    for absent, other in (pair, pair[::-1]):
        gaps, theirs = model.probes[absent], model.probes[other]
        seen = model.sample.features[absent].on_line(model.sample.X[:, absent])
        if not gaps.missing or seen.sum() <= 2 * len(theirs.coarse):
            continue
        predictors = theirs.columns(theirs.coarse)
        effect, centred = reduced.part(*main_keys(absent))[seen], predictors - predictors[seen].mean(axis=0)
        imputed = centred @ np.linalg.lstsq(centred[seen], effect - effect.mean(), rcond=None)[0]
        left = reduced.project(np.where(seen, 0, imputed)[:, None])
        information = float((left * reduced.working.weigh(left)).sum()) + 1e-300
        slope, error = (
            left[:, 0] @ reduced.working.residual / information,
            (reduced.dispersion / information) ** 0.5,
        )
        if slope > 2 * error and slope - 3 * error < _MOST_IMPUTED:
            yield Rival(products(gaps.columns(gaps.missing), predictors), Status.IMPUTES, (other, absent))
