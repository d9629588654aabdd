"""Tables that are additive, but in which a plainer model or variance sees a pair."""

import numpy as np
import pandas as pd
import pytest
from trials.interaction import table_of

from holdsup.kernels.inference.score_test import ScoreTest
from holdsup.kernels.model.basis import main_basis
from holdsup.kernels.model.fit import Fit
from holdsup.kernels.model.refine import MainEffects
from holdsup.kernels.pairs.screen import screen
from holdsup.kernels.sample import Sample


@pytest.mark.parametrize("key", [("yearly follow-up", "survival"), ("renewal months", "continuous")], ids=str)
def test_coarse_times_and_single_values_seldom_make_a_pair(key):
    assert sum(screen(table_of(*key, seed).sample, 0.05)[1].table().passes.any() for seed in range(8)) <= 2


@pytest.mark.parametrize(
    "key",
    [
        ("yearly follow-up, product", "survival"),
        ("panel, product", "continuous"),
        ("economy, product", "continuous"),
    ],
    ids=str,
)
def test_a_real_pair_is_still_found(key):
    table = screen(table_of(*key, 0).sample, 0.05)[1].table().set_index(["feature_a", "feature_b"])
    assert table.passes["b", "f"]


def test_neighbouring_codes_that_nobody_declared_are_each_fitted():
    for seed in range(10):
        sample = table_of("undeclared codes", "binary", seed).sample
        at = MainEffects(sample).fit().working
        for rows in (sample.X[:, 0] == code for code in (-9, -8)):
            assert abs(at.residual[rows].sum()) < 2 * np.sqrt(at.curvature[rows].sum())


def test_a_value_that_only_one_group_has_gets_no_level():
    rng = np.random.default_rng(0)
    groups = np.arange(3000) // 30
    x, level = rng.standard_normal((2, 100))[:, groups]
    y = 0.3 * level + rng.standard_normal(3000)
    alone, grouped = (MainEffects(Sample.of(x[:, None], y, groups=g)).fit() for g in (None, groups))
    assert len(grouped.coef) < 100 < len(alone.coef)


def test_small_categories_leave_a_large_one_all_its_levels():
    sample = table_of("districts among flags", "continuous", 0).sample
    assert main_basis(sample, 0).width == len(sample.features[0].levels)


def test_categories_that_are_all_large_share_the_columns():
    sample = Sample.of(pd.DataFrame(np.tile(np.arange(400)[:, None] % 200, 30)).astype(str), np.arange(400.0))
    assert main_basis(sample, 0).width == 100


def test_groups_and_times_both_add_to_the_variance_of_a_panel():
    rng = np.random.default_rng(0)
    group, month = np.divmod(np.arange(2500), 50)
    statistics = []
    for _ in range(300):
        x, y = rng.standard_normal((2, 50))[:, group] + rng.standard_normal((2, 50))[:, month]
        fit = Fit.of(Sample.of(x[:, None], y, groups=group, time=month), {})
        (scores,) = ScoreTest(fit).scores([x[:, None]])
        statistics.append(scores.score[0] ** 2 / max(sandwich[0, 0] for sandwich in scores.sandwiches))
    assert np.mean(statistics) == pytest.approx(1, abs=0.25)
