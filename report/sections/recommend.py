"""Curves, exclusions, proportionality, the screen's pairs and the parameter budget."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from ...kernels.findings import DataSummary, Finding, StageResult
from .. import effect_figures, figures, wording
from ..blocks import Block, Card, Fold, Heading, Plot, Section, Table, Text
from ..summary import departure
from . import TITLES

_DRAWN = 16
_BOUNDS = 12
_NAMED = 30

_METHOD = (
    "The black box's SHAP values are screened in a low and a high subcohort, each explained against its own "
    "rows, for features that are negligible, curved or modified by another. That screen holds the fitted "
    "model fixed, so it only names candidates. A curve holds when a score test on the outcome prefers the "
    "readable model's spline to a line, beside flexible versions of the other features, the pairs found, and "
    "any product of correlated features that could mimic it. An exclusion holds when an upper bound on the "
    "loss that the feature would remove, beside the features that stay, is a small share of what the whole "
    "model removes, and no rare level of it may have a large effect. The corrections count every feature "
    "that could be named. Pairs are judged under Interactions."
)


def section(result: StageResult, data: DataSummary) -> Section:
    curves, exclusions = ([f for f in result.findings if f.kind == k] for k in ("nonlinearity", "exclusion"))
    blocks = [
        *_curves(result, curves),
        Heading("What can be dropped"),
        *_exclusions(result, exclusions),
        *_proportionality(result, data),
        Heading("Room for parameters"),
        _budget(result.tables["riley_budget"].iloc[0]),
        *_pairs(result),
    ]
    cards = [
        Card(own, departure(own, data), _shape(result, own, data, f"curve_{at}") if at <= _DRAWN else None)
        for at, own in enumerate((own for own in curves if own.verdict != "unsupported"), 1)
    ]
    return Section(TITLES["recommend"], blocks, _METHOD, _not_proportional(result, data), cards=cards)


def _not_proportional(result: StageResult, data: DataSummary) -> str:
    """This qualifies every ratio, so the first screen says it."""
    if (table := result.tables.get("proportionality")) is None or not table.fails.any():
        return ""
    what, piece = wording.target_of(data).proportional or ("", "")
    return (
        f"Proportional {what} fail for {wording.listed(table.feature[table.fails].tolist(), 12)}: the effect "
        f"differs by {piece}, and the model shows its average."
    )


def _curves(result: StageResult, findings: list[Finding]) -> list[Block]:
    if not findings:
        return []
    tally = f"Of {wording.count(len(findings), 'numeric feature')} tested, {wording.tally(findings)}."
    blocks: list[Block] = [Text(f"A curve is an effect that a straight line misses. {tally}")]
    table = result.tables["curves"]
    table = table[["feature", "verdict", "screened", "departure", "p_value", "p_adjusted"]].assign(
        nearest_rival=[
            f"{a} × {b}" if isinstance(a, str) else None
            for a, b in zip(table.rival_a, table.rival_b, strict=True)
        ]
    )
    caption = (
        "Every possible curve. Screened means that its SHAP values bend. Departure is the fitted effect's "
        "root mean square distance from a line. The adjusted p-value counts every feature and rival."
    )
    return [*blocks, Fold("The table of curves", [Table(table, caption)])]


def _shape(result: StageResult, finding: Finding, data: DataSummary, name: str) -> Plot:
    shape, feature = (result.plots[own][finding.features[0]] for own in ("shapes", "features"))
    figure = partial(
        effect_figures.beside_card,
        *(feature, shape.x, shape.eta[None], shape.error[None], ["fitted"], wording.axis(data)),
        dashed=("nearest line", shape.line),
    )
    caption = (
        "The effect beside the other features. Points average runs of rows. Bands are two standard errors."
    )
    return Plot(name, figure, caption)


def _exclusions(result: StageResult, findings: list[Finding]) -> list[Block]:
    held, margin = (
        [f.features[0] for f in findings if f.verdict == "holds"],
        result.settings["exclusion_margin"],
    )
    names = f"{len(held):,} features" if len(held) > _NAMED else wording.listed(held, _NAMED)
    tally = f"{names} can be dropped" if held else "No feature was shown to be safe to drop"
    rule = f"A feature goes only if it is shown to add under {100 * margin:g}% of what the model explains."
    blocks: list[Block] = [Text(f"{rule} {tally}.")]
    if len(held) > _NAMED:
        blocks.append(Fold("Their names", [Text(", ".join(held))]))
    weak = [f for f in findings if f.interval and f.verdict != "unsupported"]
    nearest = sorted(weak, key=lambda f: abs((f.interval or (0, 0))[1] - margin))[:_BOUNDS]
    if drawn := [f for f in weak if f in nearest]:
        figure, axes = figures.new(figures.forest_height(len(drawn)))
        figures.forest(
            axes,
            [
                figures.label(f.features[0]) + ("" if f.verdict == "holds" else f" ({f.verdict})")
                for f in drawn
            ],
            np.array([f.effect for f in drawn]),
            np.array([f.interval for f in drawn]),
            colours=[figures.VERDICT_COLOURS[f.verdict] for f in drawn],
            reference=margin,
        )
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_xlabel("share of what the model explains")
        caption = (
            "What each weak feature adds, up to its bound. The dashed line is the limit. One under it "
            "can still be inconclusive, as when the outcome shows signs of needing it."
        )
        if len(weak) > _BOUNDS:
            caption += f" Of {len(weak):,}, the {_BOUNDS} nearest the limit are drawn."
        blocks.append(Plot("exclusions", figure, caption))
    rows = [
        {
            "feature": f.features[0],
            "verdict": f.verdict,
            "screened": f.details["screened"],
            "share": None if f.effect is None else wording.percent(f.effect),
            "at_most": f.interval and f"{np.ceil(1000 * f.interval[1]) / 10:g}%",
            "reason": f.reason,
        }
        for f in findings
    ]
    caption = "Whether each feature can be dropped. Screened means that its SHAP values are negligible."
    return [*blocks, Fold("The verdict on dropping each feature", [Table(pd.DataFrame(rows), caption)])]


def _proportionality(result: StageResult, data: DataSummary) -> list[Block]:
    if (table := result.tables.get("proportionality")) is None:
        return []
    ratio, (what, piece) = wording.target_of(data).ratio, wording.target_of(data).proportional or ("", "")
    if failing := table.feature[table.fails].tolist():
        text = f"{_not_proportional(result, data)} A finding that may stem from this says so."
    else:
        text = f"No feature clearly departs from proportional {what}, which is no proof that none does."
    table = table.sort_values("p_value", kind="stable")
    effects = {
        f"{piece}_{name.removeprefix('effect_')}": table[name].map(wording.ratio)
        for name in table.filter(like="effect_")
    }
    caption = f"Each feature's {ratio} for one standard deviation of its trend or effect, by {piece}."
    shown = table[["feature", "fails", "p_value", "p_adjusted"]].assign(**effects)
    details = Table(shown, caption, min(len(failing), 10) or 10)
    return [
        Heading(f"Proportional {what}"),
        Text(text),
        details if failing else Fold(f"Each feature's effect by {piece}", [details]),
    ]


def _pairs(result: StageResult) -> list[Block]:
    if (table := result.tables.get("pair_candidates")) is None:
        return []
    shown = pd.DataFrame(
        {
            "pair": table.strat + " × " + table.partner,
            "verdict": table.verdict,
            "SHAP_effect": table.effect_vs_scale,
            "linear_p": table.linear_p,
            "flexible_p": table.target_p,
            "within_budget": table.entered.where(table.target_confirmed),
        }
    )
    caption = (
        "The pairs that the screen of SHAP values names, and those that rival a curve, with their verdicts "
        "from the Interactions section. The raw p-values are those of a product term, beside linear and "
        "beside flexible main effects. A pair that is significant only beside linear ones stands in for "
        "a curve."
    )
    return [Fold("The pairs that the screen of SHAP values names", [Table(shown, caption)])]


def _budget(riley: pd.Series) -> Text:
    grid = [
        f"{int(riley[name]):,} at {name.removeprefix('p_max_S')}"
        for name in riley.index
        if name.startswith("p_max_S")
    ]
    excess = ", which is too many" if riley.p_base > riley.p_max else ""
    return Text(
        f"By Riley's criterion these rows can carry {wording.count(int(riley.p_max), 'parameter')} at a "
        f"shrinkage of {riley.shrinkage:g} ({wording.listed(grid)}). "
        f"The linear model uses {int(riley.p_base):,}{excess}."
    )
