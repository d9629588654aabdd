"""Three layers of attribution, from SHAP interaction values Phi, whose rows add up to the SHAP values.

1. A group's total:  the sum of Phi over its features and every partner.
2. A group's own:    the sum of Phi over its features and partners within the group.
3. A feature's main: the diagonal of Phi.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from ..errors import InputError, unknown_name
from ..sample.features import as_frame, describe, encode
from ..trees import Forest, reader_of
from ..trees.forest import row_weights
from .explain import as_table, check_background, shap_interactions
from .groups import Groups, completed, correlated

Aggregate = Literal["mean_abs", "mean", "sum_abs"]
_CELLS_AT_ONCE = 2**23
_CLUSTERED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Layers:
    """total and own are (rows, groups), and main is (rows, features). Summaries use `weights`."""

    groups: Groups
    total: pd.DataFrame
    own: pd.DataFrame
    main: pd.DataFrame
    weights: np.ndarray

    @classmethod
    def of(
        cls, blocks: Iterable[np.ndarray], groups: Groups, like: pd.DataFrame, weights: Any = None
    ) -> Self:
        """From blocks of rows of Phi. `like` gives the index and the features' names."""
        weights = row_weights(weights, len(like))
        member = np.array([like.columns.isin(names) for names in groups.values()], dtype=float).T
        together = member @ member.T
        sums = [
            (
                phi.sum(axis=2) @ member,
                np.einsum("rij,ij->ri", phi, together) @ member,
                phi.diagonal(0, 1, 2).copy(),
            )
            for phi in blocks
        ]
        total, own, main = map(np.concatenate, zip(*sums, strict=True))
        by_group = partial(pd.DataFrame, index=like.index, columns=pd.Index(groups, name="group"))
        by_feature = pd.DataFrame(main, like.index, like.columns.rename("feature"))
        return cls(groups, by_group(total), by_group(own), by_feature, weights)

    def layer(self, number: int) -> pd.DataFrame:
        if number not in (1, 2, 3):
            raise unknown_name("layer", number, [1, 2, 3])
        return (self.total, self.own, self.main)[number - 1]

    def summary(self, layer: int, aggregate: Aggregate = "mean_abs") -> pd.DataFrame:
        """Each group or feature with its `importance`, the largest first."""
        importance = self._aggregated(self.layer(layer), aggregate).rename("importance")
        return importance.sort_values(ascending=False, kind="stable").reset_index()

    def compare(self, aggregate: Aggregate = "mean_abs") -> pd.DataFrame:
        """By group: the layers, and interactions `across` groups (1 less 2) and `within` it (2 less 3)."""
        mains = pd.DataFrame({group: self.main[names].sum(axis=1) for group, names in self.groups.items()})
        parts = {"layer_1": self.total, "layer_2": self.own, "layer_3": mains}
        parts |= {"across": self.total - self.own.to_numpy(), "within": self.own - mains.to_numpy()}
        table = pd.DataFrame({name: self._aggregated(part, aggregate) for name, part in parts.items()})
        return table.rename_axis("group").sort_values("layer_1", ascending=False, kind="stable").reset_index()

    def _aggregated(self, values: pd.DataFrame, aggregate: Aggregate) -> pd.Series:
        if aggregate not in ("mean_abs", "mean", "sum_abs"):
            raise unknown_name("aggregate", aggregate, ["mean_abs", "mean", "sum_abs"])
        numbers = values.to_numpy() if aggregate == "mean" else np.abs(values.to_numpy())
        total = self.weights @ numbers
        return pd.Series(total if aggregate == "sum_abs" else total / self.weights.sum(), values.columns)


def in_blocks(interactions: Callable[[Any], np.ndarray], X: Any) -> Iterable[np.ndarray]:
    """Phi for a few rows at a time, so that memory does not grow with rows times features squared."""
    step = max(_CELLS_AT_ONCE // max(X.shape[1], 1) ** 2, 1)
    return (interactions(X[start : start + step]) for start in range(0, len(X), step))


def attribution_layers(
    model: Any = None,
    X: Any = None,
    groups: Mapping[str, Sequence[str]] | None = None,
    *,
    interactions: Any = None,
    values: Any = None,
    weights: Any = None,
    background: Any = None,
) -> Layers:
    """The layers of a fitted model on X, or of `interactions` (rows, features, features) that you have.

    `groups` are by default clusters of X's correlated columns. SHAP `values`, if given, are checked against
    the interactions. Arrays with a last axis of two classes give the second class's. `background` is as in
    `shap_values`.
    """
    if (model is None) == (interactions is None) or (model is not None and X is None):
        raise InputError("Give a model and X, or else `interactions`.")
    if model is not None:
        frame = as_frame(X)
        blocks = _blocks_of(model, as_table(X), background)
    else:
        phi = _checked(interactions, values)
        frame = as_frame(np.zeros(phi.shape[:2]) if X is None else X)
        if frame.shape != phi.shape[:2]:
            raise InputError(f"X has shape {frame.shape}, but the interactions have {phi.shape}.")
        blocks = [phi]
    if groups is None and X is not None and len(frame):
        rows = frame.sample(min(len(frame), _CLUSTERED_ROWS), random_state=0)
        features = [describe(name, rows[name]) for name in rows.columns]
        groups = correlated(encode(rows, features), features)
    return Layers.of(blocks, completed(groups or {}, list(frame.columns)), frame, weights)


def _blocks_of(model: Any, X: Any, background: Any) -> Iterable[np.ndarray]:
    check_background(model, background)
    if isinstance(model, Forest) or reader_of(model):
        return in_blocks(partial(shap_interactions, model), X)
    from ..learners.fitted import on_table

    adopted, matrix = on_table(model, X, background)
    return in_blocks(adopted.shap_interactions, matrix)


def _checked(interactions: Any, values: Any) -> np.ndarray:
    phi = _one_class(interactions, 3)
    if phi.ndim != 3 or phi.shape[1] != phi.shape[2] or not np.isfinite(phi).all():
        raise InputError(f"Interactions are finite, of shape (rows, features, features), not {phi.shape}.")
    if values is not None:
        sums = _one_class(values, 2)
        if sums.shape != phi.shape[:2] or not np.allclose(
            phi.sum(axis=2), sums, 0, 1e-3 * np.abs(sums).max()
        ):
            raise InputError(
                "The interactions do not add up to the SHAP values. Take both from one model and X."
            )
    return phi


def _one_class(values: Any, axes: int) -> np.ndarray:
    array = np.asarray(getattr(values, "values", values), dtype=float)
    if array.ndim != axes + 1:
        return array
    # Older versions of shap give a list of classes.
    classes = array if isinstance(values, list) else np.moveaxis(array, -1, 0)
    if len(classes) > 2:
        raise InputError(f"The SHAP arrays have {len(classes)} classes. Pass those of one class.")
    return classes[-1]
