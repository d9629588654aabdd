"""The formulas: for each pair, a card for the best one, with every formula's share and residual tests."""

from functools import partial
from itertools import groupby

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...kernels.findings import DataSummary, Finding, StageResult
from .. import figures
from ..blocks import Block, Card, Fold, Plot, Section, Table, Text, doubted
from . import TITLES

_METHOD = (
    "Each formula is stripped of what is additive in its two features, and tested against the residuals "
    "of a model with rich main effects and the other pairs. OLS tests a straight line, with HC3 errors, "
    "and HSIC any shape. A placebo flips the residuals' signs, and stability is the share of subsamples in "
    "which the test still rejects. A formula's share is the loss that it removes as one term, over the loss "
    "that a flexible surface for the pair removes. It holds when its pair holds, it passes the first test "
    "and both refutations, and the lower bound on its share, corrected for all formulas, is at least {}. "
    "Of several that pass, the best holds, and names those that do not fit clearly worse."
)


def section(result: StageResult, data: DataSummary) -> Section:
    least = result.settings["least_share"]
    by_pair = [list(own) for _, own in groupby(result.findings, lambda finding: finding.features)]
    cards = [_card(result, own, least, f"pair_{at + 1}_shares") for at, own in enumerate(by_pair)]
    return Section(TITLES["representations"], [], _METHOD.format(f"{least:.0%}"), cards=cards)


def _card(result: StageResult, own: list[Finding], least: float, name: str) -> Card:
    """One pair, told by its best formula if that holds, and otherwise by one that looked real."""
    holds = own[0].verdict == "holds"
    card = Card(own[0] if holds else (doubted(own) or own)[0])
    workings: list[Block] = []
    if tested := [finding for finding in own if finding.effect is not None]:
        caption = f"Each formula's share of the pair's gain. It must lie wholly beyond {least:.0%} to hold."
        workings += [Plot(name, partial(_shares, tested, least), caption)] if holds else []
        workings.append(_tests(result.tables["tests"], tested))
    if additive := [finding.details["formula"] for finding in own if finding.effect is None]:
        workings.append(Text(f"Additive in this table, with nothing left to test: {'; '.join(additive)}."))
    card.blocks = [Fold(f"Every formula for {' × '.join(own[0].features)}", workings)]
    return card


def _shares(findings: list[Finding], least: float) -> Figure:
    figure, axes = figures.new(figures.forest_height(len(findings)), width=figures.CARD_WIDTH)
    figures.forest(
        axes,
        [finding.details["formula"] for finding in findings],
        [finding.effect or 0 for finding in findings],
        [finding.interval or (0, 0) for finding in findings],
        colours=[figures.VERDICT_COLOURS[finding.verdict] for finding in findings],
        reference=least,
    )
    axes.set(xlim=(-0.02, 1.02), xticks=[0, 0.5, 1], xlabel="share of the pair's gain")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _tests(tests: pd.DataFrame, findings: list[Finding]) -> Table:
    a, b = findings[0].features
    own = tests[(tests.feature_a == a) & (tests.feature_b == b)]
    rows = []
    for finding in findings:
        found = own[own.representation == finding.details["name"]]
        row = {"formula": finding.details["formula"], "verdict": finding.verdict}
        row |= {"sign": "positive" if finding.details["sign"] > 0 else "negative"}
        row |= {"share": f"{finding.effect:.0%}"}
        row |= {f"{test.criterion.upper()}_p": test.p_corrected for test in found.itertuples()}
        rows.append(row | found.iloc[0][["placebo_p", "stability"]].to_dict())
    caption = "The tests' corrected p-values say that a formula explains something, and not how much."
    return Table(pd.DataFrame(rows), caption)
