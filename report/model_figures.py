"""Figures of the readable model: its scores, its calibration and its terms."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..kernels.findings import ModelScore
from ..kernels.readable.description import Picture
from . import figures
from .figures import BLUE, FAINT, MUTED, ORANGE, PALETTE, label
from .pair_figures import round_values

COLUMNS = 3
_COLOURS = {"recommended": BLUE, "boosted": ORANGE}


def scores(models: Sequence[ModelScore], metric: str) -> Figure:
    """Each model's score, and its paired difference from the black box."""
    figure, (own, paired) = figures.new(figures.forest_height(len(models)) + 0.15, 2, sharey=True)
    names, colours = [m.name for m in models], [_COLOURS.get(m.name, MUTED) for m in models]
    figures.forest(own, names, [m.score for m in models], [m.interval for m in models], colours=colours)
    differences = ([m.details[key] for m in models] for key in ("minus_boosted", "minus_boosted_interval"))
    figures.forest(paired, names, *differences, colours=colours, reference=0)
    own.set_xlabel(metric)
    paired.locator_params(axis="x", nbins=5)
    paired.set_xlabel("difference from boosted, on the same rows")
    return figure


def calibration(table: pd.DataFrame, what: str) -> Figure:
    figure, panels = figures.new(2.5, 3, sharex=True, sharey=True)
    names = ("linear", "recommended", "boosted")
    shown = table[table.model.isin(names)][["predicted", "observed"]].to_numpy()
    for axes, name in zip(panels, names, strict=True):
        own = table[table.model == name]
        axes.plot(*[[np.nanmin(shown), np.nanmax(shown)]] * 2, color=FAINT, linewidth=1)
        axes.plot(
            own.predicted, own.observed, "o-", color=_COLOURS.get(name, MUTED), linewidth=1, markersize=3.5
        )
        axes.set(title=name, xlabel=f"predicted {label(what, 30)}")
        axes.locator_params(nbins=4)
    panels[0].set_ylabel("observed")
    return figure


def terms(pictures: Sequence[Picture], scale: str) -> Figure:
    """A panel for each term. A row of panels shares its scale."""
    rows = -(-len(pictures) // COLUMNS)
    figure, grid = figures.new(0.1 + 2.05 * rows, COLUMNS, rows, squeeze=False, sharey="row")
    for axes, picture in zip(grid.flat, pictures, strict=False):
        _term(axes, picture)
    for axes in grid.flat[len(pictures) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel(label(scale, 26))
    return figure


def _term(axes: Axes, picture: Picture) -> None:
    feature, x = picture.feature, picture.x
    apart = ~feature.on_line(x) | feature.categorical | (len(x) <= 2)
    joined = x[~apart]
    # What is no point on the number line stands to the right of it.
    step = (np.ptp(joined) / 4 if len(joined) else 0) or 1
    places = x.copy()
    places[apart] = (joined[-1] + step if len(joined) else 0) + step * np.arange(apart.sum())
    axes.axhline(0, color=FAINT, linewidth=0.8)
    for at, (line, effect, error) in enumerate(
        zip(picture.lines, picture.effect, picture.errors, strict=True)
    ):
        colour, low, high = PALETTE[at % len(PALETTE)], effect - 2 * error, effect + 2 * error
        stepped, marker = picture.form == "bins", "." if len(joined) <= 12 else ""
        style = "steps-mid" if stepped else "default"
        axes.plot(
            joined, effect[~apart], c=colour, lw=1.3, label=label(line, 34), drawstyle=style, marker=marker
        )
        band = "mid" if stepped else None
        axes.fill_between(joined, low[~apart], high[~apart], color=colour, alpha=0.14, lw=0, step=band)
        if apart.any():
            beside = places[apart] + 0.1 * step * (at - (len(picture.lines) - 1) / 2)
            axes.plot(beside, effect[apart], "o", color=colour, markersize=3.5)
            axes.vlines(beside, low[apart], high[apart], color=colour, linewidth=1)
    if not len(joined):
        figures.name_ticks(axes, [label(feature.label(value), 12) for value in x], most=10, room=30)
        axes.set_xlim(-0.6, len(x) - 0.4)
    else:
        short = feature.kind == "number" and np.abs(joined).max() < 1e4 and not apart.any()
        ticks = round_values(joined, 5 if short else 2 if feature.kind == "date" else 3)
        axes.set_xticks([*ticks, *places[apart]], [feature.label(value) for value in (*ticks, *x[apart])])
    axes.locator_params(axis="y", nbins=4)
    axes.set_title(label(picture.title, 34))
    if picture.title != feature.name:
        axes.set_xlabel(label(feature.name))
    if len(picture.lines) > 1:
        small = {
            "fontsize": 7,
            "title_fontsize": 7,
            "handlelength": 1,
            "labelspacing": 0.15,
            "columnspacing": 0.8,
        }
        columns = 4 if max(map(len, picture.lines)) <= 6 else 1
        title = label(picture.legend) or None
        axes.legend(title=title, ncols=columns, alignment="left", borderpad=0.1, **small).set_in_layout(False)
