"""A card with a clock for each cyclical feature, and the IV uplift of the leading pairs."""

from functools import partial

import pandas as pd

from ...kernels.cyclical.binning import Binning
from ...kernels.findings import DataSummary, Finding, StageResult
from ...kernels.uplift.screen import Uplift
from .. import bin_figures, wording
from ..blocks import Block, Card, Plot, Section, Table, Text
from . import TITLES

_HEADINGS = {"woe": "WOE", "iv": "IV", "non_events": "non-events"}
_CYCLICAL_METHOD = (
    "For each number of bins, dynamic programming finds the arcs of the cycle with the largest information "
    "value (IV), or for a target that is not binary those that explain most of its score residuals. A bin is "
    "added for as long as a permutation test, which repeats the search for an arc and allows for groups, "
    "time and weights, rejects the bins so far. The cyclical features share alpha equally. Bins describe a "
    "feature alone, without the others. WOE is ln(%non-event / %event), so a risky bin has a negative one."
)
_UPLIFT_METHOD = (
    "IV uplift is a pair's joint IV less the IVs of its two features, with bins from optbinning. The "
    "held-out figure takes bins and WOE from other folds. It is a screen, and gives no verdict."
)


def section(result: StageResult, data: DataSummary) -> Section:
    cards = [
        _card(finding, result.plots["binnings"][finding.features[0]], data, f"clock_{at + 1}")
        for at, finding in enumerate(result.findings)
    ]
    blocks: list[Block] = []
    methods = [_CYCLICAL_METHOD] if cards else []
    if "uplift" in result.tables:
        blocks += _uplift(Uplift(result.tables["uplift"], result.tables["uplift_bins"]))
        methods.append(_UPLIFT_METHOD)
    return Section(TITLES["bins"], blocks, " ".join(methods), cards=cards)


def _card(finding: Finding, binning: Binning, data: DataSummary, name: str) -> Card:
    card = Card(finding)
    if len(binning.profile) and finding.verdict != "unsupported":
        caption = "Dots are positions, and lines are bins. On the dial, a higher bin reaches further out."
        card.figure = Plot(name, partial(bin_figures.clock, binning, data.target), caption)
    if len(binning.table) > 1:
        caption = (
            "The cuts were chosen on these rows, so the differences between bins are a little overstated. "
            "They do not allow for the other features."
        )
        if "effect" in binning.table:
            caption += f" Effects are against the average row, in {wording.scale(data)}."
        card.blocks.append(Table(_shown(binning.summary().drop(columns=["start", "stop"])), caption, 30))
    return card


def _uplift(uplift: Uplift) -> list[Block]:
    pairs = uplift.pairs
    a, b = pairs.feature_a.iloc[0], pairs.feature_b.iloc[0]
    columns = {
        "iv_a": "IV of first",
        "iv_b": "IV of second",
        "iv_joint": "joint IV",
        "uplift": "uplift",
        "held_out_uplift": "held-out uplift",
    }
    table = pairs[list(columns)].rename(columns=columns)
    table.insert(0, "pair", pairs.feature_a + " × " + pairs.feature_b)
    joint = uplift.binning_table(a, b).drop(columns=["feature_a", "feature_b"])
    joint = _shown(joint.sort_values("iv", ascending=False)).rename(
        columns={"bin_a": "first", "bin_b": "second"}
    )
    tables: list[Block] = [
        Table(table, "The single fit's largest pairs. In-sample, noise alone gives an uplift."),
        Table(joint, f"The joint bins of {a} (first) and {b} (second), the most informative on top.", 8),
    ]
    return [
        Text(
            "IV uplift asks whether two features tell more when binned together than apart. It is a screen: "
            "correlated features move it without any interaction, and it gives no verdict on a pair."
        ),
        *tables,
    ]


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    shares = {name: table[name].map(wording.percent) for name in ("share", "event_rate") if name in table}
    return table.assign(**shares).rename(columns=_HEADINGS)
