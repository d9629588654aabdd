"""The readable model: how near it comes to the boosted model, its calibration, and each of its terms."""

from functools import partial

import numpy as np
import pandas as pd

from ...kernels.findings import DataSummary, ModelScore, StageResult
from ...kernels.readable.comparison import Recovery
from ...kernels.readable.description import Picture
from ...kernels.readable.model import ReadableModel
from ...kernels.targets.link import Link
from .. import model_figures, wording
from ..blocks import Block, Fold, Heading, Plot, Section, Table, Text
from ..summary import MODELS, calibration_slope, model_name, scored
from . import TITLES, equation, scorecard

_COMPARED = ("linear", "additive", "smooth", "recommended", "boosted")
_MOST_PICTURES = 45
_PICTURES_A_FIGURE = 9
_ROWS = 30

_METHOD = (
    "The saved model (recommended, in the files) is fitted to all the rows. A number's effect is a line plus "
    "a curve, straight between rounded knots and flat beyond them. Every effect is shrunk as far as its "
    "marginal likelihood asks, and a useless feature is dropped. Pairs that hold enter first, and others "
    "only if they lower the held-out loss. For the scores, every model is built again without the rows being "
    "scored. So are the tests of pairs, curves and exclusions, unless a note says otherwise. In linear, "
    "every number is a straight line; additive has curves and no pairs. The variants start from linear (the "
    "baseline) and apply what holds: exclusion, nonlinear and interaction one kind of finding each, and all "
    "every kind. The boosted model is the best, on inner folds, of LightGBM at several sizes and the study's "
    "first learner. Intervals are 95% and come from resampling the scored rows, as whole groups or time "
    "blocks where there are any, with the same resamples for every model. They hold the fitted models fixed."
)
# An interval of the recovered share that is wider than this runs from about none to about all.
_WIDEST_SHARE = 1.0


def section(result: StageResult, data: DataSummary) -> Section:
    link, headline = result.plots["link"], _headline(result)
    blocks: list[Block] = [
        *_scores(result, data),
        *_constraints(result.models),
        _calibration(result, link, data),
    ]
    if "proportional_odds" in result.tables:
        blocks += _grades(result.tables.get("ordinal"), result.tables["proportional_odds"])
    if card := "scorecard" in result.tables:
        blocks += scorecard.blocks(result)
    else:
        blocks += [Heading("What each feature does"), *_written_down(result, data)]
        blocks += [*_sparse(result.tables["sparse"]), *_offers(result.tables["offers"])]
        blocks += equation.blocks(ReadableModel.from_json(result.files["model/model.json"]))
    blocks.append(
        Text("To score new rows, run holdsup predict. The whole model is also in models/lookup.csv.")
    )
    return Section(TITLES["models"], blocks, scorecard.METHOD * card + _METHOD, headline)


def _headline(result: StageResult) -> str:
    recovery: Recovery = result.plots["recovery"]
    terms, pairs = (int(result.metrics[name]) for name in ("terms", "pairs"))
    terms = wording.count(terms, "term") + (f", including {wording.count(pairs, 'pair')}" if pairs else "")
    name = "scorecard" if "scorecard" in result.tables else "readable model"
    if recovery.share is None or recovery.interval is None:
        verdict = "is no better than" if recovery.gain <= 0 else "is not clearly better than"
        return (
            f"There is no gain to recover: {scored(result)}, a boosted model {verdict} the linear one. "
            f"The {name} has {terms}."
        )
    if recovery.interval[1] - recovery.interval[0] > _WIDEST_SHARE:
        return (
            f"A boosted model beats the linear one, by too little to say how much of that the {name} "
            f"recovers. It has {terms}."
        )
    low, high, share = (
        f"{100 * value:.0f}%".replace("-", "−") for value in (*recovery.interval, recovery.share)
    )
    part = f"{share} ({low} to {high})"
    return f"The {name} recovers {part} of a boosted model's gain over the linear one, with {terms}."


