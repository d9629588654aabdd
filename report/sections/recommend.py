"""Curves, exclusions, proportionality, the screen's pairs and the parameter budget."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from ...kernels.findings import DataSummary, Finding, StageResult
from .. import figures, wording
from ..blocks import Block, Card, Plot, Section, Table, Text

_PANELS = 9
_CARDS = 6
_BOUNDS = 20

_METHOD = (
    "The black box's SHAP values are screened in a low and a high subcohort, each explained against its own "
    "rows, for features that are negligible, curved or modified by another. That screen holds the fitted "
    "model fixed, so it only names candidates. A curve holds when a score test on the outcome prefers the "
    "readable model's spline to a line, beside flexible versions of the other features, the pairs found, and "
    "any product of correlated features that could mimic it. An exclusion holds when an upper bound on the "
    "loss that the feature would remove, beside the features that stay, is a small share of what the whole "
    "model removes. Both corrections count every feature. Pairs are judged under Interactions."
)


def section(result: StageResult, data: DataSummary) -> Section:
    curves, exclusions = ([f for f in result.findings if f.kind == k] for k in ("nonlinearity", "exclusion"))
    blocks = [
        *_curves(result, curves, data),
        *_exclusions(result, exclusions),
        *_proportionality(result, data),
        *_pairs(result),
        _budget(result.tables["riley_budget"].iloc[0]),
    ]
    return Section("Curves and exclusions", blocks, _METHOD)


def _names(findings: list[Finding], verdict: str) -> list[str]:
    return [finding.features[0] for finding in findings if finding.verdict == verdict]


def _curves(result: StageResult, findings: list[Finding], data: DataSummary) -> list[Block]:
    if not findings:
        return [Text("No feature is a number with more than two values, so none can be curved.")]
    held = _names(findings, "holds")
    tally = f"a curve holds for {wording.listed(held, 12)}" if held else "no curve holds"
    blocks: list[Block] = [Text(f"Of {wording.count(len(findings), 'numeric feature')}, {tally}.")]
    if drawn := [f for f in findings if f.verdict != "unsupported"][:_PANELS]:
        caption = (
            "Each feature's fitted effect beside the others, and the nearest straight line (dashed). A point "
            "averages a run of rows. Bands are two standard errors, and treat rows as independent."
        )
        blocks.append(Plot("curves", _shapes(result, drawn, data), caption))
    for finding in drawn[:_CARDS]:
        size = f"It lies {wording.number(finding.effect, 2)} from a line on average ({wording.scale(data)})."
        blocks.append(Card(finding, size if finding.verdict == "holds" else ""))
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
    return [*blocks, Table(table.dropna(axis="columns", how="all"), caption)]


def _shapes(result: StageResult, findings: list[Finding], data: DataSummary) -> Figure:
    columns = min(len(findings), 3)
    rows = -(-len(findings) // columns)
    width = figures.WIDTH * (0.6 if columns == 1 else 1)
    figure, grid = figures.new(0.3 + 1.9 * rows, columns, rows, width, squeeze=False)
    for axes, finding in zip(grid.flat, findings, strict=False):
        name, colour = finding.features[0], figures.VERDICT_COLOURS[finding.verdict]
        shape, feature = result.plots["shapes"][name], result.plots["features"][name]
        low, high = shape.eta - 2 * shape.error, shape.eta + 2 * shape.error
        axes.fill_between(shape.x, low, high, color=colour, alpha=0.15, linewidth=0)
        axes.plot(shape.x, shape.line, color=figures.MUTED, linewidth=0.9, linestyle=(0, (3, 2)))
        axes.plot(shape.x, shape.eta, color=colour, marker="o", markersize=2.5)
        axes.set_title(
            figures.label(name, 22) + ("" if finding.verdict == "holds" else f" ({finding.verdict})")
        )
        axes.xaxis.set_major_locator(MaxNLocator(3 if feature.kind == "date" else 4, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda x, _, feature=feature: feature.label(round(x, 10)))
        )
    for axes in grid.flat[len(findings) :]:
        axes.set_visible(False)
    for axes in grid[:, 0]:
        axes.set_ylabel(figures.label(wording.scale(data)))
    return figure


def _exclusions(result: StageResult, findings: list[Finding]) -> list[Block]:
    held, margin = _names(findings, "holds"), result.settings["exclusion_margin"]
    tally = (
        f"{wording.listed(held, 12)} can be dropped" if held else "No feature was shown to be safe to drop"
    )
    rule = f"A feature goes only if it is shown to add under {100 * margin:g}% of what the model explains."
    blocks: list[Block] = [Text(f"{tally}. {rule}")]
    if drawn := [f for f in findings if f.interval and f.verdict != "unsupported"][:_BOUNDS]:
        figure, axes = figures.new(figures.forest_height(len(drawn)))
        figures.forest(
            axes,
            [f.features[0] for f in drawn],
            np.array([f.effect for f in drawn]),
            np.array([f.interval for f in drawn]),
            colours=[figures.VERDICT_COLOURS[f.verdict] for f in drawn],
            reference=margin,
        )
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_xlabel("share of what the model explains")
        caption = (
            "What each weak feature adds, up to its bound. The dashed line is the limit, and green ones go."
        )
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
    return [*blocks, Table(pd.DataFrame(rows).dropna(axis="columns", how="all"), caption)]


def _proportionality(result: StageResult, data: DataSummary) -> list[Block]:
    if (table := result.tables.get("proportionality")) is None:
        return []
    ratio = wording.RATIOS[data.target_kind]
    what, piece = ("hazards", "period") if data.target_kind == "survival" else ("odds", "cut")
    if failing := table.feature[table.fails].tolist():
        text = (
            f"Proportional {what} fail for {wording.listed(failing, 12)}: the effect differs by {piece}, "
            "and the model shows its average. A finding that may stem from this says so."
        )
    else:
        text = f"No feature clearly departs from proportional {what}, which is no proof that none does."
    table = table.sort_values("p_value", kind="stable")
    effects = {
        f"{piece}_{name.removeprefix('effect_')}": table[name].map(wording.ratio)
        for name in table.filter(like="effect_")
    }
    caption = f"Each feature's {ratio} for one standard deviation of its trend or effect, by {piece}."
    shown = table[["feature", "fails", "p_value", "p_adjusted"]].assign(**effects)
    return [Text(text), Table(shown, caption, 10)]


def _pairs(result: StageResult) -> list[Block]:
    if (table := result.tables.get("pair_candidates")) is None:
        return [Text("The screen of SHAP values names no pair.")]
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
    return [Table(shown.dropna(axis="columns", how="all"), caption)]


def _budget(riley: pd.Series) -> Text:
    grid = [
        f"{int(riley[name]):,} at {name.removeprefix('p_max_S')}"
        for name in riley.index
        if name.startswith("p_max_S")
    ]
    return Text(
        f"By Riley's criterion these rows can carry {wording.count(int(riley.p_max), 'parameter')} at a "
        f"shrinkage of {riley.shrinkage:g} ({wording.listed(grid)}). "
        f"The linear model uses {int(riley.p_base):,}."
    )
