"""Boosters keep labels in single precision and penalise in the target's units, so they fit a standard one."""

from dataclasses import replace

import numpy as np

from ..model.fit import Fit
from ..sample import Sample
from ..targets import Target
from ..trees import Forest


def standard_labels(target: Target, weights: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The labels to fit, and the shift and scale that take a margin back to the link scale."""
    if target.objective != "squared":
        return target.y, 0.0, 1.0
    shift, scale = target.start(weights), target.unit(weights)
    return (target.y - shift) / scale, shift, scale


def rescaled(forest: Forest, shift: float, scale: float) -> Forest:
    nodes = forest.nodes.copy()
    nodes["value"] *= scale
    return replace(forest, nodes=nodes, offset=shift + scale * forest.offset)


def newton_step(target: Target, weights: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Labels, shift and scale for a plain regression: one Newton step from the constant model.

    The labels are the outcome itself, rescaled, for a binary or continuous target, and give log-rank-like
    splits for survival. The step puts predictions near the link scale.
    """
    start, unit = target.start(weights), target.unit(weights)
    at = target.working(start + 0 * weights, weights)
    return at.residual / weights / max(at.curvature.mean(), 1e-9) / unit, start, unit


def calibration(sample: Sample, scores: np.ndarray) -> tuple[float, float]:
    """The shift and scale that take (rows,) scores to the link scale."""
    centre, spread = scores.mean(), scores.std() or 1.0
    fit = Fit.of(sample, {"score": ((scores - centre) / spread)[:, None]}, 3.0)
    return float(fit.intercept - fit.coef[1] * centre / spread), float(fit.coef[1] / spread)