def _scores(result: StageResult, data: DataSummary) -> list[Block]:
    saved = next(own for own in result.models if own.name == "recommended")
    models = [own for own in result.models if own.name in MODELS or not _repeats(own, saved)]
    compared = [model for model in models if model.name in _COMPARED]
    variants = [model for model in models if model.name not in _COMPARED]
    rows = _score_rows(compared + variants)
    rows["model"] = [model_name(name, result) for name in rows.model]
    caption = (
        f"Scores {scored(result)}, of {result.settings['scored_rows']:,} rows, with 95% intervals. "
        f"{'Higher' if wording.target_of(data).higher_is_better else 'Lower'} is better for the first score. "
        "A calibration slope under 1 means that the forecasts are too extreme, and over 1 too timid. "
        "Methods describes the variants. One that equals the linear or the saved model is left out."
    )
    others = {model_name(own.name, result): own for own in compared if own.name != "boosted"}
    paired = "Compare models by these paired differences, and never by whether their own intervals overlap."
    figure = partial(model_figures.scores, others, wording.metric(saved.metric))
    return [Table(rows, caption, len(compared)), Plot("scores", figure, paired)]


def _repeats(model: ModelScore, saved: ModelScore) -> bool:
    """Whether it scores as the linear or the saved model does, in the resamples too."""
    linear = not any([model.details["minus_linear"], *model.details["minus_linear_interval"]])
    return linear or (model.score, *model.interval) == (saved.score, *saved.interval)


def _score_rows(models: list[ModelScore]) -> pd.DataFrame:
    metric = wording.metric(models[0].metric)
    further = [name for name in ("rmse", "log_loss", "brier", "mae", "accuracy") if name in models[0].details]
    rows = [
        {
            "model": model.name,
            metric.replace("ranked probability score", "RPS"): wording.estimate(model.score, model.interval),
            "minus linear": None
            if model.name == "linear"
            else wording.estimate(model.details["minus_linear"], model.details["minus_linear_interval"], 2),
            **{
                {"rmse": "RMSE", "mae": "MAE", "brier": "Brier"}.get(name, name): model.details[name]
                for name in further[:2]
            },
            "calibration slope": calibration_slope(model),
            "terms": model.details.get("terms"),
        }
        for model in models
    ]
    return pd.DataFrame(rows)


def _constraints(models: list[ModelScore]) -> list[Block]:
    own = next(model for model in models if model.name == "recommended")
    if "minus_unconstrained" not in own.details:
        return []
    change = wording.estimate(
        own.details["minus_unconstrained"], own.details["minus_unconstrained_interval"], 2
    )
    metric = wording.metric(own.metric)
    return [
        Text(
            f"The monotone constraints change the {metric} by {change}, against the same model without them."
        )
    ]


def _calibration(result: StageResult, link: Link, data: DataSummary) -> Plot:
    what, how = link.meaning(data.target)
    caption = (
        f"Calibration: the scored rows, in groups by forecast. The dashed line is perfect. {how}".strip()
    )
    names = {name: model_name(name, result) for name in MODELS}
    return Plot(
        "calibration", partial(model_figures.calibration, result.tables["calibration"], names, what), caption
    )


def _grades(forms: pd.DataFrame | None, odds: pd.DataFrame) -> list[Block]:
    if forms is None:
        choice = "Under monotone constraints the readable model has one effect for all grades."
    elif forms.chosen.iloc[0]:
        choice = (
            "No decomposition beat the cumulative link on the inner folds by a standard error, so the "
            "readable model has one effect for all grades."
        )
    else:
        choice = (
            f"The inner folds chose the {forms[forms.chosen].form.iloc[0]} decomposition over the cumulative "
            "link, so a term may act differently from grade to grade."
        )
    failing = odds[odds.fails].feature.tolist()
    if odds.empty:
        check = "Too few grades are common for proportional odds to be checked."
    elif failing:
        check = f"Proportional odds fail for {wording.listed(failing)}: the effect differs between cuts."
    else:
        check = "No feature was shown to break proportional odds, which is no proof that they hold."
    blocks: list[Block] = [Text(f"An odds ratio over 1 favours the higher grades. {choice} {check}")]
    if forms is not None:
        table = Table(forms.rename(columns={"inner_rps": "inner RPS"}), "Gain is over the cumulative link.")
        blocks.append(Fold("The forms on the inner folds", [table]))
    if failing:
        shown = odds[odds.fails].drop(columns="fails")
        caption = (
            "The change in log-odds for one standard deviation, at cuts near the quartiles, lowest first."
        )
        blocks.append(Table(shown.rename(columns=lambda name: name.replace("effect_", "cut ")), caption))
    return blocks


