"""The figures of the interactions section."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..kernels.findings import Finding
from . import figures, wording
from .figures import BLUE, GREY, INK, MUTED, ORANGE, PALETTE, label

# The null stands on a learner's line and the bootstrap hangs from it, so that neither hides the other.
_DRAWS = [("null", GREY, 0.48), ("bootstrap", BLUE, -0.32)]


def leading_features(strength: pd.DataFrame, marked: list[Finding], most: int) -> list[str]:
    """Those of the marked pairs, then those with the strongest pair of their own."""
    off_diagonal = np.where(np.eye(len(strength)), 0, strength.to_numpy())
    strongest = strength.index[np.argsort(-off_diagonal.max(axis=0), kind="stable")]
    return list(dict.fromkeys([*(name for f in marked for name in f.features), *strongest]))[:most]


def strength_map(strength: pd.DataFrame, names: list[str], marked: list[Finding]) -> Figure:
    """The lower triangle, with a dot on a pair that holds and a ring on any other marked pair."""
    cells = strength.loc[names, names].to_numpy(dtype=float, copy=True)
    cells[np.triu_indices(len(names))] = np.nan
    figure, axes = figures.new(1.7 + 0.2 * len(names), width=min(4.2 + 0.25 * len(names), figures.WIDTH))
    figures.heat_map(axes, cells[1:, :-1], names[1:], names[:-1], "mean |SHAP interaction|")
    for holds, name, face in [(True, "holds", ORANGE), (False, "looked real", "white")]:
        pairs = [f.features for f in marked if (f.verdict == "holds") == holds and {*f.features} <= {*names}]
        if pairs:
            column, row = np.sort([[names.index(a), names.index(b)] for a, b in pairs]).T
            axes.scatter(column, row - 1, s=40, c=face, edgecolors="white" if holds else INK, label=name)
    if axes.get_legend_handles_labels()[0]:
        figures.legend(figure, "top", ncols=2, handletextpad=0.1)
    return figure


def distributions(draws: dict[str, dict[str, Any]]) -> Figure:
    """A row of histograms for each learner, and how the means of its draws settle."""
    figure, (ridges, *running) = figures.new(max(2.3, 1 + 0.42 * len(draws)), 3, width_ratios=[2.3, 1, 1])
    top = max(np.max([own["observed"], *own["null"], *own["bootstrap"]]) for own in draws.values()) or 1.0
    edges = np.linspace(0, 1.02 * top, 61)
    for row, (learner, own) in enumerate(draws.items()):
        for (name, colour, reach), axes in zip(_DRAWS, running, strict=True):
            counts = np.histogram(own[name], edges)[0]
            heights = reach * counts / max(counts.max(), 1)
            ridges.stairs(heights - row, edges, baseline=-row, fill=True, color=colour)
            so_far = np.arange(1, len(own[name]) + 1)
            line = {"color": PALETTE[(row + 2) % len(PALETTE)], "linewidth": 1.2, "label": label(learner, 16)}
            axes.plot(so_far, np.cumsum(own[name]) / so_far, **line)
        ridges.vlines(own["observed"], -0.38 - row, 0.48 - row, color=ORANGE)
    ridges.set_yticks(-np.arange(len(draws)), [label(learner, 16) for learner in draws])
    ridges.set(xlim=(0, edges[-1]), xlabel="mean |SHAP interaction|", title="Size of the pair")
    ridges.grid(axis="y")
    ridges.tick_params(axis="y", length=0)
    ridges.spines["left"].set_visible(False)
    ridges.locator_params(axis="x", nbins=5)
    for axes, title in zip(running, ["Null mean", "Bootstrap mean"], strict=True):
        axes.set(title=title, xlabel="draws so far", ylabel="mean size", ylim=(0, 1.1 * axes.get_ylim()[1]))
        axes.locator_params(nbins=3)
        axes.locator_params(axis="x", integer=True)
    keys = [
        Patch(color=GREY, linewidth=0, label="additive null"),
        Patch(color=BLUE, linewidth=0, label="bootstrap"),
        Line2D([], [], color=ORANGE, label="observed"),
        *running[0].get_lines(),
    ]
    figures.legend(figure, "bottom", handles=keys, ncols=min(len(keys), 7), handlelength=1.2)
    return figure


def vote_grid(findings: list[Finding], votes: pd.DataFrame) -> Figure:
    """A row for each pair: every learner's vote and raw p-value."""
    learners = list(votes.learner.unique())
    cast = votes.set_index(["feature_a", "feature_b", "learner"])
    cells = cast.loc[[(*finding.features, learner) for finding in findings for learner in learners]]
    won = cells.vote.to_numpy(dtype=bool).reshape(len(findings), len(learners))
    height = figures.forest_height(len(findings)) + 0.2
    figure, grid = figures.new(height, width=min(2.6 + 0.7 * len(learners), figures.WIDTH))
    names = [" × ".join(label(name, 20) for name in finding.features) for finding in findings]
    mesh = figures.heat_map(grid, won, names, learners)
    mesh.set_clim(-0.05, 1.5)
    for (row, column), p_value in np.ndenumerate(cells.p_value.to_numpy().reshape(won.shape)):
        colour, text = "white" if won[row, column] else MUTED, wording.p_value(p_value)
        grid.text(column, row, text, ha="center", va="center", size=8, color=colour, in_layout=False)
    grid.set(title="Votes, with raw p-values", xlabel="learner")
    return figure
