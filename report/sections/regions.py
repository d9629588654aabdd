"""A card for each feature whose regions hold, with each region's effect beside the global one."""

from functools import partial

import pandas as pd

from ...kernels.findings import DataSummary, Finding, StageResult
from ...kernels.regions.result import Picture
from .. import effect_figures, wording
from ..blocks import Block, Card, Fold, Plot, Section, Table, Text, doubted
from . import TITLES

_DRAWN = 20
_MOST_LINES = 7
_EFFECTS = {"pdp": "ICE curves", "ale": "accumulated local effects", "shap": "SHAP values"}
_METHOD = (
    "A feature's heterogeneity is the spread between rows of its local effects in the black box, here its "
    "{effects}, on the link scale. A search splits the rows on other features to reduce it. A fitted "
    "model's noise recurs on new rows, so the search alone is no evidence. A split holds when its pair "
    "holds and a score test on the outcome confirms it, beside flexible main effects and the other pairs. "
    "A cut in a number must add a jump to a smooth surface for the pair: otherwise the change is gradual, "
    "and the black box has only cut it somewhere along its way. The correction counts every cut, grouping "
    "and depth, and splits that are not confirmed are pruned. Recurrence is the share "
    "of refits to four fifths of the rows that split on the same feature."
)


def section(result: StageResult, data: DataSummary) -> Section:
    holding, doubts = result.holding(), doubted(result.findings)
    held = []
    for at, finding in enumerate(holding):
        picture = result.plots["effects"][finding.features[0]]
        figure = _plot(picture, data, f"regions_{at + 1}") if at < _DRAWN else None
        held.append(Card(finding, _regions(finding, picture), figure, [_splits(result, finding)]))
    others = [Card(finding, _recurs(finding)) for finding in doubts]
    blocks: list[Block] = [
        Text(
            "A region is a group of rows in which a feature has its own effect. "
            f"Of {wording.count(len(result.findings), 'feature')} searched, the black box splits "
            f"{len(holding) + len(doubts) or 'none'}, and the outcome confirms {len(holding) or 'none'}."
        ),
    ]
    method = _METHOD.format(effects=_EFFECTS[result.settings["method"]])
    return Section(TITLES["regions"], blocks if held or others else [], method, cards=held + others)


def _regions(finding: Finding, picture: Picture) -> str:
    where = "; where ".join(picture.names[:_MOST_LINES]) + "; and others" * (len(picture.names) > _MOST_LINES)
    return (
        f"{picture.feature.name} has its own effect where {where}. "
        f"These regions remove {wording.percent(finding.effect)} of its spread in the black box."
    )


def _recurs(finding: Finding) -> str:
    share = finding.details["recurrence"]
    return (
        ""
        if share is None
        else f"The split on {finding.features[1]} recurs in {share:.0%} of resampled fits."
    )


def _plot(picture: Picture, data: DataSummary, name: str) -> Plot:
    names, overall = picture.names[:_MOST_LINES], ("all rows", picture.effects[0])
    effects = picture.effects[1 : _MOST_LINES + 1]
    figure = partial(
        effect_figures.beside_card,
        picture.feature,
        picture.x,
        effects,
        None,
        names,
        wording.axis(data),
        dashed=overall,
    )
    caption = f"The black box's effect of {picture.feature.name}. Compare shapes: heights are arbitrary."
    if len(picture.names) > _MOST_LINES:
        caption += f" The first {_MOST_LINES} of {len(picture.names)} regions are drawn."
    return Plot(name, figure, caption)


def _splits(result: StageResult, finding: Finding) -> Fold:
    splits = result.tables["splits"]
    splits = splits[splits.feature == finding.features[0]]
    recurs = [wording.ABSENT if pd.isna(share) else f"{share:.0%}" for share in splits.recurrence]
    table = splits[["within", "split", "verdict", "p_adjusted"]].assign(recurs=recurs)
    caption = "Those that do not hold are pruned from the regions."
    return Fold("Each split that the search made", [Table(table, caption)])
