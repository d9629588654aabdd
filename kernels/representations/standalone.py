"""The residual tests on a table and the user's own model, candidates or residuals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from ..errors import InputError
from ..learners import Learner
from ..model.refine import MainEffects
from ..model.smooth import TermFit
from ..pairs import Names
from ..sample import Sample
from ..sample.features import as_frame
from ..sample.splits import Folds
from ..targets import Continuous
from ..threads import one_thread
from .criteria import criterion_of
from .formulas import Formula, joint_parts, usual_formulas
from .protocol import PAIR, Protocol, Refutation, Scope
from .residuals import offset_by


@dataclass(frozen=True)
class Representations:
    """`table` has a row for each pair, criterion and candidate, the strongest first."""

    table: pd.DataFrame

    def winners(self) -> dict[Names, dict[str, Any] | None]:
        """Each pair's winning row by the first criterion, or None."""
        first = self.table[self.table.criterion == self.table.criterion.iloc[0]]
        best = first.drop_duplicates(PAIR).to_dict("records")
        return {(row["feature_a"], row["feature_b"]): row if row["winner"] else None for row in best}


@one_thread()
def screen_representations(
    X: Any,
    y: Any,
    pairs: Sequence[Names] | Mapping[Names, Any],
    *,
    model: Any = None,
    residuals: Any = None,
    criteria: Sequence[str | Callable[..., Any]] | str | Callable[..., Any] = "ols",
    correction: str = "fdr_bh",
    scope: Scope = "pair",
    refute: bool | Refutation = False,
    folds: int = 5,
    alpha: float = 0.05,
    seed: int = 0,
    groups: Any = None,
    weights: Any = None,
    time: Any = None,
) -> Representations:
    """Tests whether candidates explain what a model missed, beyond every feature's main effect.

    pairs:     to try the usual formulas on; or for each pair its candidates, as a DataFrame or a mapping
               from a name to values or to a formula's text. Rows are matched by position.
    model:     an estimator, a Learner or a family's name, to cross-fit. By default, smooth main effects.
    residuals: out-of-fold y less its prediction, in place of a model.
    """
    listed = [criteria] if isinstance(criteria, str) or callable(criteria) else criteria
    refutation = Refutation() if refute is True else refute or None
    protocol = Protocol([*map(criterion_of, listed)], alpha, correction, scope, refutation, seed)
    sample = Sample.of(X, y, groups=groups, weights=weights, time=time)
    given = pairs if isinstance(pairs, Mapping) else dict.fromkeys(map(tuple, pairs))
    if not given:
        raise InputError("Name at least one pair, as in [('age', 'income')].")
    candidates = {names: _candidates(sample, names, own) for names, own in given.items()}
    if residuals is None:
        rows, eta = _cross_fitted(sample, model, folds, seed)
    elif model is not None:
        raise InputError("Give a model or residuals, not both.")
    else:
        rows, (sample, eta) = np.arange(len(sample)), _from_residuals(sample, residuals)
    tested = sample.take(rows)
    mains = MainEffects(tested)
    fit, found = offset_by(mains.fit(), eta), []
    for (a, b), own in candidates.items():
        pair = tested.index(a), tested.index(b)
        parts = joint_parts(tested, pair, {name: values[rows] for name, values in own.items()})
        found += [{"feature_a": a, "feature_b": b} | row for row in protocol.examine(fit, parts)]
    return Representations(protocol.corrected(found))


def _candidates(sample: Sample, names: Any, given: Any) -> dict[str, np.ndarray]:
    if len(names) != 2 or names[0] == names[1]:
        raise InputError(f"A pair is two different columns, and {names!r} is not.")
    pair = sample.index(names[0]), sample.index(names[1])
    if given is None:
        given = {formula.name: formula.values(sample) for formula in usual_formulas(sample, pair)}
    found = {}
    for name, values in (given if isinstance(given, Mapping) else as_frame(given)).items():
        text = isinstance(values, str)
        found[str(name)] = (
            Formula.parse(values).values(sample) if text else _numbers(str(name), values, sample)
        )
    if not found:
        raise InputError(f"No usual formula applies to {names[0]} and {names[1]}. Give your own candidates.")
    return found


def _numbers(name: str, values: Any, sample: Sample) -> np.ndarray:
    try:
        numbers = pd.Series(np.ravel(values)).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name!r} must hold numbers: {error}") from error
    if len(numbers) != len(sample):
        raise InputError(f"X has {len(sample)} rows, but {name!r} has {len(numbers)}.")
    return numbers


def _cross_fitted(sample: Sample, model: Any, folds: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are tested, in order, and their eta."""
    if folds < 2:
        raise InputError("Cross-fitting needs at least 2 folds.")
    if isinstance(model, str):
        model = Learner(model)
    elif model is not None and not isinstance(model, Learner):
        model = Learner.of(model)
    if model is not None:
        model.check(sample)
    eta = np.full(len(sample), np.nan)
    for split in Folds(folds, seed).splits(sample):
        train, test = map(sample.take, split)
        eta[split.test] = (
            model.fit(train, seed).predict(test.X) if model else TermFit.additive(train).predict(test)
        )
    rows = np.flatnonzero(~np.isnan(eta))
    return rows, eta[rows]


def _from_residuals(sample: Sample, residuals: Any) -> tuple[Sample, np.ndarray]:
    """A sample and an eta that have these residuals."""
    values = _numbers("residuals", residuals, sample)
    if not np.isfinite(values).all():
        raise InputError("Some residuals are missing or infinite. Remove those rows.")
    if sample.target.classes is None:
        return sample.with_target(Continuous(values)), np.zeros(len(sample))
    risk, floor = sample.target.y - values, 0.5 / len(sample)
    if (np.abs(risk - 0.5) > 0.5 + 1e-6).any():
        raise InputError("For a binary target, give the residuals as y less the predicted probability.")
    return sample, logit(np.clip(risk, floor, 1 - floor))
