"""Figures of the readable model: its scores, its calibration and its terms."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..kernels.findings import ModelScore
from ..kernels.readable.description import Picture
from . import effect_figures, figures
from .figures import BLUE, FAINT, MUTED, ORANGE, label
from .summary import MODELS

_COLOURS = {"recommended": BLUE, "boosted": ORANGE}


def scores(models: Sequence[ModelScore], metric: str) -> Figure:
    """Each model's score, and its paired difference from the boosted model."""
    figure, (own, paired) = figures.new(figures.forest_height(len(models)) + 0.15, 2, sharey=True)
    names = [MODELS.get(m.name, m.name) for m in models]
    colours = [_COLOURS.get(m.name, MUTED) for m in models]
    figures.forest(own, names, [m.score for m in models], [m.interval for m in models], colours=colours)
    differences = ([m.details[key] for m in models] for key in ("minus_boosted", "minus_boosted_interval"))
    figures.forest(paired, names, *differences, colours=colours, reference=0)
    own.set_xlabel(metric)
    paired.locator_params(axis="x", nbins=5)
    paired.set_xlabel("difference from the boosted model, on the same rows")
    return figure


def calibration(table: pd.DataFrame, what: str) -> Figure:
    figure, panels = figures.new(2.1, 3, sharex=True, sharey=True)
    names = ("linear", "recommended", "boosted")
    shown = table[table.model.isin(names)][["predicted", "observed"]].to_numpy()
    for axes, name in zip(panels, names, strict=True):
        own = table[table.model == name]
        axes.plot(*[[np.nanmin(shown), np.nanmax(shown)]] * 2, color=FAINT, linewidth=1)
        axes.plot(
            own.predicted, own.observed, "o-", color=_COLOURS.get(name, MUTED), linewidth=1, markersize=3.5
        )
        axes.set(title=MODELS.get(name, name), xlabel=f"predicted {label(what, 30)}")
        axes.locator_params(nbins=4)
    panels[0].set_ylabel(f"observed {label(what, 20)}")
    return figure


def terms(pictures: Sequence[Picture], scale: str) -> Figure:
    """A panel for each term."""
    figure, panels = effect_figures.panels(len(pictures), 3, scale)
    for axes, p in zip(panels, pictures, strict=True):
        names = [label(line, 24) for line in p.lines]
        axes.axhline(0, color=FAINT, linewidth=0.8)
        effect_figures.draw(axes, p.feature, p.x, p.effect, p.errors, names)
        axes.set_title(label(p.feature.name, 32) + (f"\nby {label(p.legend, 29)}" if p.legend else ""))
        axes.set_xlabel(label(p.feature.name))
        if len(names) > 1:
            across = int(np.clip(34 // (max(map(len, names)) + 4), 1, 4))
            low, high = axes.get_ylim()
            # Room above the lines for the legend.
            axes.set_ylim(low, high + 0.14 * (high - low) * np.ceil(len(names) / across))
            axes.legend(
                loc="upper left",
                ncols=across,
                fontsize=7,
                handlelength=1,
                labelspacing=0.15,
                columnspacing=0.8,
                borderpad=0.1,
            ).set_in_layout(False)
    return figure
