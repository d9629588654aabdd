"""The clock of a cyclical feature's bins."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..kernels.cyclical.binning import Binning
from ..kernels.labels import FEWEST_NAMED
from . import figures

_MOST_TICKS = 8


def clock(binning: Binning, outcome: str = "the outcome") -> Figure:
    """Each position's outcome and each bin's level: on a dial, and unrolled beside it."""
    figure = Figure(figsize=(figures.CARD_WIDTH, 2.4), layout="constrained")
    cells = figure.add_gridspec(1, 2, width_ratios=[1, 1.8])
    dial, line = figure.add_subplot(cells[0], projection="polar"), figure.add_subplot(cells[1])
    period, profile, table = binning.feature.period or 1, binning.profile, binning.table
    binary = "woe" in table
    # A binary target's residual is its event rate, less the overall one.
    centre = table.events.sum() / (table.events + table.non_events).sum() if binary else 0.0
    values, shares = profile.residual.to_numpy() + centre, profile.share.to_numpy()
    colours = [figures.PALETTE[at % len(figures.PALETTE)] for at in range(binning.n_bins)]

    places = binning.origin + np.arange(period)
    bin_at = binning.arc_of(places)
    levels = np.bincount(profile.bin, shares * values) / np.bincount(profile.bin, shares)
    _dial(dial, binning, levels, colours)

    line.axhline(centre, color=figures.FAINT, linewidth=1, zorder=0)
    size = 18 if period <= 60 else 5
    # A dot for fewer rows would show their own outcomes.
    dots = profile.assign(value=values)[profile.rows >= FEWEST_NAMED]
    line.scatter(dots.position, dots.value, size, [colours[at] for at in dots.bin], alpha=0.75, linewidths=0)
    for at, colour in enumerate(colours):
        steps = np.where(bin_at == at, levels[at], np.nan)
        edges = np.r_[places, places[-1] + 1] - 0.5
        line.stairs(steps, edges, baseline=None, color=colour, linewidth=1.8, label=table.range[at])
    figures.legend(figure, "bottom", ncols=min(binning.n_bins, 3), handlelength=1.2)
    line.set_xticks(places[:: _tick_step(period)])
    line.set_xlabel(figures.label(binning.feature.name))
    line.set_ylabel(f"{'rate' if binary else 'mean residual'} of {figures.label(outcome)}")
    return figure


def _dial(axes: Axes, binning: Binning, levels: np.ndarray, colours: list[str]) -> None:
    """A wedge a bin, clockwise from the top. The higher its outcome, the further out it reaches."""
    period, starts = binning.feature.period or 1, binning.split_points
    turn = 2 * np.pi / period
    widths = np.diff(starts, append=starts[0] + period) * turn
    heights = 0.35 + 0.65 * (levels - levels.min()) / (np.ptp(levels) or 1)
    axes.bar(
        (starts - binning.origin) * turn,
        heights,
        widths,
        0.45,
        align="edge",
        color=colours,
        edgecolor="white",
    )
    ticks = np.arange(0, period, _tick_step(period))
    axes.set_xticks(ticks * turn, [str(tick + binning.origin) for tick in ticks])
    axes.set(theta_zero_location="N", theta_direction=-1, yticks=[], ylim=(0, 1.5))
    axes.tick_params(pad=-1)


def _tick_step(period: int) -> int:
    """Whole days in a week of hours, and otherwise an even division where there is one."""
    if period > 48 and period % 24 == 0:
        return 24 * -(-period // (24 * _MOST_TICKS))
    return -(-period // _MOST_TICKS)
