"""Boosters keep labels in single precision and penalise in the target's units, so they fit a standard one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..model.fit import Fit
from ..sample import Sample
from ..targets import Target
from ..trees import Forest


def standard_labels(target: Target, weights: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The labels to fit, and the shift and scale that take a margin back to the link scale."""
    if target.objective != "squared":
        return target.y, 0.0 if target.objective else target.start(weights), 1.0
    shift, scale = target.start(weights), target.unit(weights)
    return (target.y - shift) / scale, shift, scale


def rescaled(forest: Forest, shift: float, scale: float) -> Forest:
    nodes = forest.nodes.copy()
    nodes["value"] *= scale
    return replace(forest, nodes=nodes, offset=shift + scale * forest.offset)


def margin_slopes(target: Target, weights: np.ndarray) -> Callable[..., tuple[np.ndarray, np.ndarray]]:
    """A custom objective: from a booster's margin, which starts at 0, to the loss's two derivatives."""
    slopes, start = target.boosting(weights), target.start(weights)
    return lambda margin, *_: slopes(start + margin.astype(float))


def newton_step(target: Target, weights: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Labels, shift and scale for a plain regression, which put its predictions near the link scale.

    The labels are the outcome itself, rescaled, for a binary or continuous target, and give log-rank-like
    splits for survival.
    """
    unit = target.unit(weights)
    return target.step(weights) / unit, target.start(weights), unit


def calibration(sample: Sample, scores: np.ndarray) -> tuple[float, float]:
    """The shift and scale that take (rows,) scores to the link scale."""
    centre, spread = scores.mean(), scores.std() or 1.0
    fit = Fit.of(sample, {"score": ((scores - centre) / spread)[:, None]}, 3.0)
    return float(fit.intercept - fit.coef[1] * centre / spread), float(fit.coef[1] / spread)
