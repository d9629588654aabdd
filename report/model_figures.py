"""Figures of the readable model: its scores, its calibration and its terms."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..kernels.findings import ModelScore
from ..kernels.readable.description import Picture
from . import effect_figures, figures
from .figures import BLUE, FAINT, GREY, MUTED, ORANGE, label

_COLOURS = {"recommended": BLUE, "boosted": ORANGE}


def scores(models: Mapping[str, ModelScore], metric: str) -> Figure:
    """Each named model's paired difference from the boosted model."""
    figure, axes = figures.new(figures.forest_height(len(models)), width=figures.CARD_WIDTH)
    colours = [_COLOURS.get(m.name, MUTED) for m in models.values()]
    keys = "minus_boosted", "minus_boosted_interval"
    differences = ([m.details[key] for m in models.values()] for key in keys)
    figures.forest(axes, [*models], *differences, colours=colours, reference=0)
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel(f"{metric}, minus the boosted model's")
    return figure


def calibration(table: pd.DataFrame, names: Mapping[str, str], what: str) -> Figure:
    """A line for each of the table's models in `names`."""
    figure, axes = figures.new(2.8, width=figures.CARD_WIDTH)
    shown = table[table.model.isin([*names])][["predicted", "observed"]].to_numpy()
    axes.plot(*[[np.nanmin(shown), np.nanmax(shown)]] * 2, **figures.DASHED)
    for (model, name), marker in zip(names.items(), "so^", strict=True):
        own, saved = table[table.model == model], model == "recommended"
        style = {"color": _COLOURS.get(model, GREY), "lw": 1.6 if saved else 0.9, "zorder": 2 + saved}
        axes.plot(own.predicted, own.observed, marker=marker, markersize=3.5, label=name, **style)
    axes.set(xlabel=f"predicted {label(what, 30)}", ylabel=f"observed {label(what, 20)}")
    axes.locator_params(nbins=5)
    axes.legend(loc="upper left").set_in_layout(False)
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
