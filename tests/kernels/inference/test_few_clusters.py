"""A sandwich of fewer clusters than directions is singular, and must not give way to the model's variance."""

import numpy as np
import pandas as pd
import pytest
from running import run_stages

from holdsup.kernels import screen_interactions
from holdsup.kernels.recommend.confirm import confirm
from holdsup.kernels.sample import Sample

ROWS = 1200


@pytest.mark.parametrize("role", ["groups", "time"])
def test_slopes_that_vary_at_random_between_eight_clusters_make_no_pair(role):
    for rng in map(np.random.default_rng, range(5)):
        cluster, (a, b, noise) = rng.integers(0, 8, ROWS), rng.standard_normal((3, ROWS))
        level, slope = rng.standard_normal((2, 8))[:, cluster]
        X = pd.DataFrame({"a": a, "b": level + 0.3 * b})
        assert not screen_interactions(X, slope * a + noise, **{role: cluster}).passes.any()


def test_the_levels_of_twenty_groups_make_no_pair_of_categories():
    for rng in map(np.random.default_rng, range(5)):
        groups = rng.integers(0, 20, ROWS)
        usual, other = rng.integers(0, 6, (20, 2))[groups], rng.integers(0, 6, (ROWS, 2))
        X = pd.DataFrame(np.where(rng.random((ROWS, 2)) < 0.7, usual, other)).astype(str)
        y = rng.standard_normal(20)[groups] + rng.standard_normal(ROWS)
        assert not screen_interactions(X, y, groups=groups).passes.any()


def test_two_features_that_matter_only_together_are_not_excluded_among_five_groups():
    rng = np.random.default_rng(0)
    a, gap, c, noise = rng.standard_normal((4, 4000))
    X = pd.DataFrame({"a": a, "b": a + 0.1 * gap, "c": c})
    found = confirm(Sample.of(X, gap + 0.3 * noise, groups=np.arange(4000) % 5), [])
    assert list(found.exclusions.status[:2]) == ["needed", "needed"]


def test_a_pair_that_wins_the_vote_but_has_too_few_clusters_to_be_tested_is_inconclusive():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((800, 6)), columns=list("abcdef"))
    frame = frame.assign(y=2 * frame.a * frame.b + rng.standard_normal(800), year=np.arange(800) // 100)
    light = {"learners": [{"family": "lightgbm"}], "interactions": {"null_draws": 20, "bootstraps": 2}}
    result = run_stages(frame, target="y", time="year", only=["interactions"], **light)
    assert (result.findings[0].features, result.findings[0].verdict) == (("a", "b"), "inconclusive")
    assert result.findings[0].reason.endswith("8 groups or times are too few to test this pair.")
    assert any("only 8 independent groups or times" in note for note in result.data.notes)
