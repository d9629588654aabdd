"""The diagnostic figure of a score over seeds."""

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from ..kernels.seeds.stability import SeedStability
from . import figures


def diagnostics(found: SeedStability, metric: str = "score") -> Figure:
    """The scores' histogram, the scores in turn, their normal quantiles, and the bootstrap of their SD."""
    figure, (spread, turns, normal, bootstrap) = figures.new(1.9, columns=4)
    scores, count = found.scores, len(found.scores)

    figures.histogram(spread, scores)
    spread.set(title="Scores", xlabel=metric)
    turns.scatter(np.arange(1, count + 1), scores, s=8)
    turns.set(title="By seed", xlabel="fit", ylabel=metric)
    for limit in found.tolerance:
        spread.axvline(limit, **figures.DASHED)
        turns.axhline(limit, **figures.DASHED)

    expected = ndtri((np.arange(count) + 0.5) / count)
    normal.plot(expected, found.mean + found.sd * expected, color=figures.ORANGE, linewidth=1)
    normal.scatter(expected, np.sort(scores), s=8, zorder=3)
    normal.set(title="Q-Q", xlabel="normal quantile", ylabel=metric)

    figures.histogram(bootstrap, found.bootstrap_sds, found.sigma_max, "limit")
    bootstrap.set(title="Bootstrap SD", xlabel=f"SD of {metric}")
    for axes in (spread, bootstrap):
        axes.locator_params(axis="x", nbins=3)
    return figure