def _written_down(result: StageResult, data: DataSummary) -> list[Block]:
    terms, link = result.tables["terms"], result.plots["link"]
    (what, meaning), baseline = link.meaning(data.target), wording.number(result.plots["baseline"])
    if terms.empty:
        return [Text(f"No feature is of use, so the readable model gives all rows a {what} of {baseline}.")]
    decomposed = bool(link.questions)
    scale = "log-odds" if decomposed else wording.scale(data)
    reference = ", ".join(f"{row.feature} = {row.value}" for row in result.tables["reference"].itertuples())
    caption = (
        f"The terms, the largest first. Size is the standard deviation of what a term adds, in {scale}. "
        "Df is what is left of its columns after shrinkage. A pair with a held-out gain only is no finding."
    )
    terms = terms.rename(columns={"degrees_of_freedom": "df"}).drop(columns=["columns", "read_with"])
    return [
        Text(
            f"The reference row has each number at its median and each category at its commonest level: "
            f"{reference}. Its predicted {what} is {baseline}. {meaning}"
        ),
        *_ratios(result.tables["ratios"], "odds ratio" if decomposed else wording.target_of(data).ratio),
        *_pictures(
            result.plots["pictures"], scale if decomposed else wording.axis(data), decomposed=decomposed
        ),
        Table(terms, caption, _ROWS),
    ]


def _ratios(ratios: pd.DataFrame, ratio: str | None) -> list[Block]:
    shown = ratios.drop(columns=["difference", "low", "high", "p_value", "at_reference"])
    ends = ratios[["difference", "low", "high"]].map(wording.ratio if ratio else float).to_numpy()
    shown[f"{ratio or 'difference'} (95% interval)"] = [
        wording.estimate(own[0], own[1:] if np.isfinite(own[1]) else None) for own in ends
    ]
    caption = (
        "Each feature's effect in the whole model: between its quartiles, from its median to each tail "
        "where those would hide its curve, or against its commonest level. A feature in a pair has no one "
        "effect, so each row says where its partners are. All else is as in the reference row. The "
        "estimates are shrunk. Their intervals and p-values do not allow for the terms having been chosen, "
        "and are no verdicts. A contrast that a fact or the treatment's section gives is left to "
        "models/ratios.csv."
    )
    shown, first = shown.assign(p_value=ratios.p_value), ratios.at_reference.astype(bool)
    others = Table(shown[~first], "With one partner at a quartile or another level.", _ROWS)
    folded = [] if first.all() else [Fold("The same effects where the partners are elsewhere", [others])]
    return [Table(shown[first], caption, _ROWS), *folded]


def _pictures(pictures: list[Picture], scale: str, *, decomposed: bool) -> list[Block]:
    caption = (
        "What each feature adds, each on its own scale. A pair is drawn with both its main effects, and with "
        "any other partners at their average. "
    )
    if decomposed:
        caption += "A lone feature has a line for each question, and a pair has their mean."
    else:
        caption += "Bands are two standard errors."
    # Two points are one contrast, which the table gives.
    pictures = [own for own in pictures if own.effect.size > 2]
    drawn = pictures[:_MOST_PICTURES]
    plots: list[Block] = [
        Plot(
            f"terms_{at + 1}",
            partial(model_figures.terms, drawn[start : start + _PICTURES_A_FIGURE], scale),
            "The terms, continued." if at else caption,
        )
        for at, start in enumerate(range(0, len(drawn), _PICTURES_A_FIGURE))
    ]
    if len(pictures) > len(drawn):
        plots.append(Text(f"models/effects.csv has the other {len(pictures) - len(drawn):,}."))
    more = wording.count(len(pictures) - _PICTURES_A_FIGURE, "smaller term")
    return [plots[0], Fold(f"Figures of {more}", plots[1:])] if plots[1:] else plots


def _sparse(cases: pd.DataFrame) -> list[Block]:
    caption = (
        "Levels, codes and gaps with under five rows, and those in which every row has the same outcome."
    )
    title = f"Where the rows say too little: {wording.listed(list(dict.fromkeys(cases.feature)))}"
    return [Fold(title, [Table(cases, caption)])] if len(cases) else []


def _offers(offers: pd.DataFrame) -> list[Block]:
    if offers.empty:
        return []
    table = offers.sort_values("accepted", ascending=False, kind="stable")
    table = table.assign(gain=table.gain.map(wording.percent), error=table.error.map(wording.percent))
    caption = (
        "Pairs without a verdict of holds that the fit asked for, with the share of held-out loss that each "
        "removes. One enters if it gains. A place in the model is no verdict."
    )
    return [Fold("The pairs that were tried on held-out rows", [Table(table, caption)])]
