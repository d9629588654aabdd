"""The low and the high subcohort, each explained against its own rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..attribution.explain import shap_values
from ..errors import InputError
from ..learners import Learner, Model
from ..sample import Sample
from ..sample.dependence import Dependence
from ..sample.features import without_codes
from ..sample.splits import Split
from ..trees import Forest
from ..trees.nodes import goes_left, kernel

FOLDS = 3
NAMES = ("low", "high")
_FEWEST_ROWS = 20
_MASKED_ROWS = 300


@dataclass(frozen=True)
class Subcohort:
    """`phi` and `X` are (rows, features), with NaN for a missing value.

    A `nominal` feature's values are codes in no order.
    """

    name: str
    features: list[str]
    phi: np.ndarray
    X: np.ndarray
    weights: np.ndarray
    dependence: Dependence
    nominal: frozenset[str] = frozenset()

    @classmethod
    def of(cls, name: str, phi: pd.DataFrame, X: pd.DataFrame) -> Self:
        """From two frames of numbers, matched by index and by column name."""
        values = X.loc[phi.index, phi.columns].to_numpy(dtype=float)
        rows = len(phi)
        return cls(
            name, list(phi.columns), phi.to_numpy(dtype=float), values, np.ones(rows), Dependence(rows)
        )

    @property
    def scale(self) -> float:
        """The mean absolute attribution over all features."""
        return float(np.average(np.abs(self.phi).mean(axis=1), weights=self.weights))

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            phi=self.phi[rows],
            X=self.X[rows],
            weights=self.weights[rows],
            dependence=self.dependence.take(rows),
        )


def cross_fitted(sample: Sample, learner: Learner, split: Split, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The test rows' risk (rows,) and SHAP values (rows, features), from a fit to the training rows."""
    model, X = learner.fit(sample.take(split.train), seed), sample.X[split.test]
    return model.predict(X), model.shap_values(X)


def halves(risk: np.ndarray) -> list[np.ndarray]:
    """The lower and the upper half of the rows that have a risk. Ties are parted by their order."""
    order = np.argsort(risk, kind="stable")[: (~np.isnan(risk)).sum()]
    return [np.sort(rows) for rows in np.array_split(order, 2)]


def halves_by_column(sample: Sample, name: str) -> list[np.ndarray]:
    """The rows at or below the cut that is nearest the median, and those above it. A gap is in neither."""
    j = sample.index(name)
    feature, x = sample.features[j], sample.X[:, j]
    if len(feature.levels) > 2:
        raise InputError(f"The subcohort column {name!r} has {len(feature.levels)} labels. Give it two.")
    x = without_codes(x, feature.special)
    levels, counts = np.unique(x[~np.isnan(x)], return_counts=True)
    below = np.cumsum(counts)[:-1]
    smaller = np.minimum(below, counts.sum() - below)
    if smaller.max(initial=0) < _FEWEST_ROWS:
        raise InputError(
            f"No cut in {name!r} leaves {_FEWEST_ROWS} rows in each subcohort. Name another column."
        )
    cut = levels[smaller.argmax()]
    return [np.flatnonzero(x <= cut), np.flatnonzero(x > cut)]


def explained(name: str, sample: Sample, model: Model) -> Subcohort:
    """Attributions that add up to each row's distance from the mean prediction of these same rows."""
    if isinstance(model, Forest):
        phi = recounted(model, sample.X, sample.weights).shap_values(sample.X)
    else:
        rows = np.random.default_rng(0).permutation(len(sample))[:_MASKED_ROWS]
        sample = sample.take(np.sort(rows))
        phi = shap_values(model.predict, sample.X)
    columns = [without_codes(x, f.special) for x, f in zip(sample.X.T, sample.features, strict=True)]
    nominal = frozenset(feature.name for feature in sample.features if len(feature.levels) > 2)
    return Subcohort(
        name, sample.names, phi, np.column_stack(columns), sample.weights, sample.dependence, nominal
    )


def recounted(forest: Forest, X: np.ndarray, weights: np.ndarray) -> Forest:
    """The same trees, with each node's cover counted on these rows."""
    nodes, covers = forest.nodes.copy(), np.zeros(len(forest.nodes))
    columns = forest.inputs.columns(forest.inputs.check(X))
    _add_covers(nodes, forest.roots, forest.words, columns, weights.astype(float), covers)
    nodes["cover"] = covers
    return replace(forest, nodes=nodes)


@kernel
def _add_covers(
    nodes: Any,
    roots: np.ndarray,
    words: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    for tree in range(len(roots)):
        for row in range(len(weights)):
            at = roots[tree]
            out[at] += weights[row]
            while nodes[at].left >= 0:
                node = nodes[at]
                at = node.left if goes_left(node, words, columns[node.feature, row]) else node.right
                out[at] += weights[row]
