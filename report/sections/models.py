"""The readable model: how near it comes to the boosted model, its calibration, and each of its terms."""

import numpy as np
import pandas as pd

from ...kernels.findings import DataSummary, ModelScore, StageResult
from ...kernels.readable.comparison import Recovery
from ...kernels.readable.description import Picture
from ...kernels.targets.link import Link
from .. import model_figures, wording
from ..blocks import Block, Fold, Heading, Plot, Section, Table, Text
from ..model_figures import NAMES

_COMPARED = ("linear", "additive", "recommended", "boosted")
_MOST_PICTURES = 45
_PICTURES_A_FIGURE = 9
_ROWS = 30

_METHOD = (
    "The rows kept back score each model once, and choose nothing. In linear, every number is a straight "
    "line; in additive, every number is a curve. The variants start from linear (the baseline) and apply "
    "what holds: exclusion, nonlinear and interaction one kind of finding each, and all every kind, with a "
    "pair as the product of its partners' columns. The readable model (recommended, in the files) is all, "
    "with each pair as flexible as when it was tested, and with the terms that the inner folds accepted. "
    "Lines keep their ordinary coefficients, while curves, pairs and long lists of levels are shrunk as far "
    "as the data asks. The boosted model is the best, on inner folds, of LightGBM "
    "at several sizes with early stopping and the study's first learner. Intervals are 95% and come from "
    "resampling the rows kept back, as whole groups or stretches of time where there are any, with the same "
    "resamples for every model. They hold the fitted models fixed."
)


def section(result: StageResult, data: DataSummary) -> Section:
    link, headline = result.plots["link"], _headline(result)
    blocks: list[Block] = [Text(headline), *_scores(result.models), _calibration(result, link, data)]
    if "ordinal" in result.tables:
        blocks += _grades(result.tables["ordinal"], result.tables["proportional_odds"])
    blocks += [Heading("Its terms"), *_terms(result, data), *_offers(result.tables["offers"])]
    blocks.append(
        Text(
            "The model is saved in the folder model. To score new rows: holdsup predict model DATA --out FILE"
        )
    )
    return Section("The readable model", blocks, _METHOD, headline, _first_screen(result.models))


def _first_screen(models: list[ModelScore]) -> Table:
    rows = [
        (NAMES.get(model.name, model.name), wording.estimate(model.score, model.interval))
        for model in models
        if model.name in ("linear", "recommended", "boosted")
    ]
    metric = wording.METRICS[models[0].metric]
    heading = "RPS (lower is better)" if models[0].metric == "rps" else f"{metric} (95% interval)"
    return Table(pd.DataFrame(rows, columns=["on rows kept back", heading]), "")


def _headline(result: StageResult) -> str:
    recovery: Recovery = result.plots["recovery"]
    counts = {name: int(result.metrics[f"{name}s"]) for name in ("term", "pair", "region")}
    among = [wording.count(counts[name], name) for name in ("pair", "region") if counts[name]]
    terms = wording.count(counts["term"], "term") + (f", including {wording.listed(among)}" if among else "")
    if recovery.share is None or recovery.interval is None:
        verdict = "is no better than" if recovery.gain <= 0 else "is not clearly better than"
        return (
            f"There is no gain to recover: on the rows kept back, a boosted model {verdict} the linear one. "
            f"The readable model has {terms}."
        )
    low, high, share = (
        f"{100 * value:.0f}%".replace("-", "−") for value in (*recovery.interval, recovery.share)
    )
    amount = "all" if recovery.share >= 1 else "none" if recovery.share <= 0 else None
    part = f"{amount} ({share}; {low} to {high})" if amount else f"{share} ({low} to {high})"
    return f"The readable model recovers {part} of a boosted model's gain over the linear one, with {terms}."


def _scores(models: list[ModelScore]) -> list[Block]:
    compared = [model for model in models if model.name in _COMPARED]
    figure = model_figures.scores(compared, wording.METRICS[models[0].metric])
    caption = (
        "Scores on the rows kept back, with 95% intervals. "
        f"{'Lower' if models[0].metric == 'rps' else 'Higher'} is better. Compare models by the paired "
        "differences on the right, and never by whether the intervals on the left overlap."
    )
    slope = (
        "A calibration slope under 1 means that the forecasts are too extreme, and over 1 too timid. "
        "The further rows are the variants, which Methods describes."
    )
    variants = [model for model in models if model.name not in _COMPARED]
    table = Table(_score_rows(compared + variants), slope, len(compared))
    return [Plot("scores", figure, caption), table]


def _score_rows(models: list[ModelScore]) -> pd.DataFrame:
    metric = wording.METRICS[models[0].metric]
    further = [name for name in ("rmse", "log_loss", "brier", "mae", "accuracy") if name in models[0].details]
    rows = [
        {
            "model": NAMES.get(model.name, model.name),
            metric.replace("ranked probability score", "RPS"): wording.estimate(model.score, model.interval),
            "minus linear": wording.estimate(
                model.details["minus_linear"], model.details["minus_linear_interval"], 2
            ),
            **{
                {"rmse": "RMSE", "mae": "MAE", "brier": "Brier"}.get(name, name): model.details[name]
                for name in further[:2]
            },
            "calibration slope": model.details["calibration_slope"],
            "terms": model.details.get("terms"),
        }
        for model in models
    ]
    return pd.DataFrame(rows)


