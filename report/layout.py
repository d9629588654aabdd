"""Room for a figure's labels and legend, from one measurement of each panel.

Matplotlib's layout engines measure every tick about eight times, which was half the cost of a report.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import Bbox, ScaledTranslation

SIDES = ("left", "bottom", "right", "top")
_PAD = 4.0
# Long names may crowd a panel, but never squeeze it to nothing.
_LEAST_SIZE = 20.0


def lay_out(figure: Figure, renderer: RendererBase) -> None:
    """Places the panels, which share one grid. A legend of the figure names its side in its `gid`."""
    if not figure.axes:
        return
    edges = np.zeros(4)
    for legend in figure.legends:
        side = SIDES.index(legend.get_gid() or "top")
        edges[side] += legend.get_window_extent(renderer).size[side % 2] + _PAD
    cells = [(axes, spec) for axes in figure.axes if (spec := axes.get_subplotspec())]
    grid = cells[0][1].get_gridspec()
    # The margins before and after each column, and each row from the bottom.
    across, up = np.zeros((grid.ncols, 2)), np.zeros((grid.nrows, 2))
    places = [(spec.colspan.start, grid.nrows - spec.rowspan.stop) for _, spec in cells]
    for (axes, _), (column, row) in zip(cells, places, strict=True):
        margins = _margins(axes, renderer) + _PAD
        across[column], up[row] = np.maximum(across[column], margins[::2]), np.maximum(up[row], margins[1::2])
    width, height = figure.bbox.size
    x = _spans(across, np.array(grid.get_width_ratios()), edges[0], width - edges[2]) / width
    y = _spans(up, np.array(grid.get_height_ratios())[::-1], edges[1], height - edges[3]) / height
    for (axes, _), (column, row) in zip(cells, places, strict=True):
        axes.set_position(Bbox(np.column_stack([x[column], y[row]])))


def _margins(axes: Axes, renderer: RendererBase) -> np.ndarray:
    """How far its ticks, labels, title and key reach beyond each side. They stay as they were measured."""
    for axis in (axes.xaxis, axes.yaxis):
        if axes.name != "polar":
            axis.set_major_locator(FixedLocator(axis.get_majorticklocs().tolist()))
    outer = axes.get_tightbbox(renderer, bbox_extra_artists=axes.child_axes, for_layout_only=True)
    inner, dpi = axes.bbox, axes.figure.dpi
    # Pinned to the panel, a label needs no further measuring of the ticks beside it.
    down, left = axes.xaxis.label.get_position()[1] - inner.y0, axes.yaxis.label.get_position()[0] - inner.x0
    for axis, place, shift in ((axes.xaxis, (0.5, 0), (0, down)), (axes.yaxis, (0, 0.5), (left, 0))):
        moved = ScaledTranslation(shift[0] / dpi, shift[1] / dpi, axes.figure.dpi_scale_trans)
        axis.set_label_coords(place[0], place[1], axes.transAxes + moved)
    return np.maximum(np.subtract((outer or inner).extents, inner.extents) * [-1, -1, 1, 1], 0)


def _spans(margins: np.ndarray, ratios: np.ndarray, start: float, stop: float) -> np.ndarray:
    """(panels, 2) where each begins and ends, once the margins have their room."""
    sizes = max(stop - start - margins.sum(), _LEAST_SIZE * len(ratios)) * ratios / ratios.sum()
    ends = start + np.cumsum(margins.sum(axis=1) + sizes) - margins[:, 1]
    return np.column_stack([ends - sizes, ends])
