"""A treatment's effect in subgroups and along a number, as a ratio and as a difference."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from . import figures

# The ticks that a ratio's axis may have, from fine to coarse.
_RATIO_TICKS = (
    (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 1.75, 2, 2.5, 3),
    (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10),
    (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100),
    tuple(10.0**power for power in range(-6, 7)),
)


class Scale(NamedTuple):
    """A column of an Effects table, its axis's label, and whether it is drawn as a ratio."""

    column: str
    label: str
    ratio: bool

    def of(self, table: pd.DataFrame) -> np.ndarray:
        """(3, rows) the estimates, and the low and high ends of their intervals."""
        values = table[[self.column, f"{self.column}_low", f"{self.column}_high"]].to_numpy(float).T
        return np.exp(values.clip(-14, 14)) if self.ratio else values


def forest(
    overall: pd.DataFrame, subgroups: pd.DataFrame, holding: set[str], scales: Sequence[Scale]
) -> Figure:
    """One contrast: its single `overall` row, and below it each modifier's subgroups in a band."""
    table = pd.concat([overall.assign(subgroup="All rows", modifier=None), subgroups], ignore_index=True)
    names = [
        f"{figures.label(name, 34)}  ({rows:,})"
        for name, rows in zip(table.subgroup, table.rows, strict=True)
    ]
    held = figures.VERDICT_COLOURS["holds"]
    colours = [figures.INK, *(held if name in holding else figures.BLUE for name in subgroups.modifier)]
    figure, panels = figures.new(figures.forest_height(len(table)), len(scales), sharey=True, squeeze=False)
    for axes, scale in zip(panels[0], scales, strict=True):
        values, *ends = scale.of(table)
        for _, own in list(table.groupby("modifier", sort=False))[::2]:
            axes.axhspan(own.index[0] - 0.5, own.index[-1] + 0.5, color="#f1f4f7", linewidth=0, zorder=0)
        axes.axvline(values[0], color=figures.GREY, linewidth=0.9)
        figures.forest(axes, names, values, np.transpose(ends), colours=colours, reference=float(scale.ratio))
        axes.set_xlabel(scale.label)
        if scale.ratio:
            axes.set_xscale("log")
            _ratio_ticks(axes.xaxis)
    return figure


def curve(points: pd.DataFrame, overall: pd.DataFrame, scales: Sequence[Scale]) -> Figure:
    """One modifier's curve for each contrast, each with its `overall` effect as a thin line."""
    figure, panels = figures.new(2.5, len(scales), squeeze=False)
    for axes, scale in zip(panels[0], scales, strict=True):
        axes.axhline(float(scale.ratio), **figures.DASHED)
        for contrast, own in points.groupby("contrast", sort=False):
            values, low, high = scale.of(own)
            (line,) = axes.plot(own.value, values, label=figures.label(contrast, 40))
            axes.fill_between(own.value, low, high, color=line.get_color(), alpha=0.14, linewidth=0)
            level = scale.of(overall[overall.contrast == contrast])[0, 0]
            axes.axhline(level, color=line.get_color(), linewidth=0.6)
        axes.set(xlabel=figures.label(points.modifier.iloc[0], 44), ylabel=scale.label)
        if pd.to_numeric(points.label, errors="coerce").isna().any():
            dated = points.drop_duplicates("value").iloc[::6]
            axes.set_xticks(dated.value, dated.label)
        if scale.ratio:
            axes.set_yscale("log")
            _ratio_ticks(axes.yaxis)
    if points.contrast.nunique() > 1:
        figures.legend(figure, "top", *panels[0, 0].get_legend_handles_labels(), ncols=3)
    return figure


def _ratio_ticks(axis: Axis) -> None:
    axis.axes.autoscale_view()
    low, high = axis.get_view_interval()
    covering = [own for own in _RATIO_TICKS if own[0] / 2 < low and high < own[-1] * 2] or _RATIO_TICKS[-1:]
    shown = [[tick for tick in own if low <= tick <= high] for own in covering]
    ticks = next((own for own in shown if len(own) <= 9), shown[-1])
    axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
    axis.set_minor_locator(NullLocator())