def _calibration(result: StageResult, link: Link, data: DataSummary) -> Plot:
    what, how = link.meaning(data.target)
    caption = (
        f"Calibration: the rows kept back, in groups by forecast. The grey line is perfect. {how}".strip()
    )
    return Plot("calibration", model_figures.calibration(result.tables["calibration"], what), caption)


def _grades(forms: pd.DataFrame, odds: pd.DataFrame) -> list[Block]:
    chosen = forms[forms.chosen].form.iloc[0]
    choice = (
        "No decomposition beat the cumulative link on the inner folds by a standard error, so the readable "
        "model has one effect for all grades."
        if chosen == forms.form.iloc[0]
        else f"The inner folds chose the {chosen} decomposition over the cumulative link, so a term may "
        "act differently from grade to grade."
    )
    failing = odds[odds.fails].feature.tolist()
    if odds.empty:
        check = "Too few grades are common for proportional odds to be checked."
    elif failing:
        check = f"Proportional odds fail for {wording.listed(failing)}: the effect differs between cuts."
    else:
        check = "No feature was shown to break proportional odds, which is no proof that they hold."
    forms = forms.rename(columns={"inner_rps": "inner RPS"})
    blocks: list[Block] = [
        Text(f"{choice} {check}"),
        Fold("The forms on the inner folds", [Table(forms, "Gain is over the cumulative link.")]),
    ]
    if failing:
        caption = (
            "The change in log-odds for one standard deviation, at cuts near the quartiles, lowest first."
        )
        blocks.append(Table(odds[odds.fails].drop(columns="fails"), caption))
    return blocks


def _terms(result: StageResult, data: DataSummary) -> list[Block]:
    terms, coefficients = result.tables["terms"], result.tables["coefficients"]
    if not result.plots["pictures"]:
        return [Text("Every feature was excluded, so the readable model gives all rows the same forecast.")]
    decomposed = "question" in coefficients
    scale = "log-odds" if decomposed else wording.scale(data)
    caption = (
        f"The terms, the largest first. Size is the standard deviation of what a term adds, in {scale}. "
        "Df is what is left of its columns after shrinkage. A curve or pair whose evidence is anything but "
        "holds was accepted by the inner folds."
    )
    return [
        Table(terms.rename(columns={"degrees_of_freedom": "df"}), caption, _ROWS),
        *_pictures([p for p in result.plots["pictures"] if p.form != "line"], scale, decomposed=decomposed),
        _coefficients(terms, coefficients, "odds ratio" if decomposed else wording.target_of(data).ratio),
    ]


def _pictures(pictures: list[Picture], scale: str, *, decomposed: bool) -> list[Block]:
    caption = (
        "What each term other than a straight line adds, each on its own scale. A pair shows only what it "
        "adds to its main effects. "
    )
    if decomposed:
        caption += (
            "A main effect has a line for each question of the decomposition, and a pair shows their mean."
        )
    else:
        caption += "Bands are two standard errors, and do not allow for the terms having been chosen."
    drawn = pictures[:_MOST_PICTURES]
    plots: list[Block] = [
        Plot(
            f"terms_{at + 1}",
            model_figures.terms(drawn[start : start + _PICTURES_A_FIGURE], scale),
            "The terms, continued." if at else caption,
        )
        for at, start in enumerate(range(0, len(drawn), _PICTURES_A_FIGURE))
    ]
    if len(pictures) > len(drawn):
        plots.append(Text(f"models/effects.csv has the other {len(pictures) - len(drawn):,}."))
    more = wording.count(len(pictures) - _PICTURES_A_FIGURE, "smaller term")
    return [plots[0], Fold(f"Figures of {more}", plots[1:])] if plots[1:] else plots


def _coefficients(terms: pd.DataFrame, coefficients: pd.DataFrame, ratio: str | None) -> Table:
    # A curve's coefficients mean little one by one, and it has its figure.
    plain = terms[
        ~terms.form.isin(["curve", "steps"])
        & (terms["columns"] <= 10)
        & ((terms.form != "pair") | (terms["columns"] == 1))
    ]
    own = plain.merge(coefficients, on="term")
    shown = own[[name for name in coefficients if name not in ("term", "centre")]].copy()
    shown["column"] = own.column.where(
        ~own.form.isin(["pair", "region"]), own.column.str.replace("__x__", " × ")
    )
    if ratio:
        shown[ratio] = own.coefficient.map(wording.ratio)
    if "question" not in coefficients:
        # One unit can be too little or too much to read. A line's size is its effect for one SD.
        step = (np.sign(own.coefficient) * own["size"]).where((own.form == "line") & (own["columns"] == 1))
        shown[f"{ratio or 'change'} for one SD"] = step.map(wording.ratio) if ratio else step
    caption = (
        "Coefficients that can be read alone: for one unit of a number, or for a level or bin against the "
        f"first. All {len(coefficients):,} are in models/coefficients.csv."
    )
    return Table(shown, caption, _ROWS)


def _offers(offers: pd.DataFrame) -> list[Block]:
    if offers.empty:
        return []
    table = offers.sort_values("accepted", ascending=False, kind="stable")
    table = table.assign(gain=table.gain.map(wording.percent), error=table.error.map(wording.percent))
    caption = (
        "Terms that the inner folds decided on, with the share of held-out loss that each removes. A "
        "curve, pair or region must gain a standard error. Bins and single products, which simplify, must "
        "not lose one. A place in the model is no verdict."
    )
    return [Fold("The terms that were offered to the model", [Table(table, caption)])]
