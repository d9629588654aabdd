"""A sample's columns for learners that take only finite numbers on one scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..sample import Sample

_MOST_LEVELS = 64


@dataclass(frozen=True, eq=False)
class Design:
    """Standard numbers, a cosine and sine for a cycle, and indicators of levels, special codes and gaps.

    numbers, cycles, gaps: columns of X. marked, marks: the indicators X[:, marked] == marks.
    """

    numbers: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray
    special: tuple[tuple[int, tuple[float, ...]], ...]
    cycles: np.ndarray
    periods: np.ndarray
    marked: np.ndarray
    marks: np.ndarray
    gaps: np.ndarray

    @classmethod
    def of(cls, sample: Sample) -> Self:
        numbers, centres, spreads, marked, marks = [], [], [], [], []
        for j, (feature, x) in enumerate(zip(sample.features, sample.X.T, strict=True)):
            seen, levels = x[feature.on_line(x)], list(feature.special)
            if feature.categorical:
                levels = np.argsort(-np.bincount(seen.astype(int)), kind="stable")[:_MOST_LEVELS].tolist()
            elif len(seen):
                numbers.append(j)
                centres.append(seen.mean())
                spreads.append(seen.std() if np.ptp(seen) else 1.0)
            marked += [j] * len(levels)
            marks += levels
        own = [sample.features[j] for j in numbers]
        return cls(
            np.array(numbers, dtype=int),
            np.array(centres),
            np.array(spreads),
            tuple((at, feature.special) for at, feature in enumerate(own) if feature.special),
            np.array([j for j, feature in enumerate(sample.features) if feature.period], dtype=int),
            np.array([feature.period for feature in sample.features if feature.period]),
            np.array(marked, dtype=int),
            np.array(marks, dtype=float),
            np.flatnonzero(np.isnan(sample.X).any(axis=0)),
        )

    def matrix(self, X: np.ndarray) -> np.ndarray:
        numbers = (X[:, self.numbers] - self.centres) / self.spreads
        for at, codes in self.special:
            numbers[np.isin(X[:, self.numbers[at]], codes), at] = 0
        angles = 2 * np.pi * X[:, self.cycles] / self.periods
        flags = [X[:, self.marked] == self.marks, np.isnan(X[:, self.gaps])]
        columns = np.concatenate([numbers, np.cos(angles), np.sin(angles), *flags], axis=1)
        columns[np.isnan(columns)] = 0
        return columns
