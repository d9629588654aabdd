"""From a model's sums to what a user wants to know: a value, a chance, a risk, or the chances of grades.

Each kind of target has its own link, in its own file. A link's fields are saved with a model.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import PlainSerializer, PlainValidator, TypeAdapter

Scorer = Callable[[np.ndarray], float]
"""From weights to the headline metric."""


class Forecast(NamedTuple):
    """eta: (rows,) on the link scale. expected: (rows,) what calibration checks. chances: (rows, grades)."""

    eta: np.ndarray
    expected: np.ndarray
    chances: np.ndarray = np.empty((0, 0))


class Link(ABC):
    kind: str

    @abstractmethod
    def forecast(self, sums: np.ndarray) -> Forecast:
        """From (rows, sums)."""

    @abstractmethod
    def outputs(self, forecast: Forecast) -> dict[str, np.ndarray]:
        """The columns that `predict` writes."""

    @abstractmethod
    def metrics(self, target: Any, forecast: Forecast, weights: np.ndarray) -> dict[str, float]:
        """Those beside the headline metric."""

    @abstractmethod
    def meaning(self, target: str) -> tuple[str, str]:
        """What `expected` is called, and a sentence on it or nothing."""

    @property
    def questions(self) -> list[str]:
        """A name for each sum, where there are several."""
        return []

    def scorer(self, target: Any, forecast: Forecast) -> Scorer:
        return lambda weights: target.score(forecast.eta, weights)

    def observed(self, target: Any, weights: np.ndarray) -> float:
        """What the mean of `expected` should be."""
        return float(np.average(target.y, weights=weights))

    def calibrated(self, target: Any) -> Any:
        """The target whose regression on eta gives the calibration slope."""
        return target


def _saved_link(saved: Any) -> Link:
    if isinstance(saved, Link):
        return saved
    for own in Link.__subclasses__():
        if isinstance(saved, dict) and own.kind == saved.get("kind"):
            return TypeAdapter(own).validate_python(saved)
    raise ValueError("no such kind of link")


SavedLink = Annotated[Link, PlainValidator(_saved_link), PlainSerializer(asdict)]
