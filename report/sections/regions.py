"""A card for each feature whose regions hold, with each region's effect beside the global one."""

import pandas as pd

from ...kernels.findings import DataSummary, Finding, StageResult
from .. import region_figures, wording
from ..blocks import Block, Card, Plot, Section, Table, Text

_DRAWN_HOLDING = 8
_DRAWN_DOUBTED = 1
_EFFECTS = {"pdp": "ICE curves", "ale": "accumulated local effects", "shap": "SHAP values"}
_METHOD = (
    "A feature's heterogeneity is the spread between rows of its local effects in the black box, here its "
    "{effects}, on the link scale. A search splits the rows on other features to reduce it. A fitted "
    "model's noise recurs on new rows, so the search alone is no evidence. A split holds when its pair "
    "holds, and when a refit to half of the rows chooses it too and the other half's outcomes confirm the "
    "difference, beside flexible main effects and the other pairs. The correction counts every feature and "
    "depth, and splits that are not confirmed are pruned. That confirms a difference between the two sides, "
    "and not a jump at the cut: a gradual change is cut somewhere along its way. Recurrence is the share "
    "of refits to four fifths of the rows that split on the same feature."
)


def section(result: StageResult, data: DataSummary) -> Section:
    holding = result.holding()
    doubted = [finding for finding in result.findings if finding.details["looked_real"]]
    blocks: list[Block] = [Text(_tally(len(result.findings), len(holding), len(doubted)))]
    for at, finding in enumerate(holding):
        drawn = [_plot(result, finding, data, f"regions_{at + 1}")] if at < _DRAWN_HOLDING else []
        blocks.append(Card(finding, _effect(finding), [*drawn, _splits(result, finding)]))
    for at, finding in enumerate(doubted):
        drawn = [_plot(result, finding, data, f"doubted_{at + 1}")] if at < _DRAWN_DOUBTED else []
        blocks.append(Card(finding, _recurs(finding), [*drawn]))
    if whole := [(f.features[0], f.reason) for f in result.findings if len(f.features) == 1]:
        blocks.append(
            Table(pd.DataFrame(whole, columns=["feature", "reason"]), "Features that the search left whole.")
        )
    return Section("Regions", blocks, _METHOD.format(effects=_EFFECTS[result.settings["method"]]))


def _tally(searched: int, holding: int, doubted: int) -> str:
    return (
        "A region is a group of rows in which a feature has its own effect. "
        f"Of {wording.count(searched, 'feature')} searched, the black box splits "
        f"{holding + doubted or 'none'}, and the outcome confirms {holding or 'none'}."
    )


def _effect(finding: Finding) -> str:
    regions = finding.details["regions"]
    where = (
        f"where {regions[0]} than where {regions[1]}" if len(regions) == 2 else f"in {len(regions)} regions"
    )
    return (
        f"{finding.features[0]} acts differently {where}, which removes {wording.percent(finding.effect)} "
        "of the spread in its effect."
    )


def _recurs(finding: Finding) -> str:
    share = finding.details["recurrence"]
    return (
        ""
        if share is None
        else f"The split on {finding.features[1]} recurs in {share:.0%} of resampled fits."
    )


def _plot(result: StageResult, finding: Finding, data: DataSummary, name: str) -> Plot:
    picture = result.plots["effects"][finding.features[0]]
    caption = (
        f"The black box's effect of {finding.features[0]} in each region and in all rows. Compare the "
        "shapes: a line's height is arbitrary."
    )
    if len(picture.names) > region_figures.MOST_LINES:
        caption += f" The first {region_figures.MOST_LINES} of {len(picture.names)} regions are drawn."
    return Plot(name, region_figures.regional_effects(picture, wording.scale(data)), caption)


def _splits(result: StageResult, finding: Finding) -> Table:
    splits = result.tables["splits"]
    splits = splits[splits.feature == finding.features[0]]
    recurs = [wording.ABSENT if pd.isna(share) else f"{share:.0%}" for share in splits.recurrence]
    table = splits[["within", "split", "verdict", "p_held_out"]].assign(recurs=recurs)
    return Table(
        table, "Each split that the search made. Those that do not hold are pruned from the regions."
    )
