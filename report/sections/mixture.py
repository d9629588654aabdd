"""The mixture's weights, the cells of each subset that holds, and how well its intervals cover."""

import numpy as np
import pandas as pd

from ...kernels.findings import DataSummary, Finding, StageResult
from ...kernels.mixture.calibration import draw_calibration
from ...kernels.mixture.held_out import Check
from .. import figures, wording
from ..blocks import Block, Card, Plot, Section, Table, Text, doubted
from . import TITLES

_WEIGHTS = 6
_CELLS = 8
_DRAWN = 12
_METHOD = (
    "Each subset of the features splits the rows into cells, with numbers cut at quantiles. A cell shifts an "
    "additive model by its rows' shrunken score residuals, and one weight for each subset maximises the "
    "likelihood of rows that the cells have not seen. The weights only nominate. A subset of three features "
    "or more is score-tested beside the main effects, the pairs, its own parts and its look-alikes, with a "
    "correction for every possible subset. A pair must hold as an interaction, and be of categories or have "
    "a step that a smooth surface lacks. Either holds only "
    "if its cells also lower the loss on inner folds. Gain is the share of the additive model's loss that "
    "they remove there."
)


def section(result: StageResult, data: DataSummary) -> Section:
    held, doubts = [], doubted(result.findings)
    # A pair's card has another figure, so larger combinations come first.
    for at, finding in enumerate(sorted(result.holding(), key=lambda f: len(f.features) == 2)):
        cells = result.plots["cells"][finding.features]
        figure = (
            _cells(finding, cells[:_CELLS], data, f"cells_{at + 1}") if at < _DRAWN and len(cells) else None
        )
        held.append(Card(finding, _effect(finding, cells, data), figure))
    tested = (
        f"Of {wording.count(len(result.findings), 'combination')} tested, {wording.tally(result.findings)}."
    )
    workings: list[Block] = [_weights(result.tables["weights"])] if held or doubts else []
    if result.findings:
        workings.append(_tested(result.tables["subsets"]))
    if "check" in result.plots:
        workings.append(_calibration(result.plots["check"], data))
    blocks: list[Block] = [
        Text(
            "A combination matters when its cells differ from what the features' separate effects add up to. "
            + (tested if result.findings else "None was nominated for a test.")
        ),
        *workings,
    ]
    others = [Card(finding, _weighed(finding)) for finding in doubts]
    return Section(TITLES["mixture"], blocks, _METHOD, cards=held + others)


def _weights(table: pd.DataFrame) -> Plot:
    figure, panels = figures.new(figures.forest_height(_WEIGHTS) + 0.2, columns=2)
    titles = {"weight": "With the additive offset", "plain_weight": "Without it"}
    for axes, (column, title), colour in zip(
        panels, titles.items(), (figures.BLUE, figures.MUTED), strict=True
    ):
        top = table.dropna(subset=column).nlargest(_WEIGHTS, column)
        axes.barh(np.arange(len(top)), top[column], 0.6, color=colour)
        figures.name_rows(axes, top.subset.tolist(), 38)
        axes.set(title=title, xlim=(0, 1), ylim=(_WEIGHTS - 0.5, -0.5), xlabel="weight")
    caption = (
        "The largest weights. Without the offset, a subset earns weight merely by holding several main "
        "effects. With it, a larger subset can still borrow from a real part. A weight alone is no evidence."
    )
    return Plot("weights", figure, caption)


def _effect(finding: Finding, cells: pd.DataFrame, data: DataSummary) -> str:
    if not len(cells):
        return ""
    where = wording.listed(
        [f"{n} is {level}" for n, level in zip(finding.features, cells.cell[0], strict=True)]
    )
    size = wording.effect(float(cells["shift"][0]), data)
    return f"The clearest cell, where {where}, has {size} against {_beside(finding)}."


def _beside(finding: Finding) -> str:
    return "the additive model" if len(finding.features) == 2 else "the smaller terms"


def _cells(finding: Finding, cells: pd.DataFrame, data: DataSummary, name: str) -> Plot:
    cells = cells.sort_values("shift", ascending=False)
    figure, axes = figures.new(figures.forest_height(len(cells)), width=figures.CARD_WIDTH + 0.5)
    shift, reach = cells["shift"].to_numpy(), 2 * cells.error.to_numpy()
    levels = [" | ".join(figures.label(level, 54 // len(cell)) for level in cell) for cell in cells.cell]
    names = [f"{own} ({rows:,})" for own, rows in zip(levels, cells.rows, strict=True)]
    figures.forest(axes, names, shift, np.column_stack([shift - reach, shift + reach]), reference=0)
    figures.name_rows(axes, names, 72)
    axes.locator_params(axis="x", nbins=4)
    axes.set_xlabel(figures.label(wording.scale(data)))
    caption = (
        f"The clearest cells, as {' | '.join(finding.features)} (rows), against {_beside(finding)}. Shifts "
        "are shrunk. Bars are two standard errors."
    )
    return Plot(name, figure, caption)


def _weighed(finding: Finding) -> str:
    offset, plain = (wording.percent(finding.details[name] or 0) for name in ("weight", "plain_weight"))
    return f"It has {offset} of the weight with the additive offset, and {plain} without it."


def _tested(table: pd.DataFrame) -> Table:
    shown = table[["subset", "verdict", "weight", "plain_weight", "gain", "p_adjusted"]]
    shown = shown.assign(**{name: shown[name].map(_share) for name in ("weight", "plain_weight")})
    shown = shown.assign(gain=table.gain.map(wording.percent)).rename(
        columns={"plain_weight": "without offset"}
    )
    caption = (
        "The subsets that were put to a test. A pair may be here for the weight of larger subsets that "
        "contain it. Each pair's gain is beside the additive model alone, so gains overlap."
    )
    return Table(shown, caption, 10)


def _share(weight: float) -> str:
    return wording.ABSENT if np.isnan(weight) else f"{weight:.0%}"


def _calibration(check: Check, data: DataSummary) -> Plot:
    figure, axes = figures.new(2.6, width=3.6)
    draw_calibration(check.calibration, axes)
    covered = check.calibration.set_index("nominal").empirical[0.95]
    caption = (
        f"The mixture as a model of {data.target}, on {check.rows:,} rows of an inner fold. Its 95% "
        f"intervals cover {wording.percent(covered, 3)}. Its RMSE is {wording.number(check.rmse)}, against "
        f"{wording.number(check.offset_rmse)} for the additive offset alone."
    )
    return Plot("calibration", figure, caption)
