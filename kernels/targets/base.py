"""What a stage may ask of a target.

Every model predicts one number a row, `eta`, on the target's link scale; higher means a higher outcome
or hazard. What else the likelihood needs (cut points, a baseline hazard) is profiled out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np


@dataclass
class Working:
    """The weighted log-likelihood near one `eta`.

    residual:  (rows,) its gradient, the weighted score residuals.
    curvature: (rows,) minus its second derivative by each row's own eta.
    """

    residual: np.ndarray
    curvature: np.ndarray

    def weigh(self, columns: np.ndarray) -> np.ndarray:
        """The information matrix of eta times (rows, k) columns."""
        return self.curvature[:, None] * columns

    def centre(self, columns: np.ndarray) -> np.ndarray:
        """(rows, k): each row's own term in the score of the columns. The terms are independent."""
        return self.residual[:, None] * columns


class Target(ABC):
    kind: ClassVar[str]
    scale: ClassVar[str]
    """What eta measures, as it would stand in a sentence."""
    metric: ClassVar[str]
    higher_is_better: ClassVar[bool] = True
    objective: ClassVar[str | None] = None
    """The name of the loss, logistic or squared, where boosters have it. Otherwise they use `boosting`."""
    y: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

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

        return concordance(*self._ordering(), eta, weights)

    def _ordering(self) -> tuple[np.ndarray, np.ndarray]:
        """Ranks from the highest outcome down, and whether each outcome was observed."""
        return np.unique(-self.y, return_inverse=True)[1], np.ones(len(self))

    def pieces(self, most: int = 3) -> list[tuple[np.ndarray, "Target"]]:
        """(rows, target) for each part of the outcome in which one eta is assumed to act alike."""
        return []
