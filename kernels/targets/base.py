"""What a stage may ask of a target.

Every model predicts one number a row, `eta`, on the target's link scale; higher means a higher outcome
or hazard. What else the likelihood needs (cut points, a baseline hazard) is profiled out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ..errors import InputError
from .link import Linearised, Link, Scorer


@dataclass
class Working:
    """The weighted log-likelihood near one `eta`.

    residual:  (rows,) its gradient, the weighted score residuals.
    curvature: (rows,) minus its second derivative by each row's own eta.
    """

    residual: np.ndarray
    curvature: np.ndarray

    @property
    def diagonal(self) -> bool:
        """Whether the information is the curvatures alone. Profiled parameters tie rows together."""
        return type(self) is Working

    def weigh(self, columns: np.ndarray) -> np.ndarray:
        """The information matrix of eta times (rows, k) columns."""
        return self.curvature[:, None] * columns

    def profiled(self, columns: np.ndarray) -> np.ndarray:
        """(any, k): its Gram matrix is what profiled parameters take from the columns' information."""
        return columns[:0]

    def centre(self, columns: np.ndarray) -> np.ndarray:
        """(rows, k): each row's own term in the score of the columns. The terms are independent."""
        return self.residual[:, None] * columns


class View(NamedTuple):
    """The values of an outcome in some rows, which a column might give away. `discrete` ones are classes."""

    rows: np.ndarray
    y: np.ndarray
    discrete: bool


