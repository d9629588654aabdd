"""Groups of features: the user's, or clusters of those that are correlated."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from ..errors import InputError, unknown_name
from ..sample.features import Feature

Groups = dict[str, list[str]]
_BINS = 8
_NAMED = 3


def completed(given: Mapping[str, Sequence[str]], names: Sequence[str]) -> Groups:
    """With a group of its own for each feature that is in none."""
    owners: dict[str, str] = {}
    for group, members in given.items():
        if isinstance(members, str) or not len(members):
            raise InputError(f"Give the group {group!r} a list of features, such as [age, income].")
        for name in map(str, members):
            if name not in names:
                raise unknown_name("feature", name, names)
            if name in owners:
                raise InputError(f"{name!r} is in the groups {owners[name]!r} and {group!r}. Keep it in one.")
            owners[name] = group
    alone = {name: [name] for name in names if name not in owners}
    for name in alone.keys() & given.keys():
        raise InputError(f"The group {name!r} has the name of a feature that is in no group. Rename it.")
    return {str(group): [*map(str, members)] for group, members in given.items()} | alone


def correlated(X: np.ndarray, features: Sequence[Feature], least: float = 0.6) -> Groups:
    """Clusters within which the average association is at least `least`, named after their members."""
    labels = np.zeros(1)
    if len(features) > 1:
        distances = 1 - association(X, features)[np.triu_indices(len(features), 1)]
        labels = fcluster(linkage(distances, "average"), 1 - least, "distance")
    groups = {}
    for label in pd.unique(labels):
        members = [feature.name for feature, own in zip(features, labels, strict=True) if own == label]
        more = f" and {len(members) - _NAMED + 1} more" if len(members) > _NAMED else ""
        groups[", ".join(members[: _NAMED - bool(more)]) + more] = members
    return groups


def association(X: np.ndarray, features: Sequence[Feature]) -> np.ndarray:
    """(p, p): the largest correlation between functions of two features' octiles or levels, less chance's."""
    blocks = np.zeros((len(X), len(features), _BINS + 1))
    for j, feature in enumerate(features):
        x, seen = X[:, j], ~np.isnan(X[:, j])
        _, index, counts = np.unique(x[seen], return_inverse=True, return_counts=True)
        if feature.categorical:
            bins = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _BINS - 1)
        else:
            bins = ((np.cumsum(counts) - counts / 2) * _BINS / max(seen.sum(), 1)).astype(int)
        codes = np.full(len(X), _BINS)
        codes[seen] = bins[index]
        flags = codes[:, None] == np.arange(_BINS + 1)
        # A bin of a few rows would tie together any two features that are odd in the same row.
        flags &= flags.sum(axis=0) >= max(5, 0.01 * len(X))
        flags[:, flags.sum(axis=0).argmax()] |= ~flags.any(axis=1)
        blocks[:, j] = (flags - flags.mean(axis=0)) / np.sqrt(np.maximum(flags.sum(axis=0), 1))
    flat = blocks.reshape(len(X), -1)
    cross = (flat.T @ flat).reshape(*blocks.shape[1:], *blocks.shape[1:]).transpose(0, 2, 1, 3)
    squares = np.linalg.norm(cross, ord=2, axis=(2, 3)) ** 2
    return np.sqrt(np.clip(squares - 3 * _BINS / len(X), 0, 1))
