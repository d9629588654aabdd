"""An audit in a few sentences: the same for the report's first screen, the terminal, Prefect and MLflow."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from ..kernels.facts import STANDINGS, Fact, Standing, facts_of
from ..kernels.findings import AuditResult, DataSummary, Finding, ModelScore, StageResult
from . import wording

if TYPE_CHECKING:
    from ..kernels.readable.description import Picture

HEADINGS: dict[Standing, str] = {
    "holds": "What holds",
    "inconclusive": "Inconclusive",
    "looked real": "Looked real, but did not hold up",
    "can be dropped": "Can be dropped",
}
KINDS = {
    "modifier": "modifier",
    "interaction": "interaction",
    "cyclical_bins": "cycle",
    "nonlinearity": "curve",
    "representation": "formula",
    "region": "regions",
    "subset": "cells",
    "exclusion": "exclusion",
}
MODELS = {"linear": "linear", "recommended": "readable", "boosted": "boosted"}
_SCORED = {
    "cross-validation": "in cross-validation",
    "holdout": "on a holdout",
    "latest rows": "on the latest rows",
}
_DRIVERS = 4


def by_standing(result: AuditResult) -> dict[Standing, list[Fact]]:
    """The facts that are worth telling."""
    facts = facts_of(result.findings)
    return {name: own for name in STANDINGS if (own := [fact for fact in facts if fact.standing == name])}


def table_facts(data: DataSummary) -> list[str]:
    """686 rows; 299 events (44%); median follow-up 1,080; 8 features."""
    parts, own = [wording.count(data.rows, "row")], data.baseline
    if own and own.events is not None:
        parts.append(f"{wording.count(own.events, 'event')} ({wording.percent(own.events / data.rows)})")
    if own and own.follow_up:
        parts.append(f"median time to an event or censoring {own.follow_up}")
    return [*parts, wording.count(len(data.features), "feature")]


def answer(result: AuditResult) -> str:
    """The count of facts."""
    if not (examined := [finding for fact in facts_of(result.findings) for finding in fact.findings]):
        return "No fact was put to the test."
    counts = Counter({name: len(own) for name, own in by_standing(result).items()})
    # A treatment's overall effect is no finding, and "no fact" would seem to deny it.
    nothing = "No modifier" if all(own.kind == "modifier" for own in examined) else "No fact"
    held = wording.count(counts["holds"], "fact holds", "facts hold")
    sentences = [f"{held}." if counts["holds"] else f"{nothing} was shown to hold."]
    if counts["inconclusive"]:
        sentences.append(f"{wording.count(counts['inconclusive'], 'is', 'are')} inconclusive.")
    if counts["looked real"]:
        sentences.append(f"{counts['looked real']:,} looked real but did not hold up.")
    if counts["can be dropped"]:
        sentences.append(f"{wording.count(counts['can be dropped'], 'feature')} can be dropped.")
    if counts["holds"] and _no_pair_holds(result):
        sentences.append("No interaction was shown to hold.")
    return " ".join(sentences)


def _no_pair_holds(result: AuditResult) -> bool:
    verdicts = {finding.verdict for finding in result.findings if finding.kind == "interaction"}
    return bool(verdicts) and "holds" not in verdicts


def reach(result: AuditResult) -> str:
    """When no pair holds, how large one could have been found."""
    data = result.data
    if not (_no_pair_holds(result) and data.baseline and (least := data.baseline.detectable)):
        return ""
    size = (
        f"a factor of about {wording.number(wording.ratio(least), 2)}"
        if wording.multiplied(data)
        else f"about {wording.number(least, 2)} in {data.target}"
    )
    return (
        "These rows would usually find an interaction if one feature's "
        f"{wording.target_of(data).ratio or 'effect'} between its quartiles changed by {size} between the "
        "quartiles of another. It takes more with groups, times, rare levels or correlated features."
    )


def words(fact: Fact, result: AuditResult) -> str:
    """The effect of a fact that holds, with its 95% interval. Of any other, the reason for its verdict."""
    own, data = fact.lead, result.data
    if fact.standing != "holds":
        return own.reason
    if own.kind == "interaction" and "interval" in (own.details.get("contrast") or {}):
        return _pair(own.details["contrast"], data)
    if own.kind == "cyclical_bins" and own.effect is not None:
        size = wording.effect(own.effect, data, own.details.get("effect_interval"))
        return f"{own.details['highest']} against {own.details['lowest']} has {size}, unadjusted."
    if own.kind == "nonlinearity" and (steps := _steps(result, own.features[0])):
        where, (step, size, ends), *others = _where(result, own.features[0]), *steps
        told = [f"{step} has {wording.effect(size, data, ends)}"]
        told += [f"{step} has {wording.sized(size, data, ends)}" for step, size, ends in others]
        return f"Its effect is curved. In the readable model{where}, {wording.listed(told)}."
    if own.kind == "nonlinearity" and own.effect is not None:
        return f"Its effect is curved. {departure(own, data)}"
    if own.kind == "modifier" and (stage := _stage(result, "modifiers")) and "effects" in stage.plots:
        return _modifier(own, stage, data)
    if own.kind == "subset" and own.interval:
        return f"Together they remove {wording.gain(own)}."
    return own.reason


def departure(curve: Finding, data: DataSummary) -> str:
    """How far a curve lies from a line."""
    size = curve.effect or 0
    if what := wording.multiplied(data):
        factor = wording.number(wording.ratio(size))
        return f"A straight line typically misses the {what} by a factor of {factor}."
    return f"A straight line typically misses {data.target} by {wording.number(size, 2)}."


def _pair(found: dict, data: DataSummary) -> str:
    what = wording.multiplied(data)
    first, second, gap = (
        wording.sized(size, data, ends)
        for size, ends in zip(
            [*found["effects"], found["difference"]], [*found["intervals"], found["interval"]], strict=True
        )
    )
    low, high = found["interval"]
    return (
        f"Taking {found['feature']} from {found['low']} to {found['high']} "
        f"{f'multiplies the {what}' if what else f'changes {data.target}'} by {first} where "
        f"{found['partner']} is {found['at'][0]}, and by {second} where it is {found['at'][1]}: "
        f"a {'ratio' if what else 'difference'} of {gap}."
    ) + (" The pair shows more clearly at other values." if low <= 0 <= high else "")


def _modifier(finding: Finding, stage: StageResult, data: DataSummary) -> str:
    """The outer subgroups of a number, or the two commonest levels."""
    effects, name = stage.plots["effects"], finding.features[1]
    own = effects.subgroups.dropna(subset="effect")
    own = own[(own.modifier == name) & (own.contrast == finding.details.get("contrast"))]
    if name in set(effects.curves.modifier):
        own = own[~own.subgroup.str.startswith(f"{name} is ")]
    else:
        own = own.nlargest(2, "rows")
    if len(own) < 2:
        return finding.reason
    first, last = (
        f"{wording.effect(row.effect, data, (row.effect_low, row.effect_high))} where {row.subgroup}"
        for row in own.iloc[[0, -1]].to_records()
    )
    return f"For {finding.features[0]}, {own.contrast.iloc[0]} has {first}, and {last}."


def _stage(result: AuditResult, name: str) -> StageResult | None:
    return next((stage for stage in result.stages if stage.stage == name), None)


def _ratios(result: AuditResult) -> pd.DataFrame | None:
    return stage.tables.get("ratios") if (stage := _stage(result, "models")) else None


def _contrasts(result: AuditResult, name: str) -> pd.DataFrame:
    """The readable model's contrasts for a feature, with any partners at their reference values."""
    if (table := _ratios(result)) is None:
        return pd.DataFrame()
    own = table[(table.feature == name) & table.low.notna()]
    return own[own["where"] == own["where"].iloc[0]] if len(own) else own


