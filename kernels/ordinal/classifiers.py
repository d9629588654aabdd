"""The base classifiers that have a name."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from ..errors import InputError, unknown_name

NAMES = ("logistic", "svm", "rf", "xgb")


def base_classifier(estimator: Any, overrides: dict[str, Any], seed: Any) -> Any:
    """An unfitted classifier, from a name or as a copy of the user's own."""
    base = _named(estimator, seed) if isinstance(estimator, str) else clone(estimator)
    if not hasattr(base, "predict_proba") and not isinstance(base, SVC):
        raise InputError(f"{type(base).__name__} gives no probabilities. Wrap it in CalibratedClassifierCV.")
    # XGBoost accepts any name, and would pass over a misspelt one.
    for name in overrides.keys() - base.get_params().keys():
        raise unknown_name(f"setting of {type(base).__name__} called", name, base.get_params())
    return base.set_params(**overrides)


def for_question(base: Any, answers: np.ndarray, seed: Any) -> Any:
    """A copy to fit to these answers. A support vector machine gets Platt's probabilities."""
    if hasattr(base, "predict_proba"):
        return clone(base)
    rarer, rows = int(min(answers.sum(), (1 - answers).sum())), np.arange(len(answers))
    if rarer < 2:
        return CalibratedClassifierCV(clone(base), cv=[(rows, rows)], ensemble=True)
    parts = StratifiedKFold(min(rarer, 5), shuffle=True, random_state=seed)
    return CalibratedClassifierCV(clone(base), cv=parts, ensemble=False)


def _named(name: str, seed: Any) -> Any:
    if name == "logistic":
        return LogisticRegression(max_iter=1000)
    if name == "svm":
        return SVC(class_weight="balanced", random_state=seed)
    if name == "rf":
        return RandomForestClassifier(100, max_depth=5, min_samples_leaf=5, random_state=seed)
    if name == "xgb":
        from xgboost import XGBClassifier

        sampling = {"subsample": 0.8, "colsample_bytree": 0.8, "random_state": seed}
        return XGBClassifier(
            n_estimators=100, max_depth=3, learning_rate=0.1, reg_alpha=1, reg_lambda=1, **sampling
        )
    raise unknown_name("base classifier", name, NAMES)
