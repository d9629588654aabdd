"""The held-out test by itself: pairs are declared to hold, so that nothing else can stop a false split."""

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
    sample = plant(Scenario(rows=1600, pair="xor", strength=1.0), kind, 0).sample.select([0, 1, 2, 4, 5])
    assert ("b", "f", 0) in splits(sample, declared(("b", "f")))


@pytest.mark.parametrize("correlation", [0.0, 0.7])
def test_the_models_own_noise_is_not_confirmed(correlation):
    sample = plant(Scenario(rows=1000, correlation=correlation), "continuous", 0).sample.select(
        [0, 1, 2, 4, 5]
    )
    assert splits(sample, declared(*combinations("abcef", 2), entered=[])) == []


def test_a_decoy_is_confirmed_only_if_the_real_pair_is_not_adjusted_for():
    rng = np.random.default_rng(0)
    a, b, noise, error = rng.standard_normal((4, 2000))
    sample = Sample.of(pd.DataFrame({"a": a, "b": b, "decoy": b + 0.3 * noise}), a * b + error)
    assert ("a", "decoy", 0) in splits(sample, declared(("a", "decoy")))
    assert splits(sample, declared(("a", "decoy"), entered=[("a", "b"), ("a", "decoy")])) == []
    assert splits(sample, declared(("a", "decoy"), entered=[("a", "decoy"), ("a", "b")])) == []


def test_repeated_rows_of_a_group_are_not_counted_as_evidence():
    rng = np.random.default_rng(0)
    frame, y, groups = (
        pd.DataFrame(rng.normal(size=(150, 3)), columns=list("abc")),
        rng.normal(size=150),
        np.arange(1500) // 10,
    )
    pairs = declared(*combinations("abc", 2), entered=[])
    # Exact repeats would get levels, which absorb them even where no groups are named.
    frame = frame.iloc[groups] + rng.normal(0, 1e-6, (1500, 3))
    assert splits(Sample.of(frame, y[groups]), pairs)
    assert splits(Sample.of(frame, y[groups], groups=groups), pairs) == []


@pytest.mark.parametrize(
    "name", ["a slope that starts at a cut", "a second split in one branch", "additive, correlated 0.7"]
)
def test_planted_splits_hold_and_no_others(name):
    found = [region.trials(None)[name, "continuous"](seed) for seed in range(2)]
    assert [(trial.false, trial.found is False) for trial in found] == [(False, False)] * 2
