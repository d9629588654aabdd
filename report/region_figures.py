"""The figure of the regions section."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from . import figures
from .figures import INK, PALETTE, label

if TYPE_CHECKING:
    from ..kernels.regions.result import Picture

MOST_LINES = 7


def regional_effects(picture: "Picture", scale: str) -> Figure:
    """Each region's effect beside that of all rows. Levels, special codes and missing values are points."""
    feature, along, names = picture.feature, picture.along, picture.names[:MOST_LINES]
    figure, axes = figures.new(2.7 + 0.17 * len(names) + 0.5 * feature.categorical)
    line, apart = picture.x[:along], picture.x[along:]
    step = np.ptp(line) / 7 if along > 1 else 1.0
    places = (line.max() + step if along else 0) + step * np.arange(len(apart))
    for at, (name, effect) in enumerate(zip(["all rows", *names], picture.effects, strict=False)):
        # Markers and dashes let the lines be told apart in grey.
        colour, marker = (PALETTE[at - 1], "os^DvP*"[at - 1]) if at else (INK, "_")
        style = {"color": colour, "linestyle": "-" if at else (0, (4, 2)), "label": label(name, 110)}
        axes.plot(line, effect[:along], marker=marker if at else "", markersize=3, **style)
        beside = places + 0.08 * step * (at - len(names) / 2)
        axes.plot(beside, effect[along:], marker, color=colour, markersize=5 if at else 10)
    if feature.categorical:
        figures.name_ticks(axes, [feature.label(value) for value in apart], most=34, room=90)
    else:
        ticks = line
        if along > 10 or feature.kind == "date":
            ticks = MaxNLocator(4 if feature.kind == "date" else 7).tick_values(line[0], line[-1])
            ticks = ticks[(ticks >= line[0]) & (ticks <= line[-1])].round(12)
        axes.set_xticks([*ticks, *places], [feature.label(value) for value in (*ticks, *apart)])
    axes.set(xlabel=label(feature.name, 60), ylabel=label(f"effect, in {scale}", 40))
    axes.grid(axis="y")
    figure.legend(loc="outside lower left")
    return figure