def _steps(result: AuditResult, name: str) -> list[tuple[str, float, tuple[float, float]]]:
    rows = _contrasts(result, name).to_records()
    return [(f"{r.value} against {r.against}", r.difference, (r.low, r.high)) for r in rows]


def _where(result: AuditResult, name: str) -> str:
    where = _contrasts(result, name)["where"].iloc[0]
    return " at its partners' reference values" if where.count(" = ") > 1 else where and f" at {where}"


def scored(stage: StageResult) -> str:
    """How the models stage came by its scores."""
    return _SCORED[stage.settings["scored_by"]]


def scores(result: AuditResult) -> pd.DataFrame:
    """The linear, the readable and the boosted model, with their calibration. No rows if there are none."""
    if not ((stage := _stage(result, "models")) and stage.models):
        return pd.DataFrame()
    metric = stage.models[0].metric
    rows = [
        (
            model_name(own.name, stage),
            wording.estimate(own.score, own.interval),
            calibration_slope(own),
        )
        for own in stage.models
        if own.name in MODELS or (own.name == "supplied" and "model_unseen" in stage.settings)
    ]
    name = wording.metric(metric) + " (lower is better)" * (
        not wording.target_of(result.data).higher_is_better
    )
    return pd.DataFrame(rows, columns=[f"model, {scored(stage)}", name, "calibration slope"])


