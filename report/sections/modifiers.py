"""The treatment's overall effect, a card for each modifier with support, and a forest plot of subgroups."""

from functools import partial

import pandas as pd

from ...kernels.findings import DataSummary, Finding, StageResult
from ...kernels.modifiers.effects import ADJUSTED, Effects
from .. import figures, modifier_figures, wording
from ..blocks import Block, Card, Fold, Heading, Plot, Section, Table, Text
from ..modifier_figures import Scale
from ..modifier_wording import difference, outcome_name, overall_sentence
from . import TITLES

_MOST_PLOTTED = 10
_MOST_CURVES = 4
_METHOD = (
    "The product of the treatment and each modifier gets a score test in the model of the outcome, beside "
    "flexible main effects and the pairs and modifiers that the outcome needs. It must also pass beside "
    "look-alikes, and where other effects need not be proportional. Its largest p-value is adjusted by "
    "Holm's method over the modifiers alone. Effects come from the same model, with one modifier at a time. "
    "Absolute effects are standardised: every row is predicted with the treatment and with the reference, "
    "and the predictions are averaged. Intervals are 95% each, and are not adjusted for the number of "
    "subgroups."
)


def section(result: StageResult, data: DataSummary) -> Section:
    effects, treatment = result.plots["effects"], result.plots["treatment"]
    meaning = effects.link.meaning(data.target)[1]
    caption = f"The effect of {treatment} over all rows, with 95% intervals. {meaning}"
    blocks: list[Block] = [
        Table(_shown(effects.overall, ["contrast", "estimate"], effects, data), caption, 24),
        Text(
            "Adjusted effects allow for every other feature. They are causal only if the treatment was "
            "randomised or the features hold every confounder, and no feature was measured after it began."
        ),
    ]
    cards = []
    if result.findings:
        more, cards = _modifiers(result, effects, data)
        blocks += more
    return Section(
        TITLES["modifiers"], blocks, _METHOD, overall_sentence(effects, treatment, data), cards=cards
    )


def _modifiers(result: StageResult, effects: Effects, data: DataSummary) -> tuple[list[Block], list[Card]]:
    holding, names = result.holding(), [finding.features[1] for finding in result.findings]
    drawn = [name for name in names if name in set(effects.curves.dropna(subset="effect").modifier)]
    curves = {
        name: _curve(effects, name, data, f"curve_{at + 1}")
        for at, name in enumerate(drawn)
        if at < _MOST_CURVES or name in names[: len(holding)]
    }
    supported = [own for own in result.findings if own.verdict != "unsupported"]
    cards = [_card(own, effects, curves.pop(own.features[1], None), data) for own in supported]
    blocks: list[Block] = [
        Heading("What modifies the effect"),
        Text(
            f"Of {wording.count(len(names), 'modifier')} tested, {wording.tally(result.findings)}. Judge a "
            "subgroup by its modifier's verdict, and not by whether its own interval covers no effect. The "
            f"tests are in {wording.scale(data)}, and more rows may show a modifier that these do not."
        ),
        *_forests(effects, names, len(holding), data),
    ]
    if curves:
        blocks.append(Fold(f"The effect along {wording.listed([*curves])}", [*curves.values()]))
    caption = "Empty where a side of the contrast has under five rows, or an outcome that never varies."
    subgroups = Table(_shown(effects.subgroups, ["contrast", "subgroup"], effects, data), caption, 60)
    tests = Table(result.tables["tests"].drop(columns="status"), "Holm's adjustment is over these alone.", 30)
    blocks += [Fold("Every subgroup's numbers", [subgroups]), Fold("Every modifier's test", [tests])]
    return blocks, cards


def _card(finding: Finding, effects: Effects, curve: Plot | None, data: DataSummary) -> Card:
    own = effects.subgroups[effects.subgroups.modifier == finding.features[1]]
    return Card(finding, "", curve, [Table(_shown(own, ["contrast", "subgroup"], effects, data), "", 15)])


def _forests(effects: Effects, names: list[str], holding: int, data: DataSummary) -> list[Block]:
    plotted, overall = names[:_MOST_PLOTTED], _adjusted(effects)
    table = pd.concat([effects.subgroups[effects.subgroups.modifier == name] for name in plotted])
    which = (
        f" These are the {len(plotted)} modifiers with the most evidence." if names[len(plotted) :] else ""
    )
    plots: list[Block] = []
    for at, contrast in enumerate(overall.contrast):
        whole, parts = (own[own.contrast == contrast] for own in (overall, table))
        figure = partial(modifier_figures.forest, whole, parts, set(names[:holding]), _scales(effects, data))
        caption = (
            f"{contrast}, with 95% intervals and each subgroup's rows. The solid line is the overall effect"
            f"{', and a modifier that holds is green' if holding else ''}.{which}"
        )
        plot = Plot(f"forest_{at + 1}", figure, caption)
        plots.append(plot if at < 2 else Fold(contrast, [plot]))
    return plots


def _curve(effects: Effects, modifier: str, data: DataSummary, name: str) -> Plot:
    points = effects.curves[effects.curves.modifier == modifier]
    figure = partial(modifier_figures.curve, points, _adjusted(effects), _scales(effects, data))
    caption = f"Over the middle 90% of {modifier}, with 95% intervals. A thin line is the overall effect."
    return Plot(name, figure, caption)


def _adjusted(effects: Effects) -> pd.DataFrame:
    return effects.overall[effects.overall.estimate == ADJUSTED]


def _scales(effects: Effects, data: DataSummary) -> list[Scale]:
    ratio = wording.target_of(data).ratio
    absolute = Scale("difference", f"difference in {figures.label(outcome_name(effects, data))}", False)
    return [Scale("effect", ratio, True), absolute] if ratio else [absolute]


def _shown(table: pd.DataFrame, labels: list[str], effects: Effects, data: DataSummary) -> pd.DataFrame:
    shown, rows, outcome = table[[*labels, "rows"]].copy(), table.to_records(), outcome_name(effects, data)
    if ratio := wording.target_of(data).ratio:
        ratios = (
            [wording.ratio(row[end]) for end in ("effect", "effect_low", "effect_high")] for row in rows
        )
        shown[ratio] = [
            wording.ABSENT if pd.isna(value) else wording.estimate(value, ends) for value, *ends in ratios
        ]
    shown[f"reference {outcome}"], shown[f"treated {outcome}"] = table.reference, table.treated
    return shown.assign(difference=[difference(row) for row in rows])
