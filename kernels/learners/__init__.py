"""The black boxes. A family is a module with `bind(sample, params) -> Trainer` and `unknown(params)`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, Protocol, Self

import numpy as np

from ..errors import InputError, quoting, unknown_name
from ..sample import Sample
from ..targets import Target
from ..threads import unlogged
from .estimators import described
from .settings import UNNAMED, check_constraints, needs_binary

FAMILIES = ("xgboost", "lightgbm", "forest", "catboost", "torch")
_EXTRAS = ("catboost", "torch")
_WRAPPERS = {
    f"{prefix}{kind}": family
    for prefix, family in {"XGB": "xgboost", "LGBM": "lightgbm", "CatBoost": "catboost"}.items()
    for kind in ("Classifier", "Regressor")
}
_TRIAL_ROWS = 300
# A third of the family's trees, and for a booster twice its rate.
_LIGHT = {
    "xgboost": {"n_estimators": 40, "learning_rate": 0.2},
    "lightgbm": {"num_iterations": 33, "learning_rate": 0.2},
    "forest": {"num_iterations": 20},
}


class Model(Protocol):
    """A fitted learner on the link scale. X is (rows, features) as a Sample holds it."""

    def predict(self, X: np.ndarray) -> np.ndarray: ...

    def shap_values(self, X: np.ndarray) -> np.ndarray:
        """(rows, features), which add up to the prediction less a constant."""
        ...

    def shap_interactions(self, X: np.ndarray) -> np.ndarray:
        """(rows, features, features): half of a pair on each side, and main effects on the diagonal."""
        ...

    def pair_values(self, X: np.ndarray, pairs: Sequence[tuple[int, int]]) -> np.ndarray:
        """(rows, pairs): each pair's interaction value, which is half of the pair's effect."""
        ...

    def strength(self, X: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """(features, features): mean absolute interaction values, with main effects on the diagonal."""
        ...


Trainer = Callable[[Target, int], Model]
"""Fits an outcome, with a seed, to rows that have been binned once."""


@dataclass(frozen=True)
class Learner:
    """A family with the library's own settings laid over holdsup's defaults, or an estimator.

    An estimator is a class path in `family`, with the library's defaults, or an instance in `estimator`.
    With `types` it is the user's own fitted model, and is refitted on frames like those of its training.
    """

    family: str
    params: dict[str, Any] = field(default_factory=dict)
    estimator: Any = None
    types: dict[str, Any] | None = None

    @classmethod
    def of(cls, estimator: Any) -> Self:
        return cls(**described(estimator))

    @property
    def name(self) -> str:
        """The family, or an estimator's class."""
        name = self.family.rpartition(".")[2]
        return name if self.estimator is not None else _WRAPPERS.get(name, name)

    def light(self) -> Self:
        """For many refits that only describe. A learner that has any setting of the user's stays as it is."""
        return replace(self, params=_LIGHT.get(self.family, {})) if self == Learner(self.family) else self

    def bind(self, sample: Sample) -> Trainer:
        if self.name not in FAMILIES:
            from . import sklearn

            return sklearn.bind(sample, self._estimator(), self.types, self.params.get("missing"))
        if self.family.endswith("Classifier"):
            needs_binary(self.family, sample.target)
        module = family_module(self.name)
        given = {name: value for name, value in self.params.items() if value is not None}
        return module.bind(sample, given if self.family in FAMILIES else module.LIBRARY_DEFAULTS | given)

    @unlogged()  # pyright: ignore[reportCallIssue]
    def fit(self, sample: Sample, seed: int) -> Model:
        return self.bind(sample)(sample.target, seed)

    def check(self, sample: Sample) -> None:
        """Refuses a family or a setting that the library does not know, or cannot fit this sample with."""
        if self.name in FAMILIES:
            module = family_module(self.name)
            if self.family in FAMILIES and not self.params:
                return
            if self.family not in FAMILIES and self.family.endswith(self.name):
                raise unknown_name("learner family", self.family, FAMILIES)
            for name in module.unknown({k: v for k, v in self.params.items() if k != UNNAMED}):
                raise InputError(f"The learner {self.name} has no setting {name!r}. Check its spelling.")
            check_constraints(self.params, sample)
        try:
            self.fit(_trial_rows(sample), 0)
        except InputError:
            raise
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise quoting(f"The learner {self.name} cannot fit with these settings", cause) from error

    def _estimator(self) -> Any:
        from .sklearn import estimator_classes

        if self.estimator is not None:
            return self.estimator
        classes = estimator_classes()
        if "." in self.family and not self.family.startswith("sklearn."):
            raise InputError(
                f"A study may name the classes of scikit-learn, XGBoost, LightGBM and CatBoost, but not "
                f"{self.family!r}. From Python, pass an instance of it in `learners`."
            )
        if self.name not in classes:
            raise unknown_name("learner family", self.name, [*FAMILIES, *_WRAPPERS, *classes])
        try:
            return classes[self.name](**self.params)
        except TypeError as error:
            raise InputError(f"The learner {self.name} does not take these settings: {error}") from error


def family_module(family: str) -> ModuleType:
    if family in _EXTRAS and find_spec(family) is None:
        raise InputError(f"{family} is not installed. Install it with: pip install {family}")
    return import_module(f"{__name__}.{family}")


def labels(learners: Sequence[Learner]) -> list[str]:
    """A distinct name for each, numbered from the second of a name on."""
    names = [learner.name for learner in learners]
    counts = [names[: at + 1].count(name) for at, name in enumerate(names)]
    return [name if n == 1 else f"{name}_{n}" for name, n in zip(names, counts, strict=True)]


def _trial_rows(sample: Sample) -> Sample:
    """A few rows, with some of each outcome however rare it is."""
    strata, rng = sample.target.strata(), np.random.default_rng(0)
    members = [rng.permutation(np.flatnonzero(strata == stratum)) for stratum in np.unique(strata)]
    return sample.take(np.sort(np.concatenate([rows[: _TRIAL_ROWS // len(members) + 1] for rows in members])))
