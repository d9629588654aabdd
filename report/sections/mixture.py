"""The mixture's weights, the cells of each subset that holds, and how well its intervals cover."""

import numpy as np
import pandas as pd

from ...kernels.findings import DataSummary, Finding, StageResult
from ...kernels.mixture.calibration import draw_calibration
from ...kernels.mixture.held_out import Check
from .. import figures, wording
from ..blocks import Block, Card, Plot, Section, Table, Text

_WEIGHTS = 6
_CELLS = 10
_DRAWN = 6
_METHOD = (
    "Each subset of the features splits the rows into cells, with numbers cut at quantiles. A cell shifts an "
    "additive model by its rows' shrunken score residuals, and one weight for each subset maximises the "
    "likelihood of rows that the cells have not seen. The weights only nominate. A subset of three features "
    "or more is score-tested beside the main effects, the pairs, its own parts and its look-alikes, with a "
    "correction for every possible subset. A pair keeps its verdict from the interactions. Either holds only "
    "if its cells also lower the loss on inner folds. Gain is the share of the additive model's loss that "
    "they remove there."
)


def section(result: StageResult, data: DataSummary) -> Section:
    holding = result.holding()
    tally = f"{wording.count(len(holding), 'combination')} {'holds' if len(holding) == 1 else 'hold'}"
    blocks: list[Block] = [
        Text(
            "A combination matters when its cells differ from what the features' separate effects add up to. "
            f"{tally if holding else 'No combination was shown to hold'}."
        ),
        _weights(result.tables["weights"]),
    ]
    for at, finding in enumerate(holding):
        cells = result.plots["cells"][finding.features]
        blocks.append(card := Card(finding, _effect(finding, cells, data)))
        if at < _DRAWN and len(cells):
            card.blocks.append(_cells(finding, cells[:_CELLS], data, f"cells_{at + 1}"))
    blocks += [Card(f, _weighed(f)) for f in result.findings if f.details["looked_real"]]
    if result.findings:
        blocks.append(_tested(result.tables["subsets"]))
    if "check" in result.plots:
        blocks.append(_calibration(result.plots["check"], data))
    return Section("Combinations", blocks, _METHOD)


def _weights(table: pd.DataFrame) -> Plot:
    figure, panels = figures.new(figures.forest_height(_WEIGHTS) + 0.2, columns=2)
    titles = {"weight": "With the additive offset", "plain_weight": "Without it"}
    for axes, (column, title), colour in zip(
        panels, titles.items(), (figures.BLUE, figures.MUTED), strict=True
    ):
        top = table.dropna(subset=column).nlargest(_WEIGHTS, column)
        axes.barh(np.arange(len(top)), top[column], 0.6, color=colour)
        axes.set_yticks(np.arange(len(top)), [figures.label(name, 38) for name in top.subset])
        axes.tick_params(axis="y", length=0)
        axes.set(title=title, xlim=(0, 1), ylim=(_WEIGHTS - 0.5, -0.5), xlabel="weight")
    caption = (
        "The largest weights. Without the offset, a subset earns weight merely by holding several main "
        "effects. With it, a larger subset can still borrow from a real part. A weight alone is no evidence."
    )
    return Plot("weights", figure, caption)


def _effect(finding: Finding, cells: pd.DataFrame, data: DataSummary) -> str:
    ends = " to ".join(map(wording.percent, finding.interval or ()))
    gain = f"remove {wording.percent(finding.effect)} ({ends}) of the held-out loss."
    if not len(cells):
        return f"Its cells {gain}"
    where = wording.listed(
        [f"{n} is {level}" for n, level in zip(finding.features, cells.cell[0], strict=True)]
    )
    size = wording.effect(float(cells["shift"][0]), data)
    return f"The clearest cell, where {where}, has {size} against {_beside(finding)}. The cells {gain}"


def _beside(finding: Finding) -> str:
    return "the additive model" if len(finding.features) == 2 else "the smaller terms"


def _cells(finding: Finding, cells: pd.DataFrame, data: DataSummary, name: str) -> Plot:
    cells = cells.sort_values("shift", ascending=False)
    figure, axes = figures.new(figures.forest_height(len(cells)) + 0.15)
    shift, reach = cells["shift"].to_numpy(), 2 * cells.error.to_numpy()
    figures.forest(
        axes, cells.cell.tolist(), shift, np.column_stack([shift - reach, shift + reach]), reference=0
    )
    levels = [" | ".join(figures.label(level, 26) for level in cell) for cell in cells.cell]
    axes.set_yticks(
        range(len(cells)), [f"{own}  ({rows:,})" for own, rows in zip(levels, cells.rows, strict=True)]
    )
    axes.set_xlabel(f"shift against {_beside(finding)}, in {figures.label(wording.scale(data), 40)}")
    caption = (
        f"The clearest cells, as {' | '.join(finding.features)} (rows). Shifts are shrunk. Bars are two "
        "standard errors, and treat rows as independent."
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
