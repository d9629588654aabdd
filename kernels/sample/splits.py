"""Holdouts, folds and subsamples that keep groups whole and never train on the future."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from . import Sample

RESAMPLED_SHARE = 0.8


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def holdout(sample: Sample, seed: int, parts: int = 4) -> Split:
    """Keeps back one part in `parts`: the latest one, where rows have a time."""
    last = _parts(sample, parts, seed) == parts - 1
    return _without_the_future(sample, ~last, last)


@dataclass(frozen=True)
class Folds:
    """Cross-fitting folds of any sample. With a time, each trains on earlier rows, so the earliest are never
    tested. Each of the `repeats` deals the rows out afresh.
    """

    count: int
    seed: int
    repeats: int = 1

    def __iter__(self) -> Iterator["Fold"]:
        return (Fold(self.count, self.seed + r, k) for r in range(self.repeats) for k in range(self.count))

    def splits(self, sample: Sample) -> list[Split]:
        dealt = {fold.seed: fold.dealt(sample) for fold in self if not fold.place}
        return [fold.split(sample, dealt[fold.seed]) for fold in self]

    def tested(self, sample: Sample) -> np.ndarray:
        """The test rows, fold after fold."""
        return np.concatenate([split.test for split in self.splits(sample)])


@dataclass(frozen=True)
class Fold:
    count: int
    seed: int
    place: int

    def dealt(self, sample: Sample) -> np.ndarray:
        """(rows,) each row's part, which is the same for all the folds of one seed."""
        return _parts(sample, self.count + (sample.time is not None), self.seed)

    def split(self, sample: Sample, dealt: np.ndarray | None = None) -> Split:
        part = self.dealt(sample) if dealt is None else dealt
        if sample.time is None:
            return Split(np.flatnonzero(part != self.place), np.flatnonzero(part == self.place))
        return _without_the_future(sample, part <= self.place, part == self.place + 1)

    def parts(self, sample: Sample) -> tuple[Sample, Sample]:
        """The rows to train on, and those to test on."""
        train, test = self.split(sample)
        return sample.take(train), sample.take(test)


def inner_splits(sample: Sample, count: int, seed: int) -> list[Split]:
    """The splits of `count` folds, or of as many as there are groups or times for."""
    unit = sample.groups if sample.groups is not None else sample.time
    most = len(sample) if unit is None else len(np.unique(unit)) - (sample.time is not None)
    if most < 2 and unit is not None:
        return inner_splits(replace(sample, groups=None, time=None), count, seed)
    return Folds(min(count, most), seed).splits(sample)


def resample(sample: Sample, seed: int) -> Sample:
    """Four fifths of the clusters, without replacement, since trees fit a repeated row more sharply."""
    return sample.take(
        sample.dependence.units[0].subsample(RESAMPLED_SHARE * len(sample), np.random.default_rng(seed))
    )


def thin(sample: Sample, rows: int, seed: int) -> Sample:
    """At most `rows` rows, to bound a cost. Rows are drawn singly, which keeps the most clusters."""
    if rows >= len(sample):
        return sample
    return sample.take(some_rows(len(sample), rows, seed))


def some_rows(count: int, most: int, seed: int) -> np.ndarray:
    """The sorted places of the rows that `thin` keeps."""
    return np.sort(np.random.default_rng(seed).choice(count, min(most, count), replace=False))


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