def model_name(name: str, stage: StageResult) -> str:
    """What the report calls a model that has this name in the files."""
    return "scorecard" if name == "recommended" and "scorecard" in stage.tables else MODELS.get(name, name)


def calibration_slope(model: ModelScore) -> str:
    slope, (low, high) = model.details["calibration_slope"], model.details["calibration_slope_interval"]
    return wording.ABSENT if pd.isna(slope) else f"{slope:.2f} ({low:.2f} to {high:.2f})".replace("-", "−")


def _treatment(result: AuditResult) -> str | None:
    return stage.plots.get("treatment") if (stage := _stage(result, "modifiers")) else None


def without_repeats(stage: StageResult, result: AuditResult) -> StageResult:
    """The readable model's table of ratios leaves out the contrasts that another fit has given a number."""
    if (table := stage.tables.get("ratios")) is None:
        return stage
    repeats = table.feature == _treatment(result)
    for fact in by_standing(result).get("holds", []):
        if fact.lead.kind == "interaction" and (own := fact.lead.details.get("contrast")):
            step = table.value.isin(ends := [own["low"], own["high"]]) & table.against.isin(ends)
            where = table["where"].isin([f"{own['partner']} = {value}" for value in own["at"]])
            repeats |= (table.feature == own["feature"]) & step & where
    return replace(stage, tables=stage.tables | {"ratios": table.loc[~repeats]})


def curve(fact: Fact, result: AuditResult) -> "Picture | None":
    """The readable model's picture of a curve whose effect is quoted from that model."""
    stage, name = _stage(result, "models"), fact.lead.features[0]
    if not (stage and fact.standing == "holds" and fact.lead.kind == "nonlinearity" and _steps(result, name)):
        return None
    return next((own for own in stage.plots.get("pictures", ()) if own.title == name), None)


def drivers(result: AuditResult) -> pd.DataFrame:
    """The readable model's largest features. One that is part of a fact has its numbers there."""
    if (stage := _stage(result, "models")) and (card := stage.tables.get("scorecard")) is not None:
        points = card.groupby("feature", sort=False).points
        spans = (points.max() - points.min()).head(_DRIVERS)
        return pd.DataFrame({"main drivers": spans.index, "range of points": spans.to_numpy()})
    if (table := _ratios(result)) is None:
        return pd.DataFrame()
    held = by_standing(result).get("holds", [])[::-1]
    told = {name: KINDS[fact.lead.kind] for fact in held for name in fact.lead.features}
    told |= {_treatment(result): "treatment"}
    rows = []
    for name in table.feature.unique()[:_DRIVERS]:
        if name in told:
            rows.append((name, f"{told[name]}: see below"))
        elif steps := _steps(result, name):
            step, size, ends = steps[0]
            rows.append((name, f"{wording.sized(size, result.data, ends)} for {step}{_where(result, name)}"))
        else:
            rows.append((name, "varies: see the model"))
    return pd.DataFrame(rows, columns=["main drivers", wording.target_of(result.data).ratio or "difference"])


def markdown(result: AuditResult, most: int) -> str:
    """For Prefect and MLflow, with up to `most` facts."""
    data, facts = result.data, by_standing(result)
    about = f"{result.study.get('name') or data.target}: {', '.join(table_facts(data))}."
    lines = [escaped(stage.failure) for stage in result.stages if stage.failure]
    lines += [f"**{answer(result)}**", escaped(about), escaped(reach(result))]
    lines += [escaped(finding.reason) for finding in result.findings if finding.kind == "leakage"][:most]
    lines += [escaped(" ".join(s.notes)) for s in result.stages if s.stage in ("change", "modifiers")]
    listed = [fact for own in facts.values() for fact in own]
    rows = [(fact.name, str(fact.standing), words(fact, result)) for fact in listed[:most]]
    lines.append(_grid(["Fact", "Verdict", "Effect or reason"], rows))
    lines.append(f"The report has {len(listed) - most:,} more." if listed[most:] else "")
    lines.append(_grid([*(table := scores(result))], table.to_numpy().tolist()))
    lines += [f"Skipped {stage.stage}: {escaped(stage.skipped)}" for stage in result.stages if stage.skipped]
    return "\n\n".join(filter(None, lines))


def _grid(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(map(escaped, row))} |" for row in (header, *rows))
    return "\n".join([head, "|" + "---|" * len(header), *body]) if rows else ""


def escaped(text: str) -> str:
    """Column names are the user's, and must not turn into links, images or markup."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))
