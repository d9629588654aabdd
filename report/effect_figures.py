"""A feature's effect as lines: the one chart behind pairs, regions, curves and the model's terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..kernels.sample.features import Feature
from . import figures
from .figures import INK, PALETTE, label

# So that the lines can be told apart in grey.
_MARKERS = "os^DvP*X"
# A longer name in a legend would squeeze the lines, so the legend goes below them.
_SHORT_NAME = 18


def draw(
    axes: Axes,
    feature: Feature,
    x: np.ndarray,
    effects: np.ndarray,
    errors: np.ndarray | None = None,
    names: Sequence[str] = ("",),
    *,
    dashed: tuple[str, np.ndarray] | None = None,
    colours: Sequence[str] = PALETTE,
    stepped: bool = False,
    room: int = 26,
) -> None:
    """`effects` and `errors` are (lines, points) over the encoded values `x`, and NaN leaves a gap.

    Levels, special codes and missing values are points to the right of the line, since nothing lies between
    them. `dashed` is a named line to compare with, and `room` the characters that fit along the axis.
    """
    seen = np.isfinite(effects).any(axis=0)
    apart = seen & (~feature.on_line(x) | feature.categorical)
    along = seen & ~apart
    line = x[along]
    step = (np.ptp(line) * 7 / room if len(line) else 0) or 1
    places = (line[-1] + step if len(line) else 0) + step * np.arange(apart.sum())
    if dashed:
        axes.plot(line, dashed[1][along], label=dashed[0], **figures.DASHED)[0].set_color(INK)
        axes.plot(places, dashed[1][apart], "_", color=INK, markersize=10)
    for at, (name, effect) in enumerate(zip(names, effects, strict=True)):
        style: dict[str, Any] = {"color": colours[at % len(colours)], "marker": _MARKERS[at % len(_MARKERS)]}
        beside = places + 0.4 * step * ((at + 0.5) / len(names) - 0.5)
        steps = "steps-mid" if stepped else "default"
        axes.plot(line, effect[along], label=name, drawstyle=steps, lw=1.3, ms=2.4, **style)
        axes.plot(beside, effect[apart], linestyle="", ms=4, **style)
        if errors is not None:
            low, high = effect - 2 * errors[at], effect + 2 * errors[at]
            band: dict[str, Any] = {"alpha": 0.14, "linewidth": 0, "step": "mid" if stepped else None}
            axes.fill_between(line, low[along], high[along], color=style["color"], **band)
            axes.vlines(beside, low[apart], high[apart], color=style["color"], linewidth=1)
    others = [feature.label(value) for value in x[apart]]
    if len(line):
        ticks = _round_values(feature, line, room * 3 // 4 if others else room)
        axes.set_xticks([*ticks, *places], [*map(feature.label, ticks), *others])
    else:
        figures.name_ticks(axes, [label(name, room // 2) for name in others], most=room // 2, room=room)
        axes.set_xlim(-0.6, len(others) - 0.4)
    axes.locator_params(axis="y", nbins=5)


def _round_values(feature: Feature, x: np.ndarray, room: int) -> list[float]:
    if len(x) <= 2:
        return x.tolist()
    width = max(len(feature.label(float(f"{end:.2g}"))) for end in (x[0], x[-1])) + 2
    locator = MaxNLocator(
        min(max(room // width, 2), 7), integer=bool((x % 1 == 0).all()), steps=[1, 2, 2.5, 5, 10]
    )
    return [round(float(tick), 12) for tick in locator.tick_values(x[0], x[-1]) if x[0] <= tick <= x[-1]]


def beside_card(
    feature: Feature,
    x: np.ndarray,
    effects: np.ndarray,
    errors: np.ndarray | None,
    names: Sequence[str],
    scale: str,
    *,
    legend: str = "",
    dashed: tuple[str, np.ndarray] | None = None,
) -> Figure:
    """One chart with its legend, to stand beside a finding's words."""
    names = [label(name, 70) for name in names]
    below = max(map(len, names), default=0) > _SHORT_NAME
    height = 2.0 + 0.4 * feature.categorical + below * 0.16 * (len(names) + 1)
    figure, axes = figures.new(height, width=figures.CARD_WIDTH)
    draw(axes, feature, x, effects, errors, names, dashed=dashed, room=44)
    axes.set(xlabel=label(feature.name, 50), ylabel=label(scale, 28))
    axes.grid(axis="y")
    place = "bottom" if below else "right"
    title = label(legend, _SHORT_NAME) or None
    if any(names):
        figures.legend(
            figure, place, title=title, alignment="left", handlelength=1.4, labelspacing=0.25, borderpad=0
        )
    return figure


def panels(count: int, columns: int, scale: str) -> tuple[Figure, list[Axes]]:
    """`count` small charts in rows of `columns`."""
    rows, across = -(-count // columns), min(count, columns)
    width = min(figures.WIDTH, 0.5 + 2.6 * across)
    figure, cells = figures.new(0.1 + 1.85 * rows, across, rows, width, squeeze=False)
    for axes in cells.flat[count:]:
        axes.remove()
    for axes in cells[:, 0]:
        axes.set_ylabel(label(scale, 24))
    return figure, list(cells.flat[:count])
