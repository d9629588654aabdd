"""The layers of attribution: a bar for each group, and the tables."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...kernels.findings import DataSummary, StageResult
from .. import figures, wording
from ..blocks import Block, Fold, Plot, Section, Table, Text
from . import TITLES

_SHOWN = 8
_LAYERS = {
    "layer_1": ("1: total", figures.FAINT),
    "layer_2": ("2: without other groups", "#8db4d8"),
    "layer_3": ("3: main effects alone", figures.BLUE),
}
_METHOD = (
    "The layers split the black box's SHAP values. Layer 1 is a group's total. Layer 2 leaves out the "
    "group's half of every interaction with another group. Layer 3 also leaves out the interactions within "
    "the group. Each is a mean absolute value over rows, so the parts do not add up exactly. Unless groups "
    "are given, they are clusters of correlated features, among which a model shares credit arbitrarily."
)


def section(result: StageResult, data: DataSummary) -> Section:
    groups, features, shares = result.tables["groups"], result.tables["features"], result.metrics
    lead = (
        f"Of the black box's attribution, {wording.percent(shares['main_share'])} is main effects, "
        f"{wording.percent(shares['within_share'])} is interaction within a group of features and "
        f"{wording.percent(shares['across_share'])} is interaction across groups. This describes one fitted "
        "model, including the noise that it has fitted, and is no evidence that an interaction is real."
    )
    some = f", for the leading {_SHOWN} of {len(groups):,}" if len(groups) > _SHOWN else ""
    caption = f"Each group's attribution in three layers{some}."
    tables: list[Block] = [
        Table(
            groups, "Across is the size of a group's interactions with others, and within of those inside it."
        )
    ]
    if len(groups) < len(features):
        tables.append(Table(features, "Each feature's group and main effect."))
    figure = Plot("layers", partial(_bars, groups.head(_SHOWN), wording.scale(data)), caption)
    blocks: list[Block] = [Text(lead), figure, Fold("The layers as tables", tables)]
    return Section(TITLES["attribution"], blocks, _METHOD)


def _bars(groups: pd.DataFrame, scale: str) -> Figure:
    figure, axes = figures.new(0.9 + 0.26 * len(groups))
    places = np.arange(len(groups))
    for at, (column, (name, colour)) in enumerate(_LAYERS.items()):
        axes.barh(places + 0.26 * (at - 1), groups[column], 0.26, color=colour, label=name)
    figures.name_rows(axes, groups.group.tolist())
    axes.set_xlabel(f"mean absolute value, in {figures.label(scale, 50)}")
    axes.grid(axis="x")
    figures.legend(figure, "top", ncols=3)
    return figure
