"""The rows that a kernel works on, with everything that makes them depend on each other."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import InputError, unknown_name
from ..targets import Target, infer_target
from .dependence import Dependence
from .discretised import FeatureGrid
from .features import Feature, as_frame, decode, describe, encode


@dataclass(frozen=True)
class Sample:
    """X is (rows, features) as `features.encode` gives it. `weights` average 1 and `groups` are codes."""

    X: np.ndarray
    features: tuple[Feature, ...]
    target: Target
    weights: np.ndarray
    groups: np.ndarray | None = None
    time: np.ndarray | None = None

    @classmethod
    def of(cls, X: Any, y: Any, *, groups: Any = None, weights: Any = None, time: Any = None) -> Self:
        """From a frame or an array, matched by position. `y` is a Target, two labels or numbers."""
        frame = as_frame(X)
        for name, values in {"y": y, "groups": groups, "weights": weights, "time": time}.items():
            if values is not None and len(values) != len(frame):
                raise InputError(f"X has {len(frame)} rows, but {name} has {len(values)}.")
        features = tuple(describe(name, frame[name]) for name in frame.columns)
        weights = np.ones(len(frame)) if weights is None else np.asarray(weights, dtype=float)
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise InputError("Weights must be positive numbers. Remove the rows that have no weight.")
        return cls(
            encode(frame, features),
            features,
            y if isinstance(y, Target) else infer_target(y),
            weights / weights.mean(),
            None if groups is None else _codes("groups", groups),
            None if time is None else _codes("time", time),
        )

    def __len__(self) -> int:
        return len(self.X)

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def index(self, name: str) -> int:
        if name not in self.names:
            raise unknown_name("feature", name, self.names)
        return self.names.index(name)

    def frame(self) -> pd.DataFrame:
        return decode(self.X, self.features)

    def take(self, rows: np.ndarray) -> Self:
        weights = self.weights[rows]
        return replace(
            self,
            X=self.X.T.take(np.arange(len(self))[rows], axis=1).T,
            target=self.target.take(rows),
            weights=weights / weights.mean(),
            groups=None if self.groups is None else self.groups[rows],
            time=None if self.time is None else self.time[rows],
        )

    def select(self, columns: list[int]) -> Self:
        return replace(self, X=self.X[:, columns], features=tuple(self.features[j] for j in columns))

    def with_target(self, target: Target) -> Self:
        other = replace(self, target=target)
        other.__dict__["_grids"] = self._grids
        return other

    def constant_eta(self) -> np.ndarray:
        """(rows,) the prediction of the model without features."""
        return np.full(len(self), self.target.start(self.weights))

    @property
    def clusters(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The groups and the times, to hand on to another sample of the same rows."""
        return self.groups, self.time

    @cached_property
    def dependence(self) -> Dependence:
        return Dependence.of(len(self), self.groups, self.time)

    @property
    def values(self) -> dict[str, np.ndarray]:
        """The encoded columns by name."""
        return dict(zip(self.names, self.X.T, strict=True))

    @cached_property
    def _grids(self) -> dict[int, FeatureGrid]:
        return {}

    def grid(self, j: int) -> FeatureGrid:
        """Feature j, discretised."""
        if j not in self._grids:
            self._grids.setdefault(j, FeatureGrid.of(self.features[j], self.X[:, j]))
        return self._grids[j]

    def rank(self, j: int) -> np.ndarray:
        """(rows,) from -0.5 to 0.5, and 0 where feature j is missing."""
        return self.grid(j).to_rows(self.grid(j).ranks[:, None])[:, 0]

    def mean_and_error(self, values: np.ndarray) -> tuple[float, float]:
        return self.dependence.mean_and_error(values, self.weights)


def _codes(name: str, values: Any) -> np.ndarray:
    codes = pd.factorize(pd.Series(values), sort=True)[0]
    if (codes < 0).any():
        raise InputError(f"{(codes < 0).sum()} rows have no value for {name}. Fill or remove them.")
    return codes
