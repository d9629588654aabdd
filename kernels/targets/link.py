"""From a model's sums to what a user wants to know: a value, a chance, a risk, or the chances of grades.

Each kind of target has its own link, in its own file. A link's fields are saved with a model.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Annotated, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from pydantic import PlainSerializer, PlainValidator, TypeAdapter

from ..errors import InputError

Scorer = Callable[[np.ndarray], float]
"""From weights to the headline metric."""


class Forecast(NamedTuple):
    """eta: (rows,) on the link scale. expected: (rows,) what calibration checks. chances: (rows, grades)."""

    eta: np.ndarray
    expected: np.ndarray
    chances: np.ndarray = np.empty((0, 0))


class Linearised(NamedTuple):
    """An estimate, and (rows,) its influence function: the weighted mean of that is the estimate's error."""

    value: float
    influence: np.ndarray


class Paired(NamedTuple):
    """Each (rows,). Averaged by `mass`, `observed` and `expected` agree if the forecast is calibrated.

    `variance` is that of `observed` in such a case.
    """

    observed: np.ndarray
    expected: np.ndarray
    mass: np.ndarray
    variance: np.ndarray


class Units(NamedTuple):
    """A sum is published as `origin` + `factor` * sum. If `whole`, that and each term's part are integers."""

    origin: float = 0.0
    factor: float = 1.0
    whole: bool = False


class Algebra(Protocol):
    """What a link's formulas are written in. Its values also add, subtract, multiply, divide and compare."""

    def exp(self, value: Any) -> Any: ...

    def log(self, value: Any) -> Any: ...

    def least(self, first: Any, *others: Any) -> Any: ...

    def greatest(self, first: Any, *others: Any) -> Any: ...

    def total(self, parts: Sequence[Any]) -> Any: ...

    def first(self, branches: Sequence[tuple[Any, Any]], otherwise: Any) -> Any:
        """The value of the first (condition, value) whose condition is met."""

    def kept(self, value: Any) -> Any:
        """The same value, computed only once however often it is used."""


class Link(ABC):
    kind: str
    gives_chance: ClassVar[bool] = False
    """Whether `expected` is the chance of an event."""
    multiplies: ClassVar[bool] = False
    """Whether observed and expected are compared by their ratio, and not by their difference."""

    @abstractmethod
    def forecast(self, sums: np.ndarray) -> Forecast:
        """From (rows, sums)."""

    @abstractmethod
    def outputs(self, forecast: Forecast) -> dict[str, np.ndarray]:
        """The columns that `predict` writes."""

    @abstractmethod
    def formulas(self, sums: Sequence[Any], inputs: Mapping[str, Any], algebra: Algebra) -> dict[str, Any]:
        """`outputs_given` for another language, from the sums in `units`."""

    @abstractmethod
    def metrics(self, target: Any, forecast: Forecast, weights: np.ndarray) -> dict[str, float]:
        """Those beside the headline metric."""

    @abstractmethod
    def meaning(self, target: str) -> tuple[str, str]:
        """What `expected` is called, and a sentence on it or nothing."""

    @property
    def units(self) -> Units:
        return Units()

    @property
    def questions(self) -> list[str]:
        """A name for each sum, where there are several."""
        return []

    @property
    def inputs(self) -> tuple[str, ...]:
        """The numeric columns that `outputs_given` reads."""
        return ()

    def outputs_given(self, forecast: Forecast, values: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The `outputs`, and those that need the rows' `inputs`."""
        return self.outputs(forecast)

    @property
    def settings(self) -> dict[str, float]:
        """The arguments of `at` that mean something here, with their saved values."""
        return {}

    def at(self, horizon: float | None) -> Self:
        """With risk at another time. None keeps the saved one."""
        if horizon is not None:
            raise InputError("A horizon is for a survival model, and this is none. Leave it out.")
        return self

    def scorer(self, target: Any, forecast: Forecast) -> Scorer:
        return target.scorer(forecast.eta)

    def scored(self, target: Any, forecast: Forecast, weights: np.ndarray) -> Linearised:
        """The headline metric."""
        return target.linearised_score(forecast.eta, weights)

    def ranked(self, target: Any) -> Any:
        """The target whose concordance with a forecast says how well that ranks the rows."""
        return target

    def paired(self, target: Any, forecast: Forecast, weights: np.ndarray) -> Paired:
        """Each row's outcome beside its forecast."""
        y, expected = target.y.astype(float), forecast.expected
        noise = np.full(len(y), np.cov(y - expected, aweights=weights, ddof=0))
        return Paired(y, expected, weights, expected * (1 - expected) if self.gives_chance else noise)

    def predicted(self, target: Any, expected: np.ndarray, weights: np.ndarray) -> float:
        """The mean of a forecast's `expected`."""
        return float(np.average(expected, weights=weights))

    def observed(self, target: Any, weights: np.ndarray) -> float:
        """What `predicted` should be."""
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
