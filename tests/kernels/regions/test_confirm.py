"""The test of splits by itself: pairs are declared to hold, so that nothing else can stop a false split."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import regional
from planted import KINDS, Scenario, plant
from trials import region

from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.sample import Sample


def declared(*pairs, entered=None):
    return pairs, pairs if entered is None else entered


def splits(sample, pairs, seed=0):
    tests = regional.declared(sample.names, *pairs)
    found = OutcomeModel(sample).with_terms(tests.entered), tests
    return [
        (p.feature, p.regions[i].split_on, p.regions[i].depth) for p, i in region.held(sample, seed, found)
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_real_split_is_confirmed_for_every_kind_of_target(kind):
    sample = plant(Scenario(rows=2000, pair="xor", strength=1.2), kind, 0).sample.select([0, 1, 2, 4, 5])
    assert {("b", "f", 0), ("f", "b", 0)} == set(splits(sample, declared(("b", "f"))))


@pytest.mark.parametrize("correlation", [0.0, 0.7])
def test_the_models_own_noise_is_not_confirmed(correlation):
    sample = plant(Scenario(rows=1000, correlation=correlation), "continuous", 0).sample.select(
        [0, 1, 2, 4, 5]
    )
    assert splits(sample, declared(*combinations("abcef", 2), entered=[])) == []


def test_a_decoy_is_confirmed_only_if_the_real_pair_is_not_adjusted_for():
    rng = np.random.default_rng(0)
    a, b, noise, error = rng.standard_normal((4, 2000))
    sample = Sample.of(pd.DataFrame({"a": a, "b": b, "decoy": b + 0.3 * noise > 0}), a * np.sign(b) + error)
    assert ("a", "decoy", 0) in splits(sample, declared(("a", "decoy")))
    assert splits(sample, declared(("a", "decoy"), entered=[("a", "b"), ("a", "decoy")])) == []
    assert splits(sample, declared(("a", "decoy"), entered=[("a", "decoy"), ("a", "b")])) == []


@pytest.mark.parametrize("slope", [name for name, (_, cuts) in region.SLOPES.items() if not cuts])
def test_a_gradual_change_is_not_cut_however_little_noise_there_is(slope):
    sample = region.by_age(slope, "continuous", 0, rows=4000)
    a, age = sample.X[:, :2].T
    y = a * region.SLOPES[slope][0](age) + 0.02 * np.random.default_rng(0).standard_normal(len(a))
    assert splits(Sample.of(sample.frame(), y), declared(("a", "b"))) == []


def test_a_count_with_few_values_needs_a_jump_too():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=2000), "b": rng.integers(0, 6, 2000)})
    assert splits(Sample.of(frame, rng.normal(0.4 * frame.a * frame.b)), declared(("a", "b"))) == []
    stepped = Sample.of(frame, rng.normal(frame.a * (frame.b > 2)))
    assert splits(stepped, declared(("a", "b"))) == [("a", "b", 0)]


def test_a_gradual_partner_does_not_hide_a_category():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": rng.normal(size=2000), "b": rng.normal(size=2000), "c": rng.integers(0, 2, 2000)}
    )
    sample = Sample.of(frame, rng.normal(frame.a * (1.5 * frame.b + 1.5 * frame.c)))
    assert splits(sample, declared(("a", "b"), ("a", "c"))) == [("a", "c", 0)]


def test_a_cut_that_holds_is_where_the_outcome_puts_it():
    for seed in range(3):
        ((partition, _),) = region.held(region.by_age("a slope that turns at 60", "continuous", seed), seed)
        assert partition.regions[1].rule[0].high == pytest.approx(60, abs=0.15)


def test_repeated_rows_of_a_group_are_not_counted_as_evidence():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(150, 3)), columns=list("abc"))
    y, groups = rng.normal(size=150), np.arange(4500) // 30
    pairs = declared(*combinations("abc", 2), entered=[])
    # Exact repeats would get levels, which absorb them even where no groups are named.
    frame = frame.iloc[groups] + rng.normal(0, 1e-6, (4500, 3))
    frame["c"] = frame.c > 0
    assert splits(Sample.of(frame, y[groups]), pairs)
    assert splits(Sample.of(frame, y[groups], groups=groups), pairs) == []


@pytest.mark.parametrize(
    "name", ["a slope that starts at a cut", "a second split in one branch", "additive, correlated 0.7"]
)
def test_planted_splits_hold_and_no_others(name):
    found = [region.trials(None)[name, "continuous"](seed) for seed in range(4)]
    assert not any(trial.false for trial in found)
    assert sum(trial.found is False for trial in found) <= 1
