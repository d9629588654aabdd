"""The units of work of the `models` stage. Only `score_models` and `forecast_...` see the rows kept back."""

import numpy as np
import pandas as pd

from ...kernels.learners import Learner
from ...kernels.proportionality import proportionality
from ...kernels.readable import boosting, grades, selection
from ...kernels.readable.advice import Offer
from ...kernels.readable.comparison import Comparison, compare
from ...kernels.readable.description import Description, describe
from ...kernels.readable.fitting import ReadableFit
from ...kernels.readable.model import ReadableModel
from ...kernels.readable.plan import Spec
from ...kernels.sample import Sample
from ...kernels.sample.splits import Fold
from ...kernels.targets.link import Forecast
from ..cache.caching import cached
from ..cache.store import Handle, load


@cached
def rank_curves(data: Handle, specs: list[Spec], offers: list[Offer]) -> list[Offer]:
    """Order the curves on offer by their promise."""
    return selection.ranked_curves(load(data), specs, offers)


@cached
def offer_fold(data: Handle, specs: list[Spec], offers: list[Offer], fold: Fold) -> np.ndarray:
    """The loss that each term on offer removes from one fold's test rows."""
    return selection.fold_losses(load(data), fold, specs, offers)


@cached
def grade_fold(
    data: Handle, specs: list[Spec], classifiers: list[str], fold: Fold, seed: int
) -> pd.DataFrame:
    """Score the cumulative link and the decompositions on one fold."""
    return grades.fold_scores(load(data), fold, specs, classifiers, seed)


@cached
def proportional_odds(data: Handle, alpha: float) -> pd.DataFrame:
    """Test whether each feature acts alike at every cut."""
    return proportionality(load(data), alpha)


@cached
def tuning_fold(
    data: Handle, learners: list[Learner], fixed: Learner, fold: Fold, seed: int
) -> list[boosting.Trial]:
    """Try each booster on one fold, and then the study's own learner as it is."""
    sample = load(data)
    split = fold.split(sample)
    searched = [boosting.stopped_trial(sample, split, learner, seed) for learner in learners]
    return [*searched, boosting.plain_trial(sample, split, fixed, seed)]


@cached
def fit_variant(data: Handle, specs: list[Spec], target: str, horizon: float | None) -> ReadableModel:
    """Fit one set of terms."""
    return ReadableFit.planned(load(data), specs).model(target, horizon)


@cached
def fit_recommended(
    data: Handle, specs: list[Spec], target: str, horizon: float | None, form: str | None
) -> tuple[dict[str, ReadableModel], Description]:
    """Fit and describe the readable model. For grades, fit every form and describe the chosen one."""
    fitted = ReadableFit.planned(load(data), specs)
    forms = grades.forms(fitted, target) if form else {}
    model = forms[form] if form else fitted.model(target, horizon)
    return {"recommended": model} | forms, describe(model.without_competing(), fitted, specs)


@cached
def forecast_learner(
    data: Handle,
    holdout: Handle,
    learner: Learner,
    tested: Handle,
    rows: np.ndarray,
    held_out: np.ndarray,
    horizon: float | None,
    seed: int,
) -> Forecast:
    """Fit a black box. Cut points and a baseline hazard come from its eta in the inner folds."""
    train, inner, test = load(data), load(tested).take(rows), load(holdout)
    others = [_in_halves(learner, inner.with_target(other), seed) for other in inner.target.competing]
    link = inner.target.joint_link(np.column_stack([held_out, *others]), inner.weights, horizon)
    fitted = (learner.fit(train.with_target(own), seed) for own in (train.target, *train.target.competing))
    return link.forecast(np.column_stack([model.predict(test.X) for model in fitted]))


def _in_halves(learner: Learner, sample: Sample, seed: int) -> np.ndarray:
    """(rows,) eta, each half of the clusters by a fit to the other."""
    half, eta = np.zeros(len(sample), dtype=bool), np.zeros(len(sample))
    half[sample.dependence.units[0].subsample(len(sample) / 2, np.random.default_rng(seed))] = True
    for own in (half, ~half):
        eta[own] = learner.fit(sample.take(np.flatnonzero(~own)), seed).predict(sample.X[own])
    return eta


@cached
def forecast_classifiers(
    data: Handle, holdout: Handle, classifiers: list[str], seed: int
) -> dict[str, Forecast]:
    """Fit the decompositions with named base classifiers."""
    return grades.classifier_forecasts(load(data), load(holdout), classifiers, seed)


@cached
def score_models(
    holdout: Handle, models: dict[str, ReadableModel], others: dict[str, Forecast], draws: int, seed: int
) -> Comparison:
    """Score every model on the rows kept back, with paired intervals and calibration."""
    test = load(holdout)
    distinct = {model: model.forecast(test.values, len(test)) for model in set(models.values())}
    forecasts = {name: distinct[model] for name, model in models.items()} | others
    return compare(test, models["recommended"].link, forecasts, draws, seed)
