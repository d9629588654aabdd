"""The units of work of the `recommend` stage."""

from typing import Any

import numpy as np
import pandas as pd

from ...kernels.learners import Learner
from ...kernels.recommend import classical, screen, subcohorts
from ...kernels.recommend.confirm import Confirmation, confirm_in
from ...kernels.recommend.rules import Rules
from ...kernels.sample.splits import Fold
from ..cache.caching import cached
from ..cache.store import Handle, load, put


@cached
def risk_fold(
    data: Handle, learner: Learner, fold: Fold, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One fold's test rows, with their predictions and SHAP values."""
    sample = load(data)
    split = fold.split(sample)
    return split.test, *subcohorts.cross_fitted(sample, learner, split, seed)


@cached
def explain_subcohort(name: str, rows: Handle, model: Handle) -> Handle:
    """SHAP values of a subcohort against its own rows."""
    return put(subcohorts.explained(name, load(rows), load(model)))


@cached
def negligible(cohorts: list[Handle], rules: Rules, keep: list[str]) -> list[str]:
    """The features whose SHAP values are negligible in both subcohorts."""
    return screen.negligible([load(cohort) for cohort in cohorts], rules, keep)


@cached
def screen_subcohort(
    cohort: Handle, crossed: list[str], excluded: list[str], rules: Rules
) -> screen.Screened:
    """Screen one subcohort's SHAP values for curves and pairs."""
    return screen.screen_subcohort(load(cohort), load(cohort).features, crossed, excluded, rules)


@cached
def confirm_on_outcome(
    outcome: Handle,
    directions: Handle,
    alpha: float,
    margin: float,
    keep: list[str],
    check: pd.DataFrame | None,
) -> Confirmation:
    """Test every curve and every exclusion on the outcome."""
    return confirm_in(
        load(outcome), alpha, margin=margin, keep=keep, directions=load(directions), check=check
    )


@cached
def classical_checks(
    outcome: Handle, pairs: pd.DataFrame, alpha: float, shrinkage: float
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Product-term tests of the screen's pairs, and Riley's budget."""
    return classical.checks(load(outcome), pairs, alpha, shrinkage)
