"""The units of work of the `models` stage. Those of one split learn from its training rows alone."""

import numpy as np
import pandas as pd

from ...kernels.learners import Learner
from ...kernels.proportionality import proportionality
from ...kernels.readable import boosting, cross_validation, grades
from ...kernels.readable.advice import advice_on
from ...kernels.readable.comparison import Comparison, compare
from ...kernels.readable.fitting import Limits
from ...kernels.readable.plan import Advice
from ...kernels.readable.result import Counts, Saved, counts
from ...kernels.sample.splits import Split, thin
from ...kernels.scorecard.result import advised_card, compared_cards, published
from ...kernels.targets.link import Forecast, Link
from ..cache.caching import cached
from ..cache.store import Handle, load


@cached
def fit_saved(
    data: Handle, limits: Limits, advice: Advice, horizon: float | None, target: str, classifiers: list[str]
) -> Saved:
    """Choose, fit and describe the readable model of all the rows."""
    sample = load(data)
    if limits.scorecard:
        card = advised_card(sample, limits, advice, target)
        return Saved(card, None, published(card, sample))
    return Saved.of(
        cross_validation.recommended(sample, limits, advice, horizon, target, classifiers), sample, advice
    )


@cached
def proportional_odds(data: Handle, alpha: float) -> pd.DataFrame:
    """Test whether each feature acts alike at every cut."""
    return proportionality(load(data), alpha)


@cached
def verdicts_fold(data: Handle, split: Split, alpha: float, margin: float | None, keep: list[str]) -> Advice:
    """Test the pairs, and with a margin the curves and the exclusions, without the rows to be scored."""
    return advice_on(load(data).take(split.train), alpha, margin, keep)


@cached
def readable_fold(
    data: Handle,
    split: Split,
    limits: Limits,
    advice: Advice,
    varied: Advice,
    horizon: float | None,
    classifiers: list[str],
    seed: int,
) -> tuple[dict[str, Forecast], dict[str, Counts]]:
    """Build every readable model, and forecast the rows that it has not seen. Variants follow `varied`."""
    train, test = map(load(data).take, split)
    models = cross_validation.all_models(train, limits, advice, varied, horizon)
    if limits.scorecard:
        models |= {"smooth": models["recommended"]} | compared_cards(train, limits, advice)
    forecasts = cross_validation.forecasts(models, test)
    if train.target.grades:
        forecasts |= grades.classifier_forecasts(
            thin(train, limits.choosing_rows, seed), test, classifiers, seed
        )
    return forecasts, {name: counts(model) for name, model in models.items()}


@cached
def boosted_fold(
    data: Handle,
    split: Split,
    searched: list[Learner],
    own: Learner,
    supplied: bool,
    rows: int,
    horizon: float | None,
    seed: int,
) -> tuple[dict[str, Forecast], pd.DataFrame]:
    """Tune the black box on at most `rows` rows, and forecast the rows that it has not seen."""
    train, test = map(load(data).take, split)
    tuning = boosting.Tuning.of(thin(train, rows, seed), searched, own, seed)
    chosen = {"boosted": tuning.best} | ({"supplied": len(searched)} if supplied else {})
    return {name: tuning.forecast(at, train, test, horizon) for name, at in chosen.items()}, tuning.table()


@cached
def score_models(
    data: Handle, rows: np.ndarray, link: Link, forecasts: dict[str, Forecast], draws: int, seed: int
) -> Comparison:
    """Score the held-out forecasts of these rows, with paired intervals and calibration."""
    return compare(load(data).take(rows), link, forecasts, draws, seed)
