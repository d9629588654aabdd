"""Holdouts, folds and subsamples that keep groups whole and never train on the future."""

from typing import NamedTuple

import numpy as np

from .errors import InputError
from .sample import Sample

RESAMPLED_SHARE = 0.8


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def holdout(sample: Sample, seed: int, parts: int = 4) -> Split:
    """Keeps back one part in `parts`: the latest one, where rows have a time."""
    last = _parts(sample, parts, seed) == parts - 1
    return _without_the_future(sample, ~last, last)


def folds(sample: Sample, count: int, seed: int) -> list[Split]:
    """Cross-fitting folds. With a time, each trains on earlier rows, so the earliest are never tested."""
    if sample.time is None:
        part = _parts(sample, count, seed)
        return [Split(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in range(count)]
    part = _parts(sample, count + 1, seed)
    return [_without_the_future(sample, part < k, part == k) for k in range(1, count + 1)]


def subsample(sample: Sample, rows: int, seed: int) -> np.ndarray:
    """Sorted indices of about `rows` rows, drawn as whole clusters without replacement."""
    if rows >= len(sample):
        return np.arange(len(sample))
    clusters = sample.clusters()
    sizes = np.bincount(clusters)
    order = np.random.default_rng(seed).permutation(len(sizes))
    before = np.cumsum(sizes[order]) - sizes[order]
    return np.flatnonzero(np.isin(clusters, order[before < rows]))


def resample(sample: Sample, seed: int) -> Sample:
    """Four fifths of the clusters, without replacement, since trees fit a repeated row more sharply."""
    return sample.take(subsample(sample, round(RESAMPLED_SHARE * len(sample)), seed))


def thin(sample: Sample, rows: int, seed: int) -> Sample:
    """At most `rows` rows, to bound a cost. Rows are drawn singly, which keeps the most clusters."""
    if rows >= len(sample):
        return sample
    return sample.take(np.sort(np.random.default_rng(seed).choice(len(sample), rows, replace=False)))


def _without_the_future(sample: Sample, train: np.ndarray, test: np.ndarray) -> Split:
    """A whole group can outlast the start of the test rows, and then its later rows are left out.

    Where that is most rows, all groups live through the same period, and the split is by group alone.
    """
    if sample.time is not None:
        past = train & (sample.time <= sample.time[test].min())
        train = past if 2 * past.sum() >= train.sum() else train
    return Split(np.flatnonzero(train), np.flatnonzero(test))


def _parts(sample: Sample, count: int, seed: int) -> np.ndarray:
    """Each row's part, 0..count-1. No part is empty."""
    rng = np.random.default_rng(seed)
    unit = sample.groups if sample.groups is not None else sample.time
    if unit is None:
        # Dealing the rows out in order of their stratum balances rare outcomes across the parts.
        part = np.empty(len(sample), dtype=int)
        part[np.lexsort((rng.random(len(sample)), sample.target.strata()))] = np.arange(len(sample)) % count
        return part
    _, unit, sizes = np.unique(unit, return_inverse=True, return_counts=True)
    if len(sizes) < count:
        what = "groups" if sample.groups is not None else "distinct times"
        raise InputError(f"There are only {len(sizes)} {what} to split into {count} parts. Use finer ones.")
    if sample.time is None:
        order = rng.permutation(len(sizes))
    else:
        first = np.full(len(sizes), np.inf)
        np.minimum.at(first, unit, sample.time)
        order = np.argsort(first, kind="stable")
    middles = (np.cumsum(sizes[order]) - sizes[order] / 2) / len(sample)
    steps = np.arange(1, count)
    # Cuts at equal shares of the rows, pushed apart where one large unit would leave a part empty.
    slack = np.clip(np.searchsorted(middles, steps / count) - steps, 0, len(sizes) - count)
    cuts = np.maximum.accumulate(slack) + steps
    return np.searchsorted(cuts, np.argsort(order), side="right")[unit]
