"""Grades: one effect for all grades (the cumulative link), or a decomposition on the same terms?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..model.smooth import WEAK_PRIOR
from ..ordinal.decomposition import OrdinalDecomposition
from ..ordinal.metrics import ranked_probability_scores
from ..ordinal.questions import DECOMPOSITIONS, Decomposition, questions
from ..sample import Sample
from ..sample.splits import inner_splits, thin
from ..targets import Binary
from ..targets.grades import graded
from ..targets.link import Forecast
from .fitting import ReadableFit
from .model import ReadableModel
from .monotone import coefficients
from .tabled import TabledFit

CUMULATIVE = "cumulative link"
READABLE = (CUMULATIVE, *DECOMPOSITIONS)
# A question with fewer answers of one kind can only say how much of the shared effect applies to it.
_FEWEST_ANSWERS = 20
# A term departs along its leading axes, and any others on which the shared fit has spent this much freedom.
_FEWEST_AXES, _LEAST_FREEDOM = 3, 0.05
_CHOOSING_ROWS = 20_000


def decomposed(shared: ReadableFit, decomposition: Decomposition, target: str = "") -> ReadableModel:
    """A logistic fit for each question, which starts from the cumulative link's effects.

    Each term departs from them as far as that question's rows ask, so a rare grade borrows from the rest.
    """
    fit, sample = shared.fit, shared.fit.sample
    if not sample.target.informative():
        return shared.model(target)  # One grade, as the earliest rows may have, leaves no question to ask.
    trend = fit.eta - fit.intercept
    free = fit.freedom > _LEAST_FREEDOM
    for own in (np.flatnonzero(fit.block(key)) for key in shared.effects):
        free[own[np.argsort(-fit.freedom[own])[:_FEWEST_AXES]]] = True
    free[0] = False
    blocks = {key: fit.design[:, fit.block(key) & free] for key in shared.effects}
    sums = []
    for rows, above in questions(sample.target.y, decomposition):
        asked = replace(sample.take(rows), target=Binary(above.astype(float)))
        own, coef = TabledFit.of(asked, {"shared": trend[rows, None]}, WEAK_PRIOR), np.zeros(len(fit.coef))
        if min(above.sum(), (~above).sum()) >= _FEWEST_ANSWERS:
            departures = {key: columns[rows] for key, columns in blocks.items()}
            own = own.extend(departures, np.minimum(fit.prior[free], 0.2)).tuned(blocks)
            coef[free] = own.coef[2:]
        coef[0], coef[1:] = own.intercept, coef[1:] + own.coef[1] * fit.coef[1:]
        sums.append(coef)
    link: Any = shared.model().link
    link, found = (
        replace(link, cuts=(), decomposition=decomposition),
        [coefficients(shared.sums[0], own) for own in sums],
    )
    return shared.saved(target, link, [own[0] for own in sums], found)


def forms(shared: ReadableFit, target: str = "", names: Sequence[Any] = READABLE) -> dict[str, ReadableModel]:
    return {
        how: shared.model(target) if how == CUMULATIVE else decomposed(shared, how, target) for how in names
    }


def classifier_forecasts(
    train: Sample, test: Sample, classifiers: Sequence[str], seed: int
) -> dict[str, Forecast]:
    """Decompositions with named base classifiers, on the features as they are."""
    order, forecasts = range(len(train.target.grades)), {}
    for name in classifiers:
        for how in DECOMPOSITIONS:
            settings = {"n_jobs": 1} if name == "xgb" else {}
            model = OrdinalDecomposition(name, how, order, estimator_params=settings, random_state=seed)
            model.fit(train.frame(), train.target.y, train.weights)
            forecasts[f"{how} ({name})"] = graded(model.predict_proba(test.frame()))
    return forecasts


def inner_choice(shared: ReadableFit, classifiers: Sequence[str]) -> pd.DataFrame:
    """As `choose`, from refits of these terms on inner folds. The `classifiers` are scored beside them."""
    sample, scores = thin(shared.fit.sample, _CHOOSING_ROWS, 0), []
    splits = inner_splits(sample, 3, 0)
    for split in splits:
        train, test = map(sample.take, split)
        models = forms(ReadableFit((shared.sums[0].on(train),)))
        forecasts = {name: model.forecast(test.values, len(test)) for name, model in models.items()}
        forecasts |= classifier_forecasts(train, test, classifiers, 0)
        scores.append(
            pd.DataFrame(
                {name: ranked_probability_scores(test.target.y, f.chances) for name, f in forecasts.items()}
            )
        )
    return choose(sample.take(np.concatenate([split.test for split in splits])), pd.concat(scores))


def choose(tested: Sample, scores: pd.DataFrame) -> pd.DataFrame:
    """One row a form. A decomposition is chosen if it beats the cumulative link by a standard error."""
    rows = [
        (
            name,
            np.average(own, weights=tested.weights),
            *tested.mean_and_error((scores[CUMULATIVE] - own).to_numpy()),
        )
        for name, own in scores.items()
    ]
    table = pd.DataFrame(rows, columns=["form", "inner_rps", "gain", "error"])
    better = table[table.form.isin(READABLE) & (table.gain > table.error)]
    return table.assign(
        chosen=table.form == (better.form[better.gain.idxmax()] if len(better) else CUMULATIVE)
    )
