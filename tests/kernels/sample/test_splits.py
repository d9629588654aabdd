import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from holdsup.kernels.errors import InputError
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.splits import Folds, holdout


def sample_of(rows, **structure):
    return Sample.of(np.arange(rows)[:, None], np.arange(rows) % 10 == 0, **structure)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(1, 60), min_size=5, max_size=20), st.integers(0, 99))
def test_folds_keep_groups_whole_and_test_each_row_once(sizes, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    splits = Folds(5, seed).splits(sample_of(len(groups), groups=groups))
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(groups)))
    for train, test in splits:
        assert len(test)
        assert not set(groups[train]) & set(groups[test])


def test_no_split_trains_on_the_future():
    time = np.random.default_rng(0).integers(0, 40, 500)
    sample = sample_of(500, time=time)
    for train, test in [holdout(sample, 0), *Folds(5, 0).splits(sample)]:
        assert time[train].max() < time[test].min()
    assert len(holdout(sample, 0).test) == pytest.approx(125, abs=15)


def test_groups_that_outlast_the_start_of_the_holdout_lose_their_later_rows():
    groups = np.arange(500) // 5
    time = groups + 3 * (np.arange(500) % 5)
    train, test = holdout(sample_of(500, groups=groups, time=time), 0)
    assert time[train].max() <= time[test].min()
    assert not set(groups[train]) & set(groups[test])
    assert len(train) > 330


def test_groups_that_share_one_period_are_split_by_group():
    groups = np.arange(500) // 5
    train, test = holdout(sample_of(500, groups=groups, time=np.arange(500) % 5), 0)
    assert (len(train), len(test)) == (375, 125)
    assert not set(groups[train]) & set(groups[test])


def test_rare_events_are_shared_evenly_between_folds():
    sample = sample_of(500)
    assert [sample.target.y[test].sum() for _, test in Folds(5, 3).splits(sample)] == [10] * 5


def test_a_subsample_takes_whole_groups_and_no_row_twice():
    groups = np.arange(600) // 6
    rows = sample_of(600, groups=groups).dependence.units[0].subsample(300, np.random.default_rng(0))
    assert len(set(rows)) == 300
    assert set(np.bincount(groups[rows])) == {0, 6}


def test_too_few_groups_are_refused():
    with pytest.raises(InputError, match="only 3 groups"):
        Folds(5, 0).splits(sample_of(30, groups=np.arange(30) % 3))
