"""The rows that a kernel works on, with everything that makes them depend on each other."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .errors import InputError, unknown_name
from .features import Feature, as_frame, decode, describe, encode
from .targets import Target, infer_target

# Stretches of time that count as independent. Fewer would allow longer memory, and cost power.
_FEWEST_TIME_BLOCKS = 50
# A test's chi-square is at most the number of clusters, and a pair among 28 needs about 12.
_ENOUGH_CLUSTERS = 30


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
            X=self.X[rows],
            target=self.target.take(rows),
            weights=weights / weights.mean(),
            groups=None if self.groups is None else self.groups[rows],
            time=None if self.time is None else self.time[rows],
        )

    def select(self, columns: list[int]) -> Self:
        return replace(self, X=self.X[:, columns], features=tuple(self.features[j] for j in columns))

    def with_target(self, target: Target) -> Self:
        return replace(self, target=target)

    def constant_eta(self) -> np.ndarray:
        """(rows,) the prediction of the model without features."""
        return np.full(len(self), self.target.start(self.weights))

    def clusterings(self) -> list[np.ndarray]:
        """Codes 0..k-1 for each way in which rows depend on each other: by group, by stretch of time."""
        found = []
        if self.groups is not None:
            found.append(self.groups)
        if self.time is not None:
            blocks = max(_FEWEST_TIME_BLOCKS, round(len(self) ** 0.5))
            found.append(np.searchsorted(np.sort(self.time), self.time) * blocks // len(self))
        return [np.unique(codes, return_inverse=True)[1] for codes in found]

    def few_clusters(self) -> int | None:
        """How many groups or times there are, if so few that the tests have little power."""
        fewest = min((int(codes.max()) + 1 for codes in self.clusterings()), default=_ENOUGH_CLUSTERS)
        return fewest if fewest < _ENOUGH_CLUSTERS else None

    def clusters(self) -> np.ndarray:
        """The unit of resampling for each row: its group, else its stretch of time, else itself."""
        return next(iter(self.clusterings()), np.arange(len(self)))


def _codes(name: str, values: Any) -> np.ndarray:
    codes = pd.factorize(pd.Series(values), sort=True)[0]
    if (codes < 0).any():
        raise InputError(f"{(codes < 0).sum()} rows have no value for {name}. Fill or remove them.")
    return codes
