"""The black boxes. A family is one module here, with `bind(sample, params) -> Trainer` and `unknown(params)`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from ..errors import InputError, unknown_name
from ..sample import Sample
from ..splits import thin
from ..targets import Target

FAMILIES = ("xgboost", "lightgbm", "forest")


class Model(Protocol):
    """A fitted learner on the link scale. X is (rows, features) as a Sample holds it."""

    def predict(self, X: np.ndarray) -> np.ndarray: ...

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
    """`params` are the library's own settings, laid over the family's defaults."""

    family: str
    params: dict[str, Any] = field(default_factory=dict)

    def bind(self, sample: Sample) -> Trainer:
        return self._module().bind(sample, self.params)

    def fit(self, sample: Sample, seed: int) -> Model:
        return self.bind(sample)(sample.target, seed)

    def check(self, sample: Sample) -> None:
        """Refuses a family or a setting that the library does not know, or cannot fit with."""
        if self.family not in FAMILIES:
            raise unknown_name("learner family", self.family, FAMILIES)
        if not self.params:
            return
        for name in self._module().unknown(self.params):
            raise InputError(f"The learner {self.family} has no setting {name!r}. Check its spelling.")
        try:
            self.fit(thin(sample, 300, 0), 0)
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"The learner {self.family} cannot fit with these settings: {cause}") from error

    def _module(self) -> ModuleType:
        return import_module(f"{__name__}.{self.family}")


def labels(learners: Sequence[Learner]) -> list[str]:
    """A distinct name for each: its family, numbered from the second of a family on."""
    families = [learner.family for learner in learners]
    counts = [families[: at + 1].count(family) for at, family in enumerate(families)]
    return [family if n == 1 else f"{family}_{n}" for family, n in zip(families, counts, strict=True)]
