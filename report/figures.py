"""The figures' house style, and the few kinds of chart that the sections share.

Figures are SVG with their text left as text, so the reader's browser supplies any glyph. Mathematical
text is off, so `$` is a dollar. Pass every name from the user's table through `label`.
Each panel costs about 0.05 s and each mark about 100 bytes: draw aggregates, and few panels.
"""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import cycler, style  # pyright: ignore[reportAttributeAccessIssue]
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.collections import QuadMesh
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator, NullFormatter, StrMethodFormatter
from numpy.typing import ArrayLike

from .layout import lay_out

INK, MUTED, FAINT = "#1c2530", "#5b6673", "#d5dae0"
BLUE, ORANGE, GREY = "#24598f", "#c2571a", "#aab6c3"
PALETTE = (BLUE, ORANGE, "#2a8a7a", "#8a5aa8", "#b08a00", "#5aa3d6", "#b8456b", MUTED)
VERDICT_COLOURS = {"holds": "#17694a", "inconclusive": "#a86a00", "unsupported": "#7b8591"}
SEQUENTIAL = LinearSegmentedColormap.from_list("size", ["#f4f7fa", "#8db4d8", BLUE, "#12304f"])
DASHED: dict[str, Any] = {"color": MUTED, "linewidth": 0.9, "linestyle": (0, (3, 2))}
WIDTH = 8.0
"""Inches across the page."""
CARD_WIDTH = 4.7
"""Inches across a figure that stands beside a finding's words."""

