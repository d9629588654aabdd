"""Rows that a frozen model has scored, of which some, all or none have an outcome."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ..readable.model import ReadableModel
from ..sample import Sample
from ..sample.dependence import Dependence
from ..targets import Target
from ..targets.link import Forecast

# A sandwich over fewer groups or times says less about the noise than one over the rows does.
FEWEST_CLUSTERS = 8


@dataclass(frozen=True)
class Batch:
    """Scored rows.

    Attributes
    ----------
    values
        The model's features, as its terms read them.
    unseen
        For each category, a mask of the rows whose level the model does not name.
    clusters
        The codes of the rows' groups and of their times, each None if there are none.
    known, target
        A mask of the rows that have an outcome, and the outcomes of those rows.
    absent
        The features that the table lacks. They are missing in every row.
    """

    forecast: Forecast
    weights: np.ndarray
    clusters: tuple[np.ndarray | None, np.ndarray | None]
    known: np.ndarray
    target: Target | None = None
    values: dict[str, np.ndarray] = field(default_factory=dict)
    unseen: dict[str, np.ndarray] = field(default_factory=dict)
    absent: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        model: ReadableModel,
        table: pd.DataFrame,
        target: Target | None = None,
        *,
        known: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        clusters: tuple[np.ndarray | None, np.ndarray | None] = (None, None),
    ) -> Self:
        """From typed columns. Without `known`, the `target` is that of every row."""
        absent = tuple(feature.name for feature in model.features if feature.name not in table)
        table = table.reindex(columns=[feature.name for feature in model.inputs])
        values = model.encoded(table)
        unseen = {
            feature.name: ~(values[feature.name] >= 0) & table[feature.name].notna().to_numpy()
            for feature in model.features
            if feature.categorical
        }
        mass = np.ones(len(table)) if weights is None else weights / weights.mean()
        known = np.full(len(table), target is not None) if known is None else known
        return cls(model.forecast(values, len(table)), mass, clusters, known, target, values, unseen, absent)

    @classmethod
    def of_sample(cls, model: ReadableModel, sample: Sample) -> Self:
        """From an audit's rows, whose levels may be coded otherwise than the model's."""
        return cls.of(model, sample.frame(), sample.target, weights=sample.weights, clusters=sample.clusters)

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: np.ndarray) -> Self:
        known, chances = self.known[rows], self.forecast.chances
        places = rows if len(self.target or ()) == len(self) else (np.cumsum(self.known) - 1)[rows[known]]
        groups, time = (None if own is None else own[rows] for own in self.clusters)
        return replace(
            self,
            forecast=Forecast(
                self.forecast.eta[rows],
                self.forecast.expected[rows],
                chances[rows] if len(chances) else chances,
            ),
            weights=self.weights[rows] / self.weights[rows].mean(),
            clusters=(groups, time),
            known=known,
            target=self.target.take(places) if self.target is not None and known.any() else None,
            values={name: own[rows] for name, own in self.values.items()},
            unseen={name: own[rows] for name, own in self.unseen.items()},
        )

    def thinned(self, most: int) -> Self:
        if len(self) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self), most, replace=False)))

    def bare(self) -> Self:
        """Without the features, which makes it cheap to take rows of."""
        return replace(self, values={}, unseen={})

    def with_outcome(self) -> Self:
        """The rows that have one."""
        return self if self.known.all() else self.take(np.flatnonzero(self.known))

    @cached_property
    def _usable_clusters(self) -> list[np.ndarray | None]:
        return [
            None if own is None or len(np.unique(own)) < FEWEST_CLUSTERS else own for own in self.clusters
        ]

    @cached_property
    def dependence(self) -> Dependence:
        return Dependence.of(len(self), *self._usable_clusters)

    @cached_property
    def sample(self) -> Sample:
        """The outcomes with no features, once every row has one."""
        assert self.target is not None
        return Sample(np.empty((len(self), 0)), (), self.target, self.weights, *self._usable_clusters)

    def error(self, influence: np.ndarray, mass: np.ndarray | None = None) -> float:
        """The standard error of an estimate, from its (rows,) influence function."""
        return self.dependence.mean_and_error(influence, self.weights if mass is None else mass)[1]
