"""What every model that a user supplies goes through: its score is put on the link scale, and checked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from ..errors import InputError
from ..labels import level_name
from ..sample import Sample
from ..sample.splits import thin
from ..trees import Forest
from . import Learner, Model
from .probed import Probed, background_of
from .scaling import calibration, rescaled

CHECKED_ROWS = 20_000
HAZARD_SCALE = "log-hazard"
# How many standard errors better another reading of missing values must fit, for the model to be refused.
_BETTER_FIT = 4.0
# Least squares can predict a mean of zero or less, which has no log. This share of the mean stands for it.
_LOWEST_MEAN = 0.01
# Even a loss that weighs the classes equally leaves a Brier score of 0.25 or less.
_WORST_BRIER = 0.3

Margin = Forest | Probed
Reading = tuple[str, np.ndarray]
"""Another way to read missing values: what to tell the user, and the raw scores that it gives."""


class Supplied(ABC):
    """A user's fitted model.

    `link` says what its raw score is: logistic, log, square (a signed root), hazard, time, identity, or a
    score on no known scale. `loss` is for messages, and `classes` are its labels, if it records them.
    """

    link: str
    loss: str
    classes: tuple[Any, ...] = ()

    @abstractmethod
    def learner(self, missing: float | None = None) -> Learner | None:
        """What refits it, if anything can."""

    @abstractmethod
    def margin(self, sample: Sample, missing: float | None) -> Margin:
        """Its raw score, on the sample's columns."""

    @abstractmethod
    def on_table(self, table: pd.DataFrame) -> np.ndarray:
        """Its raw score by its own library, on a table as the user holds it."""

    def notes(self) -> list[str]:
        """What a reader should know of its refits."""
        return []

    def readings(self, margin: Margin, rows: Sample, missing: float | None) -> Iterator[Reading]:
        """The ways of coding missing values that its file would not record."""
        return iter(())

    def model(self, sample: Sample, missing: float | None = None, table: pd.DataFrame | None = None) -> Model:
        """The model on the sample's columns and link scale.

        Parameters
        ----------
        sample : Sample
            The rows to explain it on.
        missing : float, optional
            The number that stood for a missing value in training. NaN says that none did.
        table : DataFrame, optional
            The frame that the sample was read from, on which the model must predict the same.

        Raises
        ------
        InputError
            If the model does not match the sample.
        """
        code = None if missing is None or np.isnan(missing) else missing
        margin, rows = self.margin(sample, code), thin(sample, CHECKED_ROWS, 0)
        scores = margin.predict(rows.X)
        if table is not None and code is None:
            self._check_on(table, scores)
        if missing is None or code is not None:
            _check_readings(rows, scores, self.readings(margin, rows, code))
        return self._on_link_scale(self._for_the_event(margin, rows), rows)

    def as_it_stands(self, sample: Sample, missing: float | None = None) -> tuple[np.ndarray, bool]:
        """(rows,) its scores, which no outcome has touched, and whether they forecast the outcome's mean."""
        margin = self.margin(sample, None if missing is None or np.isnan(missing) else missing)
        scores, target = self._for_the_event(margin, sample).predict(sample.X), sample.target
        # With an exposure it may predict rates or totals, and a hazard or a grade has no one mean.
        of_the_mean = self.link in ("identity", *_MEANS) and not (target.inputs or target.proportional)
        return _MEANS.get(self.link, np.asarray)(scores) if of_the_mean else scores, of_the_mean

    def _for_the_event(self, margin: Margin, rows: Sample) -> Margin:
        labels = getattr(rows.target, "labels", ())
        if self.classes and labels and level_name(self.classes[0]).casefold() == labels[-1].casefold():
            return _affine(margin, 0.0, -1.0)
        return margin

    def _check_on(self, table: pd.DataFrame, scores: np.ndarray) -> None:
        """The sample's rows are some of the table's, so each of their scores must be one of the table's."""
        try:
            own = np.sort(self.on_table(table))
        except Exception:
            return  # It was trained on another form of the table, such as its dummies.
        above = np.searchsorted(own, scores).clip(max=len(own) - 1)
        gaps = np.minimum(np.abs(own[above] - scores), np.abs(own[above - 1] - scores))
        if wrong := int((gaps > 1e-5 * (np.abs(scores) + scores.std())).sum()):
            raise InputError(
                f"In {wrong:,} of {len(scores):,} rows the model predicts otherwise on the table as it was "
                "read than on the DataFrame itself. Name the columns that it takes as text in `categorical`, "
                "and check that a row's prediction does not depend on the other rows."
            )

    def _on_link_scale(self, margin: Margin, rows: Sample) -> Model:
        target, scores = rows.target, margin.predict(rows.X)
        link = self.link
        mismatch = InputError(
            f"The model's loss is {self.loss}, and the target is {target.kind}. Check --model."
        )
        if link in ("hazard", "time") and target.scale != HAZARD_SCALE:
            raise mismatch
        if target.objective == "logistic":
            if link == "identity":
                link = _link_of_unnamed_loss(scores, rows)
            if link not in ("logistic", "score"):
                raise mismatch
            inverse = None
        elif link == "logistic" and not (target.objective and target.y.min() >= 0 and target.y.max() <= 1):
            raise mismatch
        elif target.objective:
            inverse = _MEANS.get(link)
            _check_range(scores, link, target.y)
        elif target.scale.startswith("log") and target.scale != HAZARD_SCALE:
            if not target.inputs:  # With an exposure, the model may predict rates or totals.
                _check_range(scores, link, target.y)
            floor = _LOWEST_MEAN * np.exp(target.start(rows.weights))
            inverse = {"identity": partial(_log, floor, 1), "square": partial(_log, floor, 2)}.get(link)
        else:
            inverse, link = None, link if link == "hazard" else "score"

        if link == "score":
            shift, scale = calibration(rows, scores)
            return _affine(margin, shift, scale)
        model = margin
        if inverse is not None:
            model = Probed(_Composed(inverse, margin), background_of(rows.X, rows.weights))
        _check_fit(model.predict(rows.X), rows)
        return model