_TICKS = {"color": "#9aa3ad", "labelcolor": INK, "labelsize": 8.5, "major.size": 2.5, "major.width": 0.6}
_STYLE = {
    "font.size": 9,
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "text.parse_math": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa3ad",
    "axes.linewidth": 0.6,
    "axes.labelcolor": MUTED,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed place spares measuring every tick to find one
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e7eaee",
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "holdsup",
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in _TICKS.items()},
}
# Matplotlib remembers the size of a text for each renderer, so all layouts measure with this one.
_MEASURING = RendererSVG(1, 1, io.StringIO())
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@contextmanager
def house_style() -> Iterator[None]:
    """Figures are made and saved inside this, whatever the user's own matplotlib settings are."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The font here only measures the text.
        warnings.filterwarnings(
            "ignore", r"(?s)Glyph \d+ .*missing from|Matplotlib currently does not support"
        )
        yield


def new(height: float = 2.8, columns: int = 1, rows: int = 1, width: float = WIDTH, **grid: Any) -> Any:
    """(figure, axes), as from `pyplot.subplots`, which `grid` is passed to. Sizes are in inches.

    Its layout engine serves a caller who saves it. `to_svg` has a quicker one.
    """
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **grid)


def legend(figure: Figure, side: str, *entries: Any, **style: Any) -> None:
    """A legend outside the panels, at the top, on the right or at the bottom."""
    place: Any = "outside " + {"top": "upper right", "right": "right upper", "bottom": "lower left"}[side]
    figure.legend(*entries, loc=place, **style).set_gid(side)


def inches_across(svg: bytes) -> float:
    return float(svg.partition(b' width="')[2].partition(b"pt")[0]) / 72


def to_svg(figure: Figure) -> bytes:
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        # A logarithmic axis would label itself in mathematical text.
        if isinstance(axis.get_major_formatter(), LogFormatter):
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        if isinstance(axis.get_minor_formatter(), LogFormatter):
            low, high = sorted(axis.get_view_interval())
            axis.set_minor_formatter(StrMethodFormatter("{x:g}") if high < 8 * low else NullFormatter())
    text = io.StringIO()
    if figure.get_constrained_layout():
        figure.set(dpi=72, layout_engine="none")
        lay_out(figure, _MEASURING)
    # `savefig` would draw everything twice.
    FigureCanvasSVG(figure).print_svg(text, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return _NOT_XML.sub("", text.getvalue()).encode()


def label(name: object, most: int = 28) -> str:
    """One line of at most `most` characters. The middle goes, since long names often differ at the end."""
    text = " ".join(str(name).split())
    if len(text) > most:
        tail = (most - 1) // 3
        text = f"{text[: most - 1 - tail]}…{text[len(text) - tail :]}"
    # A legend leaves out any label that starts with an underscore.
    return f"\u200b{text}" if text.startswith("_") else text


def name_ticks(axes: Axes, names: Sequence[object], most: int = 24, room: int = 50) -> None:
    """Names at 0, 1, 2... along the bottom, slanted if they need more than `room` characters."""
    step = -(-len(names) // most) or 1
    texts = [label(name, 20) for name in names[::step]]
    slant = len(texts) * (max(map(len, texts), default=0) + 1) > room
    turned: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slant else {}
    axes.set_xticks(range(0, len(names), step), texts, **turned)


def name_rows(axes: Axes, names: Sequence[object], most: int = 44) -> None:
    """Names at 0, 1, 2... down the side."""
    axes.set_yticks(range(len(names)), [label(name, most) for name in names])
    axes.set_ylim(max(len(names), 1) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def heat_map(
    axes: Axes, values: ArrayLike, rows: Sequence[object], columns: Sequence[object], key: str = ""
) -> QuadMesh:
    """Cell (i, j) is centred on x = j, y = i, with row 0 on top. NaN is blank. `key` titles the key."""
    cells = np.ma.masked_invalid(np.asarray(values, dtype=float))
    mesh = axes.pcolormesh(
        np.arange(len(columns) + 1) - 0.5,
        np.arange(len(rows) + 1) - 0.5,
        cells,
        cmap=SEQUENTIAL,
        vmin=0,
        vmax=float(cells.compressed().max(initial=0)) or 1.0,
        edgecolors="white",
        linewidth=0.6,
    )
    name_rows(axes, rows)
    name_ticks(axes, columns)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if key:
        cax = axes.inset_axes((1.03, 0.08, 0.03, 0.84))
        bar = axes.figure.colorbar(mesh, cax, label=key, ticks=MaxNLocator(4))
        bar.outline.set_visible(False)  # pyright: ignore[reportCallIssue]
    return mesh


def forest(
    axes: Axes,
    names: Sequence[object],
    values: ArrayLike,
    intervals: ArrayLike | None = None,
    *,
    colours: Sequence[str] | str = BLUE,
    reference: float | None = None,
) -> None:
    """A point and its (low, high) for each name, the first on top. See `forest_height`."""
    places = np.arange(len(names))
    if reference is not None:
        axes.axvline(reference, **DASHED)
    if intervals is not None:
        low, high = np.asarray(intervals, dtype=float).reshape(-1, 2).T
        axes.hlines(places, low, high, colors=colours, linewidth=1.6)
    axes.scatter(np.asarray(values, dtype=float), places, c=colours, s=24, zorder=3)
    name_rows(axes, names)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def forest_height(rows: int) -> float:
    return 0.65 + 0.19 * rows


def histogram(axes: Axes, draws: ArrayLike, marker: float | None = None, name: str = "observed") -> None:
    """The distribution of `draws`, and a line called `name` at `marker`, however far off that is."""
    values = np.asarray(draws, dtype=float)
    values = values[np.isfinite(values)]
    if len(values):
        margin = 0 if np.ptp(values) > 1e-9 * np.abs(values).max() else abs(values[0]) / 100 or 0.01
        bins = int(np.clip(1.5 * np.sqrt(len(values)), 5, 30))
        counts, edges = np.histogram(values, bins, (values.min() - margin, values.max() + margin))
        axes.stairs(counts, edges, fill=True, color=GREY)
        axes.set_ylim(0, 1.2 * counts.max())
    if marker is not None and np.isfinite(marker):
        axes.axvline(marker, color=ORANGE)
        side = -1 if marker > np.mean(axes.get_xlim()) else 1
        axes.annotate(
            name,
            (marker, 1),
            (4 * side, -1),
            xycoords=("data", "axes fraction"),
            textcoords="offset points",
            ha="right" if side < 0 else "left",
            va="top",
            color=ORANGE,
            size=8.5,
        ).set_in_layout(False)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=4)
