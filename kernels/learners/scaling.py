"""Boosters keep labels in single precision and penalise in the target's units, so they fit a standard one."""

from dataclasses import replace

import numpy as np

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
