"""Figures of a validation: distributions then and now, calibration, and net benefit."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from . import figures
from .figures import BLUE, FAINT, GREY, MUTED, label


def distributions(tables: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each table of bins, by its title."""
    columns = min(len(tables), 3)
    rows = -(-len(tables) // columns)
    width = figures.WIDTH if columns > 1 else figures.CARD_WIDTH
    figure, grid = figures.new(2.2 * rows, columns, rows, width, squeeze=False)
    for axes, (title, table) in zip(grid.flat, tables.items(), strict=False):
        places = np.arange(len(table))
        axes.bar(places - 0.2, 100 * table.development, 0.4, color=GREY, label="development")
        axes.bar(places + 0.2, 100 * table.now, 0.4, color=BLUE, label="now")
        figures.name_ticks(axes, table.bin.tolist(), most=14, room=30)
        axes.tick_params(axis="x", labelsize=7)
        axes.set_title(label(title, 38))
    for axes in grid.flat[len(tables) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel("% of rows")
    figures.legend(figure, "top", *grid[0, 0].get_legend_handles_labels(), ncols=2)
    return figure


def calibration(curve: pd.DataFrame, bands: pd.DataFrame, cutoffs: pd.DataFrame | None, what: str) -> Figure:
    """The smooth curve with the bands on it, and beside it the decision curve if there is one."""
    both = cutoffs is not None and len(cutoffs) > 1
    figure, grid = figures.new(
        3, 1 + both, width=figures.WIDTH if both else figures.CARD_WIDTH, squeeze=False
    )
    axes, ends = grid[0, 0], [bands.expected.min(), bands.expected.max()]
    axes.plot(ends, ends, **figures.DASHED)
    axes.fill_between(curve.expected, curve.low, curve.high, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(curve.expected, curve.observed, color=BLUE)
    axes.scatter(bands.expected, bands.observed, s=16, color=figures.INK, zorder=3)
    axes.set(title="Calibration", xlabel=f"predicted {label(what, 30)}", ylabel=f"observed {label(what, 30)}")
    if cutoffs is not None and both:
        _decision_curve(grid[0, 1], cutoffs)
    return figure


def _decision_curve(axes: Axes, table: pd.DataFrame) -> None:
    axes.axhline(0, color=FAINT, linewidth=1)
    axes.fill_between(table.cutoff, table.low, table.high, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(table.cutoff, table.net_benefit, color=BLUE, label="the model")
    axes.plot(table.cutoff, table.flagging_all, color=MUTED, linewidth=1, label="flagging every row")
    top = max(table.high.max(), table.flagging_all.max(), 1e-6)
    axes.set(
        title="Net benefit",
        xlabel="cut-off",
        ylabel="true positives a row",
        ylim=(min(-0.15 * top, table.net_benefit.min()), 1.05 * top),
    )
    axes.legend()


def estimates(names: Sequence[str], panels: Mapping[str, tuple[pd.DataFrame, float | None]]) -> Figure:
    """A forest for each axis label, from columns of values, lows and highs, and a reference."""
    width = figures.WIDTH if len(panels) > 1 else figures.CARD_WIDTH
    figure, grid = figures.new(
        figures.forest_height(len(names)), len(panels), 1, width, sharey=True, squeeze=False
    )
    for axes, (title, (table, reference)) in zip(grid.flat, panels.items(), strict=True):
        figures.forest(axes, names, table.iloc[:, 0], table.iloc[:, 1:].to_numpy(), reference=reference)
        axes.set_xlabel(title)
        axes.locator_params(axis="x", nbins=4)
    return figure