class Target(ABC):
    kind: ClassVar[str]
    scale: ClassVar[str]
    """What eta measures, as it would stand in a sentence."""
    ratio: ClassVar[str | None]
    """What exp(effect) is called. None where effects are differences in the target's own units."""
    proportional: ClassVar[tuple[str, str] | None] = None
    """What is assumed to be proportional over the `pieces`, and what one piece is called."""
    metric: ClassVar[str]
    higher_is_better: ClassVar[bool] = True
    by_concordance: ClassVar[bool] = False
    """Whether the metric is the `concordance`, which is a half by chance."""
    objective: ClassVar[str | None] = None
    """The name of the loss, logistic or squared, where boosters have it. Otherwise they use `boosting`."""
    additive_noise: ClassVar[bool] = False
    """Whether y is eta plus noise, so that its whole distribution can be forecast from residuals."""
    kinds: ClassVar[dict[str, type["Target"]]] = {}
    y: np.ndarray

    def __init_subclass__(cls) -> None:
        Target.kinds.setdefault(cls.kind, cls)

    def __len__(self) -> int:
        return len(self.y)

    @abstractmethod
    def link(self, eta: np.ndarray, weights: np.ndarray, horizon: float | None) -> Link:
        """With the cut points or the baseline hazard that suit `eta` best."""

    def joint_link(self, sums: np.ndarray, weights: np.ndarray, horizon: float | None) -> Link:
        """The link of a whole model. `sums` is (rows, any): eta, and then an eta for each of `competing`."""
        return self.link(sums[:, 0], weights, horizon)

    @property
    def competing(self) -> list["Target"]:
        """Other outcomes of the same rows, which a forecast needs a model of too."""
        return []

    @property
    def inputs(self) -> tuple[str, ...]:
        """The numeric columns that a forecast needs beside the features."""
        return ()

    @abstractmethod
    def views(self) -> dict[str, View]:
        """What a leak could give away, by its name in a sentence."""

    def content(self) -> tuple[tuple[str, ...] | None, list[np.ndarray | None]]:
        """The labels and the columns that make up a table's digest."""
        return getattr(self, "labels", None), [self.y, None]

    @property
    def events(self) -> np.ndarray | None:
        """(rows,) 1 where a row had the event, for an outcome that is one."""
        return None

    @property
    def classes(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Indicators of events and of non-events, where every row is one or the other: what WOE needs."""
        return None

    @property
    def grades(self) -> tuple[str, ...]:
        """The labels, where the outcome can be decomposed into binary questions."""
        return ()

    @property
    def coarse(self) -> bool:
        """Whether the whole outcome's likelihood bends the scale in a way that its `pieces` do not."""
        return False

    def informative(self) -> int:
        """The rows that have the event, or differ from the commonest outcome."""
        return int(len(self) - np.unique(self.y, return_counts=True)[1].max())

    def horizon(self, asked: float | None, name: str) -> float | None:
        """The time at which risk is given."""
        if asked is not None:
            raise InputError("--horizon is for a survival target. Name the event column with --event.")
        return None

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self: ...

    @abstractmethod
    def strata(self) -> np.ndarray:
        """Codes that folds should balance."""

    @abstractmethod
    def effective_size(self) -> float:
        """How many observations' worth there is to fit parameters to: rows, or events when they are few."""

    def start(self, weights: np.ndarray) -> float:
        """The best constant eta."""
        return 0.0

    def unit(self, weights: np.ndarray) -> float:
        """A large effect on the link scale. Priors and tolerances are relative to it."""
        return 1.0

    @abstractmethod
    def loss(self, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(rows,) unweighted negative log-likelihood, or half the squared error."""

    @abstractmethod
    def working(self, eta: np.ndarray, weights: np.ndarray) -> Working: ...

    def boosting(self, weights: np.ndarray) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """For one fit of a booster: from eta to the loss's first and second derivatives."""

        def slopes(eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            at = self.working(eta, weights)
            return -at.residual, at.curvature

        return slopes

    def step(self, weights: np.ndarray) -> np.ndarray:
        """(rows,) labels whose plain regression lies near eta less `start`: one Newton step from there."""
        at = self.working(np.full(len(self), self.start(weights)), weights)
        return at.residual / weights / max(at.curvature.mean(), 1e-9)

    def dispersion(self, eta: np.ndarray, weights: np.ndarray, spent: float = 0.0) -> float:
        """What the loss is divided by to be a negative log-likelihood. `spent` is parameters per row."""
        return 1.0

    @abstractmethod
    def simulate(
        self, eta: np.ndarray, uniforms: np.ndarray, *, fitted: np.ndarray, weights: np.ndarray
    ) -> Self:
        """Outcomes that follow `eta`, and rise with `uniforms`.

        `fitted` is the best cross-fitted eta there is. A kind whose noise does not follow from eta takes
        the noise from its residuals.
        """

    @abstractmethod
    def score(self, eta: np.ndarray, weights: np.ndarray) -> float:
        """The headline `metric`."""

    def concordance(self, eta: np.ndarray, weights: np.ndarray) -> float:
        """The chance that of two rows with different outcomes the higher has the higher eta: the AUC."""
        from .concordance import concordance  # numba is slow to import, and checking a table needs none

        slot, observed, first = self._ordering()
        return concordance(slot, observed, eta, weights, first)

    def linearised_concordance(self, eta: np.ndarray, weights: np.ndarray) -> Linearised:
        from .concordance import concordance_influence

        slot, observed, first = self._ordering()
        return Linearised(*concordance_influence(slot, observed, eta, weights, first))

    def scorer(self, eta: np.ndarray) -> Scorer:
        """The `score` of one eta under any weights."""
        return lambda weights: self.score(eta, weights)

    def linearised_score(self, eta: np.ndarray, weights: np.ndarray) -> Linearised:
        """The `score`, where that is the concordance or the share of the loss that eta removes."""
        if self.by_concordance:
            return self.linearised_concordance(eta, weights)
        own, usual = self.loss(eta, weights), self.loss(np.full(len(self), self.start(weights)), weights)
        left = float(weights @ own / (weights @ usual))
        return Linearised(1 - left, (left * usual - own) / np.average(usual, weights=weights))

    def _ordering(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Ranks from the highest outcome down, whether each was observed, and the first that it could be."""
        return np.unique(-self.y, return_inverse=True)[1], np.ones(len(self)), None

    def pieces(self, most: int = 3, fewest: int = 3) -> list[tuple[np.ndarray, "Target"]]:
        """(rows, target) for each part of the outcome in which one eta is assumed to act alike.

        There are `fewest` where the outcome has so many distinct parts, and up to `most` in a large sample.
        """
        return []