def _square(x: np.ndarray) -> np.ndarray:
    return x * np.abs(x)


def _log(floor: float, power: int, x: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(np.maximum(x, 0) ** power, floor))


_MEANS = {"log": np.exp, "square": _square, "logistic": expit}


@dataclass(frozen=True, eq=False)
class _Composed:
    outer: Callable[[np.ndarray], np.ndarray]
    margin: Margin

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return self.outer(self.margin.predict(X))


def _affine(margin: Margin, shift: float, scale: float) -> Margin:
    if isinstance(margin, Forest):
        return rescaled(margin, shift, scale)
    return Probed(margin.function, margin.background, shift + scale * margin.shift, scale * margin.scale)


def _link_of_unnamed_loss(scores: np.ndarray, rows: Sample) -> str:
    """A custom loss leaves no name, or that of least squares. Its scores are log-odds if they fit as such."""
    as_log_odds, as_risks = (
        np.average((rows.target.y - risk) ** 2, weights=rows.weights) for risk in (expit(scores), scores)
    )
    if min(as_log_odds, as_risks) > _WORST_BRIER:
        return "identity"
    return "logistic" if as_log_odds < as_risks else "score"


def _check_fit(eta: np.ndarray, rows: Sample) -> None:
    target = rows.target
    concordance = target.concordance(eta, rows.weights)
    if concordance < 0.5 - 1.5 / np.sqrt(target.effective_size()):
        raise InputError(
            f"The model ranks the outcomes backwards (concordance {concordance:.2f}). Check that "
            "--target and --positive name what it was trained to predict."
        )


def _check_range(scores: np.ndarray, link: str, y: np.ndarray) -> None:
    if link != "score" and not y.min() <= _MEANS.get(link, float)(np.median(scores)) <= y.max():
        raise InputError(
            "Most of the model's predictions lie outside the target's range. Give the table the target as "
            "the model was trained on it, such as its log."
        )


def _check_readings(rows: Sample, scores: np.ndarray, readings: Iterator[Reading]) -> None:
    """A paired test of the rows' losses. Each score is calibrated first, so that its scale does not count."""

    def losses(values: np.ndarray) -> np.ndarray:
        shift, scale = calibration(rows, values)
        return rows.weights * rows.target.loss(shift + scale * values, rows.weights)

    others = [(message, values) for message, values in readings if not np.allclose(values, scores)]
    if not others:
        return
    own = losses(scores)
    gains = [(own - losses(values), message) for message, values in others]
    clear = [
        (gain.sum(), message)
        for gain, message in gains
        if gain.sum() > _BETTER_FIT * gain.std() * np.sqrt(len(gain))
    ]
    if clear:
        raise InputError(max(clear, key=lambda found: found[0])[1])
